//! The functions that describe tables and views: drafts, annotations and charts.

use windrow_core::Result;
use windrow_core::commands::annotations;
use windrow_core::commands::chart;
use windrow_core::commands::draft;

use crate::annotations::Table;
use crate::sys::Connection;
use crate::views::{command, query, report};

pub fn register(db: &Connection) -> Result<()> {
    query(db, "wr_draft", 1..=2, draft::draft)?;
    command(db, "wr_annotate", 3..=3, annotations::annotate::<Table>)?;
    query(db, "wr_chart", 2..=4, chart::chart::<Table>)?;
    let schema = ("wr_schema", &["field", "type", "annotations"][..]);
    report(db, schema, (&["name"], 1), annotations::schema::<Table>)
}
