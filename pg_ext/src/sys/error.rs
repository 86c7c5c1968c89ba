//! The core's errors and warnings as PostgreSQL reports, and the guard that keeps panics out of C.

use std::any::Any;
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null_mut;
use std::thread;

use pgrx::PgSqlErrorCode as Code;
use pgrx::pg_sys::panic::CaughtError;
use pgrx::pg_sys::{self, ErrorContextCallback, ErrorData};
use windrow_core::{Error, ErrorKind, Result};

use super::{memory, text};

unsafe extern "C-unwind" {
    // pgrx's binding would turn the report back into a panic, and mangle text that is not UTF-8.
    fn ThrowErrorData(report: *mut ErrorData);
    fn ReThrowError(report: *mut ErrorData) -> !;
}

thread_local! {
    /// PostgreSQL's latest `ERROR` under [`keeping_reports`], in a memory context of its own.
    static LATEST: Cell<*mut ErrorData> = const { Cell::new(null_mut()) };
}

/// Runs `body`, which may call a user's function, so that an `ERROR` reaches the client whole. pgrx
/// keeps only the message, the detail, the hint and the SQLSTATEs that it knows.
pub fn keeping_reports<R>(body: impl FnOnce() -> R) -> R {
    struct Restore(*mut ErrorContextCallback);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: these callbacks belong to frames that are still running.
            unsafe { pg_sys::error_context_stack = self.0 };
        }
    }
    // SAFETY: the callback leaves the stack before its frame ends, also by unwinding.
    unsafe {
        let outer = Restore(pg_sys::error_context_stack);
        let mut callback = ErrorContextCallback {
            previous: null_mut(),
            callback: Some(keep_report),
            arg: outer.0.cast(),
        };
        pg_sys::error_context_stack = &raw mut callback;
        body()
    }
}

/// Copies the report that is being made, after the `outer` callbacks have completed its context.
unsafe extern "C-unwind" fn keep_report(outer: *mut c_void) {
    // SAFETY: PostgreSQL calls this while it makes a report, and `outer` is its list of callbacks.
    // Nothing here has a destructor, and each copy is alone in its context.
    unsafe {
        // A position in a statement of ours would be shown in the caller's.
        pg_sys::panic::pgrx_extern_c_guard(|| pg_sys::errposition(0));
        let mut next = outer.cast::<ErrorContextCallback>();
        while let Some(entry) = next.as_ref() {
            entry.callback.inspect(|callback| callback(entry.arg));
            next = entry.previous;
        }
        if pg_sys::CritSectionCount > 0 {
            return;
        }
        pg_sys::panic::pgrx_extern_c_guard(|| {
            let home = memory::new_context(pg_sys::TopMemoryContext, c"Windrow error");
            let current = pg_sys::MemoryContextSwitchTo(home);
            let mut spare = pg_sys::CopyErrorData();
            pg_sys::MemoryContextSwitchTo(current);
            if (*spare).elevel == pg_sys::PGERROR as c_int {
                spare = LATEST.replace(spare);
            }
            if let Some(spare) = spare.as_ref() {
                pg_sys::MemoryContextDelete(spare.assoc_context);
            }
        });
    }
}

/// Keeps the latest report's detail and context out of any error that is raised in its place.
pub(super) fn forget_report() {
    // SAFETY: the report is alone in its context, and nothing else points to it.
    unsafe {
        if let Some(report) = LATEST.replace(null_mut()).as_ref() {
            pg_sys::MemoryContextDelete(report.assoc_context);
        }
    }
}

/// The kept report, if `is_it` knows its SQLSTATE, and its message as pgrx spells that.
fn kept(is_it: impl FnOnce(c_int, &str) -> bool) -> Option<ErrorData> {
    // SAFETY: the report lasts until the next one, and its message is null or a C string.
    unsafe {
        let report = LATEST
            .get()
            .as_ref()
            .filter(|kept| !kept.message.is_null())?;
        let message = CStr::from_ptr(report.message).to_string_lossy();
        is_it(report.sqlerrcode, &message).then_some(*report)
    }
}

/// The whole report of the `ERROR` that a panic carries.
fn kept_for(panic: &(dyn Any + Send)) -> Option<ErrorData> {
    let CaughtError::PostgresError(caught) = panic.downcast_ref()? else {
        return None;
    };
    kept(|_, message| message == caught.message())
}

/// Makes an error of an `ERROR` whose report was kept, after calling `on_caught`.
pub(super) fn catch_with<R>(
    body: impl FnOnce() -> Result<R>,
    on_caught: impl FnOnce(),
) -> Result<R> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let report = kept_for(&*panic).unwrap_or_else(|| resume_unwind(panic));
        on_caught();
        // SAFETY: the texts of a report are C strings, and only the hint may be null.
        let (message, hint) = unsafe {
            let hint = (!report.hint.is_null()).then(|| CStr::from_ptr(report.hint).to_owned());
            (CStr::from_ptr(report.message).to_owned(), hint)
        };
        let error = Error::new(
            ErrorKind::Engine(report.sqlerrcode),
            text::decode(message.to_bytes())?,
        );
        match hint {
            Some(hint) => Err(error.with_hint(text::decode(hint.to_bytes())?)),
            None => Err(error),
        }
    })
}

