//! Writes to the table of windows, many rows to a statement.

use super::Stream;
use super::batch::{Batch, KEYS_AT_ONCE};
use super::tables::key_columns;
use crate::sql::{Conditions, quote};
use crate::{Result, Value};

type Row = Vec<Value>;

/// A row that is inserted must not be deleted before the next [`Output::flush`].
pub struct Output<'a> {
    stream: &'a Stream<'a>,
    /// The columns by which a row is found.
    key: Vec<usize>,
    inserts: Batch<'a>,
    deletes: Vec<Row>,
}

impl<'a> Output<'a> {
    pub fn new(stream: &'a Stream<'a>) -> Self {
        Self {
            stream,
            key: key_columns(&stream.plan),
            inserts: Batch::new(stream.host, &stream.tables.output, stream.plan.slots.len()),
            deletes: Vec::new(),
        }
    }

    pub fn insert(&mut self, row: Row) -> Result<()> {
        self.inserts.push(row)
    }

    pub fn delete(&mut self, row: Row) -> Result<()> {
        self.deletes.push(row);
        match self.deletes.len() >= KEYS_AT_ONCE {
            true => self.flush_deletes(),
            false => Ok(()),
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.flush_deletes()?;
        self.inserts.flush()
    }

    /// Whether the table has a row of the same partition and start.
    pub fn has_window_of(&self, row: &Row) -> Result<bool> {
        let conditions = self.with_keys_of(std::slice::from_ref(row))?;
        let query = format!("SELECT 1 FROM {}{conditions}", self.stream.tables.output);
        let found = self.stream.host.value(&query, &conditions.parameters)?;
        Ok(!found.is_null())
    }

    fn with_keys_of(&self, rows: &[Row]) -> Result<Conditions> {
        let mut conditions = Conditions::default();
        let mut alternatives = Vec::new();
        for row in rows.iter().filter(|_| !self.key.is_empty()) {
            let holds = self.key.iter().map(|at| {
                let column = quote(&self.stream.plan.definition.outputs[*at].name);
                (self.stream.host).holds(&column, row[*at].clone(), &mut conditions)
            });
            alternatives.push(holds.collect::<Result<Vec<_>>>()?.join(" AND "));
        }
        conditions.add_any(&alternatives);
        Ok(conditions)
    }

    fn flush_deletes(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.deletes);
        if rows.is_empty() {
            return Ok(());
        }
        let Stream {
            host, plan, tables, ..
        } = self.stream;
        let conditions = self.with_keys_of(&rows)?;
        let delete = format!(
            "DELETE FROM {}{conditions} RETURNING {}",
            tables.output,
            self.stream.output_names()
        );
        let mut deleted = host.execute(&delete, &conditions.parameters)?.rows;
        if deleted.len() <= rows.len() {
            return Ok(());
        }
        // Windows can share their start, and no column need tell them apart. The others go back.
        let (width, mut stored) = (plan.slots.len(), rows.concat());
        host.as_stored(&tables.output, width, &mut stored)?;
        for row in stored.chunks(width) {
            let is_equal = |other: &Row| Value::order_of_lists(other, row).is_eq();
            let has_key = |other: &Row| {
                self.key
                    .iter()
                    .all(|at| other[*at].order(&row[*at]).is_eq())
            };
            // The only row of its key is the one, even if its column has changed a value.
            let is_alone = deleted.iter().filter(|other| has_key(other)).count() == 1;
            let is_it = |other: &Row| is_equal(other) || is_alone && has_key(other);
            if let Some(at) = deleted.iter().position(is_it) {
                deleted.remove(at);
            }
        }
        host.append(&tables.output, width, &deleted.concat())
    }
}
