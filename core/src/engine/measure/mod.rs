//! Measures over time: exact sums over the stretches between consecutive values.
//!
//! A [`Tracker`] follows a measure's input from row to row. Whenever a stretch ends, it gives its
//! [`Piece`]s to the [`MeasurePart`] of the present slice, and to the closed windows that wait for them. Only the
//! pieces across a window's edges are cut, as exact fractions.

mod area;
mod counter;
mod part;
mod piece;
mod sum;
mod tracker;
mod upgrade;

use std::collections::VecDeque;
use std::ops::Range;

pub use part::MeasurePart;
pub use tracker::is_known;

use super::window::NEVER;
use super::{ClosedWindow, read_instant, read_option, write_option};
use crate::base::codec::{Reader, Writer, damaged};
use crate::base::memory;
use crate::base::vector::Values;
use crate::batch::Rows;
use crate::config::{BEFORE_ALL, Lateness, MeasureKind};
use crate::model::{Cells, MeasurePlan};
use crate::{Result, Value};
use piece::{Piece, Point};
use tracker::{Entry, Setting, Tracker, gap_passed_at};

/// The first byte of a measure's parts of a checkpoint.
const LAYOUT: u8 = 2;

fn write_moment(time: Option<i64>, writer: &mut Writer) {
    write_option(writer, time.as_ref(), |time, writer| writer.signed(*time));
}

fn read_moment(reader: &mut Reader) -> Result<Option<i64>> {
    read_option(reader, read_instant)
}

/// The closed windows from the oldest that still waits. Each has a number.
#[derive(Default)]
pub struct Held {
    pub windows: VecDeque<ClosedWindow>,
    /// The number of the first.
    pub first: usize,
}

/// What a [`Trail`] works with.
pub struct Work<'a> {
    pub field: &'a MeasurePlan,
    pub lateness: Lateness,
    pub held: &'a mut Held,
}

/// A closed window that lacks pieces.
struct Waiting {
    number: usize,
    span: Range<i64>,
    part: MeasurePart,
    /// The watermark from which the stretch across its end is known, once it is.
    known_at: Option<i64>,
}

impl Waiting {
    /// Notes that the input is open from `open_since` on, as is known from a watermark on.
    fn learn(&mut self, open_since: Option<i64>, known_at: i64) {
        if open_since.is_none_or(|since| since >= self.span.end) && self.part.drop_at.is_none() {
            self.known_at.get_or_insert(known_at);
        }
    }

    /// Whether no row after this time can bring it a piece.
    fn is_ready(&self, field: &MeasurePlan, reached: i64) -> bool {
        let is_reached = match field.lane {
            Some(_) => reached >= self.span.end,
            None => reached > self.span.end || !field.measure.takes_the_end_of(&self.span),
        };
        self.known_at.is_some() && is_reached
    }
}

/// One measure's way through a partition.
#[derive(Default)]
pub struct Trail {
    tracker: Tracker,
    waiting: Vec<Waiting>,
    /// The warnings of held windows, by their places in [`counter::WARNINGS`]. They wait until a window
    /// is emitted, so that they are in the order of the fields.
    warnings: VecDeque<(usize, u8)>,
}

impl Trail {
    /// The part of a slice that starts now.
    pub fn new_part(&self, field: &MeasurePlan) -> MeasurePart {
        MeasurePart::after(self.tracker.open_since(field))
    }

    /// The number of the oldest window that waits.
    pub fn first_waiting(&self) -> Option<usize> {
        self.waiting.first().map(|waiting| waiting.number)
    }

    /// Follows one or more instants. `part` is that of their slice, if a window holds them.
    pub fn pass(
        &mut self,
        work: &mut Work,
        rows: Rows,
        mut part: Option<&mut MeasurePart>,
    ) -> Result<()> {
        let (field, entries) = (work.field, rows.lane(work.field.lane));
        if let Some(part) = &mut part {
            part.since.get_or_insert(rows.times()[0]);
        }
        let key = |index| {
            let row = entries.row(index);
            (row.cell(field.value).into_owned(), Setting::of(field, &row))
        };
        let mut pieces = Vec::new();
        if entries.first_tie().is_some() && entries.repeats(&field.account) == entries.len() {
            let values = entries.values(field.value);
            let sorted = values.with_runs_sorted(|at| entries.marks_of(at).is_tied);
            let run = (entries, sorted.all());
            self.pass_run(work, run, part.as_deref_mut(), &mut pieces)?;
        } else {
            let sorted = entries.with_ties_sorted(|a, b| key(a).cmp(&key(b)));
            for run in entries.or_copy(&sorted).runs(&field.account) {
                let run = (run, run.values(field.value));
                self.pass_run(work, run, part.as_deref_mut(), &mut pieces)?;
            }
        }
        if let Some(part) = part {
            part.open_after = self.tracker.open_since(field);
        }
        self.pass_time(work, rows.times()[rows.len() - 1])
    }

