//! Runs and spans as bands along the time, with a lane for each partition.

pub mod svg;
pub mod text;

use std::collections::BTreeMap;

use super::source::{ChartWindow, Source};
use super::time_axis::TimeAxis;
use super::values::name;
use super::words::{printable, rounded};
use super::{Heading, MOST_SERIES};
use crate::base::{Class, imported};
use crate::model::Slot;
use crate::{Error, ErrorKind, Result, Value};

/// The states past so many, by their time, are drawn as one.
const MOST_STATES: usize = 20;

struct Band {
    start: i64,
    end: i64,
    /// Its place among the timeline's states.
    state: usize,
    /// The field's value, where that is not the state.
    figure: Option<Value>,
    is_open: bool,
}

struct State {
    name: String,
    /// Its share of the time of all bands.
    share: f64,
    is_null: bool,
}

struct Lane {
    name: String,
    bands: Vec<Band>,
}

pub struct Timeline<'a> {
    /// Its legend says what the states are.
    heading: Heading,
    /// The one that takes the most time first. A lone state may have no name.
    states: Vec<State>,
    lanes: Vec<Lane>,
    /// `None` where there are no windows.
    axis: Option<TimeAxis<'a>>,
}

impl<'a> Timeline<'a> {
    pub fn read(source: &Source<'a>) -> Result<Self> {
        let (plan, subject, options) = (source.plan, &source.subject, source.options);
        if !subject.groups.is_empty()
            || plan
                .column_of(Slot::Start)
                .and(plan.column_of(Slot::End))
                .is_none()
        {
            let message = "a timeline needs each window's start, its end and one value";
            let hint = "Name a field without groups, such as the one that a change window cuts by.";
            return Err(source.locate(Error::new(ErrorKind::WrongType, message).with_hint(hint)));
        }
        let partitions = source.partitions()?;
        let windows = partitions.windows.values().flatten();
        let first = options
            .from
            .or(windows.clone().map(|window| window.start).min());
        let last = options
            .until
            .or(windows.clone().map(|window| window.end).max());
        let range = first.zip(last).filter(|_| !partitions.windows.is_empty());
        let (labels, mut heading) = source.heading(range, partitions.are_numbers);
        if partitions.has_more {
            heading
                .notes
                .push(format!("Only the first {MOST_SERIES} lanes are shown."));
        }
        // Numbers are figures, unless they are what cuts the runs.
        let is_flag = plan.definition.outputs[subject.column].class == Class::Bool;
        let is_state = is_flag
            || subject.slot.names_window()
            || windows
                .clone()
                .any(|window| !window.value.is_null() && !window.value.is_number());
        let keys = source.key_columns();
        let keys = keys
            .iter()
            .map(|at| plan.definition.outputs[*at].name.as_str());
        heading.legend = printable(&match is_state {
            true => subject.name.to_owned(),
            false => keys.collect::<Vec<_>>().join(" / "),
        });
        let state_of = |window: &ChartWindow| match &window.value {
            flag if is_flag && !flag.is_null() => {
                vec![Value::Bool(imported::flag(flag) == Ok(true))]
            }
            state if is_state => vec![state.clone()],
            _ => window.keys.clone(),
        };
        let axis = range.map(|(from, until)| TimeAxis::new(labels, from, until));
        let length = |window: &ChartWindow| {
            range.map_or(0, |(from, until)| {
                window.end.min(until) - window.start.max(from)
            })
        };
        let (places, states) = rank(windows.map(|window| (state_of(window), length(window))));
        let lane = |(key, windows): (&Vec<Value>, &Vec<ChartWindow>)| {
            let band = |window: &ChartWindow| Band {
                start: window.start,
                end: window.end,
                state: places
                    .get(&state_of(window))
                    .copied()
                    .unwrap_or(MOST_STATES),
                figure: (!is_state).then(|| window.value.clone()),
                is_open: window.is_open,
            };
            let mut bands: Vec<_> = windows.iter().map(band).collect();
            bands.sort_by_key(|band| (band.start, band.end));
            Lane {
                name: name(key),
                bands,
            }
        };
        Ok(Self {
            heading,
            states,
            lanes: partitions.windows.iter().map(lane).collect(),
            axis,
        })
    }

    fn has_open(&self) -> bool {
        (self.lanes.iter().flat_map(|lane| &lane.bands)).any(|band| band.is_open)
    }
}

/// The places of the states that take the most time, and those states. Any others are one more.
fn rank(
    lengths: impl Iterator<Item = (Vec<Value>, i64)>,
) -> (BTreeMap<Vec<Value>, usize>, Vec<State>) {
    let mut totals = BTreeMap::<_, f64>::new();
    for (state, length) in lengths {
        *totals.entry(state).or_default() += length as f64;
    }
    let whole = totals.values().sum::<f64>().max(1.0);
    let mut named: Vec<_> = totals.into_iter().collect();
    named.sort_by(|a, b| b.1.total_cmp(&a.1));
    let others = named.split_off(named.len().min(MOST_STATES));
    let state = |(key, total): &(Vec<Value>, f64)| State {
        name: name(key),
        share: total / whole,
        is_null: key[..] == [Value::Null],
    };
    let rest = (!others.is_empty()).then(|| State {
        name: format!("{} more", others.len()),
        share: others.iter().map(|(_, total)| total / whole).sum(),
        is_null: false,
    });
    let states = named.iter().map(state).chain(rest).collect();
    (
        named.into_iter().map(|(key, _)| key).zip(0..).collect(),
        states,
    )
}

impl State {
    /// What the legend says, unless it has no name. The share tells of bands that are too short to see.
    fn entry(&self) -> Option<String> {
        let share = match self.share * 100.0 {
            0.0 => "0".to_owned(),
            ..0.05 => "under 0.1".to_owned(),
            percent => format!("{percent:.1}"),
        };
        (!self.name.is_empty()).then(|| format!("{} ({share}%)", self.name))
    }
}

impl Band {
    fn figure(&self) -> Option<String> {
        let number = self
            .figure
            .as_ref()?
            .as_float()
            .filter(|number| !number.is_nan());
        Some(number.map_or("NULL".to_owned(), rounded))
    }
}

/// How much of a column each state takes, if it has a band there at all.
type Shares = [Option<f64>; MOST_STATES + 1];

/// Those of each of so many columns.
fn shares<'a>(
    bands: impl Iterator<Item = &'a Band>,
    axis: &TimeAxis,
    columns: usize,
) -> Vec<Shares> {
    let mut shares = vec![Shares::default(); columns];
    for band in bands {
        let [start, end] = [band.start, band.end].map(|time| axis.place(time) * columns as f64);
        let first = axis.column(band.start, columns);
        let last = (end.ceil() as usize).clamp(first + 1, columns);
        for (column, shares) in (first..).zip(&mut shares[first..last]) {
            *shares[band.state].get_or_insert(0.0) +=
                end.min((column + 1) as f64) - start.max(column as f64);
        }
    }
    shares
}
