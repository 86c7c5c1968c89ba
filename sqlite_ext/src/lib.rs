//! Windrow for SQLite: values in and out of the core.

pub mod call;
mod entry;
pub mod error;
pub mod function;
pub mod value;

use rusqlite::Connection;
use windrow_core::Result;

/// Adds all of Windrow to a connection.
fn register(_db: &Connection) -> Result<()> {
    Ok(())
}
