//! TimescaleDB's hypertables, whose chunks inherit from them.
//!
//! TimescaleDB copies a row trigger to each chunk, but not that it is to fire in every session. And it
//! lets no `ALTER TABLE` mend that on one chunk.

use pgrx::PgSqlErrorCode;
use pgrx::pg_sys::Oid;
use windrow_core::base::sql::Name;
use windrow_core::host::{Catalog, Rights, Session};
use windrow_core::{Error, ErrorKind, Result, Value};

use super::Postgres;
use crate::sys::catalog::{enable_trigger_always, name_of, oid_of};
use crate::sys::guc;

/// Writers queue behind a refresh that waits for their chunk, so it does not wait long.
const LONGEST_WAIT: &std::ffi::CStr = c"100ms";

const HYPERTABLE: &str = "_timescaledb_catalog.hypertable h \
     WHERE h.schema_name = $1::text::name AND h.table_name = $2::text::name";

/// The table that has the compressed rows of the chunk `relation`. A `TRUNCATE` empties only that.
pub const COMPRESSED_PART: &str = "SELECT oid, xmin, relfilenode FROM pg_class WHERE oid = \
     (SELECT compress_relid::oid FROM _timescaledb_catalog.compression_settings WHERE relid::oid = relation) OFFSET 0";

/// The setting, if any, under which compressed chunks look empty.
const BLINDING: &str = "CASE WHEN current_setting('timescaledb.restoring', true) IS NULL THEN 'disable_load' \
     WHEN current_setting('timescaledb.restoring', true) <> 'off' THEN 'restoring' \
     WHEN current_setting('timescaledb.enable_columnarscan', true) = 'off' THEN 'enable_columnarscan' END";

/// A chunk's status has the bit 1 if it is compressed, and the bit 8 if it has plain rows even so.
const IS_COMPRESSED: &str = "c.status & 1 = 1";
const IS_ALL_COMPRESSED: &str = "c.status & 9 = 1";

impl Postgres<'_> {
    /// The rows of a query on [`HYPERTABLE`]. Without TimescaleDB there are none.
    fn of_hypertable(&self, table: &Name, select: &str, more: &str) -> Result<Vec<Vec<Value>>> {
        let hypertables = Name {
            schema: "_timescaledb_catalog".into(),
            name: "hypertable".into(),
        };
        if oid_of(&hypertables)?.is_none() {
            return Ok(Vec::new());
        }
        let names = [&table.schema, &table.name].map(|part| part.as_str().into());
        self.catalog_rows(&format!("{select} {HYPERTABLE} {more}"), &names)
    }

    pub(super) fn is_hypertable(&self, table: &Name) -> Result<bool> {
        let find = || self.of_hypertable(table, "SELECT true FROM", "");
        Ok(!self.snapshot.under_latest(find)?.is_empty())
    }

    /// Fails if a query would leave out a hypertable's compressed rows.
    pub(super) fn refuse_hidden_chunks(&self, table: &Name) -> Result<()> {
        let rows = self.of_hypertable(table, &format!("SELECT {BLINDING} FROM"), "")?;
        let Some(setting) = rows.first().and_then(|row| row[0].as_text()) else {
            return Ok(());
        };
        let message = format!(
            "the setting timescaledb.{setting} hides the compressed rows of {}",
            self.shown(table)?
        );
        let hint = match setting {
            "restoring" => "Call timescaledb_post_restore() first.".into(),
            _ => format!("Try again in a session that has not changed timescaledb.{setting}."),
        };
        Err(Error::new(ErrorKind::Unsupported, message).with_hint(hint))
    }

    /// TimescaleDB plans by a chunk's latest status. If rows were compressed after the snapshot was
    /// pinned, a query so looks for them where that does not show them.
    pub(super) fn refuse_moved_rows(&self, table: &Name) -> Result<()> {
        let chunks = |condition: &str| {
            let select = "SELECT c.id, c.xmin::text FROM _timescaledb_catalog.chunk c,";
            let more = format!("AND hypertable_id = h.id AND {condition}");
            self.of_hypertable(table, select, &more)
        };
        // A chunk that was all compressed has only gained rows that the snapshot does not show.
        let replaced = chunks(&format!("NOT c.xmax = '0' AND NOT {IS_ALL_COMPRESSED}"))?;
        if replaced.is_empty() {
            return Ok(());
        }
        let compressed = (self.snapshot).under_latest(|| chunks(IS_COMPRESSED))?;
        let has_moved =
            |was: &Vec<Value>| (compressed.iter()).any(|is| is[0] == was[0] && is[1] != was[1]);
        if !replaced.iter().any(has_moved) {
            return Ok(());
        }
        let code = PgSqlErrorCode::ERRCODE_T_R_SERIALIZATION_FAILURE;
        let table = self.shown(table)?;
        let message = format!("a chunk of {table} was compressed while it was being read");
        Err(Error::new(ErrorKind::Engine(code as i32), message).with_hint("Try again."))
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
