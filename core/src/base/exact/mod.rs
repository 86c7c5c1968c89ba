//! Exact arithmetic: sums that lose nothing, and one correct rounding at the end.
//!
//! Every double is an integer times a power of two, and so is any sum or product of doubles. An
//! [`ExactSum`] adds such terms, a [`Dyadic`] is its total, and a [`Ratio`] of two is rounded once.

mod dyadic;
mod fractions;
mod moments;
mod ratio;
mod register;
mod spill;
mod sum;
mod totals;
mod vectorised;

pub use dyadic::Dyadic;
pub use fractions::Fractions;
pub use moments::{MomentTotals, Moments};
pub use ratio::{Ratio, nearest_integer};
pub use sum::{ExactSum, NonFinite, ProductSum};
pub(crate) use totals::{FLOAT_SLACK, totals};
pub(crate) use vectorised::{float_totals, ordered};

use crate::base::imported;
use crate::{Error, ErrorKind, Result, Value};

/// A number, taken apart for exact arithmetic.
#[derive(Clone, Copy, Debug)]
pub enum Term {
    /// `significand * 2^exponent`.
    Finite {
        /// Any integer.
        significand: i64,
        /// The power of two.
        exponent: i32,
    },
    /// An infinity or NaN.
    NonFinite(f64),
}

impl From<f64> for Term {
    #[inline]
    fn from(x: f64) -> Self {
        const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
        let bits = x.to_bits() as i64;
        let biased = (bits >> FRACTION_BITS) as i32 & 0x7ff;
        if biased == 0x7ff {
            return Self::NonFinite(x);
        }
        let hidden_bit = i64::from(biased != 0) << FRACTION_BITS;
        let magnitude = bits & ((1 << FRACTION_BITS) - 1) | hidden_bit;
        // All ones for a negative number, whose magnitude it then negates without a branch.
        let sign = bits >> 63;
        Self::Finite {
            significand: (magnitude ^ sign) - sign,
            exponent: biased.max(1) - 1075,
        }
    }
}

impl From<i64> for Term {
    #[inline]
    fn from(significand: i64) -> Self {
        Self::Finite {
            significand,
            exponent: 0,
        }
    }
}

impl Term {
    /// The significand and the exponent, if it has them.
    #[inline]
    pub fn finite(self) -> Option<(i64, i32)> {
        match self {
            Self::Finite {
                significand,
                exponent,
            } => Some((significand, exponent)),
            Self::NonFinite(_) => None,
        }
    }

    /// An integer or a float exactly, and a `numeric` as its nearest double.
    ///
    /// # Errors
    /// If the value is no number.
    #[inline]
    pub fn of(value: &Value) -> Result<Self> {
        match value {
            Value::Float(x) => Ok((*x).into()),
            Value::Int(n) => Ok((*n).into()),
            _ => float(value).map(Self::from),
        }
    }
}

/// The double nearest to a number.
///
/// # Errors
/// If the value is no number.
#[inline(always)]
pub fn float(value: &Value) -> Result<f64> {
    match value {
        Value::Float(x) => Ok(*x),
        _ => float_of_other(value),
    }
}

fn float_of_other(value: &Value) -> Result<f64> {
    value.as_float().ok_or_else(|| match value.as_text() {
        Some(text) => imported::not_a_number(text, imported::DecimalMark::Point),
        None => Error::new(
            ErrorKind::WrongType,
            format!("{} is not a number", value.quoted()),
        ),
    })
}
