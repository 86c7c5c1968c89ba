//! Buffers the rows that go into a table.

use crate::base::sql::Name;
use crate::host::Host;
use crate::{Result, Value};

/// How many rows one statement looks up by their keys.
pub const KEYS_AT_ONCE: usize = 64;
const MOST_VALUES: usize = 16_384;
const MOST_BYTES: usize = 4 << 20;

/// Rows on their way into a table.
pub struct Batch<'a> {
    host: &'a dyn Host,
    table: &'a Name,
    width: usize,
    values: Vec<Value>,
    bytes: usize,
}

impl<'a> Batch<'a> {
    pub fn new(host: &'a dyn Host, table: &'a Name, width: usize) -> Self {
        let (values, bytes) = Default::default();
        Self {
            host,
            table,
            width,
            values,
            bytes,
        }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = Value>) -> Result<()> {
        for value in row {
            self.bytes += match &value {
                Value::Bytes(bytes) => bytes.len(),
                Value::Array(elements) => size_of_val(&**elements),
                value => value.as_text().map_or(0, str::len),
            };
            self.values.push(value);
        }
        match self.values.len() >= MOST_VALUES || self.bytes >= MOST_BYTES {
            true => self.flush(),
            false => Ok(()),
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        if !self.values.is_empty() {
            self.host.append(self.table, self.width, &self.values)?;
        }
        self.values.clear();
        self.bytes = 0;
        Ok(())
    }
}
