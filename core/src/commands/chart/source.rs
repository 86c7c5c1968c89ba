//! Reads the windows of a view or stream that a chart shows.

use super::arrange::{self, ByEnd, MOST_SERIES, arrange};
use super::labels::Labels;
use super::words::printable;
use super::{Chart, svg, text};
use crate::base::arguments::{optional_text, texts};
use crate::base::imported;
use crate::base::sql::{self, quote};
use crate::base::time::{DAY, SECOND, TimeReader};
use crate::catalog::Entry;
use crate::config::{Field, Function, MeasureKind, Windowing, suggest};
use crate::define::matching;
use crate::host::Host;
use crate::model::{Plan, Slot};
use crate::{Error, ErrorKind, Result, Value};

/// Numbers below this, which as Unix seconds lie before 1974, count rows or elapsed time.
const LEAST_CLOCK_TIME: i64 = 100_000_000 * SECOND;

/// `wr_chart(name, field, format)`: one field of a view or stream, as `text` (the default) or `svg`.
///
/// # Errors
/// If there is no such view, field or format, or the field holds no numbers.
pub fn chart(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let [name, field] = texts(arguments, ["name", "field"])?;
    let format = optional_text(arguments, 2);
    let draw = match format.as_deref().unwrap_or("text").to_lowercase().as_str() {
        "text" => text::draw,
        "svg" => svg::draw,
        _ => {
            let message = format!("{} is not a format of charts", Value::from(format).quoted());
            return Err(Error::invalid(message).with_hint("Use 'text' or 'svg'."));
        }
    };
    let entry = Entry::find(host, &name)?;
    let plan = entry.plan()?;
    let source = Source {
        host,
        entry: &entry,
        field: find_field(&plan, &field)?,
        plan: &plan,
    };
    source.chart().map(|chart| draw(&chart).into())
}

fn find_field<'a>(plan: &'a Plan, wanted: &str) -> Result<&'a Field> {
    let fields = &plan.config.fields;
    let names = fields.iter().map(|field| field.to_field.as_str());
    let found = matching(wanted, names.clone()).map(|index| &fields[index]);
    found.ok_or_else(|| {
        let message = format!("there is no field {}", Value::from(wanted).quoted());
        suggest(Error::new(ErrorKind::NoSuchColumn, message), wanted, names)
    })
}

struct Source<'a> {
    host: &'a dyn Host,
    entry: &'a Entry,
    plan: &'a Plan,
    field: &'a Field,
}

