//! What is stored for a view or stream: its config, and what was learned of its source at creation.

use serde::{Deserialize, Serialize};

use crate::base::sql::Name;
use crate::base::{Class, Column};
use crate::config::Term;
use crate::{Error, ErrorKind, Result};

/// The version of a definition, and of the tables and bytes that a stream keeps.
pub const FORMAT: u32 = 1;

/// A view or stream, fixed at creation so that its columns never change with the data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    /// [`FORMAT`].
    pub format: u32,
    /// The end of its helpers' names.
    pub stem: String,
    /// The config as it was given.
    pub config: serde_json::Value,
    /// Whether this gives the bad rows rather than the windows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lists_rejects: bool,
    /// What a stream has besides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stream: Option<super::StreamDefinition>,
    /// What the helper view gives for each row.
    pub inputs: Vec<Input>,
    /// The helper view's columns that make up the whole row, each after the source's name for it.
    /// One without such a name is the whole row as JSON.
    pub record: Vec<(Option<String>, String)>,
    /// The class of the start and end columns.
    pub time_class: Class,
    /// The output columns.
    pub outputs: Vec<Column>,
}

/// One column of the helper view.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// The config's term for it.
    pub key: String,
    /// Its name in the helper view.
    pub selected: String,
    /// The field's name as the source spells it, and its type once it is read.
    pub column: Column,
    /// The class of what is stored, which is text for an imported number.
    pub stored: Class,
    /// Whether it is a column of the source, as it is.
    pub in_source: bool,
    /// Whether `field_types` calls it text.
    pub verbatim: bool,
    /// How the config's SQL reads it, if that can fail.
    pub in_sql: Option<NumberInSql>,
}

/// What the config's SQL needs of a column that it reads as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NumberInSql {
    /// Any number.
    Any,
    /// An integer, because the SQL was bound to that type.
    Integer,
}

impl Input {
    /// Whether it is text that is read as numbers.
    pub fn is_converted(&self) -> bool {
        self.stored.may_be_text() && self.column.class.is_number()
    }
}

/// The error for something that a later release stored.
pub fn check_format(found: i64) -> Result<()> {
    if found == i64::from(FORMAT) {
        return Ok(());
    }
    let message =
        format!("it is stored in format version {found}, and version {FORMAT} is expected");
    Err(Error::new(ErrorKind::Unsupported, message).with_hint(
        "Upgrade Windrow to the release that wrote it, or remove it with wr_drop and create it again.",
    ))
}

/// The error for stored things that do not fit together.
pub fn corrupt(what: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Corrupt,
        format!("what is stored is damaged ({what})"),
    )
    .with_hint("Remove it with wr_drop and create it again.")
}

impl Definition {
    /// Reads a stored definition.
    ///
    /// # Errors
    /// If it is damaged, or of a later format.
    pub fn parse(text: &str) -> Result<Self> {
        Self::from_json(serde_json::from_str(text).map_err(corrupt)?)
    }

    pub(crate) fn from_json(json: serde_json::Value) -> Result<Self> {
        check_format(
            json["format"]
                .as_i64()
                .ok_or_else(|| corrupt("no format"))?,
        )?;
        serde_json::from_value(json).map_err(corrupt)
    }

    /// The definition as it is stored.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a definition is JSON")
    }

    /// The place of a term among the inputs.
    pub(crate) fn position(&self, term: &Term) -> Result<usize> {
        let key = term.key();
        let found = self.inputs.iter().position(|input| input.key == key);
        found.ok_or_else(|| corrupt(format!("no input for {}", term.path)))
    }

    /// The input that stands for a term of the config.
    ///
    /// # Errors
    /// If the definition is damaged.
    pub fn input(&self, term: &Term) -> Result<&Input> {
        Ok(&self.inputs[self.position(term)?])
    }
}

/// The names of the tables and views behind a view or stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Helpers {
    /// The schema that they are in.
    pub schema: String,
    /// The end of each name.
    pub stem: String,
}

impl Helpers {
    /// The longest that a helper's name is without its stem.
    pub const LONGEST_PREFIX: usize = "_wr_combine999_".len();

    /// The helper with this role.
    pub fn named(&self, role: &str) -> Name {
        Name {
            schema: self.schema.clone(),
            name: format!("_wr_{role}_{}", self.stem),
        }
    }

    /// The view of the source's inputs.
    pub fn rows(&self) -> Name {
        self.named("rows")
    }

    /// The view that runs a custom aggregate's `combine`.
    pub fn combine(&self, field: usize) -> Name {
        self.named(&format!("combine{field}"))
    }

    /// The view that runs its `lower` or `empty`.
    pub fn lower(&self, field: usize) -> Name {
        self.named(&format!("lower{field}"))
    }
}
