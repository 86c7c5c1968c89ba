//! Puts a stream's triggers on its source, and tells when they may have missed something.

use windrow_core::base::sql::{self, quote};
use windrow_core::host::{Capture, Dialect, Triggers};
use windrow_core::{Result, Value};

use super::Postgres;
use super::catalog::oid_of;

/// A table with all its partitions and children, as `tree`. `$1` is the table.
pub const TREE: &str = "WITH RECURSIVE tree(relation) AS (SELECT to_regclass($1)::oid UNION \
     SELECT inhrelid FROM pg_catalog.pg_inherits JOIN tree ON inhparent = relation)";

impl Postgres {
    /// The rows of a query on the `tree` of a stream's source, with the names of its row and
    /// `TRUNCATE` triggers and the OID of its pending table in `stream`.
    fn over_tree(&self, triggers: &Triggers, query: &str) -> Result<Vec<Vec<Value>>> {
        let pending = oid_of(&triggers.pending)?.map(|oid| i64::from(u32::from(oid)));
        let parameters = [
            triggers.source.to_string().into(),
            triggers.name.as_str().into(),
            pending.into(),
        ];
        let stream = "stream(on_rows, on_truncate, pending) AS \
             (SELECT $2::text::name, ($2::text || '_t')::name, $3::bigint::oid)";
        self.catalog_rows(&format!("{TREE}, {stream} {query}"), &parameters)
    }

    /// Partitions get the row trigger from their parent, so a new one needs no lock on anything.
    pub(super) fn install_triggers(&self, triggers: &Triggers) -> Result<()> {
        self.drop_triggers(triggers, false)?;
        let missing = "SELECT relation::regclass::text, wanted, wanted = on_rows \
             FROM tree JOIN pg_catalog.pg_class c ON c.oid = relation, stream, \
             unnest(ARRAY[on_rows, on_truncate]) AS wanted \
             WHERE (relation = to_regclass($1) OR (NOT relispartition AND wanted = on_rows)) \
             AND NOT EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = relation AND tgname = wanted)";
        let link = format!(
            "{}::pg_catalog.regclass IS NOT NULL",
            self.literal(&triggers.pending.to_string())
        );
        for row in self.over_tree(triggers, missing)? {
            let (events, level, argument) = match (row[2].is_true(), triggers.stamps_arrival) {
                (true, true) => ("INSERT", "ROW", "'arrival'"),
                (true, false) => ("INSERT OR UPDATE OR DELETE", "ROW", ""),
                (false, true) => continue,
                (false, false) => ("TRUNCATE", "STATEMENT", ""),
            };
            let (table, name, capture) = (
                &row[0],
                quote(&row[1].to_string()),
                self.function("_wr_capture"),
            );
            self.run(&format!(
                "CREATE TRIGGER {name} AFTER {events} ON {table} FOR EACH {level} WHEN ({link}) \
                 EXECUTE FUNCTION {capture}({argument})"
            ))?;
        }
        // Logical replication fires only the triggers that are always enabled.
        let disabled = "SELECT relation::regclass::text, tgname FROM tree, stream, pg_catalog.pg_trigger \
             WHERE tgrelid = relation AND tgname IN (on_rows, on_truncate) AND tgenabled <> 'A'";
        for row in self.over_tree(triggers, disabled)? {
            self.run(&format!(
                "ALTER TABLE {} ENABLE ALWAYS TRIGGER {}",
                row[0],
                quote(&row[1].to_string())
            ))?;
        }
        let owners = "SELECT DISTINCT relowner::regrole::text FROM tree, stream, pg_catalog.pg_class c \
             WHERE c.oid = relation AND NOT has_table_privilege(relowner, pending, 'INSERT')";
        for row in self.over_tree(triggers, owners)? {
            // Writers whose rows are not being copied must end first.
            self.claim_source(&triggers.source)?;
            self.run(&format!(
                "GRANT INSERT ON {} TO {}",
                triggers.pending, row[0]
            ))?;
        }
        Ok(())
    }

    /// Drops all of a stream's triggers, or else those on tables that are no longer its source's children.
    pub(super) fn drop_triggers(&self, triggers: &Triggers, all: bool) -> Result<()> {
        let linked = "SELECT tgrelid::regclass::text, tgname, EXISTS (SELECT FROM tree WHERE relation = tgrelid) \
             FROM stream, pg_catalog.pg_depend d \
             JOIN pg_catalog.pg_trigger t ON t.oid = d.objid AND t.tableoid = d.classid \
             JOIN pg_catalog.pg_class c ON c.oid = tgrelid AND c.tableoid = d.refclassid \
             WHERE d.refobjid = pending AND tgparentid = 0 AND pg_has_role(relowner, 'USAGE')";
        (self
            .over_tree(triggers, linked)?
            .iter()
            .filter(|row| all || !row[2].is_true()))
        .try_for_each(|row| {
            self.run(&format!(
                "DROP TRIGGER {} ON {}",
                quote(&row[1].to_string()),
                row[0]
            ))
        })
    }

    /// A catalog row's `xmin` tells of a trigger that was off for a while, or a column that had
    /// another name. A new file tells of a partition's `TRUNCATE`, and a restart may have emptied an
    /// unlogged table.
    pub(super) fn trigger_fingerprint(&self, triggers: &Triggers) -> Result<String> {
        let query = "SELECT concat_ws(' ', relation, relrowsecurity, \
             has_table_privilege(relowner, pending, 'INSERT'), \
             CASE WHEN relation <> to_regclass($1) THEN relfilenode END, \
             CASE WHEN relpersistence = 'u' THEN extract(epoch FROM pg_postmaster_start_time()) END, \
             ARRAY(SELECT concat(t.oid, ':', t.xmin) FROM pg_catalog.pg_trigger t \
              WHERE tgrelid = relation AND tgname IN (on_rows, on_truncate) ORDER BY tgname), \
             ARRAY(SELECT concat(a.attname, ':', a.xmin) FROM pg_catalog.pg_attribute a \
              WHERE attrelid = relation AND attnum > 0 AND attname = ANY (ARRAY(\
               SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = pending)) ORDER BY attnum)) \
             FROM tree, stream, pg_catalog.pg_class c WHERE c.oid = relation ORDER BY relation";
        Ok(sql::list(self.over_tree(triggers, query)?.concat()))
    }
}
