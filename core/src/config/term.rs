use super::json::Node;
use super::tables::joined_names;
use crate::base::sql::{self, Identifier};
use crate::{Error, Result};

/// Something that a config takes from each row: a field, or SQL over the row.
#[derive(Clone, Debug)]
pub struct Term {
    /// The field's name as the config spells it, or the SQL.
    pub text: String,
    /// The names in the SQL, or `None` for a field.
    pub identifiers: Option<Vec<Identifier>>,
    /// Where in the config it stands.
    pub path: String,
}

impl Term {
    pub(super) fn field(node: &Node) -> Result<Self> {
        Ok(Self::named(node.text()?, &node.path))
    }

    pub(crate) fn named(name: &str, path: &str) -> Self {
        Self {
            text: name.to_owned(),
            identifiers: None,
            path: path.to_owned(),
        }
    }

    /// SQL, for which a bare JSON number or boolean serves too.
    pub(super) fn sql(node: &Node) -> Result<Self> {
        let text = match node.json.is_number() || node.json.is_boolean() {
            true => node.json.to_string(),
            false => joined_names(node.text()?, |name| node.has_lookup(name)),
        };
        Self::of_sql(text, &node.path)
    }

    pub(crate) fn of_sql(text: String, path: &str) -> Result<Self> {
        Ok(Self {
            identifiers: Some(sql::identifiers(&text).map_err(|error| error.within(path))?),
            text,
            path: path.to_owned(),
        })
    }

    /// Whether this is SQL rather than a field.
    pub fn is_sql(&self) -> bool {
        self.identifiers.is_some()
    }

    /// What tells this term from others in a stored definition.
    pub(crate) fn key(&self) -> String {
        let kind = if self.is_sql() { "sql" } else { "field" };
        format!("{kind}:{}", self.text)
    }

    /// Puts the term's path before an error.
    pub fn locate(&self, error: Error) -> Error {
        error.within(&self.path)
    }
}
