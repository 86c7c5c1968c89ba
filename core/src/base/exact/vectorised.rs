//! The extremes, the sum and the sum of squares of many doubles, by vector instructions.
//!
//! Adding a large constant to a double rounds it to a fixed unit, and leaves the number of units in
//! the result's low bits. What was rounded off is exact too, and gets the same treatment in a finer
//! unit. So a term becomes two integers, with no shift and no branch.

use ethnum::I256;
use multiversion::multiversion;
use multiversion::target::target_cfg_f;

use super::{ExactSum, ProductSum};

/// By how many bits the largest number's exponent may exceed the smallest's.
const SPREAD: i32 = 24;
/// Fewer numbers are summed sooner one by one, and more could overflow 64 bits.
const COUNTS: std::ops::Range<usize> = 16..4096;
/// Between these exponents no square overflows, and no part of one underflows.
const EXPONENTS: std::ops::Range<i32> = -400..400;
const FRACTION_BITS: i32 = 52;

/// Of doubles that are all finite.
pub struct FloatTotals {
    /// The least and the greatest, with -0 before 0.
    pub ends: [f64; 2],
    /// The smallest magnitude that is not 0.
    pub smallest: f64,
    pub sum: ExactSum,
    pub squares: ProductSum,
}

/// Takes the bits of doubles. `None` if they are too few, too many or too far apart, if one is not
/// finite, or if the processor has no fused multiply-add.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn float_totals(words: &[i64]) -> Option<FloatTotals> {
    let has_fma = target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
    if !has_fma || !COUNTS.contains(&words.len()) {
        return None;
    }
    let ends @ [least, greatest] = ends(words);
    let smallest = match least > 0.0 {
        true => least,
        false => smallest_magnitude(words),
    };
    let above = exponent_above(least).max(exponent_above(greatest));
    if !EXPONENTS.contains(&above) || above - exponent_above(smallest) > SPREAD {
        return None;
    }

    // A square is its rounded value and an error, which starts 54 bits further down.
    let [mut sum, mut rounded, mut errors] = [above, 2 * above, 2 * above - 54].map(Split::below);
    for x in words.iter().copied().map(float) {
        let square = x * x;
        sum.add(x);
        rounded.add(square);
        errors.add(x.mul_add(x, -square));
    }
    let top = above - FRACTION_BITS - 1;
    let unit = top - SPREAD;
    let count = words.len();
    let squares = (I256::from(rounded.total(count)) << 54) + I256::from(errors.total(count));
    let squares = squares >> (2 * unit - errors.unit);
    Some(FloatTotals {
        ends,
        smallest,
        sum: ExactSum::around(top, sum.total(count) >> (unit - sum.unit), unit),
        squares: ProductSum::around(2 * top, squares, 2 * unit),
    })
}

#[inline(always)]
fn float(word: i64) -> f64 {
    f64::from_bits(word as u64)
}

/// A power of two that the magnitude lies below.
#[inline(always)]
fn exponent_above(x: f64) -> i32 {
    (x.abs().to_bits() >> FRACTION_BITS) as i32 - 1022
}

/// The bits of a double as an integer that orders as it does, and back.
#[inline(always)]
pub fn ordered(bits: i64) -> i64 {
    bits ^ (bits >> 63 & i64::MAX)
}

/// The least and the greatest, where NaN lies beyond the infinity of its sign.
#[inline(always)]
fn ends(words: &[i64]) -> [f64; 2] {
    // The compiler may take the minimum of integers in any order.
    let (mut least, mut greatest) = (i64::MAX, i64::MIN);
    for &word in words {
        (least, greatest) = (least.min(ordered(word)), greatest.max(ordered(word)));
    }
    [least, greatest].map(|end| float(ordered(end)))
}

#[inline(always)]
fn smallest_magnitude(words: &[i64]) -> f64 {
    // Taking 1 sends 0 to the far end.
    let keys = words.iter().map(|word| word.wrapping_sub(1) & i64::MAX);
    float(keys.fold(i64::MAX, i64::min).wrapping_add(1))
}

/// A sum of multiples of `2^unit`, in a coarse and a fine part.
struct Split {
    unit: i32,
    /// Each is 1.5 times a power of two, so that a sum with a term keeps its exponent.
    offsets: [f64; 2],
    /// Wrapping sums of the bits of each term plus the offset.
    bits: [u64; 2],
}

impl Split {
    /// For terms whose magnitudes are at most `2^exponent`.
    #[inline(always)]
    fn below(exponent: i32) -> Self {
        let coarse = exponent - (FRACTION_BITS - 1);
        let unit = coarse - FRACTION_BITS;
        let offset = |unit: i32| {
            let biased = i64::from(unit + FRACTION_BITS + 1023);
            float((2 * biased + 1) << (FRACTION_BITS - 1))
        };
        Self {
            unit,
            offsets: [offset(coarse), offset(unit)],
            bits: [0; 2],
        }
    }

    #[inline(always)]
    fn add(&mut self, term: f64) {
        let coarse = term + self.offsets[0];
        let fine = term - (coarse - self.offsets[0]) + self.offsets[1];
        self.bits[0] = self.bits[0].wrapping_add(coarse.to_bits());
        self.bits[1] = self.bits[1].wrapping_add(fine.to_bits());
    }

    /// The sum of `count` terms, in units.
    #[inline(always)]
    fn total(&self, count: usize) -> i128 {
        let part = |index: usize| {
            let offsets = self.offsets[index].to_bits().wrapping_mul(count as u64);
            i128::from(self.bits[index].wrapping_sub(offsets) as i64)
        };
        (part(0) << FRACTION_BITS) + part(1)
    }
}
