//! `<name>_live`: the stream's table, with the changes laid over it that a refresh would make.

use foldhash::HashMap;

use super::compute::comparable;
use super::delta::Write;
use super::store::{Store, key_columns};
use super::{Goal, Stream};
use crate::base::sql::{Conditions, quote};
use crate::base::{Class, Column, memory};
use crate::catalog::{self, LIVE, check_length, readers};
use crate::config::EmptyWindows;
use crate::host::StoredView;
use crate::model::{Slot, Wanted};
use crate::{Error, ErrorKind, Result, Value};

/// They are held in memory, where a refresh spills them to disk.
const MOST_CHANGES: usize = 5_000_000;

type Row = Vec<Value>;

fn too_many_changes() -> Error {
    let message = "too many changes of windows are waiting for a live read: the limit is 5,000,000";
    Error::new(ErrorKind::Limit, message).with_hint("Call wr_refresh, which has no such limit.")
}

/// The rows of one partition and start, where any of them is retracted.
#[derive(Default)]
struct Contested {
    retracted: Vec<Row>,
    rows: Vec<Row>,
}

impl Contested {
    /// The rows that a refresh would leave. It takes the only row for the one that is meant, even if
    /// its column has changed a value.
    fn survivors(mut self) -> Vec<Row> {
        if self.rows.len() <= self.retracted.len() {
            return Vec::new();
        }
        for gone in self.retracted.iter().map(|row| comparable(row)) {
            if let Some(at) = self.rows.iter().position(|row| comparable(row) == gone) {
                self.rows.remove(at);
            }
        }
        self.rows
    }
}

fn keep(rows: &mut Vec<Row>, row: Row) {
    memory::claim(row.iter().map(Value::size).sum());
    memory::push(rows, row);
}

/// A number as SQLite keeps it in a column.
fn take_affinity(value: &mut Value, column: &Column) {
    match (column.class, &*value) {
        _ if column.type_name.is_empty() => {}
        (Class::Float, Value::Int(n)) => *value = Value::Float(*n as f64),
        (Class::Int | Class::Numeric, _) if let Some(whole) = value.equal_integer() => {
            *value = whole
        }
        _ => {}
    }
}

/// A row that mends the table may be retracted by the step after that.
fn cancel_pairs(inserted: &mut Vec<Row>, retracted: &mut Vec<Row>) {
    let mut counts = HashMap::<_, usize>::default();
    (inserted.iter()).for_each(|row| *counts.entry(comparable(row)).or_default() += 1);
    let mut take = |row: &Row| {
        let count = counts.get_mut(&comparable(row)).filter(|count| **count > 0);
        count.map(|count| *count -= 1).is_some()
    };
    retracted.retain(|row| !take(row));
    inserted.retain(take);
}

