//! Any text as a config, and as one of its SQL expressions.

#![no_main]

use libfuzzer_sys::fuzz_target;
use windrow_core::config::Config;
use windrow_core::define::fuzzing;

fuzz_target!(|text: &str| {
    _ = fuzzing::rewrite(text);
    if let Ok(config) = Config::parse(text) {
        Config::parse(&config.json.to_string()).expect("a stored config reads back");
    }
});
