//! Reads the little of SQLite's SQL that the catalog needs: names, literals and brackets.

use windrow_core::base::sql;
use windrow_core::{Error, Result, Value};

/// The text in the quotes that `text` starts with, and what follows them.
pub fn unquoted(text: &str) -> Option<(String, &str)> {
    match text.chars().next()? {
        '[' => {
            let (name, rest) = text[1..].split_once(']')?;
            Some((name.to_owned(), rest))
        }
        mark @ ('"' | '\'' | '`') => sql::unquoted(text, mark),
        _ => None,
    }
}

/// The parts of a name that is written as in SQL.
pub fn parts(written: &str) -> Result<(Option<String>, String)> {
    fn part(text: &str) -> Option<(String, &str)> {
        let end = text.find(|c: char| c.is_ascii_whitespace() || "\"'`[;.".contains(c));
        let (bare, rest) = text.split_at(end.unwrap_or(text.len()));
        let (name, rest) = unquoted(text).unwrap_or((bare.to_owned(), rest));
        (!name.is_empty() && !name.contains('\0')).then(|| (name, rest.trim_start()))
    }
    let parts = part(written.trim_start()).and_then(|(first, rest)| match rest.strip_prefix('.') {
        Some(rest) => part(rest.trim_start()).map(|(name, rest)| (Some(first), name, rest)),
        None => Some((None, first, rest)),
    });
    match parts {
        Some((schema, name, "")) => Ok((schema, name)),
        _ => Err(
            Error::invalid(format!("{} is not a name", Value::from(written).quoted()))
                .with_hint("Write it as in SQL, in double quotes if it needs them."),
        ),
    }
}

/// The SQL before and after the first `mark` that is outside brackets, quotes and comments.
pub fn top_level(sql: &str, mark: char) -> Option<(&str, &str)> {
    let (mut rest, mut depth) = (sql, 0);
    loop {
        let first = rest.chars().next()?;
        let after = &rest[first.len_utf8()..];
        if first == mark && depth == 0 {
            return Some((&sql[..sql.len() - rest.len()], after));
        }
        depth += i32::from(first == '(') - i32::from(first == ')');
        rest = match unquoted(rest) {
            Some((_, after)) => after,
            None if rest.starts_with("--") => rest.split_once('\n')?.1,
            None if rest.starts_with("/*") => rest[2..].split_once("*/")?.1,
            None => after,
        };
    }
}

/// SQL in lower case and without spaces, in which to look for a call.
pub fn bare(sql: &str) -> String {
    sql.to_lowercase().split_whitespace().collect()
}
