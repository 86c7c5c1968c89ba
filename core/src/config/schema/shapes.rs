//! The pieces of a schema, each for one way in which the parser reads a value.

use serde_json::{Map, Value as Json, json};

/// A key's shape and its description.
pub type Entry = (Json, &'static str);

pub fn undescribed(key: &str) -> ! {
    panic!("the key \"{key}\" has no entry in config/schema")
}

pub fn merged(mut first: Json, second: Json) -> Json {
    if let (Json::Object(members), Json::Object(more)) = (&mut first, second) {
        members.extend(more);
    }
    first
}

pub fn text() -> Json {
    json!({"type": "string"})
}

pub fn flag() -> Json {
    json!({"type": "boolean"})
}

pub fn count() -> Json {
    json!({"type": "integer", "minimum": 1})
}

pub fn scalar() -> Json {
    json!({"type": ["string", "number"]})
}

pub fn sql() -> Json {
    json!({"type": ["string", "number", "boolean"]})
}

pub fn duration() -> Json {
    json!({"type": ["string", "number"], "minimum": 0, "examples": ["30 seconds", "15 minutes", "1 hour"]})
}

pub fn array(items: Json) -> Json {
    json!({"type": "array", "items": items})
}

/// Text alone stands for an array of one.
pub fn list(items: Json) -> Json {
    json!({"type": ["array", "string"], "items": items})
}

/// An object whose keys the user chooses.
pub fn map(values: Json) -> Json {
    json!({"type": "object", "additionalProperties": or_null(values)})
}

pub fn either(first: Json, second: Json) -> Json {
    json!({"anyOf": [first, second]})
}

pub fn choice<T>(choices: &[(&str, T)]) -> Json {
    words(&choices.iter().map(|(word, _)| *word).collect::<Vec<_>>())
}

/// An editor offers the list, and the pattern lets any letter case pass.
pub fn words(words: &[&str]) -> Json {
    either(json!({"enum": words}), in_any_case(words))
}

fn in_any_case(words: &[&str]) -> Json {
    let class = |letter: char| match letter {
        'a'..='z' => format!("[{letter}{}]", letter.to_ascii_uppercase()),
        _ => format!("[{letter}]"),
    };
    let patterns: Vec<String> =
        (words.iter().map(|word| word.chars().map(class).collect())).collect();
    json!({"type": "string", "pattern": format!("^({})$", patterns.join("|"))})
}

pub fn or_null(mut shape: Json) -> Json {
    if let Some(options) = shape.get_mut("anyOf").and_then(Json::as_array_mut) {
        options.push(json!({"type": "null"}));
        return shape;
    }
    match &mut shape["type"] {
        Json::Array(types) => types.push("null".into()),
        one => *one = json!([one, "null"]),
    }
    shape
}

/// `null` counts as absent.
pub fn property((shape, description): Entry, is_required: bool) -> Json {
    let shape = if is_required { shape } else { or_null(shape) };
    merged(json!({"description": description}), shape)
}

/// An object with just these keys.
pub fn object(keys: &[&str], required: &[&str], entry: impl Fn(&str) -> Entry) -> Json {
    let properties = (keys.iter()).map(|key| (*key, property(entry(key), required.contains(key))));
    merged(json!({"type": "object"}), only(properties, required))
}

pub fn only<'a>(properties: impl Iterator<Item = (&'a str, Json)>, required: &[&str]) -> Json {
    let properties: Map<_, _> = (properties.map(|(key, shape)| (key.to_owned(), shape))).collect();
    json!({"properties": properties, "required": required, "additionalProperties": false})
}

/// Holds where a key is there and not `null`.
pub fn given(key: &str) -> Json {
    json!({"required": [key], "properties": {key: {"not": {"type": "null"}}}})
}

/// Applies `then` where a key is one of these words.
pub fn case(key: &str, words: &[&str], then: Json) -> Json {
    json!({"if": {"required": [key], "properties": {key: in_any_case(words)}}, "then": then})
}

pub fn reference(name: &str) -> Json {
    json!({"$ref": format!("#/definitions/{name}")})
}
