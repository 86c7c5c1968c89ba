//! Turns a closed window's total into its results, and holds it back while a measure's stretch
//! across its end is not yet known.

use super::Context;
use super::measure::{Held, MeasurePart, Trail, Work};
use super::previous::{Predecessor, Previous};
use super::refit::{Refit, rearranged};
use super::signals::Doubts;
use super::slice::Slice;
use super::window::ClosedWindow;
use crate::base::codec::{Reader, Writer};
use crate::base::memory;
use crate::base::time;
use crate::batch::Rows;
use crate::config::{BEFORE_ALL, EmptyWindows, Windowing};
use crate::model::Plan;
use crate::{Result, Value};

const WINDOWS_BETWEEN_POLLS: usize = 4096;
const TIE_WARNING: &str = "rows that tie in time decided a cut; set \"order_by\" to part them";

/// What an assigner knows of a window that it closes.
pub struct Edges {
    pub start: i64,
    pub end: i64,
    pub complete_at: i64,
    pub key: Vec<Value>,
}

pub struct Finisher {
    /// One for each measure.
    trails: Box<[Trail]>,
    held: Held,
    predecessor: Option<Box<Predecessor>>,
    /// The time of the latest row that was passed.
    pub reached: i64,
    pub doubts: Doubts,
    /// Once no more rows come: the time of the last, and that to which signals hold.
    ending: Option<(i64, i64)>,
}

impl Finisher {
    pub fn new(plan: &Plan) -> Self {
        Self {
            trails: plan.measures.iter().map(|_| Trail::default()).collect(),
            held: Held::default(),
            predecessor: Predecessor::new(plan),
            reached: BEFORE_ALL,
            doubts: Doubts::default(),
            ending: None,
        }
    }

    /// A slice for the rows that come next.
    pub fn new_slice(&self, plan: &Plan) -> Slice {
        Slice::new(plan, self.new_measure_parts(plan))
    }

    /// As [`Finisher::new_slice`], in the memory of a spare one if there is one.
    pub fn renew(&self, plan: &Plan, spare: Option<Slice>) -> Slice {
        spare.map_or_else(
            || self.new_slice(plan),
            |spare| spare.renewed(plan, self.new_measure_parts(plan)),
        )
    }

    fn new_measure_parts(&self, plan: &Plan) -> impl Iterator<Item = MeasurePart> {
        (self.trails.iter().zip(&plan.measures)).map(|(trail, field)| trail.new_part(field))
    }

    /// Notes that no more rows come after `last_row`, and that signals hold to `end`.
    pub fn end_signals(&mut self, last_row: i64, end: i64) {
        self.ending = Some((last_row, end));
    }

    /// The time to which they hold, or [`BEFORE_ALL`] while rows come and where there are no signals.
    pub fn signals_end(&self) -> i64 {
        self.ending.map_or(BEFORE_ALL, |(_, end)| end)
    }

    /// Takes one or more instants that the assigner is done with, and adds them to their slice if a
    /// window holds them.
    #[inline]
    pub fn add(
        &mut self,
        cx: &mut Context,
        mut slice: Option<&mut Slice>,
        rows: Rows,
    ) -> Result<()> {
        if let Some(slice) = &mut slice {
            slice.add(cx, rows)?;
        }
        self.pass(cx, slice, rows)
    }

    /// The same for the measures alone.
    #[inline]
    pub fn pass(
        &mut self,
        cx: &mut Context,
        mut slice: Option<&mut Slice>,
        rows: Rows,
    ) -> Result<()> {
        self.reached = rows.times()[rows.len() - 1];
        self.each_trail(cx, |index, trail, work| {
            trail.pass(
                work,
                rows,
                slice.as_mut().map(|slice| &mut slice.measures[index]),
            )
        })
    }

    /// Notes that no row comes up to a time.
    pub fn pass_time(&mut self, cx: &mut Context, time: i64) -> Result<()> {
        self.each_trail(cx, |_, trail, work| trail.pass_time(work, time))
    }

    /// Works on each measure, and emits the windows that no longer wait, and wait behind none.
    #[inline]
    fn each_trail(
        &mut self,
        cx: &mut Context,
        mut body: impl FnMut(usize, &mut Trail, &mut Work) -> Result<()>,
    ) -> Result<()> {
        let (lateness, held) = (cx.plan.config.lateness, &mut self.held);
        for (index, (trail, field)) in self.trails.iter_mut().zip(&cx.plan.measures).enumerate() {
            body(
                index,
                trail,
                &mut Work {
                    field,
                    lateness,
                    held,
                },
            )?;
        }
        match held.windows.is_empty() {
            true => Ok(()),
            false => self.release(cx),
        }
    }

    fn release(&mut self, cx: &mut Context) -> Result<()> {
        let blocked_from = self.trails.iter().filter_map(Trail::first_waiting).min();
        while Some(self.held.first) != blocked_from
            && let Some(mut window) = self.held.windows.pop_front()
        {
            for (trail, field) in self.trails.iter_mut().zip(&cx.plan.measures) {
                trail.warn(field, self.held.first, &mut window);
            }
            self.emit(cx, window)?;
        }
        Ok(())
    }

    fn emit(&mut self, cx: &mut Context, mut window: ClosedWindow) -> Result<()> {
        window.blank_added_fields(cx.plan);
        if let Some(predecessor) = &mut self.predecessor {
            predecessor.pass_to(cx.plan, &mut window)?;
        }
        if !window.looked_up.is_empty() {
            window.look_up(cx)?;
        }
        self.held.first += 1;
        if self.held.first.is_multiple_of(WINDOWS_BETWEEN_POLLS) {
            cx.environment.poll()?;
        }
        (cx.emit)(window)
    }

