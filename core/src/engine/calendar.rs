//! Windows that are the entries of a table. They may overlap and leave gaps.
//!
//! A checkpoint holds only the entries that have started, so an edit of later ones leaves it as it is.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;
use std::rc::Rc;

use super::finisher::{Edges, Finisher};
use super::queue::Queue;
use super::slice::Slice;
use super::window::NEVER;
use super::{Assigner, Context, Until, read_instant, read_time};
use crate::base::codec::{Reader, Writer, damaged};
use crate::base::memory;
use crate::batch::Rows;
use crate::config::{BEFORE_ALL, EmptyWindows};
use crate::lookup::{Entries, OPEN, Period};
use crate::model::{Plan, corrupt};
use crate::{Result, Value};

/// A window that has started.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Started {
    start: i64,
    end: i64,
    columns: Vec<Value>,
    /// Whether its entry was edited where the rows had become final.
    is_partial: bool,
}

pub struct Calendar {
    empty: EmptyWindows,
    /// The calendar, and the places of the partition's entries that are yet to start. They are
    /// found when they are first needed.
    upcoming: Option<(Rc<Entries>, Range<usize>)>,
    /// The windows that are not closed. They close in this order, so one that has ended may wait.
    open: VecDeque<Started>,
    /// The ends of those that have not ended.
    ends: BinaryHeap<Reverse<i64>>,
    /// The rows of the open windows.
    queue: Queue,
    /// The entries that start by this time have been seen.
    reached: i64,
    /// The time of the latest row, and of the latest that is not in the queue.
    last_row: i64,
    last_dropped: i64,
    /// The next start or end of any window. Rows before it share a slice.
    next_edge: i64,
    /// Whether the queue's last slice is the one that ends at `next_edge`.
    growing: bool,
}

impl Started {
    fn of(entries: &Entries, period: &Period) -> Self {
        memory::claim(4 * size_of::<Self>());
        Self {
            start: period.from,
            end: period.until,
            columns: entries.columns(period.entry).to_vec(),
            is_partial: false,
        }
    }

    /// An entry with no end has a window up to the latest row, or as far as signals hold.
    fn edges(self, last_row: i64) -> Edges {
        let (end, complete_at) = match self.end {
            OPEN => (last_row.max(self.start), NEVER),
            end => (end, end),
        };
        Edges {
            start: self.start,
            end,
            complete_at,
            key: self.columns,
        }
    }
}

const PARTIAL_WARNING: &str = "its entry was changed before the horizon, so rows from before \
    that may be counted as the calendar stood then";

impl Calendar {
    pub fn new(empty: EmptyWindows) -> Self {
        Self {
            empty,
            upcoming: None,
            open: VecDeque::new(),
            ends: BinaryHeap::new(),
            queue: Queue::default(),
            reached: BEFORE_ALL,
            last_row: BEFORE_ALL,
            last_dropped: BEFORE_ALL,
            next_edge: BEFORE_ALL,
            growing: false,
        }
    }

    /// Finds the partition's entries, unless that has been done.
    #[inline]
    fn prepare(&mut self, cx: &Context) -> Result<()> {
        match self.upcoming {
            Some(_) => Ok(()),
            None => self.find_entries(cx),
        }
    }

    fn find_entries(&mut self, cx: &Context) -> Result<()> {
        let table = cx.plan.config.tables.len() - 1;
        let entries =
            (cx.environment.lookups()?.history(table)).ok_or_else(|| corrupt("no calendar"))?;
        let key = (cx.plan.key_in(table, cx.partition)).ok_or_else(|| corrupt("no calendar"))?;
        let mut places = entries.group(&key);
        if self.reached != BEFORE_ALL {
            let periods = &entries.periods()[places.clone()];
            let started = periods.partition_point(|period| period.from <= self.reached);
            self.follow_edits(&entries, &periods[..started]);
            places.start += started;
            self.ends = self.open.iter().map(|window| Reverse(window.end)).collect();
        }
        self.upcoming = Some((entries, places));
        if self.reached != BEFORE_ALL {
            self.find_next_edge();
        }
        Ok(())
    }

