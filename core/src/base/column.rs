//! A column's name and type.

use serde::{Deserialize, Serialize};

use crate::Value;

/// What the core needs to know of a column's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Class {
    Bool,
    Int,
    Float,
    /// PostgreSQL's `numeric`, or integers and floats side by side.
    Numeric,
    Text,
    Bytes,
    Date,
    Timestamp,
    Instant,
    Array,
    Json,
    /// A type that only the engine knows.
    Other,
    /// Any value at all, as in a SQLite column without a type.
    Any,
}

impl Class {
    /// Whether the values are numbers.
    pub fn is_number(self) -> bool {
        matches!(self, Self::Int | Self::Float | Self::Numeric)
    }

    /// Whether the values may be text, to which the rules for imported text apply.
    pub fn may_be_text(self) -> bool {
        matches!(self, Self::Text | Self::Any)
    }

    /// The class of a column that holds this value.
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Any,
            Value::Bool(_) => Self::Bool,
            Value::Int(_) => Self::Int,
            Value::Float(_) => Self::Float,
            Value::Numeric(_) => Self::Numeric,
            Value::Text(_) | Value::Spelled(_) | Value::Uuid(_) => Self::Text,
            Value::Bytes(_) => Self::Bytes,
            Value::Date(_) => Self::Date,
            Value::Timestamp(_) => Self::Timestamp,
            Value::Instant(_) => Self::Instant,
            Value::Array(_) | Value::Json(_) => Self::Json,
            Value::Foreign(_) => Self::Other,
        }
    }
}

/// A column of a table, view or query.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// Its name, unquoted.
    pub name: String,
    /// What it holds.
    pub class: Class,
    /// Its type as the engine writes it, with no constraint in it.
    #[serde(rename = "type")]
    pub type_name: String,
}

impl Column {
    /// A column of the same type.
    pub fn named(&self, name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..self.clone()
        }
    }

    /// The name and type, as in `CREATE TABLE`.
    pub fn declaration(&self) -> String {
        format!("{} {}", crate::base::sql::quote(&self.name), self.type_name)
    }
}
