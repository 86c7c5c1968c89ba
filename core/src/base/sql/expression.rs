//! Reads just enough of a config's SQL to keep it inside its brackets and to find the names in it.
//!
//! What the two engines would cut into tokens differently is refused, so that the text cannot be
//! one expression here and something else there.

use super::unquoted;
use crate::{Error, Result};

/// A word or quoted name that may be a column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identifier {
    /// The name without its quotes.
    pub name: String,
    /// Whether it was in double quotes.
    pub quoted: bool,
    /// Whether a bracket follows, as after a function.
    pub called: bool,
}

impl Identifier {
    /// Whether this is the given keyword.
    pub fn is_keyword(&self, keyword: &str) -> bool {
        !self.quoted && self.name.eq_ignore_ascii_case(keyword)
    }
}

/// The identifiers of an expression.
///
/// # Errors
/// If the text is not one expression.
pub fn identifiers(sql: &str) -> Result<Vec<Identifier>> {
    let mut found = Vec::new();
    let mut brackets = Vec::new();
    let mut rest = sql.trim_start();
    if rest.is_empty() {
        return Err(refusal("it is empty"));
    }
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        rest = match first {
            '\'' => quoted(rest, '\'', &brackets)?.1,
            '"' => {
                let (name, after) = quoted(rest, '"', &brackets)?;
                found.push(identifier(name, true, after));
                after
            }
            '-' if after.starts_with('-') && !brackets.contains(&'[') => line_comment(after)?,
            '/' if after.starts_with('*') && !brackets.contains(&'[') => {
                block_comment(&after[1..])?
            }
            '-' | '/' if rest.starts_with("--") || rest.starts_with("/*") => {
                return Err(refusal("it has a comment in square brackets"));
            }
            '(' | '[' => {
                brackets.push(first);
                after
            }
            ')' | ']' => match (brackets.pop(), first) {
                (Some('('), ')') | (Some('['), ']') => after,
                _ => return Err(refusal("it closes a bracket that is not open")),
            },
            ',' if brackets.is_empty() => return Err(refusal("it is a list")),
            ';' | '\0' => return Err(refusal("it has a semicolon or a zero byte")),
            '$' | '`' => return Err(refusal(&format!("it has a {first} outside quotes"))),
            _ if is_word_part(first) => {
                let end = rest.find(|c| !is_word_part(c)).unwrap_or(rest.len());
                let (word, after) = rest.split_at(end);
                if word.ends_with(['e', 'E']) && word.len() == 1 && after.starts_with('\'') {
                    return Err(refusal("it has an E'...' string"));
                }
                if !first.is_ascii_digit() {
                    found.push(identifier(word.to_owned(), false, after));
                }
                after
            }
            _ => after,
        };
    }
    match brackets.is_empty() {
        true => Ok(found),
        false => Err(refusal("it leaves a bracket open")),
    }
}

fn is_word_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii()
}

fn identifier(name: String, quoted: bool, after: &str) -> Identifier {
    Identifier {
        name,
        quoted,
        called: after.trim_start().starts_with('('),
    }
}

/// The text between the quotes that `sql` starts with, and what follows them.
fn quoted<'a>(sql: &'a str, mark: char, brackets: &[char]) -> Result<(String, &'a str)> {
    let (text, rest) = unquoted(sql, mark).ok_or_else(|| refusal("it leaves a quote open"))?;
    // SQLite reads square brackets as quotes around a name, which end at the first `]`.
    if text.contains('\0') || (brackets.contains(&'[') && text.contains(']')) {
        return Err(refusal(
            "it has a zero byte, or a quoted ] in square brackets",
        ));
    }
    Ok((text, rest))
}

fn line_comment(sql: &str) -> Result<&str> {
    let (comment, after) = sql.split_once('\n').unwrap_or((sql, ""));
    match comment.trim_end_matches('\r').contains(['\r', '\0']) {
        true => Err(refusal("it has a control character in a comment")),
        false => Ok(after),
    }
}

fn block_comment(sql: &str) -> Result<&str> {
    match sql.split_once("*/") {
        Some((inside, after)) if !format!("{inside}*").contains("/*") && !inside.contains('\0') => {
            Ok(after)
        }
        _ => Err(refusal("it has a comment that is nested or left open")),
    }
}

fn refusal(why: &str) -> Error {
    Error::invalid(format!("this is not one SQL expression: {why}"))
        .with_hint("Write one expression, with 'text' in single and \"names\" in double quotes.")
}
