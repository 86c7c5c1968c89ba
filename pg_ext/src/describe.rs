//! The functions that describe tables and views: drafts, annotations and charts.

use pgrx::pg_sys::{self, Datum};
use windrow_core::base::sql::Name;
use windrow_core::commands::annotations::{self, Store};
use windrow_core::commands::chart;
use windrow_core::commands::draft;
use windrow_core::host::Host;
use windrow_core::{Result, Value};

use crate::call::Call;
use crate::views::{command, report};

crate::export!(wr_draft, wr_annotate, wr_schema, wr_chart);

fn wr_draft(call: &Call) -> Result<Option<Datum>> {
    command(call, draft::draft)
}

fn wr_annotate(call: &Call) -> Result<Option<Datum>> {
    command(call, annotations::annotate::<Table>)
}

fn wr_schema(call: &Call) -> Result<Option<Datum>> {
    report(call, annotations::schema::<Table>)
}

fn wr_chart(call: &Call) -> Result<Option<Datum>> {
    // SAFETY: it only reads a setting.
    if unsafe { pg_sys::GetDatabaseEncoding() } == pg_sys::pg_enc::PG_UTF8 as i32 {
        return command(call, chart::chart);
    }
    command(call, |host, arguments| {
        Ok(chart::in_ascii(&chart::chart(host, arguments)?.to_string()).into())
    })
}

/// The extension's table of annotations, whose trigger checks the caller's rights.
struct Table;

const NAME: &str = "_wr_annotations";
const OF_SOURCE: &str = "source OPERATOR(pg_catalog.=) $1::pg_catalog.regclass";

impl Store for Table {
    fn read(host: &dyn Host, table: &Name) -> Result<Vec<Vec<Value>>> {
        let query = format!(
            "SELECT field, annotations FROM {} WHERE {OF_SOURCE}",
            host.function(NAME)
        );
        host.rows(&query, &[table.to_string().into()])
    }

    fn write(host: &dyn Host, table: &Name, field: &str, json: Option<&str>) -> Result<()> {
        let store = host.function(NAME);
        let row = [
            table.to_string().into(),
            field.into(),
            json.map_or(Value::Null, |json| Value::Json(json.into())),
        ];
        let (statement, parameters) = match json {
            None => (
                format!(
                    "DELETE FROM {store} WHERE {OF_SOURCE} AND field OPERATOR(pg_catalog.=) $2"
                ),
                &row[..2],
            ),
            Some(_) => (
                format!(
                    "INSERT INTO {store} (source, field, annotations) VALUES ($1, $2, $3) ON CONFLICT \
                     (source, column_number) DO UPDATE SET annotations = excluded.annotations"
                ),
                &row[..],
            ),
        };
        host.execute(&statement, parameters).map(drop)
    }
}
