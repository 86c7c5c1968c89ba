//! Streams in SQLite: a ledger, and triggers in plain SQL, so that writers need no extension.

use windrow_core::host::{CHANGE, Capture, Catalog, Column, Host, StoredStream, TAG, Triggers};
use windrow_core::sql::{self, Name, quote};
use windrow_core::{Error, Result, Value};

use super::Sqlite;
use super::triggers::{self, ROW_ID};

/// With no argument or with these, SQLite's date functions read the clock or the host's zone, which
/// it finds out only when they run.
const CLOCK_READINGS: [&str; 7] = [
    "'localtime'",
    "'utc'",
    "date()",
    "time()",
    "julianday()",
    "unixepoch()",
    "strftime('%s')",
];

impl Sqlite<'_> {
    /// The name, table and SQL of each of a stream's triggers that exists.
    fn installed(&self, schema: &str, name: &str) -> Result<Vec<Vec<Value>>> {
        let names = triggers::ROLES.map(|role| Value::from(format!("{name}_{role}")));
        let query = format!(
            "SELECT name, tbl_name, sql FROM {}.sqlite_master \
             WHERE type = 'trigger' AND name IN ($1, $2, $3, $4, $5) ORDER BY name",
            quote(schema)
        );
        self.host().rows(&query, &names)
    }
}

impl Capture for Sqlite<'_> {
    fn tables_starting(&self, prefix: &str) -> Result<Vec<Name>> {
        self.matching(
            "type = 'table' AND substr(name, 1, length($1)) = $1",
            prefix,
        )
    }

    fn create_table(&self, name: &Name, columns: &str) -> Result<()> {
        self.run(&format!("CREATE TABLE {name} ({columns})"))
    }

    fn create_index(&self, name: &Name, table: &Name, columns: &str) -> Result<()> {
        self.run(&format!(
            "CREATE INDEX {name} ON {} {columns}",
            quote(&table.name)
        ))
    }

    fn create_ledger(&self, ledger: &Name, _: &Name, definition: &str) -> Result<()> {
        self.create_table(ledger, "progress BLOB, definition TEXT NOT NULL")?;
        self.append(ledger, 2, &[Value::Null, definition.into()])
    }

    fn stored_stream(&self, ledger: &Name) -> Result<Option<StoredStream>> {
        if self.relation(ledger)? != Some(windrow_core::host::Relation::Table) {
            return Ok(None);
        }
        let definition = self
            .host()
            .value(&format!("SELECT definition FROM {ledger}"), &[])?
            .to_string();
        let name = windrow_core::stream::trigger_name(&definition);
        // A trigger follows its table through a rename.
        let triggers = self.installed(&ledger.schema, &name)?;
        let source = triggers
            .first()
            .map(|trigger| ledger.beside(trigger[1].to_string()));
        Ok(Some(StoredStream { source, definition }))
    }

    /// Taking the write lock first lets the busy handler wait for it.
    fn claim_source(&self, source: &Name) -> Result<()> {
        self.run(&format!("DELETE FROM {source} WHERE 0"))
    }

    fn create_pending(&self, triggers: &Triggers, columns: &[Column], _: &[String]) -> Result<()> {
        if triggers.pending.schema != triggers.source.schema {
            return Err(Error::invalid(
                "a stream must be in the database of its source",
            ));
        }
        let columns = sql::list(columns.iter().map(Column::declaration));
        let own = format!("{ROW_ID} INTEGER PRIMARY KEY, {CHANGE} INTEGER, {TAG} INTEGER");
        self.create_table(&triggers.pending, &format!("{own}, {columns}"))
    }

    fn install(&self, triggers: &Triggers) -> Result<()> {
        self.uninstall(triggers)?;
        self.trigger_statements(triggers)?
            .iter()
            .try_for_each(|create| self.run(create))
    }

    fn uninstall(&self, triggers: &Triggers) -> Result<()> {
        for trigger in self.installed(&triggers.pending.schema, &triggers.name)? {
            self.run(&format!(
                "DROP TRIGGER {}",
                triggers.pending.beside(trigger[0].to_string())
            ))?;
        }
        Ok(())
    }

    /// The triggers as they are, and as the source's unique indexes now call for.
    fn fingerprint(&self, triggers: &Triggers) -> Result<String> {
        let installed = self.installed(&triggers.pending.schema, &triggers.name)?;
        let mut parts: Vec<_> = installed
            .iter()
            .map(|trigger| trigger[2].to_string())
            .collect();
        parts.extend(self.trigger_statements(triggers)?);
        if self.copies_rowid(triggers)? {
            // `VACUUM` renumbers rowids, and counts as a change of the schema.
            let version = format!("PRAGMA {}.schema_version", quote(&triggers.source.schema));
            parts.push(self.host().value(&version, &[])?.to_string());
        }
        Ok(parts.join(";"))
    }

    /// SQLite lets no refresh run inside a statement that writes.
    fn has_uncopied_rows(&self, _: &Triggers) -> Result<bool> {
        Ok(false)
    }

    fn row_id(&self) -> &'static str {
        ROW_ID
    }

    fn identity(&self, columns: &[String]) -> String {
        let quoted = |columns: &[String]| {
            let parts: Vec<_> = columns
                .iter()
                .map(|name| format!("quote({})", quote(name)))
                .collect();
            format!("({})", parts.join(" || ',' || "))
        };
        // In two levels, as an expression may be only 1,000 deep.
        let groups: Vec<_> = columns
            .chunks(32)
            .map(quoted)
            .chain(["''".into()])
            .collect();
        format!("({})", groups.join(" || ',' || "))
    }

    fn indexes(&self, table: &Name) -> Result<Vec<Vec<String>>> {
        let indexes = self
            .index_list(table)?
            .into_iter()
            .filter(|index| !index.is_partial);
        let leading =
            |index: triggers::Index| index.keys.into_iter().map_while(|key| key.column).collect();
        let rowid = self
            .rowid_alias(table)?
            .into_iter()
            .chain(["rowid".to_owned()]);
        Ok(indexes
            .map(leading)
            .chain(rowid.map(|name| vec![name]))
            .collect())
    }

    /// A generated column has the same rules, and preparing its table checks them.
    fn check_deterministic(&self, _: &str, expression: &str, columns: &[String]) -> Result<()> {
        let bare: String = expression.to_lowercase().split_whitespace().collect();
        if let Some(reading) = CLOCK_READINGS
            .iter()
            .find(|reading| bare.contains(**reading))
        {
            return Err(Error::invalid(format!("it uses {reading}")));
        }
        let columns = sql::list(
            columns
                .iter()
                .map(|name| quote(name))
                .chain(["_wr_nothing".into()]),
        );
        let create = format!("CREATE TEMP TABLE _wr_probe ({columns}, _wr_result AS {expression})");
        self.prepare(&create).map(drop).map_err(|error| {
            Error::invalid(
                error
                    .message()
                    .replace("prohibited in generated columns", "is used"),
            )
        })
    }

    fn settings(&self) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    fn managed_owner(&self, _: &Name) -> Result<Option<u32>> {
        Ok(Some(0))
    }

    fn as_owner(
        &self,
        _: u32,
        _: &[(String, String)],
        body: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        body()
    }

    /// A transaction is one snapshot already.
    fn pin(&self, _: &Name, _: bool) -> Result<()> {
        Ok(())
    }

    fn unpin(&self) {}

    fn notify(&self, _: &Name) -> Result<()> {
        Ok(())
    }
}
