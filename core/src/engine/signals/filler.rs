//! Applies moments to the signals, and fills the timeline and the lanes.

use super::evaluation::Results;
use super::moments::{Change, Moment, Moments};
use super::rows::{SourceRow, SourceRows};
use crate::batch::{Batch, Marks};
use crate::model::{Cells, Gate, Plan, SignalsPlan, Source, StagedColumn};
use crate::{Result, Value};

/// The batches that are filled, and what is needed on the way.
#[derive(Default)]
pub struct Filled {
    pub timeline: Batch,
    pub lanes: Vec<Batch>,
    /// For each signal, the times of its latest sample and change among these moments.
    times: Vec<[Option<i64>; 2]>,
    /// The lanes that get an entry at the present moment.
    due: Vec<usize>,
    is_due: Vec<bool>,
}

/// The values that staged cells are made of.
struct Sources<'a> {
    plan: &'a Plan,
    signals: &'a [Value],
    steady: &'a [Value],
    results: &'a [Value],
    times: &'a [[Option<i64>; 2]],
    time: i64,
    is_first: bool,
}

impl Sources<'_> {
    /// Adds a column's value to a row that has been begun, and says whether it is known.
    #[inline(always)]
    fn put(&self, column: &StagedColumn, batch: &mut Batch, place: usize) -> Result<bool> {
        let any = |signals: &[usize], kind: usize| {
            (signals.iter()).any(|signal| self.times[*signal][kind] == Some(self.time))
        };
        let value = match (&column.gate, &column.source) {
            (Gate::Sample(signals), _) if !any(signals, 0) => const { &Value::Null },
            (Gate::Change(signals), _) if !self.is_first && !any(signals, 1) => {
                const { &Value::Null }
            }
            (_, Source::Signal(signal)) => &self.signals[*signal],
            (_, Source::Result(result)) => {
                self.results.get(*result).unwrap_or(const { &Value::Null })
            }
            (_, Source::Steady(place)) => &self.steady[*place],
            (_, Source::True) => const { &Value::Bool(true) },
        };
        if !column.reading.keeps(value) {
            return self.read_and_put(column, value.clone(), batch, place);
        }
        batch.put(place, value);
        Ok(!value.is_null())
    }

    #[inline(never)]
    fn read_and_put(
        &self,
        column: &StagedColumn,
        mut value: Value,
        batch: &mut Batch,
        place: usize,
    ) -> Result<bool> {
        let read = column.reading.apply_in(&self.plan.config, &mut value);
        let time = Value::Instant(self.time);
        read.map_err(|error| error.within(format!("{}, at {time} UTC", column.place)))?;
        batch.put(place, &value);
        Ok(!value.is_null())
    }

    /// Adds a row to the timeline. It has the cells of a source's row, where it keeps those.
    #[inline(always)]
    fn add_to_timeline(
        &self,
        stage: &SignalsPlan,
        timeline: &mut Batch,
        (row, marks): (Option<SourceRow>, Marks),
    ) -> Result<()> {
        let own = &self.plan.batch_columns;
        timeline.begin_row();
        for (place, column) in own.iter().enumerate().filter(|_| stage.keeps_rows) {
            match &row {
                Some(row) => timeline.put(place, &row.cell(column.cell)),
                None => timeline.put(place, &Value::Null),
            }
        }
        for (place, column) in stage.columns.iter().enumerate() {
            self.put(column, timeline, own.len() + place)?;
        }
        timeline.end_row(self.time, marks);
        Ok(())
    }
}

/// The signals before some moments, which [`Filled::fill`] moves on to after them.
pub struct Present<'a> {
    pub signals: &'a mut [Value],
    pub steady: &'a [Value],
    /// Whether the first moment is the partition's.
    pub is_first: bool,
    /// Whether the measures are to learn what holds at that moment, though no signal changes.
    pub wakes_measures: bool,
}

impl Filled {
    /// Empties the batches, and gives them the columns of a plan.
    fn reset(&mut self, plan: &Plan, stage: &SignalsPlan) {
        self.timeline
            .reset(plan.batch_columns.len() + stage.columns.len());
        self.lanes.resize_with(stage.lanes.len(), Batch::default);
        (self.lanes.iter_mut().zip(&stage.lanes))
            .for_each(|(batch, x)| batch.reset(x.columns.len()));
        self.times.clear();
        self.times.resize(stage.signals.len(), [None; 2]);
        self.is_due.resize(stage.lanes.len(), false);
    }

