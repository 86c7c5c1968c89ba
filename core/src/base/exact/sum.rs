//! Exact sums.
//!
//! Readings of one sensor lie within a few decades of each other, so their sum fits a fixed-point
//! integer whose scale follows the data: a term costs a shift and an addition. What does not fit
//! that register goes to a [`Spill`] on the heap.

use ethnum::I256;
use num_bigint::{BigInt, Sign};

use super::dyadic::Integer;
use super::register::{Register, bit_length};
use super::spill::Spill;
use super::{Dyadic, Term};
use crate::base::codec::{Reader, Writer, damaged};
use crate::{Result, Value};

/// The bits that a new scale leaves free above the sum, where it can.
const HEADROOM: i32 = 16;

/// An exact sum of products of two numbers.
pub type ProductSum = ExactSum<I256>;

/// An exact sum of numbers. A `sign` of 1 adds, and one of -1 takes away without a trace.
#[derive(Clone, Debug, Default)]
pub struct ExactSum<W: Register = i128> {
    register: Unaligned<W>,
    /// The power of two of the register's lowest bit.
    scale: i32,
    rest: Option<Box<Rest>>,
}

/// PostgreSQL aligns its memory to 8 bytes, and wide integers would ask for 16.
#[derive(Clone, Copy, Debug, Default)]
#[repr(Rust, packed(8))]
struct Unaligned<W: Copy>(W);

#[derive(Clone, Debug, Default)]
struct Rest {
    spill: Spill,
    non_finite: NonFinite,
}

/// How many terms of a sum are not finite. They are counted so that they can leave again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NonFinite {
    /// The terms that are +inf.
    pub positive: u64,
    /// The terms that are -inf.
    pub negative: u64,
    /// The terms that are NaN.
    pub nan: u64,
}

impl NonFinite {
    /// What IEEE 754 makes of a sum with these terms, or `None` if there are none.
    pub fn sum(&self) -> Option<f64> {
        match (self.positive, self.negative, self.nan) {
            (0, 0, 0) => None,
            (_, 0, 0) => Some(f64::INFINITY),
            (0, _, 0) => Some(f64::NEG_INFINITY),
            _ => Some(f64::NAN),
        }
    }

    /// How many there are.
    pub fn count(&self) -> u64 {
        self.positive
            .saturating_add(self.negative)
            .saturating_add(self.nan)
    }

    fn merge(&mut self, other: Self, sign: i64) {
        let merge = |a: u64, b: u64| a.wrapping_add(b.wrapping_mul(sign as u64));
        self.positive = merge(self.positive, other.positive);
        self.negative = merge(self.negative, other.negative);
        self.nan = merge(self.nan, other.nan);
    }
}

impl ProductSum {
    /// Adds `a * b`. With an infinity or NaN the product is that of IEEE 754.
    #[inline]
    pub fn add_product(&mut self, a: impl Into<Term>, b: impl Into<Term>, sign: i64) {
        let direction = |term| match term {
            Term::Finite { significand, .. } => significand as f64,
            Term::NonFinite(x) => x,
        };
        match (a.into(), b.into()) {
            (
                Term::Finite {
                    significand: a,
                    exponent: a_exponent,
                },
                Term::Finite {
                    significand: b,
                    exponent: b_exponent,
                },
            ) => self.add_finite(i128::from(a) * i128::from(b), a_exponent + b_exponent, sign),
            (a, b) => self.add_non_finite(direction(a) * direction(b), sign),
        }
    }
}

impl<W: Register> ExactSum<W> {
    /// The powers of two between which the terms lie: those of doubles, or twice those for products.
    const EXPONENTS: std::ops::Range<i32> = -1074 * (W::BITS / 128)..1024 * (W::BITS / 128);

    /// Adds a double or an integer.
    #[inline]
    pub fn add(&mut self, term: impl Into<Term>, sign: i64) {
        match term.into() {
            Term::Finite {
                significand,
                exponent,
            } => self.add_finite(significand.into(), exponent, sign),
            Term::NonFinite(x) => self.add_non_finite(x, sign),
        }
    }

