//! The keys by which a field passes an aggregate's arguments after the first.

use super::json::{Node, Object};
use super::{Term, exact_duration};
use crate::aggregate::{Function, Parameter, Role, Settings};
use crate::{Error, Result};

fn input_keys(parameter: &Parameter) -> [String; 2] {
    ["field", "expression"].map(|kind| format!("{}_{kind}", parameter.name))
}

/// The keys of a function's further inputs and of its settings that are numbers.
pub(super) fn keys(function: &Function) -> Vec<String> {
    let mut keys: Vec<_> = function.inputs().skip(1).flat_map(input_keys).collect();
    keys.extend((!keys.is_empty()).then(|| "value_field".to_owned()));
    keys.extend(function.has(Role::Key).then(|| "by".to_owned()));
    keys.extend((function.name == "slope").then(|| "unit".to_owned()));
    let settings = function.number_settings();
    keys.extend(settings.map(|(setting, _)| setting.name().to_owned()));
    keys
}

/// The inputs after the first. Where a key or a coordinate is left out, the time serves.
pub(super) fn further_inputs(field: &Object, function: &Function) -> Result<Vec<Term>> {
    let mut inputs = Vec::new();
    for parameter in function.inputs().skip(1) {
        let [name, sql] = input_keys(parameter);
        inputs.push(match (field.get(&name), field.get(&sql)) {
            (None, None) if parameter.is_optional || parameter.role == Role::Coordinate => break,
            (_, None) => Term::field(&field.required(&name)?)?,
            (None, Some(sql)) => Term::sql(&sql)?,
            (Some(_), Some(_)) => {
                let function = function.name;
                let message = format!("{function} takes only one of \"{name}\" and \"{sql}\"");
                return Err(field.locate(Error::invalid(message)));
            }
        });
    }
    inputs.extend(field.optional("by", Term::field)?);
    Ok(inputs)
}

pub(super) fn settings(field: &Object, function: &Function) -> Result<Settings> {
    let mut settings = Settings::new(field.optional("include_nulls", Node::flag)?, None)?;
    for (setting, is_optional) in function.number_settings() {
        if is_optional && field.get(setting.name()).is_none() {
            continue;
        }
        let node = field.required(setting.name())?;
        let number = (node.json.as_f64()).ok_or_else(|| node.expected("a number"))?;
        settings = (settings.with(setting, number)).map_err(|error| node.locate(error))?;
    }
    settings.unit = field.optional("unit", |node| match exact_duration(node)? {
        0 => Err(node.expected("a duration above 0")),
        unit => Ok(unit),
    })?;
    Ok(settings)
}
