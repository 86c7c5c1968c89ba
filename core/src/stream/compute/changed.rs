//! The times at which a partition's past has changed.

use std::ops::RangeInclusive;

use crate::base::ranges::covering;

/// Beyond so many ranges, the closest are joined.
const MOST_RANGES: usize = 4096;

#[derive(Default)]
pub struct Changed(Vec<RangeInclusive<i64>>);

impl Changed {
    pub fn add(&mut self, time: i64) {
        self.add_range(time..=time);
    }

    pub fn add_range(&mut self, range: RangeInclusive<i64>) {
        if self.0.last() != Some(&range) {
            self.0.push(range);
        }
        if self.0.len() >= 2 * MOST_RANGES {
            self.0 = self.ranges();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In order, and apart from each other.
    pub fn ranges(&self) -> Vec<RangeInclusive<i64>> {
        covering(self.0.clone(), MOST_RANGES)
    }
}
