//! Streams in PostgreSQL: triggers, snapshots and owners.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Oid};
use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name, quote};
use windrow_core::host::{
    Audit, CHANGE, Capture, Catalog, Dialect, Host, StoredStream, TAG, Triggers,
};
use windrow_core::{Error, ErrorKind, Result, Value};

use super::catalog::oid_of;
use super::settings::{self, Settings};
use super::statement::connected;
use super::triggers::TREE;
use super::{Postgres, determinism, ledger};

impl Postgres {
    fn check_followable(&self, source: &Name) -> Result<()> {
        let query = format!(
            "{TREE} SELECT bool_or(relrowsecurity), bool_or(relkind = 'f'), bool_or(relpersistence = 't') \
             FROM tree JOIN pg_catalog.pg_class c ON c.oid = relation"
        );
        let faults = self
            .catalog_rows(&query, &[source.to_string().into()])?
            .remove(0);
        let reasons = [
            "has row-level security",
            "has a foreign partition",
            "is temporary",
        ];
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
            .with_hint("Use wr_create_view, which reads it with each reader's rights.")),
        }
    }

    fn set_snapshot(&self, snapshot: pg_sys::Snapshot) {
        // SAFETY: both take null. After an `ERROR` the resource owner lets go of the snapshot.
        unsafe {
            pg_sys::UnregisterSnapshot(self.snapshot.replace(pg_sys::RegisterSnapshot(snapshot)))
        }
    }
}

fn has_rights_of(role: Oid) -> bool {
    // SAFETY: both take any OID.
    unsafe { pg_sys::has_privs_of_role(pg_sys::GetUserId(), role) }
}

impl Capture for Postgres {
    fn tables_starting(&self, prefix: &str) -> Result<Vec<Name>> {
        let query = "SELECT oid FROM pg_catalog.pg_class WHERE relkind = 'r' AND relname >= $1 AND relname < $2";
        let after = format!("{}`", prefix.trim_end_matches('_'));
        self.names(query, &[prefix.into(), after.into()])
    }

    /// Without a replica identity, a table in a publication of all tables refuses deletes.
    fn create_table(&self, name: &Name, columns: &str) -> Result<()> {
        self.run(&format!("CREATE TABLE {name} ({columns})"))?;
        match columns.contains("PRIMARY KEY") {
            true => Ok(()),
            false => self.run(&format!("ALTER TABLE {name} REPLICA IDENTITY FULL")),
        }
    }

    fn create_index(&self, name: &Name, table: &Name, columns: &str) -> Result<()> {
        self.run(&format!(
            "CREATE INDEX {} ON {table} {columns}",
            quote(&name.name)
        ))
    }

    fn create_ledger(&self, name: &Name, source: &Name, definition: &str) -> Result<()> {
        self.create_table(name, ledger::COLUMNS)?;
        let insert = format!(
            "INSERT INTO {name} VALUES (NULL, $1, $2::pg_catalog.text::pg_catalog.regclass)"
        );
        self.execute(&insert, &[definition.into(), source.to_string().into()])
            .map(drop)
    }

    fn stored_stream(&self, name: &Name) -> Result<Option<StoredStream>> {
        oid_of(name)?.map_or(Ok(None), |oid| self.with_snapshot(|| ledger::read(oid)))
    }

    fn claim_source(&self, source: &Name) -> Result<()> {
        let query =
            "SELECT relowner::bigint FROM pg_catalog.pg_class WHERE oid = $1::text::regclass";
        let owner = self.catalog_rows(query, &[source.to_string().into()])?;
        if !matches!(owner.concat()[..], [Value::Int(owner)] if has_rights_of(Oid::from(owner as u32)))
        {
            let message = format!(
                "only the owner of {} may create a stream on it",
                self.shown(source)?
            );
            return Err(Error::new(ErrorKind::NotPermitted, message));
        }
        self.check_followable(source)?;
        self.run(&format!("LOCK TABLE {source} IN SHARE ROW EXCLUSIVE MODE"))
    }

