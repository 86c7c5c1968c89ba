//! A table's indexes, and the rows that a new one conflicts with.

use windrow_core::base::sql::{self, Name, quote};
use windrow_core::{Result, Value};

use super::Sqlite;
use super::words::top_level;

pub struct Index {
    name: String,
    is_unique: bool,
    is_primary: bool,
    pub is_partial: bool,
    pub keys: Vec<Key>,
}

pub struct Key {
    /// `None` for an expression.
    pub column: Option<String>,
    collation: String,
}

/// A row of `table_xinfo`.
struct TableColumn {
    name: String,
    /// What `REPLACE` puts in place of a NULL.
    fallback: Option<String>,
    is_primary: bool,
}

fn is_set(value: &Value) -> bool {
    !matches!(value, Value::Int(0))
}

impl Sqlite<'_> {
    fn pragma(&self, pragma: &str, of: &Name) -> Result<Vec<Vec<Value>>> {
        (self.host()).rows(
            &format!("PRAGMA {}.{pragma}({})", quote(&of.schema), quote(&of.name)),
            &[],
        )
    }

    fn table_columns(&self, table: &Name) -> Result<Vec<TableColumn>> {
        let column = |row: Vec<Value>| TableColumn {
            name: row[1].to_string(),
            fallback: row[4]
                .as_text()
                .filter(|_| is_set(&row[3]))
                .map(str::to_owned),
            is_primary: is_set(&row[5]),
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

    /// For each unique index, the condition that a row shares its key with `new`.
    pub(super) fn conflicts(&self, table: &Name) -> Result<Vec<String>> {
        let columns = self.table_columns(table)?;
        let new = |name: &str| {
            let column = columns.iter().find(|column| column.name == name);
            match column.and_then(|column| column.fallback.as_ref()) {
                Some(fallback) => format!("coalesce(new.{}, ({fallback}))", quote(name)),
                None => format!("new.{}", quote(name)),
            }
        };
        let new_row = sql::list(
            (columns.iter())
                .map(|column| format!("{} AS {}", new(&column.name), quote(&column.name))),
        );
        let mut conflicts = Vec::new();
        for index in self
            .index_list(table)?
            .into_iter()
            .filter(|index| index.is_unique)
        {
            let query = format!(
                "SELECT sql FROM {}.sqlite_master WHERE name = $1",
                quote(&table.schema)
            );
            let definition = self
                .host()
                .value(&query, &[index.name.as_str().into()])?
                .to_string();
            let (expressions, partial) = index_parts(&definition);
            let mut conditions: Vec<_> = partial
                .map(|condition| format!("({condition}\n)"))
                .into_iter()
                .collect();
            for (at, key) in index.keys.iter().enumerate() {
                let (old, new) = match (&key.column, expressions.get(at)) {
                    (Some(column), _) => (quote(column), new(column)),
                    (None, Some(sql)) => (
                        format!("({sql}\n)"),
                        format!("(SELECT {sql}\n FROM (SELECT {new_row}))"),
                    ),
                    (None, None) => continue,
                };
                conditions.push(format!("{old} = {new} COLLATE {}", quote(&key.collation)));
            }
            conflicts.push(conditions.join(" AND "));
        }
        Ok(conflicts)
    }
}

/// The key expressions of a `CREATE INDEX`, without their order, and its `WHERE`.
fn index_parts(create: &str) -> (Vec<&str>, Option<&str>) {
    let Some((keys, rest)) = top_level(create, '(').and_then(|(_, rest)| top_level(rest, ')'))
    else {
        return (Vec::new(), None);
    };
    let (mut expressions, mut keys) = (Vec::new(), keys);
    while let Some((key, more)) = top_level(keys, ',') {
        expressions.push(key);
        keys = more;
    }
    expressions.push(keys);
    for key in &mut expressions {
        let (sql, last) = key
            .trim_end()
            .rsplit_once(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or_default();
        if ["asc", "desc"]
            .iter()
            .any(|order| last.eq_ignore_ascii_case(order))
        {
            *key = &key[..=sql.len()];
        }
    }
    let condition = rest
        .to_ascii_lowercase()
        .find("where")
        .map(|at| &rest[at + "where".len()..]);
    (expressions, condition)
}
