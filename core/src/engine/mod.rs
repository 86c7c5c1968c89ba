//! The window engine: a pure function from a checkpoint and one partition's rows, in order, to
//! windows and a new checkpoint.
//!
//! Rows are added once, to a [`Slice`]. A [`Shape`] decides which slices make up a window, and the
//! [`Closer`] finishes it. The engine reads no clock: each [`Window`] says from which watermark on
//! it is complete.

mod closer;
mod counted;
mod encoding;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod measure;
mod part;
mod queue;
mod quiet;
mod ruled;
mod slice;
mod timed;
mod window;

use std::cmp::Ordering;

pub use encoding::read_time;
pub use quiet::Shortcuts;
pub use window::Window;

use crate::base::codec::{Reader, Writer};
use crate::base::memory;
use crate::config::{self, BEFORE_ALL};
use crate::host::Host;
use crate::model::{PackedRows, Plan, Row};
use crate::{Result, Value};
use closer::Closer;
use counted::Counted;
use encoding::{read_instant, read_option, write_option};
use ruled::Ruled;
use slice::Slice;
use timed::Timed;

/// What the engine works with.
pub struct Run<'a> {
    pub host: &'a dyn Host,
    pub plan: &'a Plan,
    /// Takes each window, in the order of their starts.
    pub emit: &'a mut dyn FnMut(Window) -> Result<()>,
}

/// A family of windows.
trait Shape {
    /// Takes the rows of the next instant.
    fn take(&mut self, run: &mut Run, closer: &mut Closer, rows: &mut [Row]) -> Result<()>;
    /// How many of the rows, from the first on, are quiet: sure to go into one slice and cut nothing.
    /// They follow the instant at `latest`, whose rows are `held` if it has not been taken yet.
    fn count_quiet(&self, plan: &Plan, latest: i64, held: &[Row], rows: PackedRows) -> usize;
    /// Takes note of quiet rows, and gives the slice that they go into.
    fn slice_for_quiet(&mut self, plan: &Plan, closer: &Closer, rows: PackedRows) -> &mut Slice;
    /// Goes on to a time before which no more rows come.
    fn advance(&mut self, _run: &mut Run, _closer: &mut Closer, _time: i64) -> Result<()> {
        Ok(())
    }
    /// Closes the open windows as they stand.
    fn finish(&mut self, run: &mut Run, closer: &mut Closer) -> Result<()>;
    /// Writes the same bytes for the same open windows, however they came about.
    fn write(&self, writer: &mut Writer);
    fn restore(&mut self, plan: &Plan, reader: &mut Reader) -> Result<()>;
}

/// The open windows of one partition.
pub struct Partition {
    shape: Box<dyn Shape>,
    closer: Closer,
    /// The first `held` are the latest instant, which a further row may still tie with. The rest
    /// are spare buffers.
    instant: Vec<Row>,
    held: usize,
    latest: i64,
}

impl Partition {
    pub fn new(plan: &Plan) -> Self {
        let shape: Box<dyn Shape> = match &plan.config.window {
            config::Window::Time { .. } => Box::<Timed>::default(),
            config::Window::Count { size, slide } => Box::new(Counted::new(*size, *slide)),
            window => Box::new(Ruled::new(window)),
        };
        Self {
            shape,
            closer: Closer::new(plan),
            instant: Vec::new(),
            held: 0,
            latest: BEFORE_ALL,
        }
    }

    /// The time of the latest row.
    pub fn latest(&self) -> i64 {
        self.latest
    }

    /// Where a row lies against the latest one.
    #[inline]
    pub fn place(&self, plan: &Plan, row: &Row) -> Ordering {
        row.time.cmp(&self.latest).then_with(|| match self.held {
            0 => Ordering::Equal,
            _ => plan.order_within_time(row, &self.instant[0]),
        })
    }

