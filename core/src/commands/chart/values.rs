//! From a column's values to the numbers that are drawn, and the names of their series.

use serde_json::Value as Json;

use super::words::printable;
use crate::base::imported::{self, DecimalMark};
use crate::{Error, ErrorKind, Result, Value};

/// Gives each number or NULL in a value with `depth` levels of groups, with `key` and then its groups.
pub fn each_number(
    key: Vec<Value>,
    value: Value,
    depth: usize,
    add: &mut dyn FnMut(Vec<Value>, Value),
) -> Result<()> {
    if depth == 0 {
        return number(value).map(|value| add(key, value));
    }
    let groups = serde_json::from_str(&value.to_string()).unwrap_or_default();
    flatten(key, groups, depth, add)
}

fn flatten(
    key: Vec<Value>,
    json: Json,
    depth: usize,
    add: &mut dyn FnMut(Vec<Value>, Value),
) -> Result<()> {
    match json {
        Json::Object(groups) if depth > 0 => groups.into_iter().try_for_each(|(group, inner)| {
            let key = [&key[..], &[imported::spelled(&group)]].concat();
            flatten(key, inner, depth - 1, add)
        }),
        Json::Null if depth > 0 => Ok(()),
        Json::String(text) => number(text.into()).map(|value| add(key, value)),
        other => number(other.to_string().into()).map(|value| add(key, value)),
    }
}

fn number(value: Value) -> Result<Value> {
    let number = match (&value, value.as_text()) {
        (Value::Bool(flag), _) => Some(Value::Int((*flag).into())),
        (_, Some(text)) => (imported::number(text, DecimalMark::Point).ok())
            .or_else(|| imported::spelled_flag(text).map(|flag| Value::Int(flag.into()))),
        _ => (value.is_null() || value.is_number()).then(|| value.clone()),
    };
    number.ok_or_else(|| {
        let message = format!("{} is not a number", value.quoted());
        Error::new(ErrorKind::WrongType, message).with_hint("Chart a field that holds numbers.")
    })
}

pub fn name(key: &[Value]) -> String {
    let part = |value: &Value| match value.to_string() {
        _ if value.is_null() => "NULL".to_owned(),
        text if text.trim().is_empty() => value.quoted(),
        text => text,
    };
    printable(&key.iter().map(part).collect::<Vec<_>>().join(" / "))
}
