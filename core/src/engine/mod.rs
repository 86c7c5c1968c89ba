//! The window engine: a pure function from a checkpoint and one partition's rows, in order, to
//! windows and a new checkpoint.
//!
//! An [`Assigner`] finds the next cut in a batch of rows, and every field adds the rows up to there
//! to a [`Slice`]. It also decides which slices make up a window, which the [`Finisher`] turns into
//! results. The engine reads no clock: each [`ClosedWindow`] says from which watermark on it is complete.

mod calendar;
mod counted;
mod encoding;
mod evidence;
mod finisher;
mod grid;
mod measure;
mod part;
mod previous;
mod queue;
mod refit;
mod results;
mod ruled;
mod shares;
mod signals;
mod slice;
mod timed;
mod window;
mod window_lookups;

use std::cmp::Ordering;
use std::rc::Rc;

pub use encoding::read_time;
pub use evidence::{Evidence, Need, Needs};
pub use grid::TimeGrid;
pub use refit::Refit;
pub use window::ClosedWindow;

use crate::base::Class;
use crate::base::codec::{ForeignReader, Reader, Writer};
use crate::base::sql::Name;
use crate::batch::{Batch, Rows};
use crate::config::{self, BEFORE_ALL};
use crate::lookup::{self, Lookups};
use crate::model::{Cells, Plan, Row};
use crate::{Error, ErrorKind, Result, Value};
use calendar::Calendar;
use counted::Counted;
use encoding::{read_instant, read_option, write_option};
use finisher::Finisher;
use grid::ZonedGrid;
use ruled::Ruled;
use signals::Stage;
use slice::Slice;
use timed::Timed;

/// Takes the results and the arguments of the row before, both empty at first, and turns the arguments
/// into those of the next row, or gives `false`.
pub type NextArguments<'a> = &'a mut dyn FnMut(&mut Vec<Value>, &mut Vec<Value>) -> bool;

/// All that the engine needs of a database.
pub trait Environment {
    /// Fails if the user has cancelled the statement.
    fn poll(&self) -> Result<()>;
    /// How to read back values of the database's own types.
    fn foreign_reader(&self) -> Option<ForeignReader>;
    /// Evaluates the SQL in a helper view for each of a batch of rows.
    fn evaluate(&self, view: &Name, next: NextArguments) -> Result<()>;
    /// The entries of the config's lookups and calendar.
    fn lookups(&self) -> Result<Rc<Lookups>> {
        lookup::lent()
    }
}

/// What the engine works with.
pub struct Context<'a> {
    pub environment: &'a dyn Environment,
    pub plan: &'a Plan,
    /// The values of the partition's fields.
    pub partition: &'a [Value],
    /// Takes each window, in the order of their starts.
    pub emit: &'a mut dyn FnMut(ClosedWindow) -> Result<()>,
}

/// How far an [`Assigner`] may go at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    /// To the last row.
    End,
    /// No further than an instant that closes a window, after which the state is small.
    Close,
}

/// A time that is the start of a window, in a gap without rows that lasts at least to `until`.
#[derive(Clone, Copy)]
pub struct Gap {
    pub time: i64,
    pub until: i64,
}