    /// The sum `total * 2^unit` of terms whose exponents are near `exponent`, and at least `unit`.
    #[inline]
    pub(super) fn around(exponent: i32, total: W, unit: i32) -> Self {
        let scale = Self::scale_around(exponent);
        Self {
            register: Unaligned(total << (unit - scale) as u32),
            scale,
            rest: None,
        }
    }

    /// The first term goes in the middle of the register, which leaves room on both sides. Sums of
    /// like values then mostly share their scale, and merge by one addition.
    #[inline]
    fn scale_around(exponent: i32) -> i32 {
        (exponent - W::REACH as i32 / 2) & !7
    }

    /// Adds all the terms of `other`.
    #[inline]
    pub fn merge(&mut self, other: &Self, sign: i64) {
        let (ours, theirs) = (self.register.0, other.register.0);
        if ours == W::default() {
            self.scale = other.scale;
        }
        match ours.plus(theirs) {
            Some(sum) if sign > 0 && self.scale == other.scale => self.register.0 = sum,
            _ if sign > 0 => self.rescale_and_add(theirs.into(), other.scale),
            _ => self.add_total(&-&Dyadic::small(theirs.into(), other.scale)),
        }
        if let Some(theirs) = &other.rest {
            let rest = self.rest.get_or_insert_default();
            rest.spill.merge(&theirs.spill, sign);
            rest.non_finite.merge(theirs.non_finite, sign);
        }
    }

    /// The sum of the finite terms.
    #[inline]
    pub fn total(&self) -> Dyadic {
        let register = Dyadic::small({ self.register.0 }.into(), self.scale);
        match &self.rest {
            Some(rest) if !rest.spill.is_empty() => &register + &rest.spill.total(),
            _ => register,
        }
    }

    /// The terms that are not finite.
    #[inline]
    pub fn non_finite(&self) -> NonFinite {
        self.rest
            .as_ref()
            .map(|rest| rest.non_finite)
            .unwrap_or_default()
    }

    /// The double nearest to the sum.
    #[inline]
    pub fn to_f64(&self) -> f64 {
        self.non_finite()
            .sum()
            .unwrap_or_else(|| self.total().to_f64())
    }

    /// The sum for people to read: a double, unless only an integer holds it exactly.
    pub fn figure(&self) -> Value {
        let nearest = self.to_f64();
        match self.total().to_i64() {
            Some(whole) if nearest.is_finite() && nearest as i128 != i128::from(whole) => {
                whole.into()
            }
            _ => nearest.into(),
        }
    }

    /// Whether `count` terms can have this sum.
    pub fn is_possible(&self, count: u64) -> bool {
        let Some(finite) = count.checked_sub(self.non_finite().count()) else {
            return false;
        };
        let total = self.total();
        let bound = Dyadic::small(finite.into(), Self::EXPONENTS.end);
        let (odd, exponent) = total.to_big();
        let is_within = match finite {
            0 => false,
            _ if exponent + odd.bits() as i32 <= Self::EXPONENTS.end => true,
            _ => !(&bound - &total).is_negative() && !(&bound + &total).is_negative(),
        };
        total.is_zero() || (is_within && (finite > 1 || odd.bits() <= W::REACH.into()))
    }

    /// Whether dropping this frees memory.
    #[inline]
    pub fn owns_memory(&self) -> bool {
        self.rest.is_some()
    }

    /// Writes the sum. Equal sums give equal bytes.
    pub fn write(&self, writer: &mut Writer) {
        let (odd, exponent) = self.total().to_big();
        writer.signed(exponent.into());
        writer.bytes(&odd.to_signed_bytes_le());
        let NonFinite {
            positive,
            negative,
            nan,
        } = self.non_finite();
        writer.flag(self.non_finite().count() > 0);
        if self.non_finite().count() > 0 {
            [positive, negative, nan]
                .into_iter()
                .for_each(|count| writer.unsigned(count));
        }
    }

