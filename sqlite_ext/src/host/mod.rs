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
mod reads;
mod schema;
mod session;
mod syntax;
mod triggers;
mod writes;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use windrow_core::Result;
use windrow_core::host::Host;

pub use caller::Access;
pub use catalog::{MODULE, stored_view_from};

use crate::sys::{Connection, Statement};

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
