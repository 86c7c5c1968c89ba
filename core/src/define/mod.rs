//! Checks a config against its source, makes the helper views, and fixes the output's columns.

mod binding;
mod derived;
mod determinism;
mod formula;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod import_faults;
mod inputs;
mod missing;
mod names;
mod outputs;
mod profile;
mod profiler;
mod rebind;
mod refusals;
mod rewrite;
mod scope;
mod select;
mod shortcuts;
mod signals;
mod subject;
mod tables;
pub(crate) mod tall;
mod typing;
mod window_lookups;
mod zone;

use std::collections::BTreeSet;

pub use names::matching;
pub use profile::{Demands, Profile};
pub(crate) use rebind::rebind;
pub use select::SOURCE;

use crate::Result;
use crate::base::sql::Name;
use crate::base::{Class, Column};
use crate::config::{Config, Term};
use crate::host::Host;
use crate::lookup::Loan;
use crate::model::{Definition, Helpers, Input};
use binding::Binding;
use inputs::Inputs;
use scope::{Field, Scope};
use select::{Item, carried, of_source};
use typing::Types;

/// The column of [`Binder::unfiltered_query`] that says whether a row passes the config's filter.
pub const PASSES: &str = "_wr_passes";

/// A config that has been checked against its source.
pub(crate) struct Binder<'a> {
    scope: Scope<'a>,
    binding: Binding,
    /// Each input, with its SQL.
    inputs: Vec<(Input, String)>,
    /// The source's columns that the config reads.
    used: BTreeSet<usize>,
    known: Option<&'a Definition>,
    /// Whether the SQL must be deterministic.
    is_stream: bool,
    /// Lets its SQL look things up.
    _tables: Loan,
}

impl<'a> Binder<'a> {
    /// As [`Binder::among`], but nothing is written, and the config's SQL runs as the caller's own.
    pub fn new(
        host: &'a dyn Host,
        config: &'a Config,
        source: &'a Name,
        known: Option<&'a Definition>,
        is_stream: bool,
    ) -> Result<Self> {
        Self::among(host, config, source, None, known, is_stream)
    }

    /// Finds the types through a passing view among `helpers`. `known` is an earlier definition
    /// whose outputs keep their types.
    pub fn among(
        host: &'a dyn Host,
        config: &'a Config,
        source: &'a Name,
        helpers: Option<&Helpers>,
        known: Option<&'a Definition>,
        is_stream: bool,
    ) -> Result<Self> {
        let earlier = helpers.filter(|_| known.is_some_and(|known| known.config == config.json));
        let scope = Scope::new(host, config, source, earlier)?;
        if let Some(helpers) = helpers.filter(|_| is_stream) {
            scope.check_tables_of_stream(helpers)?;
        }
        let tables = scope.lend_tables()?;
        if known.is_none() {
            scope.check_import()?;
        }
        scope.check_measures_of_signals()?;
        let mut types = Types::new(&scope, known, is_stream)?;
        scope.check_zone_field()?;
        let binding = types.settle(helpers)?;
        Ok(Self {
            inputs: Inputs::of(&scope, &binding)?,
            used: types.used,
            scope,
            binding,
            known,
            is_stream,
            _tables: tables,
        })
    }

    /// The source's columns, and any hidden one that the config names.
    pub fn columns(&self) -> Vec<Column> {
        let is_wanted = |index: &usize| *index < self.scope.visible || self.used.contains(index);
        let wanted = (0..self.scope.columns.len()).filter(is_wanted);
        wanted
            .map(|index| self.scope.columns[index].clone())
            .collect()
    }

    /// The names of the source columns that the config reads.
    pub fn used_columns(&self) -> Vec<String> {
        let name = |index: &usize| self.scope.columns[*index].name.clone();
        self.used.iter().map(name).collect()
    }

    fn unused_columns(&self) -> Vec<String> {
        let unused = (0..self.scope.visible).filter(|index| !self.used.contains(index));
        unused
            .map(|index| self.scope.columns[index].name.clone())
            .collect()
    }

    /// Whether one of the config's terms is read as a number.
    pub fn is_number(&self, term: &Term) -> bool {
        let is_number = |input: &Input| input.key == term.key() && input.column.class.is_number();
        self.inputs.iter().any(|(input, _)| is_number(input))
    }

    fn has_sql(&self) -> bool {
        self.binding.filter.is_some() || self.inputs.iter().any(|(input, _)| !input.in_source)
    }

    /// Each part of the whole row: its name in the source, its SQL, and its name in the helper.
    fn record(&self) -> Vec<(Option<String>, String, String)> {
        if let Some(whole) = self.scope.host.whole_row(SOURCE) {
            return vec![(None, whole, "_wr_record".into())];
        }
        let part = |(index, Column { name, .. }): (_, &Column)| {
            (
                Some(name.clone()),
                of_source(name),
                format!("_wr_record{index}"),
            )
        };
        (self.scope.columns[..self.scope.visible]
            .iter()
            .enumerate()
            .map(part))
        .collect()
    }

    fn filter(&self) -> Option<String> {
        (self.binding.filter.as_ref()).map(|filter| self.scope.reader().keeps(filter))
    }

