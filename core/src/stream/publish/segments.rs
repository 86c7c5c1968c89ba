//! Writes to the table of segments.

use super::buffer::Buffer;
use crate::base::sql::Name;
use crate::host::{Reads, Writes};
use crate::stream::store::{FULL_STATE, KEYS_AT_ONCE, Store};
use crate::{Result, Value};

/// Only segments that were stored before the last [`Segments::flush`] can be forgotten.
pub struct Segments<'a> {
    host: &'a dyn Writes,
    dialect: &'a dyn Reads,
    table: &'a Name,
    inserts: Buffer<'a>,
    /// Each one's partition and start.
    forgotten: Vec<Value>,
}

impl<'a> Segments<'a> {
    pub fn new(host: &'a dyn Writes, store: Store<'a>) -> Self {
        let table = &store.tables.segments;
        Self {
            host,
            dialect: store.host,
            table,
            inserts: Buffer::new(host, table),
            forgotten: Vec::new(),
        }
    }

    /// It may have the key of one that is forgotten.
    pub fn insert(&mut self, row: Vec<Value>) -> Result<()> {
        match self.inserts.add(row) {
            true => self.flush(),
            false => Ok(()),
        }
    }

    pub fn forget_one(&mut self, key: Vec<Value>) -> Result<()> {
        self.forgotten.extend(key);
        match self.forgotten.len() >= 2 * KEYS_AT_ONCE {
            true => self.delete_forgotten(),
            false => Ok(()),
        }
    }

    /// Takes a partition, and the start and end of a range.
    pub fn forget_range(&self, range: &[Value]) -> Result<()> {
        let conditions = [
            ("part", "=", "$1"),
            ("since", ">=", "$2"),
            ("since", "<", "$3"),
        ];
        self.delete(conditions, range)
    }

    /// Removes the segments that began before a time and have no open window, except for heads.
    pub fn forget_finished(&self, time: &[Value]) -> Result<()> {
        let (dialect, table) = (self.dialect, self.table);
        let last = format!(
            "(SELECT {}(later.since) FROM {table} AS later WHERE {} AND {})",
            dialect.builtin("max"),
            dialect.compare("later.part", "=", format!("{table}.part")),
            dialect.compare("later.since", "<", FULL_STATE)
        );
        let conditions = [
            ("first_row", "<", "$1"),
            ("open_windows", "=", "0"),
            ("since", "<", &last),
        ];
        self.delete(conditions, time)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.delete_forgotten()?;
        self.inserts.flush()
    }

    fn delete(&self, conditions: [(&str, &str, &str); 3], parameters: &[Value]) -> Result<()> {
        let conditions =
            conditions.map(|(left, sign, right)| self.dialect.compare(left, sign, right));
        let delete = format!(
            "DELETE FROM {} WHERE {}",
            self.table,
            conditions.join(" AND ")
        );
        self.host.execute(&delete, parameters).map(drop)
    }

    fn delete_forgotten(&mut self) -> Result<()> {
        if self.forgotten.is_empty() {
            return Ok(());
        }
        let (dialect, keys) = (self.dialect, std::mem::take(&mut self.forgotten));
        let is_given = |column, at| dialect.compare(column, "=", dialect.given(at));
        let condition = format!("{} AND {}", is_given("part", 0), is_given("since", 1));
        (self
            .host
            .delete_each(self.table, 2, &keys, &condition, "since"))
        .map(drop)
    }
}
