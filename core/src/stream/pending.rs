//! Reads what the triggers have noted, and sorts it into appends, corrections and rejects.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use foldhash::{HashMap, HashSet};

use super::log::Log;
use super::replay::{Job, Jobs, Replayed, THE_END};
use super::runner::Runner;
use super::segment::{Key, Segment};
use super::{Stream, damaged_stream};
use crate::codec::Writer;
use crate::config::{BEFORE_ALL, OnError};
use crate::host::{CHANGE, TAG, change};
use crate::plan::{Fault, Row};
use crate::scan::{Query, Record};
use crate::{Result, Value};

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
            self.times = self
                .times
                .first()
                .into_iter()
                .chain(self.times.last())
                .copied()
                .collect();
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
pub struct Touched<'a> {
    head: Segment,
    /// The head, to tell which rows come after it.
    runner: Runner<'a>,
    pub changed: Changed,
    /// Whether rows after the head are still to be added.
    pub has_appends: bool,
}

/// What the pending table holds.
#[derive(Default)]
pub struct Backlog<'a> {
    pub partitions: HashMap<Key, Touched<'a>>,
    pub is_empty: bool,
    /// Whether rows went that no trigger copied.
    pub is_reset: bool,
    /// The greatest time and the count of arrivals before it was read.
    arrived: (i64, i64),
    has_rejects: bool,
    may_have_replaced: bool,
    /// The updates that took a row from before the horizon, and have not put it after.
    final_updates: HashSet<i64>,
    /// The updates that put a row before the horizon, and did not take it from after.
    late_updates: HashSet<i64>,
}

/// One pending row, read.
struct Change<'r> {
    kind: i64,
    tag: i64,
    row: &'r mut Row,
    fault: Option<Fault>,
}

impl Change<'_> {
    fn is_before(&self, horizon: i64) -> bool {
        self.fault.as_ref().is_none_or(|fault| fault.has_time) && self.row.time < horizon
    }

    fn counts(&self) -> bool {
        self.fault.is_none() || self.row.only_flags
    }
}

fn integer(value: &Value) -> i64 {
    match value {
        Value::Int(n) => *n,
        _ => 0,
    }
}

impl<'a> Stream<'a> {
    fn changed_rows(&self) -> (Query<'_>, [String; 2]) {
        let mut query = Query::all(self.host, &self.plan, self.tables.changed.clone());
        query
            .conditions
            .add(format!("{CHANGE} <> {}", change::RESET));
        if self.plan.time.is_none() {
            query.order = format!(" ORDER BY {TAG}, {}", self.host.row_id());
        }
        (query, [CHANGE.into(), TAG.into()])
    }

