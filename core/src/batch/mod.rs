//! Rows as typed columns, which is how they reach the engine.
//!
//! A [`Batch`] holds consecutive rows of one partition that have been read, in order, and knows
//! which of them tie. A scan keeps one for each partition in a [`Partitioner`], and the engine works
//! on [`Rows`] of it.

mod appender;
mod equal_keys;
mod partitioner;
mod prober;
mod reader;
mod rows;
mod staged;
mod stored;
mod stored_keys;

use std::borrow::Cow;
use std::cmp::Ordering;

pub(crate) use appender::read_time as stored_time;
pub use appender::{Appender, Observer};
pub(crate) use partitioner::{Numbers, Partitioner};
pub(crate) use prober::{Prober, stored_key};
pub(crate) use reader::RowReader;
pub(crate) use rows::Rows;
pub use stored::{Stored, StoredRow};

use crate::base::vector::Vector;
use crate::base::{Class, memory};
use crate::model::{Cells, Plan, Row};
use crate::{Result, Value};

/// A batch grows to so many rows, however many partitions there are, before it is full.
/// With the allocator's own word, a column then fills its block exactly.
const FEWEST_ROWS: usize = 11;
/// A batch doubles as it grows, and so reaches just this size.
pub(crate) const MOST_ROWS: usize = FEWEST_ROWS << 6;
/// Text and other large values count as a further row for each so many bytes.
const BYTES_IN_A_ROW: usize = 32;
const WORDS_IN_A_LINE: usize = 8;

/// What is special about a row.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Marks {
    /// It is of the same instant as the row before: neither time nor `order_by` parts them.
    pub is_tied: bool,
    pub shown_twice: bool,
    pub only_flags: bool,
    /// It is no row of the source, but stands on a timeline for a change of signals.
    pub is_change: bool,
}

/// Consecutive rows of one partition.
#[derive(Default)]
pub(crate) struct Batch {
    times: Vec<i64>,
    /// It ends with the last row that has any.
    marks: Vec<Marks>,
    /// One for each of the plan's `batch_columns`.
    columns: Vec<Vector>,
    /// What the large values take.
    bytes: usize,
    lanes: Option<Box<staged::Lanes>>,
}

impl Batch {
    pub fn new(plan: &Plan) -> Self {
        Self {
            times: Vec::new(),
            marks: Vec::new(),
            columns: plan
                .batch_columns
                .iter()
                .map(|_| Vector::default())
                .collect(),
            bytes: 0,
            lanes: None,
        }
    }

    pub fn rows<'a>(&'a self, plan: &'a Plan) -> Rows<'a> {
        Rows::all(plan, self)
    }

    pub fn clear(&mut self) {
        self.times.clear();
        self.marks.clear();
        self.columns.iter_mut().for_each(Vector::clear);
        self.bytes = 0;
    }

    /// Where a row of this time lies against the last one. `Equal` is a tie.
    #[inline(always)]
    pub fn place(&self, plan: &Plan, time: i64, row: &impl Cells) -> Ordering {
        match self.times.last() {
            Some(last) if time < *last => Ordering::Less,
            Some(last) if time == *last && !plan.ignores_ties => {
                plan.order_within_time(row, &self.row(plan, self.times.len() - 1))
            }
            _ => Ordering::Greater,
        }
    }

    /// Adds a row, or gives `false` if it is out of order. If the batch is full, it first goes to
    /// `drain` and is cleared, but never in the middle of an instant.
    #[inline]
    pub fn offer(
        &mut self,
        plan: &Plan,
        row: &Row,
        most_rows: usize,
        drain: impl FnOnce(Rows) -> Result<()>,
    ) -> Result<bool> {
        match self.place(plan, row.time, row) {
            Ordering::Less => return Ok(false),
            Ordering::Greater if self.is_full(plan, row.time, most_rows) => {
                drain(self.rows(plan))?;
                self.clear();
            }
            _ => {}
        }
        self.push(plan, row);
        Ok(true)
    }

    /// Adds a row that is known to be in order.
    pub fn push(&mut self, plan: &Plan, row: &Row) {
        let marks = Marks {
            is_tied: self.place(plan, row.time, row).is_eq(),
            shown_twice: row.shown_twice,
            only_flags: row.only_flags,
            is_change: false,
        };
        self.begin_row();
        for (vector, column) in self.columns.iter_mut().zip(&plan.batch_columns) {
            self.bytes += vector.push(&row.cells[column.cell]);
        }
        self.end_row(row.time, marks);
    }

