//! Correct rounding of a quotient and of its square root.
//!
//! Both take two bits more than a double has, and note whether anything was left over. That is
//! all that rounding to nearest can depend on.

use ethnum::U256;
use num_bigint::{BigInt, BigUint};
use num_integer::Integer as _;

use super::Dyadic;
use super::dyadic::Integer;
use super::register::bit_length;
use crate::{Error, ErrorKind, Result, Value};

const DIGITS: i32 = f64::MANTISSA_DIGITS as i32;
const GUARDED_DIGITS: i32 = DIGITS + 2;
const LEAST_EXPONENT: i32 = -1074;

/// One exact number over another that is above 0.
#[derive(Clone, Debug)]
pub struct Ratio {
    numerator: Dyadic,
    denominator: Dyadic,
}

/// The leading digits of a magnitude: it is `digits * 2^exponent`, or a little more if `inexact`.
struct Leading {
    digits: u128,
    exponent: i32,
    inexact: bool,
}

impl Ratio {
    /// `denominator` must be above 0.
    #[inline]
    pub fn new(numerator: Dyadic, denominator: Dyadic) -> Self {
        debug_assert!(!denominator.is_zero() && !denominator.is_negative());
        Self {
            numerator,
            denominator,
        }
    }

    /// The nearest double, ties to even.
    #[inline]
    pub fn to_f64(&self) -> f64 {
        if self.numerator.is_zero() {
            return 0.0;
        }
        let magnitude = self.leading(GUARDED_DIGITS).round();
        if self.numerator.is_negative() {
            -magnitude
        } else {
            magnitude
        }
    }

    /// The double nearest to the square root of the magnitude.
    #[inline]
    pub fn sqrt_to_f64(&self) -> f64 {
        if self.numerator.is_zero() {
            return 0.0;
        }
        let square = self.leading(2 * GUARDED_DIGITS);
        let root = integer_root(square.digits);
        let root = Leading {
            digits: root,
            exponent: square.exponent / 2,
            inexact: square.inexact || root * root != square.digits,
        };
        root.round()
    }

    /// The nearest integer, ties to even.
    ///
    /// # Errors
    /// If it does not fit in 64 bits.
    pub fn to_integer(&self) -> Result<Value> {
        settle(self.to_f64(), || {
            let (numerator, denominator) = self.whole_terms();
            let (twice, rest) = (numerator * 2u8).div_rem(&denominator);
            let magnitude = halve(twice, rest != BigUint::ZERO);
            if self.numerator.is_negative() {
                -magnitude
            } else {
                magnitude
            }
        })
    }

    /// The integer nearest to the square root of the magnitude, ties to even.
    ///
    /// # Errors
    /// If it does not fit in 64 bits.
    pub fn sqrt_to_integer(&self) -> Result<Value> {
        settle(self.sqrt_to_f64(), || {
            let (numerator, denominator) = self.whole_terms();
            let (square, rest) = (numerator * 4u8).div_rem(&denominator);
            let twice = square.sqrt();
            let inexact = rest != BigUint::ZERO || &twice * &twice != square;
            halve(twice, inexact)
        })
    }

    /// Two integers whose quotient is the magnitude.
    fn whole_terms(&self) -> (BigUint, BigUint) {
        let (numerator, up) = self.numerator.to_big();
        let (denominator, down) = self.denominator.to_big();
        let least = up.min(down);
        (
            numerator.magnitude() << (up - least),
            denominator.magnitude() << (down - least),
        )
    }

    /// At least `wanted` digits of the magnitude, and at most two more, with an even exponent.
    #[inline]
    fn leading(&self, wanted: i32) -> Leading {
        let (Integer::Small(numerator), Integer::Small(denominator)) =
            (&self.numerator.integer, &self.denominator.integer)
        else {
            return self.leading_of_big(wanted);
        };
        let denominator_bits = bit_length(*denominator);
        if denominator_bits > 128 {
            return self.leading_of_big(wanted);
        }
        let scale = self.numerator.exponent - self.denominator.exponent;
        let exponent = (scale + bit_length(*numerator) - denominator_bits - wanted) & !1;
        let (numerator, shift) = (numerator.unsigned_abs(), scale - exponent);
        let (scaled, cut) = match shift {
            0.. => (numerator << shift, false),
            _ => (
                numerator >> -shift,
                (numerator.trailing_zeros() as i32) < -shift,
            ),
        };
        let (digits, rest) = match denominator.as_u256() {
            U256::ONE => (scaled, U256::ZERO),
            denominator => scaled.div_rem(denominator),
        };
        Leading {
            digits: digits.as_u128(),
            exponent,
            inexact: cut || rest != 0,
        }
    }

