//! Reads the arguments of the SQL functions that work on the database.

use crate::{Error, Result, Value};

/// The first arguments of a function, which must be text or JSON.
pub fn texts<const N: usize>(arguments: &[Value], names: [&str; N]) -> Result<[String; N]> {
    let mut texts = names.map(|_| String::new());
    for (index, name) in names.into_iter().enumerate() {
        texts[index] = match arguments.get(index) {
            None | Some(Value::Null) => return Err(Error::invalid(format!("the {name} is NULL"))),
            // As SQLite's `readfile` gives it.
            Some(Value::Bytes(bytes)) => String::from_utf8_lossy(bytes).into_owned(),
            Some(value) => value.to_string(),
        };
    }
    Ok(texts)
}

/// An argument that is text or JSON, or NULL.
pub fn optional_text(arguments: &[Value], index: usize) -> Option<String> {
    let [text] = texts(arguments.get(index..)?, [""]).ok()?;
    Some(text)
}
