//! The process, its clocks and its files.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use pgrx::pg_sys;

use super::catalog::valid;
use super::datum::EPOCH_MICROS;

/// The clock, in microseconds from 1970.
#[inline]
pub fn now() -> i64 {
    // SAFETY: it only reads the clock.
    unsafe { pg_sys::GetCurrentTimestamp() + EPOCH_MICROS }
}

pub fn statement_start() -> i64 {
    // SAFETY: it only reads a variable.
    unsafe { pg_sys::GetCurrentStatementStartTimestamp() + EPOCH_MICROS }
}

#[inline]
pub fn process_id() -> i32 {
    // SAFETY: it only reads a variable.
    unsafe { pg_sys::MyProcPid }
}

/// Raises an error if the statement has been cancelled.
#[inline]
pub fn check_for_interrupts() {
    pgrx::check_for_interrupts!();
}

/// Raises an error if calls are nested too deeply.
pub fn check_stack_depth() {
    // SAFETY: it may be called at any time.
    unsafe { pg_sys::check_stack_depth() }
}

/// Where the next temporary file belongs. It may not exist yet.
pub fn temporary_directory() -> PathBuf {
    let mut path = [0; pg_sys::MAXPGPATH as usize];
    // SAFETY: it writes a C string that fits `MAXPGPATH`.
    unsafe {
        pg_sys::PrepareTempTablespaces();
        let tablespace = valid(pg_sys::GetNextTempTableSpace());
        pg_sys::TempTablespacePath(
            path.as_mut_ptr(),
            tablespace.unwrap_or(pg_sys::MyDatabaseTableSpace),
        );
        OsStr::from_bytes(CStr::from_ptr(path.as_ptr()).to_bytes()).into()
    }
}
