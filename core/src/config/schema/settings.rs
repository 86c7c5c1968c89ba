//! The config's own keys, and those of its smaller objects.

use serde_json::{Value as Json, json};

use super::super::signals::{HOLD_UNTIL, SIGNAL_KEYS, TAGS_KEYS};
use super::super::{DECIMALS, EMITS, FIELD_TYPES, MOST_FIELDS, ON_ERRORS, RIGHTS};
use super::super::{derived, events, lateness, tables, zones};
use super::shapes::*;
use super::{fields, windows};

#[rustfmt::skip]
pub fn setting(key: &str) -> Entry {
    match key {
        "$schema" => (text(), "Where an editor finds this schema. Windrow does not read it."),
        "description" => (text(), "Free text."),
        "fields" => (field_list(), "What is computed for each window."),
        "outputs" => (outputs(), "Further columns, made by SQL from a window's fields."),
        "having" => (sql(), "SQL over a window's results: which windows to keep."),
        "boundary_field" => (text(), "The field that flags each cycle's last row. Give either this or window."),
        "window" => (windows::window(), "How rows are cut into windows. Give either this or boundary_field."),
        "partition_by" => (list(text()), "Fields whose values have windows of their own, such as the machine."),
        "time_field" => (text(), "The field with each row's time or number. By default, timestamp. null means the time of arrival."),
        "order_by" => (list(text()), "Fields that order rows of the same time."),
        "emit_window" => (choice(&EMITS), "Open windows too (the default), or only closed ones."),
        "time_zone" => (time_zone(), "The zone of the grid, such as Europe/Berlin, or a field with each partition's. By default, input_zone."),
        "input_zone" => (text(), "The zone in which times without one are read and written. By default, UTC."),
        "time_format" => (text(), "iso, unix, unix_ms, unix_us, julian, or a pattern such as %d/%m/%Y %H:%M."),
        "field_types" => (map(choice(&FIELD_TYPES)), "Whether each of these fields holds numbers or text, where the data should not decide."),
        "decimal" => (choice(&DECIMALS), "The decimal mark of numbers in text. By default, the point."),
        "missing" => (either(marks(), map(marks())), "The marks that stand for no value, such as -9999: for all columns, or by field."),
        "lookups" => (map(object(&tables::LOOKUP_KEYS, &["table"], table_key)), "Small tables, by name. Their columns are fields too, as name.column."),
        "computed" => (map(sql()), "Further fields, each as SQL over the row."),
        "tags" => (object(&TAGS_KEYS, &["field"], signal_key), "For a table with a row for each sample: where its tag and value are, and the defaults of all signals."),
        "signals" => (signals(), "Values that last from one sample to the next, by name. Each is a tag or an object."),
        "hold_until" => (choice(&HOLD_UNTIL), "Signals hold to the partition's last row (the default), or to the watermark."),
        "filter" => (sql(), "SQL condition. Other rows are passed over as if absent."),
        "required_fields" => (list(text()), "A row is bad if one of these fields is NULL."),
        "preconditions" => (list(sql()), "A row is bad unless each of these SQL conditions is true."),
        "on_record_error" => (choice(&ON_ERRORS), "A bad row fails the query (the default), is left out, or is left out and listed."),
        "max_out_of_orderness" => (duration(), "How long a window waits for stragglers before it is complete."),
        "watermark_interval" => (duration(), "The step in which the watermark moves."),
        "allowed_lateness" => (duration(), "How far behind the watermark results are still corrected. By default, without limit."),
        "lateness_of" => (choice(&lateness::LATENESS_OF), "A row is too late once it is behind the horizon (the default), or once all its windows are."),
        "keep_log" => (duration(), "How long a stream keeps changes, rejects and events. By default, 7 days."),
        "refresh_every" => (duration(), "A stream refreshes by itself this often."),
        "advance_when_idle" => (duration(), "With refresh_every: the stream advances once its source has been silent this long."),
        "live" => (flag(), "Gives a stream the view <name>_live, which includes rows that no refresh has taken yet."),
        "rights" => (choice(&RIGHTS), "Whose rights a view reads its source with. By default, the reader's."),
        "events" => (object(&events::KEYS, &[], events_key), "Has a stream write events for its windows."),
        "alerts" => (array(object(&events::ALERT_KEYS, &events::ALERT_KEYS, alert_key)), "Events for when a condition on a window's results becomes true."),
        "windows_to_remember" => (count(), "How many windows a chart shows. By default, 12."),
        _ => undescribed(key),
    }
}

fn field_list() -> Json {
    let length = json!({"minItems": 1, "maxItems": MOST_FIELDS});
    merged(array(fields::field()), length)
}

fn marks() -> Json {
    either(array(scalar()), scalar())
}

fn time_zone() -> Json {
    let entry = |key: &str| match key {
        "field" => (text(), "The field that holds each partition's zone."),
        _ => undescribed(key),
    };
    either(text(), object(&zones::ZONE_KEYS, &["field"], entry))
}

fn outputs() -> Json {
    let named = object(derived::NAMED_KEYS, &["expression"], output_key);
    let listed = object(&derived::KEYS, &["to_field", "expression"], output_key);
    either(map(either(sql(), named)), array(listed))
}

fn output_key(key: &str) -> Entry {
    match key {
        "to_field" => (text(), "The name of its column."),
        "expression" => (sql(), "SQL over the window's fields and other outputs."),
        "title" => (text(), "The heading of its chart."),
        "hidden" => (flag(), "true gives it no column."),
        _ => undescribed(key),
    }
}

/// A key of a lookup or a calendar.
#[rustfmt::skip]
pub fn table_key(key: &str) -> Entry {
    match key {
        "table" => (text(), "The table, written as in SQL."),
        "on" => (map(text()), "Each of its columns that must be equal to a field, with that field."),
        "from" => (text(), "Its column with the time at which an entry starts."),
        "until" => (text(), "Its column with the time at which an entry ends. Without it, an entry lasts to the next."),
        "input_zone" => (text(), "The zone of those times, where they name none. By default, the config's input_zone."),
        _ => undescribed(key),
    }
}

fn tags() -> Json {
    either(scalar(), merged(array(scalar()), json!({"minItems": 1})))
}

fn signals() -> Json {
    let signal = either(tags(), object(&SIGNAL_KEYS, &[], signal_key));
    merged(map(signal), json!({"minProperties": 1}))
}

#[rustfmt::skip]
fn signal_key(key: &str) -> Entry {
    match key {
        "field" => (text(), "The field that holds each row's tag."),
        "tag" => (tags(), "The rows with this tag, or one of these, are its samples. By default, the signal's name."),
        "when" => (sql(), "SQL that a sample must meet too."),
        "value" => (sql(), "A sample's value: a field, or SQL."),
        "good" => (sql(), "SQL. After a sample that fails it, the signal is unknown."),
        "max_hold" => (duration(), "The signal is unknown from this long after its latest sample."),
        "min_duration" => (either(duration(), map(duration())), "A value counts only if it lasts this long: for all values, or by value."),
        _ => undescribed(key),
    }
}

#[rustfmt::skip]
fn events_key(key: &str) -> Entry {
    match key {
        "per_aggregator" => (flag(), "One event for each field and output. By default, true."),
        "all_aggregators" => (flag(), "One event for all of them together. By default, false."),
        "text" => (flag(), "false makes each body a jsonb in PostgreSQL."),
        _ => undescribed(key),
    }
}

fn alert_key(key: &str) -> Entry {
    match key {
        "name" => (text(), "The name in the event's body."),
        "when" => (sql(), "SQL condition on the output's columns."),
        _ => undescribed(key),
    }
}
