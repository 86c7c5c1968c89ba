//! Binds `outputs` and `having` to a window's columns, and makes their helper view.

use std::collections::{BTreeMap, BTreeSet};

use super::formula::Formula;
use super::names::Names;
use super::select::{Layers, of_source};
use crate::base::sql::tokens::{Kind, Quotes, Token, tokens};
use crate::base::sql::{self, DottedName, Identifier, dotted_names, quote};
use crate::base::{Class, Column};
use crate::catalog::check_length;
use crate::config::{Config, PREVIOUS, Term, suggest};
use crate::host::{Host, MARKS};
use crate::model::{Definition, DerivedDefinition, Helpers, Slot, layout};
use crate::{Error, ErrorKind, Result, Value};

const DEEPEST: usize = 32;
/// The engines copy an output's SQL to each place that uses it, which can double it at each level.
const MOST_COPIED_BYTES: usize = 1 << 20;

/// Sets a definition's columns. `window` has those of a window before any output, hidden ones too.
pub fn fix(
    host: &dyn Host,
    config: &Config,
    helpers: &Helpers,
    window: Vec<(Slot, Column)>,
    definition: &mut Definition,
    is_stream: bool,
) -> Result<()> {
    let lookups = std::mem::take(&mut definition.derived.lookups);
    let looked_up = lookups.iter().map(|value| value.column.clone()).collect();
    let mut binder = Binder::new(host, config, &window, looked_up, is_stream)?;
    let outputs = binder.bind_outputs()?;
    let column = |slot: Slot| match slot {
        Slot::Derived(index) => Some(outputs[&index].column.clone()),
        _ => (window.iter().find(|(other, _)| *other == slot)).map(|(_, column)| column.clone()),
    };
    let slots = layout(config, definition)?
        .into_iter()
        .map(|(slot, _)| slot);
    let is_hidden = |slot: &Slot| matches!(slot, Slot::Field(at) if config.fields[*at].hidden);
    let hidden = window.iter().map(|(slot, _)| *slot).filter(is_hidden);
    let mut order: Vec<_> = outputs.keys().copied().collect();
    order.sort_by_key(|index| outputs[index].level);
    definition.outputs = slots.filter_map(column).collect();
    definition.derived = DerivedDefinition {
        hidden: hidden.filter_map(column).collect(),
        previous: (binder.previous.iter())
            .map(|at| window[*at].1.name.clone())
            .collect(),
        order,
        lookups,
    };
    match config.derivation.is_empty() {
        true => Ok(()),
        false => host.create_helper(&helpers.derived(), &binder.query(&outputs, definition)?),
    }
}

/// An output with its SQL rewritten.
struct Bound {
    sql: String,
    column: Column,
    /// How many outputs lie between it and the window's columns, itself included.
    level: usize,
    /// The length of its SQL with that of those outputs in it.
    length: usize,
}

struct Binder<'a> {
    host: &'a dyn Host,
    config: &'a Config,
    window: &'a [(Slot, Column)],
    looked_up: Vec<Column>,
    is_stream: bool,
    window_names: Names,
    output_names: Names,
    /// The places in `window` of the columns that are read of the window before.
    previous: BTreeSet<usize>,
    /// The outputs' SQL and then that of `having`, with each dotted name made one name in quotes.
    terms: Vec<Term>,
    /// All that has a type so far.
    known: Vec<Column>,
}

impl<'a> Binder<'a> {
    fn new(
        host: &'a dyn Host,
        config: &'a Config,
        window: &'a [(Slot, Column)],
        looked_up: Vec<Column>,
        is_stream: bool,
    ) -> Result<Self> {
        let outputs = &config.derivation.outputs;
        for output in outputs {
            let (name, mut columns) = (&output.to_field, window.iter());
            check_length(host, name).map_err(|error| error.within(&output.path))?;
            if columns.any(|(_, column)| column.name.eq_ignore_ascii_case(name)) {
                let error = Error::invalid(format!("each window has a column {}", quote(name)));
                return Err((error.with_hint("Give the output another name.")).within(&output.path));
            }
        }
        let mut binder = Self {
            host,
            config,
            window,
            looked_up,
            is_stream,
            window_names: Names::new(window.iter().map(|(_, column)| column.name.as_str())),
            output_names: Names::new(outputs.iter().map(|output| output.to_field.as_str())),
            previous: BTreeSet::new(),
            terms: Vec::new(),
            known: window.iter().map(|(_, column)| column.clone()).collect(),
        };
        for term in config.derivation.terms() {
            let joined = binder
                .join_names(term)
                .map_err(|error| term.locate(error))?;
            binder.terms.push(joined);
        }
        binder.known.extend(binder.further_columns());
        Ok(binder)
    }