    #[cold]
    fn leading_of_big(&self, wanted: i32) -> Leading {
        let (numerator, denominator) = self.whole_terms();
        let exponent = (numerator.bits() as i32 - denominator.bits() as i32 - wanted) & !1;
        let (numerator, denominator) = (
            numerator << (-exponent).max(0),
            denominator << exponent.max(0),
        );
        let (digits, rest) = numerator.div_rem(&denominator);
        Leading {
            digits: digits
                .try_into()
                .expect("at most two digits more than wanted"),
            exponent,
            inexact: rest != BigUint::ZERO,
        }
    }
}

impl Leading {
    /// Needs between 55 and 63 digits.
    #[inline]
    fn round(&self) -> f64 {
        let digits = self.digits as u64;
        let top = self.exponent + (u64::BITS - digits.leading_zeros()) as i32;
        if top > f64::MAX_EXP {
            return f64::INFINITY;
        }
        if top < LEAST_EXPONENT {
            return 0.0;
        }
        let unit = (top - DIGITS).max(LEAST_EXPONENT);
        let dropped = unit - self.exponent;
        let (kept, rest) = (digits >> dropped, digits & ((1 << dropped) - 1));
        let half = 1 << (dropped - 1);
        let up = (rest > half) | ((rest == half) & (self.inexact | (kept & 1 == 1)));
        // The leading digit, and a carry out of it, add to the exponent's field as they should.
        f64::from_bits((((unit - LEAST_EXPONENT) as u64) << (DIGITS - 1)) + kept + u64::from(up))
    }
}

/// `isqrt` of a number of 110 to 112 bits, from the hardware's root, which is several times faster.
#[inline]
fn integer_root(square: u128) -> u128 {
    const UNSEEN: u32 = 50;
    let estimate = ((square >> UNSEEN) as i64 as f64).sqrt() * (1u64 << (UNSEEN / 2)) as f64;
    let guess = estimate as i64;
    // One step of Newton's method, `excess / (2 * estimate)`, in 256ths so that it fits 64 bits.
    let excess = (square as i128 - i128::from(guess) * i128::from(guess)) >> 8;
    let mut root =
        u128::from((guess + (excess as i64 as f64 * 128.0 / estimate).floor() as i64) as u64);
    while root * root > square {
        root -= 1;
    }
    while (root + 1) * (root + 1) <= square {
        root += 1;
    }
    root
}

/// The integer nearest to half of `twice`, or of a little more if `inexact`.
fn halve(twice: BigUint, inexact: bool) -> BigInt {
    let up = twice.bit(0) && (inexact || twice.bit(1));
    ((twice >> 1u8) + u8::from(up)).into()
}

/// Rounds the nearest double again where that cannot differ from rounding once, and else `exact`.
fn settle(nearest: f64, exact: impl FnOnce() -> BigInt) -> Result<Value> {
    const HALVES_ARE_EXACT_BELOW: f64 = (1u64 << (DIGITS - 1)) as f64;
    if nearest.abs() < HALVES_ARE_EXACT_BELOW && nearest.fract().abs() != 0.5 {
        return nearest_integer(nearest.into());
    }
    exact()
        .try_into()
        .map(Value::Int)
        .map_err(|_| too_large(&nearest.into()))
}

/// A float or `numeric` as the nearest integer, ties to even. Other values stay as they are.
///
/// # Errors
/// If it does not fit in 64 bits.
pub fn nearest_integer(value: Value) -> Result<Value> {
    const LIMIT: f64 = -(i64::MIN as f64);
    match &value {
        Value::Float(x) if (-LIMIT..LIMIT).contains(x) => {
            Ok(Value::Int(x.round_ties_even() as i64))
        }
        Value::Float(_) => Err(too_large(&value)),
        Value::Numeric(digits) => {
            let decimal = digits
                .parse::<bigdecimal::BigDecimal>()
                .map_err(|_| too_large(&value))?;
            let rounded = decimal.with_scale_round(0, bigdecimal::RoundingMode::HalfEven);
            let whole = rounded.into_bigint_and_exponent().0.try_into();
            whole.map(Value::Int).map_err(|_| too_large(&value))
        }
        _ => Ok(value),
    }
}

fn too_large(value: &Value) -> Error {
    let message = format!(
        "the result {} does not fit in a 64-bit integer",
        value.quoted()
    );
    Error::new(ErrorKind::OutOfRange, message).with_hint("Compute it in double precision.")
}