    fn create_pending(
        &self,
        triggers: &Triggers,
        columns: &[Column],
        used: &[String],
    ) -> Result<()> {
        let Triggers {
            source, pending, ..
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

    fn install(&self, triggers: &Triggers) -> Result<()> {
        self.check_followable(&triggers.source)?;
        self.install_triggers(triggers)
    }

    fn uninstall(&self, triggers: &Triggers) -> Result<()> {
        self.drop_triggers(triggers, true)
    }

    fn fingerprint(&self, triggers: &Triggers) -> Result<String> {
        self.trigger_fingerprint(triggers)
    }

    /// Whatever gets past the triggers changes the fingerprint.
    fn audit(&self, _: &Triggers, _: &[u8]) -> Result<Audit> {
        Ok(Audit {
            is_whole: true,
            tally: Vec::new(),
        })
    }

    fn has_uncopied_rows(&self, triggers: &Triggers) -> Result<bool> {
        let query = format!("{TREE} SELECT relation::bigint FROM tree");
        let tables = self.catalog_rows(&query, &[triggers.source.to_string().into()])?;
        // SAFETY: it takes any OID.
        let has_events =
            |oid: i64| unsafe { pg_sys::AfterTriggerPendingOnRel(Oid::from(oid as u32)) };
        Ok(tables
            .iter()
            .any(|row| matches!(row[0], Value::Int(oid) if has_events(oid))))
    }

    fn row_id(&self) -> &'static str {
        "ctid"
    }

    fn identity(&self, columns: &[String]) -> String {
        format!(
            "(CAST(ROW({}) AS pg_catalog.text) COLLATE pg_catalog.\"C\")",
            sql::list(columns.iter().map(|name| quote(name)))
        )
    }

    fn indexes(&self, table: &Name) -> Result<Vec<Vec<String>>> {
        let query = "SELECT indexrelid::bigint, attname FROM pg_catalog.pg_index \
             JOIN pg_catalog.pg_class c ON c.oid = indexrelid JOIN pg_catalog.pg_am am ON am.oid = relam \
             CROSS JOIN generate_series(0, indnkeyatts - 1) AS place \
             LEFT JOIN pg_catalog.pg_attribute ON attrelid = indrelid AND attnum = indkey[place] \
             WHERE indrelid = $1::text::regclass AND indisvalid AND indpred IS NULL \
             AND amname IN ('btree', 'brin') ORDER BY 1, place";
        let rows = self.catalog_rows(query, &[table.to_string().into()])?;
        let leading = |index: &[Vec<Value>]| {
            index
                .iter()
                .map_while(|row| row[1].as_text().map(str::to_owned))
                .collect()
        };
        Ok(rows.chunk_by(|a, b| a[0] == b[0]).map(leading).collect())
    }

    fn check_deterministic(&self, query: &str, _: &str, _: &[String]) -> Result<()> {
        connected(|| determinism::check(query))
    }

    fn settings(&self) -> Result<Vec<(String, String)>> {
        settings::to_keep()
    }

    fn managed_owner(&self, name: &Name) -> Result<Option<u32>> {
        let owner = oid_of(name)?.map_or(Ok(None), ledger::owner)?;
        Ok(owner.filter(|owner| has_rights_of(*owner)).map(u32::from))
    }

    /// As `REFRESH MATERIALIZED VIEW` does it.
    fn as_owner(
        &self,
        owner: u32,
        kept: &[(String, String)],
        body: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let (mut caller, mut context) = (Oid::INVALID, 0);
        // SAFETY: the caller is put back below, or by the abort after an `ERROR`.
        unsafe {
            pg_sys::GetUserIdAndSecContext(&raw mut caller, &raw mut context);
            pg_sys::SetUserIdAndSecContext(
                owner.into(),
                context | pg_sys::SECURITY_RESTRICTED_OPERATION as i32,
            );
        }
        let settings = Settings::new();
        let outcome = settings.apply(kept).and_then(|()| body());
        settings.restore();
        // SAFETY: these are what was read above.
        unsafe { pg_sys::SetUserIdAndSecContext(caller, context) };
        outcome
    }

    /// The lock comes first, as a `TRUNCATE` would empty the table under any snapshot.
    fn pin(&self, source: &Name, latest: bool) -> Result<()> {
        self.execute(&format!("LOCK TABLE {source} IN ACCESS SHARE MODE"), &[])?;
        // SAFETY: the transaction is running.
        self.set_snapshot(unsafe {
            if latest {
                pg_sys::GetLatestSnapshot()
            } else {
                pg_sys::GetTransactionSnapshot()
            }
        });
        Ok(())
    }

    fn unpin(&self) {
        self.set_snapshot(null_mut());
    }

    fn notify(&self, stream: &Name) -> Result<()> {
        let notify = format!("NOTIFY windrow, {}", self.literal(&self.shown(stream)?));
        self.execute(&notify, &[]).map(drop)
    }
}
