//! Finds names of two parts, such as `previous.parts`, in a config's SQL.

use std::ops::Range;

use super::Identifier;
use super::tokens::{Kind, Quotes, Token, tokens};

/// A name of two parts that is not called.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct DottedName {
    pub table: Identifier,
    pub column: Identifier,
    /// Where it stands in the SQL.
    pub span: Range<usize>,
}

/// Those of an expression, in order.
pub fn dotted_names(sql: &str) -> Vec<DottedName> {
    let tokens = tokens(sql, Quotes::Standard).filter(|token| token.kind != Kind::Comment);
    let tokens: Vec<_> = tokens.collect();
    let identifier = |token: &Token| {
        Some(Identifier {
            name: token.name()?.to_owned(),
            quoted: token.kind != Kind::Word,
            called: false,
        })
    };
    let name_at = |(at, parts): (usize, &[Token])| {
        let goes_on = (tokens.get(at + 3)).is_some_and(|next| next.is(".") || next.is("("));
        if !parts[1].is(".") || goes_on || tokens[..at].last().is_some_and(|last| last.is(".")) {
            return None;
        }
        Some(DottedName {
            table: identifier(&parts[0])?,
            column: identifier(&parts[2])?,
            span: parts[0].start..parts[2].end(),
        })
    };
    tokens.windows(3).enumerate().filter_map(name_at).collect()
}
