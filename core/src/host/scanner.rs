use crate::scan::Glancer;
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
    /// Text in the database's encoding, not yet checked.
    Text(&'a [u8]),
    Uuid(&'a [u8; 16]),
    /// Anything that would cost more to look at.
    Other,
}

/// A row where the engine has it.
pub trait StoredRow {
    /// The value in one of the query's columns.
    fn get(&self, column: usize) -> Stored<'_>;
}

/// Takes the rows of a long scan. Most need no more than a glance, which saves making values.
pub trait Scanner {
    /// What must see each row first, if there is such a thing.
    fn glancer(&mut self) -> Option<Glancer<'_>> {
        None
    }

    /// Takes any other row, as a [`RowSink`](super::RowSink) does.
    fn take(&mut self, row: &mut Vec<Value>) -> Result<bool>;
}

impl<F: FnMut(&mut Vec<Value>) -> Result<bool>> Scanner for F {
    #[inline]
    fn take(&mut self, row: &mut Vec<Value>) -> Result<bool> {
        self(row)
    }
}
