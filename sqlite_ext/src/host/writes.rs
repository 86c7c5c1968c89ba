//! Statements that write rows.

use windrow_core::base::sql::{self, Name};
use windrow_core::host::{Writes, Written};
use windrow_core::{Result, Value};

use super::Sqlite;

impl Writes for Sqlite<'_> {
    fn execute(&self, sql: &str, parameters: &[Value]) -> Result<Written> {
        let verbs = ["INSERT ", "UPDATE ", "DELETE "];
        if !verbs.iter().any(|verb| sql.starts_with(verb)) {
            self.memo.clear();
        }
        let rows = self.host().rows(sql, parameters)?;
        let count = self.db.changes();
        Ok(Written { count, rows })
    }

    fn append(&self, table: &Name, width: usize, values: &[Value]) -> Result<()> {
        let columns = self.host().columns(table)?;
        let names = sql::list(
            columns
                .iter()
                .take(width)
                .map(|column| sql::quote(&column.name)),
        );
        let marks = sql::list(std::iter::repeat_n('?', width));
        self.with_statement(
            &format!("INSERT INTO {table} ({names}) VALUES ({marks})"),
            |insert| {
                values.chunks(width).try_for_each(|row| {
                    insert.bind(row)?;
                    insert.run(|_| Ok(true))
                })
            },
        )
    }

    fn delete_each(
        &self,
        table: &Name,
        width: usize,
        values: &[Value],
        condition: &str,
        returning: &str,
    ) -> Result<Vec<Vec<Value>>> {
        let delete = format!("DELETE FROM {table} WHERE {condition} RETURNING {returning}");
        let mut deleted = Vec::new();
        for row in values.chunks(width) {
            deleted.extend(self.host().rows(&delete, row)?);
        }
        Ok(deleted)
    }

    fn notify(&self, _: &Name) -> Result<()> {
        Ok(())
    }
}
