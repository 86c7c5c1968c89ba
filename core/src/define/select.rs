//! Writes the query of the helper view, which holds all of a config's SQL over a row.
//!
//! The first layer gives each column that SQL mentions its type, each further one adds computed
//! fields, and the last selects the inputs. Both engines flatten the layers into one scan.

use super::scope::Field;
use crate::base::sql::{self, quote};

/// What a helper view calls its source.
pub const SOURCE: &str = "_wr_source";

/// SQL, and the name of its column.
pub type Item = (String, String);

/// A field's column in the layers, as it is stored or computed.
pub fn carried(field: Field) -> String {
    match field {
        Field::Source(index) => format!("_wr_column{index}"),
        Field::Computed(index) => format!("_wr_computed{index}"),
    }
}

/// An expression for a column of the row of the source.
pub fn of_source(name: &str) -> String {
    format!("{SOURCE}.{}", quote(name))
}

pub struct Layers {
    /// They go by the source's name, which a subquery may use to reach the row.
    alias: String,
    /// What each adds to the one before. A name hides the same name below it.
    added: Vec<Vec<Item>>,
}

impl Layers {
    pub fn new(source: &str, top: usize) -> Self {
        let mut added = vec![Vec::new(); top + 1];
        added[0].push(("0".into(), "_wr_nothing".into()));
        Self {
            alias: quote(source),
            added,
        }
    }

    pub fn top(&self) -> usize {
        self.added.len() - 1
    }

    pub fn add(&mut self, level: usize, sql: String, name: String) {
        self.added[level].push((sql, name));
    }

    /// Makes SQL over the layer below `level` a column, which means the same in all above it.
    pub fn keep(&mut self, level: usize, sql: String) -> String {
        let name = format!("_wr_kept{level}_{}", self.added[level].len());
        self.add(level, sql, name.clone());
        name
    }

    /// A query of `outputs` over the layers up to `level`, and of `further` expressions over the
    /// row of `from`, which they call [`SOURCE`].
    pub fn query(
        &self,
        from: &str,
        level: usize,
        outputs: &[Item],
        further: &[Item],
        condition: Option<&str>,
    ) -> String {
        let list = |items: &[Item]| {
            sql::list(
                items
                    .iter()
                    .map(|(sql, name)| format!("{sql} AS {}", quote(name))),
            )
        };
        let passed_on = |items: &[Item]| -> Vec<Item> {
            items
                .iter()
                .map(|(_, name)| (quote(name), name.clone()))
                .collect()
        };
        let (mut items, mut from) = (further.to_vec(), format!("{from} AS {SOURCE}"));
        let mut layers = Vec::new();
        for (index, added) in self.added[..=level].iter().enumerate() {
            items.retain(|(_, name)| added.iter().all(|(_, new)| new != name));
            items.extend(added.iter().cloned());
            layers.push(format!(
                "_wr_layer{index} AS (SELECT {} FROM {from})",
                list(&items)
            ));
            (items, from) = (
                passed_on(&items),
                format!("_wr_layer{index} AS {}", self.alias),
            );
        }
        let outputs = list(&[outputs, &passed_on(further)].concat());
        let condition = condition.map_or(String::new(), |sql| format!(" WHERE {sql}"));
        format!(
            "WITH {}\nSELECT {outputs} FROM {from}{condition}",
            layers.join(",\n")
        )
    }
}