    /// The columns of a wide row after the window's own.
    fn further_columns(&self) -> Vec<Column> {
        // Only its dotted name reads a lookup. The fields of its key may have other names as columns.
        let named = |(at, column): (usize, &Column)| match column.name.contains('.') {
            true => column.clone(),
            false => column.named(format!("_wr_key{at}")),
        };
        let previous = self.previous.iter().map(|at| self.before(*at));
        self.looked_up
            .iter()
            .enumerate()
            .map(named)
            .chain(previous)
            .collect()
    }

    fn before(&self, at: usize) -> Column {
        let column = &self.window[at].1;
        column.named(format!("{PREVIOUS}.{}", column.name))
    }

    fn join_names(&mut self, term: &Term) -> Result<Term> {
        let (mut text, mut done) = (String::new(), 0);
        for name in dotted_names(&term.text) {
            if let Some(column) = self.resolve(&name)? {
                text.extend([&term.text[done..name.span.start], " ", &quote(&column), " "]);
                done = name.span.end;
            }
        }
        text += &term.text[done..];
        Ok(Term {
            identifiers: Some(sql::identifiers(&text)?),
            text,
            path: term.path.clone(),
        })
    }

    /// The column that a dotted name stands for. Any other is left to the engine.
    fn resolve(&mut self, name: &DottedName) -> Result<Option<String>> {
        if !name.table.name.eq_ignore_ascii_case(PREVIOUS) {
            return Ok(None);
        }
        let wanted = self.host.folded(&name.column);
        if let Some(at) = self.window_names.find(&wanted) {
            self.previous.insert(at);
            return Ok(Some(self.before(at).name));
        }
        let message = format!(
            "\"previous\" has no column {}",
            Value::from(&*wanted).quoted()
        );
        let error = Error::new(ErrorKind::NoSuchColumn, message);
        let names = self.window.iter().map(|(_, column)| column.name.as_str());
        Err(match self.output_names.find(&wanted) {
            Some(_) => error.with_hint(
                "It has the fields and the automatic columns, not the outputs. Write that \
                 output's SQL again, with \"previous.\" before each field.",
            ),
            None => suggest(error, &wanted, names),
        })
    }

    fn names_in(term: &Term) -> impl Iterator<Item = &Identifier> {
        (term.identifiers.iter().flatten()).filter(|name| !name.called)
    }

    fn output_named(&self, name: &Identifier) -> Option<usize> {
        self.output_names.find(&self.host.folded(name))
    }

    /// Types each output after those that it uses.
    fn bind_outputs(&mut self) -> Result<BTreeMap<usize, Bound>> {
        let (outputs, mut bound) = (&self.config.derivation.outputs, BTreeMap::new());
        let mut copied = 0;
        for level in 1..=DEEPEST {
            // Its own name may be a keyword there, as in `extract(hour FROM ts)`.
            let is_ready = |index: &usize| {
                let mut used =
                    Self::names_in(&self.terms[*index]).filter_map(|name| self.output_named(name));
                !bound.contains_key(index) && used.all(|at| at == *index || bound.contains_key(&at))
            };
            for index in (0..outputs.len()).filter(is_ready).collect::<Vec<_>>() {
                let term = &self.terms[index];
                let formula = Formula::new(self.host, &self.known, &[term], self.is_stream)?;
                let (sql, column) = formula.typed(term)?;
                let copies = self.copied_into(&sql, &bound);
                copied += copies;
                check_copied(copied).map_err(|error| term.locate(error))?;
                let column = column.named(&outputs[index].to_field);
                self.known.push(column.clone());
                let output = Bound {
                    length: sql.len() + copies,
                    sql,
                    column,
                    level,
                };
                bound.insert(index, output);
            }
        }
        match (0..outputs.len()).find(|index| !bound.contains_key(index)) {
            None => Ok(bound),
            Some(index) => Err(self.terms[index].locate(Error::invalid(
                "outputs refer to each other in a circle, or more than 32 deep",
            ))),
        }
    }

