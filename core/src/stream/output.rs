//! Writes to the table of windows, many rows to a statement.

use super::Stream;
use super::batch::{Batch, KEYS_AT_ONCE};
use super::tables::key_columns;
use crate::base::sql::{Conditions, quote};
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
        let (host, mut conditions) = (self.stream.host, Conditions::default());
        for at in &self.key {
            let holds = host.holds(&self.column(*at), row[*at].clone(), &mut conditions)?;
            conditions.add(holds);
        }
        let query = format!("SELECT 1 FROM {}{conditions}", self.stream.tables.output);
        Ok(!host.value(&query, &conditions.parameters)?.is_null())
    }

    fn column(&self, at: usize) -> String {
        quote(&self.stream.plan.definition.outputs[at].name)
    }

    fn flush_deletes(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.deletes);
        let have_same_nulls = |a: &Row, b: &Row| {
            self.key
                .iter()
                .all(|at| a[*at].is_null() == b[*at].is_null())
        };
        (rows.chunk_by(have_same_nulls)).try_for_each(|rows| self.delete_now(rows))
    }

    /// Deletes all that has the key of any of these rows, whose keys are NULL in the same columns.
    fn delete_by_keys(&self, rows: &[Row]) -> Result<Vec<Row>> {
        let (host, mut conditions) = (self.stream.host, Vec::new());
        for at in &self.key {
            let column = self.column(*at);
            conditions.push(match &rows[0][*at] {
                Value::Null => format!("{column} IS NULL"),
                value => format!("{column} {} {}", host.equality(value)?, host.given(*at)),
            });
        }
        if conditions.is_empty() {
            conditions.push("NULL IS NULL".into());
        }
        let width = self.key.iter().max().map_or(1, |last| last + 1);
        let starts: Vec<_> = rows.iter().flat_map(|row| &row[..width]).cloned().collect();
        let (table, names) = (&self.stream.tables.output, self.stream.output_names());
        host.delete_each(table, width, &starts, &conditions.join(" AND "), &names)
    }

    fn delete_now(&self, rows: &[Row]) -> Result<()> {
        let Stream {
            host, plan, tables, ..
        } = self.stream;
        let mut deleted = self.delete_by_keys(rows)?;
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
