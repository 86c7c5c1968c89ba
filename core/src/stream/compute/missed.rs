//! Corrects the stretches of time in which rows came or went past the triggers.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::backlog::{Backlog, Touched};
use super::replay::{Job, Jobs, THE_END};
use super::{Access, Computation, Differences};
use crate::Result;
use crate::base::sql::quote;
use crate::batch::{Observer, Stored};
use crate::config::BEFORE_ALL;
use crate::engine::ClosedWindow;
use crate::model::Row;
use crate::stream::store::{Key, Segment, with_remedy};

pub const ALL_TIMES: Range<i64> = BEFORE_ALL..THE_END;

/// Each stretch takes its own queries, so beyond this many the source is read in one.
const MOST_STRETCHES: usize = 16;

/// What the pending rows do not tell.
#[derive(Clone, Debug, Default)]
pub struct Missed {
    /// Whether the source must be read from the horizon on.
    pub is_all: bool,
    /// If not, the times that must be read: in order, apart, and from the horizon on.
    stretches: Vec<Range<i64>>,
    /// The condition on a pending row that it may no longer be true. The stretches stand in for those.
    pub rows: Option<String>,
    /// The times, from the horizon on, of the partitions that were dropped or detached.
    dropped: Vec<Range<i64>>,
}

fn width(times: &Range<i64>) -> u64 {
    times.end.abs_diff(times.start)
}

impl Missed {
    pub fn all() -> Self {
        Self {
            is_all: true,
            ..Self::default()
        }
    }

    /// `held` has the times of all the source's rows.
    pub fn in_stretches(
        mut doubted: Vec<Range<i64>>,
        mut dropped: Vec<Range<i64>>,
        held: Option<Range<i64>>,
        horizon: i64,
    ) -> Self {
        let is_unbounded = doubted.contains(&ALL_TIMES);
        for list in [&mut doubted, &mut dropped] {
            list.retain(|times| times.end > horizon);
            (list.iter_mut()).for_each(|times| times.start = times.start.max(horizon));
        }
        doubted.sort_by_key(|times| times.start);
        let mut stretches = Vec::<Range<i64>>::new();
        for times in doubted {
            let reach = |last: &Range<i64>| {
                last.end
                    .saturating_add_unsigned(width(last).min(width(&times)) / 2)
            };
            match stretches.last_mut() {
                Some(last) if times.start <= reach(last) => last.end = last.end.max(times.end),
                _ => stretches.push(times),
            }
        }
        // One pass over the source is then quicker, as where it is divided by hash.
        let is_most = held.is_some_and(|held| {
            let within = |times: &Range<i64>| times.start.max(held.start)..times.end.min(held.end);
            let shared = stretches
                .iter()
                .map(within)
                .filter(|times| !times.is_empty());
            shared.map(|times| width(&times)).sum::<u64>() > width(&held) / 2
        });
        Self {
            is_all: is_unbounded || is_most || stretches.len() > MOST_STRETCHES,
            stretches,
            rows: None,
            dropped,
        }
    }
}

/// Counts the published windows that change where a partition has gone.
#[derive(Default)]
pub struct Losses {
    dropped: Vec<Range<i64>>,
    pub windows: usize,
}

impl Losses {
    pub fn of(missed: &Missed) -> Self {
        Self {
            dropped: missed.dropped.clone(),
            windows: 0,
        }
    }

    #[inline]
    pub fn note(&mut self, old: &ClosedWindow, new: Option<&ClosedWindow>) {
        let overlaps = |times: &Range<i64>| old.start < times.end && times.start <= old.last;
        if self.dropped.iter().any(overlaps) && new.is_none_or(|new| !new.has_values_of(old)) {
            self.windows += 1;
        }
    }
}

/// Has each partition corrected that had or has rows in the stretches. All rows must have been seen
/// that could move the watermark otherwise.
pub fn correct(out: &mut Differences, missed: &Missed, backlog: &mut Backlog) -> Result<()> {
    let (cx, mut affected) = (out.cx, Vec::new());
    if missed.stretches.is_empty() {
        return Ok(());
    }
    let stored = cx.store.stored_partitions()?;
    for stretch in &missed.stretches {
        let mut found = rows_now(cx, stretch)?;
        for key in &stored {
            if let Some(times) = rows_before(cx, key, stretch)? {
                widen(&mut found, key, times);
            }
        }
        for (key, times) in &found {
            backlog.touch(key).changed.add_range(times.clone());
        }
        affected.push((stretch.end, found));
    }
    // With such an index, the usual corrections read no more than they need.
    if Access::of(cx)? == Access::ByPartition {
        return Ok(());
    }
    (affected.iter()).try_for_each(|(end, found)| correct_together(out, found, *end, backlog))
}

/// For some partitions, the times of their rows.
type Found = BTreeMap<Key, RangeInclusive<i64>>;

fn widen(found: &mut Found, key: &[u8], times: RangeInclusive<i64>) {
    match found.get_mut(key) {
        Some(known) => *known = *known.start().min(times.start())..=*known.end().max(times.end()),
        None => drop(found.insert(key.into(), times)),
    }
}

/// Notes how rows that no trigger saw are spelled.
struct Speller<'a>(&'a Computation<'a>);

