//! The SQL functions of streams.

use windrow_core::commands::stream;
use windrow_core::{Result, Value};

use crate::host::{Access, Sqlite};
use crate::sys::Connection;
use crate::sys::function::{Effects, scalar};
use crate::table_function::{self, Signature};
use crate::views::{command, report};

pub fn register(db: &Connection) -> Result<()> {
    command(db, "wr_create_stream", 3..=3, stream::create)?;
    command(db, "wr_refresh", 0..=1, stream::refresh)?;
    command(db, "wr_advance", 1..=2, stream::advance)?;
    command(db, "wr_flush", 1..=1, stream::flush)?;
    command(db, "wr_purge", 2..=2, stream::purge)?;
    command(db, "wr_rebuild", 1..=2, stream::rebuild)?;
    command(db, "wr_freeze", 2..=2, stream::freeze)?;
    command(db, "wr_reset", 1..=2, stream::reset)?;
    report(
        db,
        ("wr_check", &["problem", "record"]),
        (&["name"], 1),
        stream::check,
    )?;
    report(
        db,
        ("wr_status", &stream::STATUS_COLUMNS),
        (&["name"], 0),
        stream::status,
    )?;
    report(
        db,
        ("wr_schedule", &["name", "next_refresh", "last_error"]),
        (&[], 0),
        stream::schedule,
    )?;
    let signature = Signature {
        name: "wr_refresh_due",
        columns: &["name", "changes", "error"],
        arguments: &[],
        required: 0,
        effects: Effects::Database,
    };
    table_function::register(db, signature, move |db, arguments| {
        let host = Sqlite::new(db);
        host.check_caller(signature.name, Access::Writes)?;
        stream::refresh_due(&host, arguments)
    })?;
    scalar(db, "_wr_before", 3..=3, Effects::Pure, |call| {
        let times = call.cached(1, || stream::time_reader(&call.value(1)?.to_string()))?;
        Ok(Value::Bool(stream::is_before(
            &times,
            &call.value(0)?,
            &call.value(2)?,
        )))
    })
}
