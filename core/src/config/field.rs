//! One entry of `fields`: an output, and how it is computed.

use super::json::{Node, Object};
use super::suggest::unknown;
use super::{Measure, Term, arguments, measure};
use crate::aggregate::{self, Role, Settings};
use crate::{Error, Result};

/// The keys that any field may have.
pub(super) const COMMON_KEYS: [&str; 6] =
    ["function", "to_field", "enabled", "title", "type", "hidden"];
const INPUT_KEYS: [&str; 2] = ["from_field", "expression"];
const ROW_KEYS: [&str; 2] = ["filter", "group_by"];
const OTHER_FUNCTIONS: [&str; 3] = ["duration", "ignore", "custom"];
pub(super) const TYPES: [(&str, bool); 2] = [("double", false), ("integer", true)];

/// An output. Each member stands for the key of the same name.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Field {
    pub to_field: String,
    /// The function's own name, whatever alias the config used.
    pub function_name: &'static str,
    pub function: Function,
    /// The value, and then any further inputs. A custom aggregate's is its `lift`.
    pub inputs: Vec<Term>,
    pub filter: Option<Term>,
    pub group_by: Option<Term>,
    /// Whether `type` is `"integer"` or `"double"`, if it is given.
    pub is_integer: Option<bool>,
    pub state: bool,
    pub title: Option<String>,
    pub hidden: bool,
    /// Where in the config it stands.
    pub path: String,
}

/// What a field computes.
#[derive(Clone, Debug)]
pub enum Function {
    /// One of the SQL aggregates, or `merge`.
    Aggregate(&'static aggregate::Function, Settings),
    /// The seconds from the start to `window_end`.
    Duration,
    /// An aggregate written in SQL.
    Custom(Box<Custom>),
    /// A measure over time.
    Measure(Measure),
}

/// The SQL of a custom aggregate, but for its `lift`.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Custom {
    pub combine: Term,
    pub lower: Option<Term>,
    pub empty: Option<Term>,
}

impl Field {
    /// Its inputs, and then its `filter` and `group_by`.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.inputs.iter().chain(&self.filter).chain(&self.group_by)
    }

    /// Reads a field. One without an output gives `None`, and adds its fields to `unused`.
    pub(super) fn parse(node: &Node, unused: &mut Vec<Term>) -> Result<Option<Self>> {
        let field = node.object()?;
        let function_name = function_name(&field.required("function")?)?;
        let keys = keys(function_name);
        let keys: Vec<_> = keys.iter().map(String::as_str).collect();
        let field = field.only_or(&keys, home_of_key)?;
        let inputs = inputs(&field, function_name)?;
        let is_enabled = field.optional("enabled", Node::flag)?.unwrap_or(true);
        let parsed = match function_name {
            "ignore" => None,
            _ => Some(Self::with_output(
                &field,
                function_name,
                &inputs,
                &node.path,
            )?),
        };
        let parsed = parsed.filter(|_| is_enabled);
        if parsed.is_none() {
            unused.extend(inputs.into_iter().filter(|term| !term.is_sql()));
        }
        Ok(parsed)
    }

    fn with_output(
        field: &Object,
        name: &'static str,
        inputs: &[Term],
        path: &str,
    ) -> Result<Self> {
        let to_field = field.required("to_field")?;
        if to_field.text()?.is_empty() || to_field.text()?.contains('\0') {
            return Err(to_field.expected("a column's name"));
        }
        let parsed = Self {
            to_field: to_field.text()?.to_owned(),
            function_name: name,
            function: function(field, name)?,
            inputs: inputs.to_vec(),
            filter: field.optional("filter", Term::sql)?,
            group_by: field.optional("group_by", Term::sql)?,
            is_integer: field.optional("type", |node| node.choice(&TYPES))?,
            state: field.optional("state", Node::flag)?.unwrap_or(false),
            title: field.optional("title", Node::text)?.map(str::to_owned),
            hidden: field.optional("hidden", Node::flag)?.unwrap_or(false),
            path: path.to_owned(),
        };
        if parsed.state && parsed.group_by.is_some() {
            let error = Error::invalid("\"state\" and \"group_by\" do not go together");
            return Err(field.locate(error.with_hint("Put the group in \"partition_by\".")));
        }
        Ok(parsed)
    }
}

