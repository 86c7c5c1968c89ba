//! Corrections: runs a partition again from the checkpoint before a change, until its state meets
//! the old one.

use std::ops::RangeInclusive;

use super::backlog::{Backlog, Touched};
use super::replay::{Job, Jobs, THE_END};
use super::{Access, Differences};
use crate::Result;
use crate::config::BEFORE_ALL;

/// With an index on the time alone, each partition's query reads the others' rows too.
const MOST_QUERIES_BY_TIME: usize = 16;

/// Corrects each partition whose past has changed.
pub fn correct(out: &mut Differences, backlog: &mut Backlog) -> Result<()> {
    let (cx, changed) = (out.cx, backlog.partitions.iter_mut());
    let mut changed: Vec<_> = changed
        .filter(|(_, touched)| !touched.changed.ranges().is_empty())
        .collect();
    changed.sort_by_key(|(key, _)| *key);
    let is_one_by_one = match changed.len() {
        0 => return Ok(()),
        1..=MOST_QUERIES_BY_TIME => Access::of(cx)? >= Access::ByTime,
        _ => Access::of(cx)? == Access::ByPartition,
    };
    if is_one_by_one {
        return (changed.into_iter()).try_for_each(|(key, touched)| correct_one(out, key, touched));
    }
    let mut jobs = Jobs::new();
    for (key, touched) in changed {
        let from = cx
            .store
            .segment_at(key, *touched.changed.ranges()[0].start())?;
        jobs.insert(key.clone(), Job::to_the_end(from.emptied()));
        touched.finish();
    }
    out.replace_segments(cx.replay(&jobs)?)
}

fn correct_one(out: &mut Differences, key: &[u8], touched: &mut Touched) -> Result<()> {
    let mut done_until = BEFORE_ALL;
    for range in touched.changed.ranges() {
        if *range.end() >= done_until && done_until != THE_END {
            done_until = correct_range(out, key, done_until.max(*range.start())..=*range.end())?;
        }
    }
    if done_until == THE_END {
        touched.finish();
    }
    Ok(())
}

/// Gives the time up to which the partition is now right.
fn correct_range(out: &mut Differences, key: &[u8], changed: RangeInclusive<i64>) -> Result<i64> {
    let (cx, store) = (out.cx, out.cx.store);
    let from = store.segment_at(key, *changed.start())?.emptied();
    // Doubling the reach keeps the work within a few times the least that would have done.
    let mut reach = 1;
    loop {
        let next = store.segment_after(key, *changed.end(), reach - 1)?;
        let until = next.as_ref().map_or(THE_END, |next| next.since);
        let job = Job {
            from: from.clone(),
            until,
        };
        let replayed = cx.replay(&Jobs::from([(key.into(), job)]))?;
        let state = replayed.stops.get(key).map(|(state, _)| state);
        if state == next.as_ref().map(|next| &next.checkpoint) {
            return out.replace_segments(replayed).map(|()| until);
        }
        reach *= 2;
    }
}
