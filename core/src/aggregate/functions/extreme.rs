//! `wr_min` and `wr_max`.

use super::choice::{beats, check_comparable, owns_memory};
use super::prelude::*;

pub type Min = Extreme<false>;
pub type Max = Extreme<true>;

#[derive(Clone, Debug)]
pub struct Extreme<const GREATEST: bool> {
    /// The best of the values that are not NULL.
    best: Value,
    has_null: bool,
    include_nulls: bool,
}

impl<const GREATEST: bool> Extreme<GREATEST> {
    #[inline(always)]
    fn offer(&mut self, value: &Value) -> Result<()> {
        match (&mut self.best, value) {
            (Value::Float(best), Value::Float(x)) if (*x - *best).abs() > 0.0 => {
                *best = if (*x > *best) == GREATEST { *x } else { *best };
                Ok(())
            }
            (Value::Null, Value::Float(x)) => {
                self.best = Value::Float(*x);
                Ok(())
            }
            (Value::Int(best), Value::Int(n)) => {
                *best = if GREATEST { *n.max(best) } else { *n.min(best) };
                Ok(())
            }
            _ => self.offer_any(value),
        }
    }

    fn offer_any(&mut self, value: &Value) -> Result<()> {
        if value.is_null() {
            return Ok(());
        }
        if !self.best.is_null() {
            check_comparable(value, &self.best)?;
        }
        if self.best.is_null() || beats::<GREATEST>(value, &self.best) {
            self.best.set(value);
        }
        Ok(())
    }
}

impl<const GREATEST: bool> Accumulator for Extreme<GREATEST> {
    const FUNCTION: Function = {
        const X: Parameter = Parameter::new("x", Role::Ordered);
        match GREATEST {
            false => {
                Function::new::<Self>("min", 10, &[X, Parameter::INCLUDE_NULLS], Returns::Input)
            }
            true => Function::new::<Self>("max", 11, &[X], Returns::Input),
        }
    };

    #[inline]
    fn empty(settings: Settings) -> Self {
        Self {
            best: Value::Null,
            has_null: false,
            include_nulls: !GREATEST && settings.include_nulls.unwrap_or(true),
        }
    }

    #[inline]
    fn settings(&self) -> Settings {
        match GREATEST {
            false => Settings::including_nulls(self.include_nulls),
            true => Settings::default(),
        }
    }

    #[inline]
    fn takes(&self, row: Row) -> bool {
        !row[0].is_null() || self.include_nulls
    }

    #[inline(always)]
    fn add(&mut self, row: Row) -> Result<()> {
        self.has_null |= row[0].is_null();
        self.offer(row[0])
    }

    fn add_batch(&mut self, inputs: &Inputs) -> Result<u64> {
        let Some(summary) = inputs.summary() else {
            return inputs.add_each(self);
        };
        let nulls = (inputs.count() as u64 - summary.count) * u64::from(self.include_nulls);
        self.has_null |= nulls > 0;
        let best = [&summary.least, &summary.greatest][usize::from(GREATEST)];
        match inputs.columns()[0].decimals().zip(best.as_float()) {
            Some((decimals, best)) => {
                let forms = decimals.filter(|decimal| decimal.to_f64() == best);
                self.offer(&forms.min_by_key(|form| form.scale()).into())
            }
            None => self.offer(best),
        }?;
        Ok(summary.count + nulls)
    }

    #[inline]
    fn merge(&mut self, later: &Self) -> Result<()> {
        self.offer(&later.best)?;
        self.has_null |= later.has_null;
        Ok(())
    }

    #[inline]
    fn covers(&self, earlier: &Self) -> bool {
        let is_no_worse = || !self.best.is_null() && !beats::<GREATEST>(&earlier.best, &self.best);
        (self.has_null || !earlier.has_null) && (earlier.best.is_null() || is_no_worse())
    }

    fn value(&self, _: u64) -> Result<Value> {
        Ok(if self.has_null {
            Value::Null
        } else {
            self.best.clone()
        })
    }

    fn figures(&self, _: u64) -> Vec<(&'static str, Value)> {
        let mut figures = vec![(Self::FUNCTION.name, self.best.clone())];
        figures.extend(
            self.include_nulls
                .then_some(("has_null", Value::Bool(self.has_null))),
        );
        figures
    }

    fn is_hidden_by_null(&self) -> bool {
        self.has_null && !self.best.is_null()
    }

    fn is_possible(&self, _: u64) -> bool {
        if self.has_null {
            self.include_nulls
        } else {
            !self.best.is_null()
        }
    }

    #[inline]
    fn owns_memory(&self) -> bool {
        owns_memory(&self.best)
    }

    fn write(&self, writer: &mut Writer) {
        writer.value(&self.best);
        writer.flag(self.has_null);
    }

    fn read(settings: Settings, reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            best: reader.value()?,
            has_null: reader.flag()?,
            ..Self::empty(settings)
        })
    }
}
