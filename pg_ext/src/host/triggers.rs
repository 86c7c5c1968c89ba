//! Puts a stream's triggers on its source, and tells when they may have missed something.

use std::ffi::CStr;

use windrow_core::base::sql::{self, Name, quote};
use windrow_core::host::{Capture, Dialect, Rights, Schema, Session, Triggers};
use windrow_core::{Result, Value};

use super::Postgres;
use super::catalog::{oid_in, oid_value};
use crate::sys::catalog::{oid_of, tie_trigger};
use crate::sys::{guc, transaction};

/// A table with all its partitions and children, as `tree`. `$1` is the table.
pub const TREE: &str = "WITH RECURSIVE tree(relation) AS (SELECT to_regclass($1)::oid UNION \
     SELECT inhrelid FROM pg_catalog.pg_inherits JOIN tree ON inhparent = relation)";

/// For a row of `pg_class` that is unlogged, text that changes when a crash may have emptied it. The
/// server's statistics start anew then, also where only a backend crashed.
pub const LAST_CRASH: &str = "CASE WHEN relpersistence = 'u' THEN concat(\
     extract(epoch FROM pg_postmaster_start_time()), \
     extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time())) END";

/// The row of `pg_class` for each `relation`, as `c`. As a plain join it would read the whole catalog.
pub const CLASS: &str = "LATERAL (SELECT oid, xmin, relfilenode, relpersistence FROM pg_class WHERE oid = relation OFFSET 0) AS c";

const QUIET: (&CStr, &CStr) = (c"client_min_messages", c"warning");

const IS_SOURCE: &str = "relation = to_regclass($1)";

const DEPENDS_ON_PENDING: &str = "SELECT FROM pg_depend d \
     WHERE d.classid = t.tableoid AND d.objid = t.oid AND d.refobjid = pending";