    /// Sets the running windows against the entries that have `started`. They differ only at a
    /// stream's horizon, since any later checkpoint is made anew after an edit.
    fn follow_edits(&mut self, entries: &Entries, started: &[Period]) {
        let reached = self.reached;
        let running = &started[started.partition_point(|period| period.reach <= reached)..];
        let running = running.iter().filter(|period| period.until > reached);
        let mut wanted: Vec<_> = running.map(|period| Started::of(entries, period)).collect();
        let is_same = |(a, b): (&Started, &Started)| {
            (a.start, a.end, &a.columns) == (b.start, b.end, &b.columns)
        };
        let known = || self.open.iter().filter(|window| window.end > reached);
        if known().count() == wanted.len() && known().zip(&wanted).all(is_same) {
            return;
        }
        let (mut kept, known): (Vec<_>, Vec<_>) = self
            .open
            .drain(..)
            .partition(|window| window.end <= reached);
        for window in &mut wanted {
            window.is_partial = match known.iter().find(|old| old.start == window.start) {
                Some(old) => old.is_partial,
                None => {
                    let is_cut =
                        |slice: &Slice| (slice.first + 1..=slice.last).contains(&window.start);
                    window.start <= self.last_dropped || self.queue.slices().iter().any(is_cut)
                }
            };
        }
        // One that now ends among the final rows keeps them, and ends after the last.
        for old in known {
            let is_it = |period: &Period| {
                period.from == old.start && entries.columns(period.entry) == old.columns
            };
            let mut same = started.iter().filter(|period| is_it(period));
            let Some(end) = same.next_back().map(|period| period.until) else {
                continue;
            };
            if end <= reached {
                let is_partial = old.is_partial || end <= self.last_row;
                let end = end.max(self.last_row.saturating_add(1));
                kept.push(Started {
                    end,
                    is_partial,
                    ..old
                });
            }
        }
        kept.extend(wanted);
        kept.sort();
        (self.open, self.growing) = (kept.into(), false);
        self.drop_slices();
    }

    /// Opens the windows that start by `time`, and closes those that end by then.
    fn reach(&mut self, cx: &mut Context, finisher: &mut Finisher, time: i64) -> Result<()> {
        if let Some((entries, places)) = &mut self.upcoming {
            let periods = &entries.periods()[places.clone()];
            let started = &periods[..periods.partition_point(|period| period.from <= time)];
            places.start += started.len();
            let wants_empty = self.empty != EmptyWindows::Never && self.reached != BEFORE_ALL;
            let first = started.partition_point(|period| !wants_empty && period.reach <= time);
            for period in started[first..].iter() {
                if wants_empty || period.until > time {
                    self.open.push_back(Started::of(entries, period));
                    self.ends.push(Reverse(period.until));
                }
            }
        }
        self.close_until(cx, finisher, time)?;
        (self.reached, self.growing) = (time, false);
        self.find_next_edge();
        Ok(())
    }

    fn find_next_edge(&mut self) {
        while self.ends.peek().is_some_and(|end| end.0 <= self.reached) {
            self.ends.pop();
        }
        let next = (self.upcoming.as_ref())
            .and_then(|(entries, places)| entries.periods()[places.clone()].first());
        let (start, end) = (next.map(|next| next.from), self.ends.peek());
        self.next_edge = start.unwrap_or(OPEN).min(end.map_or(OPEN, |end| end.0));
    }

    fn close_until(&mut self, cx: &mut Context, finisher: &mut Finisher, time: i64) -> Result<()> {
        while let Some(end) = self.open.front().map(|window| window.end) {
            if end > time {
                break;
            }
            match self.queue.slices().back() {
                Some(last) if last.first >= end => self.close_held(cx, finisher)?,
                _ => self.close_first(cx, finisher)?,
            }
            self.drop_slices();
        }
        Ok(())
    }

    /// Closes the first window, which holds all the slices.
    fn close_first(&mut self, cx: &mut Context, finisher: &mut Finisher) -> Result<()> {
        let Some(window) = self.open.pop_front() else {
            return Ok(());
        };
        let total = self.queue.total(cx)?;
        let wants_empty = total.is_none() && self.empty != EmptyWindows::Never;
        let empty = wants_empty.then(|| finisher.new_slice(cx.plan));
        match total.or(empty.as_ref()) {
            Some(total) => close(cx, finisher, window, self.last_row, total, &[]),
            None => Ok(()),
        }
    }

