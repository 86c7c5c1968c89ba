//! Look-ups in the system catalogs. Each takes any OID.

use std::ffi::c_char;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, Oid};
use windrow_core::{Error, ErrorKind, Result};

use super::text;

pub(super) fn valid(oid: Oid) -> Option<Oid> {
    (oid != Oid::INVALID).then_some(oid)
}

/// # Safety
/// `look_up` takes any OID, and gives null or a palloc'd C string.
unsafe fn name(look_up: unsafe fn(Oid) -> *mut c_char, oid: Oid) -> Result<String> {
    let gone = "a table or view that it needs no longer exists";
    // SAFETY: the caller's promise.
    unsafe {
        match look_up(oid) {
            name if name.is_null() => Err(Error::new(ErrorKind::NoSuchTable, gone)),
            name => text::take_c_string(name),
        }
    }
}

pub fn function_name(function: Oid) -> Result<String> {
    // SAFETY: it is such a look-up.
    unsafe { name(pg_sys::get_func_name, function) }
}

/// The relation that a name means on the search path.
pub fn find_relation(written: &str) -> Result<Option<Oid>> {
    let (lock, flags) = (pg_sys::NoLock as i32, pg_sys::RVROption::RVR_MISSING_OK);
    // SAFETY: the name is valid, and the callback is optional.
    Ok(valid(unsafe {
        pg_sys::RangeVarGetRelidExtended(range_var(written)?, lock, flags, None, null_mut())
    }))
}

fn range_var(written: &str) -> Result<*mut pg_sys::RangeVar> {
    let written = text::varlena(&text::encode(written)?)?;
    // SAFETY: the first takes text, and the second its list; both raise an error for a bad name.
    Ok(unsafe {
        pg_sys::makeRangeVarFromNameList(pg_sys::textToQualifiedNameList(written.cast_mut_ptr()))
    })
}

/// The type of an array type's elements.
pub fn element_type(array: Oid) -> Option<Oid> {
    // SAFETY: it takes any OID.
    valid(unsafe { pg_sys::get_element_type(array) })
}

/// Whether an operator is the equality of a b-tree operator class, and its collation, if it has one,
/// takes only the same bytes for equal.
pub fn is_equality(operator: Oid, input: Oid, collation: Oid) -> bool {
    // SAFETY: the first takes any OIDs, and the second raises an error for a missing collation.
    unsafe {
        pg_sys::op_mergejoinable(operator, input)
            && valid(collation).is_none_or(|oid| pg_sys::get_collation_isdeterministic(oid))
    }
}

pub fn database_is_utf8() -> bool {
    // SAFETY: it only reads a setting.
    unsafe { pg_sys::GetDatabaseEncoding() == pg_sys::pg_enc::PG_UTF8 as i32 }
}