impl Postgres<'_> {
    /// The rows of a query on the `tree` of a stream's source, with the names of its row and
    /// `TRUNCATE` triggers and the OID of its pending table in `stream`.
    fn over_tree(&self, triggers: &Triggers, query: &str) -> Result<Vec<Vec<Value>>> {
        let parameters = [
            triggers.source.to_string().into(),
            triggers.name.as_str().into(),
            oid_of(&triggers.pending)?.map_or(Value::Null, oid_value),
        ];
        let stream = "stream(on_rows, on_truncate, pending) AS \
             (SELECT $2::text::name, ($2::text || '_t')::name, $3::bigint::oid)";
        self.catalog_rows(&format!("{TREE}, {stream} {query}"), &parameters)
    }

    /// A restored trigger is tied to no pending table yet. So a stream that exists gives way only to
    /// those that are tied to another's, and a new one to any.
    pub(super) fn has_foreign_trigger(
        &self,
        name: &str,
        source: &Name,
        pending: &Name,
    ) -> Result<bool> {
        let query = format!(
            "{TREE} SELECT true FROM tree JOIN pg_trigger t ON tgrelid = relation \
             WHERE tgname IN ($2::text::name, ($2::text || '_t')::name) \
             AND ($3::bigint IS NULL OR EXISTS (SELECT FROM pg_depend d \
              JOIN pg_class c ON c.tableoid = refclassid AND c.oid = refobjid \
              WHERE classid = t.tableoid AND objid = t.oid \
              AND starts_with(relname, '_wr_pending_') AND c.oid <> $3::bigint::oid))"
        );
        let pending = oid_of(pending)?.map_or(Value::Null, oid_value);
        let parameters = [source.to_string().into(), name.into(), pending];
        self.snapshot
            .under_latest(|| self.is_true(&query, &parameters))
    }

    /// Partitions get the row trigger from their parent, so a new one needs no lock on anything. Chunks
    /// do too, so the source comes first.
    pub(super) fn install_triggers(&self, triggers: &Triggers) -> Result<()> {
        self.drop_triggers(triggers, false)?;
        self.install_link(triggers)?;
        self.create_triggers(triggers, IS_SOURCE)?;
        self.create_triggers(triggers, "NOT relispartition AND wanted = on_rows")?;
        let is_hypertable = self.is_hypertable(&triggers.source)?;
        let wanted = if is_hypertable { IS_SOURCE } else { "true" };
        // Logical replication fires only the triggers that are always enabled.
        for row in self.triggers_where(triggers, &format!("{wanted} AND tgenabled <> 'A'"))? {
            let (table, name) = (&row[0], quote(&row[1].to_string()));
            self.claim_source(&triggers.source)?;
            self.run(&format!("ALTER TABLE {table} ENABLE ALWAYS TRIGGER {name}"))?;
        }
        let is_loose =
            format!("tgparentid = 0 AND NOT EXISTS ({DEPENDS_ON_PENDING} AND deptype = 'a')");
        for row in self.triggers_where(triggers, &format!("{wanted} AND {is_loose}"))? {
            // Writers whose rows are not being copied must end first.
            self.claim_source(&triggers.source)?;
            tie_trigger(oid_in(&row[3]), oid_in(&row[4]));
        }
        if is_hypertable {
            for row in
                self.triggers_where(triggers, &format!("(tgenabled <> 'A' OR {is_loose})"))?
            {
                if self.arm_chunk(oid_in(&row[2]), &triggers.name)? {
                    tie_trigger(oid_in(&row[3]), oid_in(&row[4]));
                }
            }
        }
        Ok(())
    }

    /// Those of a stream's triggers that meet a condition: the table's name, the trigger's, and the OIDs
    /// of the table, the trigger and the pending table.
    fn triggers_where(&self, triggers: &Triggers, condition: &str) -> Result<Vec<Vec<Value>>> {
        let query = format!(
            "SELECT relation::regclass::text, tgname, relation::bigint, t.oid::bigint, pending::bigint \
             FROM tree, stream, pg_trigger t \
             WHERE tgrelid = relation AND tgname IN (on_rows, on_truncate) AND {condition}"
        );
        self.snapshot
            .under_latest(|| self.over_tree(triggers, &query))
    }

    /// Makes the triggers that meet a condition and are missing. One with a `WHEN` is an earlier release's.
    fn create_triggers(&self, triggers: &Triggers, condition: &str) -> Result<()> {
        let missing = format!(
            "SELECT relation::regclass::text, wanted, wanted = on_rows, relkind = 'p' \
             FROM tree JOIN pg_class c ON c.oid = relation, stream, \
             unnest(ARRAY[on_rows, on_truncate]) AS wanted \
             WHERE {condition} AND NOT EXISTS (SELECT FROM pg_trigger \
              WHERE tgrelid = relation AND tgname = wanted AND tgqual IS NULL)"
        );
        for row in self
            .snapshot
            .under_latest(|| self.over_tree(triggers, &missing))?
        {
            let (events, level, argument) = match (row[2].is_true(), triggers.stamps_arrival) {
                (true, true) if row[3].is_true() => ("INSERT OR DELETE", "ROW", "'arrival'"),
                (true, true) => ("INSERT", "ROW", "'arrival'"),
                (true, false) => ("INSERT OR UPDATE OR DELETE", "ROW", ""),
                (false, true) => continue,
                (false, false) => ("TRUNCATE", "STATEMENT", ""),
            };
            let (table, name) = (&row[0], quote(&row[1].to_string()));
            let capture = self.function("_wr_capture");
            self.claim_source(&triggers.source)?;
            self.run(&format!(
                "CREATE OR REPLACE TRIGGER {name} AFTER {events} ON {table} FOR EACH {level} \
                 EXECUTE FUNCTION {capture}({argument})"
            ))?;
        }
        Ok(())
    }

    /// Drops those of a stream's triggers that the caller may: all, or else those on tables that are no
    /// longer its source's children, and those of a name that it has given up.
    pub(super) fn drop_triggers(&self, triggers: &Triggers, all: bool) -> Result<()> {
        let ours = format!(
            "SELECT tgrelid::regclass::text, tgname, is_wanted \
             FROM stream, pg_trigger t JOIN pg_class c ON c.oid = tgrelid, \
             LATERAL (SELECT tgrelid IN (SELECT relation FROM tree) \
              AND tgname IN (on_rows, on_truncate) AS is_wanted) AS place \
             WHERE tgparentid = 0 AND pg_has_role(relowner, 'USAGE') \
             AND starts_with(tgname, '_wr_') AND (is_wanted OR EXISTS ({DEPENDS_ON_PENDING}))"
        );
        let rows = self.over_tree(triggers, &ours)?;
        (rows.iter().filter(|row| all || !row[2].is_true())).try_for_each(|row| {
            let (table, name) = (&row[0], quote(&row[1].to_string()));
            // TimescaleDB drops a chunk's along with its hypertable's.
            let drop = format!("DROP TRIGGER IF EXISTS {name} ON {table}");
            guc::with(&[QUIET], || self.run(&drop))
        })
    }

    /// The triggers on a table that has another owner by now can only go with the pending table.
    pub(super) fn uninstall_triggers(&self, triggers: &Triggers) -> Result<()> {
        self.drop_triggers(triggers, true)?;
        let is_own = |role| self.acts_for(self.caller(), role);
        if self.owner(&triggers.link())?.is_some_and(is_own) {
            self.drop(&triggers.link())?;
        }
        if self.owner(&triggers.pending)?.is_some_and(is_own) {
            let drop = format!("DROP TABLE {} CASCADE", triggers.pending);
            guc::with(&[QUIET], || self.run(&drop))?;
        }
        Ok(())
    }

    /// A catalog row's `xmin` tells of a trigger that was off for a while, or a column that had another
    /// name. Each child has a state of its own.
    pub(super) fn trigger_fingerprint(&self, triggers: &Triggers) -> Result<String> {
        if triggers.stamps_arrival {
            return self.arrival_fingerprint(triggers);
        }
        let query = format!(
            "SELECT concat_ws(' ', relation, {LAST_CRASH}, \
             (SELECT oid FROM pg_class link WHERE relname = on_rows AND relnamespace = \
              (SELECT relnamespace FROM pg_class WHERE oid = pending)), \
             ARRAY(SELECT concat(t.oid, ':', t.xmin) FROM unnest(ARRAY[on_rows, on_truncate]) AS wanted, \
              LATERAL (SELECT oid, xmin FROM pg_trigger WHERE tgrelid = relation AND tgname = wanted OFFSET 0) AS t), \
             ARRAY(SELECT concat(a.attname, ':', a.xmin) FROM pg_attribute a \
              WHERE attrelid = relation AND attnum > 0 AND attname = ANY (ARRAY(\
               SELECT attname FROM pg_attribute WHERE attrelid = pending)) ORDER BY attnum)) \
             FROM (SELECT to_regclass($1)::oid) AS source(relation), stream, {CLASS}"
        );
        let rows = self
            .snapshot
            .under_latest(|| self.over_tree(triggers, &query))?;
        Ok(sql::list(rows.concat()))
    }

    /// The time, if this transaction is among those that made some tables' files. It empties such a
    /// file in place, so nothing later may seem the same.
    pub(super) fn moment_if_unsettled<'v>(
        &self,
        mut makers: impl Iterator<Item = &'v Value>,
    ) -> Option<Value> {
        let is_ours =
            |maker: &Value| matches!(maker, Value::Int(id) if transaction::is_current(*id as u32));
        makers.any(is_ours).then(|| self.now().into())
    }

    /// Only inserts count, so a partition that has its trigger may come and go.
    fn arrival_fingerprint(&self, triggers: &Triggers) -> Result<String> {
        let query = "SELECT concat_ws(' ', relation, t.oid, t.xmin) FROM tree CROSS JOIN stream \
             LEFT JOIN pg_trigger t ON tgrelid = relation AND tgname = on_rows \
             WHERE (tgparentid <> 0 AND tgenabled = 'A') IS NOT TRUE OR relation = to_regclass($1) \
             ORDER BY relation";
        let rows = self
            .snapshot
            .under_latest(|| self.over_tree(triggers, query))?;
        Ok(sql::list(rows.concat()))
    }
}