    /// Closes the first windows, which were held up by one that started earlier and ended later.
    fn close_held(&mut self, cx: &mut Context, finisher: &mut Finisher) -> Result<()> {
        let slices: Vec<_> = self.queue.slices().iter().collect();
        let before = |time: i64| slices.partition_point(|slice| slice.first < time);
        while let Some(window) =
            (self.open).pop_front_if(|window| before(window.end) < slices.len())
        {
            let (own, later) = slices.split_at(before(window.end));
            let total = match &own[before(window.start)..] {
                [] if self.empty == EmptyWindows::Never => continue,
                [] => later[0].empty_before(cx.plan),
                [first, rest @ ..] => {
                    let mut total = Slice::clone(first);
                    rest.iter().try_for_each(|slice| total.merge(cx, slice))?;
                    total
                }
            };
            close(cx, finisher, window, self.last_row, &total, later)?;
        }
        Ok(())
    }

    /// Drops the slices that no open window holds.
    fn drop_slices(&mut self) {
        let needed_from = self.open.front().map_or(OPEN, |first| first.start);
        while let Some(slice) = self.queue.slices().front() {
            if slice.first >= needed_from {
                break;
            }
            self.last_dropped = slice.last;
            self.queue.pop();
        }
    }
}

fn close(
    cx: &mut Context,
    finisher: &mut Finisher,
    window: Started,
    last_row: i64,
    total: &Slice,
    later: &[&Slice],
) -> Result<()> {
    let warning = window.is_partial.then_some(PARTIAL_WARNING);
    let edges = window.edges(last_row.max(finisher.signals_end()));
    finisher.close_with_warning(cx, total, edges, later, warning)
}

impl Assigner for Calendar {
    fn take(
        &mut self,
        cx: &mut Context,
        finisher: &mut Finisher,
        mut rows: Rows,
        until: Until,
    ) -> Result<usize> {
        self.prepare(cx)?;
        if rows.times()[0] >= self.next_edge {
            self.reach(cx, finisher, rows.times()[0])?;
            rows = if until == Until::Close {
                rows.instant(0)
            } else {
                rows
            };
        }
        let rows = rows.take(rows.count_before(self.next_edge));
        self.last_row = rows.times()[rows.len() - 1];
        self.reached = self.reached.max(self.last_row);
        if !self.growing && !self.open.is_empty() {
            self.queue.push(cx.plan, finisher);
            self.growing = true;
        }
        if self.queue.slices().is_empty() {
            self.last_dropped = self.last_row;
        }
        (finisher.add(cx, self.queue.growing(), rows)).map(|()| rows.len())
    }

    fn advance(&mut self, cx: &mut Context, finisher: &mut Finisher, time: i64) -> Result<()> {
        self.prepare(cx)?;
        match self.empty == EmptyWindows::UntilNow && time >= self.next_edge {
            true => self.reach(cx, finisher, time),
            false => Ok(()),
        }
    }

    fn finish(&mut self, cx: &mut Context, finisher: &mut Finisher) -> Result<()> {
        self.prepare(cx)?;
        self.close_until(cx, finisher, OPEN)
    }

    fn entries_open_since(&self) -> Option<i64> {
        self.open.front().map(|window| window.start)
    }

    fn each_slice(&mut self, take: &mut dyn FnMut(&mut Slice)) {
        self.queue.slices_mut().for_each(take);
    }

    fn write(&self, writer: &mut Writer) {
        for time in [self.reached, self.last_row, self.last_dropped] {
            writer.signed(time);
        }
        writer.length(self.open.len());
        for window in &self.open {
            writer.signed(window.start);
            writer.signed(
                Some(window.end)
                    .filter(|end| *end != OPEN)
                    .unwrap_or(BEFORE_ALL),
            );
            writer.values(&window.columns);
            writer.flag(window.is_partial);
        }
        writer.flag(self.growing);
        self.queue.write(writer);
    }

    fn restore(&mut self, plan: &Plan, reader: &mut Reader) -> Result<()> {
        self.reached = read_time(reader)?;
        self.last_row = read_time(reader)?;
        self.last_dropped = read_time(reader)?;
        self.open = reader.list(|reader| {
            Ok(Started {
                start: read_instant(reader)?,
                end: Some(read_time(reader)?)
                    .filter(|end| *end != BEFORE_ALL)
                    .unwrap_or(OPEN),
                columns: reader.values()?,
                is_partial: reader.flag()?,
            })
        })?;
        self.growing = reader.flag()?;
        self.queue = Queue::read(plan, reader)?;
        let fits = |window: &Started| {
            window.columns.len() == plan.key_width() && window.start <= window.end
        };
        match self.open.iter().all(fits) && !(self.growing && self.queue.slices().is_empty()) {
            true => Ok(()),
            false => Err(damaged("a window of another calendar")),
        }
    }
}
