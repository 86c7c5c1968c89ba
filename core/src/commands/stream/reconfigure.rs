//! Which changes of its config a stream can take once it has a horizon, or is frozen.

use serde_json::Value as Json;

use crate::config::{Config, EmptyWindows, Function, PREVIOUS, Windowing};
use crate::model::Slot;
use crate::stream::Stream;
use crate::stream::compute::{Jobs, Runner};
use crate::{Error, Result, Value};

/// The keys that change nothing in a checkpoint.
const OUTWARD_KEYS: [&str; 18] = [
    "outputs",
    "having",
    "$schema",
    "description",
    "emit_window",
    "on_record_error",
    "max_out_of_orderness",
    "watermark_interval",
    "allowed_lateness",
    "lateness_of",
    "keep_log",
    "refresh_every",
    "advance_when_idle",
    "live",
    "rights",
    "events",
    "alerts",
    "windows_to_remember",
];
/// The keys that say which partition and time a row has.
const PLACING_KEYS: [&str; 4] = ["partition_by", "time_field", "time_format", "input_zone"];

/// Those that say which windows it is in.
const CUTTING_KEYS: [&str; 3] = ["window", "boundary_field", "time_zone"];
/// Any other key may change what a field's input means. These give names, and may gain new ones.
const NAMING_KEYS: [&str; 3] = ["computed", "lookups", "signals"];

pub fn has_same_checkpoints(old: &Config, new: &Config) -> bool {
    let inward = |config: &Config| {
        let mut json = config.json.clone();
        for key in OUTWARD_KEYS {
            json[key] = Json::Null;
        }
        for field in json["fields"].as_array_mut().into_iter().flatten() {
            field["title"] = Json::Null;
        }
        json
    };
    inward(old) == inward(new) && old.derivation.dotted_names() == new.derivation.dotted_names()
}

pub fn needs_the_past(why: &str) -> Error {
    let message = format!("the new config would need rows from before the horizon: {why}");
    Error::invalid(message).with_hint(
        "Call wr_reset with it, which starts again from the rows that the source holds. If that is \
         refused too, create another stream, and keep this one for the past.",
    )
}

/// Fails unless a config can start afresh at the horizon, with no window across it.
pub(super) fn check_at_rest(stream: &Stream, new: &Config, jobs: Jobs) -> Result<()> {
    let (old, horizon) = (&stream.plan.config, stream.progress.horizon);
    let is_same = |key: &str| old.json[key] == new.json[key];
    if let Some(key) = PLACING_KEYS.into_iter().find(|key| !is_same(key)) {
        return Err(needs_the_past(&format!("\"{key}\" has changed")));
    }
    if (new.derivation.dotted_names().iter()).any(|[table, _]| table == PREVIOUS) {
        return Err(needs_the_past("its outputs read the window before"));
    }
    let looks_back = match &new.window {
        Windowing::Calendar { empty } if *empty != EmptyWindows::Never => true,
        Windowing::Time { empty, .. } if *empty != EmptyWindows::Never => true,
        Windowing::Time { .. } if new.zone_field.is_some() => true,
        Windowing::Time { hops, .. } => {
            let first = horizon - new.window.lag();
            hops.first_ending_after(first).start < first
        }
        Windowing::Count { size, slide } if size != slide => true,
        _ => !is_same("window") || !is_same("boundary_field"),
    };
    if looks_back
        || new
            .fields
            .iter()
            .any(|field| matches!(field.function, Function::Measure(_)))
    {
        return Err(needs_the_past(
            "its windows or measures reach back across it",
        ));
    }
    match is_open_across(stream, horizon, &jobs)? {
        true => Err(needs_the_past("a window is open across it")),
        false => Ok(()),
    }
}

/// Whether any of the checkpoints at a time has a window that later rows may change.
fn is_open_across(stream: &Stream, time: i64, jobs: &Jobs) -> Result<bool> {
    let (store, mut is_open) = (stream.store(), false);
    let _loan = store.lend_tables()?;
    for (key, job) in jobs {
        Runner::of(&store, key, job.from.clone())?.finish(time, &mut |segment| {
            store.each_window(segment, |window| {
                is_open |= !window.is_complete(time);
                Ok(())
            })
        })?;
    }
    Ok(is_open)
}

