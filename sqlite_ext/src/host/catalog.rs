//! SQLite's schema tables.

use rusqlite::ffi;
use windrow_core::base::sql::tokens::Kind;
use windrow_core::base::sql::{Name, quote};
use windrow_core::base::{Class, Column};
use windrow_core::define::SOURCE;
use windrow_core::host::{Catalog, Dialect, Reads, Relation, StoredStream, StoredView};
use windrow_core::model::{Definition, Helpers};
use windrow_core::{Error, ErrorKind, Result};

use super::Sqlite;
use super::syntax::{self, qualified_name};

/// The virtual table module of views. Its arguments are the source, the relation with the inputs,
/// and the definition.
pub const MODULE: &str = "windrow";

/// A view from the arguments of its virtual table, which are SQL literals parted by commas.
pub fn stored_view_from(view: &Name, arguments: &str) -> Option<StoredView> {
    let mut texts = syntax::tokens(arguments)
        .into_iter()
        .filter(|token| !token.is(","));
    let mut next = || match texts.next()?.kind {
        Kind::Text(text) | Kind::Name(text) => Some(text),
        _ => None,
    };
    let mut name = || {
        let (schema, name) = qualified_name(&next()?).ok()?;
        // Only a temporary view reads another database.
        let schema = schema.filter(|_| view.schema == "temp");
        Some(Name {
            schema: schema.unwrap_or(view.schema.clone()),
            name,
        })
    };
    let (source, rows) = (name()?, name()?);
    Some(StoredView {
        source,
        rows,
        definition: next()?,
    })
}

/// Says why SQLite refuses a change while the calling statement has work under way.
pub fn explain_lock(error: Error) -> Error {
    let in_progress = error.message().contains("statements in progress");
    match in_progress || error.kind() == ErrorKind::Engine(ffi::SQLITE_LOCKED) {
        true => error.with_hint(
            "Call it from a SELECT of its own, with no FROM, while no other statement is running.",
        ),
        false => error,
    }
}

/// A table or view.
pub(super) struct Object {
    name: Name,
    pub is_view: bool,
    sql: String,
}

impl Object {
    fn is_virtual(&self) -> bool {
        self.sql.starts_with("CREATE VIRTUAL TABLE ")
    }

    fn stored_view(&self) -> Option<StoredView> {
        let tokens = self.is_virtual().then(|| syntax::tokens(&self.sql))?;
        match &tokens[..] {
            [
                _create,
                _virtual,
                _table,
                _name,
                _using,
                module,
                bracket,
                ..,
            ] if module.text == MODULE => stored_view_from(&self.name, &self.sql[bracket.end()..]),
            _ => None,
        }
    }
}

impl Sqlite<'_> {
    /// The helper view has followed any rename too, and outlives a table that is made again.
    fn source_without_triggers(&self, beside: &Name, definition: &str) -> Result<Option<Name>> {
        let Ok(Definition { stem, .. }) = Definition::parse(definition) else {
            return Ok(None);
        };
        let schema = beside.schema.clone();
        self.source_of_helper(&Helpers { schema, stem }.rows())
    }

    /// The databases, in the order in which a name is looked for.
    pub(super) fn schemas(&self) -> Result<Vec<String>> {
        let rows = self.host().rows("PRAGMA database_list", &[])?;
        let mut schemas: Vec<_> = rows.iter().map(|row| row[1].to_string()).collect();
        schemas.sort_by_key(|schema| schema != "temp");
        Ok(schemas)
    }

    pub(super) fn object(&self, name: &Name) -> Result<Option<Object>> {
        let mut listed = self.listed(&name.schema, &name.name)?.into_iter();
        let found = listed.find(|each| matches!(&*each.kind, "table" | "view"));
        Ok(found.map(|found| Object {
            name: name.beside(found.name),
            is_view: found.kind == "view",
            sql: found.sql.unwrap_or_default(),
        }))
    }

    /// The statement that made a table, view or index.
    pub(super) fn definition_of(&self, name: &Name) -> Result<Option<String>> {
        let mut listed = self.listed(&name.schema, &name.name)?.into_iter();
        Ok((listed.find(|each| !each.is_trigger())).and_then(|found| found.sql))
    }

    /// The table that a helper view reads. A rename rewrites that.
    pub(super) fn helper_source(&self, helper: &Name) -> Result<Option<String>> {
        let sql = self.definition_of(helper)?.unwrap_or_default();
        let tokens = syntax::tokens(&sql);
        let alias = (tokens.windows(3)).find(|words| words[1].is("AS") && words[2].is(SOURCE));
        Ok(alias.and_then(|words| words[0].name()).map(str::to_owned))
    }

    /// The tables and views, in all databases, that meet a condition on `sqlite_schema`.
    pub(super) fn matching(&self, condition: &str, parameter: &str) -> Result<Vec<Name>> {
        let mut names = Vec::new();
        for schema in self.schemas()? {
            let condition = format!("{condition} AND type IN ('table', 'view')");
            let listed = self.listed_where(&schema, &condition, parameter)?;
            names.extend(listed.into_iter().map(|each| Name {
                schema: schema.clone(),
                name: each.name,
            }));
        }
        Ok(names)
    }

    fn schema_named(&self, wanted: &str) -> Result<Option<String>> {
        let mut schemas = self.schemas()?.into_iter().chain(["temp".to_owned()]);
        Ok(schemas.find(|schema| schema.eq_ignore_ascii_case(wanted)))
    }
}

