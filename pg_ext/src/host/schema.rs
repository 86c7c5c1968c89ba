//! Makes and removes tables, views and indexes.

use std::panic::AssertUnwindSafe;

use pgrx::pg_sys::panic::CaughtError;
use pgrx::{PgSqlErrorCode, PgTryBuilder};
use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name, quote};
use windrow_core::host::{Catalog, Dialect, Relation, Rights, Schema, StoredView, Writes};
use windrow_core::model::Order;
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

    /// A view's `WITH` clause with a space before it, or nothing.
    pub(super) fn options_of(&self, name: &Name) -> Result<windrow_core::Value> {
        self.of_relation(
            name,
            "coalesce(' WITH (' || array_to_string(reloptions, ', ') || ')', '')",
        )
    }

    /// The query of one of Windrow's views.
    pub(super) fn windows_query(
        &self,
        shown: &str,
        columns: &[Column],
        view: &StoredView,
    ) -> String {
        let arguments = [
            &view.source.to_string(),
            &view.rows.to_string(),
            &view.definition,
        ];
        format!(
            "SELECT {shown} FROM {}({}) AS windows({})",
            self.function(WINDOWS),
            sql::list(arguments.map(|text| self.literal(text))),
            sql::list(columns.iter().map(Column::declaration)),
        )
    }

    /// `CREATE OR REPLACE` would forget the view's options, and any new names of its columns.
    pub(super) fn redefine(&self, name: &Name, query: &str) -> Result<()> {
        let options = self.options_of(name)?;
        let columns = self.host().columns(name)?;
        let columns = sql::list(columns.iter().map(|column| quote(&column.name)));
        let statement = format!("CREATE OR REPLACE VIEW {name} ({columns}){options} AS {query}");
        self.run_where_it_is(name, &statement)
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
        let query = self.windows_query("*", columns, view);
        self.run(&format!("CREATE VIEW {name} AS {query}"))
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
        self.redefine(
            name,
            &self.windows_query("*", &Vec::from_iter(columns), view),
        )
    }

    fn reshape_view(
        &self,
        name: &Name,
        columns: &[Column],
        order: &Order,
        view: &StoredView,
    ) -> Result<()> {
        let shown = order.arrange(columns.to_vec());
        let names = sql::list(shown.iter().map(|column| quote(&column.name)));
        self.reshape(name, &shown, &self.windows_query(&names, columns, view))
    }

    fn pins_columns(&self, relation: &Name) -> Result<bool> {
        self.has_dependents(relation)
    }

    fn guard_dependents(
        &self,
        relation: &Name,
        kept: &[&str],
        change: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        self.check_dependents(relation, kept)
            .and_then(|()| change())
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
