//! Keeps annotations in a plain table in the same file as the annotated one.
//!
//! They are filed under the name that the table had when it was first annotated. A trigger that never
//! fires, the *anchor*, has that key in its name, and SQLite moves it along when the table is renamed.
//! Without an anchor, as for a view or a table that was dropped and made again, the name is the key.

use windrow_core::base::sql::{Name, quote};
use windrow_core::commands::annotations::Store;
use windrow_core::host::{Host, Relation};
use windrow_core::{Result, Value};

const STORE: &str = "_wr_annotations";
const ANCHOR: &str = "_wr_annotated_";

pub struct Table;

/// A table's key, and whether an anchor holds it.
fn key_of(host: &dyn Host, table: &Name) -> Result<(String, bool)> {
    let query = format!(
        "SELECT substr(name, length($1) + 1), tbl_name = $2 COLLATE NOCASE FROM {}.sqlite_master \
         WHERE type = 'trigger' AND substr(name, 1, length($1)) = $1",
        quote(&table.schema)
    );
    let anchors = host.rows(&query, &[ANCHOR.into(), table.name.as_str().into()])?;
    if let Some(own) = anchors.iter().find(|row| row[1] == Value::Int(1)) {
        return Ok((own[0].to_string(), true));
    }
    // A table that once had this name may still hold it as its key.
    let mut key = table.name.clone();
    while (anchors.iter()).any(|row| row[0].to_string().eq_ignore_ascii_case(&key)) {
        key.push('\'');
    }
    Ok((key, false))
}

impl Store for Table {
    fn read(host: &dyn Host, table: &Name) -> Result<Vec<Vec<Value>>> {
        let store = table.beside(STORE);
        if host.relation(&store)?.is_none() {
            return Ok(Vec::new());
        }
        let query = format!("SELECT field, annotations FROM {store} WHERE source = $1");
        host.rows(&query, &[key_of(host, table)?.0.into()])
    }

    fn write(host: &dyn Host, table: &Name, field: &str, json: Option<&str>) -> Result<()> {
        let store = table.beside(STORE);
        let create = format!(
            "CREATE TABLE IF NOT EXISTS {store} (source TEXT COLLATE NOCASE, field TEXT COLLATE \
             NOCASE, annotations TEXT NOT NULL, PRIMARY KEY (source, field)) WITHOUT ROWID"
        );
        host.execute(&create, &[])?;
        let (key, is_anchored) = key_of(host, table)?;
        if !is_anchored && json.is_some() && host.relation(table)? == Some(Relation::Table) {
            let anchor = format!(
                "CREATE TRIGGER {} AFTER UPDATE OF _wr_nothing ON {} BEGIN SELECT 1; END",
                table.beside(format!("{ANCHOR}{key}")),
                quote(&table.name)
            );
            host.execute(&anchor, &[])?;
        }
        let row = [key.into(), field.into(), json.into()];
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
