//! Streams in SQLite: a ledger, and triggers in plain SQL, so that writers need no extension.

use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name, quote};
use windrow_core::host::{
    Audit, CHANGE, Capture, Catalog, Host, Relation, StoredStream, TAG, Triggers,
};
use windrow_core::host::{Rights, Role};
use windrow_core::model::{Definition, Helpers};
use windrow_core::{Error, Result, Value};

use super::Sqlite;
use super::indexes::Index;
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

    /// The helper view has followed any rename too, and outlives a table that is made again.
    fn source_without_triggers(&self, beside: &Name, definition: &str) -> Result<Option<Name>> {
        let Ok(Definition { stem, .. }) = Definition::parse(definition) else {
            return Ok(None);
        };
        let schema = beside.schema.clone();
        self.source_of_helper(&Helpers { schema, stem }.rows())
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

    fn write_ledger(&self, ledger: &Name, _: &Name, definition: &str) -> Result<()> {
        if self.relation(ledger)?.is_none() {
            self.create_table(ledger, "progress BLOB, definition TEXT NOT NULL")?;
        }
        let update = format!("UPDATE {ledger} SET definition = $1");
        match self.execute(&update, &[definition.into()])?.count {
            0 => self.append(ledger, 2, &[Value::Null, definition.into()]),
            _ => Ok(()),
        }
    }

    fn stored_stream(&self, ledger: &Name) -> Result<Option<StoredStream>> {
        if self.relation(ledger)? != Some(Relation::Table) {
            return Ok(None);
        }
        let definition = (self.host()).value(&format!("SELECT definition FROM {ledger}"), &[])?;
        let Some(definition) = definition.as_text().map(str::to_owned) else {
            return Ok(Some(StoredStream::default()));
        };
        let name = windrow_core::catalog::trigger_name(&definition);
        // A trigger follows its table through a rename.
        let triggers = self.installed(&ledger.schema, &name)?;
        let source = match triggers.first() {
            Some(trigger) => Some(ledger.beside(&trigger.table)),
            None => self.source_without_triggers(ledger, &definition)?,
        };
        let definition = Some(definition);
        Ok(Some(StoredStream { source, definition }))
    }

    fn source_of_helper(&self, helper: &Name) -> Result<Option<Name>> {
        let Some(name) = self.helper_source(helper)? else {
            return Ok(None);
        };
        let source = helper.beside(name);
        Ok(self.relation(&source)?.map(|_| source))
    }

    fn view_sql(&self, view: &Name) -> Result<Option<String>> {
        self.definition_of(view)
    }

    fn tables_with_index(&self, index: &str) -> Result<Vec<Name>> {
        self.indexed_by(index)
    }

    fn row_number(&self) -> String {
        ROW_ID.into()
    }

    fn is_among(&self, number: &str, array: &str) -> String {
        format!("{number} IN (SELECT value FROM json_each({array}))")
    }

    /// An index on an expression, or a partial one, may read any column.
    fn additions(&self, table: &Name, kept: &[&str]) -> Result<Vec<String>> {
        let is_kept = |name: &str| kept.iter().any(|kept| kept.eq_ignore_ascii_case(name));
        let keeps_all = (self.host().columns(table)?.iter()).all(|column| is_kept(&column.name));
        let mut statements = Vec::new();
        for index in self.index_list(table)? {
            let mut keys = index.keys.iter().map(|key| key.column.as_deref());
            let stays = keeps_all || !index.is_partial && keys.all(|key| key.is_some_and(is_kept));
            if stays && !index.name.starts_with("_wr_") {
                let in_schema = format!("INDEX {}.", quote(&table.schema));
                let sql = self.definition_of(&table.beside(index.name))?;
                statements.extend(sql.map(|sql| sql.replacen("INDEX ", &in_schema, 1)));
            }
        }
        Ok(statements)
    }

    /// Taking the write lock first lets the busy handler wait for it.
    fn claim_source(&self, source: &Name) -> Result<()> {
        self.run(&format!("DELETE FROM {source} WHERE 0"))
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

    fn lets_migrations_rebind(&self) -> bool {
        true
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
        self.audit_source(triggers, tally)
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

    /// A transaction is one snapshot already.
    fn pin(&self, _: &Name, _: bool) -> Result<()> {
        Ok(())
    }

    fn unpin(&self) {}

    fn notify(&self, _: &Name) -> Result<()> {
        Ok(())
    }
}
