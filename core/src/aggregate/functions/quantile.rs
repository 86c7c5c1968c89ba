//! `wr_quantile`, `wr_median` and `wr_quantile_disc`.

use std::cell::RefCell;

use super::band::Band;
use super::choice::check_comparable;
use super::halves::Halves;
use super::prelude::*;
use crate::base::codec::damaged;
use crate::base::exact;

pub type Quantile = Ranked<false, true>;
pub type Median = Ranked<false, false>;
pub type QuantileDisc = Ranked<true, true>;

#[derive(Clone, Debug)]
pub struct Ranked<const DISCRETE: bool, const TAKES_Q: bool> {
    /// Reading sorts them, which changes nothing that can be seen.
    values: RefCell<Halves>,
    q: f64,
    /// Which of them are as the rows had them, if they were read abridged.
    band: Option<Box<Band>>,
}

impl<const DISCRETE: bool, const TAKES_Q: bool> Ranked<DISCRETE, TAKES_Q> {
    fn input(value: &Value) -> Result<Value> {
        match DISCRETE {
            true => Ok(value.clone()),
            false => exact::float(value).map(Value::Float),
        }
    }

    fn len(&self) -> u64 {
        self.values.borrow().len()
    }

    /// The position from 0 of the value at or below the quantile, and how far it is to the next.
    /// The arithmetic is PostgreSQL's, rounding and all.
    fn rank(&self, q: f64) -> (u64, f64) {
        if DISCRETE {
            return (discrete_rank(q, self.len()), 0.0);
        }
        let last = self.len().saturating_sub(1);
        let position = q * last as f64;
        ((position as u64).min(last), position.fract())
    }

    fn at(&self, q: f64) -> Result<Value> {
        let (rank, fraction) = self.rank(q);
        let mut values = self.values.borrow_mut();
        let picked = values.pick(rank);
        let picked = picked.as_ref().map(|(at, next)| (at, next.as_ref()));
        let Some((at_rank, next)) = picked.or_else(|| values.at(rank)) else {
            return Ok(Value::Null);
        };
        if let Some(band) = &self.band {
            band.check(at_rank)
                .and(next.map_or(Ok(()), |next| band.check(next)))?;
        }
        if DISCRETE || fraction == 0.0 {
            return Ok(at_rank.clone());
        }
        let (low, high) = (
            exact::float(at_rank)?,
            exact::float(next.unwrap_or(at_rank))?,
        );
        Ok(Value::Float(interpolate(low, high, fraction)))
    }

    fn insert(&mut self, value: Value, count: u64) -> Result<()> {
        let values = self.values.get_mut();
        if DISCRETE && let Some(held) = values.any() {
            check_comparable(&value, &held)?;
        }
        match value {
            Value::Float(x) if count == 1 => values.insert_double(x),
            _ => values.insert(value, count),
        }
        self.sort_in_if_due();
        Ok(())
    }

    /// Whether it can take any double as it is.
    fn takes_doubles(&mut self) -> bool {
        !DISCRETE || (self.values.get_mut().any()).is_none_or(|held| held.is_number())
    }

    fn sort_in_if_due(&mut self) {
        if self.values.get_mut().is_batch_due() {
            // Asking now keeps the halves near the quantile, so that the last move is short.
            let (rank, _) = self.rank(self.q);
            self.values.get_mut().at(rank);
        }
    }

    fn write_abridged(&self, writer: &mut Writer) {
        let ((rank, _), mut values) = (self.rank(self.q), self.values.borrow_mut());
        let mut entries = Vec::new();
        (values.iter()).for_each(|entry| memory::push(&mut entries, entry));
        let band = self.band.as_deref().cloned();
        let band = band.unwrap_or_else(|| Band::around(&entries, rank));
        band.abridge(&mut entries);
        band.write(writer);
        writer.length(entries.len());
        for (value, count) in entries {
            writer.value(value);
            writer.unsigned(count);
        }
    }
}

/// The position from 0 of the value that `percentile_disc` picks among so many.
pub fn discrete_rank(q: f64, count: u64) -> u64 {
    (((q * count as f64).ceil() - 1.0) as u64).min(count.saturating_sub(1))
}

/// PostgreSQL's formula, except where that overflows or subtracts an infinity from itself.
fn interpolate(low: f64, high: f64, fraction: f64) -> f64 {
    match (high - low).is_finite() {
        true => low + fraction * (high - low),
        false => (1.0 - fraction) * low + fraction * high,
    }
}

