//! Turns a closed window's total into its results, and holds it back while a measure's stretch
//! across its end is not yet known.

use std::collections::VecDeque;

use super::measure::Stretches;
use super::point::Point;
use super::previous::{Predecessor, Previous};
use super::slice::Slice;
use super::window::{ClosedWindow, NEVER};
use super::{Context, read_option, write_option};
use crate::base::codec::{Reader, Writer, damaged};
use crate::base::memory;
use crate::base::time;
use crate::batch::Rows;
use crate::model::{MeasurePlan, Plan};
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

/// What is known to follow a window.
#[derive(Clone, Copy)]
pub enum Following<'a> {
    /// No stretch leaves the window, as none leaves a session.
    Nothing,
    /// The rows of an instant that has not been passed yet, if any.
    Rows(Rows<'a>),
    /// Slices, and then such rows.
    Slices(&'a [&'a Slice], Rows<'a>),
}

#[derive(Default)]
struct Trail {
    /// The partition's latest point.
    last: Option<Point>,
    /// The windows that wait for the next, each by its number.
    waiting: Vec<(usize, Stretches)>,
}

pub struct Finisher {
    /// One for each measure.
    trails: Box<[Trail]>,
    /// Closed windows from the oldest that still waits.
    held: VecDeque<ClosedWindow>,
    /// The number of the first of them.
    emitted: usize,
    predecessor: Option<Box<Predecessor>>,
}

impl Finisher {
    pub fn new(plan: &Plan) -> Self {
        Self {
            trails: plan.measures.iter().map(|_| Trail::default()).collect(),
            held: VecDeque::new(),
            emitted: 0,
            predecessor: Predecessor::new(plan),
        }
    }

    /// A slice for the rows that come next.
    pub fn new_slice(&self, plan: &Plan) -> Slice {
        Slice::new(plan, self.last_points())
    }

    /// As [`Finisher::new_slice`], in the memory of a spare one if there is one.
    pub fn renew(&self, plan: &Plan, spare: Option<Slice>) -> Slice {
        spare.map_or_else(
            || self.new_slice(plan),
            |spare| spare.renewed(plan, self.last_points()),
        )
    }

    fn last_points(&self) -> impl Iterator<Item = &Option<Point>> {
        self.trails.iter().map(|trail| &trail.last)
    }

    /// Notes rows that the assigner is done with, whether or not a window holds them.
    #[inline]
    pub fn pass(&mut self, cx: &mut Context, rows: Rows) -> Result<()> {
        self.meet(cx, rows)?;
        for (trail, field) in self.trails.iter_mut().zip(&cx.plan.measures) {
            trail.last = Point::last(field, rows).or(trail.last.take());
        }
        Ok(())
    }

    /// Lets the waiting windows see the rows that come next.
    #[inline]
    pub fn meet(&mut self, cx: &mut Context, rows: Rows) -> Result<()> {
        match self.held.is_empty() || rows.is_empty() {
            true => Ok(()),
            false => self.resolve(cx, rows),
        }
    }

    /// A wait ends at the next point, or at the first row beyond `max_gap` if that comes sooner.
    fn resolve(&mut self, cx: &mut Context, rows: Rows) -> Result<()> {
        let trails = self.trails.iter_mut().zip(&cx.plan.measures);
        for (trail, field) in trails.filter(|(trail, _)| !trail.waiting.is_empty()) {
            let beyond = rows.count_before(gap_passed_at(field, trail.last.as_ref()));
            let beyond_time = rows.times().get(beyond).copied();
            let reach = beyond_time.map_or(0, |_| rows.instant(beyond).len());
            let next = Point::first(field, rows.take(beyond + reach));
            let Some(time) = next.as_ref().map(|next| next.time).or(beyond_time) else {
                continue;
            };
            let known_at = cx.plan.config.lateness.trusts_row_at(time);
            for (number, stretches) in trail.waiting.drain(..) {
                let window = &mut self.held[number - self.emitted];
                measure(field, window, &stretches, next.as_ref(), known_at)?;
            }
        }
        self.release(cx)
    }

    /// Emits the windows that no longer wait, and wait behind none.
    fn release(&mut self, cx: &mut Context) -> Result<()> {
        let waiting = self.trails.iter().filter_map(|trail| trail.waiting.first());
        let blocked_from = waiting.map(|(number, _)| *number).min();
        while let Some(window) = (self.held).pop_front_if(|_| Some(self.emitted) != blocked_from) {
            self.emit(cx, window)?;
        }
        Ok(())
    }

    fn emit(&mut self, cx: &mut Context, mut window: ClosedWindow) -> Result<()> {
        if let Some(predecessor) = &mut self.predecessor {
            predecessor.pass_to(cx.plan, &mut window)?;
        }
        if !window.looked_up.is_empty() {
            window.look_up(cx)?;
        }
        self.emitted += 1;
        if self.emitted.is_multiple_of(WINDOWS_BETWEEN_POLLS) {
            cx.environment.poll()?;
        }
        (cx.emit)(window)
    }