    /// Follows entries that have one setting.
    fn pass_run(
        &mut self,
        work: &mut Work,
        (run, values): (Rows, Values),
        mut part: Option<&mut MeasurePart>,
        pieces: &mut Vec<Piece>,
    ) -> Result<()> {
        let (field, times, first) = (work.field, run.times(), run.row(0));
        let setting = Setting::of(field, &first);
        let is_sample = field.sampled.is_none_or(|cell| first.is_set(cell));
        let (mut repeats, mut sum, mut index) = (false, None, 0);
        while let Some(&time) = times.get(index) {
            let value = values.get(index);
            if !(repeats && self.tracker.repeat(field, (time, &value), &mut sum)) {
                let value = match is_known(field, &value) {
                    true => value.into_owned(),
                    false if field.lane.is_some() => Value::Null,
                    false => {
                        index += 1;
                        continue;
                    }
                };
                let entry = Entry {
                    point: Point { time, value },
                    is_sample,
                    setting: setting.clone(),
                };
                self.follow(work, entry, part.as_deref_mut(), pieces)?;
                repeats = is_sample && self.waiting.is_empty() && self.tracker.starts_at(time);
            }
            if repeats {
                index += (self.tracker).repeat_many(field, (times, values), index, &mut sum);
            }
            index += 1;
        }
        if let Some((part, sum)) = part.zip(sum).filter(|_| setting.counts) {
            let account = setting.account(field, &values.get(0));
            part.sums.of(&account).merge(field, &sum);
        }
        Ok(())
    }

    #[inline(never)]
    fn follow(
        &mut self,
        work: &mut Work,
        entry: Entry,
        part: Option<&mut MeasurePart>,
        pieces: &mut Vec<Piece>,
    ) -> Result<()> {
        let (field, time) = (work.field, entry.point.time);
        let (gap_passed_at, seen) = (self.tracker.gap_passed_at(field), self.tracker.seen);
        let is_value = entry.is_sample && !entry.point.value.is_null();
        let was_open = self.tracker.open_since(field);
        pieces.clear();
        self.tracker.follow(field, entry, pieces);
        let open_since = self.tracker.open_since(field);
        if let Some(part) = part {
            pieces.iter().for_each(|piece| part.take(field, piece));
            if is_value && let Some(time) = self.tracker.doubtful_drop(field) {
                part.drop_at = Some(time);
            }
            if open_since.is_none_or(|since| since == time) {
                part.settled_at.get_or_insert(time);
            }
        }
        if pieces.is_empty() && (open_since, self.tracker.seen) == (was_open, seen) {
            return Ok(());
        }
        let known_at = work.lateness.trusts_row_at(time).min(gap_passed_at);
        for waiting in &mut self.waiting {
            waiting.part.take_later(field, &waiting.span, pieces);
            waiting.learn(open_since, known_at);
        }
        self.end_those(work, time, |waiting| waiting.is_ready(field, time))
    }

    /// Notes that all rows up to a time have been passed.
    pub fn pass_time(&mut self, work: &mut Work, reached: i64) -> Result<()> {
        let (field, gap_passed_at) = (work.field, self.tracker.gap_passed_at(work.field));
        if reached >= gap_passed_at {
            let known_at = work.lateness.trusts_row_at(reached).min(gap_passed_at);
            (self.waiting.iter_mut())
                .for_each(|waiting| _ = waiting.known_at.get_or_insert(known_at));
        }
        match self.waiting.first() {
            Some(first) if first.known_at.is_some() => {
                self.end_those(work, reached, |waiting| waiting.is_ready(field, reached))
            }
            _ => Ok(()),
        }
    }

