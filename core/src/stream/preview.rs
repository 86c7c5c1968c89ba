//! A refresh without its writes.

use super::capture::Pending;
use super::compute::{self, Computation, Differences};
use super::delta::Write;
use super::mend::Doubt;
use super::store::Progress;
use super::{Goal, Stream};
use crate::{Result, Value};

/// Takes one write of a delta.
type Take<'a> = &'a mut dyn FnMut(Write, Vec<Value>) -> Result<()>;

impl Stream<'_> {
    pub fn has_pending_rows(&self) -> Result<bool> {
        Pending::exist(self.store(), &self.progress)
    }

    /// Whether a refresh would do more than note the time and move the watermark.
    pub fn has_work(&self, goal: Goal) -> Result<bool> {
        if self.has_pending_rows()? || self.doubt()?.is_any {
            return Ok(true);
        }
        let mut has_writes = false;
        self.preview(goal, &Doubt::default(), &mut |_, _| {
            has_writes = true;
            Ok(())
        })?;
        Ok(has_writes)
    }

    /// Gives what a refresh would write before it moves the horizon, which changes no result, and the
    /// progress after that.
    pub(super) fn preview(&self, goal: Goal, doubt: &Doubt, take: Take) -> Result<Progress> {
        let _loan = self.store().lend_tables()?;
        let mut step = |cx: Computation, compute: &dyn Fn(&mut Differences) -> Result<()>| {
            let mut differences = Differences::new(&cx);
            compute(&mut differences)?;
            let (delta, progress) = differences.finish()?;
            delta.each(&mut *take).map(|()| progress)
        };
        let mended = doubt
            .of_table
            .then(|| step(self.at_rest(), &compute::mend_table));
        let mended = mended.transpose()?;
        let mut cx = Computation::new(self.store(), mended.as_ref().unwrap_or(&self.progress));
        cx.advance(self.now, goal.seen, goal.watermark);
        let progress = step(cx, &|out| compute::apply_pending(out, &doubt.missed))?;
        if progress.has_read_ahead {
            self.host.check_reading(&self.tables.triggers)?;
        }
        Ok(progress)
    }
}
