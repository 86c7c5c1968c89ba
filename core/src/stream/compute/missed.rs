//! The stretches of time in which rows came or went past the triggers.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::Computation;
use super::backlog::Backlog;
use super::replay::THE_END;
use crate::Result;
use crate::base::sql::quote;
use crate::batch::{Observer, Stored};
use crate::config::BEFORE_ALL;
use crate::engine::ClosedWindow;
use crate::model::Row;
use crate::stream::store::{Key, with_remedy};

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

/// Marks as changed the times at which each partition had or has rows in the stretches.
pub fn add<'a>(cx: &'a Computation<'a>, missed: &Missed, backlog: &mut Backlog) -> Result<()> {
    if missed.stretches.is_empty() {
        return Ok(());
    }
    let stored = cx.store.stored_partitions()?;
    let mut touched = backlog.partitions.values();
    backlog.changed_in_children = touched.all(|touched| touched.changed.is_empty());
    for stretch in &missed.stretches {
        for (key, times) in rows_now(cx, stretch)? {
            backlog.touch(&key).changed.add_range(times);
        }
        for key in &stored {
            if let Some(times) = rows_before(cx, key, stretch)? {
                backlog.touch(key).changed.add_range(times);
            }
        }
    }
    Ok(())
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