fn function_name(node: &Node) -> Result<&'static str> {
    let given = node.text()?;
    let other = || function_names().find(|name| name.eq_ignore_ascii_case(given));
    let found = aggregate::Function::named(given).map(|function| function.name);
    (found.or_else(other)).ok_or_else(|| node.locate(unknown("function", given, function_names())))
}

pub(super) fn function_names() -> impl Iterator<Item = &'static str> {
    let aggregates = aggregate::Function::all().map(|function| function.name);
    (aggregates.chain(OTHER_FUNCTIONS)).chain(measure::MEASURES.map(|(name, ..)| name))
}

/// The functions that take a key.
fn home_of_key(key: &str) -> Option<String> {
    let names: Vec<_> = function_names()
        .filter(|name| keys(name).iter().any(|own| own == key))
        .collect();
    match names.len() {
        0 => None,
        1..=4 => Some(names.join(" or ")),
        _ => Some("other functions".to_owned()),
    }
}

/// The keys that a function takes.
pub(super) fn keys(name: &str) -> Vec<String> {
    let own: &[&str] = match name {
        "custom" => &["lift", "combine", "lower", "empty"],
        "ignore" => &["include_nulls"],
        _ => &[],
    };
    let mut keys = [&COMMON_KEYS, own, measure::keys(name)].concat();
    let further = aggregate::Function::named(name).map(arguments::keys);
    keys.extend(further.iter().flatten().map(String::as_str));
    keys.extend(INPUT_KEYS.iter().filter(|_| name != "custom"));
    keys.extend(ROW_KEYS.iter().filter(|_| name != "duration"));
    if let Some(function) = aggregate::Function::named(name) {
        keys.push("state");
        // Sight Machine's configs give it to `max` and `union` too, where it changes nothing.
        let takes_nulls = function.has(Role::IncludeNulls) || ["max", "union"].contains(&name);
        keys.extend(takes_nulls.then_some("include_nulls"));
    }
    keys.into_iter().map(str::to_owned).collect()
}

fn inputs(field: &Object, name: &str) -> Result<Vec<Term>> {
    let (mut inputs, function) = (Vec::new(), aggregate::Function::named(name));
    inputs.extend(field.optional("from_field", Term::field)?);
    inputs.extend(field.optional("expression", Term::sql)?);
    inputs.extend(field.optional("value_field", Term::field)?);
    match (name, inputs.len()) {
        ("custom", _) => inputs.push(Term::sql(&field.required("lift")?)?),
        ("count" | "duration" | "ignore", 0) | (_, 1) => {}
        (_, count) => {
            let first = if name == "weighted_mean" {
                "value"
            } else {
                "from"
            };
            let amount = if count == 0 { "needs" } else { "takes only" };
            let message = format!("{name} {amount} one of \"{first}_field\" and \"expression\"");
            return Err(field.locate(Error::invalid(message)));
        }
    }
    if let Some(function) = function {
        inputs.extend(arguments::further_inputs(field, function)?);
    }
    if name == "increase" {
        inputs.extend(field.optional("weight_field", Term::field)?);
    }
    Ok(inputs)
}

fn function(field: &Object, name: &str) -> Result<Function> {
    let aggregate = aggregate::Function::named(name);
    let settings = aggregate
        .map(|function| arguments::settings(field, function))
        .transpose()?;
    let q = field.get("q").and_then(|node| node.json.as_f64());
    Ok(
        match (Measure::parse(field, name, q)?, aggregate.zip(settings)) {
            (Some(measure), _) => Function::Measure(measure),
            (None, Some((function, settings))) => Function::Aggregate(function, settings),
            _ if name == "duration" => Function::Duration,
            _ => Function::Custom(Box::new(Custom {
                combine: Term::sql(&field.required("combine")?)?,
                lower: field.optional("lower", Term::sql)?,
                empty: field.optional("empty", Term::sql)?,
            })),
        },
    )
}
