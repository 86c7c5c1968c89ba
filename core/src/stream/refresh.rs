//! A refresh: one or more steps, each a read-only computation and then a write.

use super::Stream;
use super::compute::{self, Computation, Differences};
use super::publish::Publisher;
use super::store::{Progress, RowCounts};
use crate::Result;
use crate::config::BEFORE_ALL;

/// How far a refresh takes a stream, whatever the rows say.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// An event time that counts as seen.
    pub seen: i64,
    pub watermark: i64,
    /// A time up to which it is frozen.
    pub horizon: i64,
    /// Whether the open windows are emitted too.
    pub flushes: bool,
}

impl Default for Goal {
    fn default() -> Self {
        Self {
            seen: BEFORE_ALL,
            watermark: BEFORE_ALL,
            horizon: BEFORE_ALL,
            flushes: false,
        }
    }
}

impl Goal {
    /// As if a row at `time` had been seen.
    pub fn reaching(stream: &Stream, time: i64) -> Self {
        Self {
            seen: time.min(stream.now),
            watermark: stream.plan.config.lateness.watermark(time),
            ..Self::default()
        }
    }
}

/// The steps of one call.
pub struct Steps<'a> {
    stream: &'a Stream<'a>,
    goal: Goal,
    /// As the last step left it.
    progress: Progress,
    publisher: Publisher<'a>,
}

impl Stream<'_> {
    /// Applies what is waiting. Gives the number of changes.
    pub fn refresh(&mut self, goal: Goal) -> Result<i64> {
        let (doubt, mut lost) = (self.mend()?, 0);
        let changes = self.update(goal, |steps| {
            if doubt.of_table {
                steps.at_rest(compute::mend_table)?;
            }
            steps.advance(|out| {
                compute::apply_pending(out, &doubt.missed).map(|()| lost = out.losses.windows)
            })?;
            match goal.flushes {
                true => steps.at_rest(compute::flush),
                false => Ok(()),
            }
        })?;
        if lost > 0 {
            self.warn_of_losses(lost);
        }
        Ok(changes)
    }

    /// Runs some steps, moves the horizon, and records how far the stream has got. Gives the number of
    /// changes.
    pub fn update(
        &mut self,
        goal: Goal,
        body: impl FnOnce(&mut Steps) -> Result<()>,
    ) -> Result<i64> {
        let mut steps = Steps::new(self, goal);
        body(&mut steps)?;
        steps.move_horizon()?;
        let progress = steps.finish()?;
        let before = std::mem::replace(&mut self.progress, progress);
        Ok(self.progress.next_change - before.next_change)
    }
}

impl<'a> Steps<'a> {
    pub fn new(stream: &'a Stream<'a>, goal: Goal) -> Self {
        Self {
            stream,
            goal,
            progress: stream.progress.clone(),
            publisher: Publisher::new(stream.host, stream.store(), &stream.progress, stream.now),
        }
    }

    /// A step in which the watermark follows the rows that it sees.
    pub fn advance(&mut self, compute: impl FnOnce(&mut Differences) -> Result<()>) -> Result<()> {
        self.step(true, compute)
    }

    /// A step that leaves the watermark where it is.
    pub fn at_rest(&mut self, compute: impl FnOnce(&mut Differences) -> Result<()>) -> Result<()> {
        self.step(false, compute)
    }

    fn step(
        &mut self,
        advances: bool,
        compute: impl FnOnce(&mut Differences) -> Result<()>,
    ) -> Result<()> {
        let _loan = self.stream.store().lend_tables()?;
        let mut computation = Computation::new(self.stream.store(), &self.progress);
        if advances {
            computation.advance(self.stream.now, self.goal.seen, self.goal.watermark);
        }
        let mut differences = Differences::new(&computation);
        compute(&mut differences)?;
        let (delta, progress) = differences.finish()?;
        self.publisher.apply(delta)?;
        self.progress = progress;
        Ok(())
    }

    fn move_horizon(&mut self) -> Result<()> {
        let (plan, watermark) = (&self.stream.plan, self.progress.watermark);
        if self.goal.horizon > self.progress.frozen {
            self.freeze(self.goal.horizon)?;
        }
        let final_until = plan.config.lateness.horizon(watermark);
        let horizon = (plan.config.lateness).rows_final_before(&plan.config.window, final_until);
        // No arrival is ever late, so all before the watermark is final.
        self.fold(plan.time.map_or(watermark, |_| horizon))?;
        let progress = &mut self.progress;
        progress.horizon = horizon.max(progress.horizon);
        progress.final_until = final_until.max(progress.final_until).max(progress.horizon);
        Ok(())
    }

    fn freeze(&mut self, time: i64) -> Result<()> {
        let mut frozen = (time, RowCounts::default());
        if time < self.progress.horizon {
            self.at_rest(|out| compute::move_anchors(out, time).map(|moved| frozen = moved))?;
        }
        self.progress.frozen = frozen.0;
        self.fold(time)?;
        self.progress.horizon = time.max(self.progress.horizon);
        // A stream of an earlier release gets its row counts with its first fold.
        (self.progress.row_counts.iter_mut()).for_each(|row_counts| *row_counts = frozen.1.clone());
        Ok(())
    }

    fn fold(&mut self, horizon: i64) -> Result<()> {
        if horizon > self.progress.horizon {
            let mut row_counts = None;
            self.at_rest(|out| {
                compute::fold_before(out, horizon).map(|new| row_counts = Some(new))
            })?;
            self.progress.row_counts = row_counts;
        }
        Ok(())
    }

    /// Stores the progress, and gives it.
    pub fn finish(mut self) -> Result<Progress> {
        let (stream, progress) = (self.stream, &mut self.progress);
        if progress.has_read_ahead {
            stream.host.check_reading(&stream.tables.triggers)?;
            progress.has_read_ahead = stream.host.has_uncopied_rows(&stream.tables.triggers)?;
            stream.add_latecomers(&mut progress.baseline.children)?;
        }
        self.publisher.finish(progress).map(|()| self.progress)
    }
}
