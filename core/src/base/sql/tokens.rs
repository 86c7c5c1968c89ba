//! Cuts SQL into tokens. It knows no grammar and refuses nothing.

use super::unquoted;

/// What quotes a name besides double quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quotes {
    /// Nothing else, as in PostgreSQL.
    Standard,
    /// Square brackets and backticks, as in SQLite.
    Sqlite,
}

/// The kinds of token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A keyword, or a name without quotes.
    Word,
    /// A name in quotes, here without them.
    Name(String),
    /// A literal in single quotes, here without them.
    Text(String),
    /// A number, less any sign before it or in its exponent.
    Number,
    /// A comment of either style.
    Comment,
    /// Any other character.
    Symbol,
    /// All that follows a quote or comment which is left open.
    Unclosed,
}

/// A piece of SQL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    /// What it is.
    pub kind: Kind,
    /// The token as it is written.
    pub text: &'a str,
    /// The offset of its first byte.
    pub start: usize,
}

impl Token<'_> {
    /// The offset after its last byte.
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether it is this keyword or symbol.
    pub fn is(&self, written: &str) -> bool {
        self.text.eq_ignore_ascii_case(written)
    }

    /// The name that it is, if it can be one.
    pub fn name(&self) -> Option<&str> {
        match &self.kind {
            Kind::Word => Some(self.text),
            Kind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// Whether it is this name in any case, with or without quotes.
    pub fn names(&self, name: &str) -> bool {
        self.name()
            .is_some_and(|own| own.eq_ignore_ascii_case(name))
    }
}

/// The tokens of some SQL, with its comments.
pub fn tokens(sql: &str, quotes: Quotes) -> impl Iterator<Item = Token<'_>> {
    let mut rest = sql;
    std::iter::from_fn(move || {
        let from = rest.trim_start_matches(|c: char| c.is_ascii_whitespace());
        let first = from.chars().next()?;
        let (kind, after) = first_token(from, first, quotes).unwrap_or((Kind::Unclosed, ""));
        rest = after;
        Some(Token {
            kind,
            text: &from[..from.len() - after.len()],
            start: sql.len() - from.len(),
        })
    })
}

/// The kind of the token that `sql` starts with, and what follows it. `None` if it is left open.
fn first_token(sql: &str, first: char, quotes: Quotes) -> Option<(Kind, &str)> {
    let name = |(name, after)| (Kind::Name(name), after);
    Some(match (first, quotes) {
        ('\'', _) => unquoted(sql, first).map(|(text, after)| (Kind::Text(text), after))?,
        ('"', _) | ('`', Quotes::Sqlite) => name(unquoted(sql, first)?),
        ('[', Quotes::Sqlite) => {
            let (inside, after) = sql[1..].split_once(']')?;
            name((inside.to_owned(), after))
        }
        _ if sql.starts_with("--") => (Kind::Comment, sql.trim_start_matches(|c| c != '\n')),
        _ if sql.starts_with("/*") => (Kind::Comment, sql[2..].split_once("*/")?.1),
        ('0'..='9', _) => {
            let after = sql.trim_start_matches(|c| is_word_part(c) || c == '.');
            (Kind::Number, after)
        }
        _ if is_word_part(first) => (Kind::Word, sql.trim_start_matches(is_word_part)),
        _ => (Kind::Symbol, &sql[first.len_utf8()..]),
    })
}

fn is_word_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii()
}
