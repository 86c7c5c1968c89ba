//! Replacing a view in place, which keeps its owner, its grants and the views that read it.

use windrow_core::Result;
use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name, quote};
use windrow_core::host::{Dialect, StoredView, Upgrade};

use super::Postgres;
use crate::sys::subtransaction;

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

impl Upgrade for Postgres<'_> {
    fn attempt(&self, body: &mut dyn FnMut() -> Result<()>) -> Result<Result<()>> {
        Ok(subtransaction::attempt(self.call, body))
    }

    fn helper_sql(&self, helper: &Name) -> Result<String> {
        Ok(self
            .of_relation(helper, "pg_get_viewdef(c.oid)")?
            .to_string())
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
            self.function("_wr_windows"),
            sql::list(arguments.map(|text| self.literal(text))),
            sql::list(columns.map(|column| column.declaration())),
        );
        self.redefine(name, &query)
    }
}
