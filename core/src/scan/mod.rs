//! Takes rows in any order to the engine, each partition's in time order.
//!
//! Loggers append in time order, so one pass with a state for each partition nearly always does.
//! At the first row that is out of order the scan starts again and sorts.

mod lanes;
mod record;
mod sorted;
mod sorter;
mod source;
mod spool;
mod stored_keys;

use foldhash::HashMap;

pub use lanes::Glancer;
pub(crate) use record::Record;
pub(crate) use sorter::Sorter;
pub(crate) use source::{Query, Watch};
pub use spool::{Records, Spool};

use crate::base::memory;
use crate::engine::Partition;
use crate::host::Host;
use crate::model::{PackedRows, Plan, Row};
use crate::{ErrorKind, Result};
use lanes::Lanes;

const PARTITIONS_BETWEEN_POLLS: usize = 1024;
/// About what an open partition takes besides its fields.
const PARTITION_SIZE: usize = 1024;

/// Where a query's rows go.
pub(crate) trait Intake {
    /// Takes a row with the name of its partition, and says whether to go on.
    fn take(&mut self, key: &[u8], row: &mut Row) -> Result<bool>;

    /// Where rows may go at a glance instead.
    fn lanes(&mut self) -> Option<&mut Lanes> {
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
    /// Takes the next row, or gives `false` if it is out of order.
    fn push(&mut self, partition: &mut Self::Partition, row: &mut Row) -> Result<bool>;
    fn engine(partition: &Self::Partition) -> &Partition;
    /// See [`Partition::push_quiet`].
    fn push_quiet(
        &mut self,
        partition: &mut Self::Partition,
        rows: PackedRows,
        spare: &mut Row,
    ) -> Result<()>;
    fn finish(&mut self, partition: Self::Partition) -> Result<()>;
    /// Forgets all that it has been given.
    fn restart(&mut self) -> Result<()>;
}

/// Numbers partitions as they turn up.
#[derive(Default)]
struct Numbers(HashMap<Box<[u8]>, u32>);

impl Numbers {
    #[inline]
    fn of(&mut self, key: &[u8]) -> u32 {
        if let Some(number) = self.0.get(key) {
            return *number;
        }
        let number = self.0.len() as u32;
        // A full table is built anew at twice the size, and so are those of the stored keys.
        let is_full = self.0.len() == self.0.capacity();
        memory::claim(PARTITION_SIZE + key.len() + usize::from(is_full) * self.0.len() * 192);
        self.0.insert(key.into(), number);
        number
    }

    fn into_keys(self) -> Vec<Box<[u8]>> {
        memory::claim(self.0.len() * size_of::<(Box<[u8]>, u32)>());
        let mut keys: Vec<_> = self.0.into_iter().collect();
        keys.sort_unstable_by_key(|(_, number)| *number);
        keys.into_iter().map(|(key, _)| key).collect()
    }
}

/// The one pass, with all partitions open.
struct Pass<'a, C: Consumer> {
    plan: &'a Plan,
    consumer: &'a mut C,
    numbers: Numbers,
    partitions: Vec<C::Partition>,
    lanes: Option<Lanes>,
    /// Takes each row that leaves a lane by itself.
    unpacked: Row,
    in_order: bool,
}

impl<C: Consumer> Pass<'_, C> {
    /// Quiet rows go to the engine together, and the others one by one. So does the last, since a
    /// row that is yet to come may tie with it.
    #[inline]
    fn empty_lane(&mut self, number: usize) -> Result<()> {
        let lanes = self.lanes.as_ref();
        let Some(mut rows) = lanes.and_then(|lanes| lanes.waiting(self.plan, number)) else {
            return Ok(());
        };
        let (partition, row) = (&mut self.partitions[number], &mut self.unpacked);
        while rows.count() > 0 {
            let (all_but_last, _) = rows.split_at(rows.count() - 1);
            let count = C::engine(partition).count_quiet(self.plan, all_but_last);
            if count > 0 {
                (self.consumer).push_quiet(partition, rows.split_at(count).0, row)?;
            }
            rows.unpack(count, row);
            self.consumer.push(partition, row)?;
            (_, rows) = rows.split_at(count + 1);
        }
        Ok(())
    }
}

impl<C: Consumer> Intake for Pass<'_, C> {
    fn take(&mut self, key: &[u8], row: &mut Row) -> Result<bool> {
        let (number, time) = (self.numbers.of(key) as usize, row.time);
        if number == self.partitions.len() {
            memory::push(&mut self.partitions, self.consumer.begin(key)?);
        }
        let pushed = (self.empty_lane(number))
            .and_then(|()| self.consumer.push(&mut self.partitions[number], row));
        self.in_order = match pushed {
            // Rows that come later in storage may yet fill a gap, or undo an overflow.
            Err(error) if matches!(error.kind(), ErrorKind::Limit | ErrorKind::OutOfRange) => false,
            outcome => outcome?,
        };
        if let Some(lanes) = &mut self.lanes {
            lanes.reopen(number, time);
        }
        Ok(self.in_order)
    }

    fn lanes(&mut self) -> Option<&mut Lanes> {
        self.lanes.as_mut()
    }
}

/// Gives the rows from `feed`, which may be called twice, to `consumer`.
pub(crate) fn scan<C: Consumer>(
    host: &dyn Host,
    plan: &Plan,
    feed: &mut dyn FnMut(Take) -> Result<()>,
    consumer: &mut C,
) -> Result<()> {
    let mut pass = Pass {
        plan,
        unpacked: Row::default(),
        consumer,
        numbers: Numbers::default(),
        partitions: Vec::new(),
        lanes: Lanes::new(plan),
        in_order: true,
    };
    feed(&mut pass)?;
    if !pass.in_order {
        drop(pass);
        consumer.restart()?;
        return sorted::scan(host, plan, feed, consumer);
    }
    (0..pass.partitions.len()).try_for_each(|number| pass.empty_lane(number))?;
    for (number, partition) in pass.partitions.into_iter().enumerate() {
        if number % PARTITIONS_BETWEEN_POLLS == PARTITIONS_BETWEEN_POLLS - 1 {
            host.poll()?;
        }
        consumer.finish(partition)?;
    }
    Ok(())
}
