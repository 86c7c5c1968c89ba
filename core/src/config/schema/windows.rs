//! The keys of each type of `window`.

use serde_json::{Value as Json, json};

use super::super::window::{CLOSED, EMIT_EMPTY, MARKS, types_and_keys};
use super::settings::table_key;
use super::shapes::*;

pub fn definitions() -> Json {
    let definition = |(kind, keys)| {
        let shape = object(keys, required(kind), |key| window_key(kind, key));
        (format!("{kind}_window"), shape)
    };
    Json::Object(types_and_keys().map(definition).collect())
}

pub fn window() -> Json {
    let kinds: Vec<_> = types_and_keys().map(|(kind, _)| kind).collect();
    let case = |kind: &&str| case("type", &[kind], reference(&format!("{kind}_window")));
    let kind = property((words(&kinds), "The type of window."), true);
    json!({
        "type": "object",
        "properties": {"type": kind},
        "required": ["type"],
        // The conditions hold for whatever is no object, as `null` is.
        "if": {"type": "object"},
        "then": {"allOf": kinds.iter().map(case).collect::<Json>()},
    })
}

fn required(kind: &str) -> &'static [&'static str] {
    match kind {
        "boundary" => &["type", "field"],
        "change" => &["type", "fields"],
        "span" => &["type", "opens"],
        "session" => &["type", "gap"],
        "cumulative" => &["type", "size", "step"],
        "calendar" => &["type", "table", "from"],
        _ => &["type", "size"],
    }
}

fn purpose(kind: &str) -> &'static str {
    match kind {
        "boundary" => "Cycles, cut at each flagged row.",
        "change" => "Runs of rows in which some fields stay the same.",
        "span" => "Stretches from a row that opens one to a row that closes it.",
        "session" => "Rows that follow each other without a long gap.",
        "count" => "A fixed number of rows.",
        "tumbling" | "rolling" => "Windows of one length that follow each other, such as hours.",
        "sliding" => "Windows of one length that overlap.",
        "cumulative" => "Windows that share a start and grow, such as the day so far.",
        "calendar" => "The entries of a table, such as shifts.",
        _ => undescribed(kind),
    }
}

#[rustfmt::skip]
fn window_key(kind: &str, key: &str) -> Entry {
    match key {
        "type" => (text(), purpose(kind)),
        "field" => (text(), "The field that flags a cycle's edge."),
        "marks" => (choice(&MARKS), "Whether a flagged row is its cycle's last (the default) or first."),
        "contiguous" => (flag(), "Starts each cycle at the end of the one before, not at its own first row."),
        "fields" => (merged(list(text()), json!({"minItems": 1})), "A change in any of these fields starts a window."),
        "opens" => (sql(), "SQL: true on a span's first row."),
        "closes" => (sql(), "SQL: true on the row that closes a span. By default, where opens is not true."),
        "include_closing" => (flag(), "Makes the closing row the span's last."),
        "min_duration" => (duration(), "A shorter span is left out."),
        "gap" => (duration(), "A longer pause between two rows ends a session."),
        "size" if kind == "count" => (count(), "The number of rows in a window."),
        "slide" if kind == "count" => (count(), "A window starts every so many rows. By default, the size."),
        "size" => (duration(), "The length of a window."),
        "slide" => (duration(), "The time between the starts of two windows. The default follows the size."),
        "step" => (duration(), "A window ends each time that this much has passed."),
        "origin" => (text(), "Where the grid counts from, such as 06:00."),
        "closed" => (choice(&CLOSED), "With right, a row on an edge belongs to the window that ends there."),
        "emit_empty" => (either(flag(), choice(&EMIT_EMPTY)), "true also emits windows without rows, between a partition's first row and its last. until_now goes on to the watermark."),
        "columns" => (list(text()), "The calendar's columns to output."),
        _ => table_key(key),
    }
}
