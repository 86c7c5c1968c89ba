//! The functions that describe tables and views: drafts, annotations and charts.

use pgrx::pg_sys::Oid;
use windrow_core::base::sql::Name;
use windrow_core::commands::annotations::{self, Store};
use windrow_core::commands::chart;
use windrow_core::commands::draft;
use windrow_core::host::Host;
use windrow_core::{Error, ErrorKind, Result, Value};

use crate::sys::call::{Call, Returned};
use crate::sys::{catalog, roles};
use crate::views::{command, report};

crate::export!(wr_draft, wr_annotate, wr_schema, wr_chart, _wr_relation_in);

fn wr_draft(call: &Call) -> Returned<'_> {
    command(call, draft::draft)
}

fn wr_annotate(call: &Call) -> Returned<'_> {
    command(call, annotations::annotate::<Table>)
}

fn wr_schema(call: &Call) -> Returned<'_> {
    report(call, annotations::schema::<Table>)
}

fn wr_chart(call: &Call) -> Returned<'_> {
    if catalog::database_is_utf8() {
        return command(call, chart::chart::<Table>);
    }
    command(call, |host, arguments| {
        Ok(chart::in_ascii(&chart::chart::<Table>(host, arguments)?.to_string()).into())
    })
}

/// Reads the name of a relation. One that does not exist has the invalid OID.
fn _wr_relation_in(call: &Call) -> Returned<'_> {
    let found = catalog::find_relation(&call.value(0)?.to_string())?;
    Ok(call.oid_result(found.unwrap_or(Oid::INVALID)))
}

/// The extension's table of annotations.
struct Table;

const NAME: &str = "_wr_annotations";

impl Store for Table {
    fn read(host: &dyn Host, table: &Name) -> Result<Vec<Vec<Value>>> {
        let query = format!(
            "SELECT field, annotations FROM {} WHERE source::pg_catalog.oid \
             OPERATOR(pg_catalog.=) $1::pg_catalog.regclass::pg_catalog.oid",
            host.function(NAME)
        );
        host.rows(&query, &[table.to_string().into()])
    }

    /// The rights to update and delete would let a role lock the store, so its owner writes.
    fn write(host: &dyn Host, table: &Name, field: &str, json: Option<&str>) -> Result<()> {
        let store = host.function(NAME);
        let (source, owner) = with_owner(table)?;
        if !roles::acts_for(roles::caller(), owner) {
            let message = format!("must be owner of {}", host.shown(table)?);
            return Err(Error::new(ErrorKind::NotPermitted, message));
        }
        // A temporary table goes with its connection, which fires no event trigger.
        let sweep = format!(
            "DELETE FROM {store} WHERE (source, column_number) IN (SELECT source, column_number FROM {store} \
             WHERE NOT EXISTS (SELECT FROM pg_class c WHERE c.oid = source) FOR UPDATE SKIP LOCKED)"
        );
        let clear = format!("DELETE FROM {store} WHERE source = $1::regclass AND field = $2");
        let set = format!(
            "INSERT INTO {store} (source, field, annotations) VALUES ($1::regclass, $2, $3) \
             ON CONFLICT (source, column_number) DO UPDATE SET annotations = excluded.annotations"
        );
        let mut row = vec![Value::Int(source.to_u32().into()), field.into()];
        row.extend(json.map(|json| Value::Json(json.into())));
        let (_, keeper) = with_owner(&host.existing(&store)?)?;
        roles::as_role(keeper, || {
            host.execute(&sweep, &[])?;
            let change = if json.is_some() { &set } else { &clear };
            host.execute(change, &row).map(drop)
        })
    }
}

/// A relation and its owner.
fn with_owner(name: &Name) -> Result<(Oid, Oid)> {
    let found = catalog::oid_of(name)?.and_then(|oid| Some((oid, catalog::owner_of(oid)?)));
    found.ok_or_else(|| Error::new(ErrorKind::NoSuchTable, format!("{name} no longer exists")))
}
