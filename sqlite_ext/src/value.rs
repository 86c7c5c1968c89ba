//! SQLite's values to the core's and back.

use rusqlite::types::{ToSqlOutput, Value as Owned, ValueRef};
use windrow_core::base::memory;
use windrow_core::host::Stored;
use windrow_core::{Result, Value};

use crate::sys;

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

/// A value where SQLite has it.
#[inline(always)]
pub fn in_place(value: ValueRef<'_>) -> Stored<'_> {
    match value {
        ValueRef::Null => Stored::Null,
        ValueRef::Integer(n) => Stored::Int(n),
        ValueRef::Real(x) => Stored::Float(x),
        ValueRef::Text(text) => Stored::Text(text),
        ValueRef::Blob(_) => Stored::Other,
    }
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
    sys::utf8(bytes).ok_or_else(|| Value::malformed(bytes).not_utf8())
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
