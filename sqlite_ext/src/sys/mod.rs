//! SQLite's C interface as safe types. This is the only folder that may use `unsafe`.
//!
//! No raw pointer leaves it, and no panic passes through it into SQLite. What SQLite owns is lent for
//! one callback, in types that cannot be made outside and cannot leave their thread. So they are only
//! ever used while SQLite holds the connection's mutex.
//!
//! One thing is taken on trust. An application may move a connection to another thread, with the states,
//! cursors and cached values that SQLite keeps for it. The core's values are not `Send`, so no bound can
//! say that these share no `Rc` with a thread-local. None does.

mod call;
mod connection;
mod entry;
pub mod feed;
pub mod function;
mod statement;
mod value;
pub mod virtual_table;

use std::ffi::CStr;

use rusqlite::ffi;

pub use call::Call;
pub use connection::Connection;
pub use statement::Statement;
pub use value::utf8;

/// Writes to SQLite's error log.
pub fn log_warning(message: &CStr) {
    // SAFETY: the format takes one C string.
    unsafe { ffi::sqlite3_log(ffi::SQLITE_WARNING, c"%s".as_ptr(), message.as_ptr()) }
}
