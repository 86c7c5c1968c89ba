//! How the functions that choose one of their values compare them.

use std::mem::discriminant;

use super::prelude::*;
use crate::base::exact;
use crate::base::time::DAY;

/// Whether `candidate` is to be kept over `holder`: it is the greater if `GREATEST` and else the
/// lesser, or it is the same value in a better form.
#[inline]
pub fn beats<const GREATEST: bool>(candidate: &Value, holder: &Value) -> bool {
    let order = candidate.order(holder);
    let order = if GREATEST { order.reverse() } else { order };
    order.then_with(|| candidate.order_of_forms(holder)).is_lt()
}

/// Refuses two values whose order would mean nothing, such as a number and a word.
#[inline]
pub fn check_comparable(a: &Value, b: &Value) -> Result<()> {
    match discriminant(a) == discriminant(b) {
        true => Ok(()),
        false => check_kinds(a, b),
    }
}

fn check_kinds(a: &Value, b: &Value) -> Result<()> {
    if kind(a) == kind(b) {
        return Ok(());
    }
    // In one order, so that the message does not depend on that of the rows.
    let (a, b) = (a.min(b), a.max(b));
    let message = format!(
        "cannot order a mix of {} ({}) and {} ({})",
        kind(a),
        a.quoted(),
        kind(b),
        b.quoted()
    );
    let hint = match b.as_text() {
        Some(text) if a.is_number() => {
            let cause = crate::base::imported::not_a_number(text, Default::default());
            cause.hint().unwrap_or_default().to_owned()
        }
        _ => "Give the values one type. A stray one may be a repeated header row.".to_owned(),
    };
    Err(Error::new(ErrorKind::WrongType, message).with_hint(hint))
}

fn kind(value: &Value) -> &'static str {
    match value {
        _ if value.is_number() => "numbers",
        Value::Date(_) | Value::Timestamp(_) | Value::Instant(_) => "times",
        Value::Text(_) | Value::Json(_) => "text",
        Value::Bool(_) => "booleans",
        Value::Bytes(_) => "bytes",
        Value::Uuid(_) => "UUIDs",
        _ => "other values",
    }
}

/// A date or a time without a zone as an instant, so that all kinds of time give one state.
#[inline]
pub fn as_instant(key: &Value) -> Option<i64> {
    match *key {
        Value::Timestamp(micros) => Some(micros),
        Value::Date(i32::MIN) => Some(i64::MIN),
        Value::Date(i32::MAX) => Some(i64::MAX),
        Value::Date(days) => DAY.checked_mul(days.into()),
        _ => None,
    }
}

/// An integer or a float as it is, and any other number as its nearest double.
#[inline]
pub fn binary_number(value: &Value) -> Result<Value> {
    match *value {
        Value::Int(n) => Ok(n.into()),
        _ => exact::float(value).map(Value::Float),
    }
}

/// Whether dropping a value frees memory.
#[inline]
pub fn owns_memory(value: &Value) -> bool {
    use Value::{Bool, Date, Float, Instant, Int, Null, Timestamp, Uuid};
    !matches!(
        value,
        Null | Bool(_) | Int(_) | Float(_) | Uuid(_) | Date(_) | Timestamp(_) | Instant(_)
    )
}
