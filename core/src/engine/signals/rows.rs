//! The rows of the moments that are being worked on: first those that have waited, then those that have just come.

use std::borrow::Cow;
use std::collections::VecDeque;

use crate::Value;
use crate::batch::{BatchRow, Marks, Rows};
use crate::model::{Cells, Row};

#[derive(Clone, Copy)]
pub struct SourceRows<'a> {
    pub waiting: &'a VecDeque<Row>,
    pub fresh: Rows<'a>,
}

#[derive(Clone, Copy)]
pub enum SourceRow<'a> {
    Waiting(&'a Row),
    Fresh(BatchRow<'a>, Marks),
}

impl<'a> SourceRows<'a> {
    #[inline]
    pub fn get(self, index: usize) -> SourceRow<'a> {
        match index.checked_sub(self.waiting.len()) {
            Some(index) => SourceRow::Fresh(self.fresh.row(index), self.fresh.marks_of(index)),
            None => SourceRow::Waiting(&self.waiting[index]),
        }
    }
}

impl SourceRow<'_> {
    /// Its marks, but for whether it ties.
    #[inline]
    pub fn marks(self) -> Marks {
        match self {
            Self::Fresh(_, marks) => marks,
            Self::Waiting(row) => Marks {
                shown_twice: row.shown_twice,
                only_flags: row.only_flags,
                ..Marks::default()
            },
        }
    }
}

impl Cells for SourceRow<'_> {
    #[inline(always)]
    fn cell(&self, cell: usize) -> Cow<'_, Value> {
        match self {
            Self::Waiting(row) => row.cell(cell),
            Self::Fresh(row, _) => row.cell(cell),
        }
    }
}