    pub fn close(
        &mut self,
        cx: &mut Context,
        total: &Slice,
        edges: Edges,
        following: Following,
    ) -> Result<()> {
        self.close_with_warning(cx, total, edges, following, None)
    }

    pub fn close_with_warning(
        &mut self,
        cx: &mut Context,
        total: &Slice,
        edges: Edges,
        following: Following,
        warning: Option<&str>,
    ) -> Result<()> {
        let mut window = aggregated(cx, total, edges)?;
        warning.inspect(|warning| window.warn(warning));
        if self.trails.is_empty() {
            return self.emit(cx, window);
        }
        let (later, upcoming) = match following {
            Following::Nothing => (&[][..], Rows::none(cx.plan)),
            Following::Rows(rows) => (&[][..], rows),
            Following::Slices(slices, rows) => (slices, rows),
        };
        let number = self.emitted + self.held.len();
        for (index, field) in cx.plan.measures.iter().enumerate() {
            let (trail, stretches) = (&mut self.trails[index], &total.measures[index]);
            stretches.warn(field, &mut window);
            let is_alone = matches!(following, Following::Nothing);
            let next = later.iter().find_map(|slice| slice.measures[index].first());
            if is_alone
                || stretches
                    .latest()
                    .is_none_or(|last| last.time >= window.end)
            {
                measure(field, &mut window, stretches, None, i64::MIN)?;
            } else if let Some(next) = next {
                let known_at = cx.plan.config.lateness.trusts_row_at(next.time);
                measure(field, &mut window, stretches, Some(next), known_at)?;
            } else {
                memory::push(&mut trail.waiting, (number, stretches.clone()));
            }
            trail.last.take_if(|_| is_alone);
        }
        let is_full = self.held.len() == self.held.capacity();
        let growth = usize::from(is_full) * 2 * self.held.len() * size_of::<ClosedWindow>();
        memory::claim(growth + window.size());
        self.held.push_back(window);
        if number.is_multiple_of(WINDOWS_BETWEEN_POLLS) {
            cx.environment.poll()?;
        }
        self.resolve(cx, upcoming)
    }

    /// Emits the waiting windows with what is known.
    pub fn finish(&mut self, cx: &mut Context) -> Result<()> {
        for (trail, field) in self.trails.iter_mut().zip(&cx.plan.measures) {
            for (number, stretches) in trail.waiting.drain(..) {
                let window = &mut self.held[number - self.emitted];
                measure(field, window, &stretches, None, NEVER)?;
            }
        }
        self.release(cx)
    }

    pub fn write(&self, writer: &mut Writer) {
        if let Some(predecessor) = &self.predecessor {
            predecessor.write(writer);
        }
        writer.length(self.held.len());
        self.held.iter().for_each(|window| window.write(writer));
        for trail in &self.trails {
            write_option(writer, trail.last.as_ref(), Point::write);
            writer.length(trail.waiting.len());
            for (number, stretches) in &trail.waiting {
                writer.length(number - self.emitted);
                stretches.write(writer);
            }
        }
    }

    pub fn restore(&mut self, plan: &Plan, reader: &mut Reader) -> Result<()> {
        if let Some(predecessor) = &mut self.predecessor {
            predecessor.restore(plan, reader)?;
        }
        self.held = reader.list(|reader| ClosedWindow::read(plan, reader))?;
        if plan.config.events.is_some() {
            // A rebuild may have turned events on since these windows closed.
            for window in &mut self.held {
                (window.aggregatables).resize(plan.config.fields.len(), Value::Null);
            }
        }
        for trail in &mut self.trails {
            trail.last = read_option(reader, Point::read)?;
            trail.waiting = reader
                .list(|reader| Ok((reader.unsigned()? as usize, Stretches::read(reader)?)))?;
            let numbers = trail.waiting.iter().map(|(number, _)| *number);
            if !numbers.chain([self.held.len()]).is_sorted_by(|a, b| a < b) {
                return Err(damaged("a waiting window that is not there"));
            }
        }
        Ok(())
    }
}

/// The time from which a stretch that starts at `last` is too long to be covered.
fn gap_passed_at(field: &MeasurePlan, last: Option<&Point>) -> i64 {
    (field.measure.max_gap.zip(last)).map_or(NEVER, |(gap, last)| last.time + gap + 1)
}

/// Fills in a measure, whose stretch across the end is known from the watermark `known_at` on.
fn measure(
    field: &MeasurePlan,
    window: &mut ClosedWindow,
    stretches: &Stretches,
    next: Option<&Point>,
    known_at: i64,
) -> Result<()> {
    let known_at = known_at.min(gap_passed_at(field, stretches.latest()));
    window.complete_at = window.complete_at.max(known_at);
    stretches.finish(field, window, next)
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
