//! The connection that is calling.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::ptr::null_mut;

use rusqlite::ffi;
use windrow_core::{Error, ErrorKind, Result};

use super::value::owned_text;
use crate::error;

/// A connection, which is only ever lent, and only during a call from SQLite.
pub struct Connection {
    pub(super) inner: rusqlite::Connection,
    stays_on_its_thread: PhantomData<*mut ()>,
}

impl Connection {
    /// # Safety
    /// The connection stays open, and this is lent only while SQLite is calling for it.
    pub(super) unsafe fn new(inner: rusqlite::Connection) -> Self {
        Self {
            inner,
            stays_on_its_thread: PhantomData,
        }
    }

    /// # Safety
    /// As for [`Connection::new`].
    pub(super) unsafe fn from_handle(handle: *mut ffi::sqlite3) -> Result<Self> {
        // SAFETY: the caller's promise. rusqlite does not close a handle that it was lent.
        unsafe {
            let inner = rusqlite::Connection::from_handle(handle).map_err(error::from_sqlite)?;
            Ok(Self::new(inner))
        }
    }

    #[inline]
    pub(super) fn handle(&self) -> *mut ffi::sqlite3 {
        // SAFETY: only this folder gets the handle, and it never closes it.
        unsafe { self.inner.handle() }
    }

    /// Whether no transaction has been begun.
    pub fn is_autocommit(&self) -> bool {
        self.inner.is_autocommit()
    }

    /// Whether one of its databases cannot be written.
    pub fn is_read_only(&self, schema: &str) -> bool {
        self.inner.is_readonly(schema).unwrap_or(false)
    }

    /// How many rows the last statement changed.
    pub fn changes(&self) -> u64 {
        // SAFETY: the connection is open.
        (unsafe { ffi::sqlite3_changes(self.handle()) } as u32).into()
    }

    /// How many rows it has changed since it was opened.
    pub fn total_changes(&self) -> u64 {
        self.inner.total_changes()
    }

    pub fn last_insert_rowid(&self) -> i64 {
        self.inner.last_insert_rowid()
    }

    pub fn set_last_insert_rowid(&self, rowid: i64) {
        // SAFETY: the connection is open.
        unsafe { ffi::sqlite3_set_last_insert_rowid(self.handle(), rowid) }
    }

    /// The most arguments that a function can be given.
    pub fn most_arguments(&self) -> usize {
        const UNCHANGED: c_int = -1;
        // SAFETY: the connection is open.
        unsafe {
            ffi::sqlite3_limit(self.handle(), ffi::SQLITE_LIMIT_FUNCTION_ARG, UNCHANGED) as usize
        }
    }

    /// The SQL of each statement that has begun and not ended.
    pub fn running_statements(&self) -> Vec<String> {
        let (mut found, mut statement) = (Vec::new(), null_mut());
        // SAFETY: the connection is open and its mutex is held, so no statement is finalized meanwhile.
        unsafe {
            loop {
                statement = ffi::sqlite3_next_stmt(self.handle(), statement);
                if statement.is_null() {
                    return found;
                }
                if ffi::sqlite3_stmt_busy(statement) != 0 {
                    found.push(owned_text(ffi::sqlite3_sql(statement)));
                }
            }
        }
    }

    /// After an interrupt SQLite prepares no SQL, not even `ROLLBACK`. But it ends the transaction when
    /// a statement that would write is interrupted, and opening a blob is one that needs no SQL.
    pub fn roll_back_if_interrupted(&self) {
        let [schema, table, column] = [c"main", c"sqlite_master", c"sql"].map(CStr::as_ptr);
        let (no_row, for_writing, mut blob) = (-1, 1, null_mut());
        // SAFETY: the connection is open, the names are C strings, and closing null does nothing.
        unsafe {
            ffi::sqlite3_blob_open(
                self.handle(),
                schema,
                table,
                column,
                no_row,
                for_writing,
                &raw mut blob,
            );
            ffi::sqlite3_blob_close(blob);
        }
    }

    /// The latest error.
    pub(super) fn last_error(&self) -> Error {
        // SAFETY: the connection is open, and the message is a C string until the next call.
        let (code, message) = unsafe {
            (
                ffi::sqlite3_extended_errcode(self.handle()),
                owned_text(ffi::sqlite3_errmsg(self.handle())),
            )
        };
        Error::new(ErrorKind::Engine(code), message)
    }
}
