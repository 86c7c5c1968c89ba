use crate::batch::Appender;
pub use crate::batch::{Stored, StoredRow};
use crate::{Result, Value};

/// Takes the rows of a long scan. Most go straight into a batch, which saves making values.
pub trait Scanner {
    /// What must see each row first, if there is such a thing.
    fn appender(&mut self) -> Option<Appender<'_>> {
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
