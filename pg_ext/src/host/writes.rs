//! Statements that write rows.

use windrow_core::base::sql::{self, Name};
use windrow_core::host::{Catalog, Dialect, Writes, Written};
use windrow_core::{Result, Value};

use super::Postgres;
use crate::sys::spi::{Statement, connected};
use crate::sys::transaction;

impl Writes for Postgres<'_> {
    fn execute(&self, sql: &str, parameters: &[Value]) -> Result<Written> {
        let execute = |statement: &Statement| statement.execute(parameters, Some(&self.snapshot));
        connected(|| self.with_statement(sql, !parameters.is_empty(), execute))
    }

    fn append(&self, table: &Name, width: usize, values: &[Value]) -> Result<()> {
        let insert = format!("INSERT INTO {table} SELECT * FROM _wr_batch");
        self.over_batch(&insert, table, width, values).map(drop)
    }

    fn delete_each(
        &self,
        table: &Name,
        width: usize,
        values: &[Value],
        condition: &str,
        returning: &str,
    ) -> Result<Vec<Vec<Value>>> {
        let given = sql::list((0..width).map(|index| self.given(index)));
        let delete = format!(
            "DELETE FROM {table} USING _wr_batch AS _wr_given({given}) \
             WHERE {condition} RETURNING {returning}"
        );
        Ok(self.over_batch(&delete, table, width, values)?.rows)
    }

    fn bookmark(&self, table: &Name, last: &[u8]) -> Result<Vec<u8>> {
        self.next_bookmark(table, last)
    }

    fn notify(&self, stream: &Name) -> Result<()> {
        transaction::notify_at_commit(c"windrow", &self.shown(stream)?)
    }
}
