//! The slices of overlapping windows, with their total in O(1) merges amortised and no retraction.
//!
//! This is the Two-Stacks algorithm. The older slices keep the totals from each of them to the last
//! of them, the newer ones one running total, and the whole is one merge of the two.

use std::collections::VecDeque;

use super::Run;
use super::closer::Closer;
use super::slice::Slice;
use crate::Result;
use crate::base::codec::{Reader, Writer};
use crate::model::Plan;

/// Far from the front, only one total in this many is kept, and the others are made again when
/// their turn comes. A median's totals would otherwise take memory by the square.
const TOTALS_APART: usize = 64;

#[derive(Default)]
pub struct Queue {
    slices: VecDeque<Slice>,
    /// How many slices are the older ones.
    older: usize,
    /// Totals of the last so many older slices, the longest on top.
    older_totals: Vec<(usize, Slice)>,
    /// The total of the first so many newer slices.
    newer_total: Option<(usize, Slice)>,
    /// Slices and totals that are done with, whose memory serves again.
    spares: Vec<Slice>,
}

impl Queue {
    pub fn slices(&self) -> &VecDeque<Slice> {
        &self.slices
    }

    /// Starts a slice.
    pub fn push(&mut self, plan: &Plan, closer: &Closer) -> &mut Slice {
        // A tumbling window needs one slice and one spare, and there may be a great many partitions.
        (self.slices).reserve_exact(usize::from(self.slices.capacity() == 0));
        self.slices
            .push_back_mut(closer.renew(plan, self.spares.pop()))
    }

    /// The last slice, which may grow until the next [`Queue::total`].
    #[inline]
    pub fn growing(&mut self) -> Option<&mut Slice> {
        self.slices.back_mut()
    }

    /// Drops the first slice, and gives its number of rows.
    pub fn pop(&mut self) -> Option<u64> {
        match self.older {
            0 => self.newer_total = None,
            _ => self.older -= 1,
        }
        (self.older_totals).pop_if(|(length, _)| *length > self.older);
        let slice = self.slices.pop_front()?;
        let rows = slice.rows;
        self.retire(slice);
        Some(rows)
    }

    fn retire(&mut self, slice: Slice) {
        if self.spares.len() <= self.slices.len().min(TOTALS_APART) {
            self.spares
                .reserve_exact(usize::from(self.spares.capacity() == 0));
            self.spares.push(slice);
        }
    }

    /// All the slices as one, or `None` if there are none.
    pub fn total(&mut self, run: &Run) -> Result<Option<&Slice>> {
        if self.slices.len() <= 1 {
            return Ok(self.slices.front());
        }
        if self.older == 0 {
            self.older = self.slices.len();
            self.newer_total = None;
        }
        self.total_older(run)?;
        self.total_newer(run)?;
        // The front slice is nearly always popped next. If not, its total is made again.
        let Some((_, mut total)) = self.older_totals.pop() else {
            return Ok(None);
        };
        (self.newer_total.iter()).try_for_each(|(_, newer)| total.merge(run, newer))?;
        self.spares.truncate(TOTALS_APART);
        Ok(Some(self.spares.push_mut(total)))
    }

    fn total_older(&mut self, run: &Run) -> Result<()> {
        let covered = self.older_totals.last().map_or(0, |(length, _)| *length);
        for length in covered + 1..=self.older {
            let mut total = self.slices[self.older - length].copy_into(self.spares.pop());
            if let Some((_, rest)) = self.older_totals.last() {
                total.merge(run, rest)?;
            }
            (self.older_totals)
                .pop_if(|(kept, _)| *kept % TOTALS_APART != 0 && *kept + TOTALS_APART < self.older);
            self.older_totals.push((length, total));
        }
        Ok(())
    }

    fn total_newer(&mut self, run: &Run) -> Result<()> {
        let covered = self.newer_total.as_ref().map_or(0, |(length, _)| *length);
        for slice in self.slices.range(self.older + covered..) {
            match &mut self.newer_total {
                None => self.newer_total = Some((1, slice.clone())),
                Some((length, total)) => {
                    total.merge(run, slice)?;
                    *length += 1;
                }
            }
        }
        Ok(())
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
