//! Errors and warnings between the core and SQLite, and the guard that keeps panics out of C.

use std::any::Any;
use std::ffi::{CString, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use rusqlite::ffi;
use windrow_core::{Error, ErrorKind, Result};

/// Runs code that SQLite called, and turns a panic into an error.
#[inline]
pub fn guard<R>(body: impl FnOnce() -> Result<R>) -> Result<R> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(from_panic(&*panic)))
}

#[cold]
fn from_panic(panic: &(dyn Any + Send)) -> Error {
    if let Some(out_of_memory) = panic.downcast_ref::<Error>() {
        return out_of_memory.clone();
    }
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let cause = formatted.or(panic.downcast_ref::<&str>().copied());
    let message = format!("a fault in Windrow: {}", cause.unwrap_or("unknown"));
    Error::new(ErrorKind::Internal, message)
}

/// Puts a function's name before an error, unless it is there already.
#[cold]
pub fn named(function: &str, error: Error) -> Error {
    match error.message().starts_with(function) {
        true => error,
        false => error.within(function),
    }
}

/// The result code that fits an error.
pub fn code(error: &Error) -> c_int {
    match error.kind() {
        ErrorKind::Engine(code) => code,
        _ => ffi::SQLITE_ERROR,
    }
}

/// The message and the fix, as SQLite takes them.
pub fn message(error: &Error) -> CString {
    CString::new(error.to_string().replace('\0', "\\0")).unwrap_or_default()
}

/// An error as rusqlite passes it on to SQLite.
pub fn to_sqlite(error: Error) -> rusqlite::Error {
    let message = message(&error).into_string().ok();
    rusqlite::Error::SqliteFailure(ffi::Error::new(code(&error)), message)
}

/// SQLite's own error, which keeps its code.
pub fn from_sqlite(error: rusqlite::Error) -> Error {
    let (code, message) = match error {
        rusqlite::Error::SqliteFailure(failure, Some(message)) => (failure.extended_code, message),
        rusqlite::Error::SqliteFailure(failure, None) => (failure.extended_code, error.to_string()),
        other => (ffi::SQLITE_ERROR, other.to_string()),
    };
    Error::new(ErrorKind::Engine(code), message)
}

/// Writes a warning to SQLite's error log.
pub fn warn(warning: &Error) {
    crate::sys::log_warning(&message(warning));
}
