//! `outputs` and `having`: SQL over a window's results.

use std::collections::BTreeSet;

use super::json::{Node, Object};
use super::{Field, Term};
use crate::base::sql::dotted_names;
use crate::{Error, ErrorKind, Result};

const MOST_OUTPUTS: usize = 1000;
pub(super) const KEYS: [&str; 4] = ["expression", "title", "hidden", "to_field"];
/// Those of an output that stands under its name.
pub(super) const NAMED_KEYS: &[&str] = KEYS.split_at(3).0;

/// What stands before the dot in a column of the window before.
pub const PREVIOUS: &str = "previous";

/// An entry of `outputs`. Each member stands for the key of the same name.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Derived {
    pub to_field: String,
    pub expression: Term,
    pub title: Option<String>,
    pub hidden: bool,
    /// Where in the config it stands.
    pub path: String,
}

/// All of a config's SQL over a window.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Derivation {
    pub outputs: Vec<Derived>,
    pub having: Option<Term>,
}

impl Derivation {
    pub(super) fn parse(config: &Object, fields: &[Field]) -> Result<Self> {
        let outputs = config.optional("outputs", |node| outputs(node, fields))?;
        Ok(Self {
            outputs: outputs.unwrap_or_default(),
            having: config.optional("having", Term::sql)?,
        })
    }

    /// The SQL of the outputs, and then of `having`.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        (self.outputs.iter().map(|output| &output.expression)).chain(&self.having)
    }

    /// Whether there is no such SQL.
    pub fn is_empty(&self) -> bool {
        self.terms().next().is_none()
    }

    /// The names with a dot in that SQL, in lower case. Windows keep a value for each.
    pub fn dotted_names(&self) -> BTreeSet<[String; 2]> {
        let names = self.terms().flat_map(|term| dotted_names(&term.text));
        let names = names.map(|name| [name.table.name, name.column.name]);
        // A lookup's are one name by now.
        let joined = self
            .terms()
            .flat_map(|term| term.identifiers.iter().flatten());
        let joined = joined.filter_map(|name| name.name.split_once('.'));
        (names.chain(joined.map(|(table, column)| [table.into(), column.into()])))
            .map(|parts| parts.map(|part| part.to_lowercase()))
            .collect()
    }
}

fn outputs(node: &Node, fields: &[Field]) -> Result<Vec<Derived>> {
    let outputs = if node.json.is_array() {
        node.each(|entry| {
            let object = entry.object()?.only(&KEYS)?;
            in_full(object.required("to_field")?.text()?, &object, &entry)
        })?
    } else if node.json.is_object() {
        let members = node.object()?.members();
        (members.map(|(name, entry)| named(name, &entry))).collect::<Result<_>>()?
    } else {
        return Err(node.expected("an object of name to SQL, or an array of objects"));
    };
    if outputs.len() > MOST_OUTPUTS {
        let message = format!("it has {} entries, and the limit is 1,000", outputs.len());
        return Err(node.locate(Error::new(ErrorKind::Limit, message)));
    }
    // SQLite takes names that differ only in case as one.
    let mut taken: BTreeSet<_> = (fields.iter())
        .map(|field| field.to_field.to_ascii_lowercase())
        .collect();
    for Derived { to_field, path, .. } in &outputs {
        if to_field.is_empty() || to_field.contains('\0') {
            return Err(Error::invalid("expected a column's name").within(path));
        }
        if !taken.insert(to_field.to_ascii_lowercase()) {
            let error = Error::invalid(format!("the name \"{to_field}\" is used twice"));
            let hint = "Each field and each output needs a name of its own.";
            return Err(error.with_hint(hint).within(path));
        }
    }
    Ok(outputs)
}

fn named(name: &str, entry: &Node) -> Result<Derived> {
    if entry.json.is_object() {
        return in_full(name, &entry.object()?.only(NAMED_KEYS)?, entry);
    }
    Ok(Derived {
        to_field: name.to_owned(),
        expression: Term::sql(entry)?,
        title: None,
        hidden: false,
        path: entry.path.clone(),
    })
}

fn in_full(name: &str, object: &Object, entry: &Node) -> Result<Derived> {
    Ok(Derived {
        to_field: name.to_owned(),
        expression: Term::sql(&object.required("expression")?)?,
        title: object.optional("title", Node::text)?.map(str::to_owned),
        hidden: object.optional("hidden", Node::flag)?.unwrap_or(false),
        path: entry.path.clone(),
    })
}