impl<const DISCRETE: bool, const TAKES_Q: bool> Accumulator for Ranked<DISCRETE, TAKES_Q> {
    const FUNCTION: Function = {
        const ORDERED: Parameter = Parameter::new("x", Role::Ordered);
        let (name, code, parameters, returns): (_, _, &[Parameter], _) = match (DISCRETE, TAKES_Q) {
            (false, true) => (
                "quantile",
                16,
                &[Parameter::NUMBER, Parameter::Q],
                Returns::Double,
            ),
            (false, false) => ("median", 17, &[Parameter::NUMBER], Returns::Double),
            (true, _) => (
                "quantile_disc",
                18,
                &[ORDERED, Parameter::Q],
                Returns::Input,
            ),
        };
        Function::new::<Self>(name, code, parameters, returns)
            .with_removal(Removal::RowsAndStates)
            .keeping_values()
    };

    fn empty(settings: Settings) -> Self {
        Self {
            values: RefCell::default(),
            q: settings.q.filter(|_| TAKES_Q).unwrap_or(0.5),
            band: None,
        }
    }

    fn settings(&self) -> Settings {
        Settings {
            q: TAKES_Q.then_some(self.q),
            ..Settings::default()
        }
    }

    fn add(&mut self, row: Row) -> Result<()> {
        self.insert(Self::input(row[0])?, 1)
    }

    fn add_batch(&mut self, inputs: &Inputs) -> Result<u64> {
        let column = inputs.columns()[0];
        let doubles = (!DISCRETE).then(|| column.decimals_as_doubles()).flatten();
        let column = doubles.as_ref().map_or(column, |doubles| doubles.all());
        let Some(floats) = column.floats().filter(|_| self.takes_doubles()) else {
            return inputs.add_each(self);
        };
        let (values, count) = (self.values.get_mut(), column.count() - column.null_count());
        values.reserve(count);
        for (_, x) in floats.enumerate().filter(|(at, _)| !column.is_null(*at)) {
            values.insert_double(x);
        }
        self.sort_in_if_due();
        Ok(count as u64)
    }

    fn remove(&mut self, row: Row) -> Result<()> {
        self.values.get_mut().remove(&Self::input(row[0])?, 1)
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        if let Some(band) = &later.band {
            self.band.get_or_insert_default().narrow_to(band);
        }
        let mut later = later.values.borrow_mut();
        if self.takes_doubles() && self.values.get_mut().insert_doubles_of(&later) {
            self.sort_in_if_due();
            return Ok(());
        }
        later
            .iter()
            .try_for_each(|(value, count)| self.insert(value.clone(), count))
    }

    fn retract(&mut self, part: &Self) -> Result<()> {
        let (values, mut part) = (self.values.get_mut(), part.values.borrow_mut());
        part.iter()
            .try_for_each(|(value, count)| values.remove(value, count))
    }

    fn value(&self, _: u64) -> Result<Value> {
        self.at(self.q)
    }

    fn quantile(&self, q: f64, _: u64) -> Option<Result<Value>> {
        Some(self.at(q))
    }

    fn figures(&self, _: u64) -> Vec<(&'static str, Value)> {
        let mut values = self.values.borrow_mut();
        let value = |entry: Option<(&Value, u64)>| entry.map(|(value, _)| value.clone()).into();
        let distinct = Value::Int(values.iter().count() as i64);
        let least = value(values.iter().next());
        let greatest = value(values.iter().next_back());
        vec![("distinct", distinct), ("min", least), ("max", greatest)]
    }

    fn is_possible(&self, count: u64) -> bool {
        self.len() == count
    }

    fn write(&self, writer: &mut Writer) {
        if writer.abridges() {
            return self.write_abridged(writer);
        }
        let mut values = self.values.borrow_mut();
        writer.length(values.iter().count());
        for (value, count) in values.iter() {
            writer.value(value);
            writer.unsigned(count);
        }
    }

    fn read(settings: Settings, reader: &mut Reader) -> Result<Self> {
        let mut ranked = Self::empty(settings);
        if reader.is_abridged() {
            ranked.band = Band::read(reader)?.map(Box::new);
        }
        for _ in 0..reader.length()? {
            let (value, count) = (reader.value()?, reader.unsigned()?);
            let is_input = if DISCRETE {
                !value.is_null()
            } else {
                matches!(value, Value::Float(_))
            };
            if !is_input || count == 0 || ranked.len().checked_add(count).is_none() {
                return Err(damaged("values that no rows can give"));
            }
            ranked
                .insert(value, count)
                .map_err(|_| damaged("values of mixed types"))?;
        }
        Ok(ranked)
    }
}
