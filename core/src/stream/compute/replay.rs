//! Runs partitions from their checkpoints over rows of the source, or of the pending table.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::runner::Runner;
use super::{Computation, is_from_a_wrong_clock};
use crate::base::sql::quote;
use crate::batch::{Observer, Rows, Stored};
use crate::config::BEFORE_ALL;
use crate::host::Reads;
use crate::model::{Plan, Row};
use crate::scan::{self, Consumer, Query, Sorter, Take, narrow};
use crate::stream::store::{Key, Segment, Spelling, Store, with_remedy};
use crate::{Error, Result};

/// No time is this late, so it ends the range of a job that goes on to the partition's head.
pub const THE_END: i64 = i64::MAX;

/// A partition to run.
#[derive(Clone, Debug)]
pub struct Job {
    pub from: Segment,
    pub until: i64,
    /// Whether that is a time amid empty windows, which a later row is known to bring.
    pub ends_in_gap: bool,
}

impl Job {
    pub fn new(from: Segment, until: i64) -> Self {
        Self {
            from,
            until,
            ends_in_gap: false,
        }
    }

    pub fn to_the_end(from: Segment) -> Self {
        Self::new(from, THE_END)
    }
}

pub type Jobs = BTreeMap<Key, Job>;

/// The segments that jobs made.
#[derive(Default)]
pub struct Replayed {
    /// Each partition with the range that it was run over.
    partitions: Vec<(Key, Range<i64>)>,
    segments: Sorter,
    discarded: HashSet<Key>,
    /// For each job that stopped early, its last state and how many windows it closed.
    pub stops: HashMap<Key, (Vec<u8>, usize)>,
    /// The jobs that went on from a head, or began a partition.
    pub heads: Jobs,
    /// Whether the source had bad rows.
    pub has_bad_rows: bool,
}

impl Replayed {
    /// Leaves out a partition's segments.
    pub fn discard(&mut self, key: &[u8]) {
        self.discarded.insert(key.into());
    }

    /// Gives each partition's segments in order. The first of each comes with the partition's range.
    pub fn drain(
        self,
        host: &dyn Reads,
        mut take: impl FnMut(&[u8], Option<&Range<i64>>, Segment) -> Result<()>,
    ) -> Result<()> {
        let mut current = None;
        self.segments.drain(host, |(number, _), bytes| {
            let (key, range) = &self.partitions[number as usize];
            if self.discarded.contains(key) {
                return Ok(());
            }
            let is_first = current.replace(number) != Some(number);
            take(key, is_first.then_some(range), Segment::from_bytes(bytes)?)
        })
    }
}

struct Runners<'a> {
    cx: &'a Computation<'a>,
    jobs: &'a Jobs,
    replayed: Replayed,
}

impl<'a> Runners<'a> {
    /// In place of a runner that has only an abridged state.
    fn whole_runner(&self, number: u32) -> Result<Runner<'a>> {
        let (store, (key, _)) = (&self.cx.store, &self.replayed.partitions[number as usize]);
        let head = store.with_full_state(key, self.jobs[key].from.clone())?;
        Runner::of(store, key, head).map_err(with_remedy)
    }

    fn store(&mut self, number: u32) -> impl FnMut(Segment) -> Result<()> {
        let (host, segments) = (self.cx.store.host, &mut self.replayed.segments);
        move |segment| segments.push(host, (number, segment.since), &segment.to_bytes())
    }

    #[cold]
    fn in_partition(&self, number: u32, error: Error) -> Error {
        let (plan, (key, _)) = (
            self.cx.store.plan,
            &self.replayed.partitions[number as usize],
        );
        let values = plan.partition_values(self.cx.store.host.reader(key));
        plan.in_partition(&values.unwrap_or_default(), error)
    }
}

