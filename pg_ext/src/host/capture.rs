//! Streams in PostgreSQL: triggers, locks and snapshots.

use pgrx::pg_sys;
use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name, quote};
use windrow_core::host::{Audit, CHANGE, Capture, Catalog, Child, Rights, Seen, TAG, Triggers};
use windrow_core::{Error, ErrorKind, Result, Value};

use super::Postgres;
use super::catalog::oid_in;
use super::triggers::{CLASS, TREE};
use crate::sys::{catalog, transaction};

impl Postgres<'_> {
    fn check_followable(&self, source: &Name) -> Result<()> {
        self.refuse_citus_tables(source, &[])?;
        let query = format!(
            "{TREE} SELECT bool_or(relkind = 'f'), bool_or(relpersistence = 't') \
             FROM tree JOIN pg_catalog.pg_class c ON c.oid = relation"
        );
        let faults = self
            .catalog_rows(&query, &[source.to_string().into()])?
            .remove(0);
        let reasons = ["has a foreign partition", "is temporary"];
        match reasons
            .iter()
            .zip(faults)
            .find(|(_, is_so)| is_so.is_true())
        {
            None => Ok(()),
            Some((reason, _)) => Err(Error::new(
                ErrorKind::Unsupported,
                format!("its source {} {reason}", self.shown(source)?),
            )
            .with_hint(
                "Use wr_create_view, which needs no triggers, or wr_distribute for a sharded table.",
            )),
        }
    }

    /// The tables in a source's tree, each with its file.
    pub(super) fn files(&self, source: &Name) -> Result<Vec<Vec<Value>>> {
        let query = format!(
            "{TREE} SELECT relation::bigint, relfilenode::bigint FROM tree, {CLASS} ORDER BY 1"
        );
        self.catalog_rows(&query, &[source.to_string().into()])
    }
}

impl Capture for Postgres<'_> {
    fn claim_source(&self, source: &Name) -> Result<()> {
        let is_own = |owner| self.acts_for(self.caller(), owner);
        if !self.owner(source)?.is_some_and(is_own) {
            let source = self.shown(source)?;
            let message = format!("only the owner of {source} may put a stream's triggers on it");
            return Err(Error::new(ErrorKind::NotPermitted, message).with_hint(format!(
                "To hand a stream over, give {source} and the stream's table one owner with ALTER \
                 TABLE, and then call wr_refresh as a superuser or as a member of both roles."
            )));
        }
        self.check_followable(source)?;
        self.run(&format!("LOCK TABLE {source} IN SHARE ROW EXCLUSIVE MODE"))
    }

    fn create_pending(&self, triggers: &Triggers, columns: &[Column]) -> Result<()> {
        let Triggers {
            source,
            pending,
            used,
            ..
        } = triggers;
        let query = "SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = $1::text::regclass AND attgenerated = 'v'";
        let unstored = self.catalog_rows(query, &[source.to_string().into()])?;
        if let Some(name) = unstored
            .iter()
            .map(|row| row[0].to_string())
            .find(|name| used.contains(name))
        {
            let message = format!("a trigger cannot see the virtual column {}", quote(&name));
            return Err(Error::new(ErrorKind::Unsupported, message)
                .with_hint("Put its expression under \"computed\"."));
        }
        let columns = sql::list(columns.iter().map(|column| quote(&column.name)));
        self.run(&format!(
            "CREATE TABLE {pending} USING heap AS SELECT 0::smallint AS {CHANGE}, 0::bigint AS {TAG}, {columns} \
             FROM {source} WITH NO DATA"
        ))?;
        self.run(&format!("ALTER TABLE {pending} REPLICA IDENTITY FULL"))
    }

    fn is_trigger_name_taken(&self, name: &str, source: &Name, pending: &Name) -> Result<bool> {
        self.has_foreign_trigger(name, source, pending)
    }

    fn install(&self, triggers: &Triggers) -> Result<()> {
        self.check_followable(&triggers.source)?;
        if triggers.stamps_arrival && self.is_hypertable(&triggers.source)? {
            let message = format!(
                "its source {} is a hypertable, whose new chunks can take rows that no trigger sees arrive",
                self.shown(&triggers.source)?
            );
            return Err(Error::new(ErrorKind::Unsupported, message)
                .with_hint("Give the hypertable's time column as \"time_field\"."));
        }
        self.install_triggers(triggers)
    }

    fn uninstall(&self, triggers: &Triggers) -> Result<()> {
        self.uninstall_triggers(triggers)
    }

    fn fingerprint(&self, triggers: &Triggers) -> Result<String> {
        self.trigger_fingerprint(triggers)
    }

    fn audit(&self, _: &Triggers, _: &[u8]) -> Result<Audit> {
        Ok(Audit {
            is_whole: true,
            tally: Vec::new(),
        })
    }

    fn has_uncopied_rows(&self, triggers: &Triggers) -> Result<bool> {
        catalog::accept_changes();
        let source = catalog::oid_of(&triggers.source)?;
        if let Some(source) = source.filter(|source| !catalog::may_have_children(*source)) {
            return Ok(transaction::has_unfired_triggers(source));
        }
        let query = format!("{TREE} SELECT relation::bigint FROM tree");
        let tables = self.catalog_rows(&query, &[triggers.source.to_string().into()])?;
        Ok((tables.iter()).any(|row| transaction::has_unfired_triggers(oid_in(&row[0]))))
    }

    fn check_reading(&self, triggers: &Triggers) -> Result<()> {
        self.refuse_moved_rows(&triggers.source)
    }

    fn children(&self, triggers: &Triggers, seen: Seen) -> Result<Option<Vec<Child>>> {
        self.list_children(triggers, seen)
    }

    fn open_child(&self, id: i64) -> Result<Option<Name>> {
        self.readable_child(id)
    }

    /// The trigger puts it in the upper half of the tag.
    fn child_of_row(&self) -> String {
        format!("pg_catalog.int8and(pg_catalog.int8shr({TAG}, 32), 4294967295)")
    }

    /// A partition's trigger goes when it is detached.
    fn release_children(&self, triggers: &Triggers) -> Result<()> {
        match catalog::oid_of(&triggers.source)?.map(catalog::kind_of) {
            Some(pg_sys::RELKIND_PARTITIONED_TABLE) => Ok(()),
            _ => self.drop_triggers(triggers, false),
        }
    }
}
