//! Reading a database.

use std::fs::File;
use std::ops::RangeInclusive;

use super::{Dialect, Extent, Scanner};
use crate::base::Column;
use crate::base::codec::{ForeignReader, Reader};
use crate::base::sql::{Conditions, Name};
use crate::{Error, Result, Value};

/// Takes a query's next row, whose values fill the front of the vector, and says whether to go on.
/// It may change the vector or swap it for another. A value may be [`Value::malformed`].
pub type RowSink<'a> = &'a mut dyn FnMut(&mut Vec<Value>) -> Result<bool>;

/// What [`Reads::occupied_pages`] found.
#[derive(Clone, Debug)]
pub struct Occupied {
    /// In order.
    pub stretches: Vec<RangeInclusive<i64>>,
    /// Whether so much has changed since the bookmark that a new one would pay.
    pub wants_bookmark: bool,
}

/// Runs queries. Parameters are `$1` and on, and calls may nest.
pub trait Reads: Dialect {
    /// Fails if the user has cancelled the statement.
    fn poll(&self) -> Result<()>;
    /// A file that goes away when it is closed.
    fn temporary_file(&self) -> Result<File>;
    /// How to read back values of the engine's own types.
    fn foreign_reader(&self) -> Option<ForeignReader>;
    /// The columns that a query would give. An error here must be passed on, not recovered from.
    fn describe(&self, sql: &str) -> Result<Vec<Column>>;
    /// Runs a query that only reads, in storage order where it names none.
    fn query(&self, sql: &str, parameters: &[Value], sink: RowSink) -> Result<()>;
    /// Runs a query of one row again and again, for as long as `sink` says to go on. It is how SQL is
    /// evaluated over a batch, so each run should cost little more than its expressions.
    fn repeat(&self, sql: &str, sink: RowSink) -> Result<()>;
    /// Runs `body`, and has `explain` say where any error arose. An engine that cannot go on after its
    /// own error raises that at once, with the `owner` before it that no caller can then add.
    fn explaining(
        &self,
        _owner: &str,
        body: &mut dyn FnMut() -> Result<()>,
        explain: &dyn Fn(Error) -> Error,
    ) -> Result<()> {
        body().map_err(explain)
    }
    /// As [`Reads::query`], for many rows: `columns` of what follows `FROM`.
    fn scan(
        &self,
        columns: &[String],
        from: &str,
        parameters: &[Value],
        scanner: &mut dyn Scanner,
    ) -> Result<()>;
    /// The pages that a scan of a helper view's `columns` reads, where it can be kept to some of them.
    fn extents(&self, _columns: &[String], _helper: &Name) -> Result<Option<Vec<Extent>>> {
        Ok(None)
    }
    /// Scans just such pages, in this order. Gives `false`, and no row, if the engine now plans otherwise.
    fn scan_extents(
        &self,
        _columns: &[String],
        _helper: &Name,
        _extents: &[Extent],
        _scanner: &mut dyn Scanner,
    ) -> Result<bool> {
        Ok(false)
    }
    /// Changes rows, end to end, into what a query would give once they were in the table.
    fn as_stored(&self, table: &Name, width: usize, values: &mut [Value]) -> Result<()>;
    /// The leading plain columns of each index that can serve a range of any rows.
    fn indexes(&self, table: &Name) -> Result<Vec<Vec<String>>>;

    /// Runs `body`, whose queries are to use the index that finds the fewest rows.
    fn by_narrowest_index(&self, body: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        body()
    }

    /// What to put after `FROM` so that an `ORDER BY` reaches the source's indexes, with those of a helper
    /// view's columns that are the source's as they are. `None` if the caller cannot read that.
    fn in_index_order(&self, helper: &Name) -> Result<Option<String>> {
        Ok(Some(helper.to_string()))
    }

    /// The pages that hold a table's rows, where a query would also read many deleted ones. `bookmark`
    /// is empty, or what [`Writes::bookmark`](super::Writes::bookmark) once gave.
    fn occupied_pages(&self, _table: &Name, _bookmark: &[u8]) -> Result<Option<Occupied>> {
        Ok(None)
    }
    /// Adds that a row lies on such pages.
    fn limit_to_pages(&self, _pages: &RangeInclusive<i64>, _conditions: &mut Conditions) {}

    /// Whether a column's collation takes only the same bytes for the same text. In an engine that
    /// [is dynamically typed](Dialect::is_dynamically_typed), also whether it sorts by them.
    fn tells_texts_apart(&self, relation: &Name, column: &str) -> Result<bool>;
}

impl dyn Reads + '_ {
    /// All the rows of a query.
    pub fn rows(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        let mut rows = Vec::new();
        self.query(sql, parameters, &mut |row| {
            row.iter().try_for_each(Value::check_encoding)?;
            rows.push(std::mem::take(row));
            Ok(true)
        })?;
        Ok(rows)
    }

    /// The first value of a query, or NULL if it has no row.
    pub fn value(&self, sql: &str, parameters: &[Value]) -> Result<Value> {
        let mut value = Value::Null;
        self.query(sql, parameters, &mut |row| {
            value = std::mem::take(&mut row[0]);
            Ok(false)
        })?;
        value.check_encoding().map(|()| value)
    }

    /// The columns of a table or view.
    pub fn columns(&self, table: &Name) -> Result<Vec<Column>> {
        self.describe(&format!("SELECT * FROM {table}"))
    }

    /// A reader of bytes that this database wrote.
    pub(crate) fn reader<'a>(&self, bytes: &'a [u8]) -> Reader<'a> {
        Reader::new(bytes).with_foreign(self.foreign_reader())
    }
}
