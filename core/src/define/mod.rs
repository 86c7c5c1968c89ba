//! Checks a config against its source, makes the helper views, and fixes the output's columns.

mod determinism;
mod formula;
mod import_faults;
mod names;
mod outputs;
mod profile;
mod scope;
mod select;
mod typing;

use std::collections::BTreeMap;

pub(crate) use formula::Formula;
pub use names::matching;
pub use profile::{Demands, Profile};
pub use select::SOURCE;

use crate::base::sql::{self, Name, bracketed};
use crate::base::{Class, Column};
use crate::config::{Config, Term};
use crate::host::Host;
use crate::model::{self, Definition, FORMAT, Helpers, Input};
use crate::{Error, ErrorKind, Result};
use scope::{Field, Scope};
use select::{Select, Typing, carried};
use typing::{check_roles, first_look, retype, typings};

/// A config that has been checked against its source.
pub(crate) struct Design<'a> {
    scope: Scope<'a>,
    /// Each term that the helper view gives, once.
    terms: Vec<(Term, Option<Field>)>,
    /// The names in the config's SQL.
    references: Vec<(String, Field)>,
    typings: BTreeMap<usize, Typing>,
    known: Option<&'a Definition>,
    /// Whether the SQL must be deterministic.
    is_stream: bool,
}

impl<'a> Design<'a> {
    /// `known` is an earlier definition whose text columns keep their types.
    pub fn new(
        host: &'a dyn Host,
        config: &'a Config,
        source: &'a Name,
        known: Option<&'a Definition>,
        is_stream: bool,
    ) -> Result<Self> {
        let scope = Scope::new(host, config, source)?;
        if known.is_none() {
            scope.check_import()?;
        }
        let mut terms: Vec<(Term, _)> = Vec::new();
        for (term, _) in model::uses(config) {
            if !terms.iter().any(|(other, _)| other.key() == term.key()) {
                let field = (!term.is_sql()).then(|| scope.field(term)).transpose()?;
                terms.push((term.clone(), field));
            }
        }
        let typed = config.field_types.iter().map(|(term, _)| term);
        (config.unused.iter().chain(typed)).try_for_each(|term| scope.field(term).map(drop))?;

        let sql = terms.iter().map(|(term, _)| term).chain(&config.filter);
        let computed = config.computed.iter().enumerate();
        let references: Vec<_> = (sql.flat_map(|term| scope.references(term, None)))
            .chain(computed.flat_map(|(index, (_, term))| scope.references(term, Some(index))))
            .map(|(name, field)| (host.folded(name), field, name.used_as_number))
            .collect();
        let typings = typings(&scope, &references, known)?;
        let mut design = Self {
            references: references
                .into_iter()
                .map(|(name, field, _)| (name, field))
                .collect(),
            scope,
            terms,
            typings,
            known,
            is_stream,
        };
        design.add_numbers_in_sql()?;
        (design.select()?).check(design.terms.iter().map(|(term, _)| term), is_stream)?;
        Ok(design)
    }