    /// Adds copies of other rows with the same columns, which are known to be in order.
    pub fn extend(&mut self, rows: Rows, indexes: impl IntoIterator<Item = usize>) {
        for index in indexes {
            let (row, time) = (rows.row(index), rows.times()[index]);
            let marks = Marks {
                is_tied: self.place(rows.plan, time, &row).is_eq(),
                ..rows.marks_of(index)
            };
            self.begin_row();
            for (vector, source) in self.columns.iter_mut().zip(&row.batch.columns) {
                self.bytes += vector.push(&source.all().get(row.index));
            }
            self.end_row(time, marks);
        }
    }

    /// Whether it has no room for a row of this time. Signals see all the rows of a time together.
    #[inline(always)]
    fn is_full(&self, plan: &Plan, time: i64, most_rows: usize) -> bool {
        self.times.len() + self.bytes / BYTES_IN_A_ROW >= most_rows
            && (plan.signals.is_none() || self.times.last() != Some(&time))
    }

    #[inline(always)]
    pub fn begin_row(&mut self) {
        if self.times.len() == self.times.capacity() {
            self.grow();
        }
    }

    /// Starts small, and then takes no more than a full batch needs among very many partitions.
    #[cold]
    fn grow(&mut self) {
        let more = match self.times.len() {
            0 => 3,
            rows @ ..FEWEST_ROWS => FEWEST_ROWS - rows,
            rows => rows,
        };
        memory::claim(2 * more * (self.columns.len() + 1) * size_of::<i64>());
        self.times.reserve_exact(more);
        (self.columns.iter_mut()).for_each(|column| column.reserve(more));
    }

    #[inline(always)]
    pub fn end_row(&mut self, time: i64, marks: Marks) {
        if marks != Marks::default() {
            self.marks.resize(self.times.len(), Marks::default());
            self.marks.push(marks);
        }
        self.times.push(time);
    }

    /// Once for each line of the cache, gives the places of the line that follows in each column. The
    /// processor does not foresee the writes to so many batches in turn.
    #[inline(always)]
    fn look_ahead(&self, prefetch: impl Fn(*const i64)) {
        let rows = self.times.len();
        if rows.is_multiple_of(WORDS_IN_A_LINE) && rows > FEWEST_ROWS {
            for words in self
                .columns
                .iter()
                .map(Vector::words)
                .chain([&self.times[..]])
            {
                prefetch(words.as_ptr().wrapping_add(rows + WORDS_IN_A_LINE));
            }
        }
    }

    /// Takes back the cells of a row that was begun.
    #[cold]
    pub fn cancel_row(&mut self) {
        (self.columns.iter_mut()).for_each(|column| column.truncate(self.times.len()));
    }

    #[inline(always)]
    fn row<'a>(&'a self, plan: &'a Plan, index: usize) -> BatchRow<'a> {
        let batch = self;
        BatchRow { plan, batch, index }
    }
}

/// One row of a batch.
#[derive(Clone, Copy)]
pub(crate) struct BatchRow<'a> {
    plan: &'a Plan,
    batch: &'a Batch,
    index: usize,
}

impl Cells for BatchRow<'_> {
    #[inline(always)]
    fn cell(&self, cell: usize) -> Cow<'_, Value> {
        (self.batch.columns[self.plan.column_with(cell)].all()).get(self.index)
    }

    #[inline(always)]
    fn plain_class(&self, cell: usize) -> Option<Class> {
        self.batch.columns[self.plan.column_with(cell)].plain_class()
    }

    #[inline(always)]
    fn float(&self, cell: usize) -> Option<f64> {
        let values = self.batch.columns[self.plan.column_with(cell)].all();
        let bits = values
            .float_bits()
            .filter(|_| !values.is_null(self.index))?;
        Some(f64::from_bits(bits[self.index] as u64))
    }

    #[inline]
    fn is_null(&self, cell: usize) -> bool {
        (self.batch.columns[self.plan.column_with(cell)].all()).is_null(self.index)
    }
}
