//! Tells whether a partition's rows of some stretch of time cut it off from those beyond.
//!
//! Rows *settle what follows* if the engine gives the same windows after them, whatever came before. They
//! *settle what precedes* if it gives the same windows before them, whatever comes after. Each rule here
//! errs towards no, which only means that more is read.

use super::measure::is_known;
use super::window::NEVER;
use super::{ClosedWindow, Context, Environment, Partition, Until};
use crate::base::memory;
use crate::batch::Rows;
use crate::config::{BEFORE_ALL, EmptyWindows, MeasureKind, MinDuration, OnDrop, Windowing};
use crate::model::{Cells, MeasurePlan, Plan, SignalPlan, Source, Times};
use crate::{Result, Value};

/// What some windows need of the rows on one side of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// Those up to where [`Evidence`] settles it.
    Some,
    All,
}

/// Where the values of a measure can be seen.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Cell(usize),
    Signal(usize),
}

/// What a config's windows need beyond their own rows.
pub struct Needs<'a> {
    pub before: Need,
    pub after: Need,
    /// Whether a partition can have a window in a time in which it has no row.
    pub has_rowless_windows: bool,
    /// The measures that go from each known value to the next.
    values: Vec<(&'a MeasurePlan, Origin)>,
    /// Whether it matters that the partition has any earlier row, and any later one.
    earlier_row: bool,
    later_row: bool,
    /// The longest `min_duration` of any signal.
    debounce: i64,
}

fn longest(signal: &SignalPlan) -> i64 {
    match &signal.min_duration {
        None => 0,
        Some(MinDuration::Each(length)) => *length,
        Some(MinDuration::Named(named)) => named.values().copied().max().unwrap_or(0),
    }
}

fn signals(plan: &Plan) -> &[SignalPlan] {
    plan.signals.as_ref().map_or(&[], |stage| &stage.signals)
}

/// `None` where only the engine can tell the values, or what they count for goes by a longer past.
fn origin(plan: &Plan, field: &MeasurePlan) -> Option<Origin> {
    let counter = field.measure.counter;
    if counter.tolerance.is_some() || counter.on_drop == OnDrop::Confirm {
        return None;
    }
    let Some(lane) = field.lane else {
        return (field.value < plan.cells.len()).then_some(Origin::Cell(field.value));
    };
    match plan.stage().lanes[lane].columns[plan.column_with(field.value)].source {
        Source::Signal(signal) if signals(plan)[signal].min_duration.is_none() => {
            Some(Origin::Signal(signal))
        }
        _ => None,
    }
}

impl<'a> Needs<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let (window, has_signals) = (&plan.config.window, plan.signals.is_some());
        let goes_by_values = |field: &&MeasurePlan| match field.lane {
            None => !matches!(window, Windowing::Session { .. }),
            Some(_) => {
                field.measure.is_linear
                    || [MeasureKind::Increase, MeasureKind::Transitions]
                        .contains(&field.measure.kind)
            }
        };
        let values = plan.measures.iter().filter(goes_by_values);
        let values: Option<Vec<_>> = values
            .map(|field| Some((field, origin(plan, field)?)))
            .collect();
        let is_timed = matches!(window, Windowing::Time { .. } | Windowing::Calendar { .. });
        let earlier_row = has_signals || window.empty() != EmptyWindows::Never;
        let later_row = earlier_row || window.is_cumulative();
        // A row that both opens and closes such a span does the one or the other by all that came before.
        let alternates = matches!(
            window,
            Windowing::Span {
                closes: Some(_),
                include_closing: true,
                ..
            }
        );
        let has_own_edges = plan.zone.is_some() || matches!(window, Windowing::Calendar { .. });
        let need = |is_any: bool, is_all: bool| match &values {
            Some(values) if !(is_all || alternates) => {
                match is_any || !is_timed || !values.is_empty() {
                    true => Need::Some,
                    false => Need::Nothing,
                }
            }
            _ => Need::All,
        };
        let from_the_start =
            matches!(window, Windowing::Count { .. }) || plan.reads_previous() && has_own_edges;
        Self {
            before: need(earlier_row || plan.reads_previous(), from_the_start),
            after: need(later_row, false),
            has_rowless_windows: window.empty() != EmptyWindows::Never
                || has_signals && !is_timed
                || matches!(
                    window,
                    Windowing::Boundary {
                        is_contiguous: true,
                        ..
                    }
                ),
            values: values.unwrap_or_default(),
            earlier_row,
            later_row,
            debounce: signals(plan).iter().map(longest).max().unwrap_or(0),
        }
    }
}

