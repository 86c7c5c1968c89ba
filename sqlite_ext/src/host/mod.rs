//! SQLite as the core's [`Host`].

mod audit;
mod caller;
mod capture;
mod catalog;
mod conflicts;
mod dependents;
mod determinism;
mod dialect;
mod indexes;
mod listing;
mod memo;
mod optional;
mod reads;
mod repeat;
mod schema;
mod session;
mod syntax;
mod triggers;
mod writes;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use windrow_core::host::Host;
use windrow_core::{Result, Value};

pub use caller::Access;
pub use catalog::{MODULE, stored_view_from};

use crate::sys::{Connection, Statement};
use memo::Memo;

/// A connection, for the length of one call from SQLite.
pub struct Sqlite<'db> {
    db: &'db Connection,
    /// Statements that are not running. None outlives the call, or the connection could not close.
    statements: RefCell<HashMap<String, Statement<'db>>>,
    memo: Memo,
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
        let (statements, memo, is_in_stream) = Default::default();
        Self {
            db,
            statements,
            memo,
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

    /// The rows of a query that depend on the schema alone.
    fn schema_rows(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        let question = format!("{sql} {parameters:?}");
        (self.memo.rows).get(question, || self.host().rows(sql, parameters))
    }

    /// Runs a statement without parameters or rows.
    fn run(&self, sql: &str) -> Result<()> {
        self.memo.clear();
        self.prepare(sql)?.run(|_| Ok(true))
    }
}
