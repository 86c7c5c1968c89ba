//! Streams in SQLite: a ledger, and triggers in plain SQL, so that writers need no extension.

use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name, quote};
use windrow_core::host::{
    Audit, CHANGE, Capture, Catalog, Host, Relation, StoredStream, TAG, Triggers,
};
use windrow_core::model::{Definition, Helpers};
use windrow_core::{Error, Result, Value};

use super::Sqlite;
use super::indexes::Index;
use super::triggers::ROW_ID;

impl Sqlite<'_> {
    /// The helper view has followed any rename too, and outlives a table that is made again.
    fn source_without_triggers(&self, beside: &Name, definition: &str) -> Result<Option<Name>> {
        let Ok(Definition { stem, .. }) = Definition::parse(definition) else {
            return Ok(None);
        };
        let schema = beside.schema.clone();
        let Some(name) = self.helper_source(&Helpers { schema, stem }.rows())? else {
            return Ok(None);
        };
        let source = beside.beside(name);
        Ok(self.relation(&source)?.map(|_| source))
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
        if self.relation(ledger)? != Some(Relation::Table) {
            return Ok(None);
        }
        let definition = self
            .host()
            .value(&format!("SELECT definition FROM {ledger}"), &[])?
            .to_string();
        let name = windrow_core::stream::trigger_name(&definition);
        // A trigger follows its table through a rename.
        let triggers = self.installed(&ledger.schema, &name)?;
        let source = match triggers.first() {
            Some(trigger) => Some(ledger.beside(&trigger.table)),
            None => self.source_without_triggers(ledger, &definition)?,
        };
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
        self.install_triggers(triggers, self.guards(triggers)?)
    }

    fn uninstall(&self, triggers: &Triggers) -> Result<()> {
        self.drop_triggers(triggers)
    }

    fn fingerprint(&self, triggers: &Triggers) -> Result<String> {
        self.trigger_fingerprint(triggers)
    }

    fn audit(&self, triggers: &Triggers, tally: &[u8]) -> Result<Audit> {
        self.audit_source(triggers, tally)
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
        let leading = |index: Index| index.keys.into_iter().map_while(|key| key.column).collect();
        let rowid = self.rowid_alias(table)?.into_iter().chain(
            self.hidden_columns(table)?
                .into_iter()
                .map(|rowid| rowid.name),
        );
        Ok(indexes
            .map(leading)
            .chain(rowid.map(|name| vec![name]))
            .collect())
    }

    fn check_deterministic(&self, _: &str, expression: &str, columns: &[String]) -> Result<()> {
        self.check_expression(expression, columns)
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
        let outer = self.is_in_stream.replace(true);
        let outcome = body();
        self.is_in_stream.set(outer);
        outcome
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
