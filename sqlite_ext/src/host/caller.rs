//! Keeps a file's schema from calling the functions that work on the database.
//!
//! They are registered as `DIRECTONLY`. But before 3.50 SQLite ignores that in a `CHECK`, which even
//! `PRAGMA quick_check` runs, and it never applies it to the temporary schema. A function is not
//! told who calls it, so it runs only if every running statement calls it by name, or no schema does.

use windrow_core::base::sql::quote;
use windrow_core::{Error, ErrorKind, Result, Value};

use super::{Sqlite, syntax};

/// What a function does with the database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It may serve in a temporary view or trigger, which no file can bring along.
    Reads,
    /// It may serve in no schema.
    Writes,
}

impl Sqlite<'_> {
    /// Fails if the running call of `function` may come from a schema.
    pub fn check_caller(&self, function: &str, access: Access) -> Result<()> {
        let calls_it = |sql: &String| {
            syntax::calls(&syntax::tokens(sql), function)
                .next()
                .is_some()
        };
        let running = self.db.running_statements();
        if !running.is_empty() && running.iter().all(calls_it) {
            return Ok(());
        }
        // Whatever may follow a function's name. Unlike a lexer, this cannot be misled by odd tokens.
        let pattern = format!("*{function}[]\"`(/ \t\n\x0b\x0c\r\u{feff}-]*");
        for schema in self.schemas()? {
            if schema == "temp" && access == Access::Reads {
                continue;
            }
            let query = format!(
                "SELECT name FROM {}.sqlite_master \
                 WHERE lower(sql) GLOB $1 AND sql NOT GLOB 'CREATE VIRTUAL TABLE *'",
                quote(&schema)
            );
            let found = self.host().value(&query, &[pattern.as_str().into()])?;
            if found != Value::Null {
                let message = format!("unsafe use in {schema}.{found}: a schema may not call it");
                let hint = "Call it from a SELECT of its own, while no other statement is running.";
                return Err(Error::new(ErrorKind::NotPermitted, message).with_hint(hint));
            }
        }
        Ok(())
    }
}
