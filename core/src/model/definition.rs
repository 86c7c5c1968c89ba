//! What is stored for a view or stream: its config, and what was learned of its source at creation.

use serde::{Deserialize, Serialize};

use crate::base::format::Format;
use crate::base::sql::{self, Name};
use crate::base::{Class, Column};
use crate::config::Term;
use crate::{Error, ErrorKind, Result};

/// A view or stream, fixed at creation so that its columns never change with the data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    /// The version in which it was stored: [`Definition::FORMAT`], or an earlier one until its
    /// helper views are made anew.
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
    /// Where its parts are, if it runs on the shards of its source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sharding: Option<Box<super::Sharding>>,
    /// The creator's settings, in a view that reads with its owner's rights.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<(String, String)>,
    /// What the helper view gives for each row.
    pub inputs: Vec<Input>,
    /// How the signals are found, where the config has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signals: Option<Box<super::SignalsDefinition>>,
    /// The helper view's columns that make up the whole row, each after the source's name for it.
    /// One without such a name is the whole row as JSON.
    pub record: Vec<(Option<String>, String)>,
    /// The class of the start and end columns.
    pub time_class: Class,
    /// The output columns.
    pub outputs: Vec<Column>,
    /// The outputs that keep an earlier release's type, though their input holds numbers.
    pub mistyped: Vec<String>,
    /// What `outputs`, `having` and `hidden` need.
    #[serde(default, skip_serializing_if = "super::DerivedDefinition::is_empty")]
    pub derived: super::DerivedDefinition,
    /// One for each of the config's lookups, and for its calendar.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<super::TableDefinition>,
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
    /// The marks for missing values that are still in it, and are read as NULL.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<serde_json::Value>,
    /// How a scan can do without its SQL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shortcut: Option<super::Shortcut>,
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
    /// The key of an input that serves one place in the config alone.
    pub(crate) fn key_at(path: &str) -> String {
        format!("at:{path}")
    }

    /// Whether it is text that is read as numbers.
    pub fn is_converted(&self) -> bool {
        self.stored.may_be_text() && self.column.class.is_number()
    }
}

/// The error for stored things that do not fit together.
pub fn corrupt(what: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Corrupt,
        format!("what is stored is damaged ({what})"),
    )
    .with_hint("Remove it with wr_drop and create it again.")
}

/// Each step turns a stored definition into the shape of the next version, from version 1 on.
const UPGRADES: [fn(&mut serde_json::Value); Definition::FORMAT as usize - 1] =
    [|json| json["mistyped"] = serde_json::json!([]), |_| {}];

impl Definition {
    /// The version of a definition. Version 1 has helper views that may set text against numbers.
    /// Version 3 only adds members, which an earlier release must not pass over.
    pub const FORMAT: u32 = 3;

    /// Reads a stored definition.
    ///
    /// # Errors
    /// If it is damaged, or of a later format.
    pub fn parse(text: &str) -> Result<Self> {
        Self::from_json(serde_json::from_str(text).map_err(corrupt)?)
    }

    pub(crate) fn from_json(mut json: serde_json::Value) -> Result<Self> {
        let found = json["format"]
            .as_i64()
            .ok_or_else(|| corrupt("no format"))?;
        let version = Format::version(Self::FORMAT).check(found)?;
        (UPGRADES[version as usize - 1..].iter()).for_each(|upgrade| upgrade(&mut json));
        serde_json::from_value(json).map_err(corrupt)
    }

    /// Whether its helper views were made before there was a rule for types.
    pub fn is_outdated(&self) -> bool {
        self.format == 1
    }

    /// Whether its types are those that this release found for it.
    pub fn has_current_types(&self) -> bool {
        !self.is_outdated() && self.mistyped.is_empty()
    }

    /// The warning for each read or refresh, if some outputs are [`Definition::mistyped`].
    pub fn type_warning(&self) -> Option<Error> {
        let names = sql::list(self.mistyped.iter().map(|name| sql::quote(name)));
        let message = format!("the type of {names} is one for text, and its input holds numbers");
        let hint = match self.stream {
            Some(_) => {
                "Call wr_rebuild to change it or, if the stream has a horizon, create another."
            }
            None => "Remove the view with wr_drop and create it again to change it.",
        };
        (!self.mistyped.is_empty())
            .then(|| Error::new(ErrorKind::WrongType, message).with_hint(hint))
    }

    /// The definition as it is stored.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a definition is JSON")
    }

    /// The place of a term among the inputs.
    pub(crate) fn position(&self, term: &Term) -> Result<usize> {
        let find = |key: String| self.inputs.iter().position(|input| input.key == key);
        let found = find(Input::key_at(&term.path)).or_else(|| find(term.key()));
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

    /// All the views that a config may have. It is not parsed, so that one of a later release serves too.
    pub fn views(&self, config: &serde_json::Value) -> Vec<Name> {
        let fields = config["fields"]
            .as_array()
            .into_iter()
            .flatten()
            .enumerate();
        let custom = fields.filter(|(_, field)| field.get("combine").is_some());
        let custom = custom.flat_map(|(at, _)| [self.combine(at), self.lower(at)]);
        let has_derived = ["outputs", "having"]
            .iter()
            .any(|key| !config[key].is_null());
        let derived = has_derived.then(|| self.derived());
        let lookups = config["lookups"].as_object().map_or(0, |all| all.len());
        let tables = 0..lookups + usize::from(config["window"].get("table").is_some());
        let tables = tables.map(|index| self.table(index));
        custom
            .chain(derived)
            .chain(tables)
            .chain((!config["signals"].is_null()).then(|| self.signals()))
            .chain([self.rows()])
            .collect()
    }

    /// The view that runs the SQL which reads signals.
    pub fn signals(&self) -> Name {
        self.named("signals")
    }

    /// The view of a lookup's table, or of the calendar.
    pub fn table(&self, index: usize) -> Name {
        self.named(&format!("table{index}"))
    }

    /// The view that runs `outputs` and `having`.
    pub fn derived(&self) -> Name {
        self.named("outputs")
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
