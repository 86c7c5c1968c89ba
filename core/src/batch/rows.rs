//! A range of a batch.

use std::cmp::Ordering;
use std::ops::Range;

use super::staged::Lanes;
use super::{Batch, BatchRow, Marks};
use crate::Value;
use crate::base::vector::Values;
use crate::model::{Cells, Plan, Row};

/// Consecutive rows of one partition, in order. Rows that tie are one *instant*.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub(super) plan: &'a Plan,
    batch: &'a Batch,
    start: usize,
    end: usize,
}

impl<'a> Rows<'a> {
    pub(super) fn all(plan: &'a Plan, batch: &'a Batch) -> Self {
        let (start, end) = (0, batch.times.len());
        Self {
            plan,
            batch,
            start,
            end,
        }
    }

    pub fn none(plan: &'a Plan) -> Self {
        const EMPTY: &Batch = &Batch {
            times: Vec::new(),
            marks: Vec::new(),
            columns: Vec::new(),
            bytes: 0,
            lanes: None,
        };
        Self::all(plan, EMPTY)
    }

    #[inline]
    pub fn len(self) -> usize {
        self.end - self.start
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline]
    pub fn slice(self, range: Range<usize>) -> Self {
        debug_assert!(range.start <= range.end && range.end <= self.len());
        let (start, end) = (self.start + range.start, self.start + range.end);
        Self { start, end, ..self }
    }

    #[inline]
    pub fn take(self, count: usize) -> Self {
        self.slice(0..count)
    }

    #[inline]
    pub fn skip(self, count: usize) -> Self {
        self.slice(count..self.len())
    }

