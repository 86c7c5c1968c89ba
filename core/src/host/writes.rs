//! Writing rows.

use crate::base::sql::Name;
use crate::{Result, Value};

/// What a statement that writes did.
#[derive(Debug, Default)]
pub struct Written {
    /// How many rows it changed.
    pub count: u64,
    /// What its `RETURNING` gave.
    pub rows: Vec<Vec<Value>>,
}

/// Runs statements that write. Parameters are `$1` and on.
pub trait Writes {
    /// Runs a statement that writes.
    fn execute(&self, sql: &str, parameters: &[Value]) -> Result<Written>;
    /// Inserts whole rows, whose values lie end to end, into the first `width` columns of a table.
    fn append(&self, table: &Name, width: usize, values: &[Value]) -> Result<()>;
    /// Deletes the rows of a table that meet a condition for any of these rows, which are given as
    /// for [`Writes::append`], and gives `returning` of them. The condition reads [`Dialect::given`].
    fn delete_each(
        &self,
        table: &Name,
        width: usize,
        values: &[Value],
        condition: &str,
        returning: &str,
    ) -> Result<Vec<Vec<Value>>>;
    /// Notes which pages of a table are empty now, for [`Reads::occupied_pages`](super::Reads::occupied_pages).
    /// That holds once the transaction has committed, and for good. `last` is an earlier one, or empty.
    fn bookmark(&self, _table: &Name, _last: &[u8]) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }
    /// Tells listeners, at commit, that a stream has changed.
    fn notify(&self, stream: &Name) -> Result<()>;
}
