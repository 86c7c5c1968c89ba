//! Reads the windows of a view or stream that a chart shows.

use std::collections::BTreeMap;

use super::labels::Labels;
use super::options::{Kind, Options};
use super::subject::Subject;
use super::words::printable;
use super::{Heading, MOST_SERIES};
use crate::base::sql::{self, quote};
use crate::base::time::{DAY, SECOND};
use crate::base::{imported, memory};
use crate::catalog::Entry;
use crate::config::Windowing;
use crate::host::Host;
use crate::model::{Plan, Slot};
use crate::{Error, ErrorKind, Result, Value};

/// Numbers below this, which as Unix seconds lie before 1974, count rows or elapsed time.
const LEAST_CLOCK_TIME: i64 = 100_000_000 * SECOND;

const MOST_WINDOWS: usize = 5_000_000;

fn too_many_windows() -> Error {
    Error::new(
        ErrorKind::Limit,
        "there are too many windows to draw: the limit is 5,000,000",
    )
    .with_hint("Narrow the chart with \"from\", \"until\" or \"where\", or use larger windows.")
}

/// One row of the view.
pub struct ChartWindow {
    pub start: i64,
    pub end: i64,
    pub partition: Vec<Value>,
    /// The values of [`Source::key_columns`].
    pub keys: Vec<Value>,
    pub value: Value,
    pub is_open: bool,
}

/// All the windows of the first [`MOST_SERIES`] partitions, in no order.
pub struct Partitions {
    pub windows: BTreeMap<Vec<Value>, Vec<ChartWindow>>,
    pub has_more: bool,
    pub are_numbers: bool,
}

pub struct Source<'a> {
    pub host: &'a dyn Host,
    pub entry: &'a Entry,
    pub plan: &'a Plan,
    pub subject: Subject<'a>,
    pub unit: Option<String>,
    pub options: &'a Options,
}

impl<'a> Source<'a> {
    /// How times are shown and the words around the chart, from its first and last time.
    pub fn heading(&self, range: Option<(i64, i64)>, are_numbers: bool) -> (Labels<'a>, Heading) {
        let (config, subject) = (&self.plan.config, &self.subject);
        let has_clock = ["time_format", "time_zone"]
            .iter()
            .any(|key| !config.json[key].is_null())
            || range.is_some_and(|(first, last)| first.abs().max(last.abs()) >= LEAST_CLOCK_TIME);
        let (zone, by_start) = (config.time_zone, self.is_labelled_by_start());
        let (labels, clock) = match &config.time_field {
            Some(time) if are_numbers && !has_clock => {
                (Labels::Numbers(&config.times), time.text.clone())
            }
            // A date alone would suggest that the window holds that day.
            _ if self.is_on_grid() && !by_start => (Labels::Times(zone), zone.to_string()),
            _ => (Labels::Dates(zone), zone.to_string()),
        };
        let edge = match self.options.kind {
            Kind::Timeline => "time",
            _ if by_start => "start",
            _ => "end",
        };
        let columns = self.plan.slots.iter().zip(&self.plan.definition.outputs);
        let partition = (columns.filter(|(slot, _)| matches!(slot, Slot::Partition(_))))
            .map(|(_, column)| column.name.as_str());
        let legend: Vec<_> = partition.chain(subject.groups.iter().copied()).collect();
        let unit = self.unit.as_ref().map(|unit| format!(" ({unit})"));
        let heading = Heading {
            title: printable(subject.title),
            notes: Vec::new(),
            axis: printable(&format!("{}{}", subject.axis, unit.unwrap_or_default())),
            ends: printable(&format!("{edge} ({clock})")),
            legend: printable(&legend.join(" / ")),
        };
        (labels, heading)
    }

    /// Puts the column's name before an error.
    pub fn locate(&self, error: Error) -> Error {
        error.within(quote(self.subject.name))
    }

    fn is_on_grid(&self) -> bool {
        matches!(self.plan.config.window, Windowing::Time { .. })
    }

