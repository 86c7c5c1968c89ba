//! Reads the table of windows.

use super::Store;
use crate::base::sql::{self, Conditions, quote};
use crate::config::BEFORE_ALL;
use crate::model::{Order, Plan, Slot};
use crate::{Result, Value};

/// The output columns by which a window's row is found.
pub fn key_columns(plan: &Plan) -> Vec<usize> {
    let partition = (0..plan.partition.len()).filter_map(|at| plan.column_of(Slot::Partition(at)));
    let edges = [Slot::Start, Slot::End].into_iter();
    let edges = edges.filter_map(|slot| plan.column_of(slot));
    let count = 1 + usize::from(plan.config.window.is_cumulative());
    partition.chain(edges.take(count)).collect()
}

impl<'a> Store<'a> {
    /// The order of the outputs in the table and its log.
    pub fn order(&self) -> &'a Order {
        static NATURAL: Order = Order::NATURAL;
        (self.plan.definition.stream.as_ref()).map_or(&NATURAL, |stream| &stream.order)
    }

    /// Rows as a query would give them once they were in the table.
    pub fn as_stored(&self, rows: Vec<Vec<Value>>) -> Result<Vec<Vec<Value>>> {
        let (order, width) = (self.order(), self.plan.slots.len());
        let mut values: Vec<_> = rows
            .into_iter()
            .flat_map(|row| order.arrange(row))
            .collect();
        if !values.is_empty() {
            self.host
                .as_stored(&self.tables.output, width, &mut values)?;
        }
        let row = |row: &mut [Value]| order.restore(row.iter_mut().map(std::mem::take).collect());
        Ok(values.chunks_mut(width).map(row).collect())
    }

    /// An output column's name, quoted.
    pub fn output_name(&self, at: usize) -> String {
        quote(&self.plan.definition.outputs[at].name)
    }

    /// All of them, for a select list.
    pub fn output_names(&self) -> String {
        sql::list((0..self.plan.slots.len()).map(|at| self.output_name(at)))
    }

    /// The start or the end in a row of the table, unless a field has replaced that column.
    pub fn time_in(&self, row: &[Value], slot: Slot) -> Result<Option<i64>> {
        let time =
            (self.plan.column_of(slot)).map(|at| self.plan.config.times.read_written(&row[at]));
        Ok(time.transpose()?.flatten().map(|time| time.instant))
    }

    fn is_complete(&self, row: &[Value]) -> bool {
        let complete = self.plan.column_of(Slot::Complete).map(|at| &row[at]);
        !matches!(complete, Some(Value::Bool(false) | Value::Int(0)))
    }

    /// Gives each row of the table, and whether its window is complete and ended by the horizon.
    pub fn each_output_row(
        &self,
        horizon: i64,
        mut take: impl FnMut(Vec<Value>, bool) -> Result<()>,
    ) -> Result<()> {
        let last = self
            .plan
            .column_of(Slot::End)
            .map_or(Slot::Start, |_| Slot::End);
        let has_ended = |end: i64| end + self.plan.config.window.lag() <= horizon;
        let query = format!("SELECT {} FROM {}", self.output_names(), self.tables.output);
        self.host.query(&query, &[], &mut |row| {
            let is_final = horizon != BEFORE_ALL
                && self.is_complete(row)
                && self.time_in(row, last)?.is_none_or(has_ended);
            take(std::mem::take(row), is_final).map(|()| true)
        })
    }

    /// Whether the table has a row of the same partition and start.
    pub fn has_window_of(&self, row: &[Value]) -> Result<bool> {
        Ok(self.shows_complete(row)?.is_some())
    }

    /// Whether that row is complete, if there is one.
    pub fn shows_complete(&self, row: &[Value]) -> Result<Option<bool>> {
        let (host, mut conditions) = (self.host, Conditions::default());
        for at in key_columns(self.plan) {
            let holds = host.holds(&self.output_name(at), row[at].clone(), &mut conditions)?;
            conditions.add(holds);
        }
        let (names, table) = (self.output_names(), &self.tables.output);
        let query = format!("SELECT {names} FROM {table}{conditions} LIMIT 1");
        let rows = host.rows(&query, &conditions.parameters)?;
        Ok(rows.first().map(|row| self.is_complete(row)))
    }
}
