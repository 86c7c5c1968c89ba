//! Whether a condition always gives the same for the same row.
//!
//! Asking for `IMMUTABLE` would refuse `extract(hour FROM ts)` and `'a' || 1`. Those depend only on
//! settings, which a stream keeps as they were at its creation.

use pgrx::pg_sys::{self, Oid};
use windrow_core::{Error, Result};

use crate::sys::{catalog, spi};

/// The built-in `STABLE` functions that read more than settings have names that start so.
const UNSTEADY: [&str; 22] = [
    "now",
    "current_",
    "session_",
    "statement_",
    "transaction_",
    "txid_",
    "pg_",
    "has_",
    "inet_client",
    "inet_server",
    "version",
    "to_reg",
    "table_to",
    "schema_to",
    "database_to",
    "mxid_",
    "getpgusername",
    "system_user",
    "row_security_",
    "col_description",
    "obj_description",
    "shobj_description",
];

/// Checks the `WHERE` of a query.
pub fn check(query: &str) -> Result<()> {
    let tree = spi::printed_condition(query)?;
    // The printed tree names each function in every kind of node, in every version, and shows a
    // user's text only as bytes.
    let words: Vec<_> = tree.split_whitespace().collect();
    for pair in words.windows(2) {
        match (pair[0].trim_start_matches('('), pair[1].parse::<u32>()) {
            ("{SUBLINK", _) => return Err(Error::invalid("it has a subquery")),
            ("{SQLVALUEFUNCTION", _) => {
                return Err(Error::invalid("it reads the clock or the session"));
            }
            (":funcid" | ":opfuncid", Ok(function @ 1..)) => check_function(function)?,
            _ => {}
        }
    }
    Ok(())
}

fn check_function(number: u32) -> Result<()> {
    let function = Oid::from(number);
    let (name, arguments) = (
        catalog::function_name(function)?,
        catalog::argument_count(function),
    );
    let reads_only_settings = number < pg_sys::FirstNormalObjectId
        && !UNSTEADY.iter().any(|start| name.starts_with(start))
        && (name.as_str(), arguments) != ("age", 1);
    match catalog::volatility(function) {
        pg_sys::PROVOLATILE_IMMUTABLE => Ok(()),
        pg_sys::PROVOLATILE_STABLE if reads_only_settings => Ok(()),
        _ => Err(Error::invalid(format!(
            "the function {name} is not immutable"
        ))),
    }
}
