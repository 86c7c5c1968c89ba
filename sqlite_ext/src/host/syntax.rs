//! The little of SQLite's grammar that the host needs: names, lists in brackets, and calls.

use windrow_core::base::sql::tokens::{self, Kind, Quotes, Token};
use windrow_core::{Error, Result, Value};

/// The tokens of SQLite's SQL, less its comments.
pub fn tokens(sql: &str) -> Vec<Token<'_>> {
    let all = tokens::tokens(sql, Quotes::Sqlite);
    all.filter(|token| token.kind != Kind::Comment).collect()
}

/// Tokens as SQL again, with a space wherever anything stood between two.
pub fn written(tokens: &[Token]) -> String {
    let (mut sql, mut end) = (String::new(), None);
    for token in tokens {
        if end.is_some_and(|end| end < token.start) {
            sql.push(' ');
        }
        sql.push_str(token.text);
        end = Some(token.end());
    }
    sql
}

/// The items in the brackets that `tokens` starts with, and what follows the brackets.
pub fn list<'t, 's>(tokens: &'t [Token<'s>]) -> Option<(Vec<&'t [Token<'s>]>, &'t [Token<'s>])> {
    let inside = tokens.split_first().filter(|(first, _)| first.is("("))?.1;
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, token) in inside.iter().enumerate() {
        match (token.text, depth) {
            ("," | ")", 0) => {
                items.extend((start < at).then_some(&inside[start..at]));
                start = at + 1;
                if token.is(")") {
                    return Some((items, &inside[start..]));
                }
            }
            ("(", _) => depth += 1,
            (")", _) => depth -= 1,
            _ => {}
        }
    }
    None
}

/// The arguments of each call of a function.
pub fn calls<'t, 's>(
    tokens: &'t [Token<'s>],
    function: &str,
) -> impl Iterator<Item = Vec<&'t [Token<'s>]>> {
    let named = (0..tokens.len()).filter(move |at| tokens[*at].names(function));
    named.filter_map(|at| list(&tokens[at + 1..]).map(|(arguments, _)| arguments))
}

/// The schema, if there is one, and the name that a user wrote.
pub fn qualified_name(written: &str) -> Result<(Option<String>, String)> {
    // A name such as `log-2024` is taken without quotes too.
    let part = |part: &[Token]| {
        let is_bare = |token: &Token| {
            matches!(token.kind, Kind::Word | Kind::Number | Kind::Symbol) && !token.is(";")
        };
        let name = match part {
            [
                Token {
                    kind: Kind::Name(name) | Kind::Text(name),
                    ..
                },
            ] => name.clone(),
            _ if part.iter().all(is_bare) => {
                Some(self::written(part)).filter(|bare| !bare.contains(' '))?
            }
            _ => return None,
        };
        (!name.is_empty() && !name.contains('\0')).then_some(name)
    };
    let all: Vec<_> = tokens::tokens(written, Quotes::Sqlite).collect();
    let parts: Option<Vec<_>> = all.split(|token| token.is(".")).map(part).collect();
    match parts.as_deref() {
        Some([name]) => Ok((None, name.clone())),
        Some([schema, name]) => Ok((Some(schema.clone()), name.clone())),
        _ => Err(
            Error::invalid(format!("{} is not a name", Value::from(written).quoted()))
                .with_hint("Write it as in SQL, in double quotes if it needs them."),
        ),
    }
}
