//! The values that cross between an engine and the core.

mod malformed;
mod order;
mod print;

use std::cmp::Ordering;
use std::fmt::Debug;

pub(crate) use print::shortened;

use crate::Result;

/// One SQL value.
///
/// `Ord` and `Eq` tell the forms of one value apart, such as `0` and `-0.0`, and put the form to
/// keep first. [`Value::order`] compares by value alone.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Value {
    /// SQL's NULL.
    #[default]
    Null,
    /// True or false.
    Bool(bool),
    /// An integer of any width.
    Int(i64),
    /// A float of any width.
    Float(f64),
    /// PostgreSQL's `numeric`, as it prints: plain digits, `NaN`, `Infinity` or `-Infinity`.
    Numeric(Box<str>),
    /// Text.
    Text(String),
    /// Imported text that spells a number: it orders as the number and is returned as the text.
    Spelled(Box<Spelled>),
    /// Bytes.
    Bytes(Box<[u8]>),
    /// A UUID.
    Uuid([u8; 16]),
    /// Days since 1970-01-01. The least and greatest `i32` are PostgreSQL's infinities.
    Date(i32),
    /// Microseconds since 1970-01-01 on a clock with no zone, with infinities as for `Date`.
    Timestamp(i64),
    /// Microseconds since 1970-01-01 UTC, with infinities as for `Date`.
    Instant(i64),
    /// An array that Windrow made or took apart.
    Array(Box<[Value]>),
    /// JSON text that Windrow made.
    Json(Box<str>),
    /// A value of a type that only the engine knows.
    Foreign(Box<Foreign>),
}

/// Text together with the number that it spells.
#[derive(Clone, Debug)]
pub struct Spelled {
    /// The text as it is stored.
    pub text: String,
    /// A [`Value::Int`] or [`Value::Float`].
    pub number: Value,
}

/// The engine's own bytes for a value.
#[derive(Clone, Debug)]
pub struct Foreign {
    /// What the bytes mean.
    pub kind: &'static dyn ForeignType,
    /// The bytes, which mean nothing outside this database.
    pub bytes: Box<[u8]>,
}

/// What the core needs to know of a type that only the engine knows.
pub trait ForeignType: Debug {
    /// A name by which the engine finds the type again, also after dump and restore.
    fn name(&self) -> &str;
    /// Compares two values, or gives `None` if the type has no order.
    fn compare(&self, a: &[u8], b: &[u8]) -> Option<Ordering>;
    /// A value as text that the engine reads back whole.
    fn text(&self, bytes: &[u8]) -> String;
    /// The elements of a value, or `None` if the type is no array.
    ///
    /// # Errors
    /// If an element cannot be converted.
    fn elements(&self, bytes: &[u8]) -> Result<Option<Vec<Value>>>;
}

impl Value {
    /// Whether this is NULL.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether this is the boolean true.
    #[inline]
    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// Whether this orders among the numbers.
    #[inline]
    pub fn is_number(&self) -> bool {
        matches!(
            self,
            Self::Int(_) | Self::Float(_) | Self::Numeric(_) | Self::Spelled(_)
        )
    }

    /// The double nearest to a number.
    #[inline]
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(x) => Some(*x),
            Self::Int(n) => Some(*n as f64),
            Self::Numeric(digits) => digits.parse().ok(),
            Self::Spelled(spelled) => spelled.number.as_float(),
            _ => None,
        }
    }

    /// The integer that a float is equal to, if there is one.
    pub(crate) fn equal_integer(&self) -> Option<Self> {
        match self {
            Self::Float(x) => Some(Self::Int(*x as i64)).filter(|whole| whole.order(self).is_eq()),
            _ => None,
        }
    }

    /// The text of a value that SQL sees as text.
    #[inline]
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Spelled(spelled) => Some(&spelled.text),
            Self::Json(json) => Some(json),
            _ => None,
        }
    }

    /// About how many bytes the value takes, with all that it owns.
    pub(crate) fn size(&self) -> usize {
        const BLOCK: usize = 32;
        size_of::<Self>()
            + match self {
                Self::Text(text) => BLOCK + text.len(),
                Self::Numeric(text) | Self::Json(text) => BLOCK + text.len(),
                Self::Bytes(bytes) => BLOCK + bytes.len(),
                Self::Spelled(spelled) => 3 * BLOCK + spelled.text.len(),
                Self::Foreign(foreign) => 3 * BLOCK + foreign.bytes.len(),
                Self::Array(elements) => BLOCK + elements.iter().map(Self::size).sum::<usize>(),
                _ => 0,
            }
    }

    /// Becomes `text`, in the buffer that it already has if it can.
    #[inline]
    pub fn set_text(&mut self, text: &str) {
        match self {
            Self::Text(buffer) => text.clone_into(buffer),
            _ => *self = Self::Text(text.to_owned()),
        }
    }

    /// Becomes a copy of `other`, without allocating where it can.
    #[inline(always)]
    pub fn set(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Null, Self::Null) => {}
            (Self::Null, Self::Float(x)) => *self = Self::Float(*x),
            (Self::Null, Self::Instant(micros)) => *self = Self::Instant(*micros),
            (Self::Float(this), Self::Float(x)) => *this = *x,
            (Self::Int(this), Self::Int(n)) | (Self::Instant(this), Self::Instant(n)) => *this = *n,
            _ => self.set_any(other),
        }
    }

    fn set_any(&mut self, other: &Self) {
        match other {
            Self::Text(text) => self.set_text(text),
            _ => *self = other.clone(),
        }
    }
}

impl From<i64> for Value {
    #[inline]
    fn from(n: i64) -> Self {
        Self::Int(n)
    }
}

impl From<f64> for Value {
    #[inline]
    fn from(x: f64) -> Self {
        Self::Float(x)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
