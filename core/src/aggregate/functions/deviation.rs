//! The variances and standard deviations.
//!
//! All use `(n * sum(x^2) - sum(x)^2) / (n * (n - 1))`, or `/ n^2` for a population. In floating
//! point that formula cancels badly. On exact sums it is right, and rows can leave it.

use super::prelude::*;
use crate::base::exact::{self, Dyadic, ExactSum, ProductSum, Ratio, Term};

/// The guarded deviation gives NULL from this magnitude on, and takes one below the other as 0.
const WILD_FROM: f64 = 1e12;
const ZERO_BELOW: f64 = 1e-15;

pub type GuardedDeviation = Deviation<true, true, true>;
pub type StddevSamp = Deviation<true, true, false>;
pub type StddevPop = Deviation<true, false, false>;
pub type VarSamp = Deviation<false, true, false>;
pub type VarPop = Deviation<false, false, false>;

#[derive(Clone, Debug, Default)]
pub struct Deviation<const ROOT: bool, const SAMPLE: bool, const GUARDED: bool> {
    sum: ExactSum,
    squares: ProductSum,
    /// How many values the guard objects to.
    wild: u64,
}

impl<const ROOT: bool, const SAMPLE: bool, const GUARDED: bool> Deviation<ROOT, SAMPLE, GUARDED> {
    #[inline(always)]
    fn change(&mut self, value: &Value, sign: i64) -> Result<()> {
        let term = Term::of(value)?;
        if GUARDED {
            let magnitude = value.as_float().map_or(f64::NAN, f64::abs);
            if magnitude < ZERO_BELOW {
                return Ok(());
            }
            if magnitude >= WILD_FROM || magnitude.is_nan() {
                self.wild = self.wild.wrapping_add_signed(sign);
            }
        }
        self.sum.add(term, sign);
        self.squares.add_product(term, term, sign);
        Ok(())
    }

    fn combine(&mut self, other: &Self, sign: i64) {
        self.sum.merge(&other.sum, sign);
        self.squares.merge(&other.squares, sign);
        self.wild = self.wild.wrapping_add_signed(sign * other.wild as i64);
    }

    /// `count` times the sum of the squared distances from the mean.
    #[inline]
    fn scatter(&self, count: u64) -> Dyadic {
        let sum = self.sum.total();
        &(&Dyadic::from(i128::from(count)) * &self.squares.total()) - &(&sum * &sum)
    }

    /// The variance, or else the result where there is none or it is not finite.
    #[inline]
    fn variance(&self, count: u64) -> Result<Ratio, Value> {
        let freedom = count.saturating_sub(SAMPLE.into());
        if self.wild > 0 || freedom == 0 {
            return Err((GUARDED && count == 1 && self.wild == 0)
                .then_some(0.0)
                .into());
        }
        if self.sum.non_finite().count() > 0 {
            return Err(f64::NAN.into());
        }
        let divisor = i128::from(count) * i128::from(freedom);
        Ok(Ratio::new(self.scatter(count), divisor.into()))
    }
}

impl<const ROOT: bool, const SAMPLE: bool, const GUARDED: bool> Accumulator
    for Deviation<ROOT, SAMPLE, GUARDED>
{
    const FUNCTION: Function = {
        let (name, code, aliases): (_, _, &[&str]) = match (ROOT, SAMPLE) {
            _ if GUARDED => ("standard_deviation", 5, &[]),
            (true, true) => ("stddev_samp", 6, &["stddev"]),
            (true, false) => ("stddev_pop", 7, &[]),
            (false, true) => ("var_samp", 8, &[]),
            (false, false) => ("var_pop", 9, &[]),
        };
        Function::new::<Self>(name, code, &[Parameter::NUMBER], Returns::Double)
            .with_removal(Removal::RowsAndStates)
            .with_aliases(aliases)
    };

    #[inline]
    fn empty(_: Settings) -> Self {
        Self::default()
    }

    #[inline(always)]
    fn add(&mut self, row: Row) -> Result<()> {
        self.change(row[0], 1)
    }

    fn add_batch(&mut self, inputs: &Inputs) -> Result<u64> {
        let is_tame =
            |(smallest, largest)| largest == 0.0 || (smallest >= ZERO_BELOW && largest < WILD_FROM);
        let summary = inputs.summary();
        let Some(summary) = summary.filter(|summary| !GUARDED || is_tame(summary.magnitudes))
        else {
            return inputs.add_each(self);
        };
        self.sum.merge(&summary.sum, 1);
        self.squares.merge(&summary.squares, 1);
        Ok(summary.count)
    }

    fn remove(&mut self, row: Row) -> Result<()> {
        self.change(row[0], -1)
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        self.combine(later, 1);
        Ok(())
    }

    fn retract(&mut self, part: &Self) -> Result<()> {
        self.combine(part, -1);
        Ok(())
    }

    fn value(&self, count: u64) -> Result<Value> {
        Ok(match self.variance(count) {
            Ok(variance) if ROOT => variance.sqrt_to_f64().into(),
            Ok(variance) => variance.to_f64().into(),
            Err(other) => other,
        })
    }

    fn integer(&self, count: u64) -> Result<Value> {
        match self.variance(count) {
            Ok(variance) if ROOT => variance.sqrt_to_integer(),
            Ok(variance) => variance.to_integer(),
            Err(other) => exact::nearest_integer(other),
        }
    }

    fn figures(&self, _: u64) -> Vec<(&'static str, Value)> {
        let mut figures = vec![
            ("sum", self.sum.figure()),
            ("sum_of_squares", self.squares.figure()),
        ];
        figures.extend(GUARDED.then_some(("out_of_range", Value::Int(self.wild as i64))));
        figures
    }

    fn is_possible(&self, count: u64) -> bool {
        let non_finite = self.sum.non_finite().count();
        let finite = count.saturating_sub(non_finite);
        let scatter = self.scatter(finite);
        self.wild <= count
            && self.sum.is_possible(count)
            && self.squares.is_possible(count)
            && self.squares.non_finite().count() == non_finite
            && (scatter.is_zero() || (finite > 1 && !scatter.is_negative()))
    }

    #[inline]
    fn owns_memory(&self) -> bool {
        self.sum.owns_memory() || self.squares.owns_memory()
    }

    fn write(&self, writer: &mut Writer) {
        self.sum.write(writer);
        self.squares.write(writer);
        if GUARDED {
            writer.unsigned(self.wild);
        }
    }

    fn read(_: Settings, reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            sum: ExactSum::read(reader)?,
            squares: ExactSum::read(reader)?,
            wild: if GUARDED { reader.unsigned()? } else { 0 },
        })
    }
}