    fn copied_into(&self, sql: &str, bound: &BTreeMap<usize, Bound>) -> usize {
        let used = tokens(sql, Quotes::Standard)
            .filter_map(|token| bound.get(&self.output_names.find(token.name()?)?));
        used.map(|output| output.length).sum()
    }

    /// One row: each output in the definition's order and, with `having`, a 1. All are NULL for a window
    /// that it leaves out, and no output is worked out for that.
    fn query(&self, outputs: &BTreeMap<usize, Bound>, definition: &Definition) -> Result<String> {
        let (host, further) = (self.host, self.further_columns());
        let wide = [
            &definition.outputs[..],
            &definition.derived.hidden,
            &further,
        ]
        .concat();
        let wide_names = Names::new(wide.iter().map(|column| column.name.as_str()));
        let top = outputs.values().map(|output| output.level).max();
        let mut layers = Layers::new("_wr_window", top.unwrap_or(0));
        let mut arguments = vec!["0 AS _wr_nothing".to_owned()];
        let spellings: BTreeSet<_> = (self.terms.iter().flat_map(Self::names_in))
            .map(|name| host.folded(name))
            .collect();
        for name in spellings {
            if let Some(output) = self.output_names.find(&name).map(|index| &outputs[&index]) {
                layers.add(output.level, output.sql.clone(), name);
            } else if let Some(at) = wide_names.find(&name) {
                arguments.push(format!(
                    "{} AS {}",
                    host.argument(at, &wide[at]),
                    quote(&name)
                ));
                layers.add(0, of_source(&name), name);
            }
        }
        let marked = |mark: usize, sql: &str| {
            let mark = host.argument(MARKS + mark, &host.column("", Class::Int));
            format!("CASE WHEN {mark} IS NULL THEN {sql} END")
        };
        let mut results = Vec::new();
        for index in &definition.derived.order {
            let kept = layers.keep(outputs[index].level, outputs[index].sql.clone());
            let result = match host.is_dynamically_typed() && is_safe_in_sqlite(&outputs[index].sql)
            {
                true => kept,
                false => marked(*index, &kept),
            };
            results.push((result, format!("result{index}")));
        }
        let from = format!("(SELECT {})", sql::list(arguments));
        let Some(having) = self.terms.get(outputs.len()) else {
            return Ok(layers.query(&from, layers.top(), &results, &[], None));
        };
        let formula = Formula::new(host, &self.known, &[having], self.is_stream)?;
        let condition = formula.condition(having)?;
        check_copied(self.copied_into(&condition, outputs))
            .map_err(|error| having.locate(error))?;
        results.push(("1".into(), "kept".into()));
        let condition = marked(outputs.len(), &condition);
        Ok(format!(
            "{} UNION ALL SELECT {} LIMIT 1",
            layers.query(&from, layers.top(), &results, &[], Some(&condition)),
            sql::list(results.iter().map(|_| "NULL")),
        ))
    }
}

/// Whether SQL has only SQLite's arithmetic and comparisons, which raise no error and so need no mark.
fn is_safe_in_sqlite(sql: &str) -> bool {
    const BEFORE_BRACKET: [&str; 9] = [
        "nullif", "coalesce", "and", "or", "not", "when", "then", "else", "in",
    ];
    const MAY_FAIL: [&str; 6] = ["like", "glob", "regexp", "match", "select", "collate"];
    let is_among = |token: &Token, words: &[&str]| words.iter().any(|word| token.is(word));
    let tokens: Vec<_> = tokens(sql, Quotes::Sqlite)
        .filter(|token| token.kind != Kind::Comment)
        .collect();
    tokens.windows(2).all(|pair| match &pair[0] {
        name if name.name().is_some() && pair[1].is("(") => is_among(name, &BEFORE_BRACKET),
        sign if sign.kind == Kind::Symbol => !(sign.is("|") || sign.is("-") && pair[1].is(">")),
        other => !is_among(other, &MAY_FAIL),
    })
}

fn check_copied(bytes: usize) -> Result<()> {
    if bytes <= MOST_COPIED_BYTES {
        return Ok(());
    }
    let message = "the outputs that it uses would be written out to more than 1 MiB of SQL";
    let hint = "Name each of them fewer times, or work some out in a query on the result.";
    Err(Error::new(ErrorKind::Limit, message).with_hint(hint))
}
