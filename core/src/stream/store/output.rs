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

    /// Gives each row of the table, and whether its window ended by the horizon.
    pub fn each_output_row(
        &self,
        horizon: i64,
        mut take: impl FnMut(Vec<Value>, bool),
    ) -> Result<()> {
        let plan = self.plan;
        let time = plan.column_of(Slot::End).or(plan.column_of(Slot::Start));
        let is_open = |row: &[Value]| {
            let complete = plan.column_of(Slot::Complete).map(|at| &row[at]);
            matches!(complete, Some(Value::Bool(false) | Value::Int(0)))
        };
        let has_ended = |row: &[Value]| {
            let end = time.map(|at| plan.config.times.read_written(&row[at]));
            Result::<_>::Ok(
                (end.transpose()?.flatten())
                    .is_none_or(|end| end.instant + plan.config.window.lag() <= horizon),
            )
        };
        let query = format!("SELECT {} FROM {}", self.output_names(), self.tables.output);
        self.host.query(&query, &[], &mut |row| {
            let is_final = horizon != BEFORE_ALL && !is_open(row) && has_ended(row)?;
            take(std::mem::take(row), is_final);
            Ok(true)
        })
    }

    /// Whether the table has a row of the same partition and start.
    pub fn has_window_of(&self, row: &[Value]) -> Result<bool> {
        let (host, mut conditions) = (self.host, Conditions::default());
        for at in key_columns(self.plan) {
            let holds = host.holds(&self.output_name(at), row[at].clone(), &mut conditions)?;
            conditions.add(holds);
        }
        let query = format!("SELECT 1 FROM {}{conditions}", self.tables.output);
        Ok(!host.value(&query, &conditions.parameters)?.is_null())
    }
}
