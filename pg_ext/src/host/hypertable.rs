//! TimescaleDB's hypertables, whose chunks inherit from them.
//!
//! TimescaleDB copies a row trigger to each chunk, but not that it is to fire in every session. And it
//! lets no `ALTER TABLE` mend that on one chunk.

use pgrx::pg_sys::Oid;
use windrow_core::Result;
use windrow_core::base::sql::Name;
use windrow_core::host::{Rights, Session};

use super::Postgres;
use crate::sys::catalog::{enable_trigger_always, name_of, oid_of};
use crate::sys::guc;

/// Writers queue behind a refresh that waits for their chunk, so it does not wait long.
const LONGEST_WAIT: &std::ffi::CStr = c"100ms";

impl Postgres<'_> {
    pub(super) fn is_hypertable(&self, table: &Name) -> Result<bool> {
        let hypertables = Name {
            schema: "_timescaledb_catalog".into(),
            name: "hypertable".into(),
        };
        if oid_of(&hypertables)?.is_none() {
            return Ok(false);
        }
        let query = format!(
            "SELECT true FROM {hypertables} WHERE schema_name = $1::text::name AND table_name = $2::text::name"
        );
        let names = [&table.schema, &table.name].map(|part| part.as_str().into());
        self.snapshot.under_latest(|| self.is_true(&query, &names))
    }

    /// Has a chunk's trigger fire in every session, and says whether that could be done now. Until it
    /// is, each refresh reads the chunk.
    pub(super) fn arm_chunk(&self, chunk: Oid, trigger: &str) -> Result<bool> {
        let Ok(name) = name_of(chunk) else {
            return Ok(false);
        };
        let is_own = |owner| self.acts_for(self.caller(), owner);
        if !self.owner(&name)?.is_some_and(is_own) {
            return Ok(false);
        }
        let lock = format!("LOCK TABLE ONLY {name} IN SHARE ROW EXCLUSIVE MODE");
        let arm = &mut || {
            guc::with(&[(c"lock_timeout", LONGEST_WAIT)], || self.run(&lock))?;
            enable_trigger_always(chunk, trigger)
        };
        Ok(self.attempt(arm)?.is_ok())
    }
}