    /// Takes a row and leaves a spare in its place, or gives `false` if it is out of order.
    #[inline]
    pub fn push(&mut self, run: &mut Run, row: &mut Row) -> Result<bool> {
        match self.place(run.plan, row) {
            Ordering::Less => return Ok(false),
            Ordering::Greater => self.settle(run)?,
            Ordering::Equal => {}
        }
        self.latest = row.time;
        if run.plan.ignores_ties {
            (self.shape).take(run, &mut self.closer, std::slice::from_mut(row))?;
            return Ok(true);
        }
        if self.held == self.instant.len() {
            memory::claim(row.cells.iter().map(Value::size).sum());
            // Most partitions never hold a second row, and a `Vec` would make room for four.
            self.instant.reserve_exact(usize::from(self.held == 0));
            memory::push(&mut self.instant, Row::default());
        }
        std::mem::swap(&mut self.instant[self.held], row);
        self.held += 1;
        Ok(true)
    }

    /// How many of the rows, from the first on, can go to [`Partition::push_quiet`]. They are later
    /// than the latest, and no further row will tie with them.
    #[inline]
    pub fn count_quiet(&self, plan: &Plan, rows: PackedRows) -> usize {
        match plan.measures.is_empty() {
            true => (self.shape).count_quiet(plan, self.latest, &self.instant[..self.held], rows),
            false => 0,
        }
    }

    /// Takes one or more quiet rows at once. `spare` is scratch.
    pub fn push_quiet(&mut self, run: &mut Run, rows: PackedRows, spare: &mut Row) -> Result<()> {
        self.settle(run)?;
        self.latest = rows.time(rows.count() - 1);
        (self.shape.slice_for_quiet(run.plan, &self.closer, rows)).add_quiet(run, rows, spare)
    }

    /// Works in the latest instant, once no further row can tie with it.
    #[inline]
    pub fn settle(&mut self, run: &mut Run) -> Result<()> {
        match std::mem::take(&mut self.held) {
            0 => Ok(()),
            held => (self.shape).take(run, &mut self.closer, &mut self.instant[..held]),
        }
    }

    /// Emits the empty windows up to `time`, where the config asks for them.
    pub fn advance(&mut self, run: &mut Run, time: i64) -> Result<()> {
        self.settle(run)?;
        match self.latest != BEFORE_ALL && self.latest < time {
            true => self.shape.advance(run, &mut self.closer, time),
            false => Ok(()),
        }
    }

    /// Emits what is left, as it stands at this watermark.
    pub fn finish(mut self, run: &mut Run, watermark: i64) -> Result<()> {
        self.advance(run, watermark)?;
        self.shape.finish(run, &mut self.closer)?;
        self.closer.finish(run)
    }

    /// The state as bytes. Two states with the same bytes have the same future.
    pub fn checkpoint(&self) -> Vec<u8> {
        let mut writer = Writer::new();
        writer.signed(self.latest);
        writer.length(self.held);
        (self.instant[..self.held].iter()).for_each(|row| row.write(&mut writer));
        self.shape.write(&mut writer);
        self.closer.write(&mut writer);
        writer.into_bytes()
    }

    /// The time of the latest row before a checkpoint, without taking it up.
    pub fn latest_in(checkpoint: &[u8]) -> Result<i64> {
        match checkpoint {
            [] => Ok(BEFORE_ALL),
            _ => read_time(&mut Reader::new(checkpoint)),
        }
    }

    /// Takes up a checkpoint. No bytes at all are the state before any row.
    pub fn restore(host: &dyn Host, plan: &Plan, checkpoint: &[u8]) -> Result<Self> {
        let mut partition = Self::new(plan);
        if checkpoint.is_empty() {
            return Ok(partition);
        }
        let reader = &mut host.reader(checkpoint);
        partition.latest = read_time(reader)?;
        partition.instant = reader.list(|reader| {
            let mut row = Row::default();
            row.read(plan, partition.latest, reader).map(|()| row)
        })?;
        partition.held = partition.instant.len();
        partition.shape.restore(plan, reader)?;
        partition.closer.restore(plan, reader)?;
        reader.finish().map(|()| partition)
    }
}
