//! The slices of overlapping windows, and their total.

use std::collections::VecDeque;

use super::Context;
use super::finisher::Finisher;
use super::slice::Slice;
use crate::Result;
use crate::aggregate::{TOTALS_APART, Totals, TwoStacks};
use crate::base::codec::{Reader, Writer};
use crate::model::Plan;

#[derive(Default)]
pub struct Queue {
    slices: VecDeque<Slice>,
    /// Made once there are two slices, which a tumbling window never has.
    stacks: Option<Box<TwoStacks<Slice>>>,
    /// How many slices at the front the stacks have been given.
    stacked: usize,
    /// Slices and totals that are done with, whose memory serves again.
    spares: Vec<Slice>,
}

struct SliceTotals<'a, 'c> {
    cx: &'a Context<'c>,
    spares: &'a mut Vec<Slice>,
}

impl Totals<Slice> for SliceTotals<'_, '_> {
    fn copy(&mut self, slice: &Slice) -> Slice {
        slice.copy_into(self.spares.pop())
    }

    fn merge(&mut self, total: &mut Slice, later: &Slice) -> Result<()> {
        total.merge(self.cx, later)
    }
}

impl Queue {
    pub fn slices(&self) -> &VecDeque<Slice> {
        &self.slices
    }

    /// They may change only while no total has been taken.
    pub fn slices_mut(&mut self) -> impl Iterator<Item = &mut Slice> {
        self.slices.iter_mut()
    }

    /// Starts a slice.
    pub fn push(&mut self, plan: &Plan, finisher: &Finisher) -> &mut Slice {
        // A tumbling window needs one slice and one spare, and there may be a great many partitions.
        (self.slices).reserve_exact(usize::from(self.slices.capacity() == 0));
        (self.slices).push_back_mut(finisher.renew(plan, self.spares.pop()))
    }

    /// The last slice, which may grow until the next [`Queue::total`].
    #[inline]
    pub fn growing(&mut self) -> Option<&mut Slice> {
        self.slices.back_mut()
    }

    /// The last slice, which may grow though a total has been taken.
    pub fn reopen(&mut self) -> Option<&mut Slice> {
        if self.stacked == self.slices.len() {
            (self.stacks, self.stacked) = (None, 0);
        }
        self.slices.back_mut()
    }

    /// Drops the first slice, and gives its number of rows.
    pub fn pop(&mut self) -> Option<u64> {
        match &mut self.stacks {
            Some(stacks) if stacks.older() > 0 => stacks.pop(),
            _ => {}
        }
        self.stacked = self.stacked.saturating_sub(1);
        let slice = self.slices.pop_front()?;
        let rows = slice.rows;
        if self.spares.len() <= self.slices.len().min(TOTALS_APART) {
            (self.spares).reserve_exact(usize::from(self.spares.capacity() == 0));
            self.spares.push(slice);
        }
        Some(rows)
    }

    /// All the slices as one, or `None` if there are none.
    pub fn total(&mut self, cx: &Context) -> Result<Option<&Slice>> {
        if self.slices.len() <= 1 {
            return Ok(self.slices.front());
        }
        let (stacks, spares) = (self.stacks.get_or_insert_default(), &mut self.spares);
        let totals = &mut SliceTotals { cx, spares };
        match stacks.older() {
            0 => stacks.turn_over(self.slices.len()),
            _ => {
                (self.slices.range(self.stacked..)).try_for_each(|new| stacks.push(totals, new))?
            }
        }
        self.stacked = self.slices.len();
        let total = stacks.total(totals, |index| &self.slices[index])?;
        self.spares.truncate(TOTALS_APART);
        Ok(total.map(|total| &*self.spares.push_mut(total)))
    }

    /// Writes the slices alone, because the totals depend on when they were asked for.
    pub fn write(&self, writer: &mut Writer) {
        writer.length(self.slices.len());
        self.slices.iter().for_each(|slice| slice.write(writer));
    }

    pub fn read(plan: &Plan, reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            slices: reader.list(|reader| Slice::read(plan, reader))?,
            ..Self::default()
        })
    }
}
