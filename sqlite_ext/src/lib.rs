//! Windrow for SQLite: values in and out of the core.

#![deny(unsafe_code)]

mod aggregate;
mod annotations;
mod cut;
mod describe;
mod error;
mod host;
mod streams;
#[allow(unsafe_code)]
mod sys;
mod table_function;
mod time;
mod value;
mod view_rows;
mod view_table;
mod views;

use windrow_core::Result;

use sys::Connection;

/// Adds all of Windrow to a connection.
fn register(db: &Connection) -> Result<()> {
    if let Some(directory) = std::env::var_os("SQLITE_TMPDIR") {
        // Only the first connection sets it, and only for this library.
        _ = tempfile::env::override_temp_dir(directory.as_ref());
    }
    aggregate::register(db)?;
    cut::register(db)?;
    describe::register(db)?;
    time::register(db)?;
    views::register(db)?;
    streams::register(db)?;
    Ok(())
}
