//! The batches that the signal stage fills, cell by cell: its timeline and its lanes.

use std::rc::Rc;

use super::Batch;
use crate::Value;
use crate::config::BEFORE_ALL;

/// The lanes beside a timeline. An entry goes with the first row of its time.
#[derive(Clone)]
pub(super) struct Lanes {
    pub batches: Rc<Vec<Batch>>,
    /// The entries before this time go with rows that this timeline was copied without.
    pub since: i64,
}

impl Batch {
    /// Empties it, and gives it so many columns.
    pub fn reset(&mut self, width: usize) {
        self.clear();
        self.columns.resize_with(width, Default::default);
    }

    pub fn len(&self) -> usize {
        self.times.len()
    }

    /// Adds a cell to a row that has been begun.
    #[inline(always)]
    pub fn put(&mut self, column: usize, value: &Value) {
        self.columns[column].push(value);
    }

    /// Lends it as a timeline with these lanes.
    pub fn with_lanes<T>(&mut self, lanes: &mut Vec<Self>, body: impl FnOnce(&Self) -> T) -> T {
        self.lanes = Some(Box::new(Lanes {
            batches: Rc::new(std::mem::take(lanes)),
            since: BEFORE_ALL,
        }));
        let result = body(self);
        let lent = self
            .lanes
            .take()
            .and_then(|lanes| Rc::into_inner(lanes.batches));
        *lanes = lent.unwrap_or_default();
        result
    }
}
