//! Corrections: runs a partition again from the checkpoint before a change, until its state meets
//! the old one.

use super::Stream;
use super::backlog::{Backlog, Touched};
use super::publish::Publisher;
use super::replay::{Job, Jobs, THE_END};
use crate::base::sql::{self, quote};
use crate::config::BEFORE_ALL;
use crate::{Error, Result};

/// With an index on the time alone, each partition's query reads the others' rows too.
const MOST_QUERIES_BY_TIME: usize = 16;

/// How a partition's rows of some time can be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Scan,
    /// By an index that leaves out some of `partition_by`.
    ByTime,
    ByPartition,
}

impl Stream<'_> {
    /// The names of the source's columns behind some cells, unless any is computed.
    fn source_columns(&self, cells: impl IntoIterator<Item = usize>) -> Option<Vec<&str>> {
        let name = |cell| self.plan.input_of(cell).filter(|input| input.in_source);
        (cells
            .into_iter()
            .map(|cell| Some(name(cell)?.column.name.as_str())))
        .collect()
    }

    pub(super) fn access(&self) -> Result<Access> {
        let spelling = self.spelling.get();
        let time = self
            .source_columns(self.plan.time)
            .filter(|_| spelling.can_bound_time());
        let Some([time]) = time.as_deref() else {
            return Ok(Access::Scan);
        };
        let keys = (self.plan.partition.iter()).filter_map(|cell| self.source_columns([*cell]));
        let keys: Vec<_> = keys
            .flatten()
            .filter(|_| spelling.can_match_partition())
            .collect();
        let access = |index: Vec<String>| {
            let before = index
                .iter()
                .take_while(|column| keys.contains(&column.as_str()))
                .count();
            match index.get(before) {
                Some(column) if column == time && before == self.plan.partition.len() => {
                    Access::ByPartition
                }
                Some(column) if column == time => Access::ByTime,
                _ => Access::Scan,
            }
        };
        let indexes = self.host.indexes(self.tables.source())?;
        Ok(indexes
            .into_iter()
            .map(access)
            .max()
            .unwrap_or(Access::Scan))
    }

    /// Warns if each correction will read the whole source.
    pub(super) fn advise_index(&self) -> Result<()> {
        if self.plan.time.is_none() || self.access()? != Access::Scan {
            return Ok(());
        }
        let columns =
            self.source_columns(self.plan.partition.iter().copied().chain(self.plan.time));
        let hint = match columns.filter(|_| self.spelling.get().can_bound_time()) {
            Some(columns) => format!(
                "Run CREATE INDEX {} ON {} ({}).",
                quote(&format!("{}_by_time", self.tables.source().name)),
                self.host.in_view(self.tables.source()),
                sql::list(columns.into_iter().map(quote)),
            ),
            None => "An index can serve only stored columns, and text times like 2024-01-31 12:00."
                .into(),
        };
        let name = self.host.shown(&self.tables.output)?;
        let message = format!(
            "stream {name}: with no fitting index, each late row, update or delete reads the whole source"
        );
        self.host.warn(&Error::invalid(message).with_hint(hint));
        Ok(())
    }

    /// Corrects each partition whose past has changed.
    pub(super) fn correct(&self, backlog: &mut Backlog, publisher: &mut Publisher) -> Result<()> {
        let changed = backlog.partitions.iter_mut();
        let mut changed: Vec<_> = changed
            .filter(|(_, touched)| !touched.changed.ranges().is_empty())
            .collect();
        changed.sort_by_key(|(key, _)| *key);
        let is_one_by_one = match changed.len() {
            0 => return Ok(()),
            1..=MOST_QUERIES_BY_TIME => self.access()? >= Access::ByTime,
            _ => self.access()? == Access::ByPartition,
        };
        if is_one_by_one {
            return (changed.into_iter())
                .try_for_each(|(key, touched)| self.correct_one(key, touched, publisher));
        }
        let mut jobs = Jobs::new();
        for (key, touched) in changed {
            let from = self.segment_at(key, *touched.changed.ranges()[0].start())?;
            jobs.insert(key.clone(), Job::to_the_end(from.emptied()));
            touched.has_appends = false;
        }
        publisher.commit(self.replay(&jobs)?)
    }

    fn correct_one(
        &self,
        key: &[u8],
        touched: &mut Touched,
        publisher: &mut Publisher,
    ) -> Result<()> {
        let mut done_until = BEFORE_ALL;
        for range in touched.changed.ranges() {
            if *range.end() >= done_until {
                done_until = self.correct_range(key, *range.start(), *range.end(), publisher)?;
            }
        }
        // The source has the appended rows too.
        touched.has_appends &= done_until != THE_END;
        Ok(())
    }

    /// Gives the time up to which the partition is now right.
    fn correct_range(
        &self,
        key: &[u8],
        first: i64,
        last: i64,
        publisher: &mut Publisher,
    ) -> Result<i64> {
        let from = self.segment_at(key, first)?.emptied();
        // Doubling the reach keeps the work within a few times the least that would have done.
        let mut reach = 1;
        loop {
            let next = self.segment_after(key, last, reach - 1)?;
            let until = next.as_ref().map_or(THE_END, |next| next.since);
            let job = Job {
                from: from.clone(),
                until,
            };
            let replayed = self.replay(&Jobs::from([(key.into(), job)]))?;
            let state = replayed.stops.get(key).map(|(state, _)| state);
            if state == next.as_ref().map(|next| &next.checkpoint) {
                return publisher.commit(replayed).map(|()| until);
            }
            reach *= 2;
        }
    }
}
