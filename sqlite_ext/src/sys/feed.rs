//! Feeds a long scan's rows to the core through an aggregate function. SQLite then never leaves its
//! inner loop, which costs far less for each row than stepping a statement.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::null_mut;

use rusqlite::ffi;
use rusqlite::types::ValueRef;
use windrow_core::batch::Appender;
use windrow_core::host::{Scanner, Stored, StoredRow};
use windrow_core::{Error, ErrorKind, Result, Value};

use super::Connection;
use super::value::borrow;
use crate::{error, value};

pub const FUNCTION: &str = "_wr_feed";
/// A scalar function that feeds all its arguments but the first, and says whether no more are wanted.
pub const ONE_ROW: &str = "_wr_take";

struct Feed<'a> {
    scanner: *mut (dyn Scanner + 'a),
    /// The scanner's, which is asked for again whenever that has been at work.
    appender: Option<Appender<'a>>,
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
    let functions = [
        (c"_wr_feed", None, Some(step as _), Some(finish as _)),
        (c"_wr_take", Some(take_one as _), None, None),
    ];
    for (name, call, step, finish) in functions {
        // SAFETY: the name is a C string, and the callbacks take no user data.
        let code = unsafe {
            let (db, name, data) = (db.handle(), name.as_ptr(), null_mut());
            ffi::sqlite3_create_function_v2(db, name, -1, flags, data, call, step, finish, None)
        };
        if code != ffi::SQLITE_OK {
            let message = format!("could not register {name:?}");
            return Err(Error::new(ErrorKind::Engine(code), message));
        }
    }
    Ok(())
}

/// Gives `scanner` the rows that [`FUNCTION`] or [`ONE_ROW`] is called for while `query` runs.
pub fn during(scanner: &mut dyn Scanner, query: impl FnOnce() -> Result<()>) -> Result<()> {
    let scanner = std::ptr::from_mut(scanner);
    let mut feed = Feed {
        scanner,
        // SAFETY: the scanner is lent for this call, and only `Feed::take` uses it.
        appender: unsafe { (*scanner).appender() },
        row: Vec::new(),
        outcome: None,
    };
    let outer = FEED.replace((&raw mut feed).cast());
    let ran = error::guard(query);
    FEED.set(outer);
    feed.outcome.unwrap_or(ran)
}

/// The arguments of the running call.
struct Arguments<'a>(&'a [*mut ffi::sqlite3_value]);

impl Arguments<'_> {
    #[inline(always)]
    fn raw(&self, column: usize) -> ValueRef<'_> {
        // SAFETY: `step` makes this of its arguments, which last for the call.
        unsafe { borrow(self.0[column]) }
    }
}

impl StoredRow for Arguments<'_> {
    #[inline(always)]
    fn get(&self, column: usize) -> Stored<'_> {
        value::in_place(self.raw(column))
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn prefetch(address: *const i64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every such processor has the instruction, and it takes any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
}

impl Feed<'_> {
    /// Gives the scanner a row as values.
    #[inline(never)]
    fn take(&mut self, arguments: &Arguments) {
        let width = arguments.0.len();
        if self.row.len() < width {
            self.row.resize(width, Value::Null);
        }
        for (column, target) in self.row[..width].iter_mut().enumerate() {
            value::read_cell(arguments.raw(column), target);
        }
        self.appender = None;
        // SAFETY: `during` has the scanner on loan, and what borrowed from it is gone.
        let scanner = unsafe { &mut *self.scanner };
        // The scanner may run SQL, which must not find this feed.
        let this = FEED.replace(null_mut());
        let goes_on = error::guard(|| scanner.take(&mut self.row));
        FEED.set(this);
        self.appender = scanner.appender();
        if goes_on != Ok(true) {
            self.outcome = Some(goes_on.map(drop));
        }
    }
}

unsafe extern "C" fn step(
    context: *mut ffi::sqlite3_context,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) {
    // SAFETY: the pointer is null, or to the feed in a frame of `during` below this one, which no
    // other call is using.
    let feed = unsafe { FEED.get().cast::<Feed>().as_mut() };
    if let Some(feed) = feed.filter(|_| count > 0) {
        // SAFETY: SQLite passes `count` values.
        let arguments = Arguments(unsafe { std::slice::from_raw_parts(values, count as usize) });
        let taken = error::guard(|| {
            if !(feed.appender.as_mut()).is_some_and(|appender| appender.append(&arguments)) {
                feed.take(&arguments);
            }
            Ok(())
        });
        match taken {
            Ok(()) if feed.outcome.is_none() => return,
            Ok(()) => {}
            Err(error) => feed.outcome = Some(Err(error)),
        }
    }
    let refusal = c"_wr_feed serves only Windrow's own scans";
    // SAFETY: the context is that of this call, and SQLite copies the text.
    unsafe { ffi::sqlite3_result_error(context, refusal.as_ptr(), -1) }
}

unsafe extern "C" fn take_one(
    context: *mut ffi::sqlite3_context,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) {
    // SAFETY: as in `step`.
    unsafe {
        let Some(feed) = FEED.get().cast::<Feed>().as_mut().filter(|_| count > 0) else {
            let refusal = c"_wr_take serves only Windrow's own queries";
            return ffi::sqlite3_result_error(context, refusal.as_ptr(), -1);
        };
        let arguments = Arguments(&std::slice::from_raw_parts(values, count as usize)[1..]);
        let take = || {
            if feed.outcome.is_none() {
                feed.take(&arguments);
            }
            Ok(())
        };
        if let Err(error) = error::guard(take) {
            feed.outcome = Some(Err(error));
        }
        ffi::sqlite3_result_int(context, feed.outcome.is_some().into());
    }
}

extern "C" fn finish(_: *mut ffi::sqlite3_context) {}
