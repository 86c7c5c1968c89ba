//! A freeze that stays behind the horizon: runs the anchors on to its time, over the source.

use std::collections::BTreeMap;

use super::recount::Recount;
use super::replay::Jobs;
use super::runner::Runner;
use super::{Computation, Differences};
use crate::Result;
use crate::batch::Rows;
use crate::config::{BEFORE_ALL, EmptyWindows, Windowing};
use crate::model::{Plan, Row};
use crate::scan::{self, Consumer, Take};
use crate::stream::store::{Key, RowCounts, Segment, Store};

/// Gives the time that is frozen now, and the row counts from there on. That time is later than the one
/// that is wanted where the source no longer tells the state there.
pub fn move_anchors(out: &mut Differences, wanted: i64) -> Result<(i64, RowCounts)> {
    let (cx, horizon) = (out.cx, out.cx.before.horizon);
    let mut recount = cx.recount(wanted)?;
    let frozen = earliest_known(cx.store.plan, wanted, &recount).min(horizon);
    if frozen == horizon {
        return Ok((horizon, RowCounts::default()));
    }
    if frozen > wanted {
        recount = cx.recount(frozen)?;
    }
    let mut row_counts = cx.before.row_counts.clone().unwrap_or_default();
    row_counts.forget_before(frozen, recount.rows_left);

    // A partition that has been idle since before that time has its checkpoint already.
    let mut next = cx.jobs_from_horizon()?;
    let mut moved = cx.jobs_from(cx.before.frozen)?;
    for (key, job) in next.iter().filter(|(_, job)| job.from.since <= frozen) {
        if moved
            .get(key)
            .is_some_and(|old| old.from.since < job.from.since)
        {
            out.forget(key, BEFORE_ALL..job.from.since)?;
        }
    }
    next.retain(|_, job| job.from.since > frozen);
    moved.retain(|key, _| next.contains_key(key));
    let mut states = states_at(cx, frozen, &moved, &next)?;
    for key in next.keys() {
        out.forget(key, BEFORE_ALL..frozen + 1)?;
        let unmoved = || moved.remove(key).map(|job| job.from.checkpoint);
        if let Some(state) = states
            .remove(key)
            .or_else(unmoved)
            .filter(|state| !state.is_empty())
        {
            out.store(key, Segment::at(frozen, state))?;
        }
    }
    Ok((frozen, row_counts))
}

/// Stores anchors again, once the table of segments has been made anew.
pub fn keep_anchors(out: &mut Differences, anchors: Jobs) -> Result<()> {
    (anchors.into_iter()).try_for_each(|(key, job)| out.store(&key, job.from))
}

/// The earliest time from `wanted` on whose state the source tells, as far as it bears on later windows.
fn earliest_known(plan: &Plan, wanted: i64, recount: &Recount) -> i64 {
    let window = &plan.config.window;
    let Some(loss) = recount.losses.last() else {
        // A row that came too late would shift all later windows.
        let shifts = recount.has_more && matches!(window, Windowing::Count { .. });
        return if shifts { i64::MAX } else { wanted };
    };
    let remembers = !plan.measures.is_empty() || plan.signals.is_some() || plan.reads_previous();
    let hops = match window {
        Windowing::Time {
            hops,
            empty: EmptyWindows::Never,
            ..
        } if !remembers && plan.zone.is_none() => hops,
        _ => return i64::MAX,
    };
    let lag = window.lag();
    let whole_from = match recount.first_row {
        _ if loss.end <= wanted => wanted,
        // The oldest rows have gone, and perhaps more of them than the caller thinks.
        Some(first) if first >= wanted => match recount.last_missing >= wanted {
            true => first.max(recount.last_missing + 1),
            false => wanted.max(hops.starts().window(first - lag).start + lag),
        },
        _ => loss.end,
    };
    let ends = hops
        .holding(whole_from - 1 - lag)
        .map(|window| window.end + lag);
    ends.fold(whole_from, i64::max)
}

/// The state at a time of each `wanted` partition that has rows between its anchor and that.
fn states_at(
    cx: &Computation,
    time: i64,
    anchors: &Jobs,
    wanted: &Jobs,
) -> Result<BTreeMap<Key, Vec<u8>>> {
    let (store, states) = (&cx.store, BTreeMap::new());
    let mut runners = Runners {
        store,
        anchors,
        states,
    };
    let feed = &mut |intake: Take| {
        let take = &mut |key: &[u8], row: &mut Row| match wanted.contains_key(key) {
            true => intake.take(key, row),
            false => Ok(true),
        };
        cx.feed_final_rows(cx.before.frozen..time, take)
    };
    scan::scan(store.host, store.plan, feed, &mut runners).map(|()| runners.states)
}

struct Runners<'a> {
    store: &'a Store<'a>,
    anchors: &'a Jobs,
    states: BTreeMap<Key, Vec<u8>>,
}

impl<'a> Consumer for Runners<'a> {
    type Partition = (Key, Runner<'a>);

    fn begin(&mut self, key: &[u8]) -> Result<Self::Partition> {
        let from = self.anchors.get(key).map(|job| job.from.clone());
        let runner = Runner::of(self.store, key, from.unwrap_or_default())?;
        Ok((key.into(), runner))
    }

    fn push(&mut self, (_, runner): &mut Self::Partition, rows: Rows) -> Result<()> {
        runner.push(rows, &mut |_| Ok(()))
    }

    fn finish(&mut self, (key, mut runner): Self::Partition, rows: Rows) -> Result<()> {
        runner.push(rows, &mut |_| Ok(()))?;
        self.states.insert(key, runner.stop(&mut |_| Ok(()))?);
        Ok(())
    }

    fn restart(&mut self) -> Result<()> {
        self.states.clear();
        Ok(())
    }
}
