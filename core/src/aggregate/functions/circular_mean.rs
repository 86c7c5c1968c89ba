//! `wr_circular_mean`: the direction of the sum of unit vectors.
//!
//! The `libm` crate gives the same bits on every machine, which the platform's library does not.

use std::f64::consts::TAU;

use super::prelude::*;
use crate::base::exact::{self, ExactSum};

/// The directions cancel if their mean vector is shorter. Rounding leaves a thousandth of this.
const SHORTEST_MEAN: f64 = 1e-12;
/// The result has as many places as give the period this many digits.
const DIGITS: i32 = 13;

#[derive(Clone, Debug)]
pub struct CircularMean {
    sines: ExactSum,
    cosines: ExactSum,
    period: f64,
}

impl CircularMean {
    #[inline]
    fn change(&mut self, value: &Value, sign: i64) -> Result<()> {
        // The remainder is exact, so whole turns change nothing and mirror images cancel.
        let turns = libm::remainder(exact::float(value)?, self.period) / self.period;
        let (sine, cosine) = libm::sincos(turns * TAU);
        self.sines.add(sine, sign);
        self.cosines.add(cosine, sign);
        Ok(())
    }

    fn combine(&mut self, other: &Self, sign: i64) {
        self.sines.merge(&other.sines, sign);
        self.cosines.merge(&other.cosines, sign);
    }

    /// Drops the digits that are only the noise of the sines, so that the mean of 10 and 20 is 15.
    fn rounded(&self, direction: f64) -> f64 {
        let places = DIGITS - 1 - libm::log10(self.period).floor() as i32;
        let power = 10u128.pow(places.unsigned_abs()) as f64;
        match places {
            0.. => (direction * power).round() / power,
            _ => (direction / power).round() * power,
        }
    }
}

impl Accumulator for CircularMean {
    const FUNCTION: Function = {
        const PERIOD: Parameter = Parameter::setting(Setting::Period).optional();
        const PARAMETERS: &[Parameter] = &[Parameter::NUMBER, PERIOD];
        Function::new::<Self>("circular_mean", 29, PARAMETERS, Returns::Double)
            .with_removal(Removal::RowsAndStates)
    };

    fn empty(settings: Settings) -> Self {
        Self {
            sines: ExactSum::default(),
            cosines: ExactSum::default(),
            period: settings.period.unwrap_or(360.0),
        }
    }

    #[inline]
    fn settings(&self) -> Settings {
        Settings {
            period: Some(self.period),
            ..Settings::default()
        }
    }

    #[inline]
    fn add(&mut self, row: Row) -> Result<()> {
        self.change(row[0], 1)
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
        let (sine, cosine) = (self.sines.to_f64(), self.cosines.to_f64());
        let length = (sine * sine + cosine * cosine).sqrt();
        if length.is_nan() {
            return Ok(f64::NAN.into());
        }
        if length <= count as f64 * SHORTEST_MEAN {
            return Ok(Value::Null);
        }
        let signed = libm::atan2(sine, cosine) / TAU * self.period;
        let direction = match self.rounded(signed) {
            ..0.0 => self.rounded(signed + self.period),
            direction => direction.abs(),
        };
        Ok(Value::Float(match direction < self.period {
            true => direction,
            false => 0.0,
        }))
    }

    fn integer(&self, count: u64) -> Result<Value> {
        Ok(match exact::nearest_integer(self.value(count)?)? {
            Value::Int(full_turn) if full_turn as f64 >= self.period => Value::Int(0),
            other => other,
        })
    }

    fn figures(&self, _: u64) -> Vec<(&'static str, Value)> {
        vec![
            ("sum_of_sines", self.sines.figure()),
            ("sum_of_cosines", self.cosines.figure()),
        ]
    }

    fn is_possible(&self, count: u64) -> bool {
        let undefined = self.sines.non_finite().nan;
        let (sine, cosine) = (self.sines.total().to_f64(), self.cosines.total().to_f64());
        let longest = count.saturating_sub(undefined) as f64 * (1.0 + SHORTEST_MEAN);
        self.sines.is_possible(count)
            && self.cosines.is_possible(count)
            && self.sines.non_finite() == self.cosines.non_finite()
            && self.sines.non_finite().count() == undefined
            && (sine * sine + cosine * cosine).sqrt() <= longest
    }

    #[inline]
    fn owns_memory(&self) -> bool {
        self.sines.owns_memory() || self.cosines.owns_memory()
    }

    fn write(&self, writer: &mut Writer) {
        self.sines.write(writer);
        self.cosines.write(writer);
    }

    fn read(settings: Settings, reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            sines: ExactSum::read(reader)?,
            cosines: ExactSum::read(reader)?,
            ..Self::empty(settings)
        })
    }
}
