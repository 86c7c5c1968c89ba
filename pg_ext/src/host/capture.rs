//! Streams in PostgreSQL: triggers, locks and snapshots.

use pgrx::PgSqlErrorCode;
use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name, quote};
use windrow_core::host::{Audit, CHANGE, Capture, Catalog, Host, StoredStream, TAG, Triggers};
use windrow_core::stream::rights::{Overtaking, Rights};
use windrow_core::{Error, ErrorKind, Result, Value};

use super::catalog::{oid_in, oid_value};
use super::triggers::{LAST_CRASH, TREE};
use super::{Postgres, determinism, ledger};
use crate::sys::catalog::{name_of, oid_of};
use crate::sys::transaction;

impl Postgres<'_> {
    fn check_followable(&self, source: &Name) -> Result<()> {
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
            .with_hint("Use wr_create_view, which needs no triggers.")),
        }
    }

    /// The tables in a source's tree, each with its file.
    fn files(&self, source: &Name) -> Result<Vec<Vec<Value>>> {
        let query = format!(
            "{TREE} SELECT relation::bigint, relfilenode::bigint \
             FROM tree JOIN pg_class c ON c.oid = relation ORDER BY 1"
        );
        self.catalog_rows(&query, &[source.to_string().into()])
    }

    fn hidden_by_policy(&self, table: &Name) -> Result<Error> {
        let (table, owner) = (self.shown(table)?, self.role_name(self.caller())?);
        let message = format!("row-level security hides rows of {table} from its owner, {owner}");
        Ok(
            Error::new(ErrorKind::NotPermitted, message).with_hint(format!(
                "If {owner} owns {table}, run ALTER TABLE {table} NO FORCE ROW LEVEL SECURITY. \
             Otherwise run ALTER ROLE {owner} BYPASSRLS."
            )),
        )
    }
}

