//! `wr_quantile`, `wr_median` and `wr_quantile_disc`.
//!
//! The values are kept in two ordered halves that meet at the quantile, so a row that enters or
//! leaves costs O(log n) and the result is always at hand.

use super::choice::check_comparable;
use super::multiset::Multiset;
use super::prelude::*;
use crate::codec::damaged;
use crate::exact;

pub type Quantile = Ranked<false, true>;
pub type Median = Ranked<false, false>;
pub type QuantileDisc = Ranked<true, true>;

#[derive(Clone, Debug)]
pub struct Ranked<const DISCRETE: bool, const TAKES_Q: bool> {
    /// Its greatest value is the one at [`Self::rank`].
    lower: Multiset,
    /// Only values above those of `lower`.
    upper: Multiset,
    q: f64,
}

impl<const DISCRETE: bool, const TAKES_Q: bool> Ranked<DISCRETE, TAKES_Q> {
    fn input(value: &Value) -> Result<Value> {
        match DISCRETE {
            true => Ok(value.clone()),
            false => exact::float(value).map(Value::Float),
        }
    }

    fn len(&self) -> u64 {
        self.lower.len().saturating_add(self.upper.len())
    }

    fn iter(&self) -> impl Iterator<Item = (&Value, u64)> {
        self.lower.iter().chain(self.upper.iter())
    }

    /// The position from 0 of the value at or below the quantile, and how far it is to the next.
    /// The arithmetic is PostgreSQL's, rounding and all.
    fn rank(&self) -> (u64, f64) {
        let last = self.len().saturating_sub(1);
        let position = match DISCRETE {
            true => (self.q * self.len() as f64).ceil() - 1.0,
            false => self.q * last as f64,
        };
        ((position as u64).min(last), position.fract())
    }

    fn half_of(&mut self, value: &Value) -> &mut Multiset {
        match self.upper.first() {
            Some((least, _)) if value >= least => &mut self.upper,
            _ => &mut self.lower,
        }
    }

    fn insert(&mut self, value: Value, count: u64) -> Result<()> {
        if let Some((held, _)) = self.lower.first().filter(|_| DISCRETE) {
            check_comparable(&value, held)?;
        }
        self.half_of(&value).insert(value, count);
        Ok(())
    }

    fn balance(&mut self) {
        let (rank, _) = self.rank();
        while self.lower.len() <= rank
            && let Some((value, count)) = self.upper.pop_first()
        {
            self.lower.insert(value, count);
        }
        while self
            .lower
            .last()
            .is_some_and(|(_, count)| self.lower.len() - count > rank)
            && let Some((value, count)) = self.lower.pop_last()
        {
            self.upper.insert(value, count);
        }
    }

    /// The best form of the value at the rank.
    fn at_rank(&self) -> Option<&Value> {
        let (greatest, _) = self.lower.last()?;
        let downward = self.lower.iter().rev().map(|(value, _)| value);
        downward
            .take_while(|value| value.order(greatest).is_eq())
            .last()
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
            lower: Multiset::default(),
            upper: Multiset::default(),
            q: settings.q.filter(|_| TAKES_Q).unwrap_or(0.5),
        }
    }

    fn settings(&self) -> Settings {
        Settings {
            q: TAKES_Q.then_some(self.q),
            ..Settings::default()
        }
    }

    fn add(&mut self, row: Row) -> Result<()> {
        self.insert(Self::input(row[0])?, 1)?;
        self.balance();
        Ok(())
    }

    fn remove(&mut self, row: Row) -> Result<()> {
        let value = Self::input(row[0])?;
        self.half_of(&value).remove(&value, 1)?;
        self.balance();
        Ok(())
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        later
            .iter()
            .try_for_each(|(value, count)| self.insert(value.clone(), count))?;
        self.balance();
        Ok(())
    }

    fn retract(&mut self, part: &Self) -> Result<()> {
        part.iter()
            .try_for_each(|(value, count)| self.half_of(value).remove(value, count))?;
        self.balance();
        Ok(())
    }

    fn value(&self, _: u64) -> Result<Value> {
        let (rank, fraction) = self.rank();
        let Some(at_rank) = self.at_rank() else {
            return Ok(Value::Null);
        };
        if DISCRETE || fraction == 0.0 {
            return Ok(at_rank.clone());
        }
        let next = self.upper.first().filter(|_| self.lower.len() == rank + 1);
        let low = exact::float(at_rank)?;
        let high = next.map_or(Ok(low), |(next, _)| exact::float(next))?;
        Ok(Value::Float(low + fraction * (high - low)))
    }

    fn figures(&self, _: u64) -> Vec<(&'static str, Value)> {
        let greatest = self.upper.last().or(self.lower.last());
        let value = |entry: Option<(&Value, u64)>| entry.map(|(value, _)| value.clone()).into();
        vec![
            ("distinct", Value::Int(self.iter().count() as i64)),
            ("min", value(self.lower.first())),
            ("max", value(greatest)),
        ]
    }

    fn is_possible(&self, count: u64) -> bool {
        self.len() == count
    }

    fn write(&self, writer: &mut Writer) {
        writer.length(self.iter().count());
        for (value, count) in self.iter() {
            writer.value(value);
            writer.unsigned(count);
        }
    }

    fn read(settings: Settings, reader: &mut Reader) -> Result<Self> {
        let mut ranked = Self::empty(settings);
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
        ranked.balance();
        Ok(ranked)
    }
}
