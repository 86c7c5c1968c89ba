//! Reads just enough of a config's SQL to keep it inside its brackets and to find the names in it.
//!
//! What the two engines would cut into tokens differently is refused, so that the text cannot be
//! one expression here and something else there.

use super::tokens::{Kind, Quotes, Token, tokens};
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
    if sql.trim().is_empty() {
        return Err(refusal("it is empty"));
    }
    if sql.contains('\0') {
        return Err(refusal("it has a zero byte"));
    }
    let tokens: Vec<_> = tokens(sql, Quotes::Standard).collect();
    let (mut found, mut brackets, mut open_squares) = (Vec::new(), Vec::new(), 0);
    for (at, token) in tokens.iter().enumerate() {
        let next = tokens.get(at + 1);
        check_portable(token, next, open_squares > 0)?;
        open_squares += i32::from(token.is("[")) - i32::from(token.is("]"));
        match token.text {
            "(" | "[" => brackets.push(token.text),
            ")" | "]" => match (brackets.pop(), token.text) {
                (Some("("), ")") | (Some("["), "]") => {}
                _ => return Err(refusal("it closes a bracket that is not open")),
            },
            "," if brackets.is_empty() => return Err(refusal("it is a list")),
            ";" => return Err(refusal("it has a semicolon")),
            _ => found.extend(token.name().map(|name| Identifier {
                name: name.to_owned(),
                quoted: token.kind != Kind::Word,
                called: next.is_some_and(|next| next.is("(")),
            })),
        }
    }
    match brackets.is_empty() {
        true => Ok(found),
        false => Err(refusal("it leaves a bracket open")),
    }
}

/// Fails unless both engines end a token at the same place. SQLite reads square brackets as quotes
/// around a name, which end at the first `]`.
fn check_portable(token: &Token, next: Option<&Token>, in_square_brackets: bool) -> Result<()> {
    let text = token.text;
    let is_before_text =
        next.is_some_and(|next| next.start == token.end() && next.text.starts_with('\''));
    let why = match token.kind {
        Kind::Unclosed if text.starts_with("/*") => "it has a comment that is nested or left open",
        Kind::Unclosed => "it leaves a quote open",
        Kind::Comment if in_square_brackets => "it has a comment in square brackets",
        Kind::Comment if text.starts_with("/*") && text[2..].contains("/*") => {
            "it has a comment that is nested or left open"
        }
        Kind::Comment if text.starts_with("--") && text.trim_end_matches('\r').contains('\r') => {
            "it has a control character in a comment"
        }
        Kind::Text(_) | Kind::Name(_) if in_square_brackets && text.contains(']') => {
            "it has a quoted ] in square brackets"
        }
        Kind::Word | Kind::Number
            if is_before_text && matches!(text.rsplit('.').next(), Some("e" | "E")) =>
        {
            "it has an E'...' string"
        }
        Kind::Symbol if text == "$" => "it has a $ outside quotes",
        Kind::Symbol if text == "`" => "it has a ` outside quotes",
        _ => return Ok(()),
    };
    Err(refusal(why))
}

fn refusal(why: &str) -> Error {
    Error::invalid(format!("this is not one SQL expression: {why}"))
        .with_hint("Write one expression, with 'text' in single and \"names\" in double quotes.")
}
