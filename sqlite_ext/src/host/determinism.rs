//! Whether SQL depends on more than its row: on the clock, the machine's zone, or a pragma.

use windrow_core::base::sql::tokens::{Kind, Token};
use windrow_core::base::sql::{self, Name, quote};
use windrow_core::{Error, ErrorKind, Result, Value};

use super::{Sqlite, syntax};

/// SQLite takes these for deterministic, and finds out otherwise only when they run. Each comes
/// with the place of its time among its arguments.
const DATE_FUNCTIONS: [(&str, usize); 7] = [
    ("date", 0),
    ("time", 0),
    ("datetime", 0),
    ("julianday", 0),
    ("unixepoch", 0),
    ("timediff", 0),
    ("strftime", 1),
];
/// As their time, these read the clock.
const CLOCK_TIMES: [&str; 3] = ["now", "subsec", "subsecond"];
/// As a modifier, these read the machine's zone.
const ZONE_MODIFIERS: [&str; 2] = ["localtime", "utc"];

fn among(words: &[&'static str], text: &str) -> Option<&'static str> {
    (words.iter().copied()).find(|word| word.eq_ignore_ascii_case(text))
}

fn has_like(sql: &str) -> bool {
    syntax::tokens(sql).iter().any(|token| token.names("like"))
}

fn uses(word: &str) -> Error {
    Error::invalid(format!("it uses '{word}'"))
}

/// A modifier may reach a date function through a `CASE` or a computed field, so it is refused
/// anywhere but as a zone's name for one of Windrow's functions.
fn check_literals(tokens: &[Token]) -> Result<()> {
    let mut callers = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        match &token.kind {
            Kind::Symbol if token.is("(") => {
                callers.push(tokens[..at].last().and_then(Token::name))
            }
            Kind::Symbol if token.is(")") => _ = callers.pop(),
            Kind::Text(text) => {
                let caller = callers.last().copied().flatten().unwrap_or_default();
                if !caller.to_ascii_lowercase().starts_with("wr_") {
                    among(&ZONE_MODIFIERS, text).map_or(Ok(()), |word| Err(uses(word)))?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

impl Sqlite<'_> {
    pub(super) fn check_expression(&self, expression: &str, columns: &[String]) -> Result<()> {
        let columns: Vec<_> = (columns.iter().map(|name| quote(name)))
            .chain(["_wr_nothing".into()])
            .collect();
        if has_like(expression) && self.check_as_generated("('a' LIKE 'A')", &columns).is_err() {
            return Err(Error::invalid(
                "it uses LIKE on a connection that has set PRAGMA case_sensitive_like",
            ));
        }
        self.check_as_generated(expression, &columns)?;
        let tokens = syntax::tokens(expression);
        check_literals(&tokens)?;
        self.check_date_functions(&tokens, &columns)
    }

    /// A generated column has the same rules, and preparing its table checks them.
    fn check_as_generated(&self, expression: &str, columns: &[String]) -> Result<()> {
        let columns = sql::list(columns);
        let create = format!("CREATE TEMP TABLE _wr_probe ({columns}, _wr_result AS {expression})");
        self.prepare(&create).map(drop).map_err(|error| {
            let message = error.message();
            Error::invalid(message.replace("prohibited in generated columns", "are used"))
        })
    }

    /// Each argument is worked out for a row of NULLs, which finds a constant however it is spelled.
    fn check_date_functions(&self, tokens: &[Token], columns: &[String]) -> Result<()> {
        let row = sql::list(columns.iter().map(|name| format!("NULL AS {name}")));
        for (function, time_at) in DATE_FUNCTIONS {
            for arguments in syntax::calls(tokens, function) {
                if arguments.len() <= time_at {
                    let message =
                        format!("it calls {function} with no time, which reads the clock");
                    return Err(Error::invalid(message));
                }
                for (at, argument) in arguments.iter().enumerate().skip(time_at) {
                    let argument = syntax::written(argument);
                    let query = format!("SELECT CAST(({argument}) AS TEXT) FROM (SELECT {row})");
                    let value = self.host().value(&query, &[]).unwrap_or_default();
                    let words = match at == time_at || function == "timediff" {
                        true => &CLOCK_TIMES[..],
                        false => &ZONE_MODIFIERS,
                    };
                    if let Some(word) = value.as_text().and_then(|text| among(words, text)) {
                        return Err(uses(word));
                    }
                }
            }
        }
        Ok(())
    }

    /// No function can set the pragma, so a stream can only insist on the default.
    pub(super) fn check_like(&self, helper: &Name) -> Result<()> {
        let ignores_case = self.host().value("SELECT 'a' LIKE 'A'", &[])? == Value::Int(1);
        if ignores_case || !has_like(&self.definition_of(helper)?.unwrap_or_default()) {
            return Ok(());
        }
        let message = "its SQL uses LIKE, which PRAGMA case_sensitive_like has changed";
        let hint = "Run PRAGMA case_sensitive_like = OFF first.";
        Err(Error::new(ErrorKind::Unsupported, message).with_hint(hint))
    }
}
