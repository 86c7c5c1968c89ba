//! `wr_first` and `wr_last`.

use std::cmp::Ordering;

use super::choice::{as_instant, beats, check_comparable, owns_memory};
use super::prelude::*;

pub type First = End<false>;
pub type Last = End<true>;

/// The row at one end of the keys' order or, where rows have no key, of the input.
#[derive(Clone, Debug)]
pub struct End<const LAST: bool> {
    value: Value,
    /// NULL where rows have no key.
    key: Value,
    has_row: bool,
    include_nulls: bool,
}

impl<const LAST: bool> End<LAST> {
    #[inline]
    fn offer(&mut self, value: &Value, key: &Value) -> Result<()> {
        match (key, &mut self.key) {
            // A key is held only once there is a row.
            (Value::Instant(new), Value::Instant(held)) | (Value::Int(new), Value::Int(held))
                if new != held =>
            {
                if (*new > *held) == LAST {
                    *held = *new;
                    self.value.set(value);
                }
                Ok(())
            }
            _ => self.offer_any(value, key),
        }
    }

    fn offer_any(&mut self, value: &Value, key: &Value) -> Result<()> {
        if self.has_row {
            check_comparable(key, &self.key)?;
            match key.order(&self.key) {
                Ordering::Equal if !key.is_null() => {
                    self.break_tie(value, key);
                    return Ok(());
                }
                order if order.is_ge() != LAST => return Ok(()),
                _ => {}
            }
        }
        self.value.set(value);
        self.key.set(key);
        self.has_row = true;
        Ok(())
    }

    fn break_tie(&mut self, value: &Value, key: &Value) {
        if beats::<LAST>(value, &self.value) {
            self.value.set(value);
        }
        if key.order_of_forms(&self.key).is_lt() {
            self.key.set(key);
        }
    }
}

impl<const LAST: bool> Accumulator for End<LAST> {
    const FUNCTION: Function = {
        const PARAMETERS: &[Parameter] = &[
            Parameter::new("x", Role::Stored),
            Parameter::new("key", Role::Key).optional(),
            Parameter::INCLUDE_NULLS,
        ];
        let (name, code) = if LAST { ("last", 13) } else { ("first", 12) };
        Function::new::<Self>(name, code, PARAMETERS, Returns::Input)
    };

    #[inline]
    fn empty(settings: Settings) -> Self {
        Self {
            value: Value::Null,
            key: Value::Null,
            has_row: false,
            include_nulls: settings.include_nulls.unwrap_or(false),
        }
    }

    #[inline]
    fn settings(&self) -> Settings {
        Settings::including_nulls(self.include_nulls)
    }

    #[inline]
    fn takes(&self, row: Row) -> bool {
        (!row[0].is_null() || self.include_nulls) && !row.get(1).is_some_and(|key| key.is_null())
    }

    #[inline]
    fn add(&mut self, row: Row) -> Result<()> {
        let key = row.get(1).copied().unwrap_or(&Value::Null);
        match as_instant(key) {
            Some(micros) => self.offer(row[0], &Value::Instant(micros)),
            None => self.offer(row[0], key),
        }
    }

    fn add_batch(&mut self, inputs: &Inputs) -> Result<u64> {
        if inputs.key.is_none() {
            return inputs.add_each(self);
        }
        // The keys ascend with the times, so only the rows of the first or last time can matter.
        let (values, times) = (inputs.columns()[0], inputs.times);
        let include_nulls = self.include_nulls;
        let place = |step| if LAST { times.len() - 1 - step } else { step };
        let mut end = None;
        for index in (0..times.len()).map(place) {
            if include_nulls || !values.is_null(index) {
                if *end.get_or_insert(times[index]) != times[index] {
                    break;
                }
                inputs.add_one(self, index)?;
            }
        }
        let skipped = if include_nulls {
            0
        } else {
            values.null_count()
        };
        Ok((times.len() - skipped) as u64)
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        match later.has_row {
            true => self.offer(&later.value, &later.key),
            false => Ok(()),
        }
    }

    #[inline]
    fn covers(&self, earlier: &Self) -> bool {
        match self.key.order(&earlier.key) {
            Ordering::Equal if self.key.is_null() => LAST,
            Ordering::Equal => {
                self.key <= earlier.key && !beats::<LAST>(&earlier.value, &self.value)
            }
            order => order.is_gt() == LAST,
        }
    }

    fn value(&self, _: u64) -> Result<Value> {
        Ok(self.value.clone())
    }

    fn figures(&self, _: u64) -> Vec<(&'static str, Value)> {
        vec![("key", self.key.clone()), ("value", self.value.clone())]
    }

    fn is_possible(&self, _: u64) -> bool {
        (self.include_nulls || !self.value.is_null()) && as_instant(&self.key).is_none()
    }

    #[inline]
    fn owns_memory(&self) -> bool {
        owns_memory(&self.value) || owns_memory(&self.key)
    }

    fn write(&self, writer: &mut Writer) {
        writer.value(&self.key);
        writer.value(&self.value);
    }

    fn read(settings: Settings, reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            key: reader.value()?,
            value: reader.stored_value()?,
            has_row: true,
            ..Self::empty(settings)
        })
    }
}
