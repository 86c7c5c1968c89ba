//! PostgreSQL's catalogs. A view is an SQL view over `_wr_windows`, whose arguments hold all that
//! is stored for it, so dump, restore and dependencies need nothing of ours.

use std::panic::AssertUnwindSafe;

use pgrx::pg_sys::panic::CaughtError;
use pgrx::pg_sys::{self, Oid};
use pgrx::{PgSqlErrorCode, PgTryBuilder};
use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name};
use windrow_core::host::{Catalog, Dialect, Relation, StoredView};
use windrow_core::stream::rights::Rights;
use windrow_core::{Error, ErrorKind, Result, Value};

use super::Postgres;
use crate::sys::catalog::{self, kind_of, name_of, oid_of};
use crate::sys::nodes::{Expression, Node};
use crate::sys::relation::with_view_call;

const WINDOWS: &str = "_wr_windows";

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

    /// Whatever the relation is, PostgreSQL checks the reader's rights on it.
    fn check_helper(&self, _: &Name) -> Result<()> {
        Ok(())
    }

    fn reads_directly(&self, _: &Name) -> Result<bool> {
        Ok(false)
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
