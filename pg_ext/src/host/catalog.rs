//! PostgreSQL's catalogs. A view is an SQL view over `_wr_windows`, whose arguments hold all that
//! is stored for it, so dump, restore and dependencies need nothing of ours.

use pgrx::pg_sys::{self, Oid};
use windrow_core::base::Column;
use windrow_core::base::sql::Name;
use windrow_core::host::{Catalog, Dialect, Relation, Shards, StoredStream, StoredView};
use windrow_core::{Result, Value};

use super::{Postgres, determinism, metadata};
use crate::sys::catalog::{self, kind_of, name_of, oid_of};
use crate::sys::nodes::{Expression, Node};
use crate::sys::relation::with_view_call;

pub const WINDOWS: &str = "_wr_windows";

/// An OID as a `bigint`.
pub fn oid_value(oid: Oid) -> Value {
    Value::Int(u32::from(oid).into())
}

/// The OID that a query gave as a `bigint`.
pub fn oid_in(value: &Value) -> Oid {
    match value {
        Value::Int(oid) => Oid::from(*oid as u32),
        _ => Oid::INVALID,
    }
}

impl Postgres<'_> {
    /// The constant arguments of a call, if it is one of `_wr_windows`.
    fn windows_arguments(&self, call: Node) -> Result<Option<StoredView>> {
        let Expression::Function {
            function,
            arguments,
        } = call.expression()
        else {
            return Ok(None);
        };
        let is_ours = catalog::function_name(function)? == WINDOWS
            && catalog::function_schema(function)? == self.schema;
        let (true, [source, rows, definition]) = (is_ours, &arguments[..]) else {
            return Ok(None);
        };
        let (Some(source), Some(rows), Value::Text(definition)) = (
            source.constant(|source| source.regclass())?,
            rows.constant(|rows| rows.regclass())?,
            definition.constant(|definition| definition.value())??,
        ) else {
            return Ok(None);
        };
        Ok(Some(StoredView {
            source: name_of(source)?,
            rows: name_of(rows)?,
            definition: definition.to_string(),
        }))
    }

    /// The relations whose OIDs a query gives.
    pub(super) fn names(&self, query: &str, parameters: &[Value]) -> Result<Vec<Name>> {
        let query = format!(
            "SELECT CASE WHEN n.oid = pg_catalog.pg_my_temp_schema() THEN 'pg_temp' ELSE n.nspname END, \
             c.relname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace \
             WHERE c.oid IN ({query}) AND NOT pg_catalog.pg_is_other_temp_schema(n.oid)"
        );
        let name = |row: Vec<Value>| Name {
            schema: row[0].to_string(),
            name: row[1].to_string(),
        };
        Ok(self
            .catalog_rows(&query, parameters)?
            .into_iter()
            .map(name)
            .collect())
    }
}

impl Catalog for Postgres<'_> {
    fn find(&self, written: &str) -> Result<Option<Name>> {
        catalog::find_relation(written)?.map(name_of).transpose()
    }

    fn place(&self, written: &str, source: Option<&Name>) -> Result<Name> {
        catalog::place_of(
            written,
            source.is_some_and(|source| source.schema == "pg_temp"),
        )
    }

    fn shown(&self, name: &Name) -> Result<String> {
        catalog::shown(name)
    }

    fn relation(&self, name: &Name) -> Result<Option<Relation>> {
        Ok(oid_of(name)?.map(|oid| match kind_of(oid) {
            pg_sys::RELKIND_RELATION | pg_sys::RELKIND_PARTITIONED_TABLE => Relation::Table,
            pg_sys::RELKIND_VIEW => Relation::View,
            _ => Relation::Other,
        }))
    }

    fn hidden_columns(&self, _: &Name) -> Result<Vec<Column>> {
        Ok(Vec::new())
    }

    /// Whatever the relation is, PostgreSQL checks the reader's rights on it.
    fn check_helper(&self, _: &Name) -> Result<()> {
        Ok(())
    }

    fn check_deterministic(&self, query: &str, _: &str, _: &[String]) -> Result<()> {
        determinism::check(query)
    }

    fn reads_directly(&self, _: &Name) -> Result<bool> {
        Ok(false)
    }

    fn stored_view(&self, name: &Name) -> Result<Option<StoredView>> {
        let read = |view| with_view_call(view, |call| self.windows_arguments(call));
        oid_of(name)?.and_then(read).unwrap_or(Ok(None))
    }

    fn views(&self) -> Result<Vec<Name>> {
        let query = "SELECT r.ev_class FROM pg_catalog.pg_depend d \
             JOIN pg_catalog.pg_rewrite r ON r.oid = d.objid AND r.tableoid = d.classid \
             WHERE d.refclassid = 'pg_catalog.pg_proc'::pg_catalog.regclass \
             AND d.refobjid = $1::pg_catalog.text::pg_catalog.regproc";
        self.names(query, &[self.function(WINDOWS).into()])
    }

    fn view_sql(&self, view: &Name) -> Result<Option<String>> {
        let Some(view) = oid_of(view)? else {
            return Ok(None);
        };
        let query = "SELECT pg_get_viewdef($1::bigint::oid)";
        let rows = self.catalog_rows(query, &[oid_value(view)])?;
        Ok(rows[0][0].as_text().map(str::to_owned))
    }

    fn source_of_helper(&self, helper: &Name) -> Result<Option<Name>> {
        let query = "SELECT refobjid::bigint FROM pg_rewrite r \
             JOIN pg_depend d ON d.classid = r.tableoid AND d.objid = r.oid \
             WHERE ev_class = $1::bigint::oid AND refobjid <> ev_class AND refobjsubid > 0";
        let helper = oid_of(helper)?.map_or(Value::Null, oid_value);
        let rows = self.catalog_rows(query, &[helper])?;
        rows.first().map(|row| name_of(oid_in(&row[0]))).transpose()
    }

    fn tables_starting(&self, prefix: &str) -> Result<Vec<Name>> {
        let query = "SELECT oid FROM pg_catalog.pg_class WHERE relkind = 'r' AND relname >= $1 AND relname < $2";
        let after = format!("{}`", prefix.trim_end_matches('_'));
        self.names(query, &[prefix.into(), after.into()])
    }

    fn table_of_index(&self, index: &Name) -> Result<Option<Name>> {
        let table = oid_of(index)?.and_then(catalog::indexed_table);
        table.map(name_of).transpose()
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

    fn stored_stream(&self, name: &Name) -> Result<Option<StoredStream>> {
        oid_of(name)?.map_or(Ok(None), |oid| self.with_snapshot(|| metadata::read(oid)))
    }

    fn shards(&self) -> Option<&dyn Shards> {
        Some(self)
    }
}
