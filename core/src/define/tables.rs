//! Binds a config's lookups and calendar to their tables, and writes the SQL that looks things up.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::missing::with_marks;
use super::names::Names;
use super::scope::{Field, Scope};
use super::select::{SOURCE, carried, of_source};
use crate::base::sql::{self, Name};
use crate::base::{Class, Column};
use crate::catalog::check_followable;
use crate::config::{Config, PREVIOUS, Table, Term, suggest};
use crate::host::Host;
use crate::lookup::{Loan, Lookups, Times};
use crate::model::{self, Definition, Helpers, Input, TableDefinition};
use crate::scan::{TableReader, helper_columns};
use crate::{Error, ErrorKind, Result, Value};

/// A lookup or calendar whose table has been found.
pub struct BoundTable {
    pub name: Name,
    /// All of the table's columns.
    all: Vec<Column>,
    /// Its key and the columns that are read, so far.
    pub definition: TableDefinition,
    /// `from` and `until`.
    times: Vec<Column>,
}

/// The tables of a config.
#[derive(Default)]
pub struct BoundTables {
    pub list: Vec<BoundTable>,
    /// The table and column of each computed field that stands for one.
    pub fields: BTreeMap<usize, (usize, usize)>,
    /// The computed fields that turned out to stand for no column, or to be hidden by the source's.
    pub void: BTreeSet<usize>,
}

fn names_of(columns: &[Column]) -> impl Iterator<Item = &str> + Clone {
    columns.iter().map(|column| column.name.as_str())
}

impl BoundTable {
    fn new(host: &dyn Host, table: &Table, name: Name) -> Result<Self> {
        let mut all = host.columns(&name).map_err(|error| table.locate(error))?;
        all.extend(host.hidden_columns(&name)?);
        let names = Names::new(names_of(&all));
        let column = |term: &Term| match names.find(&term.text) {
            Some(index) => Ok(all[index].clone()),
            None => Err(term.locate(no_such_column(table, &all, &term.text))),
        };
        let time = |term: &Term| column(term).and_then(|column| check_time(term, column));
        let times = table.from.iter().chain(&table.until).map(time);
        Ok(Self {
            times: times.collect::<Result<_>>()?,
            definition: TableDefinition {
                keys: (table.on.iter().map(|(own, _)| column(own))).collect::<Result<_>>()?,
                columns: table.columns.iter().map(column).collect::<Result<_>>()?,
                ..TableDefinition::default()
            },
            name,
            all,
        })
    }

    /// The query of its helper view.
    fn query(&self, table: &Table, from: &str) -> String {
        let TableDefinition { keys, columns, .. } = &self.definition;
        let read = keys.iter().chain(columns).chain(&self.times);
        let items = (read
            .chain(&self.all)
            .zip(helper_columns(table, &self.definition)))
        .map(|(column, name)| format!("{} AS {name}", of_source(&column.name)));
        format!("SELECT {} FROM {from} AS {SOURCE}", sql::list(items))
    }
}

fn is_previous(term: &Term) -> bool {
    (term.text.split_once('.')).is_some_and(|(start, _)| start.eq_ignore_ascii_case(PREVIOUS))
}

fn no_such_column(table: &Table, all: &[Column], name: &str) -> Error {
    let message = format!("it has no column {}", Value::from(name).quoted());
    let error = table.locate(Error::new(ErrorKind::NoSuchColumn, message));
    suggest(error, name, names_of(all))
}

fn check_time(term: &Term, column: Column) -> Result<Column> {
    let is_time = [Class::Date, Class::Timestamp, Class::Instant].contains(&column.class);
    if is_time || column.class.is_number() || column.class.may_be_text() {
        return Ok(column);
    }
    let (name, kind) = (Value::from(column.name).quoted(), column.type_name);
    let message = format!("{name} is of type {kind}, and a time is wanted");
    let hint = "Each entry needs its own date and time. Store one row for each day.";
    Err(term.locate(Error::new(ErrorKind::WrongType, message).with_hint(hint)))
}

impl BoundTables {
    /// `earlier` are helpers of the same config, which have followed the tables through any rename.
    pub fn new(
        host: &dyn Host,
        config: &Config,
        source_columns: &Names,
        earlier: Option<&Helpers>,
    ) -> Result<Self> {
        let mut tables = Self::default();
        for (index, table) in config.tables.iter().enumerate() {
            let known = earlier.map(|helpers| host.source_of_helper(&helpers.table(index)));
            let name = match known.transpose()?.flatten() {
                Some(name) => name,
                None => (host.existing(&table.table.text)).map_err(|e| table.table.locate(e))?,
            };
            tables.list.push(BoundTable::new(host, table, name)?);
        }
        for field in &config.looked_up {
            let BoundTable {
                all, definition, ..
            } = &mut tables.list[field.table];
            let is_hidden = source_columns
                .find(&config.computed[field.computed].0)
                .is_some();
            match super::matching(&field.column, names_of(all)).filter(|_| !is_hidden) {
                Some(index) => {
                    let place = (field.table, definition.columns.len());
                    definition.columns.push(all[index].clone());
                    tables.fields.insert(field.computed, place);
                }
                None => drop(tables.void.insert(field.computed)),
            }
        }
        Ok(tables)
    }
}