    #[inline(always)]
    fn make_due(&mut self, lane: usize) {
        if !std::mem::replace(&mut self.is_due[lane], true) {
            self.due.push(lane);
        }
    }

    #[inline(always)]
    fn apply(
        &mut self,
        stage: &SignalsPlan,
        time: i64,
        change: &mut Change,
        signals: &mut [Value],
    ) {
        let place = change.signal as usize;
        std::mem::swap(&mut signals[place], &mut change.value);
        let (signal, [sampled, changed]) = (&stage.signals[place], &mut self.times[place]);
        *changed = Some(time);
        if change.is_sample {
            *sampled = Some(time);
            signal
                .sample_lanes
                .iter()
                .for_each(|lane| self.make_due(*lane));
        }
        signal
            .change_lanes
            .iter()
            .for_each(|lane| self.make_due(*lane));
    }

    /// Gives how many of the rows the moments had.
    pub fn fill(
        &mut self,
        (plan, stage): (&Plan, &SignalsPlan),
        mut present: Present,
        (moments, rows): (&mut Moments, SourceRows),
        results: &Results,
    ) -> Result<usize> {
        self.reset(plan, stage);
        let (mut changes, mut first_row) = (moments.changes.iter_mut(), 0);
        let (mut step, mut passed) = (0, 0);
        for moment in &moments.list {
            for change in changes.by_ref().take(moment.changes) {
                self.apply(stage, moment.time, change, present.signals);
            }
            if std::mem::take(&mut present.wakes_measures) || present.is_first {
                let lanes =
                    (0..stage.lanes.len()).filter(|lane| stage.lanes[*lane].is_for_measures);
                lanes.for_each(|lane| self.make_due(lane));
            }
            let mut sources = Sources {
                plan,
                signals: present.signals,
                steady: present.steady,
                results: results.at(step, &mut passed),
                times: &self.times,
                time: moment.time,
                is_first: std::mem::take(&mut present.is_first),
            };
            for place in self.due.drain(..) {
                let (lane, batch) = (&stage.lanes[place], &mut self.lanes[place]);
                self.is_due[place] = false;
                batch.begin_row();
                let mut is_known = true;
                for (at, column) in lane.columns.iter().enumerate() {
                    is_known &= sources.put(column, batch, at)? || at >= lane.required;
                }
                match is_known {
                    true => batch.end_row(moment.time, Marks::default()),
                    false => batch.cancel_row(),
                }
            }
            let own = (first_row..first_row + moment.rows).filter(|_| stage.keeps_rows);
            let own = own.map(|index| rows.get(index));
            if !stage.keeps_rows || starts_without_rows(plan, own.clone()) {
                sources.add_to_timeline(
                    stage,
                    &mut self.timeline,
                    (None, marks_of(stage, moment)),
                )?;
            }
            let mut before = None;
            for (index, row) in own.enumerate() {
                if index > 0 {
                    step += 1;
                    sources.results = results.at(step, &mut passed);
                }
                let is_tied = (before.replace(row))
                    .is_some_and(|before| plan.order_within_time(&row, &before).is_eq());
                let marks = Marks {
                    is_tied,
                    ..row.marks()
                };
                sources.add_to_timeline(stage, &mut self.timeline, (Some(row), marks))?;
            }
            (step, first_row) = (step + 1, first_row + moment.rows);
        }
        Ok(first_row)
    }
}

/// Those of the timeline's row that stands for a whole moment, or just for its changes.
#[inline]
fn marks_of(stage: &SignalsPlan, moment: &Moment) -> Marks {
    Marks {
        shown_twice: moment.shown_twice,
        is_change: moment.rows == 0 || stage.keeps_rows,
        ..Marks::default()
    }
}

/// Whether a moment's first instant has no good row, which the entries of the lanes could go with.
#[inline]
fn starts_without_rows<'a>(plan: &Plan, rows: impl Iterator<Item = SourceRow<'a>> + Clone) -> bool {
    rows.clone().next().is_none_or(|first| {
        let mut tied = rows.take_while(|row| plan.order_within_time(row, &first).is_eq());
        first.marks().only_flags && tied.all(|row| row.marks().only_flags)
    })
}
