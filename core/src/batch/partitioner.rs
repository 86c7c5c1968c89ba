//! Deals the rows of a scan out to a batch for each partition.

use foldhash::HashMap;

use super::stored_keys::StoredKeys;
use super::{Batch, FEWEST_ROWS, MOST_ROWS, Rows};
use crate::base::memory;
use crate::base::time::TimeReader;
use crate::model::{Plan, Row};
use crate::{Result, Value};

/// The batches share room for so many values. The longer a batch, the more of its partition's
/// windows are worked on while they are in the processor's cache.
const VALUES_IN_ALL_BATCHES: usize = 1 << 17;
/// About what an open partition takes besides its fields.
const PARTITION_SIZE: usize = 1024;

/// The number of every partition that another process has.
pub(super) const PASSED_OVER: u32 = u32::MAX;

/// Numbers partitions as they turn up.
#[derive(Default)]
pub struct Numbers(HashMap<Box<[u8]>, u32>);

impl Numbers {
    #[inline]
    pub fn of(&mut self, key: &[u8]) -> u32 {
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

    pub fn into_keys(self) -> Vec<Box<[u8]>> {
        memory::claim(self.0.len() * size_of::<(Box<[u8]>, u32)>());
        let mut keys: Vec<_> = self.0.into_iter().collect();
        keys.sort_unstable_by_key(|(_, number)| *number);
        keys.into_iter().map(|(key, _)| key).collect()
    }
}

/// A batch for each partition, by its number. None is ever empty.
pub struct Partitioner {
    numbers: Numbers,
    pub(super) stored_keys: StoredKeys,
    pub(super) batches: Vec<Batch>,
    /// How many rows fill a batch.
    pub(super) most_rows: usize,
    /// Whether another process has any of the partitions.
    pub(super) is_shared: bool,
    pub(super) times: TimeReader,
    /// Holds a cell while it is read.
    pub(super) cell: Value,
}

impl Partitioner {
    pub fn new(plan: &Plan) -> Self {
        Self {
            numbers: Numbers::default(),
            stored_keys: StoredKeys::default(),
            batches: Vec::new(),
            most_rows: MOST_ROWS,
            is_shared: false,
            times: plan.config.times.clone(),
            cell: Value::Null,
        }
    }

    /// The number of the partition of the row that is about to be offered.
    #[inline]
    pub fn number(&mut self, plan: &Plan, key: &[u8]) -> usize {
        let number = self.numbers.of(key);
        self.stored_keys.learn(number);
        if number as usize == self.batches.len() {
            memory::push(&mut self.batches, Batch::new(plan));
            let share =
                VALUES_IN_ALL_BATCHES / (self.batches.len() * (plan.batch_columns.len() + 1));
            self.most_rows = share.clamp(FEWEST_ROWS, MOST_ROWS);
        }
        number as usize
    }

    /// Leaves the partition of the row that is about to be offered to another process. The appender
    /// then drops the rows that are stored alike.
    pub fn pass_over(&mut self) {
        self.is_shared = true;
        self.stored_keys.learn(PASSED_OVER);
    }

    /// See [`Batch::offer`].
    #[inline]
    pub fn offer(
        &mut self,
        plan: &Plan,
        number: usize,
        row: &Row,
        drain: impl FnOnce(Rows) -> Result<()>,
    ) -> Result<bool> {
        self.batches[number].offer(plan, row, self.most_rows, drain)
    }

    /// The rows that are left in each partition.
    pub fn into_batches(self) -> Vec<Batch> {
        self.batches
    }
}
