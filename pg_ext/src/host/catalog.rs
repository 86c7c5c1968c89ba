//! PostgreSQL's catalogs. A view is an SQL view over `_wr_windows`, whose arguments hold all that
//! is stored for it, so dump, restore and dependencies need nothing of ours.

use std::panic::AssertUnwindSafe;
use std::ptr::null_mut;

use pgrx::pg_sys::panic::CaughtError;
use pgrx::pg_sys::{self, NodeTag, Oid};
use pgrx::{PgSqlErrorCode, PgTryBuilder};
use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name};
use windrow_core::host::{Catalog, Dialect, Relation, StoredView};
use windrow_core::stream::rights::Rights;
use windrow_core::{Error, ErrorKind, Result, Value};

use super::Postgres;
use crate::datum::Codec;
use crate::{nodes, text};

const WINDOWS: &str = "_wr_windows";

pub fn schema_name(schema: Oid) -> Result<String> {
    // SAFETY: it gives a palloc'd C string, or null.
    unsafe {
        let name = pg_sys::get_namespace_name_or_temp(schema);
        if name.is_null() {
            Err(gone())
        } else {
            text::take_c_string(name)
        }
    }
}

fn gone() -> Error {
    Error::new(
        ErrorKind::NoSuchTable,
        "a table or view that it needs no longer exists",
    )
}

/// The name of a relation.
pub fn name_of(relation: Oid) -> Result<Name> {
    // SAFETY: both take any OID, and give a palloc'd C string or null, and an OID.
    unsafe {
        let name = pg_sys::get_rel_name(relation);
        Ok(Name {
            name: if name.is_null() {
                Err(gone())
            } else {
                text::take_c_string(name)
            }?,
            schema: schema_name(pg_sys::get_rel_namespace(relation))?,
        })
    }
}

/// The relation of this name, whatever the caller's rights.
pub fn oid_of(name: &Name) -> Result<Option<Oid>> {
    let (schema, name) = (
        text::to_c_string(&name.schema)?,
        text::to_c_string(&name.name)?,
    );
    // SAFETY: both take C strings, and give an invalid OID for what does not exist.
    let oid = unsafe { pg_sys::get_relname_relid(name, pg_sys::LookupNamespaceNoError(schema)) };
    Ok(Some(oid).filter(|oid| *oid != Oid::INVALID))
}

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

fn range_var(written: &str) -> Result<*mut pg_sys::RangeVar> {
    let written = text::varlena(&text::encode(written)?)?;
    // SAFETY: the first takes text, and the second its list; both raise an error for a bad name.
    Ok(unsafe {
        pg_sys::makeRangeVarFromNameList(pg_sys::textToQualifiedNameList(written.cast_mut_ptr()))
    })
}

pub fn kind_of(relation: Oid) -> u8 {
    // SAFETY: it takes any OID.
    unsafe { pg_sys::get_rel_relkind(relation) as u8 }
}

/// Lends the query of a view, if the relation is one.
pub fn with_view_query<R>(
    relation: Oid,
    body: impl FnOnce(&pg_sys::Query) -> Result<R>,
) -> Result<Option<R>> {
    let lock = pg_sys::AccessShareLock as i32;
    // SAFETY: the query belongs to the relation, which stays open and locked while it is lent.
    unsafe {
        let is_view = kind_of(relation) == pg_sys::RELKIND_VIEW;
        let view = if is_view {
            pg_sys::try_relation_open(relation, lock)
        } else {
            null_mut()
        };
        if view.is_null() {
            return Ok(None);
        }
        let result = body(&*pg_sys::get_view_query(view));
        pg_sys::relation_close(view, lock);
        result.map(Some)
    }
}

impl Postgres {
    /// The constant arguments with which a query calls `_wr_windows`.
    fn windows_arguments(&self, query: &pg_sys::Query) -> Result<Option<StoredView>> {
        // SAFETY: each list holds the nodes that PostgreSQL declares for it, and each other node's
        // tag is checked. The function's signature gives the constants' types.
        unsafe {
            let call = (nodes::items::<pg_sys::RangeTblEntry>(query.rtable).into_iter())
                .flat_map(|table| nodes::items::<pg_sys::RangeTblFunction>((*table).functions))
                .find_map(|function| {
                    nodes::cast::<pg_sys::FuncExpr>((*function).funcexpr, NodeTag::T_FuncExpr)
                });
            let Some(call) = call else {
                return Ok(None);
            };
            let is_ours = text::take_c_string(pg_sys::get_func_name(call.funcid))? == WINDOWS
                && schema_name(pg_sys::get_func_namespace(call.funcid))? == self.schema;
            let constants: Vec<_> = (nodes::items(call.args).into_iter())
                .filter_map(|node| nodes::cast::<pg_sys::Const>(node, NodeTag::T_Const))
                .filter(|constant| !constant.constisnull)
                .map(|constant| (constant.consttype, constant.constvalue))
                .collect();
            let (
                true,
                [
                    (pg_sys::REGCLASSOID, source),
                    (pg_sys::REGCLASSOID, rows),
                    (pg_sys::TEXTOID, definition),
                ],
            ) = (is_ours, &constants[..])
            else {
                return Ok(None);
            };
            Ok(Some(StoredView {
                source: name_of(Oid::from(source.value() as u32))?,
                rows: name_of(Oid::from(rows.value() as u32))?,
                definition: Codec::of(pg_sys::TEXTOID)?
                    .value(Some(*definition))?
                    .to_string(),
            }))
        }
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

impl Catalog for Postgres {
    fn find(&self, written: &str) -> Result<Option<Name>> {
        let (lock, flags) = (pg_sys::NoLock as i32, pg_sys::RVROption::RVR_MISSING_OK);
        // SAFETY: the name is valid, and the callback is optional.
        let oid = unsafe {
            pg_sys::RangeVarGetRelidExtended(range_var(written)?, lock, flags, None, null_mut())
        };
        (oid != Oid::INVALID).then(|| name_of(oid)).transpose()
    }

    fn place(&self, written: &str, source: Option<&Name>) -> Result<Name> {
        // SAFETY: the name is valid, and its parts are C strings or null.
        unsafe {
            let name = range_var(written)?;
            if (*name).schemaname.is_null()
                && source.is_some_and(|source| source.schema == "pg_temp")
            {
                (*name).schemaname = c"pg_temp".as_ptr().cast_mut();
            }
            Ok(Name {
                schema: schema_name(pg_sys::RangeVarGetCreationNamespace(name))?,
                name: text::from_c_string((*name).relname)?,
            })
        }
    }

    fn shown(&self, name: &Name) -> Result<String> {
        // SAFETY: the relation exists, and both parts are C strings, or the schema null.
        unsafe {
            let is_visible = oid_of(name)?.is_some_and(|oid| pg_sys::RelationIsVisible(oid));
            let schema = if is_visible {
                null_mut()
            } else {
                text::to_c_string(&name.schema)?
            };
            text::take_c_string(pg_sys::quote_qualified_identifier(
                schema,
                text::to_c_string(&name.name)?,
            ))
        }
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
        let stored =
            oid_of(name)?.map(|oid| with_view_query(oid, |query| self.windows_arguments(query)));
        Ok(stored.transpose()?.flatten().flatten())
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
