//! Turns a condition on what is looked up into one on the source's columns, which an index can serve.

use std::collections::BTreeSet;

use crate::base::Class;
use crate::base::sql::{Conditions, quote};
use crate::host::Reads;
use crate::lookup::{self, Key, spelling};
use crate::model::{Input, Plan, Reading};
use crate::{Result, Value};

/// A longer list of keys is left out. SQLite lets an expression be 1,000 deep.
const MOST_KEYS: usize = 450;

/// Adds conditions on the source's columns that every row meets whose `input` is one of `values`,
/// if that input is looked up. The entries must be lent.
pub(crate) fn by_looked_up(
    host: &dyn Reads,
    plan: &Plan,
    input: &Input,
    values: &[Value],
    conditions: &mut Conditions,
) -> Result<()> {
    let Some((table, column)) = plan.definition.origin(input) else {
        return Ok(());
    };
    // A row that finds no entry has NULL too.
    if values.iter().any(Value::is_null) {
        return Ok(());
    }
    let lookups = lookup::lent()?;
    let spellings: BTreeSet<_> = values.iter().filter_map(spelling).collect();
    let is_wanted = |value: &Value| {
        let is_equal = |value: &Value| values.iter().any(|other| other.order(value).is_eq());
        let number = || {
            let mut number = value.clone();
            let read = Reading::Number.apply(&mut number, plan.config.decimal);
            read.is_ok() && is_equal(&number)
        };
        match input.column.class {
            class if class.is_number() => number(),
            Class::Text | Class::Any => spelling(value).is_some_and(|own| spellings.contains(&own)),
            _ => is_equal(value),
        }
    };
    let width = plan.config.tables[table].on.len();
    let keys: Vec<_> = (lookups.tables[table].iter())
        .filter(|entry| is_wanted(&entry.cells[width + column]))
        .map(|entry| &entry.cells[..width])
        .collect();
    by_keys(host, plan, table, &keys, conditions)
}

/// Adds conditions on the source's columns that every row meets which has one of a lookup's `keys`.
pub(crate) fn by_keys(
    host: &dyn Reads,
    plan: &Plan,
    table: usize,
    keys: &[&[Value]],
    conditions: &mut Conditions,
) -> Result<()> {
    if keys.is_empty() {
        conditions.add("1 IS NULL".into());
        return Ok(());
    }
    let inputs = plan.definition.key_inputs(&plan.config, table);
    for (part, input) in inputs.into_iter().flatten().enumerate() {
        let values: BTreeSet<_> = keys.iter().map(|key| key[part].clone()).collect();
        let values = Vec::from_iter(values);
        let own = &plan.definition.tables[table].keys[part];
        if !input.in_source {
            by_looked_up(host, plan, input, &values, conditions)?;
        } else if values.len() <= MOST_KEYS {
            let is_alike = own.type_name == input.column.type_name;
            among(host, input, &values, is_alike, conditions)?;
        }
    }
    Ok(())
}

/// Adds that a source column matches one of these values, where its spellings of them are known.
fn among(
    host: &dyn Reads,
    input: &Input,
    values: &[Value],
    is_alike: bool,
    conditions: &mut Conditions,
) -> Result<()> {
    let mut stored = Vec::new();
    for value in values {
        let text = spelling(value).unwrap_or_default();
        let whole = match Key::of_text(text.as_bytes()) {
            Some(Key::Int(n)) => Some(Value::Int(n)),
            _ => None,
        };
        match input.stored {
            _ if matches!(value, Value::Bytes(_)) && !is_alike => return Ok(()),
            _ if matches!(value, Value::Bytes(_)) => stored.push(value.clone()),
            _ if host.is_dynamically_typed() => {
                stored.extend(whole.or(text.parse().ok().map(Value::Float)));
                stored.push(Value::from(&*text));
            }
            Class::Int => stored.extend(whole),
            Class::Text => stored.push(Value::from(&*text)),
            _ if is_alike => stored.push(value.clone()),
            _ => return Ok(()),
        }
    }
    let (column, mut alternatives) = (quote(&input.selected), Vec::new());
    for value in stored {
        alternatives.push(match value {
            // It need not fit the column's type.
            Value::Int(n) => host.compare(&column, "=", format_args!("({n})")),
            value => host.holds(&column, value, conditions)?,
        });
    }
    match alternatives.is_empty() {
        true => conditions.add("1 IS NULL".into()),
        false => conditions.add_any(&alternatives),
    }
    Ok(())
}
