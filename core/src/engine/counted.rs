//! Windows of `size` rows, one starting every `slide` rows.

use super::finisher::{Edges, Finisher};
use super::queue::Queue;
use super::slice::Slice;
use super::window::NEVER;
use super::{Assigner, Context, Until};
use crate::Result;
use crate::base::codec::{Reader, Writer, damaged};
use crate::batch::Rows;
use crate::model::Plan;

pub struct Counted {
    size: u64,
    slide: u64,
    /// The rows of the oldest open window.
    queue: Queue,
    queued: u64,
    /// The rows since the latest start, up to the next.
    phase: u64,
}

impl Counted {
    pub fn new(size: u64, slide: u64) -> Self {
        Self {
            size,
            slide,
            queue: Queue::default(),
            queued: 0,
            phase: 0,
        }
    }

    /// How many rows can come before the next one starts a slice, or the last one fills a window.
    fn room(&self) -> usize {
        let edges = [self.size % self.slide, self.size].into_iter();
        let edge = (edges.filter(|edge| *edge > self.phase)).fold(self.slide, u64::min);
        let room = (edge - self.phase).min(self.size - self.queued);
        usize::try_from(room).unwrap_or(usize::MAX)
    }

    /// Adds rows that there is [room](Self::room) for. The first `is_tied` with the row before it,
    /// and the last `ties_with_next`.
    fn add(
        &mut self,
        cx: &mut Context,
        finisher: &mut Finisher,
        rows: Rows,
        is_tied: bool,
        ties_with_next: bool,
    ) -> Result<()> {
        let is_inside = self.phase < self.size;
        if is_inside && (self.phase == 0 || self.phase == self.size % self.slide) {
            self.queue.push(cx.plan, finisher).tie = self.phase == 0 && is_tied;
        }
        let slice = self.queue.growing().filter(|_| is_inside);
        self.queued += slice.as_ref().map_or(0, |_| rows.len() as u64);
        self.phase = (self.phase + rows.len() as u64) % self.slide;
        finisher.add(cx, slice, rows)?;
        match self.queued == self.size {
            true => self.close(cx, finisher, ties_with_next),
            false => Ok(()),
        }
    }

    /// Closes the oldest window.
    fn close(
        &mut self,
        cx: &mut Context,
        finisher: &mut Finisher,
        ties_with_next: bool,
    ) -> Result<()> {
        let is_full = self.queued == self.size;
        if let Some(total) = self.queue.total(cx)? {
            let tied = ties_with_next.then(|| Slice {
                tie: true,
                ..total.clone()
            });
            let total = tied.as_ref().unwrap_or(total);
            let trusted = cx.plan.config.lateness.trusts_row_at(total.last);
            let edges = Edges {
                start: total.first,
                end: total.last,
                complete_at: if is_full { trusted } else { NEVER },
                key: Vec::new(),
            };
            finisher.close(cx, total, edges, &[])?;
        }
        let kept = self.queued.saturating_sub(self.slide);
        while self.queued > kept {
            self.queued -= self.queue.pop().unwrap_or(self.queued);
        }
        Ok(())
    }
}

impl Assigner for Counted {
    fn take(
        &mut self,
        cx: &mut Context,
        finisher: &mut Finisher,
        rows: Rows,
        _: Until,
    ) -> Result<usize> {
        let (plan, instant) = (cx.plan, rows.instant(0));
        let order = |a, b| plan.order_by_values(&instant.row(a), &instant.row(b));
        let Some(sorted) = instant.with_ties_sorted(order) else {
            let count = rows.instant_start(self.room().min(rows.len()));
            let count = rows.take(count).first_tie().map_or(count, |tie| tie - 1);
            self.add(cx, finisher, rows.take(count), false, false)?;
            return Ok(count);
        };
        let tied = sorted.rows(plan);
        for index in 0..tied.len() {
            let row = tied.slice(index..index + 1);
            self.add(cx, finisher, row, index > 0, index + 1 < tied.len())?;
        }
        Ok(tied.len())
    }

    /// They are no rows, and lie within all the windows that are open.
    fn take_changes(
        &mut self,
        cx: &mut Context,
        finisher: &mut Finisher,
        changes: Rows,
    ) -> Result<()> {
        finisher.pass(cx, self.queue.reopen(), changes)
    }

    fn finish(&mut self, cx: &mut Context, finisher: &mut Finisher) -> Result<()> {
        while self.queued > 0 {
            self.close(cx, finisher, false)?;
        }
        Ok(())
    }

    fn each_slice(&mut self, take: &mut dyn FnMut(&mut Slice)) {
        self.queue.slices_mut().for_each(take);
    }

    fn write(&self, writer: &mut Writer) {
        writer.unsigned(self.phase);
        self.queue.write(writer);
    }

    fn restore(&mut self, plan: &Plan, reader: &mut Reader) -> Result<()> {
        self.phase = reader.unsigned()?;
        self.queue = Queue::read(plan, reader)?;
        let rows = self.queue.slices().iter().map(|slice| slice.rows);
        self.queued = rows.fold(0, u64::saturating_add);
        match self.phase < self.slide && self.queued < self.size {
            true => Ok(()),
            false => Err(damaged("a count out of range")),
        }
    }
}
