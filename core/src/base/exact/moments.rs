//! The exact sums behind a regression: of x, y, and their three products.
//!
//! Most pairs go to a [`Block`], where each axis has one scale, so that a number is a 64-bit integer
//! and a product is added with no shift and no test for overflow. The others go to general sums.

use ethnum::I256;

use super::{Dyadic, ExactSum, ProductSum, Term};
use crate::Result;
use crate::base::codec::{Reader, Writer};

/// The bits that a new scale leaves free above the number that chose it.
const HEADROOM: u32 = 2;
/// So many pairs may be too fine for a block before it is taken to have an outlier's scale.
const MOST_MISSES: u32 = 256;

/// The sums of some pairs of finite numbers. A `sign` of -1 takes away without a trace.
#[derive(Clone, Debug, Default)]
pub struct Moments {
    block: Block,
    sums: Sums,
}

/// The totals of [`Moments`].
#[allow(missing_docs)]
pub struct MomentTotals {
    pub x: Dyadic,
    pub y: Dyadic,
    pub xx: Dyadic,
    pub xy: Dyadic,
    pub yy: Dyadic,
}

/// `significand * 2^exponent`.
pub type Finite = (i64, i32);

/// Sums of x and y, and of xx, xy and yy.
#[derive(Clone, Debug, Default)]
struct Sums {
    linear: [ExactSum; 2],
    products: [ProductSum; 3],
}

/// As [`Sums`], in fixed point. It has room for 2^63 pairs.
#[derive(Clone, Debug, Default)]
struct Block {
    /// The powers of two of the lowest bit of x and of y.
    units: [i32; 2],
    linear: [i128; 2],
    products: [Wide; 3],
    misses: u32,
}

/// An integer of 192 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Wide {
    low: u128,
    high: i64,
}

impl Wide {
    #[inline(always)]
    fn add(&mut self, term: i128) {
        let carry;
        (self.low, carry) = self.low.overflowing_add(term as u128);
        self.high += (term >> 127) as i64 + i64::from(carry);
    }
}

/// A number in units of `2^unit`, if that is a 64-bit integer.
#[inline(always)]
fn aligned((significand, exponent): Finite, unit: i32) -> Option<i64> {
    let shift = (exponent - unit) as u32;
    let shifted = significand.wrapping_shl(shift);
    let fits = shift < i64::BITS && shifted.wrapping_shr(shift) == significand;
    (fits || significand == 0).then_some(shifted)
}

/// A unit in which a number, and others of about its size, are [`aligned`].
fn unit_for((significand, exponent): Finite) -> i32 {
    let free = significand.unsigned_abs().leading_zeros();
    exponent - free.saturating_sub(1 + HEADROOM) as i32
}

impl Block {
    /// Adds a pair if it fits, and says whether it does.
    #[inline(always)]
    fn add(&mut self, [x, y]: [Finite; 2], sign: i64) -> bool {
        let (Some(x), Some(y)) = (aligned(x, self.units[0]), aligned(y, self.units[1])) else {
            return false;
        };
        let signed = |term: i128| if sign < 0 { -term } else { term };
        let (x, y) = (i128::from(x), i128::from(y));
        self.linear[0] += signed(x);
        self.linear[1] += signed(y);
        self.products[0].add(signed(x * x));
        self.products[1].add(signed(x * y));
        self.products[2].add(signed(y * y));
        true
    }

    fn linear(&self, axis: usize) -> Dyadic {
        Dyadic::small(self.linear[axis].into(), self.units[axis])
    }

    fn product(&self, index: usize) -> Dyadic {
        let (Wide { low, high }, [x, y]) = (self.products[index], self.units);
        let unit = [x + x, x + y, y + y][index];
        Dyadic::small(I256::from_words(high.into(), low as i128), unit)
    }
}

impl Sums {
    fn add_block(&mut self, block: &Block, sign: i64) {
        let signed = |total: Dyadic| if sign < 0 { -&total } else { total };
        for (axis, sum) in self.linear.iter_mut().enumerate() {
            sum.add_total(&signed(block.linear(axis)));
        }
        for (index, sum) in self.products.iter_mut().enumerate() {
            sum.add_total(&signed(block.product(index)));
        }
    }
}

