//! Streams in SQLite: a metadata table, and triggers in plain SQL, so that writers need no extension.

use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name, quote};
use windrow_core::host::{Audit, CHANGE, Capture, Catalog, Rights, Role, Schema, TAG, Triggers};
use windrow_core::{Error, Result};

use super::Sqlite;
use super::triggers::ROW_ID;

impl Sqlite<'_> {
    fn create_pending_table(&self, pending: &Name, columns: &[Column]) -> Result<()> {
        let columns = sql::list(columns.iter().map(Column::declaration));
        let own = format!("{ROW_ID} INTEGER PRIMARY KEY, {CHANGE} INTEGER, {TAG} INTEGER");
        self.create_table(pending, &format!("{own}, {columns}"))
    }

    /// A column of another type would change the values that are copied into it, so that takes a new
    /// table. The waiting rows stay.
    fn refit_pending_table(&self, pending: &Name, columns: &[Column]) -> Result<()> {
        let existing = self.host().columns(pending)?;
        let old = |new: &Column| {
            existing
                .iter()
                .find(|old| old.name.eq_ignore_ascii_case(&new.name))
        };
        let (kept, added): (Vec<_>, Vec<_>) = columns.iter().partition(|new| old(new).is_some());
        if kept
            .iter()
            .all(|new| old(new).is_some_and(|old| old.class == new.class))
        {
            let add = |new: &&Column| {
                self.run(&format!("ALTER TABLE {pending} ADD {}", new.declaration()))
            };
            return added.iter().try_for_each(add);
        }
        let kept = sql::list(kept.iter().map(|column| quote(&column.name)));
        let (kept, saved) = (
            format!("{ROW_ID}, {CHANGE}, {TAG}, {kept}"),
            pending.beside("_wr_saved"),
        );
        self.run(&format!(
            "CREATE TABLE {saved} AS SELECT {kept} FROM {pending}"
        ))?;
        self.drop(pending)?;
        self.create_pending_table(pending, columns)?;
        self.run(&format!(
            "INSERT INTO {pending} ({kept}) SELECT {kept} FROM {saved}"
        ))?;
        self.drop(&saved)
    }
}

impl Rights for Sqlite<'_> {
    fn as_role(
        &self,
        _: Role,
        _: &[(String, String)],
        body: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let outer = self.is_in_stream.replace(true);
        let outcome = body();
        self.is_in_stream.set(outer);
        outcome
    }
}

impl Capture for Sqlite<'_> {
    /// Taking the write lock first lets the busy handler wait for it.
    fn claim_source(&self, source: &Name) -> Result<()> {
        self.run(&format!("DELETE FROM {source} WHERE 0"))
    }

    fn lets_migrations_rebind(&self) -> bool {
        true
    }

    fn create_pending(&self, triggers: &Triggers, columns: &[Column]) -> Result<()> {
        if triggers.pending.schema != triggers.source.schema {
            return Err(Error::invalid(
                "a stream must be in the database of its source",
            ));
        }
        match self.relation(&triggers.pending)? {
            None => self.create_pending_table(&triggers.pending, columns),
            Some(_) => self.refit_pending_table(&triggers.pending, columns),
        }
    }

    fn is_trigger_name_taken(&self, name: &str, _: &Name, pending: &Name) -> Result<bool> {
        let named = self.triggers_named(&pending.schema, name)?;
        Ok(named
            .iter()
            .any(|trigger| trigger.feeds_other_than(pending)))
    }

    fn install(&self, triggers: &Triggers) -> Result<()> {
        self.install_triggers(triggers, self.conflict_triggers(triggers)?)
    }

    fn uninstall(&self, triggers: &Triggers) -> Result<()> {
        self.drop_triggers(triggers)
    }

    fn fingerprint(&self, triggers: &Triggers) -> Result<String> {
        self.trigger_fingerprint(triggers)
    }

    fn audit(&self, triggers: &Triggers, tally: &[u8]) -> Result<Audit> {
        self.audit_source(triggers, tally, true)
    }

    fn is_whole(&self, triggers: &Triggers, tally: &[u8]) -> Result<bool> {
        Ok(self.audit_source(triggers, tally, false)?.is_whole)
    }
}
