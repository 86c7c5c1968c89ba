//! The exact sum of PostgreSQL `numeric` values.

use std::collections::BTreeMap;

use num_bigint::{BigInt, Sign};

use super::prelude::*;
use crate::base::Decimal;
use crate::base::codec::damaged;

/// The most digits that a `numeric` has after its point, and a bound on the bytes of a sum.
const LARGEST_SCALE: u64 = 16_383;
const LONGEST_SUM: usize = 1 << 16;

/// A sum for each number of digits after the point. The result has as many as the longest term
/// that is still there, so one that has left leaves no trailing zeros behind.
#[derive(Clone, Debug, Default)]
pub struct Decimals {
    by_scale: BTreeMap<u32, Terms>,
}

#[derive(Clone, Debug, Default)]
struct Terms {
    count: u64,
    /// The sum without its point.
    digits: BigInt,
}

impl Decimals {
    /// Adds a term. One that is not finite is counted as 0, and gives false.
    pub fn add(&mut self, numeric: &str, sign: i64) -> bool {
        let (whole, fraction) = numeric.split_once('.').unwrap_or((numeric, ""));
        let digits = [whole, fraction].concat();
        let digits = digits
            .parse::<i64>()
            .map(BigInt::from)
            .or_else(|_| digits.parse());
        let is_finite = digits.is_ok();
        self.add_terms(fraction.len() as u32, 1, &digits.unwrap_or_default(), sign);
        is_finite
    }

    /// Adds many terms, and gives how many.
    pub fn add_all(&mut self, terms: impl Iterator<Item = Decimal>) -> u64 {
        let mut by_scale = [(0, 0i128); Decimal::SCALES];
        for term in terms {
            let (count, digits) = &mut by_scale[term.scale() as usize];
            (*count, *digits) = (*count + 1, *digits + i128::from(term.digits()));
        }
        for (scale, (count, digits)) in (0..).zip(by_scale).filter(|(_, (count, _))| *count > 0) {
            self.add_terms(scale, count, &digits.into(), 1);
        }
        by_scale.iter().map(|(count, _)| count).sum()
    }

    pub fn merge(&mut self, other: &Self, sign: i64) {
        for (scale, terms) in &other.by_scale {
            self.add_terms(*scale, terms.count, &terms.digits, sign);
        }
    }

    fn add_terms(&mut self, scale: u32, count: u64, digits: &BigInt, sign: i64) {
        let terms = self.by_scale.entry(scale).or_default();
        terms.count = terms.count.wrapping_add(count.wrapping_mul(sign as u64));
        match sign {
            1 => terms.digits += digits,
            _ => terms.digits -= digits,
        }
        if terms.count == 0 && terms.digits == BigInt::ZERO {
            self.by_scale.remove(&scale);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_scale.is_empty()
    }

    /// The number of terms, or `None` if no terms can give these sums.
    pub fn count(&self) -> Option<u64> {
        let mut counts = self.by_scale.values().map(|terms| terms.count);
        counts.try_fold(0u64, |sum, count| {
            sum.checked_add(count).filter(|_| count > 0)
        })
    }

    /// `whole` plus the sum, without its point, and the number of digits after the point.
    pub fn total(&self, whole: BigInt) -> (BigInt, u32) {
        self.by_scale
            .iter()
            .fold((whole, 0), |(total, scale), (next, terms)| {
                (
                    total * BigInt::from(10).pow(next - scale) + &terms.digits,
                    *next,
                )
            })
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.length(self.by_scale.len());
        for (scale, terms) in &self.by_scale {
            writer.unsigned((*scale).into());
            writer.unsigned(terms.count);
            writer.bytes(&terms.digits.to_signed_bytes_le());
        }
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        let by_scale = reader.list(|reader| {
            let (scale, count, digits) = (reader.unsigned()?, reader.unsigned()?, reader.bytes()?);
            if scale > LARGEST_SCALE || digits.len() > LONGEST_SUM {
                return Err(damaged("a numeric out of range"));
            }
            let digits = BigInt::from_signed_bytes_le(digits);
            Ok((scale as u32, Terms { count, digits }))
        })?;
        Ok(Self { by_scale })
    }
}

/// `digits / 10^scale` as PostgreSQL prints it.
pub fn numeric(digits: &BigInt, scale: u32) -> Value {
    let scale = scale as usize;
    let mut text = format!("{:0>1$}", digits.magnitude(), scale + 1);
    if scale > 0 {
        text.insert(text.len() - scale, '.');
    }
    if digits.sign() == Sign::Minus {
        text.insert(0, '-');
    }
    Value::Numeric(text.into())
}