impl Source<'_> {
    fn chart(&self) -> Result<Chart> {
        let (config, field) = (&self.plan.config, self.field);
        let is_sliding = matches!(config.window, Windowing::Time { sliding: true, .. });
        let count = if is_sliding {
            1
        } else {
            config.windows_to_remember as usize
        };
        let (by_end, are_numbers) = self.read(count, is_sliding)?;
        let has_clock = ["time_format", "time_zone"]
            .iter()
            .any(|key| !config.json[key].is_null())
            || by_end.keys().any(|end| end.abs() >= LEAST_CLOCK_TIME);
        let (zone, by_start) = (config.time_zone, self.is_labelled_by_start());
        let (labels, clock) = match &config.time_field {
            Some(time) if are_numbers && !has_clock => {
                (Labels::Numbers(&config.times), time.text.clone())
            }
            // A date alone would suggest that the window holds that day.
            _ if self.is_on_grid() && !by_start => (Labels::Times(zone), zone.to_string()),
            _ => (Labels::Dates(zone), zone.to_string()),
        };
        let mut groups: Vec<_> = field
            .group_by
            .iter()
            .map(|term| term.text.as_str())
            .collect();
        let input = field.inputs.first().map_or("", |term| term.text.as_str());
        if matches!(field.function, Function::Measure(measure) if measure.kind == MeasureKind::TimeInState)
        {
            groups.push(input);
        }
        let arranged = arrange(by_end, count, groups.len(), &labels);
        let arranged = arranged.map_err(|error| error.within(quote(&field.to_field)))?;

        let mut notes = Vec::new();
        if is_sliding && !arranged.slots.is_empty() {
            notes.push(
                self.sliding_note(
                    arranged
                        .slots
                        .iter()
                        .flat_map(|slot| &slot.bars)
                        .any(|bar| bar.is_open),
                )?,
            );
        }
        if arranged.left_out > 0 {
            let all = MOST_SERIES + arranged.left_out;
            notes.push(format!(
                "The first {MOST_SERIES} of {all} series are shown."
            ));
        }
        let partition = config.partition_by.iter().map(|term| term.text.as_str());
        let edge = if by_start { "start" } else { "end" };
        Ok(Chart {
            title: printable(field.title.as_ref().unwrap_or(&field.to_field)),
            notes,
            axis: printable(&match input {
                "" => field.function_name.to_owned(),
                _ => format!("{}({input})", field.function_name),
            }),
            ends: printable(&format!("{edge} ({clock})")),
            legend: printable(&partition.chain(groups).collect::<Vec<_>>().join(" / ")),
            series: arranged.series,
            slots: arranged.slots,
        })
    }

    fn is_on_grid(&self) -> bool {
        matches!(self.plan.config.window, Windowing::Time { .. })
    }

    /// Days, weeks and months go by their start, since they end on the next one's date.
    fn is_labelled_by_start(&self) -> bool {
        let are_days = matches!(
            &self.plan.config.window,
            Windowing::Time { hops, steps: None, sliding: false, .. } if hops.size().mean_micros() >= DAY
        );
        self.column(Slot::End).is_none() || are_days && self.column(Slot::Start).is_some()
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

    /// The windows of the last `count` ends, and whether the times are numbers. Of sliding windows
    /// it takes the last complete one, or else the open one that is nearest to being full.
    fn read(&self, count: usize, is_sliding: bool) -> Result<(ByEnd, bool)> {
        let config = &self.plan.config;
        let (start, end) = (self.column(Slot::Start), self.column(Slot::End));
        let end = end.or(start.clone()).ok_or_else(|| {
            Error::invalid("fields replace both the start and window_end, so no bar has a time")
        })?;
        let columns = [
            start.unwrap_or(end.clone()),
            end,
            self.column(Slot::Complete).unwrap_or("1".into()),
            quote(&self.field.to_field),
        ];
        let partition =
            (0..config.partition_by.len()).filter_map(|index| self.column(Slot::Partition(index)));
        let columns: Vec<_> = columns.into_iter().chain(partition).collect();
        let query = format!("SELECT {} FROM {}", sql::list(&columns), self.entry.name);
        let (by_start, is_cumulative) =
            (self.is_labelled_by_start(), config.window.is_cumulative());
        let (mut latest, mut first_open, mut are_numbers) = (ByEnd::new(), ByEnd::new(), false);
        self.host.query(&query, &[], &mut |row| {
            are_numbers = row[1].is_number();
            let (start, end) = self.edges(&row[0], &row[1])?;
            let window = arrange::ChartWindow {
                start,
                partition: row[4..columns.len()].to_vec(),
                value: std::mem::take(&mut row[3]),
                is_open: !imported::flag(&row[2])?,
            };
            let time = if by_start { start } else { end };
            if (is_sliding || is_cumulative) && window.is_open {
                first_open.entry(time).or_default().push(window);
                (first_open.len() > 1).then(|| first_open.pop_last());
            } else {
                latest.entry(time).or_default().push(window);
                (latest.len() > count).then(|| latest.pop_first());
            }
            Ok(true)
        })?;
        // The later open ones would only repeat the first.
        if let Some((time, open)) = is_cumulative.then(|| first_open.pop_first()).flatten() {
            latest.entry(time).or_default().extend(open);
            (latest.len() > count).then(|| latest.pop_first());
        }
        Ok((
            if latest.is_empty() {
                first_open
            } else {
                latest
            },
            are_numbers,
        ))
    }

    fn sliding_note(&self, is_open: bool) -> Result<String> {
        let (host, zone) = (self.host, self.plan.config.time_zone);
        let mut computed = host.now();
        if self.entry.is_stream {
            let query = format!(
                "SELECT refreshed_at FROM {}($1)",
                host.function("wr_status")
            );
            let refreshed = host.value(&query, &[self.entry.name.to_string().into()])?;
            computed = TimeReader::default()
                .read(&refreshed)?
                .map_or(computed, |at| at.instant);
        }
        let computed = Value::Timestamp(zone.local(computed - computed.rem_euclid(SECOND)));
        let which = if is_open {
            "No window is full yet. The fullest"
        } else {
            "The latest full window"
        };
        Ok(format!("{which}, computed at {computed} ({zone})."))
    }
}
