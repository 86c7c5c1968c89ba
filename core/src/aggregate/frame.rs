//! Moving frames, whose rows leave in the order in which they came, at O(1) amortised a row.
//!
//! An accumulator that can remove a row is its own frame. Any other keeps its rows in a queue.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;

use super::tally::not_among;
use super::{Accumulator, Partial, Removal, Row, Settings, Tally, Totals, TwoStacks};
use crate::base::codec::{Reader, Writer};
use crate::base::memory;
use crate::base::spool::Spool;
use crate::{Result, Value};

/// How many newer runs stay in memory where rows [may never leave](Rows::MayLeave).
const RUNS_AT_HAND: usize = 1024;

/// What is known of the rows of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    /// The frame moves.
    Leave,
    /// The engine does not say whether it moves: SQLite steps a plain aggregate in the same way. So
    /// the rows are kept out of memory. They must not hold [`Value::Foreign`].
    MayLeave,
}

/// The rows of a window function's frame.
pub trait Frame {
    /// The settings, defaults filled in.
    fn settings(&self) -> Settings;

    /// Adds the newest row.
    fn enter(&mut self, row: Row) -> Result<()>;

    /// The same as [`Frame::enter`] for a row of one double, but quicker.
    fn enter_double(&mut self, x: f64) -> Result<()> {
        self.enter(&[&ManuallyDrop::new(Value::Float(x))])
    }

    /// The same as [`Frame::enter`] for a row of one integer, but quicker.
    fn enter_integer(&mut self, n: i64) -> Result<()> {
        self.enter(&[&ManuallyDrop::new(Value::Int(n))])
    }

    /// Takes away the oldest row.
    fn leave(&mut self, row: Row) -> Result<()>;

    /// The partial of the rows that are in the frame.
    fn current(&mut self) -> Result<&dyn Partial>;
}

pub(super) fn start<A: Accumulator>(settings: Settings, rows: Rows) -> Box<dyn Frame> {
    let empty = Tally::<A>::new(settings);
    if A::FUNCTION.removal != Removal::Nothing {
        return Box::new(empty);
    }
    Box::new(Queue {
        runs: VecDeque::new(),
        stacks: TwoStacks::default(),
        spills: rows == Rows::MayLeave,
        spilled: None,
        whole: empty,
    })
}

impl<A: Accumulator> Frame for Tally<A> {
    fn settings(&self) -> Settings {
        Partial::settings(self)
    }

    #[inline(always)]
    fn enter(&mut self, row: Row) -> Result<()> {
        self.add(row)
    }

    fn leave(&mut self, row: Row) -> Result<()> {
        self.remove(row)
    }

    fn current(&mut self) -> Result<&dyn Partial> {
        Ok(self)
    }
}

/// Consecutive rows, of which the last covers the others.
struct Run<A> {
    /// The accumulator of the last row.
    accumulator: A,
    rows: u64,
}

struct Merges;

impl<A: Accumulator> Totals<A> for Merges {
    #[inline]
    fn copy(&mut self, item: &A) -> A {
        item.clone()
    }

    #[inline(always)]
    fn merge(&mut self, total: &mut A, later: &A) -> Result<()> {
        total.merge(later)
    }
}

struct Queue<A> {
    runs: VecDeque<Run<A>>,
    stacks: TwoStacks<A>,
    spills: bool,
    /// The first of the newer runs, which are not needed until the older ones have left.
    spilled: Option<Spool>,
    /// Its count is always right, and its accumulator is brought up to date on demand.
    whole: Tally<A>,
}

impl<A: Accumulator> Queue<A> {
    #[cold]
    fn spill(&mut self) -> Result<()> {
        let mut writer = Writer::new();
        for run in self.runs.drain(self.stacks.older()..) {
            writer.unsigned(run.rows);
            run.accumulator.write(&mut writer);
        }
        let new_file = &|| Ok(tempfile::tempfile()?);
        (self.spilled.get_or_insert_default()).push(new_file, &[writer.as_bytes()])
    }

    fn turn_over(&mut self) -> Result<()> {
        if let Some(spilled) = self.spilled.take() {
            let (mut records, newest) = (spilled.finish()?, std::mem::take(&mut self.runs));
            while records.advance()? {
                let reader = &mut Reader::new(records.record());
                while !reader.rest().is_empty() {
                    let rows = reader.unsigned()?;
                    let accumulator = A::read(self.settings(), reader)?;
                    self.push(Run { accumulator, rows });
                }
            }
            newest.into_iter().for_each(|run| self.push(run));
        }
        self.stacks.turn_over(self.runs.len());
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, run: Run<A>) {
        if self.runs.len() == self.runs.capacity() {
            memory::claim(2 * self.runs.len() * size_of::<Run<A>>());
        }
        self.runs.push_back(run);
    }
}

impl<A: Accumulator> Frame for Queue<A> {
    fn settings(&self) -> Settings {
        self.whole.accumulator.settings()
    }

    #[inline(always)]
    fn enter(&mut self, row: Row) -> Result<()> {
        if !self.whole.accumulator.takes(row) {
            return Ok(());
        }
        let mut accumulator = A::empty(self.settings());
        accumulator.add(row)?;
        self.stacks.push(&mut Merges, &accumulator)?;
        self.whole.count += 1;
        let mut rows = 1;
        while self.runs.len() > self.stacks.older()
            && let Some(run) = self.runs.back()
            && accumulator.covers(&run.accumulator)
        {
            rows += run.rows;
            self.runs.pop_back();
        }
        if self.spills && self.runs.len() - self.stacks.older() == RUNS_AT_HAND {
            self.spill()?;
        }
        self.push(Run { accumulator, rows });
        Ok(())
    }

    fn leave(&mut self, row: Row) -> Result<()> {
        if !self.whole.accumulator.takes(row) {
            return Ok(());
        }
        if self.stacks.older() == 0 {
            self.turn_over()?;
        }
        let oldest = self.runs.front_mut().ok_or_else(not_among)?;
        oldest.rows -= 1;
        if oldest.rows == 0 {
            self.runs.pop_front();
            self.stacks.pop();
        }
        self.whole.count -= 1;
        Ok(())
    }

    fn current(&mut self) -> Result<&dyn Partial> {
        let total = (self.stacks).total(&mut Merges, |index| &self.runs[index].accumulator)?;
        self.whole.accumulator = total.unwrap_or_else(|| A::empty(self.settings()));
        Ok(&self.whole)
    }
}