    /// Takes a window with the total of its slices. `later` are the slices that have followed those.
    pub fn close(
        &mut self,
        cx: &mut Context,
        total: &Slice,
        edges: Edges,
        later: &[&Slice],
    ) -> Result<()> {
        self.close_with_warning(cx, total, edges, later, None)
    }

    pub fn close_with_warning(
        &mut self,
        cx: &mut Context,
        total: &Slice,
        edges: Edges,
        later: &[&Slice],
        warning: Option<&str>,
    ) -> Result<()> {
        if total.only_changes && !self.wants_empty(cx.plan, edges.start) {
            return Ok(());
        }
        let mut window = aggregated(cx, total, edges)?;
        warning.inspect(|warning| window.warn(warning));
        if cx.plan.signals.is_some() {
            window.complete_at = window
                .complete_at
                .max(self.signals_known_at(cx.plan, window.end));
        }
        // Windows may be held without a measure, if a stream's config has lost its last.
        if self.trails.is_empty() && self.held.windows.is_empty() {
            return self.emit(cx, window);
        }
        let held = &mut self.held.windows;
        let growth = usize::from(held.len() == held.capacity()) * 2 * held.len();
        memory::claim(growth * size_of::<ClosedWindow>() + window.size());
        held.push_back(window);
        if held.len().is_multiple_of(WINDOWS_BETWEEN_POLLS) {
            cx.environment.poll()?;
        }
        let is_session = matches!(cx.plan.config.window, Windowing::Session { .. });
        let reached = self.reached;
        self.each_trail(cx, |index, trail, work| {
            let later = later.iter().map(|slice| &slice.measures[index]);
            trail.close(work, &total.measures[index], later, reached)?;
            match is_session && work.field.lane.is_none() {
                true => trail.break_off(work),
                false => Ok(()),
            }
        })
    }

    /// Whether a window without rows is emitted. Changes of signals open windows as rows do.
    fn wants_empty(&self, plan: &Plan, start: i64) -> bool {
        let window = &plan.config.window;
        match (window.empty(), self.ending) {
            (EmptyWindows::Never, _) => !window.is_scheduled(),
            (EmptyWindows::Between, Some((last_row, _))) => start + window.lag() <= last_row,
            _ => true,
        }
    }

    /// The watermark from which the signals up to a window's end are known. One that was held up counts
    /// as ending now, so that no doubt need be kept for it.
    fn signals_known_at(&self, plan: &Plan, end: i64) -> i64 {
        let held_up =
            (self.reached > end).then(|| plan.config.lateness.trusts_row_at(self.reached));
        (self.doubts.known_at(end.max(self.reached))).max(held_up.unwrap_or(BEFORE_ALL))
    }

    /// Emits the waiting windows with what is known.
    pub fn finish(&mut self, cx: &mut Context) -> Result<()> {
        let end = self.signals_end();
        self.each_trail(cx, |_, trail, work| trail.finish(work, end))
    }

    pub fn refit(&mut self, refit: &Refit) {
        let trails = std::mem::take(&mut self.trails);
        self.trails = rearranged(trails, &refit.measures, |_| Trail::default()).into();
        (self.held.windows.iter_mut()).for_each(|window| refit.window(window));
        self.predecessor = Predecessor::refitted(self.predecessor.take(), refit);
    }

    pub fn write(&self, writer: &mut Writer) {
        if let Some(predecessor) = &self.predecessor {
            predecessor.write(writer);
        }
        writer.length(self.held.windows.len());
        (self.held.windows.iter()).for_each(|window| window.write(writer));
        (self.trails.iter()).for_each(|trail| trail.write(&self.held, writer));
    }

    pub fn restore(&mut self, plan: &Plan, reader: &mut Reader) -> Result<()> {
        if let Some(predecessor) = &mut self.predecessor {
            predecessor.restore(plan, reader)?;
        }
        self.held.windows = reader.list(|reader| ClosedWindow::read(plan, reader))?;
        if plan.config.events.is_some() {
            // A rebuild may have turned events on since these windows closed.
            for window in &mut self.held.windows {
                (window.aggregatables).resize(plan.config.fields.len(), Value::Null);
            }
        }
        for (trail, field) in self.trails.iter_mut().zip(&plan.measures) {
            *trail = Trail::read(field, &self.held, reader)?;
        }
        Ok(())
    }
}

/// A window with all results but those of the measures.
fn aggregated(cx: &Context, total: &Slice, edges: Edges) -> Result<ClosedWindow> {
    let plan = cx.plan;
    let nulls = |wanted: bool| {
        let count = if wanted { plan.config.fields.len() } else { 0 };
        (0..count).map(|_| Value::Null).collect()
    };
    let mut window = ClosedWindow {
        start: edges.start,
        end: edges.end,
        last: if total.rows > 0 {
            total.last
        } else {
            edges.start
        },
        complete_at: edges.complete_at,
        key: edges.key,
        values: nulls(true),
        aggregatables: nulls(plan.config.events.is_some()),
        warnings: Value::Null,
        previous: Previous::none(plan),
        looked_up: (plan.definition.derived.lookups.iter().map(|_| Value::Null)).collect(),
    };
    for (part, field) in total.parts.iter().zip(&plan.aggregates) {
        part.finish(cx, field, &mut window)?;
    }
    for output in &plan.durations {
        let seconds = output.typed(time::seconds(window.end - window.start).into())?;
        window.set(output, seconds, None);
    }
    if total.tie {
        window.warn(TIE_WARNING);
    }
    if let Some(time) = total.shown_twice {
        window.warn(&plan.config.times.shown_twice_warning(time));
    }
    Ok(window)
}
