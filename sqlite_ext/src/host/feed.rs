//! Feeds a long scan's rows to the core through an aggregate function. SQLite then never leaves its
//! inner loop, which costs far less for each row than stepping a statement.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::null_mut;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ffi};
use windrow_core::host::{Scanner, Stored};
use windrow_core::{Error, ErrorKind, Result, Value};

use crate::{error, value};

pub const FUNCTION: &str = "_wr_feed";

struct Feed<'a> {
    scanner: &'a mut dyn Scanner,
    glances: bool,
    /// Holds one row, and only during a call.
    stored: Vec<Stored<'a>>,
    row: Vec<Value>,
    /// Set once the scanner wants no more.
    outcome: Option<Result<()>>,
}

thread_local! {
    /// The feed of the running scan, unless its scanner is at work.
    static FEED: Cell<*mut ()> = const { Cell::new(null_mut()) };
}

pub fn register(db: &Connection) -> Result<()> {
    let flags = ffi::SQLITE_UTF8 | ffi::SQLITE_DIRECTONLY;
    // SAFETY: the name is a C string, and the callbacks take no user data.
    let code = unsafe {
        let name = c"_wr_feed".as_ptr();
        ffi::sqlite3_create_function_v2(
            db.handle(),
            name,
            -1,
            flags,
            null_mut(),
            None,
            Some(step),
            Some(finish),
            None,
        )
    };
    match code {
        ffi::SQLITE_OK => Ok(()),
        _ => Err(Error::new(
            ErrorKind::Engine(code),
            format!("could not register {FUNCTION}"),
        )),
    }
}

/// Gives `scanner` the rows that [`FUNCTION`] is called for while `query` runs.
pub fn during(scanner: &mut dyn Scanner, query: impl FnOnce() -> Result<()>) -> Result<()> {
    let (glances, stored, row) = (scanner.glances(), Vec::new(), Vec::new());
    let mut feed = Feed {
        scanner,
        glances,
        stored,
        row,
        outcome: None,
    };
    let outer = FEED.replace((&raw mut feed).cast());
    let ran = error::guard(query);
    FEED.set(outer);
    feed.outcome.unwrap_or(ran)
}

impl Feed<'_> {
    /// # Safety
    /// The values are the arguments of the running call.
    #[inline]
    unsafe fn glance(&mut self, values: &[*mut ffi::sqlite3_value]) -> bool {
        // SAFETY: the caller's promise; `stored` is filled anew before it is read again.
        let borrow = |value: &*mut _| unsafe { value::borrow(*value) };
        self.glances && {
            if self.stored.len() != values.len() {
                self.stored.resize(values.len(), Stored::Null);
            }
            for (stored, value) in self.stored.iter_mut().zip(values) {
                match borrow(value) {
                    ValueRef::Null => *stored = Stored::Null,
                    ValueRef::Integer(n) => *stored = Stored::Int(n),
                    ValueRef::Real(x) => *stored = Stored::Float(x),
                    ValueRef::Text(text) => *stored = Stored::Text(text),
                    ValueRef::Blob(_) => *stored = Stored::Other,
                }
            }
            self.scanner.glance(&self.stored)
        }
    }

    /// # Safety
    /// As for [`Feed::glance`].
    #[inline(never)]
    unsafe fn take(&mut self, values: &[*mut ffi::sqlite3_value]) {
        if self.row.len() < values.len() {
            self.row.resize(values.len(), Value::Null);
        }
        for (value, target) in values.iter().zip(&mut self.row) {
            // SAFETY: the caller's promise.
            value::read_cell(unsafe { value::borrow(*value) }, target);
        }
        match self.scanner.take(&mut self.row) {
            Ok(true) => {}
            outcome => self.outcome = Some(outcome.map(drop)),
        }
    }
}

unsafe extern "C" fn step(
    context: *mut ffi::sqlite3_context,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) {
    // SAFETY: SQLite passes `count` values. The pointer is null, or to the feed in a frame of
    // `during` below this one, and while it is used here no nested call can find it.
    FEED.with(|current| unsafe {
        let pointer = current.replace(null_mut());
        let goes_on = (pointer.cast::<Feed>().as_mut().filter(|_| count > 0)).is_some_and(|feed| {
            let values = std::slice::from_raw_parts(values, count as usize);
            let taken = error::guard(|| {
                if !feed.glance(values) {
                    feed.take(values);
                }
                Ok(())
            });
            if taken.is_err() {
                feed.outcome = Some(taken);
            }
            feed.outcome.is_none()
        });
        current.set(pointer);
        if !goes_on {
            ffi::sqlite3_result_error(
                context,
                c"_wr_feed serves only Windrow's own scans".as_ptr(),
                -1,
            );
        }
    });
}

extern "C" fn finish(_: *mut ffi::sqlite3_context) {}