    /// Takes the latest held window. `later` are the parts of the slices that have followed its own.
    pub fn close<'t>(
        &mut self,
        work: &mut Work,
        part: &MeasurePart,
        later: impl Iterator<Item = &'t MeasurePart>,
        reached: i64,
    ) -> Result<()> {
        let (field, index) = (work.field, work.held.windows.len() - 1);
        let window = &work.held.windows[index];
        let mut waiting = Waiting {
            number: work.held.first + index,
            span: window.start..window.end,
            part: part.clone(),
            known_at: None,
        };
        waiting.learn(part.open_after, BEFORE_ALL);
        for next in later {
            waiting
                .part
                .take_later(field, &waiting.span, &next.crossing);
            let known_at = work
                .lateness
                .trusts_row_at(next.settled_at.unwrap_or(reached));
            let gap_passed_at = gap_passed_at(field, next.open_before);
            waiting.learn(next.open_after, known_at.min(gap_passed_at));
        }
        if waiting.is_ready(field, reached) {
            return self.end(work, waiting, reached);
        }
        memory::push(&mut self.waiting, waiting);
        Ok(())
    }

    /// Ends the latest window at once, as no stretch between rows leaves a session.
    pub fn break_off(&mut self, work: &mut Work) -> Result<()> {
        (self.waiting.iter_mut()).for_each(|waiting| waiting.known_at = Some(BEFORE_ALL));
        self.finish(work, BEFORE_ALL)?;
        self.tracker = Tracker::default();
        Ok(())
    }

    /// Ends the waiting windows with what is known. Signals hold up to `reached`.
    pub fn finish(&mut self, work: &mut Work, reached: i64) -> Result<()> {
        self.end_those(work, reached, |_| true)
    }

    fn end_those(
        &mut self,
        work: &mut Work,
        reached: i64,
        is_due: impl Fn(&Waiting) -> bool,
    ) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let (mut all, mut open) = (std::mem::take(&mut self.waiting), None);
        for waiting in all.extract_if(.., |waiting| is_due(waiting)) {
            let open = open.get_or_insert_with(|| self.open_pieces(work.field, reached));
            self.end_with(work, waiting, open)?;
        }
        self.waiting = all;
        Ok(())
    }

    fn open_pieces(&self, field: &MeasurePlan, reached: i64) -> Vec<Piece> {
        let mut pieces = Vec::new();
        self.tracker.open_pieces(field, reached, &mut pieces);
        pieces
    }

    fn end(&mut self, work: &mut Work, waiting: Waiting, reached: i64) -> Result<()> {
        self.end_with(work, waiting, &self.open_pieces(work.field, reached))
    }

    /// Fills in the measure of a window.
    fn end_with(&mut self, work: &mut Work, mut waiting: Waiting, open: &[Piece]) -> Result<()> {
        let (field, span) = (work.field, &waiting.span);
        let window = &mut work.held.windows[waiting.number - work.held.first];
        let known_at = (waiting.known_at).unwrap_or(self.tracker.gap_passed_at(field));
        window.complete_at = window.complete_at.max(known_at);
        if field.measure.takes_the_end_of(span) && window.complete_at != NEVER {
            window.complete_at = window
                .complete_at
                .max(work.lateness.trusts_row_at(span.end));
        }
        waiting.part.take_later(field, span, open);
        let sums = waiting.part.within(field, span);
        let is_counter = field.measure.kind == MeasureKind::Increase;
        for (place, (name, _)) in counter::WARNINGS.iter().enumerate() {
            if is_counter && sums.0.keys().any(|(_, state)| state.as_str() == *name) {
                let warning = (waiting.number, place as u8);
                let at = self.warnings.partition_point(|other| *other < warning);
                self.warnings.insert(at, warning);
            }
        }
        sums.finish(field, window)
    }

    /// Gives a window that is about to be emitted its warnings.
    pub fn warn(&mut self, field: &MeasurePlan, number: usize, window: &mut ClosedWindow) {
        while let Some((_, place)) = self.warnings.pop_front_if(|(of, _)| *of == number) {
            window.warn(
                &field
                    .output
                    .warning(counter::WARNINGS[usize::from(place)].1),
            );
        }
    }

    pub fn write(&self, held: &Held, writer: &mut Writer) {
        writer.byte(LAYOUT);
        self.tracker.write(writer);
        writer.length(self.waiting.len());
        for waiting in &self.waiting {
            writer.length(waiting.number - held.first);
            waiting.part.write(writer);
            write_option(writer, waiting.known_at.as_ref(), |at, w| w.signed(*at));
        }
        writer.length(self.warnings.len());
        for (number, place) in &self.warnings {
            writer.length(number - held.first);
            writer.byte(*place);
        }
    }

    pub fn read(field: &MeasurePlan, held: &Held, reader: &mut Reader) -> Result<Self> {
        let is_old = upgrade::is_needed(reader)?;
        let missing = || damaged("a waiting window that is not there");
        let waiting = |reader: &mut Reader| {
            let number = reader.unsigned()? as usize;
            let window = held.windows.get(number).ok_or_else(missing)?;
            Ok(Waiting {
                number,
                span: window.start..window.end,
                part: MeasurePart::read(field, None, reader)?,
                known_at: if is_old {
                    None
                } else {
                    read_option(reader, Reader::signed)?
                },
            })
        };
        let warning = |reader: &mut Reader| match (reader.unsigned()? as usize, reader.byte()?) {
            (number, place) if usize::from(place) < counter::WARNINGS.len() => Ok((number, place)),
            _ => Err(damaged("a warning that does not exist")),
        };
        let trail = Self {
            tracker: if is_old {
                upgrade::tracker(field, reader)
            } else {
                Tracker::read(reader)
            }?,
            waiting: reader.list(waiting)?,
            warnings: if is_old {
                VecDeque::new()
            } else {
                reader.list(warning)?
            },
        };
        let is_sound = trail.waiting.is_sorted_by(|a, b| a.number < b.number)
            && trail.warnings.iter().is_sorted()
            && (trail.warnings.iter()).all(|(number, _)| *number < held.windows.len());
        is_sound.then_some(trail).ok_or_else(missing)
    }
}
