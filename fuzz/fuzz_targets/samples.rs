//! A plan for each kind of window, rows to run it over, and changes to the bytes that it stores.

use windrow_core::Value;
use windrow_core::model::Plan;
use windrow_core::standalone::plan_of;

const WINDOWS: [&str; 12] = [
    r#"{"type": "boundary", "field": "flag", "contiguous": true}"#,
    r#"{"type": "cumulative", "size": 60, "step": 20}"#,
    r#"{"type": "tumbling", "size": 21, "closed": "right"}"#,
    r#"{"type": "boundary", "field": "flag"}"#,
    r#"{"type": "boundary", "field": "flag", "marks": "start"}"#,
    r#"{"type": "change", "fields": ["key"]}"#,
    r#"{"type": "span", "opens": "not_flag", "min_duration": 5}"#,
    r#"{"type": "session", "gap": 15}"#,
    r#"{"type": "count", "size": 5, "slide": 2}"#,
    r#"{"type": "tumbling", "size": 30, "emit_empty": "until_now"}"#,
    r#"{"type": "sliding", "size": 50, "slide": 20}"#,
    r#"{"type": "sliding", "size": "2 months", "slide": "1 month", "emit_empty": true}"#,
];
const FIELDS: [&str; 7] = [
    r#"{"function": "quantile_disc", "from_field": "x", "to_field": "a", "method": "hold", "q": 0.5},
       {"function": "min", "from_field": "x", "to_field": "b", "method": "linear"},
       {"function": "first", "from_field": "x", "to_field": "c", "method": "hold"},
       {"function": "coverage", "from_field": "x", "to_field": "d"}"#,
    r#"{"function": "last", "from_field": "key", "to_field": "a", "by": "x"},
       {"function": "mode", "from_field": "x", "to_field": "b"},
       {"function": "increase", "from_field": "x", "to_field": "c", "weight_field": "key", "tolerance": 0.3}"#,
    r#"{"function": "increase", "from_field": "x", "to_field": "a", "on_drop": "confirm", "spread": true, "rollover": 2},
       {"function": "var_pop", "from_field": "x", "to_field": "b", "method": "linear"},
       {"function": "transitions", "from_field": "x", "to_field": "c"}"#,
    r#"{"function": "slope", "from_field": "x", "to_field": "a"},
       {"function": "histogram", "from_field": "x", "to_field": "b", "low": 0, "high": 1, "bins": 2},
       {"function": "approx_quantile", "from_field": "x", "to_field": "c", "q": 0.5}"#,
    r#"{"function": "mean", "from_field": "x", "to_field": "a", "group_by": "key"},
       {"function": "last", "from_field": "x", "to_field": "b"}, {"function": "duration", "to_field": "c"}"#,
    r#"{"function": "time_weighted_mean", "from_field": "x", "to_field": "a", "method": "linear", "max_gap": 40},
       {"function": "increase", "from_field": "x", "to_field": "b"}"#,
    r#"{"function": "time_in_state", "from_field": "x", "to_field": "a"},
       {"function": "integral", "from_field": "x", "to_field": "b", "group_by": "key"}"#,
];

thread_local! {
    pub static PLANS: Vec<Plan> = WINDOWS.iter().flat_map(|window| FIELDS.map(|fields| plan(window, fields))).collect();
}

fn plan(window: &str, fields: &str) -> Plan {
    let config = format!(
        r#"{{"time_field": "time", "events": {{}}, "window": {window}, "fields": [{fields}]}}"#
    );
    plan_of(&config).unwrap()
}

pub fn cell(input: &str, row: i64) -> Value {
    match input {
        // Some rows tie, and some follow a gap.
        "time" => (row * 2 / 3 * 7 + row / 6 * 20).into(),
        "flag" => Value::Bool(row % 5 == 4),
        "not_flag" => Value::Bool(row % 5 != 4),
        "key" => (row / 4 % 2).into(),
        "distinct" => (row as f64).sqrt().into(),
        _ => (row % 7 < 4).then_some((row % 5) as f64 / 4.0).into(),
    }
}

/// Each has a place, a length, and the bytes to put there instead.
pub type Changes = Vec<(u16, u8, Vec<u8>)>;

pub fn changed(mut bytes: Vec<u8>, changes: Changes) -> Vec<u8> {
    for (at, length, patch) in changes {
        let start = usize::from(at) % (bytes.len() + 1);
        let end = bytes.len().min(start + usize::from(length % 12));
        bytes.splice(start..end, patch);
    }
    bytes
}