impl Scope<'_> {
    /// The error for `<lookup>.<column>`, if a name is that.
    pub(super) fn no_such_lookup_column(&self, name: &str) -> Option<Error> {
        let (lookup, column) = name.split_once('.')?;
        let is_named = |table: &Table| {
            (table.lookup.as_ref()).is_some_and(|own| own.eq_ignore_ascii_case(lookup))
        };
        let index = self.config.tables.iter().position(is_named)?;
        let (table, bound) = (&self.config.tables[index], &self.tables.list[index]);
        Some(no_such_column(table, &bound.all, column))
    }

    /// Checks the fields under each `on`, and notes those that are partition fields.
    pub(super) fn bind_keys(&mut self) -> Result<()> {
        let config = self.config;
        for (index, table) in config.tables.iter().enumerate() {
            let mut places = Vec::new();
            for (_, term) in &table.on {
                let mut signals = config.signals.iter().flat_map(|signals| &signals.list);
                let is_signal = signals.any(|signal| signal.name.eq_ignore_ascii_case(&term.text));
                let is_signal = is_signal || (config.signals.is_some() && is_previous(term));
                let field = match self.field(term) {
                    Err(_) if is_signal => None,
                    field => Some(field?),
                };
                let is_it = |other: &Term| field.is_some() && self.field(other).ok() == field;
                let place = config.partition_by.iter().position(is_it);
                if table.lookup.is_none() && place.is_none() {
                    let name = Value::from(term.text.as_str()).quoted();
                    let error = Error::invalid(format!("{name} is not a partition field"));
                    let hint =
                        "A calendar's entries belong to partitions. Add it to \"partition_by\".";
                    return Err(term.locate(error.with_hint(hint)));
                }
                if field.and_then(|field| self.lookup_of(field)) == Some(index) {
                    return Err(
                        term.locate(Error::invalid("a lookup refers to itself in a circle"))
                    );
                }
                places.push(place);
            }
            self.tables.list[index].definition.in_partition = places;
        }
        Ok(())
    }

    fn lookup_of(&self, field: Field) -> Option<usize> {
        match field {
            Field::Computed(index) => self.tables.fields.get(&index).map(|(table, _)| *table),
            _ => None,
        }
    }

    /// The lookups that some terms read, themselves or through other fields.
    pub(super) fn lookups_under<'t>(
        &self,
        terms: impl IntoIterator<Item = &'t Term>,
    ) -> BTreeSet<usize> {
        let mut fields = BTreeSet::new();
        for term in terms.into_iter().filter(|_| !self.tables.fields.is_empty()) {
            match self.field(term).ok().filter(|_| !term.is_sql()) {
                Some(field @ Field::Computed(index)) => {
                    fields.insert(field);
                    fields.extend(self.fields_under(&self.config.computed[index].1, Some(index)));
                }
                _ => fields.extend(self.fields_under(term, None)),
            }
        }
        fields
            .into_iter()
            .filter_map(|field| self.lookup_of(field))
            .collect()
    }

    /// The lookups that are read for each row.
    pub(super) fn lookups_of_rows(&self) -> BTreeSet<usize> {
        let terms = self.uses().into_iter().map(|(term, _)| term);
        self.lookups_under(terms.chain(&self.config.filter))
    }

    /// The terms that say whether a row counts at all.
    fn selectors(&self) -> impl Iterator<Item = &Term> {
        let tall = (self.config.signals.iter()).filter(|signals| signals.tag_field.is_some());
        let of_samples = tall.flat_map(|signals| {
            let whens = signals.list.iter().flat_map(|signal| &signal.when);
            whens.chain(&signals.tag_field)
        });
        of_samples.chain(&self.config.filter)
    }

    /// The fields that a lookup takes: the time if it needs that, and its key.
    pub(super) fn arguments_of(&self, table: usize) -> Result<(Option<Field>, Vec<Field>)> {
        let table = &self.config.tables[table];
        let time = table.from.as_ref().and(self.config.time_field.as_ref());
        let key = table.on.iter().map(|(_, term)| self.field(term));
        Ok((
            time.map(|term| self.field(term)).transpose()?,
            key.collect::<Result<_>>()?,
        ))
    }

    /// A field in the layers as a lookup takes it: as it is stored or computed.
    pub(super) fn as_key(&self, field: Field) -> String {
        match field {
            Field::Source(_) if self.marks.contains_key(&field) => with_marks(field),
            _ => carried(field),
        }
    }

    /// Fails unless a stream can follow the edits of all the tables.
    pub(super) fn check_tables_of_stream(&self, helpers: &Helpers) -> Result<()> {
        let config = self.config;
        for (table, bound) in config.tables.iter().zip(&self.tables.list) {
            if config.time_field.is_none() {
                let error = Error::invalid("a stream by time of arrival cannot follow its edits");
                let hint = "Nothing keeps the rows' times. Give the source a column for the time.";
                return Err(table.locate(error.with_hint(hint)));
            }
            check_followable(self.host, helpers, table, &bound.name)?;
        }
        match &config.time_field {
            Some(time) if !self.lookups_under([time]).is_empty() => {
                let error = Error::invalid("a stream's time cannot be read from a lookup");
                let hint = "An edit would move rows across the horizon. Use wr_create_view.";
                Err(time.locate(error.with_hint(hint)))
            }
            _ => Ok(()),
        }
    }

    /// Reads the tables, so that the config's SQL can run while its types are found.
    pub(super) fn lend_tables(&self) -> Result<Loan> {
        let (config, mut tables) = (self.config, Vec::new());
        let times = Rc::new(Times::of(config)?);
        for (table, bound) in config.tables.iter().zip(&self.tables.list) {
            let reader = TableReader {
                config,
                table,
                definition: &bound.definition,
                times: &times,
                marks: Vec::new(),
            };
            let from = format!(
                "({}) AS entries",
                bound.query(table, &bound.name.to_string())
            );
            tables.push(Rc::new(reader.read(self.host, &from)?));
        }
        Ok(Lookups::new(tables, times).lend())
    }

    /// Makes each table's helper view, and gives what is to be stored. `inputs` come with their SQL.
    pub(super) fn build_tables(
        &self,
        helpers: &Helpers,
        inputs: &[(Input, String)],
    ) -> Result<Vec<TableDefinition>> {
        let (host, config, mut definitions) = (self.host, self.config, Vec::new());
        let (of_rows, of_filter) = (self.lookups_of_rows(), self.lookups_under(self.selectors()));
        let of_signals = self.staging.lookups(self);
        for (index, (table, bound)) in config.tables.iter().zip(&self.tables.list).enumerate() {
            let from = match bound.name.schema == helpers.schema {
                true => host.in_view(&bound.name),
                false => bound.name.to_string(),
            };
            (host.create_helper(&helpers.table(index), &bound.query(table, &from)))
                .map_err(|error| table.locate(error))?;
            definitions.push(TableDefinition {
                is_per_row: of_rows.contains(&index),
                is_in_filter: of_filter.contains(&index),
                is_signal: of_signals.contains(&index),
                ..bound.definition.clone()
            });
        }
        for (computed, (table, column)) in &self.tables.fields {
            let field = Field::Computed(*computed);
            let found = inputs.iter().find(|(_, sql)| *sql == carried(field));
            if let Some((input, _)) = found.filter(|_| !self.marks.contains_key(&field)) {
                (definitions[*table].gives).push((input.selected.clone(), *column));
            }
        }
        Ok(definitions)
    }
}

