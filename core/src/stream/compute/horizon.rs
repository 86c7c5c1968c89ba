//! Moves each partition's checkpoint up to the horizon, so that earlier rows can go.
//!
//! Where the horizon is ahead of the frozen time, the checkpoint of that time stays too, as an *anchor*:
//! a segment without rows or windows at the front of the chain. A reset starts from there.

use super::replay::{Job, Jobs};
use super::runner::Runner;
use super::{Access, Computation, Differences};
use crate::Result;
use crate::config::BEFORE_ALL;
use crate::engine::{ClosedWindow, Partition};
use crate::stream::delta::Write;
use crate::stream::store::{Key, RowCounts, Segment, Store, Stretch, each_window};

/// Counts the rows that are folded.
struct Count<'a> {
    cx: &'a Computation<'a>,
    row_counts: RowCounts,
    rows: i64,
}

impl Count<'_> {
    /// Whether an earlier release has folded a part of a segment, and left its weight as it was.
    fn is_overweight(&self, segment: &Segment) -> bool {
        self.cx.before.row_counts.is_none() && segment.first_row == Some(self.cx.before.horizon)
    }

    fn witness(&mut self, time: i64) {
        if time >= self.cx.before.horizon && time != BEFORE_ALL {
            self.row_counts.witness(time);
        }
    }

    /// Counts all of a segment's rows.
    fn take(&mut self, segment: &Segment) -> Result<()> {
        let (Store { host, plan, .. }, mut rows) = (self.cx.store, segment.weight);
        each_window(plan, host.reader(&segment.windows), |window| {
            rows -= 1;
            // A window without rows has its start there, and one of signals perhaps a change.
            if window.last > window.start && plan.signals.is_none() {
                self.witness(window.last);
            }
            Ok(())
        })?;
        let latest = Partition::latest_in(segment.last_state())?;
        // A checkpoint in a gap names a time at which there is no row.
        if !segment.starts_in_gap || latest >= segment.since {
            self.witness(latest);
        }
        if rows > 0 && !self.is_overweight(segment) {
            self.rows += rows;
            let first = (segment.first_row).filter(|first| *first > self.cx.before.horizon);
            first.into_iter().for_each(|first| self.witness(first));
        }
        Ok(())
    }
}

/// Folds the rows from the old horizon up to the new one into checkpoints. The source still has them as
/// the stream knows them; after this refresh it need not. Gives the row counts after that.
pub fn fold_before(out: &mut Differences, horizon: i64) -> Result<RowCounts> {
    let cx = out.cx;
    let store @ Store { plan, .. } = &cx.store;
    if plan.time.is_none() {
        out.write(Write::ForgetFinished, &[horizon.into()])?;
        return Ok(RowCounts::default());
    }
    let row_counts = cx.before.row_counts.clone().unwrap_or_default();
    let (mut count, is_frozen) = (
        Count {
            cx,
            row_counts,
            rows: 0,
        },
        horizon <= cx.before.frozen,
    );
    let mut straddling = Vec::<(Key, Segment)>::new();
    for key in &store.partitions_before(horizon)? {
        let mut passed = match is_frozen {
            true => vec![store.segment_at(key, horizon)?],
            false => store.segments_in(key, &(BEFORE_ALL..horizon + 1))?,
        };
        let last = passed.last().map(|last| (last.since, last.first_row));
        let (since, first_row) = last.unwrap_or((BEFORE_ALL, None));
        let has_rows_before = first_row.is_some_and(|first| first < horizon);
        let until = since + i64::from(has_rows_before);
        match is_frozen {
            true => out.forget(key, BEFORE_ALL..until)?,
            false => forget_but_for_anchor(out, key, &passed, until)?,
        }
        let last = passed.pop().filter(|_| has_rows_before);
        passed.iter().try_for_each(|whole| count.take(whole))?;
        let Some(segment) = last else {
            continue;
        };
        let head = (segment.head.is_some()).then(|| Runner::of(store, key, segment.clone()));
        match head.transpose()?.filter(|head| head.latest() < horizon) {
            // All of the partition's rows are before the horizon, so its head has the checkpoint.
            Some(mut head) => {
                count.take(&segment)?;
                let start = Segment::at(horizon, head.stop(&mut |_| Ok(()))?);
                Runner::of(store, key, start)?
                    .finish(cx.watermark(), &mut |head| out.store(key, head))?;
            }
            None => straddling.push((key.clone(), segment)),
        }
    }
    if !straddling.is_empty() {
        let access = Access::of(cx)?;
        let at_once = match access {
            Access::ByPartition => 1,
            _ => straddling.len(),
        };
        for segments in straddling.chunks_mut(at_once) {
            access.during(cx, &mut || fold(out, segments, horizon, &mut count))?;
        }
    }
    let (mut row_counts, until, rows) = (count.row_counts, horizon, count.rows);
    row_counts.add(Stretch { until, rows });
    Ok(if is_frozen {
        RowCounts::default()
    } else {
        row_counts
    })
}

/// Forgets the segments that start before `until`, which are among `passed`.
fn forget_but_for_anchor(
    out: &mut Differences,
    key: &[u8],
    passed: &[Segment],
    until: i64,
) -> Result<()> {
    let earlier = passed.partition_point(|segment| segment.since <= out.cx.before.frozen);
    let anchor = passed[..earlier].last();
    let Some(anchor) = anchor.filter(|first| first.since < until && !first.checkpoint.is_empty())
    else {
        return out.forget(key, BEFORE_ALL..until);
    };
    if earlier == 1 && anchor.first_row.is_none() && anchor.windows.is_empty() {
        return out.forget(key, anchor.since + 1..until);
    }
    out.forget(key, BEFORE_ALL..until)?;
    out.store(key, anchor.clone().emptied())
}

fn fold(
    out: &mut Differences,
    segments: &mut [(Key, Segment)],
    horizon: i64,
    count: &mut Count,
) -> Result<()> {
    let Store { host, plan, .. } = out.cx.store;
    let job = |segment: &Segment| {
        Job::new(
            Segment::at(segment.since, segment.checkpoint.clone()),
            horizon,
        )
    };
    let jobs: Jobs = (segments
        .iter()
        .map(|(key, segment)| (key.clone(), job(segment))))
    .collect();
    let mut replayed = out.cx.replay(&jobs)?;
    let mut stops = std::mem::take(&mut replayed.stops);
    let mut weights = foldhash::HashMap::<Key, i64>::default();
    replayed.drain(host, |key, _, folded| {
        *weights.entry(key.into()).or_default() += folded.weight;
        count.take(&folded)
    })?;
    for (key, segment) in segments {
        let mut segment = std::mem::take(segment);
        let (checkpoint, closed) = stops.remove(key).unwrap_or_default();
        let mut windows = host.reader(&segment.windows);
        (0..closed).try_for_each(|_| ClosedWindow::read(plan, &mut windows).map(drop))?;
        segment.windows = windows.rest().to_vec();
        segment.weight = match count.is_overweight(&segment) {
            true => 0,
            false => (segment.weight - weights.get(key).unwrap_or(&0)).max(0),
        };
        count.witness(Partition::latest_in(&checkpoint)?);
        (segment.since, segment.checkpoint, segment.first_row) =
            (horizon, checkpoint, Some(horizon));
        segment.starts_in_gap = false;
        out.store(key, segment)?;
    }
    Ok(())
}
