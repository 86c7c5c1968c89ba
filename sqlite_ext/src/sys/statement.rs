//! A prepared statement on SQLite's own calls, which cost less for each row than rusqlite's.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::null_mut;

use rusqlite::ffi;
use rusqlite::types::{ToSqlOutput, ValueRef};
use windrow_core::{Error, ErrorKind, Result, Value};

use crate::value;

/// It must be dropped before its connection is closed, and used only while SQLite is calling us,
/// because the connection's mutex is then held.
pub struct Statement(*mut ffi::sqlite3_stmt);

/// The connection's latest error.
///
/// # Safety
/// `db` is open.
unsafe fn last_error(db: *mut ffi::sqlite3) -> Error {
    // SAFETY: the caller's promise; the message is a C string until the next call.
    let (code, message) = unsafe {
        (
            ffi::sqlite3_extended_errcode(db),
            owned(ffi::sqlite3_errmsg(db)),
        )
    };
    Error::new(ErrorKind::Engine(code), message)
}

/// # Safety
/// `text` is null or a C string.
unsafe fn owned(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.map_or(String::new(), |text| text.to_string_lossy().into_owned())
}

/// The SQL of each statement that has begun and not ended.
///
/// # Safety
/// `db` is open, and its mutex is held.
pub unsafe fn running(db: *mut ffi::sqlite3) -> Vec<String> {
    let (mut found, mut statement) = (Vec::new(), null_mut());
    // SAFETY: the caller's promise, so no statement is finalized meanwhile.
    unsafe {
        loop {
            statement = ffi::sqlite3_next_stmt(db, statement);
            if statement.is_null() {
                return found;
            }
            if ffi::sqlite3_stmt_busy(statement) != 0 {
                found.push(owned(ffi::sqlite3_sql(statement)));
            }
        }
    }
}

impl Statement {
    /// Prepares exactly one statement.
    ///
    /// # Safety
    /// `db` is open, and stays so while the statement lives.
    pub unsafe fn prepare(db: *mut ffi::sqlite3, sql: &str) -> Result<Self> {
        let (mut statement, mut tail) = (null_mut(), std::ptr::null());
        let length = c_int::try_from(sql.len()).unwrap_or(c_int::MAX);
        // SAFETY: the caller's promise; SQLite reads no more than `length` bytes.
        unsafe {
            let start = sql.as_ptr().cast();
            if ffi::sqlite3_prepare_v2(db, start, length, &raw mut statement, &raw mut tail) != 0 {
                return Err(last_error(db));
            }
            let statement = Self(statement);
            match !statement.0.is_null() && tail == start.add(sql.len()) {
                true => Ok(statement),
                false => Err(Error::invalid(
                    "a name or expression ends its statement early",
                )),
            }
        }
    }

    fn check(&self, code: c_int) -> Result<()> {
        match code {
            ffi::SQLITE_OK => Ok(()),
            // SAFETY: the statement is live, and so is its connection.
            _ => Err(unsafe { last_error(ffi::sqlite3_db_handle(self.0)) }),
        }
    }

    /// Each column's name and declared type.
    pub fn columns(&self) -> Vec<(String, String)> {
        // SAFETY: the statement is live, and each index is one of its columns.
        let column = |index| unsafe {
            let name = owned(ffi::sqlite3_column_name(self.0, index));
            (name, owned(ffi::sqlite3_column_decltype(self.0, index)))
        };
        (0..self.width() as c_int).map(column).collect()
    }

    pub fn writes(&self) -> bool {
        // SAFETY: the statement is live.
        unsafe { ffi::sqlite3_stmt_readonly(self.0) == 0 }
    }

    fn width(&self) -> usize {
        // SAFETY: the statement is live.
        unsafe { ffi::sqlite3_column_count(self.0) as usize }
    }

    /// Binds `$1` and on, or each `?` in turn.
    pub fn bind(&mut self, parameters: &[Value]) -> Result<()> {
        // SAFETY: the statement is live and reset, and SQLite copies text and bytes.
        unsafe {
            for index in 1..=ffi::sqlite3_bind_parameter_count(self.0) {
                let name = ffi::sqlite3_bind_parameter_name(self.0, index);
                let number = match name.is_null() {
                    true => index as usize,
                    false => owned(name)[1..].parse().unwrap_or(0),
                };
                let parameter = number.checked_sub(1).and_then(|at| parameters.get(at));
                let output = value::to_sql(parameter.unwrap_or(&Value::Null));
                self.check(self.bind_one(index, &output))?;
            }
        }
        Ok(())
    }

    unsafe fn bind_one(&self, index: c_int, output: &ToSqlOutput) -> c_int {
        let (copy, utf8) = (ffi::SQLITE_TRANSIENT(), ffi::SQLITE_UTF8 as u8);
        // SAFETY: as for `bind`.
        unsafe {
            match value::stored(output) {
                ValueRef::Null => ffi::sqlite3_bind_null(self.0, index),
                ValueRef::Integer(n) => ffi::sqlite3_bind_int64(self.0, index, n),
                ValueRef::Real(x) => ffi::sqlite3_bind_double(self.0, index, x),
                ValueRef::Text(text) => {
                    let (start, length) = (text.as_ptr().cast(), text.len() as u64);
                    ffi::sqlite3_bind_text64(self.0, index, start, length, copy, utf8)
                }
                ValueRef::Blob(bytes) => {
                    let (start, length) = (bytes.as_ptr().cast(), bytes.len() as u64);
                    ffi::sqlite3_bind_blob64(self.0, index, start, length, copy)
                }
            }
        }
    }

    /// Runs the statement until it ends or `sink` says to stop, and resets it.
    #[inline]
    pub fn run(&mut self, sink: impl FnMut(&mut Vec<Value>) -> Result<bool>) -> Result<()> {
        let outcome = self.step_through(sink);
        // SAFETY: the statement is live. Any error that this repeats has been taken.
        unsafe { ffi::sqlite3_reset(self.0) };
        outcome
    }

    #[inline]
    fn step_through(
        &mut self,
        mut sink: impl FnMut(&mut Vec<Value>) -> Result<bool>,
    ) -> Result<()> {
        let (mut row, mut width) = (Vec::new(), None);
        loop {
            // SAFETY: the statement is live.
            match unsafe { ffi::sqlite3_step(self.0) } {
                ffi::SQLITE_ROW => {}
                ffi::SQLITE_DONE => return Ok(()),
                code => return self.check(code),
            }
            // The first step may have prepared the statement again.
            let width = *width.get_or_insert_with(|| self.width());
            if row.len() < width {
                row.resize(width, Value::Null);
            }
            for (index, target) in row[..width].iter_mut().enumerate() {
                // SAFETY: the value lasts until the next step, and the mutex that protects it is held.
                let stored =
                    unsafe { value::borrow(ffi::sqlite3_column_value(self.0, index as c_int)) };
                value::read_cell(stored, target);
            }
            if !sink(&mut row)? {
                return Ok(());
            }
        }
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        // SAFETY: the statement is live or null, and is not used again.
        unsafe { ffi::sqlite3_finalize(self.0) };
    }
}
