//! Corrections: runs a partition again from the checkpoint before a change, until its state meets
//! the old one.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::backlog::{Backlog, Touched};
use super::gaps::lost_ending;
use super::replay::{Job, Jobs, THE_END};
use super::{Access, Differences};
use crate::Result;
use crate::base::ranges::covering;
use crate::config::BEFORE_ALL;
use crate::engine::Partition;
use crate::stream::store::{Segment, Store, with_remedy};

/// Where each run scans the whole source, the first goes so many segments past the last change, and
/// the second to the end.
const REACH_OF_A_SCAN: u64 = 4;

/// Corrects each partition whose past has changed.
pub fn correct(out: &mut Differences, backlog: &mut Backlog) -> Result<()> {
    let (cx, changed) = (out.cx, backlog.partitions.iter_mut());
    let mut changed: Vec<_> = changed
        .filter(|(_, touched)| !touched.changed.is_empty())
        .collect();
    if changed.is_empty() {
        return Ok(());
    }
    changed.sort_by_key(|(key, _)| *key);
    let (mut access, mut together) = (Access::of(cx)?, Vec::new());
    if backlog.changed_in_children {
        access = access.max(Access::ByTime);
    }
    for (key, touched) in changed {
        if let Some(since) = lost_ending(cx, key, &touched.changed)? {
            touched.changed.add_range(since..=THE_END);
        }
        together.extend(Correction::new(cx.store, key, touched, access)?);
        if access == Access::ByPartition {
            access.during(cx, &mut || sweep(out, std::mem::take(&mut together)))?;
        }
    }
    sweep(out, together)
}

/// Takes corrections forward in time. Those that overlap share a query, which reads all their rows
/// anyway.
fn sweep(out: &mut Differences, corrections: Vec<Correction>) -> Result<()> {
    let (cx, corrections) = (out.cx, corrections.into_iter());
    let mut waiting: BTreeMap<_, _> = corrections.map(|each| (each.place(), each)).collect();
    while let Some((_, first)) = waiting.pop_first() {
        let (mut rows, access) = (first.rows.clone(), first.access);
        let shares = |start: i64| start < rows.end || access == Access::Scan;
        let mut round = vec![first];
        while let Some(next) = waiting.first_entry().filter(|next| shares(next.key().0)) {
            round.push(next.remove());
        }
        let jobs: Jobs = (round.iter().map(|each| (each.key.into(), each.job()))).collect();
        rows.end = (round.iter().map(|each| each.rows.end)).fold(rows.end, i64::max);
        let mut replayed = cx.replay_within(&jobs, rows)?;
        for mut correction in round {
            let state = replayed.stops.get(correction.key).map(|(state, _)| state);
            if state != correction.goal.as_ref().map(|goal| &goal.checkpoint) {
                replayed.discard(correction.key);
                correction.reach_further(cx.store)?;
            } else if !correction.go_on(cx.store, correction.until())? {
                continue;
            }
            waiting.insert(correction.place(), correction);
        }
        out.replace_segments(replayed)?;
    }
    Ok(())
}

/// One partition's way through its changed times.
struct Correction<'b, 'a> {
    key: &'b [u8],
    touched: &'b mut Touched<'a>,
    access: Access,
    /// The changed times that are still to come.
    ranges: std::vec::IntoIter<RangeInclusive<i64>>,
    /// Where the next run starts.
    from: Segment,
    /// The changed time that it must pass, and by how many segments.
    last_change: i64,
    reach: u64,
    /// The segment whose checkpoint it is to meet, unless it goes on to the end.
    goal: Option<Segment>,
    /// The times of the rows that it runs over. A partition's first segment has no start and its last no
    /// end, so by those alone a query would read the rows of others from long before or after.
    rows: Range<i64>,
}

impl<'b, 'a> Correction<'b, 'a> {
    fn new(
        store: Store,
        key: &'b [u8],
        touched: &'b mut Touched<'a>,
        access: Access,
    ) -> Result<Option<Self>> {
        let mut ranges = touched.changed.ranges();
        if access == Access::Scan {
            ranges = covering(ranges, 1);
        }
        let mut correction = Self {
            key,
            touched,
            access,
            ranges: ranges.into_iter(),
            from: Segment::default(),
            last_change: BEFORE_ALL,
            reach: 0,
            goal: None,
            rows: BEFORE_ALL..THE_END,
        };
        Ok(correction.go_on(store, BEFORE_ALL)?.then_some(correction))
    }

    fn place(&self) -> (i64, &'b [u8]) {
        (self.rows.start, self.key)
    }

    fn until(&self) -> i64 {
        self.goal.as_ref().map_or(THE_END, |goal| goal.since)
    }

    fn job(&self) -> Job {
        Job {
            ends_in_gap: self.goal.as_ref().is_some_and(|goal| goal.starts_in_gap),
            ..Job::new(self.from.clone(), self.until())
        }
    }

    /// Aims at the first change from the time up to which the partition is right, if there is one.
    fn go_on(&mut self, store: Store, done_until: i64) -> Result<bool> {
        if done_until == THE_END {
            self.touched.finish();
            return Ok(false);
        }
        let Some(range) = self.ranges.find(|range| *range.end() >= done_until) else {
            return Ok(false);
        };
        let start = done_until.max(*range.start());
        let from = store.segment_at(self.key, start)?;
        let first_append = self.touched.has_appends.then_some(from.since);
        self.rows.start = (from.first_row.or(first_append)).map_or(start, |first| first.min(start));
        self.from = from.emptied();
        self.last_change = *range.end();
        self.reach = match self.access {
            Access::Scan => REACH_OF_A_SCAN,
            // Where segment after segment has changed, a query for each would cost more than their rows.
            _ if self.from.since == done_until => (2 * self.reach).max(1),
            _ => 1,
        };
        self.find_goal(store).map(|()| true)
    }

    /// Doubling the reach keeps the work within a few times the least that would have done.
    fn reach_further(&mut self, store: Store) -> Result<()> {
        if self.access == Access::Scan {
            (self.goal, self.rows.end) = (None, THE_END);
            return Ok(());
        }
        self.reach *= 2;
        self.find_goal(store)
    }

    fn find_goal(&mut self, store: Store) -> Result<()> {
        let goal = store.segment_after(self.key, self.last_change, self.reach - 1)?;
        self.goal = goal.map(Segment::emptied);
        self.rows.end = self.until();
        if self.goal.is_none() && self.access == Access::ByTime && !self.touched.has_appends {
            let head = store.heads(&[self.key])?.remove(0);
            let known = Partition::latest_in(head.last_state()).map_err(with_remedy)?;
            let changed =
                (self.ranges.as_slice().last()).map_or(self.last_change, |last| *last.end());
            self.rows.end = known.max(changed).saturating_add(1);
        }
        Ok(())
    }
}
