//! SQL over a few named values rather than a source row: a custom aggregate's steps, outputs
//! and alerts.

use super::names::Names;
use super::rewrite::{Fields, Kind, Need, Operand, Reader, Rewriter, Sql};
use super::scope::Scope;
use super::subject::Subject;
use super::{determinism, refusals};
use crate::base::imported::DecimalMark;
use crate::base::sql::{self, Identifier, Name, bracketed, quote};
use crate::base::{Class, Column};
use crate::config::{Config, Custom, Term, suggest};
use crate::host::Host;
use crate::{Error, ErrorKind, Result, Value};

/// Makes the view that tests a config's alerts on a window's `outputs`, if it has any. With
/// `is_new`, their SQL must be deterministic.
pub fn create_alerts(
    host: &dyn Host,
    config: &Config,
    outputs: &[Column],
    name: &Name,
    is_new: bool,
) -> Result<()> {
    let conditions: Vec<_> = config.alerts.iter().map(|alert| &alert.when).collect();
    if conditions.is_empty() {
        return Ok(());
    }
    let formula = Formula::new(host, outputs, &conditions, is_new)?;
    let mut tests = Vec::new();
    for when in conditions {
        let test = format!("CASE WHEN {} THEN 1 ELSE 0 END", formula.sql(when)?);
        formula.type_of(&test).map_err(|error| when.locate(error))?;
        tests.push(test);
    }
    formula.create(name, &tests)
}

/// What a custom aggregate's SQL wants of the text that `lift` may give.
pub fn needs_of_partials(reader: Reader, custom: &Custom) -> Result<Vec<Need>> {
    let mut partials = Wants::of(&["a", "b"]);
    let combined = Rewriter::new(reader, &custom.combine, &mut partials).value()?;
    if let Some(lower) = custom
        .lower
        .as_ref()
        .filter(|_| combined.kind.is_imported())
    {
        Rewriter::new(reader, lower, &mut partials).value()?;
    }
    Ok(partials.needs.into_iter().map(|(_, need)| need).collect())
}

/// What SQL wants of each of some names, if that is text.
pub fn needs_of(reader: Reader, term: &Term, names: &[&str]) -> Result<Vec<(String, Need)>> {
    let mut wants = Wants::of(names);
    Rewriter::new(reader, term, &mut wants).value()?;
    Ok(wants.needs)
}

struct Wants<'a> {
    names: &'a [&'a str],
    needs: Vec<(String, Need)>,
}

impl<'a> Wants<'a> {
    fn of(names: &'a [&'a str]) -> Self {
        let needs = Vec::new();
        Self { names, needs }
    }
}

impl Fields for Wants<'_> {
    fn find(&mut self, name: &Identifier) -> Option<Operand> {
        let sql = Sql {
            is_open: true,
            ..Sql::default()
        };
        let own = (self.names.iter()).find(|own| name.name.eq_ignore_ascii_case(own))?;
        Some(Operand {
            subject: Some(Subject::Term((*own).to_owned())),
            ..Operand::new(sql, Kind::Imported)
        })
    }

    fn number(&mut self, text: Operand, _: &str, need: Need) -> Result<Operand> {
        if let Some(Subject::Term(name)) = &text.subject {
            self.needs.push((name.clone(), need));
        }
        Ok(text)
    }
}

/// SQL whose names stand for the arguments of `Host::evaluate`.
pub struct Formula<'a> {
    host: &'a dyn Host,
    arguments: &'a [Column],
    names: Names,
    from: String,
    /// The config's fields, where the arguments are signals and some of those.
    scope: Option<&'a Scope<'a>>,
}