/// A family of windows.
trait Assigner {
    /// Takes one or more instants from the front of `rows`, and gives how many rows they have.
    fn take(
        &mut self,
        cx: &mut Context,
        finisher: &mut Finisher,
        rows: Rows,
        until: Until,
    ) -> Result<usize>;
    /// Takes changes of signals that come between rows.
    fn take_changes(
        &mut self,
        cx: &mut Context,
        finisher: &mut Finisher,
        changes: Rows,
    ) -> Result<()> {
        self.take_all(cx, finisher, changes)
    }
    fn take_all(
        &mut self,
        cx: &mut Context,
        finisher: &mut Finisher,
        mut rows: Rows,
    ) -> Result<()> {
        while !rows.is_empty() {
            rows = rows.skip(self.take(cx, finisher, rows, Until::End)?);
        }
        Ok(())
    }
    /// Goes on to a time before which no more rows come.
    fn advance(&mut self, _cx: &mut Context, _finisher: &mut Finisher, _time: i64) -> Result<()> {
        Ok(())
    }
    /// See [`Partition::pass_gap`].
    fn pass_gap(&mut self, _cx: &mut Context, _finisher: &mut Finisher, _gap: Gap) -> Result<bool> {
        Ok(false)
    }
    /// Takes up the zone of the rows that come next, where a field gives it.
    fn follow_zone(&mut self, _plan: &Plan, _zone: &Value) -> Result<()> {
        Ok(())
    }
    /// The grid in that zone.
    fn zoned_grid(&self) -> Option<&ZonedGrid> {
        None
    }
    /// The start of the earliest open window that is set against a calendar's entry.
    fn entries_open_since(&self) -> Option<i64> {
        None
    }
    /// Closes the open windows as they stand.
    fn finish(&mut self, cx: &mut Context, finisher: &mut Finisher) -> Result<()>;
    /// Gives the slices of a state that has just been restored.
    fn each_slice(&mut self, take: &mut dyn FnMut(&mut Slice));
    /// Writes the same bytes for the same open windows, however they came about.
    fn write(&self, writer: &mut Writer);
    fn restore(&mut self, plan: &Plan, reader: &mut Reader) -> Result<()>;
}

/// The windows of one partition that have not been emitted.
struct Windows {
    assigner: Box<dyn Assigner>,
    finisher: Finisher,
}

impl Windows {
    /// Takes what the signal stage has made of some rows.
    fn take_timeline(&mut self, cx: &mut Context, mut timeline: Rows) -> Result<()> {
        while !timeline.is_empty() {
            let alike = timeline.take(timeline.count_alike());
            match alike.are_changes() {
                true => self.assigner.take_changes(cx, &mut self.finisher, alike)?,
                false => self.assigner.take_all(cx, &mut self.finisher, alike)?,
            }
            timeline = timeline.skip(alike.len());
        }
        Ok(())
    }
}

/// The state of one partition.
pub struct Partition {
    signals: Option<Box<Stage>>,
    windows: Windows,
    /// The latest instant, while a further row may still tie with it.
    held: Option<Box<Batch>>,
    latest: i64,
}

impl Partition {
    pub fn new(plan: &Plan) -> Self {
        let assigner: Box<dyn Assigner> = match &plan.config.window {
            config::Windowing::Time { .. } => Box::new(Timed::new(plan)),
            config::Windowing::Calendar { empty } => Box::new(Calendar::new(*empty)),
            config::Windowing::Count { size, slide } => Box::new(Counted::new(*size, *slide)),
            window => Box::new(Ruled::new(window)),
        };
        Self {
            signals: (plan.signals.as_ref()).map(|stage| Box::new(Stage::new(stage))),
            windows: Windows {
                assigner,
                finisher: Finisher::new(plan),
            },
            held: None,
            latest: BEFORE_ALL,
        }
    }

    /// The time of the latest row.
    pub fn latest(&self) -> i64 {
        self.latest
    }

    /// The time from which it may still read a table's entries. Rows may wait in the signal stage.
    pub fn reads_tables_from(&self) -> i64 {
        let worked = (self.signals.as_ref()).map_or(self.latest, |stage| stage.delivered());
        (self.windows.assigner.entries_open_since()).map_or(worked, |start| start.min(worked))
    }

    /// Where a row of this time lies against the latest one.
    #[inline]
    pub fn place(&self, plan: &Plan, time: i64, row: &impl Cells) -> Ordering {
        match &self.held {
            Some(held) => held.place(plan, time, row),
            None => time.cmp(&self.latest),
        }
    }

