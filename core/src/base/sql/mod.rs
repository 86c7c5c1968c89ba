//! Writing names and values into SQL, and reading the SQL in a config.

mod dotted;
mod expression;
pub mod tokens;
pub(crate) mod tree;

use std::fmt;

pub use dotted::{DottedName, dotted_names};
pub use expression::{Identifier, identifiers};

/// A table or view, with its schema.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    /// A PostgreSQL schema, or a SQLite database such as `main`.
    pub schema: String,
    /// The name within it, unquoted.
    pub name: String,
}

impl Name {
    /// Another name in the same schema.
    pub fn beside(&self, name: impl Into<String>) -> Self {
        Self {
            schema: self.schema.clone(),
            name: name.into(),
        }
    }

    /// This name with a suffix such as `_changes`.
    pub fn with_suffix(&self, suffix: &str) -> Self {
        self.beside(format!("{}{suffix}", self.name))
    }
}

/// The name as SQL, quoted and qualified.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", quote(&self.schema), quote(&self.name))
    }
}

/// A name in double quotes.
pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The text in the quotes that `sql` starts with, where a doubled `mark` stands for itself, and what
/// follows them. `None` if they are left open.
pub fn unquoted(sql: &str, mark: char) -> Option<(String, &str)> {
    let (mut parts, mut rest) = (Vec::new(), sql);
    while let Some(inside) = rest.strip_prefix(mark) {
        let (part, after) = inside.split_once(mark)?;
        parts.push(part);
        rest = after;
    }
    Some((parts.join(&mark.to_string()), rest))
}

/// Items parted by commas.
pub fn list(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

/// A config's SQL in brackets. The line break ends a trailing comment.
pub(crate) fn bracketed(expression: &str) -> String {
    format!("({expression}\n)")
}

/// A `WHERE` clause in the making, with its parameters.
#[derive(Clone, Debug, Default)]
pub struct Conditions {
    conditions: Vec<String>,
    /// The values of `$1` and on.
    pub parameters: Vec<crate::Value>,
}

impl Conditions {
    /// Whether it lets every row pass.
    pub fn is_empty(&self) -> bool {
        self.conditions.is_empty()
    }

    /// Adds a condition without a parameter.
    pub fn add(&mut self, condition: String) {
        self.conditions.push(condition);
    }

    /// Adds that one of these conditions holds, unless there are none.
    pub fn add_any(&mut self, alternatives: &[String]) {
        if !alternatives.is_empty() {
            self.add(format!("({})", alternatives.join(" OR ")));
        }
    }

    /// Adds a parameter that is to be compared with a column, and gives the SQL for it.
    pub fn parameter(&mut self, column: &str, value: crate::Value) -> String {
        let number = self.parameters.len() + 1;
        let name = match value {
            // Beside a composite, a bare parameter would be a record of no type. The planner folds
            // this away, and unlike a cast it cannot cut a value short.
            crate::Value::Foreign(_) => format!("CASE WHEN false THEN {column} ELSE ${number} END"),
            _ => format!("${number}"),
        };
        self.parameters.push(value);
        name
    }
}

/// The clause with a space before it, or nothing.
impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.conditions.is_empty() {
            true => Ok(()),
            false => write!(f, " WHERE {}", self.conditions.join(" AND ")),
        }
    }
}
