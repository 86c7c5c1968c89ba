//! Which changes of its config a stream can take once it has a horizon.

use serde_json::Value as Json;

use crate::config::{Config, EmptyWindows, Function, PREVIOUS, Windowing};
use crate::stream::Stream;
use crate::stream::compute::{Jobs, Runner};
use crate::{Error, Result};

/// The keys that change nothing in a checkpoint.
const OUTWARD_KEYS: [&str; 16] = [
    "outputs",
    "having",
    "description",
    "emit_window",
    "on_record_error",
    "max_out_of_orderness",
    "watermark_interval",
    "allowed_lateness",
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
    Error::invalid(message)
        .with_hint("Create another stream for it, and keep this one for the past.")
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
    let _loan = stream.store().lend_tables()?;
    for (key, job) in jobs {
        Runner::of(&stream.store(), &key, job.from)?.finish(horizon, &mut |segment| {
            stream
                .store()
                .each_window(segment, |window| match window.is_complete(horizon) {
                    true => Ok(()),
                    false => Err(needs_the_past("a window is open across it")),
                })
        })?;
    }
    Ok(())
}