/// A field's entries in a config, less what only shows it.
fn field_json(config: &Config, name: &str) -> Vec<Json> {
    let entries = config.json["fields"].as_array().into_iter().flatten();
    let bare = |entry: &Json| {
        let mut entry = entry.clone();
        (entry["title"], entry["hidden"]) = (Json::Null, Json::Null);
        entry
    };
    (entries.filter(|entry| entry["to_field"] == name).map(bare)).collect()
}

/// The first key by which an input may mean something else.
fn redefining_key<'a>(stream: &'a Stream, new: &'a Config) -> Option<&'a str> {
    let (old, new) = (&stream.plan.config.json, &new.json);
    let members = |json: &'a Json| json.as_object().into_iter().flatten();
    let hides_column = |name: &str| stream.tables.triggers.uses(name);
    let others = [&OUTWARD_KEYS[..], &PLACING_KEYS, &CUTTING_KEYS, &["fields"]].concat();
    let keys = members(old)
        .chain(members(new))
        .map(|(key, _)| key.as_str());
    keys.filter(|key| !others.contains(key)).find(|key| {
        let (old, new) = (&old[key], &new[key]);
        match NAMING_KEYS.contains(key) && !old.is_array() && !new.is_array() {
            true => {
                members(old).any(|(name, was)| new[name] != *was)
                    || members(new).any(|(name, _)| old.get(name).is_none() && hides_column(name))
            }
            false => old != new,
        }
    })
}

/// The old place of each field that is the same in a new config, unless all their inputs may have changed.
pub(super) fn carried_fields(stream: &Stream, new: &Config) -> Option<Vec<Option<usize>>> {
    let old = &stream.plan.config;
    let place = |name: &String| {
        let place = old.fields.iter().position(|field| field.to_field == *name);
        place.filter(|_| field_json(old, name) == field_json(new, name))
    };
    let places = new.fields.iter().map(|field| place(&field.to_field));
    redefining_key(stream, new)
        .is_none()
        .then(|| places.collect())
}

/// Says whether a reset to a config goes on from the anchors. It does not where it changes the windows,
/// and there is no frozen one to keep.
pub(super) fn check_frozen_can_stay(stream: &Stream, new: &Config, anchors: &Jobs) -> Result<bool> {
    let (old, store, frozen) = (&stream.plan.config, stream.store(), stream.progress.frozen);
    let refusal = |what: String, hint: &str| {
        let message = format!(
            "{what}: a purge or a freeze has made the rows before {} UTC final",
            Value::Instant(frozen)
        );
        Err(Error::invalid(message).with_hint(hint))
    };
    let mut keys = PLACING_KEYS.into_iter().chain(CUTTING_KEYS);
    if let Some(key) = keys.find(|key| old.json[key] != new.json[key]) {
        let mut has_frozen = false;
        store.each_output_row(frozen, |row, is_final| {
            has_frozen |= is_final
                || store
                    .time_in(&row, Slot::Start)?
                    .is_some_and(|start| start < frozen);
            Ok(())
        })?;
        return match has_frozen || is_open_across(stream, frozen, anchors)? {
            true => refusal(
                format!("\"{key}\" cannot change while it has frozen windows"),
                "Create another stream for the new config, and keep this one for the past.",
            ),
            false => Ok(false),
        };
    }
    let names = old.fields.iter().map(|field| &field.to_field);
    let mut changed = names.filter(|name| {
        let now = field_json(new, name);
        !now.is_empty() && now != field_json(old, name)
    });
    let key = redefining_key(stream, new).map(|key| format!("\"{key}\""));
    match key.or_else(|| changed.next().map(|name| format!("the field \"{name}\""))) {
        Some(what) if is_open_across(stream, frozen, anchors)? => refusal(
            format!("{what} cannot change while a window is open across the frozen time"),
            "Leave what is there as it is, and add the new field, signal or lookup under a new name.",
        ),
        _ => Ok(true),
    }
}
