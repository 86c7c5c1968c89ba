//! What a stream remembers of the rows that its lateness has made final, to tell later whether the
//! source still has them. Its size is bounded.
//!
//! A count shows any loss that no backfill has made up for. The witnesses show most of the others.

use super::progress::read_count;
use crate::Result;
use crate::base::codec::{Reader, Writer};
use crate::engine::read_time;

const MOST_STRETCHES: usize = 32;
const MOST_WITNESSES: usize = 64;

/// The rows from the end of the stretch before, or from the frozen time.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub until: i64,
    pub rows: i64,
}

#[derive(Clone, Debug, Default)]
pub struct RowCounts {
    /// In order.
    pub stretches: Vec<Stretch>,
    /// Some times at which there was a row, in order. The earliest is among them.
    pub witnesses: Vec<i64>,
}

impl RowCounts {
    /// Notes a time at which there is a row. [`RowCounts::add`] follows the last.
    pub fn witness(&mut self, time: i64) {
        self.witnesses.push(time);
        if self.witnesses.len() > 64 * MOST_WITNESSES {
            self.thin_witnesses(16 * MOST_WITNESSES);
        }
    }

    pub fn add(&mut self, stretch: Stretch) {
        self.thin_witnesses(MOST_WITNESSES);
        let stretches = &mut self.stretches;
        stretches.push(stretch);
        let pair = |at: &usize| stretches[*at - 1].rows + stretches[*at].rows;
        if stretches.len() > MOST_STRETCHES
            && let Some(at) = (1..stretches.len()).min_by_key(pair)
        {
            stretches[at].rows = pair(&at);
            stretches.remove(at - 1);
        }
    }

    fn thin_witnesses(&mut self, most: usize) {
        self.witnesses.sort_unstable();
        self.witnesses.dedup();
        let step = self.witnesses.len().div_ceil(most).max(1);
        self.witnesses = self.witnesses.iter().copied().step_by(step).collect();
    }

    /// The place of the stretch that holds a time.
    pub fn place_of(&self, time: i64) -> usize {
        (self.stretches).partition_point(|stretch| stretch.until <= time)
    }

    /// Forgets the rows before a time. The source has `rows_left` from there to the end of its stretch.
    pub fn forget_before(&mut self, time: i64, rows_left: i64) {
        self.stretches.drain(..self.place_of(time));
        if let Some(first) = self.stretches.first_mut() {
            first.rows = first.rows.min(rows_left);
        }
        self.witnesses.retain(|witness| *witness >= time);
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.length(self.stretches.len());
        for stretch in &self.stretches {
            writer.signed(stretch.until);
            writer.signed(stretch.rows);
        }
        writer.length(self.witnesses.len());
        self.witnesses.iter().for_each(|time| writer.signed(*time));
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        let stretch = |reader: &mut Reader| {
            let (until, rows) = (read_time(reader)?, read_count(reader)?);
            Ok(Stretch { until, rows })
        };
        Ok(Self {
            stretches: reader.list(stretch)?,
            witnesses: reader.list(read_time)?,
        })
    }
}
