//! Has the engine check a piece of a config's SQL, and puts its refusal in the config's terms.

use crate::base::sql::Identifier;
use crate::config::Term;
use crate::host::Host;
use crate::{Error, Result};

/// Checks a query whose `WHERE` holds a term's SQL. That clause refuses the aggregates, window
/// functions and sets that a select list would take. `strangers` are its names that are no field.
pub fn check(
    host: &dyn Host,
    term: &Term,
    query: &str,
    strangers: &[&Identifier],
    no_such_name: impl Fn(&str) -> Error,
) -> Result<()> {
    if let Some(name) = misread_as_text(strangers).filter(|_| host.is_dynamically_typed()) {
        return Err(term.locate(no_such_name(name)));
    }
    let explained = |error| match missing_column(&error, strangers) {
        Some(name) => no_such_name(name),
        None => without_where(error),
    };
    (host.describe(query).map(drop)).map_err(|error| term.locate(explained(error)))
}

/// A name in double quotes that SQLite would take for text, as it is no column.
fn misread_as_text<'a>(strangers: &[&'a Identifier]) -> Option<&'a str> {
    let has_subquery = strangers.iter().any(|word| word.is_keyword("select"));
    let quoted = strangers.iter().find(|name| name.quoted)?;
    (!has_subquery).then_some(&quoted.name)
}

/// The identifier that an engine's error says is no column.
fn missing_column<'a>(error: &Error, strangers: &[&'a Identifier]) -> Option<&'a str> {
    let message = error.message().to_lowercase();
    let is_named = |name: &&str| {
        let name = name.to_lowercase();
        message.ends_with(&format!("column: {name}"))
            || message.starts_with(&format!("column \"{name}\""))
    };
    (strangers.iter().map(|name| name.name.as_str())).find(is_named)
}

/// The user wrote no `WHERE`, so no message should speak of one.
fn without_where(error: Error) -> Error {
    let starts = |starts: &[&str]| {
        starts
            .iter()
            .any(|start| error.message().starts_with(start))
    };
    let (what, hint) = if starts(&["aggregate functions are not", "misuse of aggregate"]) {
        (
            "an aggregate",
            "Make it an entry of \"fields\", as in {\"function\": \"max\", \"from_field\": \"x\", \"to_field\": \"peak\"}.",
        )
    } else if starts(&["window function", "misuse of window function"]) {
        (
            "a window function",
            "Compute it in an SQL view, and make that the source of a view.",
        )
    } else if starts(&["set-returning functions are not"]) {
        (
            "a function that gives several rows",
            "Call it in an SQL view, and make that the source of a view.",
        )
    } else if let Some(rest) = error.message().strip_prefix("argument of WHERE") {
        return Error::new(error.kind(), format!("a condition{rest}"))
            .with_hint("Write a comparison, such as x <> 0.");
    } else {
        return error;
    };
    let message = format!("this SQL sees one row at a time, so it cannot hold {what}");
    Error::new(error.kind(), message).with_hint(hint)
}