impl Observer for Speller<'_> {
    fn see_stored(&mut self, row: &Row) {
        let mut spelling = self.0.spelling.get();
        spelling.see(self.0.store.plan, row);
        self.0.spelling.set(spelling);
    }

    fn admits(&mut self, _: &Row) -> bool {
        true
    }

    fn see_appended(&mut self, _: Stored, _: i64) {}
}

/// The partitions that the source has rows of in a stretch.
fn rows_now<'a>(cx: &'a Computation<'a>, stretch: &Range<i64>) -> Result<Found> {
    let (store, mut query, mut found) = (cx.store, cx.source_rows(), Found::new());
    if let Some(time) = store.plan.time_input() {
        let (column, conditions) = (quote(&time.selected), &mut query.conditions);
        (cx.spelling.get()).bound_time(store.host, store.plan, &column, stretch, conditions);
    }
    let take = &mut |key: &[u8], row: &mut Row| {
        if stretch.contains(&row.time) {
            widen(&mut found, key, row.time..=row.time);
            if !row.only_flags {
                cx.see(row.time);
            }
        }
        Ok(true)
    };
    query.feed(cx.before.horizon, Some(&mut Speller(cx)), take)?;
    Ok(found)
}

/// The part of a stretch in which a partition's segments may have rows.
fn rows_before(
    cx: &Computation,
    key: &[u8],
    stretch: &Range<i64>,
) -> Result<Option<RangeInclusive<i64>>> {
    let last = cx.store.segment_at(key, stretch.end - 1)?;
    let start = match (last.since <= stretch.start, last.first_row) {
        (true, Some(first)) => first.max(stretch.start),
        (true, None) => return Ok(None),
        (false, _) => stretch.start,
    };
    let end = last.reach().map_err(with_remedy)?.min(stretch.end - 1);
    Ok(Some(start..=end).filter(|times| !times.is_empty()))
}

/// A partition that is being corrected together with others.
struct Member {
    from: Segment,
    /// The times of its changes that are to be taken in.
    changed: RangeInclusive<i64>,
    /// No row of it is later than this.
    latest: i64,
    /// How many segments it is run beyond them, and the one after those.
    reach: u64,
    next: Option<Segment>,
}

/// Takes in some partitions' changes that start before `end`, with one query for all. As in any
/// correction, each runs until its state meets the old one.
fn correct_together(
    out: &mut Differences,
    found: &Found,
    end: i64,
    backlog: &mut Backlog,
) -> Result<()> {
    let (cx, store, mut members) = (out.cx, out.cx.store, BTreeMap::new());
    let keys: Vec<_> = found.keys().map(|key| &key[..]).collect();
    for (key, head) in found.keys().zip(store.heads(&keys)?) {
        let touched = backlog.touch(key);
        let ranges = touched.changed.ranges();
        let due = ranges.iter().filter(|range| *range.start() < end);
        let (Some(first), Some(last)) = (ranges.first(), due.map(|range| *range.end()).max())
        else {
            continue;
        };
        let known = match head.head {
            Some(_) => head.reach().map_err(with_remedy)?,
            None => BEFORE_ALL,
        };
        let member = Member {
            from: store.segment_at(key, *first.start())?,
            changed: *first.start()..=last,
            latest: match touched.has_appends {
                true => THE_END,
                false => ranges
                    .iter()
                    .map(|range| *range.end())
                    .fold(known, i64::max),
            },
            reach: 1,
            next: store.segment_after(key, last, 0)?,
        };
        members.insert(key.clone(), member);
    }
    loop {
        let job = |(key, member): (&Key, &Member)| {
            let (from, until) = (member.from.clone().emptied(), member.until());
            (key.clone(), Job::new(from, until))
        };
        let rows = (members.values().map(Member::rows))
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        let jobs: Jobs = members.iter().map(job).collect();
        let (replayed, mut have_met) = (cx.replay_within(&jobs, rows.unwrap_or_default())?, true);
        for (key, member) in &mut members {
            let state = replayed.stops.get(key).map(|(state, _)| state);
            if state != member.next.as_ref().map(|next| &next.checkpoint) {
                (member.reach, have_met) = (member.reach * 2, false);
                member.next = store.segment_after(key, *member.changed.end(), member.reach - 1)?;
            }
        }
        if have_met {
            (members.iter())
                .for_each(|(key, member)| mark_done(backlog.touch(key), member.until()));
            return out.replace_segments(replayed);
        }
    }
}

impl Member {
    fn until(&self) -> i64 {
        self.next.as_ref().map_or(THE_END, |next| next.since)
    }

    /// The times of the rows that it is run over. A partition's first segment has no start and its last
    /// no end, so one that has begun or ended here would have all of the source read.
    fn rows(&self) -> Range<i64> {
        let start = *self.changed.start();
        let first = self.from.first_row.map_or(start, |first| first.min(start));
        first..self.until().min(self.latest.saturating_add(1))
    }
}

/// Notes that a partition is right up to a time.
fn mark_done(touched: &mut Touched, until: i64) {
    let ranges = std::mem::take(&mut touched.changed).ranges();
    if until == THE_END {
        return touched.finish();
    }
    for range in ranges.iter().filter(|range| *range.end() >= until) {
        (touched.changed).add_range(until.max(*range.start())..=*range.end());
    }
}