    /// Reads a row of [`Stream::changed_rows`]. `arrived` is the time and count of the last arrival.
    fn read_change<'r>(&self, row: &'r mut Row, arrived: &mut (i64, i64)) -> Change<'r> {
        let at = self.plan.cells.len();
        let (kind, tag) = (integer(&row.cells[at]), integer(&row.cells[at + 1]));
        if self.plan.time.is_none() {
            let stamp = tag.clamp(crate::time::EARLIEST, crate::time::LATEST);
            *arrived = (
                stamp.max(self.progress.watermark).max(arrived.0),
                arrived.1 + 1,
            );
            (row.time, row.cells[self.plan.order[0]]) = (arrived.0, arrived.1.into());
        }
        let fault = self.plan.read_row(row).err();
        Change {
            kind,
            tag,
            row,
            fault,
        }
    }

    /// Removes each row that came and went again, so that a bad one, once mended, leaves no trace.
    fn cancel_pairs(&self) -> Result<()> {
        let (pending, id) = (self.tables.pending(), self.host.row_id());
        let columns = self.tables.copied_columns(self.host)?;
        let (identity, came) = (self.host.identity(&columns), format!("{CHANGE} > 0"));
        let went = format!(
            "{CHANGE} IN ({}, {})",
            change::DELETE,
            change::BEFORE_UPDATE
        );
        let cancel = format!(
            "DELETE FROM {pending} WHERE {id} IN (SELECT id FROM (\
             SELECT id, row_number() OVER (PARTITION BY same, came ORDER BY id) AS place, \
             sum(came) OVER (PARTITION BY same) AS comings, \
             sum(1 - came) OVER (PARTITION BY same) AS goings FROM (\
             SELECT {id} AS id, {identity} AS same, CASE WHEN {came} THEN 1 ELSE 0 END AS came \
             FROM {pending} WHERE ({came} OR {went}) \
             AND {identity} IN (SELECT {identity} FROM {pending} WHERE {went})) AS candidates\
             ) AS counted WHERE place <= comings AND place <= goings)"
        );
        self.host.execute(&cancel, &[]).map(drop)
    }

    /// Reads the pending rows once. With `only_judges`, it finds no more than the rejects.
    pub(super) fn survey(&'a self, only_judges: bool) -> Result<Backlog<'a>> {
        let summary = format!(
            "SELECT min({CHANGE}), max({CHANGE}), min(abs({CHANGE})) FROM {}",
            self.tables.pending()
        );
        let summary = self.host.rows(&summary, &[])?.remove(0);
        let mut backlog = Backlog {
            is_empty: summary[0].is_null(),
            is_reset: summary[2] == Value::Int(change::RESET),
            may_have_replaced: summary[0] == Value::Int(change::MAYBE_DELETE),
            arrived: (self.progress.seen, self.progress.arrivals),
            ..Backlog::default()
        };
        if backlog.is_empty {
            return Ok(backlog);
        }
        if integer(&summary[0]) < 0 && integer(&summary[1]) > 0 {
            self.cancel_pairs()?;
        }
        let only_judges = only_judges || backlog.is_reset;
        let ((query, further), horizon) = (self.changed_rows(), self.progress.horizon);
        let (mut spelling, mut arrived, mut key) =
            (self.spelling.get(), backlog.arrived, Writer::new());
        let mut timely_updates = HashSet::default();
        query.each_stored(&further, |row| {
            spelling.see(&self.plan, row);
            let change = self.read_change(row, &mut arrived);
            let is_final = change.is_before(horizon);
            backlog.has_rejects |= change.kind > 0 && (is_final || change.fault.is_some());
            match change.kind {
                change::BEFORE_UPDATE if is_final => _ = backlog.final_updates.insert(change.tag),
                change::AFTER_UPDATE if is_final => _ = backlog.late_updates.insert(change.tag),
                change::BEFORE_UPDATE | change::AFTER_UPDATE if horizon != BEFORE_ALL => {
                    // Where both halves are timely, neither is of interest.
                    _ = timely_updates.remove(&change.tag) || timely_updates.insert(change.tag);
                }
                _ => {}
            }
            if !is_final && change.counts() && !only_judges {
                self.plan.write_partition(change.row, &mut key);
                self.note(&mut backlog, key.as_bytes(), &change)?;
            }
            Ok(true)
        })?;
        backlog
            .final_updates
            .retain(|tag| !timely_updates.contains(tag));
        backlog
            .late_updates
            .retain(|tag| !timely_updates.contains(tag));
        self.spelling.set(spelling);
        self.arrivals.set(arrived.1);
        Ok(backlog)
    }

    fn note(&'a self, backlog: &mut Backlog<'a>, key: &[u8], change: &Change) -> Result<()> {
        let touched = match backlog.partitions.get_mut(key) {
            Some(touched) => touched,
            None => {
                let head = self.segment_at(key, THE_END)?;
                let runner =
                    Runner::new(self.host, &self.plan, head.clone()).map_err(damaged_stream)?;
                let (changed, has_appends) = Default::default();
                let touched = Touched {
                    head,
                    runner,
                    changed,
                    has_appends,
                };
                backlog.partitions.entry(key.into()).or_insert(touched)
            }
        };
        // An arrival's flag may close a cycle, so the next arrival must not come before it.
        if change.kind > 0 && (change.fault.is_none() || self.plan.time.is_none()) {
            self.see(change.row.time);
        }
        let is_new = change.kind > 0 && !self.progress.has_read_ahead;
        match is_new && touched.runner.can_take(change.row) {
            true => touched.has_appends = true,
            false => touched.changed.add(change.row.time),
        }
        Ok(())
    }

    /// Logs the bad and too-late rows, or fails at a bad one under `"stop"`.
    pub(super) fn reject(&self, backlog: &Backlog, log: &mut Log) -> Result<()> {
        if !backlog.has_rejects {
            return Ok(());
        }
        let ((mut query, further), horizon) = (self.changed_rows(), self.progress.horizon);
        query.conditions.add(format!("{CHANGE} > 0"));
        // Of a row that was updated twice, the first half of one update and the second half of the
        // other are left. Each such first half excuses one second half.
        let mut excuses = backlog
            .final_updates
            .difference(&backlog.late_updates)
            .count();
        let (mut arrived, mut checks_source) = (backlog.arrived, false);
        query.each_with_record(&further, |row, record| {
            let change = self.read_change(row, &mut arrived);
            if change.is_before(horizon) {
                let is_update = change.kind == change::AFTER_UPDATE;
                if is_update && backlog.final_updates.contains(&change.tag) {
                    return Ok(());
                }
                if is_update && excuses > 0 && backlog.late_updates.contains(&change.tag) {
                    excuses -= 1;
                    return Ok(());
                }
                let [time, horizon] = [change.row.time, horizon].map(Value::Instant);
                let reason =
                    format!("it came too late: {time} UTC is before the horizon, {horizon} UTC");
                return log.reject(reason, Record::new(&self.plan, record).json);
            }
            let bad = change
                .fault
                .map(|fault| (fault, Record::new(&self.plan, record)));
            match (
                bad.filter(|(_, record)| !record.is_blank),
                self.plan.config.on_record_error,
            ) {
                (None, _) | (_, OnError::Discard) => {}
                (Some(_), OnError::Stop) if backlog.may_have_replaced => checks_source = true,
                (Some((fault, record)), OnError::Stop) => return Err(fault.identified(&record)),
                (Some((fault, record)), _) => log.reject(fault.error.to_string(), record.json)?,
            }
            Ok(())
        })?;
        match checks_source {
            true => self.source_rows().refuse_bad_rows(horizon),
            false => Ok(()),
        }
    }

    /// Runs the rows that come after their partition's head, without reading the source.
    pub(super) fn run_appends(&self, backlog: &Backlog) -> Result<Replayed> {
        let appended = backlog
            .partitions
            .iter()
            .filter(|(_, touched)| touched.has_appends);
        let jobs: Jobs = (appended
            .map(|(key, touched)| (key.clone(), Job::to_the_end(touched.head.clone()))))
        .collect();
        if jobs.is_empty() {
            return Ok(Replayed::default());
        }
        let ((query, further), mut key) = (self.changed_rows(), Writer::new());
        self.run_jobs(&jobs, &mut |take| {
            let mut arrived = backlog.arrived;
            query.each_stored(&further, |row| {
                let change = self.read_change(row, &mut arrived);
                if change.kind <= 0 || !change.counts() || change.is_before(self.progress.horizon) {
                    return Ok(true);
                }
                self.plan.write_partition(row, &mut key);
                match backlog.partitions.get(key.as_bytes()) {
                    Some(touched) if touched.has_appends && touched.runner.can_take(row) => {
                        take.take(key.as_bytes(), row)
                    }
                    _ => Ok(true),
                }
            })
        })
    }
}
