//! Moves each partition's first checkpoint up to the horizon, so that earlier rows can go.

use super::replay::{Job, Jobs};
use super::runner::Runner;
use super::{Access, Differences};
use crate::Result;
use crate::config::BEFORE_ALL;
use crate::engine::ClosedWindow;
use crate::stream::delta::Write;
use crate::stream::store::{Key, Segment, Store};

/// Folds the rows from the old horizon up to the new one into checkpoints. The source still has them as
/// the stream knows them; after this refresh it need not.
pub fn fold_before(out: &mut Differences, horizon: i64) -> Result<()> {
    let store @ Store { plan, .. } = &out.cx.store;
    if plan.time.is_none() {
        return out.write(Write::ForgetFinished, &[horizon.into()]);
    }
    let mut straddling = Vec::<(Key, Segment)>::new();
    for key in &store.partitions_before(horizon)? {
        let segment = store.segment_at(key, horizon)?;
        if segment.first_row.is_none_or(|first| first >= horizon) {
            out.forget(key, BEFORE_ALL..segment.since)?;
            continue;
        }
        out.forget(key, BEFORE_ALL..segment.since + 1)?;
        let head = (segment.head.is_some()).then(|| Runner::of(store, key, segment.clone()));
        match head.transpose()?.filter(|head| head.latest() < horizon) {
            // All of the partition's rows are before the horizon, so its head has the checkpoint.
            Some(mut head) => {
                let start = Segment::at(segment.since, head.stop(&mut |_| Ok(()))?);
                let watermark = out.cx.watermark();
                Runner::of(store, key, start)?
                    .finish(watermark, &mut |head| out.store(key, head))?;
            }
            None => straddling.push((key.clone(), segment)),
        }
    }
    let at_once = match straddling.len() > 1 && Access::of(out.cx)? != Access::ByPartition {
        true => straddling.len(),
        false => 1,
    };
    (straddling.chunks_mut(at_once)).try_for_each(|segments| fold(out, segments, horizon))
}

fn fold(out: &mut Differences, segments: &mut [(Key, Segment)], horizon: i64) -> Result<()> {
    let Store { host, plan, .. } = out.cx.store;
    let job = |segment: &Segment| Job {
        from: Segment::at(segment.since, segment.checkpoint.clone()),
        until: horizon,
    };
    let jobs: Jobs = (segments
        .iter()
        .map(|(key, segment)| (key.clone(), job(segment))))
    .collect();
    let mut stops = out.cx.replay(&jobs)?.stops;
    for (key, segment) in segments {
        let mut segment = std::mem::take(segment);
        let (checkpoint, closed) = stops.remove(key).unwrap_or_default();
        let mut windows = host.reader(&segment.windows);
        (0..closed).try_for_each(|_| ClosedWindow::read(plan, &mut windows).map(drop))?;
        segment.windows = windows.rest().to_vec();
        (segment.checkpoint, segment.first_row) = (checkpoint, Some(horizon));
        out.store(key, segment)?;
    }
    Ok(())
}
