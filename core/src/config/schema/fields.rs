//! The keys of an entry of `fields`, which depend on its function.

use std::collections::BTreeSet;

use serde_json::{Map, Value as Json, json};

use super::super::field::{COMMON_KEYS, TYPES, function_names, keys};
use super::super::measure::{ON_DROPS, methods};
use super::shapes::*;
use crate::aggregate::{Function, Role, Setting};

/// Each key is defined once, for all the functions that take it.
pub fn definitions() -> Json {
    let keys: BTreeSet<_> = function_names().flat_map(keys).collect();
    let definition = |key: &String| {
        let shape = property(field_key(key), key == "function");
        (format!("field_{key}"), shape)
    };
    Json::Object(keys.iter().map(definition).collect())
}

pub fn field() -> Json {
    let mut groups: Vec<(Vec<&str>, Json)> = Vec::new();
    for name in function_names() {
        let rules = rules(name);
        match groups.iter_mut().find(|(_, others)| *others == rules) {
            Some((names, _)) => names.extend(spellings(name)),
            None => groups.push((spellings(name).collect(), rules)),
        }
    }
    let cases = (groups.into_iter()).map(|(names, rules)| case("function", &names, rules));
    let common: Map<_, _> = (COMMON_KEYS
        .iter()
        .map(|key| ((*key).to_owned(), defined(key))))
    .collect();
    json!({
        "type": "object",
        "properties": common,
        "required": ["function"],
        "allOf": cases.collect::<Json>(),
    })
}

fn defined(key: &str) -> Json {
    reference(&format!("field_{key}"))
}

fn spellings(name: &'static str) -> impl Iterator<Item = &'static str> {
    let aliases = Function::named(name).map_or(&[][..], |function| function.aliases);
    [name].into_iter().chain(aliases.iter().copied())
}

/// The keys that a function takes, and those that it needs.
fn rules(name: &str) -> Json {
    let keys = keys(name);
    let has = |key: &str| keys.iter().any(|own| own == key);
    let one_of = |keys: &[&str]| {
        let own = keys.iter().filter(|key| has(key));
        json!({"oneOf": own.map(|key| given(key)).collect::<Json>()})
    };
    let mut needs = match name {
        "ignore" => vec![],
        "count" | "duration" => vec![given("to_field")],
        "custom" => ["to_field", "lift", "combine"].map(given).into(),
        _ => vec![
            given("to_field"),
            one_of(&["from_field", "value_field", "expression"]),
        ],
    };
    if let Some(function) = Function::named(name) {
        let further = function.inputs().skip(1);
        for input in further.filter(|input| !input.is_optional && input.role != Role::Coordinate) {
            let name = input.name;
            needs.push(one_of(&[
                &format!("{name}_field"),
                &format!("{name}_expression"),
            ]));
        }
        let settings = function
            .number_settings()
            .filter(|(_, is_optional)| !is_optional);
        needs.extend(settings.map(|(setting, _)| given(setting.name())));
    }
    if has("method") {
        needs.push(json!({"properties": {"method": or_null(choice(methods(name)))}}));
    }
    let rules = only(keys.iter().map(|key| (key.as_str(), defined(key))), &[]);
    match needs.is_empty() {
        true => rules,
        false => merged(rules, json!({"allOf": needs})),
    }
}

fn number(setting: Setting) -> Json {
    let (least, most) = setting.range().0.into_inner();
    let kind = if setting.is_whole() {
        "integer"
    } else {
        "number"
    };
    json!({"type": kind, "minimum": least, "maximum": most})
}

fn above_zero() -> Json {
    json!({"type": "number", "exclusiveMinimum": 0})
}

#[rustfmt::skip]
fn field_key(key: &str) -> Entry {
    match key {
        "function" => (words(&function_names().flat_map(spellings).collect::<Vec<_>>()), "What is computed for each window."),
        "to_field" => (json!({"type": "string", "minLength": 1}), "The name of its column in the output."),
        "enabled" => (flag(), "false keeps the field in the config and out of the output."),
        "title" => (text(), "The heading of its chart."),
        "type" => (choice(&TYPES), "With integer, inputs are cut toward zero and the result is rounded."),
        "hidden" => (flag(), "true gives it no column. Outputs can still read it."),
        "from_field" => (text(), "The input, as the name of a field."),
        "expression" => (sql(), "The input, as SQL over the row."),
        "value_field" => (text(), "The same as from_field."),
        "filter" => (sql(), "SQL: the rows that this field takes."),
        "group_by" => (sql(), "SQL: the result is a JSON object of each group to its own result."),
        "state" => (flag(), "true outputs the state, which merge can roll up, instead of the value."),
        "include_nulls" => (flag(), "Whether NULL counts as a value."),
        "by" => (text(), "A field to go by instead of the time."),
        "weight_field" => (text(), "The field that weights each value, or each step of a counter."),
        "weight_expression" => (sql(), "Each value's weight, as SQL."),
        "x_field" => (text(), "The x of a trend: a number or a time. By default, the row's time."),
        "x_expression" => (sql(), "The x of a trend, as SQL."),
        "q" => (number(Setting::Q), "The quantile's fraction. The 95th percentile is 0.95."),
        "error" => (number(Setting::Error), "The relative error that the result may have. One percent is 0.01."),
        "low" => (number(Setting::Low), "Where the histogram's first bin starts."),
        "high" => (number(Setting::High), "Where the histogram's last bin ends."),
        "bins" => (number(Setting::Bins), "The number of bins."),
        "period" => (number(Setting::Period), "One full turn, such as 360."),
        "unit" => (duration(), "The unit of time of the result, or of a counter's max_rate. By default, a second."),
        "method" => (text(), "Goes by time, not by rows. With hold a value lasts until the next, and with linear it runs to the next in a straight line."),
        "max_gap" => (duration(), "A longer stretch between two values is not covered."),
        "on_drop" => (choice(&ON_DROPS), "A counter's drop is a restart from 0 (the default), adds nothing, or is a restart only if the next value confirms it."),
        "rollover" => (above_zero(), "The value at which the counter wraps to 0."),
        "max_rate" => (above_zero(), "The greatest believable growth in one unit of time."),
        "tolerance" => (json!({"type": "number", "minimum": 0}), "A drop of at most this much is jitter, and is passed over."),
        "spread" => (flag(), "Shares each step among the windows that it crosses, by time."),
        "lift" => (sql(), "SQL that makes a partial from a row."),
        "combine" => (sql(), "SQL that makes a partial from the partials a and b. It must be associative."),
        "lower" => (sql(), "SQL that makes the result from the partial a."),
        "empty" => (sql(), "SQL for the result of no rows."),
        // Those of an aggregate from another crate.
        _ if key.ends_with("_field") => (text(), "A further input, as the name of a field."),
        _ if key.ends_with("_expression") => (sql(), "A further input, as SQL."),
        _ => undescribed(key),
    }
}
