//! A table's columns, indexes and rowid.

use windrow_core::base::sql::{Name, quote};
use windrow_core::host::Reads;
use windrow_core::{Result, Value};

use super::Sqlite;

/// A column of the table's own hides each of these.
const ROWID_NAMES: [&str; 3] = ["_rowid_", "rowid", "oid"];

pub struct Index {
    pub name: String,
    pub is_unique: bool,
    pub is_primary: bool,
    pub is_partial: bool,
    pub keys: Vec<Key>,
}

pub struct Key {
    /// `None` for an expression.
    pub column: Option<String>,
    pub collation: String,
}

/// A row of `table_xinfo`.
pub struct TableColumn {
    pub name: String,
    /// What `REPLACE` puts in place of a NULL.
    pub fallback: Option<String>,
    pub is_generated: bool,
    is_primary: bool,
}

fn is_set(value: &Value) -> bool {
    !matches!(value, Value::Int(0))
}

impl Sqlite<'_> {
    fn pragma(&self, pragma: &str, of: &Name) -> Result<Vec<Vec<Value>>> {
        self.schema_rows(
            &format!("PRAGMA {}.{pragma}({})", quote(&of.schema), quote(&of.name)),
            &[],
        )
    }

    pub(super) fn table_columns(&self, table: &Name) -> Result<Vec<TableColumn>> {
        let column = |row: Vec<Value>| TableColumn {
            name: row[1].to_string(),
            fallback: row[4]
                .as_text()
                .filter(|_| is_set(&row[3]))
                .map(str::to_owned),
            is_primary: is_set(&row[5]),
            is_generated: is_set(&row[6]),
        };
        Ok(self
            .pragma("table_xinfo", table)?
            .into_iter()
            .map(column)
            .collect())
    }

    pub(super) fn index_list(&self, table: &Name) -> Result<Vec<Index>> {
        let mut indexes = Vec::new();
        for row in self.pragma("index_list", table)? {
            let name = row[1].to_string();
            let keys = self
                .pragma("index_xinfo", &table.beside(&name))?
                .into_iter();
            let keys = keys.filter(|key| is_set(&key[5])).map(|key| Key {
                column: key[2].as_text().map(str::to_owned),
                collation: key[4].to_string(),
            });
            indexes.push(Index {
                name,
                is_unique: is_set(&row[2]),
                is_primary: row[3].as_text() == Some("pk"),
                is_partial: is_set(&row[4]),
                keys: keys.collect(),
            });
        }
        indexes.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(indexes)
    }

    /// The `INTEGER PRIMARY KEY`, which alone among primary keys has no index.
    pub(super) fn rowid_alias(&self, table: &Name) -> Result<Option<String>> {
        let has_index = self.index_list(table)?.iter().any(|index| index.is_primary);
        let primary = self
            .table_columns(table)?
            .into_iter()
            .find(|column| column.is_primary);
        Ok(primary.filter(|_| !has_index).map(|column| column.name))
    }

    /// A name that finds the table's rowid, if it has one and columns do not hide them all.
    pub(super) fn rowid_name(&self, table: &Name) -> Result<Option<String>> {
        let columns = self.table_columns(table)?;
        let is_free = |name: &&str| {
            !columns
                .iter()
                .any(|own| own.name.eq_ignore_ascii_case(name))
        };
        let Some(name) = ROWID_NAMES.into_iter().find(is_free) else {
            return self.rowid_alias(table);
        };
        let has_rowid = self
            .describe(&format!("SELECT {name} FROM {table}"))
            .is_ok();
        Ok(has_rowid.then(|| name.to_owned()))
    }
}
