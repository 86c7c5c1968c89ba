//! Replacing a view. SQLite finds everything by name, so it is dropped and made again.

use rusqlite::ffi;
use windrow_core::base::Column;
use windrow_core::base::sql::{Name, quote};
use windrow_core::host::{Catalog, Host, StoredView, Upgrade};
use windrow_core::{ErrorKind, Result};

use super::Sqlite;

impl Upgrade for Sqlite<'_> {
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

    fn helper_sql(&self, helper: &Name) -> Result<String> {
        let query = format!(
            "SELECT sql FROM {}.sqlite_master WHERE name = $1 COLLATE NOCASE AND type = 'view'",
            quote(&helper.schema)
        );
        Ok(self
            .host()
            .value(&query, &[helper.name.as_str().into()])?
            .to_string())
    }

    fn release_helpers(&self, _: &Name) -> Result<()> {
        Ok(())
    }

    fn replace_view(&self, name: &Name, columns: &[Column], view: &StoredView) -> Result<()> {
        Catalog::drop(self, name)?;
        self.create_view(name, columns, view)
    }
}