impl Fields for &Formula<'_> {
    fn find(&mut self, name: &Identifier) -> Option<Operand> {
        let argument = &self.arguments[self.names.find(&self.host.folded(name))?];
        let kind = match argument.class {
            Class::Text => Kind::Imported,
            Class::Any => Kind::Loose,
            Class::Bool => Kind::Truth,
            class if class.is_number() => Kind::Number,
            _ => Kind::Other,
        };
        Some(Operand {
            subject: Some(Subject::Term(argument.name.clone())),
            may_be_flag: kind == Kind::Number && self.scope.is_some(),
            ..Operand::new(Sql::default(), kind)
        })
    }

    /// No row can be found bad here, so text that is no number is an error. PostgreSQL knows the
    /// type of all SQL, and refuses it beforehand.
    fn number(&mut self, text: Operand, written: &str, need: Need) -> Result<Operand> {
        match (need, &text.subject) {
            (Need::Number, Some(Subject::Term(name))) if text.kind == Kind::Imported => {
                let message = format!("{} is text, and is used as a number", quote(name));
                Err(Error::new(ErrorKind::WrongType, message)
                    .with_hint("If its input will hold numbers, say so under \"field_types\"."))
            }
            (Need::Number, _) if self.host.is_dynamically_typed() && !written.is_empty() => {
                let sql = text.sql.map(|text| format!("_wr_strict_number({text})"));
                Ok(Operand::new(sql, Kind::Number))
            }
            _ => Ok(text),
        }
    }
}

impl<'a> Formula<'a> {
    /// Checks each term's SQL.
    pub fn new(
        host: &'a dyn Host,
        arguments: &'a [Column],
        terms: &[&Term],
        is_stream: bool,
    ) -> Result<Self> {
        Self::within(host, None, arguments, terms, is_stream)
    }

    /// The same for SQL that reads signals. A tall table keeps flags as numbers, so here those are flags too.
    pub fn over_signals(
        scope: &'a Scope<'a>,
        arguments: &'a [Column],
        term: &Term,
        is_stream: bool,
    ) -> Result<Self> {
        Self::within(scope.host, Some(scope), arguments, &[term], is_stream)
    }

    fn within(
        host: &'a dyn Host,
        scope: Option<&'a Scope<'a>>,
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
            scope,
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
            if let Some(scope) = self.scope {
                return scope.no_such_field(name);
            }
            let message = format!("there is no column {} here", Value::from(name).quoted());
            suggest(
                Error::new(ErrorKind::NoSuchColumn, message),
                name,
                names.clone(),
            )
        };
        let query = format!("SELECT 1 {} WHERE {} IS NULL", self.from, self.sql(term)?);
        refusals::check(self.host, term, &query, &strangers, no_such_name)?;
        match is_stream {
            true => determinism::check(self.host, term, &query),
            false => Ok(()),
        }
    }

    fn reader(&self) -> Reader<'a> {
        Reader {
            host: self.host,
            decimal: DecimalMark::Point,
        }
    }

    /// A term's SQL, rewritten by the arguments' types.
    pub fn sql(&self, term: &Term) -> Result<String> {
        let value = Rewriter::new(self.reader(), term, &mut &*self).value()?;
        Ok(bracketed(&value.sql.text))
    }

    /// The same, for a condition.
    pub fn condition(&self, term: &Term) -> Result<String> {
        let (whole, _) = Rewriter::new(self.reader(), term, &mut &*self).condition()?;
        let sql = bracketed(&whole.text);
        let query = format!("SELECT 1 {} WHERE {sql}", self.from);
        refusals::check(self.host, term, &query, &[], |name| Error::invalid(name)).map(|()| sql)
    }

    /// The same, with its type. SQLite tells none, so there it follows from the shape of the SQL.
    pub fn typed(&self, term: &Term) -> Result<(String, Column)> {
        let value = Rewriter::new(self.reader(), term, &mut &*self).value()?;
        let sql = bracketed(&value.sql.text);
        let column = match value.kind {
            _ if !self.host.is_dynamically_typed() => {
                self.type_of(&sql).map_err(|error| term.locate(error))?
            }
            Kind::Truth => self.host.column("", Class::Bool),
            // A declared type would turn 1.0 into 1, or 1 into 1.0.
            Kind::Number => Column {
                class: Class::Numeric,
                ..self.host.column("", Class::Any)
            },
            _ => self.host.column("", Class::Any),
        };
        Ok((sql, column))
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