    fn select(&self) -> Result<Select<'_>> {
        Select::new(&self.scope, &self.typings, self.references.iter().cloned())
    }

    /// Text that SQL reads as numbers is an input too, so that it can be checked.
    fn add_numbers_in_sql(&mut self) -> Result<()> {
        let select = self.select()?;
        let is_input =
            |index| (self.terms.iter()).any(|(_, field)| *field == Some(Field::Source(index)));
        let added: Vec<_> = (self.typings.keys().copied())
            .filter(|index| select.number_in_sql(*index).is_some() && !is_input(*index))
            .map(|index| {
                // No config spells a name so, and a computed field may hide the column's own.
                let name = format!("\u{1}{}", self.scope.columns[index].name);
                (Term::named(&name, "$"), Some(Field::Source(index)))
            })
            .collect();
        self.terms.extend(added);
        Ok(())
    }

    /// The source's columns, and any hidden one that the config names.
    pub fn columns(&self) -> Vec<Column> {
        let is_wanted =
            |index: &usize| *index < self.scope.visible || self.typings.contains_key(index);
        let wanted = (0..self.scope.columns.len()).filter(is_wanted);
        wanted
            .map(|index| self.scope.columns[index].clone())
            .collect()
    }

    /// The names of the source columns that the config reads.
    pub fn used_columns(&self) -> Vec<String> {
        let name = |index: &usize| self.scope.columns[*index].name.clone();
        self.typings.keys().map(name).collect()
    }

    fn unused_columns(&self) -> Vec<String> {
        let unused = (0..self.scope.visible).filter(|index| !self.typings.contains_key(index));
        unused
            .map(|index| self.scope.columns[index].name.clone())
            .collect()
    }

    fn has_sql(&self) -> bool {
        let config = self.scope.config;
        config.filter.is_some()
            || self
                .terms
                .iter()
                .any(|(_, field)| !matches!(field, Some(Field::Source(_))))
    }

    /// The name in the helper view of one of the terms. Two spellings of a field share theirs.
    fn selected(&self, index: usize) -> String {
        let is_same =
            |(_, field): &(_, Option<Field>)| field.is_some() && *field == self.terms[index].1;
        format!(
            "input{}",
            self.terms.iter().position(is_same).unwrap_or(index)
        )
    }

    /// Each part of the whole row: its name in the source, its SQL, and its name in the helper.
    fn record(&self, select: &Select) -> Vec<(Option<String>, String, String)> {
        if let Some(whole) = select.whole_row() {
            return vec![(None, whole, "_wr_record".into())];
        }
        let part = |(index, Column { name, .. }): (_, &Column)| {
            (
                Some(name.clone()),
                Select::of_source(name),
                format!("_wr_record{index}"),
            )
        };
        (self.scope.columns[..self.scope.visible]
            .iter()
            .enumerate()
            .map(part))
        .collect()
    }

    /// The helper view's query over a table with the source's columns and the `further` ones.
    pub fn query(&self, from: &str, further: &[&str]) -> Result<String> {
        let select = self.select()?;
        let mut inputs = Vec::new();
        for (index, (term, field)) in self.terms.iter().enumerate() {
            let name = self.selected(index);
            if inputs.iter().all(|(_, other)| *other != name) {
                inputs.push((field.map_or_else(|| bracketed(&term.text), carried), name));
            }
        }
        let record = self
            .record(&select)
            .into_iter()
            .map(|(_, sql, name)| (sql, name));
        let further = further
            .iter()
            .map(|name| (Select::of_source(name), (*name).to_owned()));
        let further: Vec<_> = record.chain(further).collect();
        Ok(select.query(from, &inputs, &further, self.scope.config.filter.as_ref()))
    }

    /// A query of every row's time, as `time`, where that is computed, and of the source columns
    /// that it follows from.
    pub fn clock(&self) -> Result<Option<(String, Vec<String>)>> {
        let (scope, select) = (&self.scope, self.select()?);
        let time = scope
            .config
            .time_field
            .as_ref()
            .map(|term| scope.field(term));
        let Some(field @ Field::Computed(index)) = time.transpose()? else {
            return Ok(None);
        };
        let columns = select.columns_under(&scope.config.computed[index].1, Some(index));
        let names: Vec<_> = columns
            .iter()
            .map(|index| scope.columns[*index].name.clone())
            .collect();
        let mut outputs = vec![(carried(field), "_wr_time".to_owned())];
        outputs.extend(
            columns
                .iter()
                .map(|index| carried(Field::Source(*index)))
                .zip(names.clone()),
        );
        let query = select.query(&scope.host.in_view(scope.source), &outputs, &[], None);
        Ok(Some((query, names)))
    }

    /// Makes the helper views. Gives the definition, and the relation that has its inputs.
    pub fn build(&self, helpers: &Helpers) -> Result<(Definition, Name)> {
        let Scope {
            host,
            config,
            source,
            ..
        } = self.scope;
        let is_direct = !self.has_sql() && host.reads_directly(source)?;
        let rows = if is_direct {
            source.clone()
        } else {
            helpers.rows()
        };
        if !is_direct {
            let from = match source.schema == rows.schema {
                true => host.in_view(source),
                false => source.to_string(),
            };
            let from = host.source_in_helper(&from, &self.used_columns(), &self.unused_columns());
            host.create_helper(&rows, &self.query(&from, &[])?)?;
        }
        let select = self.select()?;
        let record = self.record(&select).into_iter().map(|(name, _, selected)| {
            let selected = name.clone().filter(|_| is_direct).unwrap_or(selected);
            (name, selected)
        });
        let mut definition = Definition {
            format: FORMAT,
            stem: helpers.stem.clone(),
            config: config.json.clone(),
            lists_rejects: false,
            stream: None,
            inputs: self.inputs(&select, &rows, is_direct)?,
            record: record.collect(),
            time_class: Class::Any,
            outputs: Vec::new(),
        };
        outputs::fix(
            host,
            config,
            helpers,
            &rows,
            &mut definition,
            self.is_stream,
        )?;
        Ok((definition, rows))
    }

    /// What the earlier definition found out about the same SQL. Today's rows might say otherwise.
    fn known_result(&self, term: &Term) -> Option<&Input> {
        let computed = &self.scope.config.json["computed"];
        let known = self
            .known
            .filter(|known| known.config["computed"] == *computed)?;
        (known.inputs.iter()).find(|input| !input.in_source && input.key == term.key())
    }

    fn inputs(&self, select: &Select, rows: &Name, is_direct: bool) -> Result<Vec<Input>> {
        let (scope, host) = (&self.scope, self.scope.host);
        let described = host.columns(rows)?;
        let mut inputs = Vec::new();
        let mut profiles = Vec::new();
        for (index, (term, field)) in self.terms.iter().enumerate() {
            let mut selected = self.selected(index);
            let name = field.map_or(&*term.text, |field| scope.name(field));
            let (column, typing, in_sql) = match *field {
                Some(Field::Source(at)) => {
                    if is_direct {
                        selected = name.to_owned();
                    }
                    (
                        &scope.columns[at],
                        self.typings[&at],
                        select.number_in_sql(at),
                    )
                }
                _ => {
                    let column = described.iter().find(|column| column.name == selected);
                    let column = column.ok_or_else(|| model::corrupt("an input is missing"))?;
                    let is_use = |used: &Term| used.key() == term.key();
                    let (mut typing, mut profile) =
                        first_look(scope, column, *field, is_use, false)?;
                    if let Some(earlier) = self.known_result(term).filter(|_| profile.is_some()) {
                        (typing.class, typing.stored, profile) =
                            (earlier.column.class, earlier.stored, None);
                    }
                    profiles.extend(profile.map(|profile| (index, selected.clone(), profile)));
                    (column, typing, None)
                }
            };
            let in_source = matches!(field, Some(Field::Source(_)));
            let mut input = Input {
                key: term.key(),
                selected,
                column: column.named(name),
                stored: typing.stored,
                in_source,
                verbatim: typing.verbatim,
                in_sql,
            };
            retype(host, &mut input, typing.class);
            inputs.push(input);
        }
        let mut open: Vec<_> = (profiles
            .iter_mut()
            .map(|(_, name, profile)| (&**name, profile)))
        .collect();
        Profile::take(host, rows, scope.config.decimal, &mut open)?;
        for (index, _, profile) in profiles {
            inputs[index].stored = profile.stored();
            retype(host, &mut inputs[index], profile.class());
        }
        check_roles(scope.config, &inputs).map(|()| inputs)
    }
}

/// Removes the helper views that [`Design::build`] may have made.
pub(crate) fn drop_helpers(
    host: &dyn Host,
    helpers: &Helpers,
    config: &serde_json::Value,
) -> Result<()> {
    // The config is not parsed, so that one of a later release can be dropped too.
    let fields = config["fields"].as_array().into_iter().flatten();
    if fields.clone().any(|field| field.get("combine").is_some()) {
        for index in 0..fields.count() {
            host.drop(&helpers.combine(index))?;
            host.drop(&helpers.lower(index))?;
        }
    }
    host.drop(&helpers.rows())
}

/// Refuses a name that the engine would cut short.
pub(crate) fn check_length(host: &dyn Host, name: &str) -> Result<()> {
    if name.len() <= host.longest_name() {
        return Ok(());
    }
    let (name, longest) = (sql::quote(name), host.longest_name());
    let message = format!("the name {name} is too long: the limit is {longest} bytes");
    Err(Error::new(ErrorKind::Limit, message).with_hint("Use a shorter name."))
}