impl Capture for Postgres<'_> {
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

    fn write_ledger(&self, name: &Name, source: &Name, definition: &str) -> Result<()> {
        if oid_of(name)?.is_none() {
            self.create_table(name, ledger::COLUMNS)?;
        }
        let row = [definition.into(), source.to_string().into()];
        let source = "$2::pg_catalog.text::pg_catalog.regclass";
        let update = format!("UPDATE {name} SET definition = $1, source = {source}");
        if self.execute(&update, &row)?.count == 0 {
            self.execute(
                &format!("INSERT INTO {name} VALUES (NULL, $1, {source})"),
                &row,
            )?;
        }
        Ok(())
    }

    fn stored_stream(&self, name: &Name) -> Result<Option<StoredStream>> {
        oid_of(name)?.map_or(Ok(None), |oid| self.with_snapshot(|| ledger::read(oid)))
    }

    fn source_of_helper(&self, helper: &Name) -> Result<Option<Name>> {
        let query = "SELECT refobjid::bigint FROM pg_rewrite r \
             JOIN pg_depend d ON d.classid = r.tableoid AND d.objid = r.oid \
             WHERE ev_class = $1::bigint::oid AND refobjid <> ev_class AND refobjsubid > 0";
        let helper = oid_of(helper)?.map_or(Value::Null, oid_value);
        let rows = self.catalog_rows(query, &[helper])?;
        rows.first().map(|row| name_of(oid_in(&row[0]))).transpose()
    }

    fn view_sql(&self, view: &Name) -> Result<Option<String>> {
        let Some(view) = oid_of(view)? else {
            return Ok(None);
        };
        let query = "SELECT pg_get_viewdef($1::bigint::oid)";
        let rows = self.catalog_rows(query, &[oid_value(view)])?;
        Ok(rows[0][0].as_text().map(str::to_owned))
    }

    fn tables_with_index(&self, index: &str) -> Result<Vec<Name>> {
        let query = "SELECT indrelid::bigint FROM pg_index JOIN pg_class c ON c.oid = indexrelid \
             WHERE relname = $1::text::name AND relpersistence <> 't'";
        let rows = self
            .snapshot
            .under_latest(|| self.catalog_rows(query, &[index.into()]))?;
        let names = rows.iter().filter_map(|row| name_of(oid_in(&row[0])).ok());
        Ok(names.collect())
    }

    fn row_number(&self) -> String {
        let part = |at| format!("(ctid::pg_catalog.text::pg_catalog.point)[{at}]::bigint");
        let (page, line) = (part(0), part(1));
        format!("pg_catalog.int8pl(pg_catalog.int8shl({page}, 16), {line})")
    }

    /// A binary search. `= ANY` would try each element, and a subquery is not passed into a view.
    fn is_among(&self, number: &str, array: &str) -> String {
        let array = format!("({array}::bigint[])");
        let nearest = format!("{array}[pg_catalog.width_bucket({number}, {array})]");
        format!("coalesce(pg_catalog.int8eq({nearest}, {number}), false)")
    }

    fn additions(&self, table: &Name, kept: &[&str]) -> Result<Vec<String>> {
        self.additions_to(table, kept)
    }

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

    fn install(&self, triggers: &Triggers) -> Result<()> {
        self.check_followable(&triggers.source)?;
        self.install_triggers(triggers)
    }

    fn uninstall(&self, triggers: &Triggers) -> Result<()> {
        self.uninstall_triggers(triggers)
    }

    fn fingerprint(&self, triggers: &Triggers) -> Result<String> {
        self.trigger_fingerprint(triggers)
    }

    fn audit(&self, triggers: &Triggers, _: &[u8]) -> Result<Audit> {
        Ok(Audit {
            is_whole: !self.has_orphans(triggers)?,
            tally: Vec::new(),
        })
    }

    fn overtaking(&self, triggers: &Triggers) -> Result<Overtaking> {
        let files = self.files(&triggers.source)?;
        let has_events = |row: &Vec<Value>| transaction::has_unfired_triggers(oid_in(&row[0]));
        Ok(Overtaking {
            has_uncopied_rows: files.iter().any(has_events),
            has_new_partition: files
                != self
                    .snapshot
                    .under_latest(|| self.files(&triggers.source))?,
        })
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
        determinism::check(query)
    }

    /// A rewritten or truncated table looks empty to any snapshot from before that.
    fn hold(&self, source: &Name, own: &[&Name]) -> Result<String> {
        let tables = [&[source], own].concat();
        let names = sql::list(&tables);
        self.execute(&format!("LOCK TABLE {names} IN ACCESS SHARE MODE"), &[])?;
        let mut oids = Vec::new();
        for table in &tables {
            oids.extend(oid_of(table)?.map(u32::from));
        }
        let query = format!(
            "SELECT row_security_active(c.oid), concat(relfilenode, {LAST_CRASH}) \
             FROM unnest($1::text::oid[]) WITH ORDINALITY AS held(relation, place) \
             JOIN pg_class c ON c.oid = relation ORDER BY place"
        );
        let oids = [format!("{{{}}}", sql::list(oids)).into()];
        let rows = self.catalog_rows(&query, &oids)?;
        if transaction::is_repeatable() {
            let both = || Result::<_>::Ok((self.catalog_rows(&query, &oids)?, self.files(source)?));
            if both()? != self.snapshot.under_latest(both)? {
                let code = PgSqlErrorCode::ERRCODE_T_R_SERIALIZATION_FAILURE;
                let message = "its tables were rewritten or changed after this transaction began";
                let error = Error::new(ErrorKind::Engine(code as i32), message);
                return Err(error.with_hint("Try again in a new transaction."));
            }
        }
        match rows.iter().position(|row| row[0].is_true()) {
            Some(at) => Err(self.hidden_by_policy(tables[at])?),
            None => Ok(sql::list(rows[1..].iter().map(|row| &row[1]))),
        }
    }

    /// The lock comes first, as a `TRUNCATE` would empty the table under any snapshot.
    fn pin(&self, source: &Name, latest: bool) -> Result<()> {
        self.execute(&format!("LOCK TABLE {source} IN ACCESS SHARE MODE"), &[])?;
        self.snapshot.pin(latest);
        Ok(())
    }

    fn unpin(&self) {
        self.snapshot.unpin();
    }

    fn notify(&self, stream: &Name) -> Result<()> {
        transaction::notify_at_commit(c"windrow", &self.shown(stream)?)
    }
}