    /// Takes rows that no further row will tie with, and gives how many. That is all of them, or
    /// for [`Until::Close`] at least an instant.
    pub fn push(&mut self, cx: &mut Context, rows: Rows, until: Until) -> Result<usize> {
        let mut taken = self.join_held(cx.plan, rows)?;
        self.settle(cx)?;
        self.follow_zone(cx.plan, rows)?;
        while taken < rows.len() && (taken == 0 || until == Until::End) {
            let (rest, windows) = (rows.skip(taken), &mut self.windows);
            taken += match &mut self.signals {
                Some(stage) => stage.take(cx, windows, rest, until)?,
                None => (windows.assigner).take(cx, &mut windows.finisher, rest, until)?,
            };
            self.latest = rows.times()[taken - 1];
        }
        Ok(taken)
    }

    /// Takes one or more rows, the last of which further rows may yet tie with.
    pub fn push_so_far(&mut self, cx: &mut Context, rows: Rows) -> Result<()> {
        let instant = rows.last_instant();
        // Even no rows would settle the instant that is held.
        if instant.len() < rows.len() {
            self.push(cx, rows.take(rows.len() - instant.len()), Until::End)?;
        }
        self.hold(cx, instant)
    }

    /// Takes the rows of one instant, which further rows may yet tie with.
    pub fn hold(&mut self, cx: &mut Context, instant: Rows) -> Result<()> {
        if cx.plan.ignores_ties {
            return self.push(cx, instant, Until::End).map(drop);
        }
        if self.join_held(cx.plan, instant)? < instant.len() {
            self.settle(cx)?;
            self.follow_zone(cx.plan, instant)?;
            let held = self.held.insert(Box::new(Batch::new(cx.plan)));
            held.extend(instant, 0..instant.len());
            self.latest = instant.times()[0];
        }
        Ok(())
    }

    /// All the rows of a batch have one zone, as they are of one partition and were read together.
    #[inline]
    fn follow_zone(&mut self, plan: &Plan, rows: Rows) -> Result<()> {
        match plan.zone.filter(|_| !rows.is_empty()) {
            Some(cell) => (self.windows.assigner).follow_zone(plan, &rows.row(0).cell(cell)),
            None => Ok(()),
        }
    }

    /// The grid of its time windows.
    pub fn grid<'a>(&'a self, plan: &'a Plan) -> TimeGrid<'a> {
        TimeGrid::of(plan, self.windows.assigner.zoned_grid())
    }

    /// Adds the first instant to the held one if they tie, and gives how many rows did.
    fn join_held(&mut self, plan: &Plan, rows: Rows) -> Result<usize> {
        let place = (rows.times().first()).map(|time| self.place(plan, *time, &rows.row(0)));
        match (place, &mut self.held) {
            (Some(Ordering::Less), _) => Err(Error::new(
                ErrorKind::Internal,
                "sorted rows are out of order",
            )),
            (Some(_), Some(held)) if plan.signals.is_some() => {
                let count = rows.count_before(self.latest + 1);
                held.extend(rows, 0..count);
                Ok(count)
            }
            (Some(Ordering::Equal), Some(held)) => {
                let count = rows.instant(0).len();
                held.extend(rows, 0..count);
                Ok(count)
            }
            _ => Ok(0),
        }
    }

    /// Works in the held instant, once no further row can tie with it.
    #[inline]
    pub fn settle(&mut self, cx: &mut Context) -> Result<()> {
        match self.held.take() {
            Some(held) => self.push(cx, held.rows(cx.plan), Until::End).map(drop),
            None => Ok(()),
        }
    }

    /// Emits the empty windows up to `time`, where the config asks for them.
    pub fn advance(&mut self, cx: &mut Context, time: i64) -> Result<()> {
        self.settle(cx)?;
        if self.latest == BEFORE_ALL || time <= self.latest {
            return Ok(());
        }
        match &mut self.signals {
            Some(stage) => stage.advance(cx, &mut self.windows, time),
            None => (self.windows.assigner).advance(cx, &mut self.windows.finisher, time),
        }
    }