/// Follows one signal's samples until its value no longer depends on earlier ones.
#[derive(Clone, Default)]
struct Settling {
    settled_at: Option<i64>,
    /// The first and the latest sample of a value that has not changed. The value is unknown after a tie.
    run: Option<(i64, i64, Option<Value>)>,
}

impl Settling {
    /// Under `min_duration` that takes a value which has lasted.
    fn sample(&mut self, signal: &SignalPlan, time: i64, value: Value) {
        let (mut since, mut known) = (time, Some(value));
        let mut has_lasted = longest(signal) == 0;
        if let Some((first, latest, earlier)) = self.run.take() {
            let expiry = signal.max_hold.map_or(NEVER, |hold| latest + hold);
            has_lasted |= time.min(expiry) - first >= longest(signal);
            if earlier == known && time < expiry {
                since = first;
            } else if time == latest {
                known = None;
            }
        }
        self.settled_at = has_lasted.then_some(time);
        self.run = Some((since, time, known));
    }
}

/// What all of a partition's rows within some times show. Each list ascends.
pub struct Evidence<'a> {
    plan: &'a Plan,
    needs: &'a Needs<'a>,
    range: Times,
    times: Vec<i64>,
    /// For each of the needs' `values`, the times that have one.
    values: Vec<Vec<i64>>,
    signals: Vec<Settling>,
    /// The engine, where its rule cuts, and the ends of the windows that a row has closed.
    engine: Option<Partition>,
    cuts: Vec<i64>,
}

fn note(times: &mut Vec<i64>, time: i64) {
    if times.last() != Some(&time) {
        memory::push(times, time);
    }
}

fn after(times: &[i64], time: i64) -> &[i64] {
    &times[times.partition_point(|other| *other <= time)..]
}

impl<'a> Evidence<'a> {
    /// `range` is finite.
    pub fn new(plan: &'a Plan, needs: &'a Needs<'a>, range: Times) -> Self {
        let is_ruled = matches!(
            plan.config.window,
            Windowing::Boundary { .. } | Windowing::Change { .. } | Windowing::Span { .. }
        );
        Self {
            plan,
            needs,
            range,
            times: Vec::new(),
            values: vec![Vec::new(); needs.values.len()],
            signals: vec![Settling::default(); signals(plan).len()],
            engine: is_ruled.then(|| Partition::new(plan)),
            cuts: Vec::new(),
        }
    }

    /// Takes the next rows, which no further row ties with.
    pub fn push(
        &mut self,
        (environment, partition): (&dyn Environment, &[Value]),
        rows: Rows,
        is_last: bool,
    ) -> Result<()> {
        for index in (0..rows.len()).filter(|index| !rows.marks_of(*index).only_flags) {
            self.see(rows.times()[index], &rows.row(index))?;
        }
        let Some(mut engine) = self.engine.take() else {
            return Ok(());
        };
        let emit = &mut |window: ClosedWindow| {
            if window.complete_at != NEVER {
                note(&mut self.cuts, window.end);
            }
            Ok(())
        };
        let cx = &mut Context {
            environment,
            plan: self.plan,
            partition,
            emit,
        };
        engine.push(cx, rows, Until::End)?;
        match is_last {
            true => engine.finish(cx, BEFORE_ALL)?,
            false => self.engine = Some(engine),
        }
        Ok(())
    }

    fn see(&mut self, time: i64, row: &impl Cells) -> Result<()> {
        note(&mut self.times, time);
        for ((field, origin), times) in self.needs.values.iter().zip(&mut self.values) {
            if matches!(origin, Origin::Cell(cell) if is_known(field, &row.cell(*cell))) {
                note(times, time);
            }
        }
        for &place in self.plan.signals.iter().flat_map(|stage| stage.of_row(row)) {
            let signal = &signals(self.plan)[place];
            let Some(value) = signal.sample(row, self.plan.config.decimal)? else {
                continue;
            };
            let settling = &mut self.signals[place];
            let is_tied = (settling.run.as_ref()).is_some_and(|(_, latest, _)| *latest == time);
            for ((field, origin), times) in self.needs.values.iter().zip(&mut self.values) {
                match (*origin == Origin::Signal(place), is_known(field, &value)) {
                    (true, true) if !is_tied => note(times, time),
                    // Of tied samples, this may be the one that counts.
                    (true, false) => drop(times.pop_if(|last| *last == time)),
                    _ => {}
                }
            }
            match settling.settled_at {
                None => settling.sample(signal, time, value),
                Some(_) => settling.run = Some((time, time, None)),
            }
        }
        Ok(())
    }

