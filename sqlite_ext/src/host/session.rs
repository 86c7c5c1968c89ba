//! The clock, warnings, locks and snapshots.

use std::time::SystemTime;

use rusqlite::ffi;
use windrow_core::base::sql::Name;
use windrow_core::host::Session;
use windrow_core::{Error, ErrorKind, Result};

use super::{Sqlite, catalog};
use crate::error;

impl Sqlite<'_> {
    fn undo(&self, is_outermost: bool) -> Result<()> {
        match is_outermost {
            true => self.run("ROLLBACK"),
            false => (self.run("ROLLBACK TO windrow")).and_then(|()| self.run("RELEASE windrow")),
        }
    }
}

impl Session for Sqlite<'_> {
    fn now(&self) -> i64 {
        let elapsed = SystemTime::UNIX_EPOCH.elapsed();
        elapsed.map_or(0, |elapsed| elapsed.as_micros() as i64)
    }

    fn warn(&self, warning: &Error) {
        error::warn(warning);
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

    /// Some errors, such as a full disk, end the whole transaction.
    fn attempt(&self, body: &mut dyn FnMut() -> Result<()>) -> Result<Result<()>> {
        let was_autocommit = self.db.is_autocommit();
        match self.atomically(body) {
            Err(error)
                if error.kind() == ErrorKind::Engine(ffi::SQLITE_INTERRUPT)
                    || self.db.is_autocommit() != was_autocommit =>
            {
                Err(error)
            }
            outcome => Ok(outcome),
        }
    }

    fn is_busy(&self, error: &Error) -> bool {
        matches!(error.kind(), ErrorKind::Engine(code) if code & 0xff == ffi::SQLITE_BUSY)
    }

    fn is_attached_read_only(&self, schema: &str) -> bool {
        schema != "main" && self.db.is_read_only(schema)
    }

    /// A transaction is one snapshot already.
    fn pin(&self, _: &Name, _: bool) -> Result<()> {
        Ok(())
    }

    fn unpin(&self) {}
}
