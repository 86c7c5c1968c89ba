//! The total of a queue in O(1) merges amortised, with no retraction.
//!
//! This is Two-Stacks (Tangwongsan, Hirzel and Schneider). The *older* items keep the totals from
//! each of them to the last of them, the *newer* ones one running total, and the whole is one merge
//! of the two. When the older ones run out, all become older. The items stay with their owner.

use crate::Result;
use crate::base::memory;

/// Far from the front, only one total in this many is kept, and the others are made again when
/// their turn comes. A median's totals would otherwise take memory by the square.
pub const TOTALS_APART: usize = 64;

/// How the items of a queue add up.
pub trait Totals<T> {
    fn copy(&mut self, item: &T) -> T;
    fn merge(&mut self, total: &mut T, later: &T) -> Result<()>;
}

pub struct TwoStacks<T> {
    older: usize,
    /// Totals of the last so many older items, the longest on top.
    older_totals: Vec<(usize, T)>,
    newer_total: Option<T>,
}

impl<T> Default for TwoStacks<T> {
    fn default() -> Self {
        Self {
            older: 0,
            older_totals: Vec::new(),
            newer_total: None,
        }
    }
}

impl<T> TwoStacks<T> {
    /// How many items at the front are the older ones.
    #[inline]
    pub fn older(&self) -> usize {
        self.older
    }

    /// Takes in an item at the back.
    #[inline(always)]
    pub fn push(&mut self, totals: &mut impl Totals<T>, item: &T) -> Result<()> {
        match &mut self.newer_total {
            Some(total) => return totals.merge(total, item),
            none => *none = Some(totals.copy(item)),
        }
        Ok(())
    }

    /// Makes all the items, of which there are so many, the older ones. There are none before.
    pub fn turn_over(&mut self, items: usize) {
        (self.older, self.newer_total) = (items, None);
    }

    /// Forgets the first of the older items.
    #[inline]
    pub fn pop(&mut self) {
        self.older -= 1;
        (self.older_totals).pop_if(|(length, _)| *length > self.older);
    }

    /// All the items as one, or `None` if there are none. `item` gives each by its place.
    pub fn total<'a>(
        &mut self,
        totals: &mut impl Totals<T>,
        item: impl Fn(usize) -> &'a T,
    ) -> Result<Option<T>>
    where
        T: 'a,
    {
        let covered = self.older_totals.last().map_or(0, |(length, _)| *length);
        for length in covered + 1..=self.older {
            let mut total = totals.copy(item(self.older - length));
            if let Some((_, rest)) = self.older_totals.last() {
                totals.merge(&mut total, rest)?;
            }
            (self.older_totals)
                .pop_if(|(kept, _)| *kept % TOTALS_APART != 0 && *kept + TOTALS_APART < self.older);
            memory::push(&mut self.older_totals, (length, total));
        }
        // The front item is nearly always popped next. If not, its total is made again.
        Ok(match (self.older_totals.pop(), &self.newer_total) {
            (Some((_, mut total)), Some(newer)) => {
                totals.merge(&mut total, newer)?;
                Some(total)
            }
            (Some((_, total)), None) => Some(total),
            (None, newer) => newer.as_ref().map(|newer| totals.copy(newer)),
        })
    }
}
