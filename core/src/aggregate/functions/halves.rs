//! Values in two ordered halves that meet at a chosen rank. One that enters or leaves costs
//! O(log n), and the value at the rank is then at hand.

use super::multiset::Multiset;
use super::prelude::*;

/// So many values may wait, or as many as there are entries if that is more.
const LEAST_BATCH: usize = 4096;

#[derive(Debug, Default)]
pub struct Halves {
    lower: Multiset,
    /// Only values above those of `lower`.
    upper: Multiset,
    /// Values that wait to be sorted in, since sorting many is quicker than inserting each.
    waiting: Vec<(Value, u64)>,
    length: u64,
}

impl Clone for Halves {
    fn clone(&self) -> Self {
        let size = |(value, count): &(Value, u64)| value.size() + size_of_val(count);
        memory::claim(self.waiting.iter().map(size).sum());
        Self {
            waiting: self.waiting.clone(),
            lower: self.lower.clone(),
            upper: self.upper.clone(),
            length: self.length,
        }
    }
}

impl Halves {
    /// The number of values, repeats included.
    pub fn len(&self) -> u64 {
        self.length
    }

    /// One of the values.
    pub fn any(&self) -> Option<&Value> {
        let waiting = self.waiting.first().map(|(value, _)| value);
        waiting.or_else(|| Some(self.lower.first().or(self.upper.first())?.0))
    }

    pub fn insert(&mut self, value: Value, count: u64) {
        memory::claim(value.size());
        memory::push(&mut self.waiting, (value, count));
        self.length += count;
    }

    /// Whether enough values wait that they should be sorted in, which any reading does.
    pub fn is_batch_due(&self) -> bool {
        self.waiting.len() >= LEAST_BATCH.max(self.lower.entries() + self.upper.entries())
    }

    pub fn remove(&mut self, value: &Value, count: u64) -> Result<()> {
        self.sort_in();
        match self.upper.first() {
            Some((least, _)) if value >= least => self.upper.remove(value, count)?,
            _ => self.lower.remove(value, count)?,
        }
        self.length -= count;
        Ok(())
    }

    /// The values in order, each with its count.
    pub fn iter(&mut self) -> impl DoubleEndedIterator<Item = (&Value, u64)> {
        self.sort_in();
        self.lower.iter().chain(self.upper.iter())
    }

    /// The value at a position from 0, in its best form, and the next one if that differs.
    pub fn at(&mut self, rank: u64) -> Option<(&Value, Option<&Value>)> {
        self.sort_in();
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
        let (at_rank, _) = self.lower.last()?;
        let downward = self.lower.iter().rev().map(|(value, _)| value);
        let best_form = downward
            .take_while(|value| value.order(at_rank).is_eq())
            .last()?;
        let next = self.upper.first().filter(|_| self.lower.len() == rank + 1);
        Some((best_form, next.map(|(value, _)| value)))
    }

    fn sort_in(&mut self) {
        if self.waiting.is_empty() {
            return;
        }
        self.waiting.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        let boundary = match self.upper.first() {
            Some((least, _)) => self.waiting.partition_point(|(value, _)| value < least),
            None => self.waiting.len(),
        };
        self.upper.insert_sorted(self.waiting.drain(boundary..));
        self.lower.insert_sorted(self.waiting.drain(..));
    }
}