    /// As the helper view's query, over a table with the source's columns and the `further` ones. It
    /// has all the rows, and any filter as the column [`PASSES`].
    pub fn unfiltered_query(&self, from: &str, further: &[&str]) -> String {
        let passes = self
            .filter()
            .map(|filter| (format!("({filter})"), PASSES.to_owned()));
        self.query(from, passes.into_iter().collect(), further, None)
    }

    /// Makes the view that tests the config's alerts on a window's `outputs`, if it has any.
    pub fn create_alerts(&self, outputs: &[Column], name: &Name) -> Result<()> {
        formula::create_alerts(
            self.scope.host,
            self.scope.config,
            outputs,
            name,
            self.is_stream,
        )
    }

    fn query(
        &self,
        from: &str,
        mut outputs: Vec<Item>,
        further: &[&str],
        filter: Option<String>,
    ) -> String {
        for (input, sql) in &self.inputs {
            if outputs.iter().all(|(_, other)| *other != input.selected) {
                outputs.push((sql.clone(), input.selected.clone()));
            }
        }
        for shortcut in self.inputs.iter().flat_map(|(input, _)| &input.shortcut) {
            if outputs.iter().all(|(_, other)| *other != shortcut.column) {
                outputs.push((shortcut.column.clone(), shortcut.column.clone()));
            }
        }
        let record = self.record().into_iter().map(|(_, sql, name)| (sql, name));
        let further = further
            .iter()
            .map(|name| (of_source(name), (*name).to_owned()));
        let further: Vec<_> = record.chain(further).collect();
        let layers = &self.binding.layers;
        layers.query(from, layers.top(), &outputs, &further, filter.as_deref())
    }

    /// A query of every row's time, as `time`, where that is computed, and of the source columns
    /// that it follows from.
    pub fn clock(&self) -> Result<Option<(String, Vec<String>)>> {
        let (scope, layers) = (&self.scope, &self.binding.layers);
        let time = scope
            .config
            .time_field
            .as_ref()
            .map(|term| scope.field(term));
        let Some(field @ Field::Computed(index)) = time.transpose()? else {
            return Ok(None);
        };
        let under = scope.fields_under(&scope.config.computed[index].1, Some(index));
        let columns = under
            .into_iter()
            .filter(|field| matches!(field, Field::Source(_)));
        let columns: Vec<_> = columns
            .map(|field| (carried(field), scope.name(field).to_owned()))
            .collect();
        let outputs = [&[(carried(field), "_wr_time".to_owned())], &columns[..]].concat();
        let query = layers.query(
            &scope.host.in_view(scope.source),
            layers.top(),
            &outputs,
            &[],
            None,
        );
        Ok(Some((
            query,
            columns.into_iter().map(|(_, name)| name).collect(),
        )))
    }

    /// Makes the helper views. Gives the definition, and the relation that has its inputs.
    pub fn build(&self, helpers: &Helpers) -> Result<(Definition, Name)> {
        let Scope {
            host,
            config,
            source,
            ..
        } = self.scope;
        if self.known.is_none() {
            self.scope.warn_of_picked_tags()?;
        }
        let is_direct = !self.has_sql() && host.reads_directly(source)?;
        let mut inputs: Vec<_> = self.inputs.iter().map(|(input, _)| input.clone()).collect();
        let rows = if is_direct {
            (inputs.iter_mut()).for_each(|input| input.selected.clone_from(&input.column.name));
            source.clone()
        } else {
            let (rows, used) = (helpers.rows(), self.used_columns());
            let from = self.scope.source_beside(&rows);
            let from = host.source_in_helper(&from, &used, &self.unused_columns());
            host.create_helper(&rows, &self.query(&from, Vec::new(), &[], self.filter()))?;
            // PostgreSQL names an operator so unless it is its own, which a shortcut takes for granted.
            if inputs.iter().any(|input| input.shortcut.is_some())
                && (host.view_sql(&rows)?).is_some_and(|sql| sql.contains("OPERATOR("))
            {
                inputs.iter_mut().for_each(|input| input.shortcut = None);
            }
            rows
        };
        let record = self.record().into_iter().map(|(name, _, selected)| {
            let selected = name.clone().filter(|_| is_direct).unwrap_or(selected);
            (name, selected)
        });
        let mut definition = Definition {
            format: Definition::FORMAT,
            stem: helpers.stem.clone(),
            config: config.json.clone(),
            lists_rejects: false,
            stream: None,
            sharding: None,
            settings: Vec::new(),
            inputs,
            signals: None,
            record: record.collect(),
            time_class: Class::Any,
            outputs: Vec::new(),
            mistyped: Vec::new(),
            tables: self.scope.build_tables(helpers, &self.inputs)?,
            derived: Default::default(),
        };
        (self.scope).bind_signals(
            (helpers, &rows),
            self.known,
            self.is_stream,
            &mut definition,
        )?;
        tables::check_calendar_columns(config, &definition)?;
        definition.derived.lookups = window_lookups::find(&self.scope, &self.binding, &definition)?;
        let fix = |definition: &mut _| {
            outputs::fix(host, config, helpers, &rows, definition, self.is_stream)
        };
        fix(&mut definition)?;
        if let Some(known) = self.known
            && outputs::keep_types(config, known, &mut definition)?
        {
            fix(&mut definition)?;
        }
        Ok((definition, rows))
    }
}
