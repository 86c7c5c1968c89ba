//! Long runs of empty windows are cut into segments too, so that a change beside one stops short of it.
//!
//! The checkpoint of a segment that starts in a gap holds nothing of the rows before it, so a
//! correction meets it at once. But the windows up to there exist only while a later row does.

use super::Computation;
use super::changed::Changed;
use super::replay::THE_END;
use super::runner::until_now;
use crate::Result;
use crate::base::time::Grid;
use crate::config::{EmptyWindows, Windowing};
use crate::engine::{Partition, TimeGrid};
use crate::model::Plan;

const EMPTY_WINDOWS_IN_A_SEGMENT: i64 = 128;

/// Where a config's gaps are cut.
#[derive(Clone, Copy)]
pub struct Gaps<'a> {
    starts: &'a Grid,
    lag: i64,
    /// About the time from one cut to the next.
    stride: i64,
}

impl<'a> Gaps<'a> {
    /// `None` where there are no empty windows, or no corrections, and where the rows before a gap
    /// bear on all of it: through a measure, a signal or their zone.
    pub fn of(plan: &'a Plan) -> Option<Self> {
        let window = &plan.config.window;
        let is_plain = plan.measures.is_empty() && plan.signals.is_none() && plan.zone.is_none();
        let has_gaps =
            matches!(window, Windowing::Time { .. }) && window.empty() != EmptyWindows::Never;
        (has_gaps && is_plain && plan.time.is_some()).then(|| {
            let TimeGrid {
                hops, steps, lag, ..
            } = TimeGrid::of(plan, None);
            let [slide, step] = [hops.starts(), steps.unwrap_or(hops.starts())]
                .map(|grid| grid.size().mean_micros());
            let stride = (step.saturating_mul(EMPTY_WINDOWS_IN_A_SEGMENT))
                .max(hops.size().mean_micros() + 2 * slide);
            Self {
                starts: hops.starts(),
                lag,
                stride,
            }
        })
    }

    #[inline]
    fn is_long(&self, from: i64, until: i64) -> bool {
        until.saturating_sub(from) / 2 >= self.stride
    }

    /// The first cut in a gap, if that is long enough for one.
    #[inline]
    pub fn next_cut(&self, from: i64, until: i64) -> Option<i64> {
        (self.is_long(from, until)).then(|| self.starts.window(from + self.stride).start + self.lag)
    }

    /// How many of these times come before the first long gap.
    #[inline]
    pub fn count_before_gap(&self, times: &[i64]) -> usize {
        let may_have_one = self.is_long(times[0], times[times.len() - 1]);
        let find = || (times.windows(2)).position(|pair| self.is_long(pair[0], pair[1]));
        (may_have_one.then(find).flatten()).map_or(times.len(), |before| before + 1)
    }
}

/// The time from which a partition must be run to its end, because the rows after one of its gaps
/// may all have gone.
pub fn lost_ending(cx: &Computation, key: &[u8], changed: &Changed) -> Result<Option<i64>> {
    let (store, before) = (cx.store, cx.before);
    if Gaps::of(store.plan).is_none() {
        return Ok(None);
    }
    // The empty windows up to here need no later row.
    let settled = until_now(store.plan).map_or(before.horizon, |_| before.watermark);
    let ranges = changed.ranges();
    let is_unchanged = |time: i64| {
        let next = ranges.get(ranges.partition_point(|range| *range.end() < time));
        next.is_none_or(|range| time < *range.start())
    };
    let (mut segment, mut until) = (store.segment_at(key, THE_END)?, THE_END);
    let (mut last_row, mut has_gap) = (Some(Partition::latest_in(segment.last_state())?), false);
    loop {
        // A segment without rows names its last moment as its first row.
        let first_row = segment.first_row.filter(|first| *first < until - 1);
        let mut rows =
            (first_row.into_iter().chain(last_row)).filter(|time| *time >= segment.since);
        if segment.since <= settled || rows.any(is_unchanged) {
            return Ok(has_gap.then_some(segment.since.max(before.horizon)));
        }
        has_gap |= segment.starts_in_gap;
        (until, last_row) = (segment.since, None);
        if !segment.starts_in_gap {
            last_row = Some(Partition::latest_in(&segment.checkpoint)?);
        }
        segment = store.segment_at(key, until - 1)?;
    }
}
