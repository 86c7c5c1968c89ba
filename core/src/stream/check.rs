//! `wr_check`: sets the stream's table against a fresh computation.

use std::collections::BTreeMap;

use super::publish::Publisher;
use super::{Stream, commands};
use crate::base::codec::Writer;
use crate::base::{Class, Column};
use crate::config::BEFORE_ALL;
use crate::host::Host;
use crate::model::Slot;
use crate::{Result, Value};

type Row = Vec<Value>;

/// The rows that the table should have, and how often each.
pub struct Expected<'a> {
    stream: &'a Stream<'a>,
    counts: BTreeMap<Vec<u8>, usize>,
}

/// A stored row as bytes that are the same for equal rows. SQLite may store 3.0 as 3.
fn comparable(row: &[Value]) -> Vec<u8> {
    let mut writer = Writer::new();
    writer.length(row.len());
    for value in row {
        writer.value(value.equal_integer().as_ref().unwrap_or(value));
    }
    writer.into_bytes()
}

impl<'a> Expected<'a> {
    pub fn new(stream: &'a Stream<'a>) -> Self {
        let counts = BTreeMap::new();
        Self { stream, counts }
    }

    fn key(&self, mut row: Row) -> Result<Vec<u8>> {
        (self.stream.host).as_stored(&self.stream.tables.output, row.len(), &mut row)?;
        Ok(comparable(&row))
    }

    pub fn add(&mut self, row: Row) -> Result<()> {
        *self.counts.entry(self.key(row)?).or_default() += 1;
        Ok(())
    }

    fn take_key(&mut self, key: &[u8]) -> bool {
        let count = self.counts.get_mut(key).filter(|count| **count > 0);
        count.map(|count| *count -= 1).is_some()
    }

    /// Takes a row away, and says whether it was still expected.
    pub fn take(&mut self, row: Row) -> Result<bool> {
        let key = self.key(row)?;
        Ok(self.take_key(&key))
    }

    /// Takes away the table's rows, and gives those that were not expected and are not final.
    pub fn take_table(&mut self) -> Result<Vec<Row>> {
        let (stream, mut extra) = (self.stream, Vec::new());
        stream.each_output_row(|row, is_final| {
            if !self.take_key(&comparable(&row)) && !is_final {
                extra.push(row);
            }
        })?;
        Ok(extra)
    }

    fn into_rows(self) -> Result<Vec<Row>> {
        let keys = self
            .counts
            .iter()
            .flat_map(|(key, count)| std::iter::repeat_n(key, *count));
        keys.map(|key| self.stream.host.reader(key).values())
            .collect()
    }
}

impl Stream<'_> {
    /// Gives each row of the table, and whether its window ended by the horizon.
    pub(super) fn each_output_row(&self, mut take: impl FnMut(Row, bool)) -> Result<()> {
        let (plan, horizon) = (&self.plan, self.progress.horizon);
        let time = plan.column_of(Slot::End).or(plan.column_of(Slot::Start));
        let is_open = |row: &Row| {
            let complete = plan.column_of(Slot::Complete).map(|at| &row[at]);
            matches!(complete, Some(Value::Bool(false) | Value::Int(0)))
        };
        self.host.query(
            &format!("SELECT {} FROM {}", self.output_names(), self.tables.output),
            &[],
            &mut |row| {
                let end = time.map(|at| plan.config.times.read_written(&row[at]));
                let has_ended =
                    (end.transpose()?.flatten()).is_none_or(|end| end.instant <= horizon);
                let is_final = horizon != BEFORE_ALL && has_ended && !is_open(row);
                take(std::mem::take(row), is_final);
                Ok(true)
            },
        )
    }

    fn problems(&mut self) -> Result<Vec<Row>> {
        if self.plan.time.is_none() {
            return Ok(Vec::new());
        }
        self.check_helpers()?;
        // Only a refresh moves the watermark.
        self.seen.set(BEFORE_ALL);
        let (publisher, mut expected) = (Publisher::new(self), Expected::new(self));
        self.replay_all(&self.jobs_from_horizon()?, false)?
            .drain(self, |key, _, segment| {
                let partition = self.partition_values(key)?;
                self.each_window(segment, |window| {
                    let row = publisher.shown(&partition, &window, self.watermark())?;
                    row.map_or(Ok(()), |row| expected.add(row))
                })
            })?;
        let extra = expected.take_table()?.into_iter().map(|row| ("extra", row));
        let missing = expected
            .into_rows()?
            .into_iter()
            .map(|row| ("missing", row));
        let problem = |(problem, row): (&str, Row)| {
            let row = self
                .plan
                .definition
                .outputs
                .iter()
                .zip(row)
                .map(|(column, value)| natural(column, value));
            Ok(vec![
                problem.into(),
                self.plan.output_record(&row.collect::<Result<Row>>()?),
            ])
        };
        missing.chain(extra).map(problem).collect()
    }
}

/// A stored value as it was before its column took it.
fn natural(column: &Column, value: Value) -> Result<Value> {
    Ok(match (column.class, &value) {
        (Class::Bool, Value::Int(n)) => Value::Bool(*n != 0),
        (Class::Float, Value::Int(n)) => Value::Float(*n as f64),
        (Class::Json, Value::Text(_) | Value::Foreign(_)) => {
            let json = serde_json::from_str::<serde_json::Value>(&value.to_string());
            json.map_or(value, |json| Value::Json(json.to_string().into()))
        }
        (_, Value::Foreign(foreign)) => (foreign.kind.elements(&foreign.bytes)?)
            .map_or(value, |elements| Value::Array(elements.into())),
        _ => value,
    })
}

/// The rows of `wr_check(name)`: `problem` and `record`.
///
/// # Errors
/// As for a refresh.
pub fn check(host: &dyn Host, arguments: &[Value]) -> Result<Vec<Row>> {
    Stream::with(
        host,
        &commands::named(host, arguments)?,
        false,
        Stream::problems,
    )
}