impl Catalog for Sqlite<'_> {
    fn find(&self, written: &str) -> Result<Option<Name>> {
        let (schema, name) = qualified_name(written)?;
        let schemas = match schema {
            Some(schema) => self.schema_named(&schema)?.into_iter().collect(),
            None => self.schemas()?,
        };
        for schema in schemas {
            let name = name.clone();
            if let Some(object) = self.object(&Name { schema, name })? {
                return Ok(Some(object.name));
            }
        }
        Ok(None)
    }

    fn place(&self, written: &str, source: Option<&Name>) -> Result<Name> {
        let (schema, name) = qualified_name(written)?;
        let home = source.map_or("main", |source| &source.schema);
        let wanted = schema.as_deref().unwrap_or(home);
        match self.schema_named(wanted)? {
            Some(schema) if source.is_none() || schema == home || schema == "temp" => {
                Ok(Name { schema, name })
            }
            Some(_) => Err(Error::invalid(format!(
                "{written} is not in the database of its source"
            ))
            .with_hint(format!("SQLite needs it in {home}."))),
            None => Err(Error::new(
                ErrorKind::NoSuchTable,
                format!("there is no database {}", quote(wanted)),
            )),
        }
    }

    fn shown(&self, name: &Name) -> Result<String> {
        let plain = |part: &str| {
            let is_word = part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            match is_word && !part.starts_with(|c: char| c.is_ascii_digit()) {
                true => part.to_owned(),
                false => quote(part),
            }
        };
        Ok(match name.schema.as_str() {
            "main" => plain(&name.name),
            schema => format!("{}.{}", plain(schema), plain(&name.name)),
        })
    }

    fn relation(&self, name: &Name) -> Result<Option<Relation>> {
        Ok(self.object(name)?.map(|object| match object.is_virtual() {
            _ if object.is_view || object.stored_view().is_some() => Relation::View,
            true => Relation::Other,
            false => Relation::Table,
        }))
    }

    fn hidden_columns(&self, table: &Name) -> Result<Vec<Column>> {
        let is_own = |column: &Column| column.name.eq_ignore_ascii_case("rowid");
        let has_rowid = self.relation(table)? == Some(Relation::Table)
            && !self.host().columns(table)?.iter().any(is_own)
            && self.describe(&format!("SELECT rowid FROM {table}")).is_ok();
        Ok(has_rowid
            .then(|| self.column("rowid", Class::Int))
            .into_iter()
            .collect())
    }

    fn check_helper(&self, rows: &Name) -> Result<()> {
        if self.relation(rows)? == Some(Relation::View) {
            return match self.is_in_stream.get() {
                true => self.check_like(rows),
                false => Ok(()),
            };
        }
        let message = format!(
            "its helper {} is missing, or is not a view",
            quote(&rows.name)
        );
        let hint = "Remove it with wr_drop and create it again.";
        Err(Error::new(ErrorKind::Corrupt, message).with_hint(hint))
    }

    fn check_deterministic(&self, _: &str, expression: &str, columns: &[String]) -> Result<()> {
        self.check_expression(expression, columns)
    }

    /// A view over a virtual table whose module is not loaded would break `ALTER TABLE … RENAME`
    /// for the whole file.
    fn reads_directly(&self, source: &Name) -> Result<bool> {
        Ok(self.stored_view(source)?.is_some())
    }

    fn stored_view(&self, name: &Name) -> Result<Option<StoredView>> {
        let Some(mut view) = self.object(name)?.and_then(|object| object.stored_view()) else {
            return Ok(None);
        };
        // A rename leaves the arguments of a virtual table alone, but rewrites the helper view.
        if let Some(source) = self.helper_source(&view.rows)? {
            view.source.name = source;
        }
        Ok(Some(view))
    }

    fn views(&self) -> Result<Vec<Name>> {
        self.matching(
            "sql GLOB $1",
            &format!("CREATE VIRTUAL TABLE * USING {MODULE}(*"),
        )
    }

    fn view_sql(&self, view: &Name) -> Result<Option<String>> {
        self.definition_of(view)
    }

    fn source_of_helper(&self, helper: &Name) -> Result<Option<Name>> {
        let Some(name) = self.helper_source(helper)? else {
            return Ok(None);
        };
        let source = helper.beside(name);
        Ok(self.relation(&source)?.map(|_| source))
    }

    fn tables_starting(&self, prefix: &str) -> Result<Vec<Name>> {
        self.matching(
            "type = 'table' AND substr(name, 1, length($1)) = $1",
            prefix,
        )
    }

    fn table_of_index(&self, index: &Name) -> Result<Option<Name>> {
        let mut listed = self.listed(&index.schema, &index.name)?.into_iter();
        let found = listed.find(|each| each.kind == "index" && each.name == index.name);
        Ok(found.map(|found| index.beside(found.table)))
    }

    fn tables_with_index(&self, index: &str) -> Result<Vec<Name>> {
        let mut tables = Vec::new();
        for schema in self.schemas()? {
            let name = index.to_owned();
            tables.extend(self.table_of_index(&Name { schema, name })?);
        }
        Ok(tables)
    }

    fn stored_stream(&self, metadata: &Name) -> Result<Option<StoredStream>> {
        if self.relation(metadata)? != Some(Relation::Table) {
            return Ok(None);
        }
        let definition = (self.host()).value(&format!("SELECT definition FROM {metadata}"), &[])?;
        let Some(definition) = definition.as_text().map(str::to_owned) else {
            return Ok(Some(StoredStream::default()));
        };
        let name = windrow_core::catalog::trigger_name(&definition);
        // A trigger follows its table through a rename.
        let triggers = self.installed(&windrow_core::catalog::pending_beside(metadata), &name)?;
        let source = match triggers.first() {
            Some(trigger) => Some(metadata.beside(&trigger.table)),
            None => self.source_without_triggers(metadata, &definition)?,
        };
        let definition = Some(definition);
        Ok(Some(StoredStream { source, definition }))
    }
}