/// SQL for one of the `columns` of a lookup, in any helper view. `time` and `key` are SQL too. The
/// time is as the source has it, or else in microseconds.
pub fn lookup_call(
    host: &dyn Host,
    (table, definition): (usize, &TableDefinition),
    column: usize,
    (time, is_in_micros): (Option<String>, bool),
    key: impl IntoIterator<Item = String>,
) -> String {
    let sample = match host.is_dynamically_typed() {
        true => "NULL".to_owned(),
        false => format!("CAST(NULL AS {})", definition.columns[column].type_name),
    };
    let table = if is_in_micros {
        -1 - table as i64
    } else {
        table as i64
    };
    let arguments = sql::list([sample, time.unwrap_or("0".into())].into_iter().chain(key));
    format!(
        "{}({table}, {column}, {arguments})",
        host.function("_wr_lookup")
    )
}

/// Refuses a calendar's column that another output would hide.
pub fn check_calendar_columns(config: &Config, definition: &Definition) -> Result<()> {
    let (Some(calendar), slots) = (config.calendar(), model::window_layout(config, definition)?)
    else {
        return Ok(());
    };
    let table = &definition.tables[config.tables.len() - 1];
    for (index, (term, column)) in calendar.columns.iter().zip(&table.columns).enumerate() {
        let is_output = slots
            .iter()
            .any(|(slot, _)| *slot == model::Slot::Entry(index));
        if !is_output && !table.keys.contains(column) {
            let name = Value::from(column.name.as_str()).quoted();
            let error = Error::invalid(format!("another output has the name {name}"));
            return Err(term.locate(error.with_hint("Rename one of them, or leave this out.")));
        }
    }
    Ok(())
}
