//! Integers times a power of two, which allocate only beyond 255 bits.

use std::ops::{Add, Mul, Neg, Sub};

use ethnum::I256;
use num_bigint::{BigInt, Sign};

use super::Ratio;
use super::register::bit_length;

/// The most bits that a small result may have.
const SMALL_BITS: i32 = 254;

/// An integer of any size times a power of two.
#[derive(Clone, Debug)]
pub struct Dyadic {
    pub(super) integer: Integer,
    pub(super) exponent: i32,
}

#[derive(Clone, Debug)]
pub(super) enum Integer {
    Small(I256),
    Big(BigInt),
}

impl Dyadic {
    #[inline]
    pub(super) fn small(integer: I256, exponent: i32) -> Self {
        let integer = Integer::Small(integer);
        Self { integer, exponent }
    }

    /// `integer * 2^exponent`.
    pub fn from_big(integer: BigInt, exponent: i32) -> Self {
        let Some(zeros) = integer.trailing_zeros() else {
            return 0.into();
        };
        let (odd, exponent) = (integer >> zeros, exponent + zeros as i32);
        if odd.bits() > SMALL_BITS as u64 {
            let integer = Integer::Big(odd);
            return Self { integer, exponent };
        }
        let digits = odd.iter_u64_digits().rev();
        let magnitude = digits.fold(I256::ZERO, |high, digit| high << 64 | I256::from(digit));
        let negative = odd.sign() == Sign::Minus;
        Self::small(if negative { -magnitude } else { magnitude }, exponent)
    }

    /// An odd integer and the power of two that it is multiplied by, or two zeros.
    pub fn to_big(&self) -> (BigInt, i32) {
        let integer = match &self.integer {
            Integer::Small(small) => BigInt::from_signed_bytes_le(&small.to_le_bytes()),
            Integer::Big(big) => big.clone(),
        };
        match integer.trailing_zeros() {
            Some(zeros) => (integer >> zeros, self.exponent + zeros as i32),
            None => (integer, 0),
        }
    }

    /// The nearest double, ties to even.
    #[inline]
    pub fn to_f64(&self) -> f64 {
        Ratio::new(self.clone(), 1.into()).to_f64()
    }

    /// The number itself, if it is whole and fits.
    pub fn to_i64(&self) -> Option<i64> {
        let Integer::Small(integer) = self.integer else {
            return None;
        };
        if integer == 0 {
            return Some(0);
        }
        let zeros = integer.trailing_zeros();
        let shift = u32::try_from(self.exponent + zeros as i32)
            .ok()
            .filter(|shift| *shift < 64)?;
        let odd = i64::try_from(integer >> zeros).ok()?;
        i64::try_from(i128::from(odd) << shift).ok()
    }

    /// Whether this is 0.
    #[inline]
    pub fn is_zero(&self) -> bool {
        matches!(self.integer, Integer::Small(I256::ZERO))
    }

    /// Whether this is below 0.
    #[inline]
    pub fn is_negative(&self) -> bool {
        match &self.integer {
            Integer::Small(small) => small.is_negative(),
            Integer::Big(big) => big.sign() == Sign::Minus,
        }
    }

    #[cold]
    fn add_big(&self, other: &Self) -> Self {
        let ((a, a_exponent), (b, b_exponent)) = (self.to_big(), other.to_big());
        let exponent = a_exponent.min(b_exponent);
        Self::from_big(
            (a << (a_exponent - exponent)) + (b << (b_exponent - exponent)),
            exponent,
        )
    }

    #[cold]
    fn multiply_big(&self, other: &Self) -> Self {
        let ((a, a_exponent), (b, b_exponent)) = (self.to_big(), other.to_big());
        Self::from_big(a * b, a_exponent + b_exponent)
    }
}

impl From<i128> for Dyadic {
    #[inline]
    fn from(integer: i128) -> Self {
        Self::small(integer.into(), 0)
    }
}

impl From<BigInt> for Dyadic {
    fn from(integer: BigInt) -> Self {
        Self::from_big(integer, 0)
    }
}

impl Add for &Dyadic {
    type Output = Dyadic;

    #[inline]
    fn add(self, other: Self) -> Dyadic {
        if let (Integer::Small(a), Integer::Small(b)) = (&self.integer, &other.integer) {
            let exponent = self.exponent.min(other.exponent);
            let (a_shift, b_shift) = (self.exponent - exponent, other.exponent - exponent);
            if (bit_length(*a) + a_shift).max(bit_length(*b) + b_shift) < SMALL_BITS {
                return Dyadic::small((a << a_shift) + (b << b_shift), exponent);
            }
        }
        self.add_big(other)
    }
}

impl Neg for &Dyadic {
    type Output = Dyadic;

    #[inline]
    fn neg(self) -> Dyadic {
        match &self.integer {
            Integer::Small(small) if *small != I256::MIN => Dyadic::small(-small, self.exponent),
            _ => self.multiply_big(&(-1).into()),
        }
    }
}

impl Sub for &Dyadic {
    type Output = Dyadic;

    #[inline]
    fn sub(self, other: Self) -> Dyadic {
        self + &-other
    }
}

impl Mul for &Dyadic {
    type Output = Dyadic;

    #[inline]
    fn mul(self, other: Self) -> Dyadic {
        match (&self.integer, &other.integer) {
            (Integer::Small(a), Integer::Small(b))
                if bit_length(*a) + bit_length(*b) <= SMALL_BITS =>
            {
                Dyadic::small(a.wrapping_mul(*b), self.exponent + other.exponent)
            }
            _ => self.multiply_big(other),
        }
    }
}
