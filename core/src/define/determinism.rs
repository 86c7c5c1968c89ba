//! A stream runs its SQL again for each correction, so that must always give the same.

use std::collections::BTreeSet;

use crate::base::sql::bracketed;
use crate::config::Term;
use crate::host::Host;
use crate::{Error, Result};

const KEYWORDS: [&str; 4] = [
    "select",
    "current_timestamp",
    "current_date",
    "current_time",
];

/// Checks a term whose SQL is the `WHERE` of `query`.
pub fn check(host: &dyn Host, term: &Term, query: &str) -> Result<()> {
    let names = term.identifiers.as_deref().unwrap_or_default();
    let is_used = |keyword: &&str| names.iter().any(|name| name.is_keyword(keyword));
    // PostgreSQL would fix the time at creation, and SQLite would read the clock.
    let now = term
        .text
        .to_lowercase()
        .contains("'now'")
        .then_some("'now'");
    let checked = match KEYWORDS.into_iter().find(is_used).or(now) {
        Some(word) => Err(Error::invalid(format!("it uses {word}"))),
        None => {
            let columns: BTreeSet<_> = names.iter().map(|name| host.folded(name)).collect();
            host.check_deterministic(query, &bracketed(&term.text), &Vec::from_iter(columns))
        }
    };
    checked.map_err(|error| {
        let error = error.within("a stream's SQL must be deterministic and read only its row");
        term.blame(error.with_hint("Use a view, or store the value in a column of the source."))
    })
}