impl Moments {
    /// Adds the pair `[x, y]`.
    #[inline(always)]
    pub fn add(&mut self, pair: [Finite; 2], sign: i64) {
        if !self.block.add(pair, sign) {
            let [(x, x_exponent), (y, y_exponent)] = pair;
            self.add_misfit(x, x_exponent, y, y_exponent, sign);
        }
    }

    /// The parts come apart so that the caller keeps them in registers.
    #[cold]
    fn add_misfit(&mut self, x: i64, x_exponent: i32, y: i64, y_exponent: i32, sign: i64) {
        let (pair, mut units) = ([(x, x_exponent), (y, y_exponent)], self.block.units);
        self.block.misses += 1;
        for (axis, unit) in units.iter_mut().enumerate() {
            let is_unused = self.block.products[2 * axis] == Wide::default();
            let is_too_large = pair[axis].1 > *unit;
            if aligned(pair[axis], *unit).is_none()
                && (is_unused || is_too_large || self.block.misses > MOST_MISSES)
            {
                *unit = unit_for(pair[axis]);
            }
        }
        if units != self.block.units {
            self.sums.add_block(&std::mem::take(&mut self.block), 1);
            self.block.units = units;
            if self.block.add(pair, sign) {
                return;
            }
        }
        let [x, y] = pair.map(|(significand, exponent)| Term::Finite {
            significand,
            exponent,
        });
        for (sum, term) in self.sums.linear.iter_mut().zip([x, y]) {
            sum.add(term, sign);
        }
        for (sum, (a, b)) in self.sums.products.iter_mut().zip([(x, x), (x, y), (y, y)]) {
            sum.add_product(a, b, sign);
        }
    }

    /// Adds all the pairs of `other`.
    pub fn merge(&mut self, other: &Self, sign: i64) {
        for (ours, theirs) in self.sums.linear.iter_mut().zip(&other.sums.linear) {
            ours.merge(theirs, sign);
        }
        for (ours, theirs) in self.sums.products.iter_mut().zip(&other.sums.products) {
            ours.merge(theirs, sign);
        }
        self.sums.add_block(&other.block, sign);
    }

    /// The five sums.
    pub fn totals(&self) -> MomentTotals {
        let linear = |axis: usize| &self.sums.linear[axis].total() + &self.block.linear(axis);
        let product = |at: usize| &self.sums.products[at].total() + &self.block.product(at);
        MomentTotals {
            x: linear(0),
            y: linear(1),
            xx: product(0),
            xy: product(1),
            yy: product(2),
        }
    }

    /// Whether all the sums are 0.
    pub fn is_zero(&self) -> bool {
        let MomentTotals { x, y, xx, xy, yy } = self.totals();
        [x, y, xx, xy, yy].iter().all(Dyadic::is_zero)
    }

    /// Whether each sum by itself can be that of `count` pairs.
    pub fn is_possible(&self, count: u64) -> bool {
        let Sums { linear, products } = self.settled();
        let [xx, _, yy] = &products;
        (linear.iter()).all(|sum| sum.non_finite().count() == 0 && sum.is_possible(count))
            && (products.iter()).all(|sum| sum.non_finite().count() == 0 && sum.is_possible(count))
            && !xx.total().is_negative()
            && !yy.total().is_negative()
    }

    fn settled(&self) -> Sums {
        let mut sums = self.sums.clone();
        sums.add_block(&self.block, 1);
        sums
    }

    /// Writes the sums. Equal sums give equal bytes.
    pub fn write(&self, writer: &mut Writer) {
        let Sums { linear, products } = self.settled();
        linear.iter().for_each(|sum| sum.write(writer));
        products.iter().for_each(|sum| sum.write(writer));
    }

    /// Reads what [`Moments::write`] wrote.
    ///
    /// # Errors
    /// If the bytes are damaged.
    pub fn read(reader: &mut Reader) -> Result<Self> {
        let mut moments = Self::default();
        for sum in &mut moments.sums.linear {
            *sum = ExactSum::read(reader)?;
        }
        for sum in &mut moments.sums.products {
            *sum = ExactSum::read(reader)?;
        }
        Ok(moments)
    }
}
