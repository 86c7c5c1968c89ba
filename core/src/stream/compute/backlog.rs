//! Sorts the pending rows, partition by partition, into appends and corrections.

use foldhash::HashMap;

use super::Computation;
use super::changed::Changed;
use super::new_rows::NewRows;
use super::replay::{Job, Jobs, Replayed};
use super::runner::Runner;
use crate::Result;
use crate::base::codec::Writer;
use crate::host::change;
use crate::model::Row;
use crate::stream::capture::{Change, Pending};
use crate::stream::store::{Key, Segment, with_remedy};

/// A partition that has pending changes.
#[derive(Default)]
pub struct Touched<'a> {
    pub changed: Changed,
    /// Whether rows after the head are still to be added.
    pub has_appends: bool,
    /// Whether the head is to be run even so, as an entry after its last row has changed.
    pub is_stale: bool,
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
    pub has_rejects: bool,
    /// Whether the past has changed only in some of the source's own partitions, which a condition on
    /// the time finds without an index.
    pub changed_in_children: bool,
    new_rows: NewRows,
}

impl<'a> Backlog<'a> {
    pub fn of(cx: &'a Computation<'a>, pending: &Pending) -> Result<Self> {
        let mut backlog = Self::default();
        if pending.kinds.is_empty() {
            return Ok(backlog);
        }
        let (plan, horizon) = (cx.store.plan, cx.before.horizon);
        let (mut spelling, mut key) = (cx.spelling.get(), Writer::new());
        let note = |change: Change| {
            backlog.has_rejects |=
                change.came() && (change.is_before(horizon) || change.fault.is_some());
            if change.counts(horizon) {
                cx.store.write_partition(change.row, &mut key);
                if change.came() {
                    backlog.new_rows.add(key.as_bytes(), change.row);
                }
                match backlog.partitions.get_mut(key.as_bytes()) {
                    Some(touched) => touched.note(cx, &change),
                    None => backlog.touch(key.as_bytes()).note(cx, &change),
                }
            }
            Ok(true)
        };
        let last = pending.each(("<>", change::RESET), |row| spelling.see(plan, row), note)?;
        cx.spelling.set(spelling);
        cx.arrivals.set(last.number);
        backlog.find_late_rows(cx, pending).map(|()| backlog)
    }

    /// Sets the rows that came against their partitions' heads. As a rule all of them are later, and
    /// none need be read again.
    fn find_late_rows(&mut self, cx: &'a Computation<'a>, pending: &Pending) -> Result<()> {
        let (keys, partitions): (Vec<&[u8]>, Vec<_>) = (self.partitions.iter_mut())
            .filter_map(|(key, touched)| Some((&key[..], (touched.earliest?, touched))))
            .unzip();
        let mut has_late_rows = false;
        let heads = keys.iter().zip(cx.store.heads(&keys)?);
        for ((earliest, touched), (key, head)) in partitions.into_iter().zip(heads) {
            if head.ends_before(earliest).map_err(with_remedy)? {
                touched.has_appends = true;
            } else {
                let runner = Runner::of(&cx.store, key, head.clone());
                touched.runner = Some(Box::new(runner.map_err(with_remedy)?));
                has_late_rows = true;
            }
            touched.head = head;
        }
        if !has_late_rows {
            return Ok(());
        }
        self.new_rows.each(cx, pending, |key, row| {
            if let Some(touched) = self.partitions.get_mut(key) {
                match touched.can_append(row) {
                    true => touched.has_appends = true,
                    false => touched.changed.add(row.time),
                }
            }
            Ok(true)
        })
    }

    pub fn touch(&mut self, key: &[u8]) -> &mut Touched<'a> {
        self.partitions.entry(key.into()).or_default()
    }

    /// Runs the rows that come after their partition's head, without reading the source.
    pub fn run_appends(self, cx: &Computation, pending: &Pending) -> Result<Replayed> {
        let mut partitions = self.partitions;
        partitions.retain(|_, touched| touched.has_appends || touched.is_stale);
        if partitions.is_empty() {
            return Ok(Replayed::default());
        }
        let mut jobs = Jobs::new();
        for (key, touched) in &mut partitions {
            let head = std::mem::take(&mut touched.head);
            jobs.insert(key.clone(), Job::to_the_end(head));
        }
        cx.run_heads(jobs, &mut |intake| {
            (self.new_rows).each(cx, pending, |key, row| match partitions.get(key) {
                Some(touched) if touched.has_appends && touched.can_append(row) => {
                    intake.take(key, row)
                }
                _ => Ok(true),
            })
        })
    }
}

impl Touched<'_> {
    /// Has the partition's head run, with or without new rows.
    pub fn run_again(&mut self, head: Segment) {
        (self.head, self.is_stale) = (head, true);
    }

    /// Notes that a correction has gone on to the end. The source has the appended rows too.
    pub fn finish(&mut self) {
        (self.has_appends, self.is_stale) = (false, false);
    }

    fn note(&mut self, cx: &Computation, change: &Change) {
        let time = change.row.time;
        // An arrival's flag may close a cycle, so the next arrival must not come before it.
        if change.came() && (change.fault.is_none() || cx.store.plan.time.is_none()) {
            cx.see(time);
        }
        match change.came() && !cx.before.has_read_ahead {
            true => self.earliest = Some(self.earliest.map_or(time, |other| other.min(time))),
            false => self.changed.add(time),
        }
    }

    fn can_append(&self, row: &Row) -> bool {
        (self.runner.as_ref()).is_none_or(|runner| runner.can_take(row))
    }
}
