//! Buffers the rows that go into a table.

use crate::base::sql::Name;
use crate::host::Writes;
use crate::{Result, Value};

const MOST_VALUES: usize = 16_384;
const MOST_BYTES: usize = 4 << 20;

/// Rows of one width on their way into a table.
pub struct Buffer<'a> {
    host: &'a dyn Writes,
    table: &'a Name,
    values: Vec<Value>,
    rows: usize,
    bytes: usize,
}

impl<'a> Buffer<'a> {
    pub fn new(host: &'a dyn Writes, table: &'a Name) -> Self {
        Self {
            host,
            table,
            values: Vec::new(),
            rows: 0,
            bytes: 0,
        }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = Value>) -> Result<()> {
        match self.add(row) {
            true => self.flush(),
            false => Ok(()),
        }
    }

    /// Takes a row, and says whether it is time to flush.
    pub fn add(&mut self, row: impl IntoIterator<Item = Value>) -> bool {
        for value in row {
            self.bytes += match &value {
                Value::Bytes(bytes) => bytes.len(),
                Value::Array(elements) => size_of_val(&**elements),
                value => value.as_text().map_or(0, str::len),
            };
            self.values.push(value);
        }
        self.rows += 1;
        self.values.len() >= MOST_VALUES || self.bytes >= MOST_BYTES
    }

    pub fn flush(&mut self) -> Result<()> {
        if let Some(width) = self.values.len().checked_div(self.rows) {
            self.host.append(self.table, width, &self.values)?;
        }
        self.values.clear();
        (self.rows, self.bytes) = (0, 0);
        Ok(())
    }
}
