//! Reads the entries of a config's lookups and calendar.

use std::ops::Range;
use std::rc::Rc;

use crate::base::missing::MissingMarks;
use crate::base::sql::quote;
use crate::base::{Class, Column, memory};
use crate::config::{BEFORE_ALL, Config, OnError, Table, Term};
use crate::host::Reads;
use crate::lookup::{BadEntry, Entries, Lookups, OPEN, Times};
use crate::model::{Plan, Reading, TableDefinition};
use crate::{Error, ErrorKind, Result, Value};

/// They are all held in memory. More are likelier to be readings that were named by mistake.
const MOST_ENTRIES: usize = 10_000_000;

/// One table, and the way to its rows.
pub(crate) struct TableReader<'a> {
    pub config: &'a Config,
    pub table: &'a Table,
    pub definition: &'a TableDefinition,
    pub times: &'a Times,
    /// The marks for missing values that the source may have in each part of the key.
    pub marks: Vec<MissingMarks>,
}

/// The columns of a table's helper view: its key, what is read of an entry, and its times.
pub(crate) fn helper_columns(table: &Table, definition: &TableDefinition) -> Vec<String> {
    let times = usize::from(table.from.is_some()) + usize::from(table.until.is_some());
    let count = definition.keys.len() + definition.columns.len() + times;
    // A lookup of which nothing is read still has rows.
    (0..count.max(1)).map(|at| format!("entry{at}")).collect()
}

impl TableReader<'_> {
    /// The entries in `from`, which has the [`helper_columns`].
    pub fn read(&self, host: &dyn Reads, from: &str) -> Result<Entries> {
        let (table, definition) = (self.table, self.definition);
        let mut entries = Entries::new(table, definition.columns.len());
        let width = definition.keys.len() + definition.columns.len();
        let columns = helper_columns(table, definition);
        let in_own_zone = table.zone.map(|zone| self.times.in_zone(zone));
        let times = in_own_zone.as_ref().unwrap_or(self.times);
        let mut room = 0..MOST_ENTRIES;
        let take = &mut |row: &mut Vec<Value>| {
            room.next().ok_or_else(too_many)?;
            let row = &mut row[..columns.len()];
            let is_mark = |(marks, value): (&MissingMarks, &Value)| marks.has(value);
            if self.marks.iter().zip(&*row).any(is_mark) {
                return Ok(true);
            }
            match self.read_row(host, times, row, width) {
                Ok(times) => entries.push(&mut row[..width], times),
                Err(error) => {
                    let bad = self.bad_entry(error, row);
                    bad.into_iter()
                        .for_each(|bad| memory::push(&mut entries.bad, bad));
                }
            }
            Ok(true)
        };
        (host.scan(&columns, from, &[], take))
            .and_then(|()| entries.arrange(self.config, table))
            .map(|()| entries)
            .map_err(|error| table.locate(error))
    }

    /// Reads a row's cells in place, and gives its times.
    fn read_row(
        &self,
        host: &dyn Reads,
        reader: &Times,
        row: &mut [Value],
        width: usize,
    ) -> Result<Range<i64>> {
        let (cells, times) = row.split_at_mut(width);
        let (key, values) = cells.split_at_mut(self.definition.keys.len());
        key.iter().try_for_each(Value::check_encoding)?;
        for (value, column) in values.iter_mut().zip(&self.definition.columns) {
            // SQLite lets a column of numbers hold anything.
            let reading = match column.class {
                class if !class.is_number() || self.table.lookup.is_none() => Reading::Stored,
                Class::Int if !host.is_dynamically_typed() => Reading::Integer,
                _ => Reading::Number,
            };
            (reading.apply(value, self.config.decimal)).map_err(|e| in_column(&column.name, e))?;
            if let (Class::Float, &Value::Int(n)) = (column.class, &*value) {
                *value = Value::Float(n as f64);
            }
        }
        let time = |column: &Option<Term>, at: usize, infinite: i64| match column {
            Some(_) if is_infinite(&times[at], infinite) => Ok(None),
            Some(column) => (reader.read(&times[at]))
                .map(|time| time.map(|time| time.instant))
                .map_err(|error| in_column(&column.text, error)),
            None => Ok(None),
        };
        let from = time(&self.table.from, 0, BEFORE_ALL)?;
        let until = time(&self.table.until, 1, OPEN)?.unwrap_or(OPEN);
        let fault = match from {
            None if self.table.lookup.is_none() => "an entry has no start",
            Some(from) if until < from => "an entry ends before it starts",
            _ => return Ok(from.unwrap_or(BEFORE_ALL)..until),
        };
        Err(Error::new(ErrorKind::BadRow, fault))
    }

    /// `None` for a row with nothing in it, as a file may end with.
    fn bad_entry(&self, error: Error, row: &[Value]) -> Option<BadEntry> {
        let is_blank = |value: &Value| value.is_null() || value.as_text() == Some("");
        if row.iter().all(is_blank) {
            return None;
        }
        let (table, TableDefinition { keys, columns, .. }) = (self.table, self.definition);
        let names = keys.iter().chain(columns).map(|Column { name, .. }| name);
        let times = table.from.iter().chain(&table.until).map(|term| &term.text);
        let mut members: Vec<(&String, Value)> = Vec::new();
        for (name, value) in names.chain(times).zip(row) {
            if members.iter().all(|(other, _)| *other != name) {
                members.push((name, value.clone()));
            }
        }
        let record = Value::object(members);
        memory::claim(2 * record.size());
        let error = table.locate(error);
        Some(BadEntry { error, record })
    }
}

fn too_many() -> Error {
    let message = "it has too many rows: the limit is 10,000,000";
    Error::new(ErrorKind::Limit, message)
        .with_hint("Remove the entries that no row needs, or join it to the source in an SQL view.")
}

fn in_column(name: &str, error: Error) -> Error {
    error.within(format!("column {}", quote(name)))
}

/// Whether a value is PostgreSQL's infinity of the same sign as `infinite`.
fn is_infinite(value: &Value, infinite: i64) -> bool {
    match *value {
        Value::Instant(time) | Value::Timestamp(time) => time == infinite,
        Value::Date(days) => days == if infinite < 0 { i32::MIN } else { i32::MAX },
        _ => false,
    }
}

/// The entries of all of a plan's tables, as the caller sees them. With `watches`, they note the keys
/// that are looked up.
///
/// # Errors
/// If a table is ambiguous or cannot be read, and for a bad entry under `"stop"`.
pub(crate) fn read_tables(host: &dyn Reads, plan: &Plan, watches: bool) -> Result<Rc<Lookups>> {
    let (config, mut tables) = (&plan.config, Vec::new());
    let times = Rc::new(Times::of(config)?);
    for (index, (table, definition)) in config
        .tables
        .iter()
        .zip(&plan.definition.tables)
        .enumerate()
    {
        let keys = plan
            .definition
            .key_inputs(config, index)
            .unwrap_or_default();
        let marks = keys
            .iter()
            .map(|key| MissingMarks::new(&key.missing, config.decimal));
        let reader = TableReader {
            config,
            table,
            definition,
            times: &times,
            marks: match keys.iter().all(|key| key.missing.is_empty()) {
                true => Vec::new(),
                false => marks.collect(),
            },
        };
        let mut entries = reader.read(host, &plan.helpers.table(index).to_string())?;
        if let (Some(bad), OnError::Stop) = (entries.bad.first(), config.on_record_error) {
            return Err(super::record::identified(&bad.error, &bad.record));
        }
        if watches {
            entries.watch();
        }
        tables.push(Rc::new(entries));
    }
    Ok(Lookups::new(tables, times))
}