impl<'a> Consumer for Runners<'a> {
    type Partition = (u32, Runner<'a>);

    fn begin(&mut self, key: &[u8]) -> Result<Self::Partition> {
        let job = self.jobs.get(key).cloned();
        let Job { from, until, .. } = job.unwrap_or_else(|| Job::to_the_end(Segment::default()));
        let number = self.replayed.partitions.len() as u32;
        self.replayed
            .partitions
            .push((key.into(), from.since..until));
        let runner = Runner::of(&self.cx.store, key, from);
        Ok((number, runner.map_err(with_remedy)?))
    }

    fn push(&mut self, (number, runner): &mut Self::Partition, rows: Rows) -> Result<()> {
        if runner.is_abridged() {
            *runner = self.whole_runner(*number)?;
        }
        let pushed = runner.push(rows, &mut self.store(*number));
        pushed.map_err(|error| self.in_partition(*number, error))
    }

    fn finish(&mut self, (number, mut runner): Self::Partition, rows: Rows) -> Result<()> {
        if runner.is_abridged() {
            let head = runner.finish_abridged(rows, self.cx.watermark());
            match head.map_err(|error| self.in_partition(number, error))? {
                Some(head) => return self.store(number)(head),
                None => runner = self.whole_runner(number)?,
            }
        }
        let pushed = runner.push_last(rows, &mut self.store(number));
        pushed.map_err(|error| self.in_partition(number, error))?;
        let (key, range) = self.replayed.partitions[number as usize].clone();
        if range.end == THE_END {
            let finished = runner.finish(self.cx.watermark(), &mut self.store(number));
            return finished.map_err(|error| self.in_partition(number, error));
        }
        if self.jobs[&key].ends_in_gap {
            let passed = runner.stop_in_gap(range.end, &mut self.store(number));
            passed.map_err(|error| self.in_partition(number, error))?;
        }
        let state = runner.stop(&mut self.store(number));
        let state = state.map_err(|error| self.in_partition(number, error))?;
        self.replayed.stops.insert(key, (state, runner.closed));
        Ok(())
    }

    fn restart(&mut self) -> Result<()> {
        self.replayed = Replayed::default();
        Ok(())
    }
}

/// What is learned of a source while all its rows go by.
struct Survey<'a> {
    plan: &'a Plan,
    horizon: i64,
    spelling: Option<Spelling>,
    seen: i64,
    now: i64,
}

impl Survey<'_> {
    fn see(&mut self, time: i64) {
        if !is_from_a_wrong_clock(time, self.now) {
            self.seen = self.seen.max(time);
        }
    }
}

impl Observer for Survey<'_> {
    fn see_stored(&mut self, row: &Row) {
        self.spelling
            .iter_mut()
            .for_each(|spelling| spelling.see(self.plan, row));
    }

    fn admits(&mut self, row: &Row) -> bool {
        if !row.only_flags {
            self.see(row.time);
        }
        row.time >= self.horizon
    }

    fn see_appended(&mut self, stored: Stored, time: i64) {
        self.see(time);
        if let Some(spelling) = &mut self.spelling {
            spelling.see_time(self.plan, stored);
        }
    }
}

