//! The arguments of consecutive rows, as columns.

use std::cell::OnceCell;

use super::summary::Summary;
use super::{Accumulator, Row};
use crate::base::vector::Values;
use crate::{Result, Value};

/// What [`Accumulator::add_batch`] takes: the arguments of one or more rows, in the order of time.
pub struct Inputs<'a> {
    pub(crate) times: &'a [i64],
    pub(crate) columns: &'a [Values<'a>],
    /// Makes a row's last argument, where that is a key. Keys ascend with the times.
    pub(crate) key: Option<&'a dyn Fn(usize) -> Value>,
    /// Shared by all the fields that have the same first argument.
    pub(crate) summary: &'a OnceCell<Option<Summary>>,
}

impl<'a> Inputs<'a> {
    /// Lends one column as a batch, outside a view.
    #[doc(hidden)]
    pub fn lend<T>(times: &[i64], column: Values, body: impl FnOnce(&Inputs) -> T) -> T {
        body(&Inputs {
            times,
            columns: &[column],
            key: None,
            summary: &OnceCell::new(),
        })
    }

    /// How many rows there are.
    #[inline]
    pub fn count(&self) -> usize {
        self.times.len()
    }

    /// Each argument but for a key.
    #[inline]
    pub fn columns(&self) -> &[Values<'a>] {
        self.columns
    }

    /// The summary of the first argument, if it has one.
    #[inline]
    pub(super) fn summary(&self) -> Option<&Summary> {
        (self.summary.get_or_init(|| Summary::of(self.columns[0]))).as_ref()
    }

    /// Adds the rows one by one, and gives how many the accumulator took.
    ///
    /// # Errors
    /// As for [`Accumulator::add`].
    #[inline]
    pub fn add_each(&self, accumulator: &mut impl Accumulator) -> Result<u64> {
        let mut count = 0;
        match (self.columns, self.key) {
            ([only], None) => only.try_for_each(
                #[inline(always)]
                |_, value| add(accumulator, &[value]).map(|taken| count += taken),
            )?,
            _ => {
                for index in 0..self.count() {
                    count += self.add_one(accumulator, index)?;
                }
            }
        }
        Ok(count)
    }

    /// Adds one of the rows, and gives 1 if the accumulator took it.
    #[inline]
    pub(super) fn add_one(&self, accumulator: &mut impl Accumulator, index: usize) -> Result<u64> {
        match (self.columns, self.key) {
            ([value], Some(key)) => add(accumulator, &[&value.get(index), &key(index)]),
            ([a, b], None) => add(accumulator, &[&a.get(index), &b.get(index)]),
            (columns, key) => {
                let values: Vec<_> = columns.iter().map(|column| column.get(index)).collect();
                let key = key.map(|key| key(index));
                let row: Vec<_> = values.iter().map(|value| &**value).chain(&key).collect();
                add(accumulator, &row)
            }
        }
    }
}

#[inline(always)]
fn add(accumulator: &mut impl Accumulator, row: Row) -> Result<u64> {
    match accumulator.takes(row) {
        true => accumulator.add(row).map(|()| 1),
        false => Ok(0),
    }
}