    /// Emits the empty windows that end by a time in a gap, where a config has no measures or signals. Says
    /// whether the rows before it have left no trace. The latest row is then taken to be just before it.
    pub fn pass_gap(&mut self, cx: &mut Context, gap: Gap) -> Result<bool> {
        self.settle(cx)?;
        let Windows { assigner, finisher } = &mut self.windows;
        let is_clear = self.latest != BEFORE_ALL && assigner.pass_gap(cx, finisher, gap)?;
        if is_clear {
            self.latest = gap.time - 1;
        }
        Ok(is_clear)
    }

    /// Emits what is left, as it stands at this watermark.
    pub fn finish(mut self, cx: &mut Context, watermark: i64) -> Result<()> {
        self.settle(cx)?;
        if let Some(mut stage) = self.signals.take().filter(|_| self.latest != BEFORE_ALL) {
            // It may become a window's end, which has to fit its column.
            let now = match cx.plan.definition.time_class {
                Class::Int if watermark > self.latest => cx.plan.config.times.whole(watermark),
                _ => watermark,
            };
            stage.finish(cx, &mut self.windows, self.latest, now)?;
        }
        self.advance(cx, watermark)?;
        (self.windows.assigner).finish(cx, &mut self.windows.finisher)?;
        self.windows.finisher.finish(cx)
    }

    /// The state as bytes. Two states with the same bytes have the same future.
    pub fn checkpoint(&self, plan: &Plan) -> Vec<u8> {
        self.written(plan, Writer::new())
    }

    /// The same with only the values around each quantile. What is made of it gives the same windows,
    /// or else an [`ErrorKind::Internal`].
    pub fn abridged_checkpoint(&self, plan: &Plan) -> Vec<u8> {
        self.written(plan, Writer::abridging())
    }

    fn written(&self, plan: &Plan, mut writer: Writer) -> Vec<u8> {
        self.write(plan, &mut writer);
        writer.into_bytes()
    }

    /// Writes the checkpoint.
    pub fn write(&self, plan: &Plan, writer: &mut Writer) {
        writer.signed(self.latest);
        let held = (self.held.as_ref()).map_or(Rows::none(plan), |held| held.rows(plan));
        writer.length(held.len());
        for index in 0..held.len() {
            let mut row = Row::default();
            held.copy_row(index, &mut row);
            let keys = plan.keys_of_ends().map(|by| plan.key(by, row.time, &row));
            let keys: Vec<_> = keys.collect();
            row.cells.extend(keys);
            row.write(writer);
        }
        self.windows.assigner.write(writer);
        self.windows.finisher.write(writer);
        if let Some(stage) = &self.signals {
            stage.write(plan.stage(), &self.windows.finisher, writer);
        }
    }

    /// The time of the latest row before a checkpoint, without taking it up.
    pub fn latest_in(checkpoint: &[u8]) -> Result<i64> {
        match checkpoint {
            [] => Ok(BEFORE_ALL),
            _ => read_time(&mut Reader::new(checkpoint)),
        }
    }

    /// Takes up a checkpoint. No bytes at all are the state before any row.
    pub fn restore(environment: &dyn Environment, plan: &Plan, checkpoint: &[u8]) -> Result<Self> {
        let reader = &mut Reader::new(checkpoint).with_foreign(environment.foreign_reader());
        Self::read(plan, reader)
    }

    /// The same from all that is left to a reader, which knows whether the checkpoint is abridged.
    pub fn read(plan: &Plan, reader: &mut Reader) -> Result<Self> {
        let mut partition = Self::new(plan);
        if reader.rest().is_empty() {
            return Ok(partition);
        }
        partition.latest = read_time(reader)?;
        let (mut row, width) = (
            Row::default(),
            plan.cells.len() + plan.keys_of_ends().count(),
        );
        for _ in 0..reader.length()? {
            row.read(width, partition.latest, reader)?;
            (partition
                .held
                .get_or_insert_with(|| Box::new(Batch::new(plan))))
            .push(plan, &row);
        }
        partition.windows.assigner.restore(plan, reader)?;
        partition.windows.finisher.restore(plan, reader)?;
        if let Some(stage) = &mut partition.signals {
            stage.restore(plan, &mut partition.windows.finisher, reader)?;
        }
        reader.finish().map(|()| partition)
    }
}
