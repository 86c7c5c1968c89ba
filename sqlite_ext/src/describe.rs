//! The functions that describe tables and views: drafts, annotations and charts.

use rusqlite::Connection;
use windrow_core::annotations::{self, Store};
use windrow_core::host::Host;
use windrow_core::sql::Name;
use windrow_core::{Result, Value, chart, draft};

use crate::views::{command, report};

pub fn register(db: &Connection) -> Result<()> {
    command(db, "wr_draft", 1..=2, draft::draft)?;
    command(db, "wr_annotate", 3..=3, annotations::annotate::<Table>)?;
    command(db, "wr_chart", 2..=3, chart::chart)?;
    let schema = ("wr_schema", &["field", "type", "annotations"][..]);
    report(db, schema, (&["name"], 1), annotations::schema::<Table>)
}

/// A plain table in the same file as the annotated one, made when it is first needed.
struct Table;

const NAME: &str = "_wr_annotations";

impl Store for Table {
    fn read(host: &dyn Host, table: &Name) -> Result<Vec<Vec<Value>>> {
        let store = table.beside(NAME);
        if host.relation(&store)?.is_none() {
            return Ok(Vec::new());
        }
        let query = format!("SELECT field, annotations FROM {store} WHERE source = $1");
        host.rows(&query, &[table.name.as_str().into()])
    }

    fn write(host: &dyn Host, table: &Name, field: &str, json: Option<&str>) -> Result<()> {
        let store = table.beside(NAME);
        let create = format!(
            "CREATE TABLE IF NOT EXISTS {store} (source TEXT COLLATE NOCASE, field TEXT COLLATE \
             NOCASE, annotations TEXT NOT NULL, PRIMARY KEY (source, field)) WITHOUT ROWID"
        );
        host.execute(&create, &[])?;
        let row = [table.name.as_str().into(), field.into(), json.into()];
        let (statement, parameters) = match json {
            None => (
                format!("DELETE FROM {store} WHERE source = $1 AND field = $2"),
                &row[..2],
            ),
            Some(_) => (
                format!("REPLACE INTO {store} VALUES ($1, $2, $3)"),
                &row[..],
            ),
        };
        host.execute(&statement, parameters).map(drop)
    }
}
