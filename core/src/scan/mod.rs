//! Takes rows in any order to the engine, each partition's in time order.
//!
//! Loggers append in time order, so one pass with a state for each partition nearly always does.
//! At the first row that is out of order the scan starts again and sorts.

pub(crate) mod narrow;
mod ordered;
mod record;
pub(crate) mod series;
mod sorted;
mod sorter;
mod source;
pub mod standalone;
mod tables;
mod times;

pub(crate) use ordered::Ordered;
pub(crate) use record::Record;
pub(crate) use sorted::scan as by_sorting;
pub(crate) use sorter::Sorter;
pub(crate) use source::Query;
pub(crate) use tables::{TableReader, helper_columns, read_tables};
pub(crate) use times::TimeColumn;
pub use times::may_lie_within;

use crate::base::memory;
use crate::batch::{Partitioner, Rows};
use crate::engine::Environment;
use crate::host::Reads;
use crate::model::{Plan, Row};
use crate::{ErrorKind, Result};

const PARTITIONS_BETWEEN_POLLS: usize = 1024;
/// From so many partitions on, memory counts for more than time.
pub(crate) const VERY_MANY_PARTITIONS: usize = 1 << 15;

/// Where a query's rows go.
pub(crate) trait Intake {
    /// Takes a row with the name of its partition, and says whether to go on.
    fn take(&mut self, key: &[u8], row: &mut Row) -> Result<bool>;

    /// The batches, if rows may be appended to them directly.
    fn partitioner(&mut self) -> Option<&mut Partitioner> {
        None
    }
}

impl<F: FnMut(&[u8], &mut Row) -> Result<bool>> Intake for F {
    fn take(&mut self, key: &[u8], row: &mut Row) -> Result<bool> {
        self(key, row)
    }
}

pub(crate) type Take<'a> = &'a mut dyn Intake;

/// What is done with each partition's rows.
pub(crate) trait Consumer {
    type Partition;

    fn begin(&mut self, key: &[u8]) -> Result<Self::Partition>;
    /// Takes the next rows, which no further row will tie with.
    fn push(&mut self, partition: &mut Self::Partition, rows: Rows) -> Result<()>;
    /// Has a partition take little memory until its next rows come.
    fn shrink(&mut self, _partition: &mut Self::Partition) {}
    /// Takes the last rows, if there are any, and ends the partition.
    fn finish(&mut self, partition: Self::Partition, rows: Rows) -> Result<()>;
    /// Forgets all that it has been given.
    fn restart(&mut self) -> Result<()>;
}

/// The one pass, with all partitions open.
struct Pass<'a, C: Consumer> {
    plan: &'a Plan,
    consumer: &'a mut C,
    partitioner: Partitioner,
    partitions: Vec<C::Partition>,
    in_order: bool,
}

impl<'a, C: Consumer> Pass<'a, C> {
    fn new(plan: &'a Plan, consumer: &'a mut C) -> Self {
        Self {
            plan,
            consumer,
            partitioner: Partitioner::new(plan),
            partitions: Vec::new(),
            in_order: true,
        }
    }

    fn finish(self, environment: &dyn Environment) -> Result<()> {
        let batches = self.partitioner.into_batches();
        for (number, (partition, batch)) in self.partitions.into_iter().zip(batches).enumerate() {
            if number % PARTITIONS_BETWEEN_POLLS == PARTITIONS_BETWEEN_POLLS - 1 {
                environment.poll()?;
            }
            self.consumer.finish(partition, batch.rows(self.plan))?;
        }
        Ok(())
    }
}

impl<C: Consumer> Intake for Pass<'_, C> {
    fn take(&mut self, key: &[u8], row: &mut Row) -> Result<bool> {
        let number = self.partitioner.number(self.plan, key);
        if number == self.partitions.len() {
            memory::push(&mut self.partitions, self.consumer.begin(key)?);
            if self.partitions.len() == VERY_MANY_PARTITIONS {
                (self.partitions.iter_mut()).for_each(|partition| self.consumer.shrink(partition));
            }
        }
        let is_crowded = self.partitions.len() >= VERY_MANY_PARTITIONS;
        let drain = |rows: Rows| {
            self.consumer.push(&mut self.partitions[number], rows)?;
            if is_crowded {
                self.consumer.shrink(&mut self.partitions[number]);
            }
            Ok(())
        };
        self.in_order = is_in_order(self.partitioner.offer(self.plan, number, row, drain))?;
        Ok(self.in_order)
    }

    fn partitioner(&mut self) -> Option<&mut Partitioner> {
        Some(&mut self.partitioner)
    }
}

/// Gives the rows from `feed`, which may be called twice, to `consumer`.
pub(crate) fn scan<C: Consumer>(
    host: &dyn Reads,
    plan: &Plan,
    feed: &mut dyn FnMut(Take) -> Result<()>,
    consumer: &mut C,
) -> Result<()> {
    if in_one_pass(host, plan, feed, consumer)? {
        return Ok(());
    }
    consumer.restart()?;
    by_sorting(host, plan, feed, consumer)
}

/// The same, but at a row that is out of order it stops, and gives `false`.
pub(crate) fn in_one_pass<C: Consumer>(
    host: &dyn Reads,
    plan: &Plan,
    feed: &mut dyn FnMut(Take) -> Result<()>,
    consumer: &mut C,
) -> Result<bool> {
    let mut pass = Pass::new(plan, consumer);
    feed(&mut pass)?;
    match pass.in_order {
        true => pass.finish(&host).map(|()| true),
        false => Ok(false),
    }
}

/// Takes some errors for a sign of disorder: rows that come later in storage may yet fill a gap, or undo
/// an overflow.
#[inline]
pub(crate) fn is_in_order(outcome: Result<bool>) -> Result<bool> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::Limit | ErrorKind::OutOfRange) => Ok(false),
        outcome => outcome,
    }
}
