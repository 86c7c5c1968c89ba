//! The fixed-width integers in which a sum normally lives.

use std::fmt::Debug;
use std::ops::{Add, Shl, Shr};

use ethnum::I256;

/// A signed integer that has room for a term at any of [`Register::REACH`] shifts.
pub trait Register:
    Copy
    + Debug
    + Default
    + Eq
    + From<i128>
    + Into<I256>
    + Add<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// The width, sign included.
    const BITS: i32;
    /// A term has at most this many bits, and is shifted by fewer.
    const REACH: u32 = Self::BITS as u32 / 2;

    /// The sum, unless it overflows.
    fn plus(self, other: Self) -> Option<Self>;
    /// The low bits of a wider integer.
    fn narrow(wide: I256) -> Self;
}

impl Register for i128 {
    const BITS: i32 = 128;

    #[inline]
    fn plus(self, other: Self) -> Option<Self> {
        self.checked_add(other)
    }

    fn narrow(wide: I256) -> Self {
        wide.as_i128()
    }
}

impl Register for I256 {
    const BITS: i32 = 256;

    #[inline]
    fn plus(self, other: Self) -> Option<Self> {
        let ((high, low), (other_high, other_low)) = (self.into_words(), other.into_words());
        let (low, carry) = (low as u128).overflowing_add(other_low as u128);
        let high = high.checked_add(other_high)?.checked_add(carry.into())?;
        Some(Self::from_words(high, low as i128))
    }

    fn narrow(wide: I256) -> Self {
        wide
    }
}

/// The number of bits in an integer's magnitude.
#[inline]
pub fn bit_length(n: I256) -> i32 {
    256 - n.unsigned_abs().leading_zeros() as i32
}
