//! A real checkpoint of each kind of window, changed in a few places, and then run on.

#![no_main]

mod no_host;

use libfuzzer_sys::fuzz_target;
use windrow_core::Value;
use windrow_core::fuzzing::{plan_of, resume};
use windrow_core::plan::Plan;

use no_host::NoHost;

const WINDOWS: [&str; 9] = [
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
const FIELDS: [&str; 3] = [
    r#"{"function": "mean", "from_field": "x", "to_field": "a", "group_by": "key"},
       {"function": "last", "from_field": "x", "to_field": "b"}, {"function": "duration", "to_field": "c"}"#,
    r#"{"function": "time_weighted_mean", "from_field": "x", "to_field": "a", "method": "linear", "max_gap": 40},
       {"function": "increase", "from_field": "x", "to_field": "b"}"#,
    r#"{"function": "time_in_state", "from_field": "x", "to_field": "a"},
       {"function": "integral", "from_field": "x", "to_field": "b", "group_by": "key"}"#,
];

thread_local! {
    static PLANS: Vec<Plan> = WINDOWS.iter().flat_map(|window| FIELDS.map(|fields| plan(window, fields))).collect();
}

fn plan(window: &str, fields: &str) -> Plan {
    let config = format!(
        r#"{{"time_field": "time", "events": {{}}, "window": {window}, "fields": [{fields}]}}"#
    );
    plan_of(&config).unwrap()
}

fn cell(input: &str, row: i64) -> Value {
    match input {
        // Some rows tie, and some follow a gap.
        "time" => (row * 2 / 3 * 7 + row / 6 * 20).into(),
        "flag" => Value::Bool(row % 5 == 4),
        "not_flag" => Value::Bool(row % 5 != 4),
        "key" => (row / 4 % 2).into(),
        _ => (row % 7 < 4).then_some((row % 5) as f64 / 4.0).into(),
    }
}

fuzz_target!(|input: (u8, u8, Vec<(u8, u8, Vec<u8>)>)| {
    let (choice, rows, changes) = input;
    let rows = i64::from(rows % 16);
    PLANS.with(|plans| {
        let plan = &plans[usize::from(choice) % plans.len()];
        let mut checkpoint = resume(&NoHost, plan, &[], 0..rows, cell).unwrap();
        for (at, length, patch) in changes {
            let start = usize::from(at).min(checkpoint.len());
            let end = checkpoint.len().min(start + usize::from(length % 12));
            checkpoint.splice(start..end, patch);
        }
        _ = resume(&NoHost, plan, &checkpoint, rows..rows + 8, cell);
    });
});
