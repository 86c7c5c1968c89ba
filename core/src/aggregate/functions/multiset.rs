//! Values in order, each with the number of times that it occurs.

use std::collections::BTreeMap;

use super::prelude::*;
use crate::aggregate::tally::not_among;

/// What an entry takes besides its value: its count, and its share of nodes that are half empty.
const ENTRY: usize = 40;

/// The forms of one value, such as 0 and -0, are separate entries, the best first.
#[derive(Debug, Default)]
pub struct Multiset {
    counts: BTreeMap<Value, u64>,
    length: u64,
}

impl Clone for Multiset {
    fn clone(&self) -> Self {
        memory::claim(self.size());
        Self {
            counts: self.counts.clone(),
            length: self.length,
        }
    }
}

impl Multiset {
    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        self.counts.keys().map(|value| ENTRY + value.size()).sum()
    }

    /// The number of values, repeats included.
    pub fn len(&self) -> u64 {
        self.length
    }

    /// The number of values, repeats left out.
    pub fn entries(&self) -> usize {
        self.counts.len()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Value, u64)> {
        self.counts.iter().map(|(value, count)| (value, *count))
    }

    /// Each value in its best form, with the count of all its forms.
    pub fn by_value(&self) -> impl Iterator<Item = (&Value, u64)> {
        let mut forms = self.iter().peekable();
        std::iter::from_fn(move || {
            let (best, mut total) = forms.next()?;
            while let Some((_, count)) = forms.next_if(|(form, _)| form.order(best).is_eq()) {
                total += count;
            }
            Some((best, total))
        })
    }

    /// What [`Self::by_value`] gives for one value.
    pub fn all_forms_of(&self, value: &Value) -> Option<(&Value, u64)> {
        let is_form = |(form, _): &(&Value, &u64)| form.order(value).is_eq();
        let better = self.counts.range(..value).rev().take_while(is_form);
        let forms = better.chain(self.counts.range(value..).take_while(is_form));
        (forms.map(|(form, count)| (form, *count))).reduce(|a, b| (a.0.min(b.0), a.1 + b.1))
    }

    /// Writes each value with its count.
    pub fn write(&self, writer: &mut Writer) {
        writer.length(self.entries());
        for (value, count) in self.iter() {
            writer.value(value);
            writer.unsigned(count);
        }
    }

    pub fn first(&self) -> Option<(&Value, u64)> {
        self.counts
            .first_key_value()
            .map(|(value, count)| (value, *count))
    }

    pub fn last(&self) -> Option<(&Value, u64)> {
        self.counts
            .last_key_value()
            .map(|(value, count)| (value, *count))
    }

    pub fn insert(&mut self, value: Value, count: u64) {
        memory::claim(ENTRY + value.size());
        let held = self.counts.entry(value).or_default();
        *held = held.saturating_add(count);
        self.length = self.length.saturating_add(count);
    }

    /// Inserts values that come in order. For many, it builds the tree anew in one pass.
    pub fn insert_sorted(&mut self, sorted: impl ExactSizeIterator<Item = (Value, u64)>) {
        if sorted.len() < 8 + self.counts.len() / 8 {
            return sorted.for_each(|(value, count)| self.insert(value, count));
        }
        // The list, and then either the room to sort it or the new entries.
        memory::claim((self.counts.len() + sorted.len()) * 2 * size_of::<(Value, u64)>());
        let counted = sorted.inspect(|(_, count)| self.length += count);
        let mut held = std::mem::take(&mut self.counts).into_iter().peekable();
        let mut all: Vec<(Value, u64)> = Vec::with_capacity(held.len() + counted.len());
        for (value, count) in counted {
            all.extend(std::iter::from_fn(|| {
                held.next_if(|(next, _)| *next <= value)
            }));
            match all.last_mut() {
                Some((last, total)) if *last == value => *total += count,
                _ => all.push((value, count)),
            }
        }
        all.extend(held);
        self.counts = all.into_iter().collect();
    }

    pub fn remove(&mut self, value: &Value, count: u64) -> Result<()> {
        let held = self
            .counts
            .get_mut(value)
            .filter(|held| **held >= count)
            .ok_or_else(not_among)?;
        *held -= count;
        if *held == 0 {
            self.counts.remove(value);
        }
        self.length -= count;
        Ok(())
    }

    /// Takes out the least value with all its repeats.
    pub fn pop_first(&mut self) -> Option<(Value, u64)> {
        self.counts
            .pop_first()
            .inspect(|(_, count)| self.length -= count)
    }

    /// Takes out the greatest value with all its repeats.
    pub fn pop_last(&mut self) -> Option<(Value, u64)> {
        self.counts
            .pop_last()
            .inspect(|(_, count)| self.length -= count)
    }
}
