//! A superaccumulator (Neal, "Fast exact summation using small and large superaccumulators", 2015)
//! for the terms that do not fit a sum's window. It has only the chunks that were needed.

use ethnum::I256;
use num_bigint::BigInt;

use super::Dyadic;

const CHUNK_BITS: i32 = 64;

/// The sum of `chunks[i] * 2^(64 * (lowest + i))`. A chunk takes 64 bits at a time and has 128, so
/// no carry has to move before the end.
#[derive(Clone, Debug, Default)]
pub struct Spill {
    chunks: Vec<i128>,
    lowest: i32,
}

impl Spill {
    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    /// Adds `term * 2^exponent`.
    pub fn add(&mut self, term: I256, exponent: i32) {
        let magnitude = term.unsigned_abs();
        let digits = (0..4u32).map(|index| (magnitude >> (64 * index)).as_u64());
        self.add_digits(term.is_negative(), digits, exponent);
    }

    /// Adds a number given by its 64-bit digits, the lowest first, times `2^exponent`.
    pub fn add_digits(&mut self, negative: bool, digits: impl Iterator<Item = u64>, exponent: i32) {
        let sign = if negative { -1 } else { 1 };
        let (first, shift) = (
            exponent.div_euclid(CHUNK_BITS),
            exponent.rem_euclid(CHUNK_BITS),
        );
        for (position, digit) in (first..).zip(digits).filter(|(_, digit)| *digit != 0) {
            let shifted = u128::from(digit) << shift;
            *self.chunk(position) += sign * i128::from(shifted as u64);
            *self.chunk(position + 1) += sign * (shifted >> CHUNK_BITS) as i128;
        }
    }

    /// Adds `other` times a `sign` of 1 or -1.
    pub fn merge(&mut self, other: &Self, sign: i64) {
        for (position, chunk) in (other.lowest..).zip(&other.chunks) {
            *self.chunk(position) += i128::from(sign) * chunk;
        }
    }

    pub fn total(&self) -> Dyadic {
        let chunks = self.chunks.iter().rev();
        let total = chunks.fold(BigInt::ZERO, |total, chunk| (total << CHUNK_BITS) + chunk);
        Dyadic::from_big(total, self.lowest * CHUNK_BITS)
    }

    fn chunk(&mut self, position: i32) -> &mut i128 {
        if self.chunks.is_empty() {
            self.lowest = position;
        } else if position < self.lowest {
            self.chunks.splice(..0, (position..self.lowest).map(|_| 0));
            self.lowest = position;
        }
        let index = (position - self.lowest) as usize;
        if index >= self.chunks.len() {
            self.chunks.resize(index + 1, 0);
        }
        &mut self.chunks[index]
    }
}
