//! The packages ship the schema as a file, which must be what the code generates.

use std::{env, fs};

const FILE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../python/windrow/config.schema.json"
);

#[test]
fn the_schema_file_is_current() {
    let generated = format!("{:#}\n", windrow_core::config::json_schema());
    if env::var_os("WINDROW_REDRAW").is_some() {
        fs::write(FILE, &generated).unwrap();
    }
    let is_current = fs::read_to_string(FILE).unwrap() == generated;
    assert!(is_current, "the schema has changed: run `make schema`");
}
