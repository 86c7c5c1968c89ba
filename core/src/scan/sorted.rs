//! The second pass, for rows that are stored out of order: one partition at a time.

use super::{Consumer, Sorter, Take};
use crate::base::codec::Writer;
use crate::base::memory;
use crate::batch::{Batch, MOST_ROWS, Numbers, Rows};
use crate::host::Reads;
use crate::model::{Plan, Row};
use crate::{Result, Value};

pub(crate) fn scan<C: Consumer>(
    host: &dyn Reads,
    plan: &Plan,
    feed: &mut dyn FnMut(Take) -> Result<()>,
    consumer: &mut C,
) -> Result<()> {
    let (mut numbers, mut sorter, mut record) =
        (Numbers::default(), Sorter::default(), Writer::new());
    feed(&mut |key: &[u8], row: &mut Row| {
        record.clear();
        row.write(&mut record);
        sorter.push(host, (numbers.of(key), row.time), record.as_bytes())?;
        Ok(true)
    })?;
    let keys = numbers.into_keys();
    let mut current: Option<(u32, C::Partition)> = None;
    let (mut same_time, mut batch) = (SameTime::default(), Batch::new(plan));
    sorter.drain(host, |(number, time), record| {
        if let Some((previous, partition)) = &mut current
            && (*previous != number || same_time.ends_before(plan, time))
        {
            same_time.flush(plan, &mut batch, |rows| consumer.push(partition, rows))?;
        }
        if let Some((_, partition)) = current.take_if(|(previous, _)| *previous != number) {
            consumer.finish(partition, batch.rows(plan))?;
            batch.clear();
        }
        if current.is_none() {
            current = Some((number, consumer.begin(&keys[number as usize])?));
        }
        (same_time.next_row()).read(plan.cells.len(), time, &mut host.reader(record))
    })?;
    let Some((_, mut partition)) = current else {
        return Ok(());
    };
    same_time.flush(plan, &mut batch, |rows| consumer.push(&mut partition, rows))?;
    consumer.finish(partition, batch.rows(plan))
}

/// Rows of one partition and time, which the sorter leaves for `order_by` to order.
#[derive(Default)]
struct SameTime {
    rows: Vec<Row>,
    count: usize,
}

impl SameTime {
    fn ends_before(&self, plan: &Plan, time: i64) -> bool {
        plan.order.is_empty() || plan.ignores_ties || self.rows[0].time != time
    }

    fn next_row(&mut self) -> &mut Row {
        if self.count == self.rows.len() {
            let last = self.rows.last().into_iter().flat_map(|row| &row.cells);
            memory::claim(last.map(Value::size).sum());
            memory::push(&mut self.rows, Row::default());
        }
        self.count += 1;
        &mut self.rows[self.count - 1]
    }

    fn flush(
        &mut self,
        plan: &Plan,
        batch: &mut Batch,
        mut drain: impl FnMut(Rows) -> Result<()>,
    ) -> Result<()> {
        let rows = &mut self.rows[..std::mem::take(&mut self.count)];
        rows.sort_by(|a, b| plan.order_within_time(a, b));
        (rows.iter()).try_for_each(|row| batch.offer(plan, row, MOST_ROWS, &mut drain).map(drop))
    }
}
