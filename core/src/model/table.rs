//! What is stored of a lookup or calendar, and which of a row's cells are looked up.

use serde::{Deserialize, Serialize};

use super::{Definition, Input, Plan, corrupt};
use crate::Result;
use crate::base::Column;
use crate::base::sql::quote;
use crate::config::{Config, Table};

/// What was learned of a lookup or calendar at creation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TableDefinition {
    /// The columns of its key, in the order of `on`.
    pub keys: Vec<Column>,
    /// The columns that the config reads of an entry.
    pub columns: Vec<Column>,
    /// For each of the `keys`, the place of its field in `partition_by`.
    pub in_partition: Vec<Option<usize>>,
    /// The inputs that are just one of the `columns`, by their names in the helper view.
    pub gives: Vec<(String, usize)>,
    /// Whether it is read for each row. The fields under `on` are then among the inputs.
    pub is_per_row: bool,
    /// Whether it bears on which rows count, through the filter or a tag.
    pub is_in_filter: bool,
    /// Whether it is read as a signal.
    pub is_signal: bool,
}

/// A lookup that a scan does itself, so that the database need only pass columns on.
#[derive(Clone, Debug)]
pub struct Probe {
    pub table: usize,
    /// The places of its key among the scan's columns.
    pub key: Vec<usize>,
    pub is_timed: bool,
}

/// The lookups of a scan.
#[derive(Clone, Debug, Default)]
pub struct Probes {
    pub list: Vec<Probe>,
    /// For each cell that is looked up, its place in `list` and its column.
    pub of_cells: Vec<Option<(usize, usize)>>,
    /// What the scan selects. A key stands in the place of each cell that it gives.
    pub select: Vec<String>,
    /// Whether those cells do no more than name the partition, which the keys then do as well.
    pub only_name_partition: bool,
}

impl Definition {
    /// Fails unless the stored tables are those of the config.
    pub(super) fn check_tables(&self, config: &Config) -> Result<()> {
        let fits = |(stored, table): (&TableDefinition, &Table)| {
            let mut places = stored.in_partition.iter().flatten();
            [stored.keys.len(), stored.in_partition.len()] == [table.on.len(); 2]
                && stored.columns.len() >= table.columns.len()
                && stored
                    .gives
                    .iter()
                    .all(|(_, at)| *at < stored.columns.len())
                && places.all(|at| *at < config.partition_by.len())
        };
        match self.tables.len() == config.tables.len()
            && self.tables.iter().zip(&config.tables).all(fits)
        {
            true => Ok(()),
            false => Err(corrupt("tables of another config")),
        }
    }

    /// The table and the column that an input is, if it is looked up.
    pub fn origin(&self, input: &Input) -> Option<(usize, usize)> {
        self.tables.iter().enumerate().find_map(|(index, table)| {
            let mut gives = table.gives.iter();
            let (_, column) = gives.find(|(selected, _)| *selected == input.selected)?;
            Some((index, *column))
        })
    }

    /// The inputs that hold a lookup's key, if it is read for each row.
    pub fn key_inputs(&self, config: &Config, table: usize) -> Option<Vec<&Input>> {
        self.tables.get(table).filter(|table| table.is_per_row)?;
        let fields = config.tables[table].on.iter();
        fields.map(|(_, field)| self.input(field).ok()).collect()
    }

    /// The columns of the calendar that are output.
    pub(crate) fn calendar_columns(&self, config: &Config) -> &[Column] {
        (config.calendar().and(self.tables.last())).map_or(&[], |table| &table.columns)
    }

    /// An input's name as an output, which for `<lookup>.<column>` is the column's.
    pub(crate) fn output_name<'a>(&self, config: &Config, input: &'a Input) -> &'a str {
        let name = &input.column.name;
        let mut looked_up = config.looked_up.iter();
        let is_looked_up = looked_up.any(|field| config.computed[field.computed].0 == *name);
        match name.split_once('.') {
            Some((_, column)) if is_looked_up && !input.in_source => column,
            _ => name,
        }
    }
}

impl Plan {
    /// Whether partitions or windows read a table, whatever their rows do.
    pub(crate) fn reads_between_rows(&self, table: usize) -> bool {
        self.config.tables[table].is_read_by_windows || self.definition.tables[table].is_signal
    }

    /// How many values a window carries into the output besides its results.
    pub(crate) fn key_width(&self) -> usize {
        (self.config.calendar()).map_or(self.keys.len(), |calendar| calendar.columns.len())
    }

    pub(super) fn wire_probes(&self) -> Probes {
        let (config, definition) = (&self.config, &self.definition);
        let mut probes = Probes {
            select: self.select(&[]),
            only_name_partition: true,
            ..Probes::default()
        };
        for cell in 0..self.cells.len() {
            let origin = (self.input_of(cell).filter(|_| self.time != Some(cell)))
                .and_then(|input| definition.origin(input));
            let keyed = origin.and_then(|(table, column)| {
                Some((table, column, definition.key_inputs(config, table)?))
            });
            let Some((table, column, keys)) = keyed.filter(|(.., keys)| !keys.is_empty()) else {
                probes.of_cells.push(None);
                continue;
            };
            probes.select[cell] = quote(&keys[0].selected);
            let is_timed = config.tables[table].from.is_some();
            let known = probes.list.iter().position(|probe| probe.table == table);
            if known.is_none() {
                let first_further = probes.select.len();
                (probes.select).extend(keys[1..].iter().map(|key| quote(&key.selected)));
                let key = [cell].into_iter().chain(first_further..probes.select.len());
                probes.list.push(Probe {
                    table,
                    key: key.collect(),
                    is_timed,
                });
            }
            (probes.of_cells).push(Some((known.unwrap_or(probes.list.len() - 1), column)));
            let is_in_batch = self.batch_columns.iter().any(|column| column.cell == cell);
            probes.only_name_partition &= keys.len() == 1 && !is_timed && !is_in_batch;
        }
        probes
    }
}
