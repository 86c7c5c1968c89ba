//! Looks further and further from some times, until each partition's rows cut it off from the rest.

use foldhash::{HashMap, HashSet};

use crate::base::time::{EARLIEST, LATEST, MINUTE};
use crate::batch::Rows;
use crate::config::BEFORE_ALL;
use crate::engine::{Evidence, Needs};
use crate::host::Reads;
use crate::model::{Plan, Row, Times};
use crate::scan::series::Series;
use crate::scan::{self, Consumer, Take, TimeColumn};
use crate::{Result, Value};

pub type Key = Box<[u8]>;

pub const FIRST_LOOK: i64 = MINUTE;
/// Beyond so many rows in one look, it reads all that is left.
const MOST_ROWS: usize = 1 << 20;
/// So it does if a longer look has found nothing new among so many, as each reads them all again.
const MOST_ROWS_AGAIN: usize = 1 << 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

/// A source that is read through an index.
pub struct Indexed<'a> {
    pub host: &'a dyn Reads,
    pub plan: &'a Plan,
    pub time: TimeColumn,
    pub series: Vec<Series<'a>>,
}

/// One look, at the rows of some times.
struct Look<'a> {
    source: &'a Indexed<'a>,
    needs: &'a Needs<'a>,
    side: Side,
    times: Times,
    /// Whether each partition that has rows there is settled by them.
    verdicts: HashMap<Key, bool>,
}

impl Indexed<'_> {
    /// Gives just the rows of some times, of the partitions that are wanted. Gives how many it read of those
    /// times, and stops at `most`.
    fn feed(
        &self,
        times: &Times,
        is_wanted: impl Fn(&[u8]) -> bool,
        most: usize,
        take: Take,
    ) -> Result<usize> {
        let (mut count, mut goes_on) = (0, true);
        for series in self
            .series
            .iter()
            .filter(|series| series.partition.as_deref().is_none_or(&is_wanted))
        {
            let take = &mut |key: &[u8], row: &mut Row| {
                count += usize::from(times.contains(&row.time));
                let is_passed_over = !times.contains(&row.time) || !is_wanted(key);
                goes_on = (is_passed_over || take.take(key, row)?) && count < most;
                Ok(goes_on)
            };
            self.time
                .through_index(series, times)?
                .feed(BEFORE_ALL, None, take)?;
            if !goes_on {
                break;
            }
        }
        Ok(count)
    }

    /// The partitions that have a row within some times.
    pub fn partitions_within(&self, times: &Times) -> Result<HashSet<Key>> {
        let mut found = HashSet::default();
        let note = &mut |key: &[u8], _: &mut Row| {
            if !found.contains(key) {
                crate::base::memory::claim(2 * (size_of::<Key>() + key.len()));
                found.insert(Key::from(key));
            }
            Ok(true)
        };
        self.feed(times, |_| true, usize::MAX, note).map(|_| found)
    }

    /// For those of these partitions that need not be read to their very start or end, how far from `edge` they do.
    pub fn probe(
        &self,
        needs: &Needs,
        side: Side,
        edge: i64,
        mut open: HashSet<Key>,
    ) -> Result<HashMap<Key, i64>> {
        let (mut settled, mut length, mut last_count) = (HashMap::default(), FIRST_LOOK, 0);
        while !open.is_empty() {
            let (far, times) = match side {
                Side::Before => (edge - length, edge - length..=edge - 1),
                Side::After => (edge + length, edge + 1..=edge + length),
            };
            if !(EARLIEST..=LATEST).contains(&far) {
                break;
            }
            let (verdicts, mut count) = (HashMap::default(), 0);
            let mut look = Look {
                source: self,
                needs,
                side,
                times: times.clone(),
                verdicts,
            };
            let feed = &mut |take: Take| {
                self.feed(&times, |key| open.contains(key), MOST_ROWS, take)
                    .map(|rows| count = rows)
            };
            scan::scan(self.host, self.plan, feed, &mut look)?;
            if count >= MOST_ROWS {
                break;
            }
            let without_rows = look.settles(&look.evidence());
            let is_settled = |key: &Key| look.verdicts.get(key).copied().unwrap_or(without_rows);
            settled.extend(open.extract_if(is_settled).map(|key| (key, far)));
            let is_same = std::mem::replace(&mut last_count, count) == count;
            if is_same && count > MOST_ROWS_AGAIN {
                break;
            }
            length = length
                .saturating_mul(if is_same { 16 } else { 4 })
                .min(LATEST - EARLIEST);
        }
        Ok(settled)
    }
}

impl<'a> Look<'a> {
    fn evidence(&self) -> Evidence<'a> {
        Evidence::new(self.source.plan, self.needs, self.times.clone())
    }

    fn settles(&self, evidence: &Evidence) -> bool {
        match self.side {
            Side::Before => evidence.settles_what_follows(),
            Side::After => evidence.settles_what_precedes(),
        }
    }
}

impl<'a> Consumer for Look<'a> {
    type Partition = (Key, Vec<Value>, Evidence<'a>);

    fn begin(&mut self, key: &[u8]) -> Result<Self::Partition> {
        let values = self
            .source
            .plan
            .partition_values(self.source.host.reader(key))?;
        Ok((key.into(), values, self.evidence()))
    }

    fn push(&mut self, (_, values, evidence): &mut Self::Partition, rows: Rows) -> Result<()> {
        evidence.push((&self.source.host, values), rows, false)
    }

    fn finish(&mut self, (key, values, mut evidence): Self::Partition, rows: Rows) -> Result<()> {
        evidence.push((&self.source.host, &values), rows, true)?;
        self.verdicts.insert(key, self.settles(&evidence));
        Ok(())
    }

    fn restart(&mut self) -> Result<()> {
        self.verdicts.clear();
        Ok(())
    }
}
