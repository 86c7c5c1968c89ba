//! Values behind SQLite's pointers.

use std::ffi::{CStr, c_char, c_uint};
use std::slice;

use rusqlite::ffi;
use rusqlite::types::ValueRef;
use windrow_core::Value;

use crate::value::{stored, to_sql};

/// The subtype by which SQLite's JSON functions tell JSON from a string.
const JSON_SUBTYPE: c_uint = b'J' as c_uint;

/// Looks at a value without copying it.
///
/// # Safety
/// `value` stays valid and unchanged for `'a`.
#[inline(always)]
pub(super) unsafe fn borrow<'a>(value: *mut ffi::sqlite3_value) -> ValueRef<'a> {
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

/// Text, if it is UTF-8. For the short ASCII that most is, this is quicker than the general check.
#[inline]
pub fn utf8(bytes: &[u8]) -> Option<&str> {
    match bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        true => Some(unsafe { str::from_utf8_unchecked(bytes) }),
        false => str::from_utf8(bytes).ok(),
    }
}

/// # Safety
/// `text` is null or a C string.
pub(super) unsafe fn owned_text(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.map_or(String::new(), |text| text.to_string_lossy().into_owned())
}

/// Makes a value the result of a function.
///
/// # Safety
/// `context` is that of the running call.
pub(super) unsafe fn set_result(context: *mut ffi::sqlite3_context, value: &Value) {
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
