//! Writes to the table of windows, many rows to a statement.

use super::buffer::Buffer;
use crate::host::Writes;
use crate::stream::store::{KEYS_AT_ONCE, Store, key_columns};
use crate::{Result, Value};

type Row = Vec<Value>;

/// A row that is inserted must not be deleted before the next [`Output::flush`].
pub struct Output<'a> {
    host: &'a dyn Writes,
    store: Store<'a>,
    /// The columns by which a row is found.
    key: Vec<usize>,
    inserts: Buffer<'a>,
    deletes: Vec<Row>,
}

impl<'a> Output<'a> {
    pub fn new(host: &'a dyn Writes, store: Store<'a>) -> Self {
        Self {
            host,
            store,
            key: key_columns(store.plan),
            inserts: Buffer::new(host, &store.tables.output),
            deletes: Vec::new(),
        }
    }

    pub fn insert(&mut self, row: Row) -> Result<()> {
        self.inserts.push(self.store.order().arrange(row))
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
        let (host, order, mut conditions) = (self.host, self.store.order(), Vec::new());
        for at in &self.key {
            let column = self.store.output_name(*at);
            conditions.push(match &rows[0][*at] {
                Value::Null => format!("{column} IS NULL"),
                value => format!(
                    "{column} {} {}",
                    self.store.host.equality(value)?,
                    self.store.host.given(order.place_of(*at))
                ),
            });
        }
        if conditions.is_empty() {
            conditions.push("NULL IS NULL".into());
        }
        let width =
            (self.key.iter().map(|at| order.place_of(*at)).max()).map_or(1, |last| last + 1);
        let starts = rows
            .iter()
            .flat_map(|row| order.arrange(row.iter().collect()).into_iter().take(width));
        let starts: Vec<_> = starts.cloned().collect();
        let (table, names) = (&self.store.tables.output, self.store.output_names());
        host.delete_each(table, width, &starts, &conditions.join(" AND "), &names)
    }

    fn delete_now(&self, rows: &[Row]) -> Result<()> {
        let (host, Store { plan, tables, .. }) = (self.host, self.store);
        let mut deleted = self.delete_by_keys(rows)?;
        if deleted.len() <= rows.len() {
            return Ok(());
        }
        // Windows can share their start, and no column need tell them apart. The others go back.
        for row in &self.store.as_stored(rows.to_vec())? {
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
        let others = deleted
            .into_iter()
            .flat_map(|row| self.store.order().arrange(row));
        host.append(&tables.output, plan.slots.len(), &Vec::from_iter(others))
    }
}
