//! Makes and removes tables, views and indexes.

use std::panic::AssertUnwindSafe;

use pgrx::pg_sys::panic::CaughtError;
use pgrx::{PgSqlErrorCode, PgTryBuilder};
use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name, quote};
use windrow_core::host::{Catalog, Dialect, Relation, Rights, Schema, StoredView, Writes};
use windrow_core::{Error, ErrorKind, Result};

use super::catalog::WINDOWS;
use super::{Postgres, metadata};
use crate::sys::catalog::oid_of;

impl Postgres<'_> {
    fn of_relation(&self, name: &Name, wanted: &str) -> Result<windrow_core::Value> {
        let query = format!(
            "SELECT {wanted} FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace \
             WHERE relname = $2::text \
             AND CASE $1::text WHEN 'pg_temp' THEN n.oid = pg_my_temp_schema() ELSE nspname = $1::text END"
        );
        let names = [&name.schema, &name.name].map(|part| part.as_str().into());
        let rows = self.catalog_rows(&query, &names)?;
        Ok(rows.into_iter().flatten().next().unwrap_or_default())
    }

    /// `CREATE OR REPLACE` would forget the view's options, and any new names of its columns.
    fn redefine(&self, name: &Name, query: &str) -> Result<()> {
        let options = self.of_relation(
            name,
            "coalesce(' WITH (' || array_to_string(reloptions, ', ') || ')', '')",
        )?;
        let columns = self.host().columns(name)?;
        let columns = sql::list(columns.iter().map(|column| quote(&column.name)));
        self.run(&format!(
            "CREATE OR REPLACE VIEW {name} ({columns}){options} AS {query}"
        ))
    }
}

impl Schema for Postgres<'_> {
    fn create_helper(&self, name: &Name, query: &str) -> Result<()> {
        if oid_of(name)?.is_some() {
            self.run(&format!("DROP VIEW {name}"))?;
        }
        self.run(&format!(
            "CREATE VIEW {name} WITH (security_invoker) AS {query}"
        ))?;
        self.make_private(name)?;
        self.run(&format!("GRANT SELECT ON {name} TO PUBLIC"))
    }

    fn create_view(&self, name: &Name, columns: &[Column], view: &StoredView) -> Result<()> {
        let arguments = [
            &view.source.to_string(),
            &view.rows.to_string(),
            &view.definition,
        ];
        let arguments = sql::list(arguments.map(|text| self.literal(text)));
        let (function, columns) = (
            self.function(WINDOWS),
            sql::list(columns.iter().map(Column::declaration)),
        );
        self.run(&format!(
            "CREATE VIEW {name} AS SELECT * FROM {function}({arguments}) AS windows({columns})"
        ))
    }

    fn release_helpers(&self, name: &Name) -> Result<()> {
        let columns = self.host().columns(name)?;
        let nulls = columns
            .iter()
            .map(|column| format!("CAST(NULL AS {})", column.type_name));
        self.redefine(name, &format!("SELECT {}", sql::list(nulls)))
    }

    /// The types are spelled as they are found now, which may be under another `search_path`.
    fn replace_view(&self, name: &Name, columns: &[Column], view: &StoredView) -> Result<()> {
        let present = self.host().columns(name)?;
        let columns = present
            .iter()
            .zip(columns)
            .map(|(present, column)| present.named(&column.name));
        let arguments = [
            &view.source.to_string(),
            &view.rows.to_string(),
            &view.definition,
        ];
        let query = format!(
            "SELECT * FROM {}({}) AS windows({})",
            self.function(WINDOWS),
            sql::list(arguments.map(|text| self.literal(text))),
            sql::list(columns.map(|column| column.declaration())),
        );
        self.redefine(name, &query)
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

    fn write_metadata(&self, name: &Name, source: &Name, definition: &str) -> Result<()> {
        if oid_of(name)?.is_none() {
            self.create_table(name, metadata::COLUMNS)?;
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

    fn additions(&self, table: &Name, kept: &[&str]) -> Result<Vec<String>> {
        self.additions_to(table, kept)
    }

    fn drop(&self, name: &Name) -> Result<()> {
        let drop = match self.relation(name)? {
            Some(Relation::View) => format!("DROP VIEW {name}"),
            Some(_) => format!("DROP TABLE {name}"),
            None => return Ok(()),
        };
        // PostgreSQL would advise a `CASCADE` that the caller cannot give. The core raises the error
        // again, which cleans up.
        let in_use = |caught: CaughtError| {
            let CaughtError::PostgresError(report) = &caught else {
                caught.rethrow()
            };
            let message = format!(
                "{}: {}",
                report.message(),
                report.detail().unwrap_or_default()
            );
            Err(Error::new(ErrorKind::InUse, message).with_hint("Drop what depends on it first."))
        };
        PgTryBuilder::new(AssertUnwindSafe(|| self.run(&drop)))
            .catch_when(
                PgSqlErrorCode::ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                in_use,
            )
            .execute()
    }
}
