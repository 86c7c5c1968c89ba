//! Windrow for SQLite: values in and out of the core.

mod aggregate;
pub mod annotations;
mod call;
mod cut;
mod describe;
mod entry;
pub mod error;
pub mod function;
pub mod host;
mod streams;
pub mod table_function;
mod time;
pub mod value;
mod view_rows;
mod view_table;
pub mod views;

use rusqlite::Connection;
use windrow_core::Result;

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
