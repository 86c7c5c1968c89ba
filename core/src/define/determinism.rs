//! A stream runs its SQL again for each correction, so that must always give the same.
//!
//! Each host has its engine say which functions, keywords and subqueries do not.

use std::collections::BTreeSet;

use crate::base::sql::bracketed;
use crate::base::sql::tokens::{Kind, Quotes, Token, tokens};
use crate::config::Term;
use crate::host::Host;
use crate::{Error, Result};

/// Checks a term whose SQL is the `WHERE` of `query`.
pub fn check(host: &dyn Host, term: &Term, query: &str) -> Result<()> {
    let names = term.identifiers.as_deref().unwrap_or_default();
    // PostgreSQL would fix the time at creation, and SQLite would read the clock.
    let is_now = |token: Token| matches!(token.kind, Kind::Text(text) if text.trim().eq_ignore_ascii_case("now"));
    let checked = match tokens(&term.text, Quotes::Standard).any(is_now) {
        true => Err(Error::invalid("it uses 'now'")),
        false => {
            let columns: BTreeSet<_> = names.iter().map(|name| host.folded(name)).collect();
            host.check_deterministic(query, &bracketed(&term.text), &Vec::from_iter(columns))
        }
    };
    checked.map_err(|error| {
        let error = error.within("a stream's SQL must be deterministic and read only its row");
        term.locate(error.with_hint("Use a view, read another table through \"lookups\", or store the value in a column of the source."))
    })
}
