//! Moving frames, whose rows leave in the order in which they came, at O(1) amortised a row.
//!
//! An accumulator that can remove a row is its own frame. Any other gets a queue of two stacks
//! (Tangwongsan, Hirzel and Schneider call it Two-Stacks): new rows pile up on one, and when the
//! other runs out they are turned over onto it, each merged with all that came after it.

use std::mem::ManuallyDrop;

use super::shelf::{Run, Shelf};
use super::tally::not_among;
use super::{Accumulator, Partial, Removal, Row, Settings, Tally};
use crate::base::memory;
use crate::{Result, Value};

/// How many runs stay in memory where rows [may never leave](Rows::MayLeave).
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
    Box::new(TwoStacks {
        older: Vec::new(),
        newer: Vec::new(),
        shelf: (rows == Rows::MayLeave).then(Shelf::default),
        newer_total: empty.clone(),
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

struct TwoStacks<A> {
    /// The oldest run is on top, and each holds the merge of itself and all below it.
    older: Vec<Run<A>>,
    /// The newest run is on top.
    newer: Vec<Run<A>>,
    /// The bottom of `newer`.
    shelf: Option<Shelf>,
    newer_total: Tally<A>,
    /// Its count is always right, and its accumulator is brought up to date on demand.
    whole: Tally<A>,
}

impl<A: Accumulator> TwoStacks<A> {
    fn turn_over(&mut self) -> Result<()> {
        if let Some(shelf) = self.shelf.as_mut().filter(|shelf| !shelf.is_empty()) {
            let mut runs = shelf.take(self.whole.accumulator.settings())?;
            for run in self.newer.drain(..) {
                memory::push(&mut runs, run);
            }
            self.newer = runs;
        }
        while let Some(mut run) = self.newer.pop() {
            if let Some(later) = self.older.last() {
                run.accumulator.merge(&later.accumulator)?;
            }
            memory::push(&mut self.older, run);
        }
        self.newer_total.reset();
        Ok(())
    }
}

impl<A: Accumulator> Frame for TwoStacks<A> {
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
        self.newer_total.accumulator.merge(&accumulator)?;
        self.newer_total.count += 1;
        self.whole.count += 1;
        let mut rows = 1;
        while let Some(run) = self.newer.last()
            && accumulator.covers(&run.accumulator)
        {
            rows += run.rows;
            self.newer.truncate(self.newer.len() - 1);
        }
        if let Some(shelf) = self
            .shelf
            .as_mut()
            .filter(|_| self.newer.len() == RUNS_AT_HAND)
        {
            shelf.put(self.newer.drain(..))?;
        }
        memory::push(&mut self.newer, Run { accumulator, rows });
        Ok(())
    }

    fn leave(&mut self, row: Row) -> Result<()> {
        if !self.whole.accumulator.takes(row) {
            return Ok(());
        }
        if self.older.is_empty() {
            self.turn_over()?;
        }
        let oldest = self.older.last_mut().ok_or_else(not_among)?;
        oldest.rows -= 1;
        if oldest.rows == 0 {
            self.older.pop();
        }
        self.whole.count -= 1;
        Ok(())
    }

    fn current(&mut self) -> Result<&dyn Partial> {
        let Some(oldest) = self.older.last() else {
            return Ok(&self.newer_total);
        };
        self.whole.accumulator.clone_from(&oldest.accumulator);
        self.whole
            .accumulator
            .merge(&self.newer_total.accumulator)?;
        Ok(&self.whole)
    }
}