    /// The time after which the signals are as all the rows would have them.
    fn signals_settled(&self) -> Option<i64> {
        let start = *self.range.start();
        let Some(stage) = &self.plan.signals else {
            return Some(start - 1);
        };
        let mut settled = *self.times.first()?;
        // The further ones follow lookups, and are right from the first row on.
        let sampled = (self.plan.config.signals.as_ref()).map_or(0, |signals| signals.list.len());
        for (signal, settling) in stage.signals.iter().zip(&self.signals).take(sampled) {
            let expiry = signal
                .max_hold
                .filter(|_| longest(signal) == 0)
                .map(|hold| start + hold);
            settled = settled.max(settling.settled_at.into_iter().chain(expiry).min()?);
        }
        (settled <= *self.range.end()).then_some(settled)
    }

    /// The time by which each measure has had a value after `time`.
    fn measured_after(&self, time: i64) -> Option<i64> {
        (self.values.iter()).try_fold(time, |latest, times| {
            Some(latest.max(*after(times, time).first()?))
        })
    }

    /// The two sides of each pause that is sure to part two sessions.
    fn pauses(&self, gap: i64) -> impl Iterator<Item = (i64, i64)> {
        let (before, beyond) = (self.range.start() - 1, self.range.end() + 1);
        let times = self.times.iter().copied();
        let pairs = [before]
            .into_iter()
            .chain(times.clone())
            .zip(times.chain([beyond]));
        pairs.filter(move |(earlier, later)| later - earlier > gap)
    }

    /// Whether all that `min_duration` holds back up to a time has been decided.
    fn has_decided(&self, time: i64) -> bool {
        !after(&self.times, time + self.needs.debounce).is_empty()
    }

    pub fn settles_what_follows(&self) -> bool {
        let Some(settled) = self
            .signals_settled()
            .and_then(|time| self.measured_after(time))
        else {
            return false;
        };
        // The window before the first must be whole too.
        let (window, further) = (
            &self.plan.config.window,
            usize::from(self.plan.reads_previous()),
        );
        match window {
            Windowing::Count { .. } => false,
            Windowing::Session { gap } => self
                .pauses(*gap)
                .filter(|(_, later)| *later > settled)
                .nth(further)
                .is_some(),
            Windowing::Time { hops, .. } if further > 0 => self.times.iter().rev().any(|time| {
                let time = time - window.lag();
                (settled + 1..=time).contains(&hops.first_ending_after(time).start)
            }),
            Windowing::Time { .. } | Windowing::Calendar { .. } => {
                !self.needs.earlier_row || !self.times.is_empty()
            }
            Windowing::Boundary { .. } | Windowing::Change { .. } | Windowing::Span { .. } => {
                let cut = after(&self.cuts, settled).get(further);
                cut.is_some_and(|cut| self.needs.debounce == 0 || self.has_decided(*cut))
            }
        }
    }

    pub fn settles_what_precedes(&self) -> bool {
        let before = self.range.start() - 1;
        let closed = match &self.plan.config.window {
            Windowing::Count { size, .. } => self.times.get(*size as usize).copied(),
            Windowing::Session { gap } => {
                self.pauses(*gap).next().map(|(earlier, _)| earlier + gap)
            }
            Windowing::Time { .. } | Windowing::Calendar { .. } => Some(before),
            Windowing::Boundary { .. } | Windowing::Change { .. } | Windowing::Span { .. } => {
                let is_cut_by_signals =
                    (self.plan.signals.as_ref()).is_some_and(|stage| stage.cuts);
                let settled = if is_cut_by_signals {
                    self.signals_settled()
                } else {
                    Some(before)
                };
                settled.and_then(|time| after(&self.cuts, time).first().copied())
            }
        };
        let measured = closed.and_then(|time| self.measured_after(time));
        measured.is_some_and(|time| !self.needs.later_row || self.has_decided(time))
    }
}
