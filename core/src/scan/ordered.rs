//! Single steps through an index of the source.

use crate::base::sql::Conditions;
use crate::host::Reads;
use crate::{Result, Value};

/// Rows of the source, whose plain columns go by their names in the helper view. Neither the config's filter
/// nor the reader's conditions hold, as a step would have to pass all the rows that fail them.
#[derive(Clone)]
pub struct Ordered<'a> {
    pub host: &'a dyn Reads,
    /// What [`Reads::in_index_order`] gave.
    pub from: String,
    pub conditions: Conditions,
}

impl Ordered<'_> {
    /// Those of the rows whose column compares so with a value of its own kind.
    pub fn with(&self, column: &str, sign: &str, value: Value) -> Self {
        let mut rows = self.clone();
        let value = rows.conditions.parameter(column, value);
        rows.conditions.add(self.host.compare(column, sign, value));
        rows
    }

    /// The least value of a column, or NULL.
    pub fn least(&self, column: &str) -> Result<Value> {
        self.first(column, "LIMIT 1")
    }

    /// The first value of a column that is not NULL, where `order` follows `ORDER BY` that column.
    pub fn first(&self, column: &str, order: &str) -> Result<Value> {
        self.select(
            column,
            format!("{column} IS NOT NULL"),
            &format!("{column} {order}"),
        )
    }

    pub fn has_null(&self, column: &str) -> Result<bool> {
        let found = self.select(
            "1",
            format!("{column} IS NULL"),
            &format!("{column} LIMIT 1"),
        )?;
        Ok(!found.is_null())
    }

    /// The value may be malformed.
    fn select(&self, what: &str, condition: String, order: &str) -> Result<Value> {
        let (mut conditions, mut first) = (self.conditions.clone(), Value::Null);
        conditions.add(condition);
        let sql = format!(
            "SELECT {what} FROM {}{conditions} ORDER BY {order}",
            self.from
        );
        self.host.query(&sql, &conditions.parameters, &mut |row| {
            first = std::mem::take(&mut row[0]);
            Ok(false)
        })?;
        Ok(first)
    }
}