    #[inline]
    pub fn times(self) -> &'a [i64] {
        &self.batch.times[self.start..self.end]
    }

    /// How many rows there are before the first of this time or a later one.
    #[inline]
    pub fn count_before(self, time: i64) -> usize {
        self.times().partition_point(|other| *other < time)
    }

    /// The rows that have the first one's time.
    #[inline]
    pub fn first_time(self) -> Self {
        let times = self.times();
        self.take(times.iter().take_while(|time| **time == times[0]).count())
    }

    /// One cell of each row.
    #[inline]
    pub fn values(self, cell: usize) -> Values<'a> {
        self.batch.columns[self.plan.column_with(cell)].slice(self.start..self.end)
    }

    #[inline]
    pub fn row(self, index: usize) -> BatchRow<'a> {
        self.batch.row(self.plan, self.start + index)
    }

    /// Makes `row` a copy of one. The cells that the engine does not read are NULL.
    pub fn copy_row(self, index: usize, row: &mut Row) {
        let (source, marks) = (self.row(index), self.marks_of(index));
        row.cells.resize(self.plan.cells.len(), Value::Null);
        for column in &self.plan.batch_columns {
            row.cells[column.cell] = source.cell(column.cell).into_owned();
        }
        row.time = self.times()[index];
        (row.shown_twice, row.only_flags) = (marks.shown_twice, marks.only_flags);
    }

    /// The marks from the first row on. They may end before the rows do.
    #[inline]
    fn marks(self) -> &'a [Marks] {
        let marks = &self.batch.marks;
        &marks[self.start.min(marks.len())..self.end.min(marks.len())]
    }

    #[inline]
    pub fn marks_of(self, index: usize) -> Marks {
        let marks = self.batch.marks.get(self.start + index);
        marks.copied().unwrap_or_default()
    }

    /// The time of the first row whose local time the clock shows twice.
    #[inline]
    pub fn first_shown_twice(self) -> Option<i64> {
        let index = self.marks().iter().position(|marks| marks.shown_twice)?;
        Some(self.times()[index])
    }

    /// The first row that ties with the one before it.
    #[inline]
    pub fn first_tie(self) -> Option<usize> {
        let mut later = self.marks().iter().skip(1);
        later.position(|marks| marks.is_tied).map(|index| index + 1)
    }

    /// Where the instant of a row starts. After the last row, that is the end.
    #[inline]
    pub fn instant_start(self, mut index: usize) -> usize {
        while (1..self.len()).contains(&index) && self.marks_of(index).is_tied {
            index -= 1;
        }
        index
    }

    /// The rows of the instant that a row belongs to.
    #[inline]
    pub fn instant(self, index: usize) -> Self {
        let mut end = index + 1;
        while end < self.len() && self.marks_of(end).is_tied {
            end += 1;
        }
        self.slice(self.instant_start(index)..end)
    }

    /// The rows from the last that a further row could still tie with, or be seen together with.
    pub fn last_instant(self) -> Self {
        match self.plan.signals {
            Some(_) => self.skip(self.count_before(self.times()[self.len() - 1])),
            None => self.instant(self.len() - 1),
        }
    }

    /// Whether they stand for changes of signals between rows. Those never come along with rows.
    #[inline]
    pub fn are_changes(self) -> bool {
        self.marks_of(0).is_change
    }

    /// How many from the first on are all rows, or all changes.
    pub fn count_alike(self) -> usize {
        let (marks, are_changes) = (self.marks(), self.are_changes());
        let other = marks
            .iter()
            .position(|marks| marks.is_change != are_changes);
        other.unwrap_or(if are_changes { marks.len() } else { self.len() })
    }

    /// The entries of a lane that go with these rows of a timeline or, for no lane, the source's rows.
    #[inline]
    pub fn lane(self, lane: Option<usize>) -> Self {
        match (lane, &self.batch.lanes) {
            (_, None) => self,
            (None, _) => self.take(if self.are_changes() { 0 } else { self.len() }),
            (Some(lane), Some(lanes)) => {
                let all = lanes.batches[lane].rows(self.plan);
                let later = all.skip(all.count_before(self.lanes_since(lanes)));
                later.take(later.count_before(self.times()[self.len() - 1] + 1))
            }
        }
    }

    /// The time from which the entries of lanes go with these rows, and not with earlier ones.
    #[inline]
    fn lanes_since(self, lanes: &Lanes) -> i64 {
        let before = self.batch.times[..self.start].last();
        before
            .map_or(lanes.since, |before| before + 1)
            .max(self.times()[0])
    }

    /// How many rows from the first on are known to be alike in these cells: one or more.
    #[inline]
    pub fn repeats(self, cells: &[usize]) -> usize {
        let narrowed = |count, cell: &usize| self.take(count).values(*cell).repeats();
        // A constant column must not be read to its end for each short run of another.
        let mut reach = if cells.len() > 1 { 4 } else { usize::MAX };
        loop {
            match cells.iter().fold(self.len().min(reach), narrowed) {
                count if count < reach => return count,
                _ => reach *= 4,
            }
        }
    }

    /// The rows in runs that are alike in these cells.
    #[inline]
    pub fn runs(mut self, cells: &[usize]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let run = (!self.is_empty()).then(|| self.take(self.repeats(cells)))?;
            self = self.skip(run.len());
            Some(run)
        })
    }

    /// A copy without the bad rows of which only the flag counts, if there are any.
    #[inline]
    pub fn without_bad_rows(self) -> Option<Batch> {
        let good = (0..self.len()).filter(|index| !self.marks_of(*index).only_flags);
        (self.marks().iter().any(|marks| marks.only_flags)).then(|| self.select(good))
    }

    /// A copy in which the rows of each instant are in this order, if any rows tie.
    #[inline]
    pub fn with_ties_sorted(self, order: impl Fn(usize, usize) -> Ordering) -> Option<Batch> {
        self.first_tie()?;
        let mut indexes: Vec<_> = (0..self.len()).collect();
        for instant in indexes.chunk_by_mut(|_, next| self.marks_of(*next).is_tied) {
            instant.sort_by(|a, b| order(*a, *b));
        }
        Some(self.select(indexes))
    }

    /// These rows, or else all of a copy that was made of them.
    #[inline]
    pub fn or_copy(self, copy: &'a Option<Batch>) -> Self {
        copy.as_ref().map_or(self, |copy| copy.rows(self.plan))
    }

    #[inline(never)]
    fn select(self, indexes: impl IntoIterator<Item = usize>) -> Batch {
        let mut copy = Batch::default();
        copy.reset(self.batch.columns.len());
        copy.lanes.clone_from(&self.batch.lanes);
        (copy.lanes.iter_mut()).for_each(|lanes| lanes.since = self.lanes_since(lanes));
        copy.extend(self, indexes);
        copy
    }
}