impl Stream<'_> {
    /// Gives the rows that the table would hold after a refresh.
    pub fn read_live(
        &self,
        wanted: &Wanted,
        give: &mut dyn FnMut(&[Value]) -> Result<()>,
    ) -> Result<()> {
        let (store, config) = (self.store(), &self.plan.config);
        let holds_until_now =
            (config.signals.as_ref()).is_some_and(|signals| signals.hold_until_now);
        let goal = match holds_until_now || config.window.empty() == EmptyWindows::UntilNow {
            true => Goal::reaching(self, self.now),
            false => Goal::default(),
        };
        let (mut inserted, mut retracted) = (Vec::new(), Vec::new());
        let doubt = self.doubt()?;
        let progress = self.preview(goal, &doubt, &mut |write, row| {
            match write {
                Write::Insert => keep(&mut inserted, row),
                Write::Retract => keep(&mut retracted, row),
                _ => {}
            }
            let count = inserted.len() + retracted.len();
            (count <= MOST_CHANGES)
                .then_some(())
                .ok_or_else(too_many_changes)
        })?;

        if doubt.of_table {
            cancel_pairs(&mut inserted, &mut retracted);
        }

        if self.host.is_dynamically_typed() {
            let columns = &self.plan.definition.outputs;
            inserted
                .iter_mut()
                .flat_map(|row| row.iter_mut().zip(columns))
                .for_each(|(value, column)| take_affinity(value, column));
        }

        let key_columns = key_columns(&self.plan);
        let key = |row: &[Value]| {
            comparable(&Vec::from_iter(
                key_columns.iter().map(|at| row[*at].clone()),
            ))
        };
        let mut contested = HashMap::<_, Contested>::default();
        for row in store.as_stored(retracted)? {
            contested.entry(key(&row)).or_default().retracted.push(row);
        }
        let conditions = conditions(store, wanted, progress.time_class)?;
        let query = format!(
            "SELECT {} FROM {}{conditions}",
            store.output_names(),
            self.tables.output
        );
        let mut sort = |row: &mut Row| {
            match (!contested.is_empty())
                .then(|| contested.get_mut(&key(row)))
                .flatten()
            {
                Some(same) => keep(&mut same.rows, row.clone()),
                None => give(row)?,
            }
            Ok(true)
        };
        (self.host).query(&query, &conditions.parameters, &mut |row| {
            row.truncate(self.plan.slots.len());
            sort(row)
        })?;
        let survivors = contested.into_values().flat_map(Contested::survivors);
        survivors.chain(inserted).try_for_each(|row| give(&row))
    }

    /// Makes, changes or removes the live view as the config says.
    pub fn write_live_view(&self, exists: bool) -> Result<()> {
        let (host, tables, name) = (
            self.host,
            &self.tables,
            self.tables.output.with_suffix(LIVE),
        );
        let stored = StoredView {
            source: tables.metadata.clone(),
            rows: tables.metadata.clone(),
            definition: self.plan.definition.to_json(),
        };
        let (columns, order) = (&self.plan.definition.outputs, self.store().order());
        match (exists, self.plan.config.live) {
            (true, true) => {
                readers::check_columns(host, &name, &host.columns(&name)?, columns)?;
                host.reshape_view(&name, columns, order, &stored)?;
            }
            (true, false) => {
                catalog::in_use(host, std::slice::from_ref(&name))?.map_or(Ok(()), Err)?;
                host.guard_dependents(&name, &[], &mut || host.drop(&name))?;
            }
            (false, true) => {
                check_length(host, &name.name)?;
                host.create_view(&name, columns, &stored)?;
                if !order.is_natural() {
                    host.reshape_view(&name, columns, order, &stored)?;
                }
            }
            (false, false) => {}
        }
        self.index_starts()
    }

    /// The table's own index starts with the partition, and a dashboard often names only a time.
    fn index_starts(&self) -> Result<()> {
        let (host, plan) = (self.host, &self.plan);
        let index = catalog::Tables::live_index_of(&self.tables.helpers);
        let start = plan
            .column_of(Slot::Start)
            .filter(|_| plan.config.live && !plan.partition.is_empty());
        match (start, host.table_of_index(&index)?) {
            (Some(_), Some(table)) if table == self.tables.output => Ok(()),
            (start, indexed) => {
                if indexed.is_some() {
                    host.execute(&format!("DROP INDEX {index}"), &[])?;
                }
                start.map_or(Ok(()), |at| {
                    let column = format!("({})", quote(&plan.definition.outputs[at].name));
                    host.create_index(&index, &self.tables.output, &column)
                })
            }
        }
    }
}

/// The reader's conditions, on the table.
fn conditions(store: Store, wanted: &Wanted, time_class: Class) -> Result<Conditions> {
    let (Store { host, plan, .. }, mut conditions) = (store, Conditions::default());
    for equality in
        (wanted.equalities.iter()).filter(|equality| plan.passes_down(equality.column).is_some())
    {
        let column = store.output_name(equality.column);
        let each = (equality.values.iter())
            .map(|value| host.holds(&column, value.clone(), &mut conditions));
        let each = each.collect::<Result<Vec<_>>>()?;
        conditions.add_any(&each);
    }
    for bound in (wanted.bounds.iter()).filter(|bound| plan.takes_bounds(bound.column)) {
        let limit = match bound.limit(time_class) {
            Some(Value::Float(x)) => {
                Value::Int(if bound.is_upper { x.ceil() } else { x.floor() } as i64)
            }
            Some(limit) => limit,
            None => continue,
        };
        let sign = if bound.is_upper { "<=" } else { ">=" };
        host.limit(
            &store.output_name(bound.column),
            sign,
            limit,
            &mut conditions,
        );
    }
    Ok(conditions)
}
