//! `wr_range`.

use super::choice::{beats, binary_number};
use super::prelude::*;
use crate::base::exact::{self, ExactSum, Ratio, Term};

#[derive(Clone, Debug, Default)]
pub struct Range {
    /// An integer or a float, or NULL for no rows.
    least: Value,
    greatest: Value,
}

impl Range {
    #[inline(always)]
    fn widen(&mut self, least: &Value, greatest: &Value) {
        if self.least.is_null() || beats::<false>(least, &self.least) {
            self.least.set(least);
        }
        if self.greatest.is_null() || beats::<true>(greatest, &self.greatest) {
            self.greatest.set(greatest);
        }
    }

    fn difference(&self) -> Result<ExactSum> {
        let mut difference = ExactSum::default();
        difference.add(Term::of(&self.greatest)?, 1);
        match Term::of(&self.least)? {
            Term::NonFinite(x) => difference.add(-x, 1),
            least => difference.add(least, -1),
        }
        Ok(difference)
    }
}

impl Accumulator for Range {
    const FUNCTION: Function =
        Function::new::<Self>("range", 19, &[Parameter::NUMBER], Returns::Double);

    #[inline]
    fn empty(_: Settings) -> Self {
        Self::default()
    }

    #[inline(always)]
    fn add(&mut self, row: Row) -> Result<()> {
        match (row[0], &self.least, &self.greatest) {
            (Value::Float(x), Value::Float(low), Value::Float(high)) if low < x && x < high => {}
            (other, ..) => {
                let number = binary_number(other)?;
                self.widen(&number, &number);
            }
        }
        Ok(())
    }

    fn add_batch(&mut self, inputs: &Inputs) -> Result<u64> {
        let Some(summary) = inputs.summary() else {
            return inputs.add_each(self);
        };
        self.widen(&summary.least, &summary.greatest);
        Ok(summary.count)
    }

    #[inline]
    fn merge(&mut self, later: &Self) -> Result<()> {
        if !later.least.is_null() {
            self.widen(&later.least, &later.greatest);
        }
        Ok(())
    }

    #[inline]
    fn covers(&self, earlier: &Self) -> bool {
        self.least == earlier.least && self.greatest == earlier.greatest
    }

    fn value(&self, _: u64) -> Result<Value> {
        Ok(match (&self.least, &self.greatest) {
            (Value::Null, _) => Value::Null,
            _ => self.difference()?.to_f64().into(),
        })
    }

    fn integer(&self, count: u64) -> Result<Value> {
        match self.value(count)? {
            Value::Float(x) if x.is_finite() => {
                Ratio::new(self.difference()?.total(), 1.into()).to_integer()
            }
            other => exact::nearest_integer(other),
        }
    }

    fn figures(&self, _: u64) -> Vec<(&'static str, Value)> {
        vec![("min", self.least.clone()), ("max", self.greatest.clone())]
    }

    fn is_possible(&self, count: u64) -> bool {
        let is_binary = |value| matches!(value, &Value::Int(_) | &Value::Float(_));
        let is_spread = count > 1 && self.least.order(&self.greatest).is_lt();
        is_binary(&self.least)
            && is_binary(&self.greatest)
            && (is_spread || self.least == self.greatest)
    }

    #[inline]
    fn owns_memory(&self) -> bool {
        false
    }

    fn write(&self, writer: &mut Writer) {
        writer.value(&self.least);
        writer.value(&self.greatest);
    }

    fn read(_: Settings, reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            least: binary_number(&reader.value()?).unwrap_or_default(),
            greatest: binary_number(&reader.value()?).unwrap_or_default(),
        })
    }
}
