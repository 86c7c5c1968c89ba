//! SQLite's values to the core's and back.

use std::ffi::c_uint;
use std::slice;

use rusqlite::ffi;
use rusqlite::types::{ToSqlOutput, Value as Owned, ValueRef};
use windrow_core::base::memory;
use windrow_core::{Result, Value};

/// The subtype by which SQLite's JSON functions tell JSON from a string.
const JSON_SUBTYPE: c_uint = b'J' as c_uint;

/// Looks at a value without copying it.
///
/// # Safety
/// `value` stays valid and unchanged for `'a`.
#[inline(always)]
pub unsafe fn borrow<'a>(value: *mut ffi::sqlite3_value) -> ValueRef<'a> {
    // SAFETY: the caller's promise. The length is asked for after the bytes, which may convert
    // them, and an empty value may have no pointer.
    unsafe {
        let bytes = |start: *const u8| match start.is_null() {
            true => &[],
            false => slice::from_raw_parts(start, ffi::sqlite3_value_bytes(value) as usize),
        };
        // Ranges keep the compiler from making a jump table, which is slower than these branches.
        match ffi::sqlite3_value_type(value) {
            ..ffi::SQLITE_FLOAT => ValueRef::Integer(ffi::sqlite3_value_int64(value)),
            ffi::SQLITE_FLOAT => ValueRef::Real(ffi::sqlite3_value_double(value)),
            ffi::SQLITE_TEXT => ValueRef::Text(bytes(ffi::sqlite3_value_text(value))),
            ffi::SQLITE_NULL.. => ValueRef::Null,
            ffi::SQLITE_BLOB => ValueRef::Blob(bytes(ffi::sqlite3_value_blob(value).cast())),
        }
    }
}

/// As [`read`], for a cell of a query. Text that is not UTF-8 is left for the core to judge.
#[inline]
pub fn read_cell(value: ValueRef<'_>, target: &mut Value) {
    if let (Err(_), ValueRef::Text(bytes)) = (read(value, target), value) {
        *target = Value::malformed(bytes);
    }
}

/// Reads a value as it is stored into `target`, without allocating where it can.
#[inline]
pub fn read(value: ValueRef<'_>, target: &mut Value) -> Result<()> {
    match (value, &mut *target) {
        // A column mostly keeps its type, so there is seldom anything to drop.
        (ValueRef::Real(x), Value::Float(old)) => *old = x,
        (ValueRef::Integer(n), Value::Int(old)) => *old = n,
        (ValueRef::Real(x), _) => *target = Value::Float(x),
        (ValueRef::Integer(n), _) => *target = Value::Int(n),
        (ValueRef::Text(bytes), _) => target.set_text(text(bytes)?),
        (ValueRef::Blob(bytes), _) => {
            memory::admit(bytes.len());
            *target = Value::Bytes(bytes.into());
        }
        (ValueRef::Null, _) => *target = Value::Null,
    }
    Ok(())
}

/// A value as it is stored.
#[inline]
pub fn owned(value: ValueRef<'_>) -> Result<Value> {
    let mut owned = Value::Null;
    read(value, &mut owned).map(|()| owned)
}

/// SQLite's text, which it never checks, as UTF-8.
#[inline]
pub fn text(bytes: &[u8]) -> Result<&str> {
    memory::admit(bytes.len());
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        return Ok(unsafe { str::from_utf8_unchecked(bytes) });
    }
    str::from_utf8(bytes).map_err(|_| Value::malformed(bytes).not_utf8())
}

/// A value as SQLite stores it: a boolean is 0 or 1, NaN is NULL, and an array is JSON text.
#[inline]
pub fn to_sql(value: &Value) -> ToSqlOutput<'_> {
    ToSqlOutput::Borrowed(match value {
        Value::Null => ValueRef::Null,
        Value::Bool(flag) => ValueRef::Integer((*flag).into()),
        Value::Int(n) => ValueRef::Integer(*n),
        Value::Float(x) if x.is_nan() => ValueRef::Null,
        Value::Float(x) => ValueRef::Real(*x),
        Value::Numeric(digits) => match (digits.parse(), value.as_float()) {
            (Ok(whole), _) => ValueRef::Integer(whole),
            (_, Some(x)) if !x.is_nan() => ValueRef::Real(x),
            _ => ValueRef::Null,
        },
        Value::Bytes(bytes) => ValueRef::Blob(bytes),
        _ => match value.as_text() {
            Some(text) => ValueRef::Text(text.as_bytes()),
            None => return ToSqlOutput::Owned(Owned::Text(value.to_string())),
        },
    })
}

/// Looks at what [`to_sql`] gave.
#[inline]
pub fn stored<'a>(output: &'a ToSqlOutput) -> ValueRef<'a> {
    match output {
        ToSqlOutput::Borrowed(stored) => *stored,
        ToSqlOutput::Owned(owned) => owned.into(),
        _ => unreachable!("to_sql gives a value"),
    }
}

/// Makes a value the result of a function or of a virtual table's column.
///
/// # Safety
/// `context` is that of the running call.
#[inline]
pub unsafe fn set_result(context: *mut ffi::sqlite3_context, value: &Value) {
    let output = to_sql(value);
    let (copy, utf8) = (ffi::SQLITE_TRANSIENT(), ffi::SQLITE_UTF8 as u8);
    // SAFETY: the caller's promise; SQLite copies text and bytes before it returns.
    unsafe {
        match stored(&output) {
            ValueRef::Null => ffi::sqlite3_result_null(context),
            ValueRef::Integer(n) => ffi::sqlite3_result_int64(context, n),
            ValueRef::Real(x) => ffi::sqlite3_result_double(context, x),
            ValueRef::Text(text) => {
                let length = text.len() as u64;
                ffi::sqlite3_result_text64(context, text.as_ptr().cast(), length, copy, utf8);
            }
            ValueRef::Blob(bytes) => {
                ffi::sqlite3_result_blob64(
                    context,
                    bytes.as_ptr().cast(),
                    bytes.len() as u64,
                    copy,
                );
            }
        }
        if matches!(value, Value::Array(_) | Value::Json(_)) {
            ffi::sqlite3_result_subtype(context, JSON_SUBTYPE);
        }
    }
}
