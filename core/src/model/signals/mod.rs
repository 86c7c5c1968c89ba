//! A config's signals, wired to the cells of a row and to what reads them.
//!
//! The engine turns rows into a *timeline*, which the windows cut, and into *lanes*, each with an entry
//! only when the signals of its fields have a sample or change. So a row costs nothing for the signals
//! that it is no sample of. The cells of both are *staged*, and are numbered after those of a row.

mod definition;
mod samples;
mod wiring;

pub use definition::{Argument, SignalInputs, SignalsDefinition, StagedInput};
pub use samples::{SignalPlan, Tags, is_nan};
pub(super) use wiring::SignalWiring;

use super::{Cells, Reading};
use crate::base::imported::DecimalMark;
use crate::base::sql::Name;
use crate::config::Config;
use crate::{Result, Value};

/// Where a staged cell gets its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Signal(usize),
    /// A column of the SQL's helper view.
    Result(usize),
    /// One of [`SignalsPlan::steady`].
    Steady(usize),
    True,
}

/// When a staged cell has a value. At other times it is NULL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gate {
    Always,
    /// When one of these signals has a sample.
    Sample(Vec<usize>),
    /// When one has a sample or changes, and at the partition's first row.
    Change(Vec<usize>),
}

/// A column of the timeline or of a lane.
#[derive(Clone, Debug)]
pub struct StagedColumn {
    pub source: Source,
    pub gate: Gate,
    pub reading: Reading,
    /// How an error names it.
    pub place: String,
}

#[derive(Debug, Default)]
pub struct Lane {
    pub columns: Vec<StagedColumn>,
    /// How many of them, from the first on, must be known for there to be an entry.
    pub required: usize,
    /// Whether it follows changes, and so has an entry at the partition's first row too.
    pub is_for_measures: bool,
}

pub struct SignalsPlan {
    pub tags: Option<Tags>,
    pub signals: Vec<SignalPlan>,
    /// The places of all that have samples.
    every: Vec<usize>,
    /// The place of each of the others, and of the lookup whose clock it is.
    pub clocks: Vec<(usize, usize)>,
    /// The helper view with the SQL that reads signals, if there is any.
    pub view: Option<Name>,
    /// Here a steady one is a place in `steady`, and any other input is a cell of a row.
    pub arguments: Vec<Argument>,
    /// The cells that are the same in all rows of a partition, and are needed between rows too.
    pub steady: Vec<usize>,
    pub lanes: Vec<Lane>,
    /// The timeline's columns after those of a row.
    pub columns: Vec<StagedColumn>,
    /// Whether the timeline has each row, rather than each time.
    pub keeps_rows: bool,
    /// Whether signals alone cut the windows.
    pub cuts: bool,
    pub hold_until_now: bool,
}

impl SignalsPlan {
    /// The places of the signals that a row which has been read may be a sample of.
    #[inline(always)]
    pub fn of_row(&self, row: &impl Cells) -> &[usize] {
        match &self.tags {
            None => &self.every,
            Some(tags) => match *row.cell(tags.cell) {
                Value::Int(number) => tags.signals(Some(number)),
                _ => &[],
            },
        }
    }

    /// Whether a row of a tall table is no signal's sample, before any of its cells is read.
    pub fn passes_over(&self, stored: &[Value], decimal: DecimalMark) -> bool {
        // A condition that cannot be read makes a bad row.
        let fails = |cell: usize| {
            let mut when = stored[cell].clone();
            Reading::Condition.apply(&mut when, decimal).is_ok() && !super::cell::is_set(&when)
        };
        self.tags.as_ref().is_some_and(|tags| {
            let mut signals = tags.signals(tags.of(&stored[tags.cell])).iter();
            signals.all(|signal| self.signals[*signal].when.is_some_and(fails))
        })
    }

    /// Fails unless each sample in a row can be read. Says whether the row is wanted.
    #[inline(always)]
    pub fn check(&self, row: &impl Cells, tag: Option<i64>, config: &Config) -> Result<bool> {
        let mut is_wanted = self.tags.is_none();
        let places = match &self.tags {
            Some(tags) if tag.is_some() => tags.signals(tag),
            _ => self.of_row(row),
        };
        for signal in places.iter().map(|place| &self.signals[*place]) {
            is_wanted |= signal.when.is_none_or(|cell| row.is_set(cell));
            signal.check(row, config)?;
        }
        Ok(is_wanted)
    }

    /// The cells of a row that are read besides the samples.
    pub fn carried_cells(&self) -> impl Iterator<Item = usize> {
        let of_rows = self.arguments.iter().filter_map(|argument| match argument {
            Argument::Row(cell) => Some(*cell),
            _ => None,
        });
        let of_samples = (self.signals[..self.every.len()].iter())
            .flat_map(|x| [Some(x.value), x.when, x.good, x.marked]);
        let tag = self.tags.as_ref().map(|tags| tags.cell);
        (of_rows.chain(self.steady.iter().copied())).chain(of_samples.chain([tag]).flatten())
    }
}