/// Runs `body` under [`keeping_reports`], and raises any `ERROR` in it again in other words. Unlike
/// [`catch_with`] it serves within a query, which must not go on.
pub fn rewording<R>(
    body: impl FnOnce() -> Result<R>,
    reword: impl FnOnce(Error) -> Error,
) -> Result<R> {
    let mut is_caught = false;
    let error = match catch_with(body, || is_caught = true) {
        Err(error) if is_caught => reword(error),
        outcome => return outcome,
    };
    let mut ours = report(pg_sys::PGERROR, sqlstate(error.kind()), &error);
    if let Some(caught) = kept(|code, _| code == ours.sqlerrcode) {
        (ours.detail, ours.context) = (caught.detail, caught.context);
    }
    // SAFETY: the report is complete, and its texts are copied before the kept one is replaced.
    unsafe { pg_sys::ThrowErrorData(&raw mut ours) };
    unreachable!("an ERROR does not return")
}

/// Runs the body of a function that PostgreSQL calls. An error or a panic becomes an `ERROR`.
///
/// # Safety
/// The caller is an `extern "C-unwind"` function that holds nothing with a destructor, because
/// an `ERROR` leaves by `longjmp`.
#[inline]
pub(super) unsafe fn guard<R>(body: impl FnOnce() -> Result<R>) -> R {
    // pgrx's own guard is never inlined, which costs a sum a twentieth of its time.
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(result)) => result,
        // SAFETY: the caller's promise.
        Ok(Err(error)) => unsafe { raise(Ok(error)) },
        // SAFETY: the caller's promise.
        Err(panic) => unsafe { raise(Err(panic)) },
    }
}

/// Raises an error, or has pgrx raise a panic, which may be PostgreSQL's own error on its way out.
///
/// # Safety
/// As for [`guard`].
#[cold]
unsafe fn raise(failure: thread::Result<Error>) -> ! {
    // The core unwinds with its error when it is out of memory.
    let failure = failure.or_else(|panic| panic.downcast().map(|error| *error));
    let prepare = || match failure {
        Ok(error) => {
            let ours = report(pg_sys::PGERROR, sqlstate(error.kind()), &error);
            let caught = kept(|code, _| error.kind() == ErrorKind::Engine(code));
            let reworded = |caught| ErrorData {
                message: ours.message,
                hint: ours.hint,
                // The user did not write the statement that these point into.
                internalpos: 0,
                internalquery: null_mut(),
                ..caught
            };
            (caught.map_or(ours, reworded), caught.is_some())
        }
        Err(panic) => (
            kept_for(&*panic).unwrap_or_else(|| resume_unwind(panic)),
            true,
        ),
    };
    // SAFETY: the caller's promise; the error has been dropped, and its texts are palloc'd.
    unsafe {
        let (mut report, has_context) = pg_sys::panic::pgrx_extern_c_guard(prepare);
        match has_context {
            true => ReThrowError(&raw mut report),
            false => ThrowErrorData(&raw mut report),
        }
    }
    unreachable!("an ERROR does not return")
}

/// Raises a `WARNING` with the message and hint of `warning`.
pub fn warn(warning: &Error) {
    let mut report = report(pg_sys::WARNING, Code::ERRCODE_WARNING as i32, warning);
    // SAFETY: the report is complete, and a warning returns.
    unsafe { pg_sys::ThrowErrorData(&raw mut report) }
}

#[cold]
fn report(level: u32, sqlstate: i32, error: &Error) -> ErrorData {
    let printable = |text: &str| text::to_c_string(&text.replace('\0', "\\0")).unwrap_or_default();
    ErrorData {
        elevel: level as c_int,
        sqlerrcode: sqlstate,
        message: printable(error.message()),
        hint: error.hint().map(printable).unwrap_or_default(),
        ..ErrorData::default()
    }
}

fn sqlstate(kind: ErrorKind) -> i32 {
    let code = match kind {
        ErrorKind::InvalidArgument => Code::ERRCODE_INVALID_PARAMETER_VALUE,
        ErrorKind::InvalidText => Code::ERRCODE_INVALID_TEXT_REPRESENTATION,
        ErrorKind::InvalidTime => Code::ERRCODE_INVALID_DATETIME_FORMAT,
        ErrorKind::TimeOutOfRange => Code::ERRCODE_DATETIME_FIELD_OVERFLOW,
        ErrorKind::OutOfRange => Code::ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
        ErrorKind::WrongType => Code::ERRCODE_DATATYPE_MISMATCH,
        ErrorKind::BadRow => Code::ERRCODE_DATA_EXCEPTION,
        ErrorKind::Corrupt => Code::ERRCODE_INVALID_BINARY_REPRESENTATION,
        ErrorKind::Unsupported => Code::ERRCODE_FEATURE_NOT_SUPPORTED,
        ErrorKind::Limit => Code::ERRCODE_PROGRAM_LIMIT_EXCEEDED,
        ErrorKind::Windowing => Code::ERRCODE_WINDOWING_ERROR,
        ErrorKind::NoSuchTable => Code::ERRCODE_UNDEFINED_TABLE,
        ErrorKind::NoSuchColumn => Code::ERRCODE_UNDEFINED_COLUMN,
        ErrorKind::AlreadyExists => Code::ERRCODE_DUPLICATE_TABLE,
        ErrorKind::WrongObject => Code::ERRCODE_WRONG_OBJECT_TYPE,
        ErrorKind::InUse => Code::ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
        ErrorKind::NotPermitted => Code::ERRCODE_INSUFFICIENT_PRIVILEGE,
        ErrorKind::OutOfMemory => Code::ERRCODE_OUT_OF_MEMORY,
        ErrorKind::Io => Code::ERRCODE_IO_ERROR,
        ErrorKind::Engine(sqlstate) => return sqlstate,
        _ => Code::ERRCODE_INTERNAL_ERROR,
    };
    code as i32
}
