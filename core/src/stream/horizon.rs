//! Moves each partition's first checkpoint up to the horizon, so that earlier rows can go.

use super::Stream;
use super::correct::Access;
use super::publish::Publisher;
use super::replay::{Job, Jobs};
use super::runner::Runner;
use super::segment::{Key, Segment};
use crate::Result;
use crate::config::BEFORE_ALL;
use crate::engine::ClosedWindow;

impl Stream<'_> {
    /// Folds the rows from the old horizon up to the new one into checkpoints. The source still has
    /// them as the stream knows them; after this refresh it need not.
    pub(super) fn move_horizon(&self, horizon: i64, publisher: &mut Publisher) -> Result<()> {
        if self.plan.time.is_none() {
            return self.forget_finished(horizon);
        }
        let mut straddling = Vec::<(Key, Segment)>::new();
        for key in &self.partitions_before(horizon)? {
            let segment = self.segment_at(key, horizon)?;
            if segment.first_row.is_none_or(|first| first >= horizon) {
                self.forget_segments(key, &(BEFORE_ALL..segment.since))?;
                continue;
            }
            self.forget_segments(key, &(BEFORE_ALL..segment.since + 1))?;
            let runner = segment
                .head
                .is_some()
                .then(|| Runner::new(&self.host, &self.plan, segment.clone()));
            match runner
                .transpose()?
                .filter(|runner| runner.latest() < horizon)
            {
                Some(runner) => self.fold_all(key, segment.since, runner, publisher)?,
                None => straddling.push((key.clone(), segment)),
            }
        }
        let at_once = match straddling.len() > 1 && self.access()? != Access::ByPartition {
            true => straddling.len(),
            false => 1,
        };
        (straddling.chunks_mut(at_once))
            .try_for_each(|segments| self.fold(segments, horizon, publisher))
    }

    /// Where all of a partition's rows are before the horizon, its head has the checkpoint.
    fn fold_all(
        &self,
        key: &[u8],
        since: i64,
        mut head: Runner,
        publisher: &mut Publisher,
    ) -> Result<()> {
        let checkpoint = head.stop(&mut |_| Ok(()))?;
        let runner = Runner::new(&self.host, &self.plan, Segment::at(since, checkpoint))?;
        runner.finish(self.watermark(), &mut |segment| {
            publisher.store(key, segment)
        })
    }

    fn fold(
        &self,
        segments: &mut [(Key, Segment)],
        horizon: i64,
        publisher: &mut Publisher,
    ) -> Result<()> {
        let job = |segment: &Segment| Job {
            from: Segment::at(segment.since, segment.checkpoint.clone()),
            until: horizon,
        };
        let jobs: Jobs = segments
            .iter()
            .map(|(key, segment)| (key.clone(), job(segment)))
            .collect();
        let mut stops = self.replay(&jobs)?.stops;
        for (key, segment) in segments {
            let mut segment = std::mem::take(segment);
            let (checkpoint, closed) = stops.remove(key).unwrap_or_default();
            let mut windows = self.host.reader(&segment.windows);
            (0..closed).try_for_each(|_| ClosedWindow::read(&self.plan, &mut windows).map(drop))?;
            segment.windows = windows.rest().to_vec();
            (segment.checkpoint, segment.first_row) = (checkpoint, Some(horizon));
            publisher.store(key, segment)?;
        }
        Ok(())
    }
}
