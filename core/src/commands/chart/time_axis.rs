//! An axis along which time runs evenly, with round ticks on the local clock.

use super::labels::{Labels, date_and_time, in_full};
use super::scale::Scale;
use crate::Result;
use crate::base::time::{DAY, Duration, Grid, HOUR, MINUTE, Origin, SECOND, TimeKind, Zone};

/// The steps between ticks, from a second up.
const SECONDS_AND_MINUTES: [i64; 6] = [1, 2, 5, 10, 15, 30];
const HOURS: [i64; 5] = [1, 2, 3, 6, 12];
const DAYS: [i32; 4] = [1, 2, 7, 14];
const MONTHS: [i32; 4] = [1, 2, 3, 6];

pub struct Tick {
    /// From 0 at the start of the axis to 1 at its end.
    pub place: f64,
    pub label: String,
    /// What goes under the label. It is empty where the label says it all.
    pub date: String,
}

pub struct TimeAxis<'a> {
    labels: Labels<'a>,
    pub from: i64,
    pub until: i64,
}

impl<'a> TimeAxis<'a> {
    /// A single instant gets a second on each side.
    pub fn new(labels: Labels<'a>, from: i64, until: i64) -> Self {
        let room = if from < until { 0 } else { SECOND };
        Self {
            labels,
            from: from - room,
            until: until + room,
        }
    }

    pub fn place(&self, instant: i64) -> f64 {
        ((instant - self.from) as f64 / (self.until - self.from) as f64).clamp(0.0, 1.0)
    }

    /// Which of so many equal columns an instant lies in.
    pub fn column(&self, instant: i64, columns: usize) -> usize {
        ((self.place(instant) * columns as f64) as usize).min(columns - 1)
    }

    /// Each instant in full, as finely as tells it from the one before.
    pub fn spelled(&self, instants: &[i64]) -> Result<Vec<String>> {
        let labels = self.labels.of(instants)?.into_iter();
        Ok(labels
            .map(|(date, rest)| format!("{date} {rest}").trim_start().to_owned())
            .collect())
    }

    /// No more than about `most` ticks, of which the first of each date has that.
    pub fn ticks(&self, most: usize) -> Result<Vec<Tick>> {
        let mut ticks = match self.labels {
            Labels::Times(zone) | Labels::Dates(zone) => self.ticks_on_clock(zone, most)?,
            Labels::Numbers(times) => {
                let number = |at| Result::<_>::Ok(times.write(at, TimeKind::Float)?.as_float());
                let ends = [number(self.from)?, number(self.until)?].map(Option::unwrap_or_default);
                let scale = Scale::around(ends.into_iter(), most as f64);
                let tick = |number: f64| Tick {
                    place: (number - ends[0]) / (ends[1] - ends[0]),
                    label: scale.label(number),
                    date: String::new(),
                };
                let within = scale
                    .ticks()
                    .filter(|number| (ends[0]..=ends[1]).contains(number));
                within.map(tick).collect()
            }
        };
        for at in (1..ticks.len()).rev() {
            if ticks[at].date == ticks[at - 1].date {
                ticks[at].date.clear();
            }
        }
        Ok(ticks)
    }

    fn ticks_on_clock(&self, zone: Zone, most: usize) -> Result<Vec<Tick>> {
        let step = step_of_at_least((self.until - self.from) / most as i64)?;
        // The grid counts from 1970, and decades and centuries are round from 2000.
        let is_years = step.mean_micros() >= 365 * DAY;
        let origin = if is_years {
            Origin::parse("2000-01-01")?
        } else {
            Origin::default()
        };
        let grid = Grid::new(step, zone, origin)?;
        let edges = std::iter::successors(Some(grid.next_edge(self.from - 1)), |edge| {
            Some(grid.next_edge(*edge))
        });
        let mut instants: Vec<_> = edges.take_while(|edge| *edge <= self.until).collect();
        if instants.is_empty() {
            instants.push(self.from);
        }
        let date_length = match step.mean_micros() / DAY {
            0 => return Ok(self.at(&instants, in_full(zone, &instants))),
            1..28 => "0000-00-00".len(),
            28..365 => "0000-00".len(),
            _ => "0000".len(),
        };
        let date = |instant: &i64| {
            let date = date_and_time(zone.local(*instant)).0;
            (String::new(), date.chars().take(date_length).collect())
        };
        Ok(self.at(&instants, instants.iter().map(date).collect()))
    }

    fn at(&self, instants: &[i64], labels: Vec<(String, String)>) -> Vec<Tick> {
        let tick = |(instant, (date, label)): (&i64, _)| Tick {
            place: self.place(*instant),
            label,
            date,
        };
        instants.iter().zip(labels).map(tick).collect()
    }
}

fn step_of_at_least(micros: i64) -> Result<Duration> {
    let decimal =
        |powers| (0..powers).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i32.pow(power)));
    let short = (decimal(6).map(i64::from))
        .chain(SECONDS_AND_MINUTES.map(|count| count * SECOND))
        .chain(SECONDS_AND_MINUTES.map(|count| count * MINUTE))
        .chain(HOURS.map(|count| count * HOUR));
    let months = MONTHS.into_iter().chain(decimal(4).map(|years| years * 12));
    let steps = (short.map(|micros| Duration::from_interval(0, 0, micros)))
        .chain(DAYS.map(|days| Duration::from_interval(0, days, 0)))
        .chain(months.map(|months| Duration::from_interval(months, 0, 0)));
    let mut step = Duration::from_interval(0, 0, 1)?;
    for longer in steps {
        if step.mean_micros() >= micros {
            break;
        }
        step = longer?;
    }
    Ok(step)
}
