//! The function that SQLite calls when it loads the library.

use std::ffi::{c_char, c_int};

use rusqlite::ffi;

use super::Connection;
use crate::error;

const OLDEST_SQLITE: c_int = 3_040_000;

/// # Safety
/// Only SQLite calls this, with a connection, a place for a message and its table of functions.
#[unsafe(no_mangle)]
unsafe extern "C" fn sqlite3_windrow_init(
    db: *mut ffi::sqlite3,
    message: *mut *mut c_char,
    api: *mut ffi::sqlite3_api_routines,
) -> c_int {
    if api.is_null() {
        return ffi::SQLITE_ERROR;
    }
    // SAFETY: an older SQLite has a shorter table, which rusqlite would read past the end of. These
    // two entries are in every version.
    unsafe {
        let version = (*api).libversion_number.map_or(0, |version| version());
        if version >= OLDEST_SQLITE {
            return rusqlite::Connection::extension_init2(db, message, api, start);
        }
        if let Some(format) = (*api).mprintf {
            let refusal = c"Windrow needs SQLite 3.40 or later, and this is %d.%d.%d";
            let (major, minor, patch) =
                (version / 1_000_000, version / 1000 % 1000, version % 1000);
            *message = format(refusal.as_ptr(), major, minor, patch);
        }
    }
    ffi::SQLITE_ERROR
}

/// Returns true, which keeps the library loaded: Rust's thread-local destructors point into it.
fn start(db: rusqlite::Connection) -> rusqlite::Result<bool> {
    // SAFETY: SQLite is loading the library for this connection, which is lent only until then.
    let db = unsafe { Connection::new(db) };
    error::guard(|| crate::register(&db)).map_err(error::to_sqlite)?;
    Ok(true)
}
