use crate::{Result, Value};

/// A value where the engine has it, uncopied.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Stored<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Instant(i64),
    Timestamp(i64),
    /// Text, not yet checked to be UTF-8.
    Text(&'a [u8]),
    Uuid(&'a [u8; 16]),
    /// Anything that would cost more to look at.
    Other,
}

/// Takes the rows of a long scan. Most need no more than a glance, which saves making values.
pub trait Scanner {
    /// Whether [`Scanner::glance`] may ever take a row.
    fn glances(&self) -> bool;
    /// Takes a row, or gives `false` and wants it through [`Scanner::take`].
    fn glance(&mut self, row: &[Stored]) -> bool;
    /// As a [`RowSink`](super::RowSink).
    fn take(&mut self, row: &mut Vec<Value>) -> Result<bool>;
}

impl<F: FnMut(&mut Vec<Value>) -> Result<bool>> Scanner for F {
    fn glances(&self) -> bool {
        false
    }

    fn glance(&mut self, _: &[Stored]) -> bool {
        false
    }

    #[inline]
    fn take(&mut self, row: &mut Vec<Value>) -> Result<bool> {
        self(row)
    }
}