    /// Days, weeks, months and shifts go by their start, since they may end on the next one's date.
    pub fn is_labelled_by_start(&self) -> bool {
        let are_days = matches!(
            &self.plan.config.window,
            Windowing::Time { hops, steps: None, sliding: false, .. } if hops.size().mean_micros() >= DAY
        );
        let is_calendar = self.plan.config.calendar().is_some();
        self.column(Slot::End).is_none()
            || (are_days || is_calendar) && self.column(Slot::Start).is_some()
    }

    /// The start and end of a window from its columns.
    fn edges(&self, start: &Value, end: &Value) -> Result<(i64, i64)> {
        let times = &self.plan.config.times;
        let start = times.read_written(start)?.unwrap_or_default().instant;
        let end = times.read_written(end)?.unwrap_or_default();
        // A `timestamp` has no offset to say that the clock has been set back since the start.
        let least_length = i64::from(self.is_on_grid() && self.column(Slot::Start).is_some());
        Ok(
            match end.shown_twice && end.instant - start < least_length {
                true => (start, times.zone().second_showing(end.instant)),
                false => (start, end.instant),
            },
        )
    }

    /// An automatic column as SQL, unless a field has replaced it.
    fn column(&self, slot: Slot) -> Option<String> {
        let index = self.plan.column_of(slot)?;
        Some(quote(&self.plan.definition.outputs[index].name))
    }

    /// The places of the columns that say what a window is a run of. Only a timeline reads them.
    pub fn key_columns(&self) -> Vec<usize> {
        let is_key = |slot: Slot| {
            slot.names_window() && !matches!(slot, Slot::Start | Slot::End | Slot::Partition(_))
        };
        let keys = (0..self.plan.slots.len()).filter(|at| is_key(self.plan.slots[*at]));
        keys.filter(|_| self.options.kind == Kind::Timeline)
            .collect()
    }

    /// Gives each window that the options let through, and says whether the times are numbers.
    pub fn each_window(&self, mut take: impl FnMut(ChartWindow) -> Result<()>) -> Result<bool> {
        let plan = self.plan;
        let (start, end) = (self.column(Slot::Start), self.column(Slot::End));
        let end = end.or(start.clone()).ok_or_else(|| {
            Error::invalid("fields replace both the start and window_end, so no window has a time")
        })?;
        let mut columns = vec![
            start.unwrap_or(end.clone()),
            end,
            self.column(Slot::Complete).unwrap_or("1".into()),
            quote(self.subject.name),
        ];
        let partition = 0..plan.config.partition_by.len();
        columns.extend(partition.filter_map(|index| self.column(Slot::Partition(index))));
        let first_key = columns.len();
        let keys = self.key_columns();
        columns.extend(keys.iter().filter_map(|at| self.column(plan.slots[*at])));
        let (conditions, name) = (self.options.conditions(self.host, plan)?, &self.entry.name);
        let query = format!("SELECT {} FROM {name}{conditions}", sql::list(&columns));
        let mut are_numbers = false;
        self.host
            .query(&query, &conditions.parameters, &mut |row| {
                are_numbers = row[1].is_number();
                let (start, end) = self.edges(&row[0], &row[1])?;
                if self.options.shows(start, end) {
                    take(ChartWindow {
                        start,
                        end,
                        partition: row[4..first_key].to_vec(),
                        keys: row[first_key..columns.len()].to_vec(),
                        value: std::mem::take(&mut row[3]),
                        is_open: !imported::flag(&row[2])?,
                    })?;
                }
                Ok(true)
            })?;
        Ok(are_numbers)
    }

    pub fn partitions(&self) -> Result<Partitions> {
        let (mut windows, mut has_more, mut count) = (BTreeMap::new(), false, 0);
        let are_numbers = self.each_window(|mut window| {
            memory::claim(
                window
                    .keys
                    .iter()
                    .chain([&window.value])
                    .map(Value::size)
                    .sum(),
            );
            let partition = std::mem::take(&mut window.partition);
            memory::push(windows.entry(partition).or_default(), window);
            count += 1;
            if windows.len() > MOST_SERIES
                && let Some((_, left_out)) = windows.pop_last()
            {
                (has_more, count) = (true, count - Vec::len(&left_out));
            }
            (count <= MOST_WINDOWS)
                .then_some(())
                .ok_or_else(too_many_windows)
        })?;
        Ok(Partitions {
            windows,
            has_more,
            are_numbers,
        })
    }
}