impl Computation<'_> {
    /// Runs the jobs over the rows from `feed`. A partition without a job is a new one.
    fn run_jobs(&self, jobs: &Jobs, feed: &mut dyn FnMut(Take) -> Result<()>) -> Result<Replayed> {
        let replayed = Replayed::default();
        let mut runners = Runners {
            cx: self,
            jobs,
            replayed,
        };
        scan::scan(self.store.host, self.store.plan, feed, &mut runners)?;
        let begun: HashSet<_> = runners
            .replayed
            .partitions
            .iter()
            .map(|(key, _)| key)
            .collect();
        let without_rows: Vec<_> = jobs.keys().filter(|key| !begun.contains(key)).collect();
        for key in without_rows {
            self.store.host.poll()?;
            let partition = runners.begin(key)?;
            runners.finish(partition, Rows::none(self.store.plan))?;
        }
        Ok(runners.replayed)
    }

    /// As [`Computation::run_jobs`], for jobs that start at the end of what is stored.
    pub(super) fn run_heads(
        &self,
        heads: Jobs,
        feed: &mut dyn FnMut(Take) -> Result<()>,
    ) -> Result<Replayed> {
        let replayed = self.run_jobs(&heads, feed)?;
        Ok(Replayed { heads, ..replayed })
    }

    /// Runs the jobs over the source, in one query.
    pub(super) fn replay(&self, jobs: &Jobs) -> Result<Replayed> {
        self.replay_within(jobs, BEFORE_ALL..THE_END)
    }

    /// The same, where their rows are known to lie in a range.
    pub(super) fn replay_within(&self, jobs: &Jobs, rows: Range<i64>) -> Result<Replayed> {
        let start = rows.start.max(self.before.horizon);
        let range = |job: &Job| job.from.since.max(start)..job.until.min(rows.end);
        let ranges: HashMap<_, _> = jobs
            .iter()
            .map(|(key, job)| (&key[..], range(job)))
            .collect();
        let whole =
            (ranges.values().cloned()).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        let (Some(whole), Some(time)) = (whole, self.store.plan.time_input()) else {
            return Ok(Replayed::default());
        };
        let (mut query, spelling) = (self.source_rows(), self.spelling.get());
        if let (Some((key, _)), 1) = (jobs.first_key_value(), jobs.len()) {
            let values = self
                .store
                .plan
                .partition_values(self.store.host.reader(key))?;
            for (cell, value) in self.store.plan.partition.iter().zip(&values) {
                let (Store { host, plan, .. }, value) = (self.store, std::slice::from_ref(value));
                if let Some(input) = plan.input_of(*cell) {
                    narrow::by_looked_up(host, plan, input, value, &mut query.conditions)?;
                }
            }
            spelling.match_partition(
                self.store.host,
                self.store.plan,
                values,
                &mut query.conditions,
            )?;
        }
        spelling.bound_time(
            self.store.host,
            self.store.plan,
            &quote(&time.selected),
            &whole,
            &mut query.conditions,
        );
        self.run_jobs(jobs, &mut |intake| {
            let take = &mut |key: &[u8], row: &mut Row| match ranges
                .get(key)
                .is_some_and(|range| range.contains(&row.time))
            {
                true => intake.take(key, row),
                false => Ok(true),
            };
            query.feed(self.before.horizon, None, take).map(drop)
        })
    }

    /// Runs every partition from the horizon over the whole source, which may hold rows that no
    /// trigger saw.
    pub(super) fn replay_all(&self, jobs: &Jobs) -> Result<Replayed> {
        let (query, horizon) = (self.source_rows(), self.before.horizon);
        let notes_spelling = Spelling::matters(self.store.host, self.store.plan);
        let mut has_bad_rows = false;
        let replayed = self.run_jobs(jobs, &mut |take| {
            let mut survey = Survey {
                plan: self.store.plan,
                horizon,
                spelling: notes_spelling.then(Spelling::default),
                seen: BEFORE_ALL,
                now: self.now,
            };
            has_bad_rows = query.feed(horizon, Some(&mut survey), take)?;
            self.spelling.set(survey.spelling.unwrap_or_default());
            self.see(survey.seen);
            Ok(())
        })?;
        Ok(Replayed {
            has_bad_rows,
            ..replayed
        })
    }

    /// A job for each partition that has been seen, from its checkpoint at the horizon.
    pub fn jobs_from_horizon(&self) -> Result<Jobs> {
        self.jobs_from(self.before.horizon)
    }

    /// The same for the horizon or the frozen time. No other has checkpoints.
    pub fn jobs_from(&self, time: i64) -> Result<Jobs> {
        let mut jobs = Jobs::new();
        self.store.each_segment(
            &format!(
                "{} ORDER BY part, since",
                self.store.host.compare("since", "<=", "$1")
            ),
            &[time.into()],
            |key, segment| {
                jobs.insert(key.into(), Job::to_the_end(segment.emptied()));
                Ok(())
            },
        )?;
        Ok(jobs)
    }

    pub(super) fn source_rows(&self) -> Query<'_> {
        self.has_read_source.set(true);
        Query::all(
            self.store.host,
            self.store.plan,
            self.store.reader,
            self.store.plan.helpers.rows(),
        )
    }
}
