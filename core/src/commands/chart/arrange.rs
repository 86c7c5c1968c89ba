//! From the rows of a view to labelled slots of bars.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::labels::Labels;
use super::words::printable;
use super::{Bar, Slot};
use crate::base::imported::{self, DecimalMark};
use crate::{Error, ErrorKind, Result, Value};

/// As many as fit side by side in SVG.
pub const MOST_SERIES: usize = 100;

/// One row of the view.
pub struct ChartWindow {
    pub start: i64,
    pub partition: Vec<Value>,
    pub value: Value,
    pub is_open: bool,
}

/// The windows that end at each instant, or that start at it where starts are the labels.
pub type ByEnd = BTreeMap<i64, Vec<ChartWindow>>;

pub struct Arranged {
    pub slots: Vec<Slot>,
    pub series: Vec<String>,
    /// How many series are past [`MOST_SERIES`].
    pub left_out: usize,
}

/// A bar with the values of its partition and groups.
type Keyed = (Vec<Value>, Value, bool);

/// Arranges the last `count` slots. The field's value has `depth` levels of groups.
pub fn arrange(by_end: ByEnd, count: usize, depth: usize, labels: &Labels) -> Result<Arranged> {
    let mut slots: Vec<(i64, Vec<Keyed>)> = Vec::new();
    for (end, mut windows) in by_end {
        windows.sort_by_key(|window| (window.start, window.is_open));
        // Cycles of one partition can share an end, and then take a slot each.
        let first = slots.len();
        let mut seen = BTreeMap::new();
        for window in windows {
            let earlier = seen.entry(window.partition.clone()).or_insert(0);
            slots.resize(slots.len().max(first + *earlier + 1), (end, Vec::new()));
            let bars = &mut slots[first + *earlier].1;
            *earlier += 1;
            let mut add = |key, value| bars.push((key, value, window.is_open));
            match (depth, window.value) {
                (0, value) => add(window.partition, number(value)?),
                (_, groups) => {
                    let groups = serde_json::from_str(&groups.to_string()).unwrap_or_default();
                    flatten(window.partition, groups, depth, &mut add)?;
                }
            }
        }
    }
    slots.drain(..slots.len().saturating_sub(count));
    let all: BTreeSet<_> = slots
        .iter()
        .flat_map(|(_, bars)| bars)
        .map(|bar| &bar.0)
        .collect();
    let keys: Vec<_> = all.iter().copied().take(MOST_SERIES).collect();
    let instants: Vec<_> = slots.iter().map(|(end, _)| *end).collect();
    let slot = |((date, end), (_, bars)): (_, &(_, Vec<Keyed>))| {
        let bar = |(key, value, is_open): &Keyed| {
            Some(Bar {
                series: keys.binary_search(&key).ok()?,
                value: value.clone(),
                is_open: *is_open,
            })
        };
        let mut bars: Vec<_> = bars.iter().filter_map(bar).collect();
        bars.sort_by_key(|bar| bar.series);
        Slot { date, end, bars }
    };
    Ok(Arranged {
        slots: labels
            .of(&instants)?
            .into_iter()
            .zip(&slots)
            .map(slot)
            .collect(),
        series: keys
            .iter()
            .filter(|key| !key.is_empty())
            .map(|key| name(key))
            .collect(),
        left_out: all.len() - keys.len(),
    })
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

fn name(key: &[Value]) -> String {
    let part = |value: &Value| match value.to_string() {
        _ if value.is_null() => "NULL".to_owned(),
        text if text.trim().is_empty() => value.quoted(),
        text => text,
    };
    printable(&key.iter().map(part).collect::<Vec<_>>().join(" / "))
}
