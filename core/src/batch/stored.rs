//! A row where the database has it.

use crate::Value;
use crate::base::Decimal;

/// A value where the database has it, uncopied.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Stored<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A `numeric` of few digits.
    Decimal(Decimal),
    Instant(i64),
    Timestamp(i64),
    /// Text in the database's encoding, not yet checked.
    Text(&'a [u8]),
    Uuid(&'a [u8; 16]),
    /// Anything that would cost more to look at.
    Other,
}

/// A row where the database has it.
pub trait StoredRow {
    /// The value in one of the query's columns.
    fn get(&self, column: usize) -> Stored<'_>;

    /// May bring an address into the processor's cache, which the core cannot without `unsafe`. It need
    /// not be valid.
    #[inline(always)]
    fn prefetch(_address: *const i64)
    where
        Self: Sized,
    {
    }
}

impl<'a> Stored<'a> {
    #[inline(always)]
    pub(super) fn of(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Int(n) => Self::Int(*n),
            Value::Float(x) => Self::Float(*x),
            Value::Instant(micros) => Self::Instant(*micros),
            Value::Text(text) => Self::Text(text.as_bytes()),
            Value::Uuid(bytes) => Self::Uuid(bytes),
            _ => Self::Other,
        }
    }

    /// Makes `target` this value, unless that takes the database's help.
    #[inline]
    pub(super) fn copy_to(self, target: &mut Value) -> Option<()> {
        *target = match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(flag),
            Self::Int(n) => Value::Int(n),
            Self::Float(x) => Value::Float(x),
            Self::Decimal(decimal) => decimal.into(),
            Self::Instant(micros) => Value::Instant(micros),
            Self::Timestamp(micros) => Value::Timestamp(micros),
            Self::Uuid(bytes) => Value::Uuid(*bytes),
            // Only ASCII means the same in every database's encoding.
            Self::Text(text) if text.is_ascii() => {
                crate::base::memory::admit(text.len());
                target.set_text(str::from_utf8(text).ok()?);
                return Some(());
            }
            Self::Text(_) | Self::Other => return None,
        };
        Some(())
    }
}

impl StoredRow for Vec<Value> {
    fn get(&self, column: usize) -> Stored<'_> {
        Stored::of(&self[column])
    }
}
