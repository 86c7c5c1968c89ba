//! SQLite's schema tables.

use rusqlite::ffi;
use windrow_core::base::sql::{self, Name, quote};
use windrow_core::base::{Class, Column};
use windrow_core::define::SOURCE;
use windrow_core::host::{Catalog, Dialect, Host, Relation, StoredView};
use windrow_core::{Error, ErrorKind, Result, Value};

use super::Sqlite;
use super::words::{parts, top_level, unquoted};

/// The virtual table module of views. Its arguments are the source, the relation with the inputs,
/// and the definition.
pub const MODULE: &str = "windrow";

/// A view from the arguments of its virtual table, which are SQL literals parted by commas.
pub fn stored_view_from(view: &Name, arguments: &str) -> Option<StoredView> {
    let mut rest = arguments;
    let mut next = || {
        let (text, after) = unquoted(rest.trim_start_matches([',', ' ']))?;
        rest = after;
        Some(text)
    };
    let mut name = || {
        let (schema, name) = parts(&next()?).ok()?;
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

/// A row of `sqlite_schema`.
struct Object {
    name: Name,
    is_view: bool,
    sql: String,
}

impl Object {
    /// The module and arguments of a virtual table.
    fn module(&self) -> Option<&str> {
        let rest = self.sql.strip_prefix("CREATE VIRTUAL TABLE ")?;
        let rest = unquoted(rest).map_or_else(
            || rest.split_once(' ').map(|(_, rest)| rest),
            |(_, rest)| Some(rest),
        );
        Some(rest?.trim_start())
    }

    /// The table that a helper view reads, which is the last thing in its first brackets.
    fn helper_source(&self) -> Option<String> {
        let (first_layer, _) = top_level(top_level(&self.sql, '(')?.1, ')')?;
        let mut rest = first_layer.strip_suffix(&format!(" AS {SOURCE}"))?;
        while let Some((word, after)) = top_level(rest, ' ') {
            if word == "FROM" {
                return parts(after).ok().map(|(_, name)| name);
            }
            rest = after;
        }
        None
    }

    fn stored_view(&self) -> Option<StoredView> {
        let arguments = self
            .module()?
            .strip_prefix("USING ")?
            .strip_prefix(MODULE)?;
        stored_view_from(&self.name, arguments.strip_prefix('(')?)
    }
}

impl Sqlite<'_> {
    /// The databases, in the order in which a name is looked for.
    fn schemas(&self) -> Result<Vec<String>> {
        let rows = self.host().rows("PRAGMA database_list", &[])?;
        let mut schemas: Vec<_> = rows.iter().map(|row| row[1].to_string()).collect();
        schemas.sort_by_key(|schema| schema != "temp");
        Ok(schemas)
    }

    fn objects(&self, schema: &str, condition: &str, parameter: &str) -> Result<Vec<Object>> {
        let query = format!(
            "SELECT name, type = 'view', sql FROM {}.sqlite_master \
             WHERE {condition} AND type IN ('table', 'view')",
            quote(schema)
        );
        let object = |row: Vec<Value>| Object {
            name: Name {
                schema: schema.to_owned(),
                name: row[0].to_string(),
            },
            is_view: row[1] == Value::Int(1),
            sql: row[2].to_string(),
        };
        Ok((self
            .host()
            .rows(&query, &[parameter.into()])?
            .into_iter()
            .map(object))
        .collect())
    }

    fn object(&self, name: &Name) -> Result<Option<Object>> {
        Ok((self.objects(&name.schema, "name = $1 COLLATE NOCASE", &name.name)?).pop())
    }

    /// The tables and views, in all databases, that meet a condition on `sqlite_schema`.
    pub(super) fn matching(&self, condition: &str, parameter: &str) -> Result<Vec<Name>> {
        let mut names = Vec::new();
        for schema in self.schemas()? {
            let objects = self.objects(&schema, condition, parameter)?;
            names.extend(objects.into_iter().map(|object| object.name));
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
        let (schema, name) = parts(written)?;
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
        let (schema, name) = parts(written)?;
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
        Ok(self.object(name)?.map(|object| match object.module() {
            _ if object.is_view || object.stored_view().is_some() => Relation::View,
            Some(_) => Relation::Other,
            None => Relation::Table,
        }))
    }

    fn hidden_columns(&self, table: &Name) -> Result<Vec<Column>> {
        let is_own = |column: &Column| column.name.eq_ignore_ascii_case("rowid");
        let has_rowid = self.relation(table)? == Some(Relation::Table)
            && !self.host().columns(table)?.iter().any(is_own)
            && self.prepare(&format!("SELECT rowid FROM {table}")).is_ok();
        Ok(has_rowid
            .then(|| self.column("rowid", Class::Int))
            .into_iter()
            .collect())
    }

    fn create_helper(&self, name: &Name, query: &str) -> Result<()> {
        if self.object(name)?.is_some() {
            self.run(&format!("DROP VIEW {name}"))?;
        }
        self.run(&format!("CREATE VIEW {name} AS {query}"))?;
        // Only now does SQLite refuse the functions that a view may not call.
        self.describe(&format!("SELECT * FROM {name}")).map(drop)
    }

    fn check_helper(&self, rows: &Name) -> Result<()> {
        if self.relation(rows)? == Some(Relation::View) {
            return Ok(());
        }
        let message = format!(
            "its helper {} is missing, or is not a view",
            quote(&rows.name)
        );
        let hint = "Remove it with wr_drop and create it again.";
        Err(Error::new(ErrorKind::Corrupt, message).with_hint(hint))
    }

    /// A view over a virtual table whose module is not loaded would break `ALTER TABLE … RENAME`
    /// for the whole file.
    fn reads_directly(&self, source: &Name) -> Result<bool> {
        Ok(self.stored_view(source)?.is_some())
    }

    fn create_view(&self, name: &Name, _: &[Column], view: &StoredView) -> Result<()> {
        let relative = |other: &Name| match other.schema == name.schema {
            true => quote(&other.name),
            false => other.to_string(),
        };
        let arguments = [
            &relative(&view.source),
            &relative(&view.rows),
            &view.definition,
        ];
        let arguments = sql::list(arguments.map(|text| self.literal(text)));
        self.run(&format!(
            "CREATE VIRTUAL TABLE {name} USING {MODULE}({arguments})"
        ))
    }

    fn stored_view(&self, name: &Name) -> Result<Option<StoredView>> {
        let Some(mut view) = self.object(name)?.and_then(|object| object.stored_view()) else {
            return Ok(None);
        };
        // A rename leaves the arguments of a virtual table alone, but rewrites the helper view.
        let helper = self.object(&view.rows)?;
        if let Some(source) = helper.and_then(|helper| helper.helper_source()) {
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

    fn drop(&self, name: &Name) -> Result<()> {
        let Some(object) = self.object(name)? else {
            return Ok(());
        };
        let kind = if object.is_view { "VIEW" } else { "TABLE" };
        self.run(&format!("DROP {kind} {name}"))
            .map_err(explain_lock)
    }
}
