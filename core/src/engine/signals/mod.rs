//! The stage before the assigner: turns a partition's rows into the course of its signals.
//!
//! The [`Sampler`] finds the *moments* at which signals change, the [`Clocks`] add those at which lookups do,
//! and the [`Debouncer`] takes out what does not last. Then the SQL that reads signals runs, and the
//! timeline and the lanes are filled.

mod clocks;
mod debouncer;
mod doubts;
mod evaluation;
mod filler;
mod moments;
mod refit;
mod rows;
mod sampler;

use std::cell::Cell;
use std::collections::VecDeque;

pub use doubts::Doubts;

use super::window::NEVER;
use super::{Context, Finisher, Until, Windows, read_time};
use crate::base::codec::{Reader, Writer, damaged};
use crate::base::memory;
use crate::batch::{MOST_ROWS, Rows};
use crate::config::{BEFORE_ALL, Windowing};
use crate::model::{Cells, Plan, Row, SignalsPlan};
use crate::{Result, Value};
use clocks::Clocks;
use debouncer::{Debouncer, Release};
use evaluation::Results;
use filler::{Filled, Present};
use moments::Moments;
use rows::SourceRows;
use sampler::Sampler;

/// About what a partition takes for each signal.
const SIGNAL_SIZE: usize = 128;

/// How many rows are taken at once where the caller looks for a window to close.
const ROWS_UNTIL_A_CLOSE: usize = 128;

/// Memory that all partitions use in turn, so that it stays in the processor's cache.
#[derive(Default)]
struct Scratch {
    sampled: Moments,
    ready: Moments,
    results: Results,
    filled: Filled,
}

