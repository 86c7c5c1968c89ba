//! A prepared statement on SQLite's own calls, which cost less for each row than rusqlite's.

use std::ffi::c_int;
use std::ptr::null_mut;

use rusqlite::ffi;
use rusqlite::types::{ToSqlOutput, ValueRef};
use windrow_core::{Error, Result, Value};

use super::Connection;
use super::value::{borrow, owned_text};
use crate::value;

pub struct Statement<'db> {
    db: &'db Connection,
    raw: *mut ffi::sqlite3_stmt,
}

impl<'db> Statement<'db> {
    /// Prepares exactly one statement.
    pub fn prepare(db: &'db Connection, sql: &str) -> Result<Self> {
        let (mut statement, mut tail) = (null_mut(), std::ptr::null());
        let length = c_int::try_from(sql.len()).unwrap_or(c_int::MAX);
        // SAFETY: the connection is open, and SQLite reads no more than `length` bytes.
        unsafe {
            let start = sql.as_ptr().cast();
            if ffi::sqlite3_prepare_v2(
                db.handle(),
                start,
                length,
                &raw mut statement,
                &raw mut tail,
            ) != 0
            {
                return Err(db.last_error());
            }
            let statement = Self { db, raw: statement };
            match !statement.raw.is_null() && tail == start.add(sql.len()) {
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
            _ => Err(self.db.last_error()),
        }
    }

    /// Each column's name and declared type.
    pub fn columns(&self) -> Vec<(String, String)> {
        // SAFETY: the statement is live, and each index is one of its columns.
        let column = |index| unsafe {
            let name = owned_text(ffi::sqlite3_column_name(self.raw, index));
            (
                name,
                owned_text(ffi::sqlite3_column_decltype(self.raw, index)),
            )
        };
        (0..self.width() as c_int).map(column).collect()
    }

    fn width(&self) -> usize {
        // SAFETY: the statement is live.
        unsafe { ffi::sqlite3_column_count(self.raw) as usize }
    }

    /// Binds `$1` and on, or each `?` in turn.
    pub fn bind(&mut self, parameters: &[Value]) -> Result<()> {
        // SAFETY: the statement is live, and a parameter's name is null or a C string.
        unsafe {
            for index in 1..=ffi::sqlite3_bind_parameter_count(self.raw) {
                let name = ffi::sqlite3_bind_parameter_name(self.raw, index);
                let number = match name.is_null() {
                    true => index as usize,
                    false => owned_text(name)[1..].parse().unwrap_or(0),
                };
                let parameter = number.checked_sub(1).and_then(|at| parameters.get(at));
                let output = value::to_sql(parameter.unwrap_or(&Value::Null));
                self.check(self.bind_one(index, &output))?;
            }
        }
        Ok(())
    }

    fn bind_one(&self, index: c_int, output: &ToSqlOutput) -> c_int {
        let (copy, utf8) = (ffi::SQLITE_TRANSIENT(), ffi::SQLITE_UTF8 as u8);
        // SAFETY: the statement is live, and SQLite checks the index and copies text and bytes.
        unsafe {
            match value::stored(output) {
                ValueRef::Null => ffi::sqlite3_bind_null(self.raw, index),
                ValueRef::Integer(n) => ffi::sqlite3_bind_int64(self.raw, index, n),
                ValueRef::Real(x) => ffi::sqlite3_bind_double(self.raw, index, x),
                ValueRef::Text(text) => {
                    let (start, length) = (text.as_ptr().cast(), text.len() as u64);
                    ffi::sqlite3_bind_text64(self.raw, index, start, length, copy, utf8)
                }
                ValueRef::Blob(bytes) => {
                    let (start, length) = (bytes.as_ptr().cast(), bytes.len() as u64);
                    ffi::sqlite3_bind_blob64(self.raw, index, start, length, copy)
                }
            }
        }
    }

    /// Runs the statement until it ends or `sink` says to stop, and resets it.
    #[inline]
    pub fn run(&mut self, sink: impl FnMut(&mut Vec<Value>) -> Result<bool>) -> Result<()> {
        self.run_in(&mut Vec::new(), sink)
    }

    /// The same, with a vector for its rows that outlasts the run.
    #[inline]
    pub fn run_in(
        &mut self,
        row: &mut Vec<Value>,
        sink: impl FnMut(&mut Vec<Value>) -> Result<bool>,
    ) -> Result<()> {
        let outcome = self.step_through(row, sink);
        // SAFETY: the statement is live. Any error that this repeats has been taken.
        unsafe { ffi::sqlite3_reset(self.raw) };
        outcome
    }

    #[inline]
    fn step_through(
        &mut self,
        row: &mut Vec<Value>,
        mut sink: impl FnMut(&mut Vec<Value>) -> Result<bool>,
    ) -> Result<()> {
        let mut width = None;
        loop {
            // SAFETY: the statement is live.
            match unsafe { ffi::sqlite3_step(self.raw) } {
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
                let stored = unsafe { borrow(ffi::sqlite3_column_value(self.raw, index as c_int)) };
                value::read_cell(stored, target);
            }
            if !sink(row)? {
                return Ok(());
            }
        }
    }
}

impl Drop for Statement<'_> {
    fn drop(&mut self) {
        // SAFETY: the statement is live or null, and is not used again.
        unsafe { ffi::sqlite3_finalize(self.raw) };
    }
}
