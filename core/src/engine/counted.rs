//! Windows of `size` rows, one starting every `slide` rows.

use super::closer::{Closer, Edges, Following};
use super::queue::Queue;
use super::slice::Slice;
use super::window::NEVER;
use super::{Run, Shape};
use crate::Result;
use crate::base::codec::{Reader, Writer, damaged};
use crate::model::{PackedRows, Plan, Row};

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

    /// Closes the oldest window. It is `tied` if its last row ties with the next.
    fn close(
        &mut self,
        run: &mut Run,
        closer: &mut Closer,
        upcoming: &[Row],
        tied: bool,
    ) -> Result<()> {
        let is_full = self.queued == self.size;
        if let Some(total) = self.queue.total(run)? {
            let tied = tied.then(|| Slice {
                tie: true,
                ..total.clone()
            });
            let total = tied.as_ref().unwrap_or(total);
            let trusted = run.plan.config.lateness.trusts_row_at(total.last);
            let edges = Edges {
                start: total.first,
                end: total.last,
                complete_at: if is_full { trusted } else { NEVER },
                key: Vec::new(),
            };
            closer.close(run, total, edges, Following::Rows(upcoming))?;
        }
        let kept = self.queued.saturating_sub(self.slide);
        while self.queued > kept {
            self.queued -= self.queue.pop().unwrap_or(self.queued);
        }
        Ok(())
    }
}

impl Shape for Counted {
    fn take(&mut self, run: &mut Run, closer: &mut Closer, rows: &mut [Row]) -> Result<()> {
        rows.sort_by(|a, b| run.plan.order_by_values(a, b));
        closer.meet(run, rows)?;
        for index in 0..rows.len() {
            let (row, upcoming) = rows[index..].split_at(1);
            if self.phase < self.size {
                if self.phase == 0 || self.phase == self.size % self.slide {
                    self.queue.push(run.plan, closer).tie = self.phase == 0 && index > 0;
                }
                if let Some(slice) = self.queue.growing() {
                    slice.add(run, row)?;
                    self.queued += 1;
                }
            }
            self.phase = (self.phase + 1) % self.slide;
            closer.pass(run.plan, row);
            if self.queued == self.size {
                self.close(run, closer, upcoming, !upcoming.is_empty())?;
            }
        }
        Ok(())
    }

    /// Quiet rows, and the held ones before them, neither start a slice nor fill a window.
    fn count_quiet(&self, _: &Plan, _: i64, held: &[Row], rows: PackedRows) -> usize {
        if self.queue.slices().is_empty() {
            return 0;
        }
        let second_slice = self.size % self.slide;
        let slice_end = match self.phase {
            0 => 0,
            phase if phase <= second_slice => second_slice,
            _ => self.slide.min(self.size),
        };
        let room = (slice_end.saturating_sub(self.phase)).min(self.size - self.queued - 1);
        (room.saturating_sub(held.len() as u64)).min(rows.count() as u64) as usize
    }

    fn slice_for_quiet(&mut self, _: &Plan, _: &Closer, rows: PackedRows) -> &mut Slice {
        self.queued += rows.count() as u64;
        self.phase = (self.phase + rows.count() as u64) % self.slide;
        (self.queue.growing()).expect("rows are quiet only while a slice grows")
    }

    fn finish(&mut self, run: &mut Run, closer: &mut Closer) -> Result<()> {
        while self.queued > 0 {
            self.close(run, closer, &[], false)?;
        }
        Ok(())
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
