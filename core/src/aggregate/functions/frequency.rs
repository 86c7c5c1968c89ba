//! `wr_count_distinct` and `wr_mode`.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::multiset::Multiset;
use super::prelude::*;
use crate::base::codec::damaged;

pub type CountDistinct = Frequencies<false>;
pub type Mode = Frequencies<true>;

#[derive(Clone, Debug, Default)]
pub struct Frequencies<const MODE: bool> {
    values: Multiset,
    /// Kept only once rows come or go after a result was read, as they do in a frame.
    running: Option<Running>,
    is_read: Cell<bool>,
}

/// A value's count and its best form. The mode's is the least.
type Standing = (Reverse<u64>, Value);

/// What gives the result without a look at every value.
#[derive(Clone, Debug, Default)]
struct Running {
    distinct: usize,
    /// Empty unless the mode is wanted.
    standings: BTreeSet<Standing>,
}

impl Running {
    fn enter<const MODE: bool>(&mut self, (value, count): (&Value, u64)) {
        self.distinct += 1;
        if MODE {
            memory::claim(2 * value.size());
            self.standings.insert((Reverse(count), value.clone()));
        }
    }

    fn leave<const MODE: bool>(&mut self, (value, count): (&Value, u64)) {
        self.distinct -= 1;
        if MODE {
            self.standings.remove(&(Reverse(count), value.clone()));
        }
    }
}

impl<const MODE: bool> Frequencies<MODE> {
    /// Changes how often one value occurs.
    fn change(
        &mut self,
        value: &Value,
        change: impl FnOnce(&mut Multiset) -> Result<()>,
    ) -> Result<()> {
        if self.is_read.get() && self.running.is_none() {
            let running = self.running.insert(Running::default());
            (self.values.by_value()).for_each(|entry| running.enter::<MODE>(entry));
        }
        let Some(running) = &mut self.running else {
            return change(&mut self.values);
        };
        (self.values.all_forms_of(value)).inspect(|entry| running.leave::<MODE>(*entry));
        let outcome = change(&mut self.values);
        (self.values.all_forms_of(value)).inspect(|entry| running.enter::<MODE>(*entry));
        outcome
    }

    fn insert(&mut self, value: &Value, count: u64) -> Result<()> {
        self.change(value, |values| {
            values.insert(value.clone(), count);
            Ok(())
        })
    }

    fn take_away(&mut self, value: &Value, count: u64) -> Result<()> {
        self.change(value, |values| values.remove(value, count))
    }

    fn distinct(&self) -> Value {
        let running = self.running.as_ref().map(|running| running.distinct);
        Value::Int(running.unwrap_or_else(|| self.values.by_value().count()) as i64)
    }

    fn mode(&self) -> Option<&Value> {
        match &self.running {
            Some(running) => running.standings.first().map(|(_, value)| value),
            None => (self.values.by_value())
                .min_by_key(|(_, count)| Reverse(*count))
                .map(|(value, _)| value),
        }
    }
}

impl<const MODE: bool> Accumulator for Frequencies<MODE> {
    const FUNCTION: Function = {
        const X: Parameter = Parameter::new("x", Role::StoredOrdered);
        let function = match MODE {
            false => Function::new::<Self>("count_distinct", 26, &[X], Returns::Integer),
            true => Function::new::<Self>("mode", 27, &[X], Returns::Input),
        };
        function
            .with_removal(Removal::RowsAndStates)
            .keeping_values()
    };

    fn empty(_: Settings) -> Self {
        Self::default()
    }

    fn add(&mut self, row: Row) -> Result<()> {
        self.insert(row[0], 1)
    }

    fn remove(&mut self, row: Row) -> Result<()> {
        self.take_away(row[0], 1)
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        (later.values.iter()).try_for_each(|(value, count)| self.insert(value, count))
    }

    fn retract(&mut self, part: &Self) -> Result<()> {
        (part.values.iter()).try_for_each(|(value, count)| self.take_away(value, count))
    }

    fn value(&self, _: u64) -> Result<Value> {
        self.is_read.set(true);
        Ok(match MODE {
            true => self.mode().cloned().into(),
            false => self.distinct(),
        })
    }

    fn figures(&self, _: u64) -> Vec<(&'static str, Value)> {
        vec![("distinct", self.distinct())]
    }

    fn is_possible(&self, count: u64) -> bool {
        self.values.len() == count
    }

    fn write(&self, writer: &mut Writer) {
        let is_spelled = |(value, _): (&Value, u64)| matches!(value, Value::Spelled(_));
        if !writer.is_portable() || !self.values.iter().any(is_spelled) {
            return self.values.write(writer);
        }
        // Text that spells a number is plain text to other engines, and takes its place as such.
        let mut plain = Multiset::default();
        for (value, count) in self.values.iter() {
            match value {
                Value::Spelled(spelled) => plain.insert(spelled.text.as_str().into(), count),
                _ => plain.insert(value.clone(), count),
            }
        }
        plain.write(writer);
    }

    fn read(_: Settings, reader: &mut Reader) -> Result<Self> {
        let mut frequencies = Self::default();
        for _ in 0..reader.length()? {
            let (value, count) = (reader.stored_value()?, reader.unsigned()?);
            if value.is_null() || count == 0 {
                return Err(damaged("values that no rows can give"));
            }
            frequencies.values.insert(value, count);
        }
        Ok(frequencies)
    }
}
