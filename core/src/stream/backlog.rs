//! Sorts the pending rows, partition by partition, into appends and corrections.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::cancel::Cancelled;
use super::pending::{Change, own_columns};
use super::replay::{Job, Jobs, Replayed};
use super::runner::Runner;
use super::segment::{Key, Segment};
use super::{Stream, damaged_stream};
use crate::Result;
use crate::base::codec::Writer;
use crate::config::{BEFORE_ALL, OnError};
use crate::host::change;

/// Beyond so many changed times, all of a partition between the first and the last is corrected.
const MOST_CHANGED_TIMES: usize = 256;

/// The times at which a partition's past has changed.
#[derive(Default)]
pub struct Changed {
    times: BTreeSet<i64>,
    is_all_between: bool,
}

impl Changed {
    fn add(&mut self, time: i64) {
        self.times.insert(time);
        self.is_all_between |= self.times.len() > MOST_CHANGED_TIMES;
        if self.is_all_between && self.times.len() > 2 {
            let ends = self.times.first().into_iter().chain(self.times.last());
            self.times = ends.copied().collect();
        }
    }

    pub fn ranges(&self) -> Vec<RangeInclusive<i64>> {
        match (self.is_all_between, self.times.first(), self.times.last()) {
            (true, Some(first), Some(last)) => vec![*first..=*last],
            _ => self.times.iter().map(|time| *time..=*time).collect(),
        }
    }
}

/// A partition that has pending changes.
#[derive(Default)]
pub struct Touched<'a> {
    pub changed: Changed,
    /// Whether rows after the head are still to be added.
    pub has_appends: bool,
    /// The time of the earliest row that came.
    earliest: Option<i64>,
    head: Segment,
    /// The head at work, where only that can tell which rows come after it.
    runner: Option<Box<Runner<'a>>>,
}

/// What the pending table holds.
#[derive(Default)]
pub struct Backlog<'a> {
    pub partitions: HashMap<Key, Touched<'a>>,
    /// The kinds of [`change`] that there are.
    pub kinds: Vec<i64>,
    pub has_rejects: bool,
    /// Whether the pending rows do not tell all, so that the source must be read from the horizon on.
    pub needs_replay: bool,
}

impl<'a> Stream<'a> {
    /// Reads the pending rows. With `has_missed`, it finds no more than whether there are rejects.
    pub(super) fn survey(&'a self, has_missed: bool) -> Result<Backlog<'a>> {
        let mut backlog = Backlog {
            kinds: self.pending_kinds()?,
            needs_replay: has_missed,
            ..Backlog::default()
        };
        let kinds = &backlog.kinds;
        if kinds.is_empty() {
            return Ok(backlog);
        }
        backlog.needs_replay |= kinds.contains(&change::RESET);
        let only_judges = backlog.needs_replay;
        let lists_rejects = self.progress.horizon != BEFORE_ALL
            || self.plan.config.on_record_error == OnError::SendToError;
        // The rows may be gone from the source, and their SQL may fail.
        if only_judges && !lists_rejects {
            return Ok(backlog);
        }
        let has_both = kinds.iter().any(|kind| *kind < 0) && kinds.iter().any(|kind| *kind > 0);
        self.cancelled.replace(match has_both {
            true => Cancelled::find(self.host, &self.tables)?,
            false => Cancelled::default(),
        });
        let (mut spelling, mut last) = (self.spelling.get(), self.last_arrival());
        let (horizon, mut key) = (self.progress.horizon, Writer::new());
        (self.changed_rows("<>", change::RESET)).each_stored(&own_columns(), |row| {
            spelling.see(&self.plan, row);
            let change = self.read_change(row, &mut last);
            backlog.has_rejects |=
                change.came() && (change.is_before(horizon) || change.fault.is_some());
            if change.counts(horizon) && !only_judges {
                (self.reader).write_partition(&self.plan, change.row, &mut key);
                let touched = match backlog.partitions.get_mut(key.as_bytes()) {
                    Some(touched) => touched,
                    None => backlog.partitions.entry(key.as_bytes().into()).or_default(),
                };
                self.note(touched, &change);
            }
            Ok(true)
        })?;
        self.spelling.set(spelling);
        self.arrivals.set(last.number);
        self.find_late_rows(&mut backlog)?;
        Ok(backlog)
    }

    fn note(&self, touched: &mut Touched, change: &Change) {
        let time = change.row.time;
        // An arrival's flag may close a cycle, so the next arrival must not come before it.
        if change.came() && (change.fault.is_none() || self.plan.time.is_none()) {
            self.see(time);
        }
        match change.came() && !self.progress.has_read_ahead {
            true => touched.earliest = Some(touched.earliest.map_or(time, |other| other.min(time))),
            false => touched.changed.add(time),
        }
    }

    /// Sets the rows that came against their partitions' heads. As a rule all of them are later, and
    /// none need be read again.
    fn find_late_rows(&'a self, backlog: &mut Backlog<'a>) -> Result<()> {
        let (keys, partitions): (Vec<&[u8]>, Vec<_>) = (backlog.partitions.iter_mut())
            .filter_map(|(key, touched)| Some((&key[..], (touched.earliest?, touched))))
            .unzip();
        let mut has_late_rows = false;
        for ((earliest, touched), head) in partitions.into_iter().zip(self.heads(&keys)?) {
            if head.ends_before(earliest).map_err(damaged_stream)? {
                touched.has_appends = true;
            } else {
                let runner = Runner::new(&self.host, &self.plan, head.clone());
                touched.runner = Some(Box::new(runner.map_err(damaged_stream)?));
                has_late_rows = true;
            }
            touched.head = head;
        }
        if !has_late_rows {
            return Ok(());
        }
        self.each_new_row(|key, change| {
            if let Some(touched) = backlog.partitions.get_mut(key) {
                match touched.can_append(&change) {
                    true => touched.has_appends = true,
                    false => touched.changed.add(change.row.time),
                }
            }
            Ok(true)
        })
    }

    /// Gives each row that came and counts, with its partition.
    fn each_new_row(&self, mut take: impl FnMut(&[u8], Change) -> Result<bool>) -> Result<()> {
        let mut key = Writer::new();
        self.each_coming(|change| {
            if !change.counts(self.progress.horizon) {
                return Ok(true);
            }
            (self.reader).write_partition(&self.plan, change.row, &mut key);
            take(key.as_bytes(), change)
        })
    }

    /// Runs the rows that come after their partition's head, without reading the source.
    pub(super) fn run_appends(&self, backlog: Backlog) -> Result<Replayed> {
        let mut partitions = backlog.partitions;
        partitions.retain(|_, touched| touched.has_appends);
        if partitions.is_empty() {
            return Ok(Replayed::default());
        }
        let mut jobs = Jobs::new();
        for (key, touched) in &mut partitions {
            let head = std::mem::take(&mut touched.head);
            jobs.insert(key.clone(), Job::to_the_end(head));
        }
        self.run_heads(jobs, &mut |intake| {
            self.each_new_row(|key, change| match partitions.get(key) {
                Some(touched) if touched.can_append(&change) => intake.take(key, change.row),
                _ => Ok(true),
            })
        })
    }
}

impl Touched<'_> {
    fn can_append(&self, change: &Change) -> bool {
        (self.runner.as_ref()).is_none_or(|runner| runner.can_take(change.row))
    }
}
