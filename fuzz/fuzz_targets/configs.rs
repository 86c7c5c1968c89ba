//! Any text as a config, as one of its SQL expressions, and as all other JSON that is read: a stored
//! definition, a list of marks, a chart's options and a request to a shard.

#![no_main]

use libfuzzer_sys::fuzz_target;
use windrow_core::base::missing::MissingMarks;
use windrow_core::commands::chart::FuzzedOptions;
use windrow_core::commands::shards::FuzzedRequest;
use windrow_core::config::Config;
use windrow_core::define::fuzzing;
use windrow_core::model::{Definition, Plan};
use windrow_core::standalone::plan_of;

const CHARTED: &str = r#"{"partition_by": ["machine"], "boundary_field": "done",
    "fields": [{"function": "count", "to_field": "n"}]}"#;

thread_local! {
    static PLAN: Plan = plan_of(CHARTED).unwrap();
}

fuzz_target!(|text: &str| {
    _ = fuzzing::rewrite(text);
    if let Ok(config) = Config::parse(text) {
        Config::parse(&config.json.to_string()).expect("a stored config reads back");
    }
    _ = Definition::parse(text).and_then(|definition| Plan::new(definition, ""));
    _ = MissingMarks::parse(text, true).map(|marks| marks.has(&"-9999,0".into()));
    _ = PLAN.with(|plan| FuzzedOptions::parse(plan, text));
    _ = FuzzedRequest::parse(text);
});
