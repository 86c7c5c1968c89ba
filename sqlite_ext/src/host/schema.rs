//! Makes and removes tables, views and indexes.

use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name, quote};
use windrow_core::host::{Catalog, Dialect, Reads, Schema, StoredView, Writes};
use windrow_core::model::Order;
use windrow_core::{Error, ErrorKind, Result, Value};

use super::Sqlite;
use super::catalog::{MODULE, explain_lock};

fn explain_other_file(helper: &Name, error: Error) -> Error {
    let Some((_, other)) = (error.message()).split_once("cannot reference objects in database ")
    else {
        return error;
    };
    let home = &helper.schema;
    let message = format!("it is in the database {other}, and the source is in {home}");
    Error::new(ErrorKind::Unsupported, message).with_hint(format!(
        "SQLite lets a file's views see only that file. Name a table of {home} as {home}.<table>, \
         or make a temporary view, temp.<name>, which may read any file."
    ))
}

impl Schema for Sqlite<'_> {
    fn create_helper(&self, name: &Name, query: &str) -> Result<()> {
        if self.object(name)?.is_some() {
            self.run(&format!("DROP VIEW {name}"))?;
        }
        self.run(&format!("CREATE VIEW {name} AS {query}"))
            .map_err(|error| explain_other_file(name, error))?;
        // Only now does SQLite refuse the functions that a view may not call.
        self.describe(&format!("SELECT * FROM {name}")).map(drop)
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

    fn release_helpers(&self, _: &Name) -> Result<()> {
        Ok(())
    }

    fn replace_view(&self, name: &Name, columns: &[Column], view: &StoredView) -> Result<()> {
        Schema::drop(self, name)?;
        self.create_view(name, columns, view)
    }

    fn reshape_view(
        &self,
        name: &Name,
        columns: &[Column],
        _: &Order,
        view: &StoredView,
    ) -> Result<()> {
        let kept: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
        self.guard_dependents(name, &kept, &mut || self.replace_view(name, columns, view))
    }

    fn guard_dependents(
        &self,
        relation: &Name,
        kept: &[&str],
        change: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let dependents = self.dependents(relation, kept)?;
        change()?;
        dependents
            .iter()
            .try_for_each(|view| self.check_dependent(view, relation))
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

    fn write_metadata(&self, metadata: &Name, _: &Name, definition: &str) -> Result<()> {
        if self.relation(metadata)?.is_none() {
            self.create_table(metadata, "progress BLOB, definition TEXT NOT NULL")?;
        }
        let update = format!("UPDATE {metadata} SET definition = $1");
        match self.execute(&update, &[definition.into()])?.count {
            0 => self.append(metadata, 2, &[Value::Null, definition.into()]),
            _ => Ok(()),
        }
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

    fn drop(&self, name: &Name) -> Result<()> {
        let Some(object) = self.object(name)? else {
            return Ok(());
        };
        let kind = if object.is_view { "VIEW" } else { "TABLE" };
        self.run(&format!("DROP {kind} {name}"))
            .map_err(explain_lock)
    }
}
