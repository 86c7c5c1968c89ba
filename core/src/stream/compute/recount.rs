//! Sets the source's rows from before the horizon against the row counts.

use std::ops::Range;

use super::Computation;
use crate::Result;
use crate::base::sql::quote;
use crate::config::BEFORE_ALL;
use crate::model::Row;
use crate::scan::Take;
use crate::stream::store::{RowCounts, Store};

/// What the source has of some of the counted stretches.
pub struct Recount {
    /// The times of those that have lost rows, in order.
    pub losses: Vec<Range<i64>>,
    /// The latest of the witnesses that are missing.
    pub last_missing: i64,
    /// Whether it has rows besides, which came too late.
    pub has_more: bool,
    /// Of the stretch that holds the time that was asked for: its first row, and its rows from that time on.
    pub first_row: Option<i64>,
    pub rows_left: i64,
}

impl Computation<'_> {
    /// Gives the source's rows of some times, whatever the horizon. A bad row among them stops nothing.
    pub(super) fn feed_final_rows(&self, times: Range<i64>, take: Take) -> Result<()> {
        let (Store { host, plan, .. }, mut query) = (self.store, self.source_rows());
        if let Some(time) = plan.time_input() {
            let column = quote(&time.selected);
            (self.spelling.get()).bound_time(host, plan, &column, &times, &mut query.conditions);
        }
        let within = &mut |key: &[u8], row: &mut Row| match times.contains(&row.time) {
            true => take.take(key, row),
            false => Ok(true),
        };
        query.feed(i64::MAX, None, within).map(drop)
    }

    /// Counts the rows of the stretches that start before a time.
    pub fn recount(&self, time: i64) -> Result<Recount> {
        let (none, frozen) = (RowCounts::default(), self.before.frozen);
        let row_counts = self.before.row_counts.as_ref().unwrap_or(&none);
        let stretches = &row_counts.stretches[..row_counts
            .stretches
            .len()
            .min(row_counts.place_of(time - 1) + 1)];
        let (end, cut) = (
            stretches.last().map_or(frozen, |last| last.until),
            row_counts.place_of(time),
        );
        let (mut rows, mut is_seen) = (
            vec![0; stretches.len()],
            vec![false; row_counts.witnesses.len()],
        );
        let (mut first_row, mut rows_left) = (None::<i64>, 0);
        if frozen < end {
            let _loan = self.store.lend_tables()?;
            self.feed_final_rows(frozen..end, &mut |_: &[u8], row: &mut Row| {
                let place = row_counts.place_of(row.time);
                rows[place] += 1;
                if let Ok(witness) = row_counts.witnesses.binary_search(&row.time) {
                    is_seen[witness] = true;
                }
                if place == cut {
                    first_row = Some(first_row.map_or(row.time, |first| first.min(row.time)));
                    rows_left += i64::from(row.time >= time);
                }
                Ok(true)
            })?;
        }
        let (mut losses, mut from, mut has_more) = (Vec::new(), frozen, false);
        for (stretch, rows) in stretches.iter().zip(rows) {
            let times = std::mem::replace(&mut from, stretch.until)..stretch.until;
            let mut witnesses = row_counts.witnesses.iter().zip(&is_seen);
            has_more |= rows > stretch.rows;
            if rows < stretch.rows
                || witnesses.any(|(time, is_seen)| !is_seen && times.contains(time))
            {
                losses.push(times);
            }
        }
        let witnesses = row_counts.witnesses.iter().zip(is_seen);
        let missing = witnesses.filter(|(time, is_seen)| !is_seen && **time < end);
        Ok(Recount {
            losses,
            last_missing: missing.map(|(time, _)| *time).max().unwrap_or(BEFORE_ALL),
            has_more,
            first_row,
            // A stretch that starts just at that time has not been read, and keeps its count.
            rows_left: if cut < stretches.len() {
                rows_left
            } else {
                i64::MAX
            },
        })
    }
}
