//! The config as a JSON Schema, for editors. Its keys and choices are the parser's own lists, and
//! these files add a type and a description to each.

mod fields;
mod settings;
mod shapes;
mod windows;

use serde_json::{Value as Json, json};

use shapes::{given, merged, object};

/// The JSON Schema (draft 7) of a config. What depends on the source, or on what a text such as a
/// duration or SQL says, only the parser checks.
///
/// # Panics
/// If the parser has a key that is not described here.
pub fn json_schema() -> Json {
    let heading = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Windrow config",
        "description": "How a view or stream cuts rows into windows, and what it computes for each.",
    });
    let rest = json!({
        "oneOf": [given("boundary_field"), given("window")],
        "definitions": merged(fields::definitions(), windows::definitions()),
    });
    let config = object(super::KEYS, &["fields"], settings::setting);
    merged(merged(heading, config), rest)
}
