//! SQLite as the core's [`Host`].

mod audit;
mod caller;
mod capture;
mod catalog;
mod conflicts;
mod determinism;
mod dialect;
mod indexes;
mod optional;
mod syntax;
mod triggers;
mod upgrade;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fs::File;
use std::time::SystemTime;

use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name};
use windrow_core::codec::ForeignReader;
use windrow_core::host::{Dialect, Host, RowSink, Scanner, Written};
use windrow_core::{Error, Result, Value};

pub use caller::Access;
pub use catalog::{MODULE, stored_view_from};

use crate::sys::{Connection, Statement, feed};
use crate::{error, value};

/// A connection, for the length of one call from SQLite.
pub struct Sqlite<'db> {
    db: &'db Connection,
    /// Statements that are not running. None outlives the call, or the connection could not close.
    statements: RefCell<HashMap<String, Statement<'db>>>,
    /// Whether the SQL that runs is a stream's.
    is_in_stream: Cell<bool>,
}

/// Lends a connection as a host.
pub fn with<R>(db: &Connection, body: impl FnOnce(&dyn Host) -> Result<R>) -> Result<R> {
    body(&Sqlite::new(db))
}

impl<'db> Sqlite<'db> {
    /// A host for one call.
    pub fn new(db: &'db Connection) -> Self {
        let (statements, is_in_stream) = Default::default();
        Self {
            db,
            statements,
            is_in_stream,
        }
    }

    fn host(&self) -> &dyn Host {
        self
    }

    fn prepare(&self, sql: &str) -> Result<Statement<'db>> {
        Statement::prepare(self.db, sql)
    }

    #[inline]
    fn with_statement(
        &self,
        sql: &str,
        body: impl FnOnce(&mut Statement) -> Result<()>,
    ) -> Result<()> {
        let kept = self.statements.borrow_mut().remove_entry(sql);
        let (sql, mut statement) = match kept {
            Some(kept) => kept,
            None => (sql.to_owned(), self.prepare(sql)?),
        };
        body(&mut statement)?;
        self.statements.borrow_mut().insert(sql, statement);
        Ok(())
    }

    /// Runs a statement without parameters or rows.
    fn run(&self, sql: &str) -> Result<()> {
        self.prepare(sql)?.run(|_| Ok(true))
    }
}

impl Host for Sqlite<'_> {
    fn now(&self) -> i64 {
        let elapsed = SystemTime::UNIX_EPOCH.elapsed();
        elapsed.map_or(0, |elapsed| elapsed.as_micros() as i64)
    }

    fn warn(&self, warning: &Error) {
        error::warn(warning);
    }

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
        let columns = self.prepare(sql)?.columns().into_iter();
        let column =
            |(name, declared): (String, String)| self.column(&name, dialect::class_of(&declared));
        Ok(columns.map(column).collect())
    }

    fn query(&self, sql: &str, parameters: &[Value], sink: RowSink) -> Result<()> {
        self.with_statement(sql, |statement| {
            statement.bind(parameters)?;
            statement.run(sink)
        })
    }

    fn repeat(&self, sql: &str, sink: RowSink) -> Result<()> {
        self.with_statement(sql, |statement| {
            let mut goes_on = true;
            while std::mem::take(&mut goes_on) {
                statement.run(|row| sink(row).inspect(|more| goes_on = *more))?;
            }
            Ok(())
        })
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

    fn execute(&self, sql: &str, parameters: &[Value]) -> Result<Written> {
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

    /// A column's affinity may also turn a float into an equal integer, or back.
    fn as_stored(&self, _: &Name, _: usize, values: &mut [Value]) -> Result<()> {
        for value in values {
            *value = value::owned(value::stored(&value::to_sql(value)))?;
        }
        Ok(())
    }

    fn atomically(&self, body: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let is_outermost = self.db.is_autocommit();
        self.run("SAVEPOINT windrow")
            .map_err(catalog::explain_lock)?;
        let last_rowid = self.db.last_insert_rowid();
        let outcome = error::guard(body).and_then(|()| self.run("RELEASE windrow"));
        // The caller ran a `SELECT`, and expects its last insert's rowid.
        self.db.set_last_insert_rowid(last_rowid);
        if outcome.is_err() && !self.db.is_autocommit() && self.undo(is_outermost).is_err() {
            self.db.roll_back_if_interrupted();
        }
        outcome
    }
}

impl Sqlite<'_> {
    fn undo(&self, is_outermost: bool) -> Result<()> {
        match is_outermost {
            true => self.run("ROLLBACK"),
            false => (self.run("ROLLBACK TO windrow")).and_then(|()| self.run("RELEASE windrow")),
        }
    }
}