    /// Reads what [`ExactSum::write`] wrote.
    ///
    /// # Errors
    /// If the bytes are damaged.
    pub fn read(reader: &mut Reader) -> Result<Self> {
        let (exponent, bytes) = (reader.signed()?, reader.bytes()?);
        // 64 bits for the number of terms, and the rest for the sign and the last byte.
        let highest = i64::from(Self::EXPONENTS.end) + 80;
        if exponent < Self::EXPONENTS.start.into() || exponent > highest - 8 * bytes.len() as i64 {
            return Err(damaged("a sum out of range"));
        }
        let mut sum = Self::default();
        sum.add_total(&Dyadic::from_big(
            BigInt::from_signed_bytes_le(bytes),
            exponent as i32,
        ));
        if reader.flag()? {
            sum.rest.get_or_insert_default().non_finite = NonFinite {
                positive: reader.unsigned()?,
                negative: reader.unsigned()?,
                nan: reader.unsigned()?,
            };
        }
        Ok(sum)
    }

    /// `term` has at most [`Register::REACH`] bits.
    #[inline]
    fn add_finite(&mut self, term: i128, exponent: i32, sign: i64) {
        let term = if sign < 0 { -term } else { term };
        let shift = (exponent - self.scale) as u32;
        if shift < W::REACH
            && let Some(sum) = { self.register.0 }.plus(W::from(term) << shift)
        {
            self.register.0 = sum;
        } else if term != 0 {
            self.add_outside(term, exponent);
        }
        if sign < 0 && self.rest.is_some() {
            self.compact();
        }
    }

    #[inline(never)]
    fn add_outside(&mut self, term: i128, exponent: i32) {
        if { self.register.0 } == W::default() {
            self.scale = Self::scale_around(exponent);
            self.register.0 = W::from(term) << (exponent - self.scale) as u32;
        } else {
            self.rescale_and_add(term.into(), exponent);
        }
    }

    #[cold]
    fn add_non_finite(&mut self, x: f64, sign: i64) {
        let one = NonFinite {
            positive: (x > 0.0).into(),
            negative: (x < 0.0).into(),
            nan: x.is_nan().into(),
        };
        self.rest
            .get_or_insert_default()
            .non_finite
            .merge(one, sign);
    }

    /// Adds a number that is finite.
    pub fn add_total(&mut self, total: &Dyadic) {
        match &total.integer {
            Integer::Small(small) => self.rescale_and_add(*small, total.exponent),
            Integer::Big(big) => {
                let negative = big.sign() == Sign::Minus;
                self.spill()
                    .add_digits(negative, big.iter_u64_digits(), total.exponent);
            }
        }
    }

    /// Moves the register so that it holds both its sum and the term. Where none does, the old sum
    /// is spilled, because the next terms are more likely to be near the newest.
    fn rescale_and_add(&mut self, term: I256, exponent: i32) {
        let span = |n: I256, scale| (scale + n.trailing_zeros() as i32, scale + bit_length(n));
        let fits = |lowest: i32, top: i32| top - lowest <= W::BITS - 2;
        if term == 0 {
            return;
        }
        let (mut lowest, mut top) = span(term, exponent);
        if !fits(lowest, top) {
            return self.spill().add(term, exponent);
        }
        let (mut old, old_scale): (I256, _) = ({ self.register.0 }.into(), self.scale);
        if old != 0 {
            let (old_lowest, old_top) = span(old, old_scale);
            if fits(lowest.min(old_lowest), top.max(old_top)) {
                (lowest, top) = (lowest.min(old_lowest), top.max(old_top));
            } else {
                self.spill().add(std::mem::take(&mut old), old_scale);
            }
        }
        let scale = (exponent - W::REACH as i32 / 2)
            .max(top + HEADROOM - W::BITS)
            .min(lowest);
        let rescaled = |n: I256, from: i32| match from - scale {
            _ if n == 0 => W::default(),
            up @ 0.. => W::narrow(n << up),
            down => W::narrow(n >> -down),
        };
        self.register.0 = rescaled(old, old_scale) + rescaled(term, exponent);
        self.scale = scale;
    }

    /// Returns to the register alone, if the terms that needed more have left.
    #[cold]
    fn compact(&mut self) {
        let (odd, exponent) = self.total().to_big();
        if odd.bits() < (W::BITS - HEADROOM) as u64 && self.non_finite().count() == 0 {
            *self = Self::default();
            self.add_total(&Dyadic::from_big(odd, exponent));
        }
    }

    fn spill(&mut self) -> &mut Spill {
        &mut self.rest.get_or_insert_default().spill
    }
}
