//! Values in two ordered halves that meet at a chosen rank. One that enters or leaves costs
//! O(log n), and the value at the rank is then at hand.

use std::borrow::Cow;
use std::mem::replace;

use super::multiset::Multiset;
use super::prelude::*;
use crate::base::exact::ordered;

/// So many values may wait, or as many as there are entries if that is more.
const LEAST_BATCH: usize = 4096;

#[derive(Debug, Default)]
pub struct Halves {
    lower: Multiset,
    /// Only values above those of `lower`.
    upper: Multiset,
    /// Values that wait to be sorted in, since sorting many is quicker than inserting each.
    waiting: Vec<(Value, u64)>,
    /// More of those: doubles, each [`ordered`].
    doubles: Vec<i64>,
    /// Whether [`Halves::pick`] has been tried. Further readings would repeat its work.
    was_picked: bool,
    length: u64,
}

fn double(key: i64) -> Value {
    Value::Float(f64::from_bits(ordered(key) as u64))
}

impl Clone for Halves {
    fn clone(&self) -> Self {
        let size = |(value, count): &(Value, u64)| value.size() + size_of_val(count);
        memory::claim(
            self.waiting.iter().map(size).sum::<usize>() + size_of_val(&self.doubles[..]),
        );
        Self {
            waiting: self.waiting.clone(),
            lower: self.lower.clone(),
            upper: self.upper.clone(),
            doubles: self.doubles.clone(),
            was_picked: false,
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
    pub fn any(&self) -> Option<Cow<'_, Value>> {
        let waiting = self.waiting.first().map(|(value, _)| value);
        let held = waiting.or_else(|| Some(self.lower.first().or(self.upper.first())?.0));
        (held.map(Cow::Borrowed)).or_else(|| Some(Cow::Owned(double(*self.doubles.first()?))))
    }

    #[inline]
    pub fn insert_double(&mut self, x: f64) {
        // Only these two order otherwise than their bits.
        if x.is_nan() || x.to_bits() == (-0.0f64).to_bits() {
            return self.insert(Value::Float(x), 1);
        }
        memory::push(&mut self.doubles, ordered(x.to_bits() as i64));
        self.length += 1;
    }

    /// Makes room for so many more doubles.
    pub fn reserve(&mut self, count: usize) {
        memory::claim(2 * count * size_of::<i64>());
        self.doubles.reserve(count);
    }

    /// Inserts all of `other` if that is nothing but doubles that wait, and says whether it is.
    pub fn insert_doubles_of(&mut self, other: &Self) -> bool {
        if other.has_only_doubles() {
            self.reserve(other.doubles.len());
            self.doubles.extend(&other.doubles);
            self.length += other.length;
        }
        other.has_only_doubles()
    }

    fn has_only_doubles(&self) -> bool {
        self.doubles.len() as u64 == self.length
    }

    /// As [`Halves::at`], where that is quicker without sorting: for doubles that are read once.
    pub fn pick(&mut self, rank: u64) -> Option<(Value, Option<Value>)> {
        if rank >= self.length || !self.has_only_doubles() || replace(&mut self.was_picked, true) {
            return None;
        }
        let (_, at_rank, above) = self.doubles.select_nth_unstable(rank as usize);
        let next = above.iter().copied().min().filter(|next| next != at_rank);
        Some((double(*at_rank), next.map(double)))
    }

    pub fn insert(&mut self, value: Value, count: u64) {
        memory::claim(value.size());
        memory::push(&mut self.waiting, (value, count));
        self.length += count;
    }

    /// Whether enough values wait that they should be sorted in, which any reading does.
    pub fn is_batch_due(&self) -> bool {
        let entries = self.lower.entries() + self.upper.entries();
        self.waiting.len() + self.doubles.len() >= LEAST_BATCH.max(entries)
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
        self.doubles.sort_unstable();
        for same in self.doubles.chunk_by(|a, b| a == b) {
            memory::push(&mut self.waiting, (double(same[0]), same.len() as u64));
        }
        self.doubles.clear();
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
