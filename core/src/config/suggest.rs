//! Hints for a name that is not known.

use crate::base::sql;
use crate::{Error, Value};

/// No name is compared beyond so many characters.
const LONGEST: usize = 64;
/// A shorter part of a name says nothing about it.
const SHORTEST_PART: usize = 3;

/// Names in quotes, parted by commas.
pub fn listed(names: &[&str]) -> String {
    sql::list(names.iter().map(|name| Value::from(*name).quoted()))
}

/// The error for a name that is none of `valid`. It suggests a near one, or else lists them all.
pub fn unknown<'a>(what: &str, name: &str, valid: impl IntoIterator<Item = &'a str>) -> Error {
    let valid: Vec<_> = valid.into_iter().collect();
    let error = Error::invalid(format!("unknown {what} {}", Value::from(name).quoted()));
    let error = error.with_hint(format!("The {what}s here are {}.", listed(&valid)));
    suggest(error, name, valid)
}

/// Gives an error the hint of the name among `valid` that is nearest to `name`, if any is near.
pub fn suggest<'a>(error: Error, name: &str, valid: impl IntoIterator<Item = &'a str>) -> Error {
    let folded = |text: &str| {
        text.chars()
            .take(LONGEST)
            .collect::<String>()
            .to_lowercase()
    };
    let name = folded(name);
    let near =
        (valid.into_iter()).filter_map(|other| Some((distance(&name, &folded(other))?, other)));
    match near.min_by_key(|(distance, _)| *distance) {
        Some((_, nearest)) => {
            error.with_hint(format!("Did you mean {}?", Value::from(nearest).quoted()))
        }
        None => error,
    }
}

/// The edits between two names, if one may be a slip for the other, its start or one of its words.
fn distance(name: &str, other: &str) -> Option<usize> {
    let edits = strsim::damerau_levenshtein(name, other);
    let [length, other_length] = [name, other].map(|name| name.chars().count());
    let is_slip = edits <= (length / 3).max(1) && edits < length.max(other_length);
    let is_part = |part: &str, whole: &str| {
        let mut words = whole.split(|c: char| !c.is_alphanumeric());
        part.len() >= SHORTEST_PART && (whole.starts_with(part) || words.any(|word| word == part))
    };
    (is_slip || is_part(name, other) || is_part(other, name)).then_some(edits)
}
