//! The things that get a type, and what an earlier definition says of them.

use super::scope::{Field, Scope};
use crate::base::Class;
use crate::config::Term;
use crate::model::{Definition, Input};

/// Something whose values may have to decide its type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Field(Field),
    /// A part of some SQL that may be read as a number, with the computed field that it is in.
    Part(Option<usize>, String),
    /// A term's SQL, by the term's key.
    Term(String),
    /// An output's input in the rows that its own `filter` takes, by the input's path.
    Filtered(String),
}

/// How a subject is read, and what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Typing {
    pub class: Class,
    pub stored: Class,
    /// Whether `field_types` calls it text.
    pub verbatim: bool,
    /// Whether it is a number only in the rows that pass the filter, which has to see the others.
    pub is_text_in_sql: bool,
    pub has_words: bool,
}

impl Typing {
    pub fn new(class: Class, stored: Class) -> Self {
        Self {
            class,
            stored,
            verbatim: false,
            is_text_in_sql: false,
            has_words: false,
        }
    }
}

impl Subject {
    /// What a term stands for.
    pub fn of(scope: &Scope, term: &Term) -> crate::Result<Self> {
        match term.is_sql() {
            true => Ok(Self::Term(term.key())),
            false => scope.field(term).map(Self::Field),
        }
    }

    /// How an error names it.
    pub fn name<'a>(&'a self, scope: &'a Scope) -> &'a str {
        match self {
            Self::Field(field) => scope.name(*field),
            Self::Part(_, text) | Self::Term(text) | Self::Filtered(text) => text,
        }
    }

    /// The key of the input that gives the text which SQL fails to read as this number.
    pub fn check_key(&self, scope: &Scope) -> String {
        let place = match self {
            Self::Field(Field::Source(_)) => "column",
            Self::Field(Field::Computed(_)) => "computed",
            Self::Part(Some(index), _) => &format!("in {}", scope.config.computed[*index].0),
            _ => "sql",
        };
        format!("check:{place}:{}", self.name(scope))
    }

    /// Its inputs in an earlier definition. Those of SQL count only if that still means the same.
    pub fn earlier<'d>(&self, scope: &Scope, known: &'d Definition) -> Vec<&'d Input> {
        let (name, check_key) = (self.name(scope), self.check_key(scope));
        let is_same_sql = ["computed", "lookups"]
            .iter()
            .all(|key| known.config[key] == scope.config.json[key]);
        let is_named = |input: &Input| input.key.starts_with("field:") && input.column.name == name;
        let is_own = |input: &&Input| match self {
            Self::Field(Field::Source(_)) => {
                input.key == check_key || (input.in_source && is_named(input))
            }
            _ if !is_same_sql => false,
            Self::Field(_) => input.key == check_key || (!input.in_source && is_named(input)),
            Self::Part(..) => input.key == check_key,
            Self::Term(key) => input.key == *key,
            Self::Filtered(path) => {
                let (old, new) = (&known.config["fields"], &scope.config.json["fields"]);
                let mut pairs = (old.as_array().into_iter().flatten())
                    .zip(new.as_array().into_iter().flatten());
                input.key == Input::key_at(path)
                    && pairs.all(|(old, new)| old["to_field"] == new["to_field"])
            }
        };
        known.inputs.iter().filter(is_own).collect()
    }
}
