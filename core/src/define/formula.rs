//! SQL over a few named values rather than a source row: a custom aggregate's steps, and alerts.

use super::names::Names;
use super::select::{misread_as_text, missing_column};
use crate::base::Column;
use crate::base::sql::{self, Name, bracketed, quote};
use crate::config::{Term, suggest};
use crate::host::Host;
use crate::{Error, ErrorKind, Result, Value};

/// SQL whose names stand for the arguments of `Host::evaluate`.
pub struct Formula<'a> {
    host: &'a dyn Host,
    arguments: &'a [Column],
    names: Names,
    from: String,
}

impl<'a> Formula<'a> {
    /// Checks each term's SQL.
    pub fn new(
        host: &'a dyn Host,
        arguments: &'a [Column],
        terms: &[&Term],
        is_stream: bool,
    ) -> Result<Self> {
        let names = Names::new(arguments.iter().map(|column| column.name.as_str()));
        let mut items = vec![("0".to_owned(), "_wr_nothing".to_owned())];
        for name in terms
            .iter()
            .flat_map(|term| term.identifiers.iter().flatten())
        {
            let folded = host.folded(name);
            if let Some(index) = names.find(&folded)
                && items.iter().all(|(_, other)| *other != folded)
            {
                items.push((host.argument(index, &arguments[index]), folded));
            }
        }
        let items = items
            .iter()
            .map(|(sql, name)| format!("{sql} AS {}", quote(name)));
        let from = format!("FROM (SELECT {}) AS _wr_arguments", sql::list(items));
        let formula = Self {
            host,
            arguments,
            names,
            from,
        };
        (terms
            .iter()
            .try_for_each(|term| formula.check(term, is_stream)))
        .map(|()| formula)
    }

    fn check(&self, term: &Term, is_stream: bool) -> Result<()> {
        let names = self.arguments.iter().map(|column| column.name.as_str());
        let strangers: Vec<_> = (term.identifiers.iter().flatten())
            .filter(|name| !name.called && self.names.find(&self.host.folded(name)).is_none())
            .collect();
        let no_such_name = |name: &str| {
            let message = format!("there is no column {} here", Value::from(name).quoted());
            suggest(
                Error::new(ErrorKind::NoSuchColumn, message),
                name,
                names.clone(),
            )
        };
        if let Some(name) = misread_as_text(self.host.is_dynamically_typed(), &strangers) {
            return Err(term.blame(no_such_name(name)));
        }
        let query = format!(
            "SELECT 1 {} WHERE {} IS NULL",
            self.from,
            bracketed(&term.text)
        );
        let explained = |error| missing_column(&error, &strangers).map_or(error, no_such_name);
        self.host
            .describe(&query)
            .map_err(|error| term.blame(explained(error)))?;
        match is_stream {
            true => super::determinism::check(self.host, term, &query),
            false => Ok(()),
        }
    }

    fn query(&self, results: &[String]) -> String {
        let results = results.iter().enumerate();
        let results = results.map(|(index, sql)| format!("{sql} AS result{index}"));
        format!("SELECT {} {}", sql::list(results), self.from)
    }

    /// The type of one result.
    pub fn type_of(&self, result: &str) -> Result<Column> {
        Ok(self
            .host
            .describe(&self.query(&[result.to_owned()]))?
            .remove(0))
    }

    /// Makes the helper view that gives these results.
    pub fn create(&self, name: &Name, results: &[String]) -> Result<()> {
        self.host.create_helper(name, &self.query(results))
    }
}
