//! The core's errors and warnings as PostgreSQL reports, and the guard that keeps panics out of C.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread;

use pgrx::{PgSqlErrorCode as Code, pg_sys};
use windrow_core::{Error, ErrorKind, Result};

use crate::text;

unsafe extern "C-unwind" {
    // pgrx's binding would turn the report back into a panic, and mangle text that is not UTF-8.
    fn ThrowErrorData(report: *mut pg_sys::ErrorData);
}

/// Runs the body of a function that PostgreSQL calls. An error or a panic becomes an `ERROR`.
///
/// # Safety
/// The caller is an `extern "C-unwind"` function that holds nothing with a destructor, because
/// an `ERROR` leaves by `longjmp`.
#[inline]
pub unsafe fn guard<R>(body: impl FnOnce() -> Result<R>) -> R {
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
        Ok(error) => report(pg_sys::PGERROR, sqlstate(error.kind()), &error),
        Err(panic) => resume_unwind(panic),
    };
    // SAFETY: the caller's promise; the error has been dropped, and its report is palloc'd.
    unsafe { ThrowErrorData(pg_sys::panic::pgrx_extern_c_guard(prepare)) };
    unreachable!("an ERROR does not return")
}

/// Raises a `WARNING` with the message and hint of `warning`.
pub fn warn(warning: &Error) {
    let report = report(pg_sys::WARNING, Code::ERRCODE_WARNING as i32, warning);
    // SAFETY: the report is complete, and a warning returns.
    unsafe { pg_sys::ThrowErrorData(report) }
}

#[cold]
fn report(level: u32, sqlstate: i32, error: &Error) -> *mut pg_sys::ErrorData {
    let printable = |text: &str| text::to_c_string(&text.replace('\0', "\\0")).unwrap_or_default();
    // SAFETY: all zeros are a valid, empty `ErrorData`.
    let report: &mut pg_sys::ErrorData =
        unsafe { &mut *pg_sys::palloc0(size_of::<pg_sys::ErrorData>()).cast() };
    report.elevel = level as i32;
    report.sqlerrcode = sqlstate;
    report.message = printable(error.message());
    report.hint = error.hint().map(printable).unwrap_or_default();
    report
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
