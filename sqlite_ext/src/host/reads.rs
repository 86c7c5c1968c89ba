//! Queries and scans.

use std::fs::File;

use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name};
use windrow_core::codec::ForeignReader;
use windrow_core::host::{Catalog, Dialect, Reads, RowSink, Scanner};
use windrow_core::{Result, Value};

use super::indexes::Index;
use super::{Sqlite, dialect};
use crate::sys::feed;
use crate::value;

impl Reads for Sqlite<'_> {
    /// SQLite 3.40 tells of an interrupt only by failing a statement.
    fn poll(&self) -> Result<()> {
        self.query("SELECT 1", &[], &mut |_| Ok(true))
    }

    fn temporary_file(&self) -> Result<File> {
        Ok(tempfile::tempfile()?)
    }

    fn foreign_reader(&self) -> Option<ForeignReader> {
        None
    }

    fn describe(&self, sql: &str) -> Result<Vec<Column>> {
        let column =
            |(name, declared): (String, String)| self.column(&name, dialect::class_of(&declared));
        self.memo.columns.get(sql.to_owned(), || {
            Ok(self
                .prepare(sql)?
                .columns()
                .into_iter()
                .map(column)
                .collect())
        })
    }

    fn query(&self, sql: &str, parameters: &[Value], sink: RowSink) -> Result<()> {
        self.with_statement(sql, |statement| {
            statement.bind(parameters)?;
            statement.run(sink)
        })
    }

    fn repeat(&self, sql: &str, sink: RowSink) -> Result<()> {
        self.run_repeatedly(sql, sink)
    }

    fn scan(
        &self,
        columns: &[String],
        from: &str,
        parameters: &[Value],
        scanner: &mut dyn Scanner,
    ) -> Result<()> {
        if columns.len() > self.db.most_arguments() {
            let query = format!("SELECT {} FROM {from}", sql::list(columns));
            return self.query(&query, parameters, &mut |row| scanner.take(row));
        }
        let query = format!(
            "SELECT {}({}) FROM {from}",
            feed::FUNCTION,
            sql::list(columns)
        );
        feed::during(scanner, || {
            self.query(&query, parameters, &mut |_| Ok(true))
        })
    }

    /// A column's affinity may also turn a float into an equal integer, or back.
    fn as_stored(&self, _: &Name, _: usize, values: &mut [Value]) -> Result<()> {
        for value in values {
            *value = value::owned(value::stored(&value::to_sql(value)))?;
        }
        Ok(())
    }

    fn tells_texts_apart(&self, relation: &Name, column: &str) -> Result<bool> {
        Ok(matches!(self.lost_collation(relation, column), Ok(None)))
    }

    fn indexes(&self, table: &Name) -> Result<Vec<Vec<String>>> {
        let indexes = self
            .index_list(table)?
            .into_iter()
            .filter(|index| !index.is_partial);
        let leading = |index: Index| index.keys.into_iter().map_while(|key| key.column).collect();
        let rowid = self.rowid_alias(table)?.into_iter().chain(
            self.hidden_columns(table)?
                .into_iter()
                .map(|rowid| rowid.name),
        );
        Ok(indexes
            .map(leading)
            .chain(rowid.map(|name| vec![name]))
            .collect())
    }
}
