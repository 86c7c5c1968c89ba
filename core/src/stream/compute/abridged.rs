//! Adds rows to a large open window without taking up all its values.
//!
//! A head whose state is large because of quantiles keeps it abridged, with the rows that have come since
//! the whole state was stored. The whole state is taken up, and given those rows, only when a window closes,
//! when the rows have become many, or when the abridged state cannot tell a result.

use crate::Result;
use crate::base::codec::{Reader, Writer, damaged};
use crate::batch::{Batch, Rows};
use crate::config::BEFORE_ALL;
use crate::engine::{Partition, read_time};
use crate::model::{AggregatePlan, Plan, Row, Work};
use crate::stream::store::{Abridged, Head};

/// A smaller state costs less than a statement does.
const LEAST_WHOLE_SIZE: usize = 16 << 10;
/// The rows may take so many times the bytes of the abridged state.
const MOST_ROWS_TO_STATE: usize = 4;

/// A state as a result would show all the values. And after an edit of a table that is read between
/// rows, the same rows would give another state.
pub fn may_abridge(plan: &Plan) -> bool {
    let is_quantile = |field: &AggregatePlan| match &field.work {
        Work::Builtin(empty) => empty.quantile(0.5).is_some(),
        Work::Custom { .. } => false,
    };
    plan.aggregates.iter().any(is_quantile)
        && !plan.aggregates.iter().any(|field| field.output.is_state)
        && !(0..plan.config.tables.len()).any(|table| plan.reads_between_rows(table))
}

/// Abridges a new head's state, where that halves it.
pub fn abridge(plan: &Plan, partition: &Partition, head: &mut Head) {
    if head.state.len() < LEAST_WHOLE_SIZE || !may_abridge(plan) {
        return;
    }
    let state = partition.abridged_checkpoint(plan);
    if 2 * state.len() <= head.state.len() {
        head.abridged = Some(Abridged {
            whole: Some(std::mem::replace(&mut head.state, state)),
            rows: Vec::new(),
        });
    }
}

/// The rows of an abridged head with further ones after them, unless they would be too many.
pub fn with_rows(head: &Head, rows: Rows) -> Option<Vec<u8>> {
    let mut writer = Writer::after(head.abridged.as_ref()?.rows.clone());
    let mut row = Row::default();
    for index in 0..rows.len() {
        rows.copy_row(index, &mut row);
        writer.signed(row.time);
        row.write(&mut writer);
    }
    Some(writer.into_bytes()).filter(|all| all.len() <= MOST_ROWS_TO_STATE * head.state.len())
}

/// Reads what [`with_rows`] wrote.
pub fn read_rows(plan: &Plan, mut reader: Reader) -> Result<Batch> {
    let (mut batch, mut row) = (Batch::new(plan), Row::default());
    while !reader.rest().is_empty() {
        row.read(plan.cells.len(), read_time(&mut reader)?, &mut reader)?;
        if row.time == BEFORE_ALL || batch.place(plan, row.time, &row).is_lt() {
            return Err(damaged("rows out of order"));
        }
        batch.push(plan, &row);
    }
    Ok(batch)
}