thread_local! {
    static SPARE: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

fn with_scratch(body: impl FnOnce(&mut Scratch) -> Result<()>) -> Result<()> {
    let mut scratch = SPARE.take().unwrap_or_default();
    body(&mut scratch)?;
    let is_small =
        |moments: &Moments| moments.changes.len().max(moments.list.len()) <= 16 * MOST_ROWS;
    if is_small(&scratch.sampled)
        && is_small(&scratch.ready)
        && scratch.filled.timeline.len() <= 16 * MOST_ROWS
    {
        scratch.sampled.clear();
        scratch.ready.clear();
        scratch.results.clear();
        SPARE.set(Some(scratch));
    }
    Ok(())
}

/// The signals of one partition.
pub struct Stage {
    sampler: Sampler,
    clocks: Option<Box<Clocks>>,
    debouncer: Option<Box<Debouncer>>,
    /// The rows of the moments that wait in the debouncer, where the timeline keeps rows.
    waiting: VecDeque<Row>,
    /// The signals at the latest moment that the windows have had, and its time.
    values: Box<[Value]>,
    delivered: i64,
    steady: Vec<Value>,
    /// Whether those have changed for the moments that are about to be delivered.
    has_new_steady: bool,
}

impl Stage {
    pub fn new(stage: &SignalsPlan) -> Self {
        memory::claim(stage.signals.len() * SIGNAL_SIZE);
        Self {
            sampler: Sampler::new(stage),
            clocks: Clocks::new(stage),
            debouncer: Debouncer::new(stage),
            waiting: VecDeque::new(),
            values: vec![Value::Null; stage.signals.len()].into(),
            delivered: BEFORE_ALL,
            steady: vec![Value::Null; stage.steady.len()],
            has_new_steady: false,
        }
    }

    /// Takes one or more times from the front of `rows`, and gives how many rows they have.
    pub fn take(
        &mut self,
        cx: &mut Context,
        windows: &mut Windows,
        rows: Rows,
        until: Until,
    ) -> Result<usize> {
        let most = if until == Until::Close {
            ROWS_UNTIL_A_CLOSE
        } else {
            MOST_ROWS
        };
        let rows = rows.take(rows.count_before(rows.times()[most.min(rows.len()) - 1] + 1));
        let (plan, last) = (cx.plan, rows.row(rows.len() - 1));
        let stage = plan.stage();
        let mut steady = self.steady.iter().zip(&stage.steady);
        let is_edited = steady.any(|(x, cell)| x.order(&last.cell(*cell)).is_ne())
            && self.delivered != BEFORE_ALL
            && !self.has_new_fields(plan);
        if is_edited {
            self.run_up_to(cx, windows, rows.times()[0])?;
        }
        with_scratch(|scratch| {
            (self.sampler).sample((stage, plan.config.decimal), rows, &mut scratch.sampled)?;
            self.run_clocks(cx, rows.times()[rows.len() - 1] + 1, scratch)?;
            self.debounce(plan, windows, scratch, None);
            if !is_edited || !scratch.ready.list.is_empty() {
                (self.steady.iter_mut().zip(&stage.steady))
                    .for_each(|(x, cell)| x.set(&last.cell(*cell)));
                self.has_new_steady = is_edited;
            }
            self.deliver(cx, windows, scratch, rows)
        })?;
        Ok(rows.len())
    }

    /// Goes on to just before a row. A value that is steady changes only where a lookup was edited after
    /// the earlier rows had become final, and what lies between keeps the old one.
    #[cold]
    fn run_up_to(&mut self, cx: &mut Context, windows: &mut Windows, row: i64) -> Result<()> {
        with_scratch(|scratch| {
            self.sampler.expire_before(row, row, &mut scratch.sampled);
            self.run_clocks(cx, row, scratch)?;
            (scratch.sampled.list.iter_mut()).for_each(|moment| moment.next_row = row);
            self.debounce(cx.plan, windows, scratch, None);
            self.deliver(cx, windows, scratch, Rows::none(cx.plan))
        })
    }

    /// Whether a reset may have added a field since the latest moment.
    fn has_new_fields(&self, plan: &Plan) -> bool {
        (plan.added_fields().iter()).any(|(_, since)| self.delivered < *since)
    }

    /// The time of the latest moment that the windows have had.
    pub fn delivered(&self) -> i64 {
        self.delivered
    }

    /// Goes on to a time before which no more rows come, if signals hold until now. Otherwise it takes
    /// a further row to tell what they do.
    pub fn advance(&mut self, cx: &mut Context, windows: &mut Windows, time: i64) -> Result<()> {
        if !cx.plan.stage().hold_until_now {
            return Ok(());
        }
        with_scratch(|scratch| {
            self.sampler
                .expire_before(time, NEVER, &mut scratch.sampled);
            self.run_clocks(cx, time, scratch)?;
            self.debounce(cx.plan, windows, scratch, Some((time, false)));
            self.deliver(cx, windows, scratch, Rows::none(cx.plan))
        })?;
        let waits_from = self
            .debouncer
            .as_ref()
            .and_then(|debouncer| debouncer.waits_from());
        let known = waits_from.unwrap_or(time);
        windows.assigner.advance(cx, &mut windows.finisher, known)?;
        windows.finisher.pass_time(cx, known - 1)
    }

    /// Gives the windows all that is left. `last_row` is the time of the partition's.
    pub fn finish(
        &mut self,
        cx: &mut Context,
        windows: &mut Windows,
        last_row: i64,
        watermark: i64,
    ) -> Result<()> {
        let (plan, stage) = (cx.plan, cx.plan.stage());
        let end = if stage.hold_until_now {
            last_row.max(watermark)
        } else {
            last_row
        };
        windows.finisher.end_signals(last_row, end);
        with_scratch(|scratch| {
            self.sampler
                .expire_before(end + 1, NEVER, &mut scratch.sampled);
            self.run_clocks(cx, end + 1, scratch)?;
            self.debounce(plan, windows, scratch, Some((end, true)));
            // These windows end with a row, whatever comes after it.
            if matches!(
                plan.config.window,
                Windowing::Boundary { .. } | Windowing::Count { .. }
            ) {
                scratch.ready.list.retain(|moment| moment.time <= last_row);
            }
            self.deliver(cx, windows, scratch, Rows::none(plan))
        })?;
        if !stage.hold_until_now && measures_signals(plan) {
            windows.finisher.doubts.add(last_row + 1, NEVER);
        }
        Ok(())
    }

    fn run_clocks(&mut self, cx: &Context, until: i64, scratch: &mut Scratch) -> Result<()> {
        (self.clocks.as_mut()).map_or(Ok(()), |x| x.run(cx, until, &mut scratch.sampled))
    }

    /// Makes the sampled moments ready. `ending` is how far the signals have got beyond them, and
    /// whether that is their end.
    fn debounce(
        &mut self,
        plan: &Plan,
        windows: &mut Windows,
        scratch: &mut Scratch,
        ending: Option<(i64, bool)>,
    ) {
        let Some(debouncer) = &mut self.debouncer else {
            return std::mem::swap(&mut scratch.sampled, &mut scratch.ready);
        };
        let takes_ends = plan.measures.iter().any(|field| field.measure.takes_ends());
        let release = &mut Release {
            plan: plan.stage(),
            lateness: plan.config.lateness,
            lag: (plan.config.window.leaves_out_its_end() && !takes_ends).into(),
            doubts: &mut windows.finisher.doubts,
            out: &mut scratch.ready,
        };
        debouncer.take(&mut scratch.sampled, release);
        if let Some((reached, is_last)) = ending {
            debouncer.release(reached, is_last, release);
        }
    }

    /// Gives the windows the moments that are ready. `fresh` are the rows after those that have waited.
    fn deliver(
        &mut self,
        cx: &mut Context,
        windows: &mut Windows,
        Scratch {
            ready,
            results,
            filled,
            ..
        }: &mut Scratch,
        fresh: Rows,
    ) -> Result<()> {
        let (plan, stage) = (cx.plan, cx.plan.stage());
        let Some(last) = ready.list.last().map(|moment| moment.time) else {
            self.keep_rows(stage, fresh, 0);
            return Ok(());
        };
        let rows = SourceRows {
            waiting: &self.waiting,
            fresh,
        };
        let before = (&self.values[..], &self.steady[..]);
        evaluation::evaluate((cx.environment, stage), before, (ready, rows), results)?;
        let wakes_measures = std::mem::take(&mut self.has_new_steady) || self.has_new_fields(plan);
        let present = Present {
            signals: &mut self.values,
            steady: &self.steady,
            is_first: self.delivered == BEFORE_ALL,
            wakes_measures,
        };
        let used = filled.fill((plan, stage), present, (ready, rows), results)?;
        self.keep_rows(stage, fresh, used);
        self.note_later_rows(plan, ready, &mut windows.finisher.doubts);
        self.delivered = last;
        (filled.timeline).with_lanes(&mut filled.lanes, |timeline| {
            windows.take_timeline(cx, timeline.rows(plan))
        })?;
        (windows.finisher.doubts).pass(last, plan.config.lateness.trusts_row_at(last));
        Ok(())
    }

    /// Keeps the rows after the first so many, where the timeline will need them.
    fn keep_rows(&mut self, stage: &SignalsPlan, fresh: Rows, used: usize) {
        let waited = used.min(self.waiting.len());
        self.waiting.drain(..waited);
        for index in (used - waited..fresh.len()).filter(|_| stage.keeps_rows) {
            let mut row = Row::default();
            fresh.copy_row(index, &mut row);
            memory::claim(
                2 * (size_of::<Row>() + row.cells.iter().map(Value::size).sum::<usize>()),
            );
            self.waiting.push_back(row);
        }
    }

    /// Where signals end with the last row, what they do up to a moment rests on the row at or after it.
    fn note_later_rows(&self, plan: &Plan, moments: &Moments, doubts: &mut Doubts) {
        let (stage, lateness) = (plan.stage(), plan.config.lateness);
        if lateness.waits_for_rows()
            && !stage.hold_until_now
            && (stage.cuts || measures_signals(plan))
        {
            let mut before = self.delivered;
            for moment in &moments.list {
                doubts.add(before + 1, lateness.trusts_row_at(moment.next_row));
                before = moment.time;
            }
        }
    }

    pub fn write(&self, stage: &SignalsPlan, finisher: &Finisher, writer: &mut Writer) {
        writer.signed(self.delivered);
        finisher.doubts.write(writer);
        (self.values.iter().chain(&self.steady)).for_each(|value| writer.value(value));
        self.sampler.write(writer);
        self.clocks.iter().for_each(|clocks| clocks.write(writer));
        if let Some(debouncer) = &self.debouncer {
            debouncer.write(stage, writer);
            // Tied rows come in any order, so these bytes may differ for one state. That only makes a
            // correction go on to the next checkpoint.
            self.waiting.iter().for_each(|row| row.write(writer));
        }
    }

    pub fn restore(
        &mut self,
        plan: &Plan,
        finisher: &mut Finisher,
        reader: &mut Reader,
    ) -> Result<()> {
        let stage = plan.stage();
        self.delivered = read_time(reader)?;
        (finisher.reached, finisher.doubts) = (self.delivered, Doubts::read(reader)?);
        (self.values.iter_mut().chain(&mut self.steady)).try_for_each(|x| reader.value_into(x))?;
        self.sampler.restore(reader)?;
        (self.clocks.iter_mut()).try_for_each(|clocks| clocks.restore(reader))?;
        let Some(debouncer) = &mut self.debouncer else {
            return Ok(());
        };
        debouncer.restore(stage, reader)?;
        if debouncer
            .waits_from()
            .is_some_and(|time| time <= self.delivered)
        {
            return Err(damaged("a moment out of order"));
        }
        for _ in (0..debouncer.waiting_rows()).take_while(|_| stage.keeps_rows) {
            let mut row = Row::default();
            row.read(plan.cells.len(), BEFORE_ALL, reader)?;
            self.waiting.push_back(row);
        }
        Ok(())
    }
}

fn measures_signals(plan: &Plan) -> bool {
    plan.measures.iter().any(|field| field.lane.is_some())
}
