//! The quick way for *quiet* rows: those that are in order, cut no window and hold only numbers.
//!
//! Most rows of a log are such. Each gets a glance where the engine has it, and waits in its
//! partition's lane. Any other row first empties the lane into the open window, a field at a time.

use super::stored_keys::StoredKeys;
use crate::Value;
use crate::aggregate::Scalar;
use crate::config::BEFORE_ALL;
use crate::engine::QuietRows;
use crate::host::Stored;
use crate::plan::{Plan, QuietPlan, Row};
use crate::time::{EARLIEST, LATEST, TimeReader};

/// Beyond these, lanes would cost more in memory than they save in time.
const MOST_LANES: usize = 4096;
const MOST_ROWS_IN_A_LANE: usize = 128;

struct Lane {
    /// The time of the partition's latest row, and that before which rows are quiet.
    latest: i64,
    until: i64,
    rows: Vec<Scalar>,
}

pub struct Lanes<'a> {
    plan: &'a Plan,
    quiet: &'a QuietPlan,
    numbers: StoredKeys,
    lanes: Vec<Lane>,
}

#[inline]
fn instant(times: &TimeReader, stored: Stored) -> Option<i64> {
    if let Stored::Instant(micros @ EARLIEST..=LATEST) = stored {
        return Some(micros);
    }
    let read = |value| times.read(&std::mem::ManuallyDrop::new(value));
    let reading = match stored {
        Stored::Text(text) => times.read_bytes(text),
        Stored::Timestamp(micros) => read(Value::Timestamp(micros)),
        Stored::Int(n) => read(Value::Int(n)),
        Stored::Float(x) => read(Value::Float(x)),
        _ => return None,
    };
    (reading.ok()?)
        .filter(|reading| !reading.shown_twice)
        .map(|reading| reading.instant)
}

impl<'a> Lanes<'a> {
    /// `None` if the plan has no quiet rows.
    pub fn new(plan: &'a Plan) -> Option<Self> {
        Some(Self {
            plan,
            quiet: plan.quiet.as_ref()?,
            numbers: StoredKeys::new(),
            lanes: Vec::new(),
        })
    }

    /// Takes a row if it is quiet, and gives its time.
    #[inline]
    pub fn glance(&mut self, row: &[Stored]) -> Option<i64> {
        let quiet = self.quiet;
        let number = self.numbers.find(&self.plan.partition, row)?;
        let flag = quiet.flag.map_or(Stored::Null, |cell| row[cell]);
        if !matches!(flag, Stored::Null | Stored::Int(0) | Stored::Bool(false)) {
            return None;
        }
        let (lane, time) = (
            &mut self.lanes[number as usize],
            instant(&self.plan.config.times, row[quiet.time])?,
        );
        let start = lane.rows.len();
        if time <= lane.latest || time >= lane.until || start >= MOST_ROWS_IN_A_LANE * quiet.width()
        {
            return None;
        }
        for (cell, is_float) in &quiet.numbers {
            match row[*cell] {
                Stored::Float(x) => lane.rows.push(Scalar::Float(x)),
                Stored::Int(n) if !is_float => lane.rows.push(Scalar::Int(n)),
                _ => {
                    lane.rows.truncate(start);
                    return None;
                }
            }
        }
        lane.rows.push(Scalar::Instant(time));
        lane.latest = time;
        Some(time)
    }

    /// Gives the rows that wait in a partition's lane. If the next row may tie with the last of
    /// them, that one comes apart, as an ordinary row.
    #[inline]
    pub fn waiting(
        &mut self,
        number: usize,
        next_time: i64,
    ) -> Option<(QuietRows<'_>, Option<Row>)> {
        let lane = self
            .lanes
            .get(number)
            .filter(|lane| !lane.rows.is_empty())?;
        let (mut rows, width) = (&lane.rows[..], self.quiet.width());
        let mut apart = None;
        if next_time <= lane.latest {
            let last;
            (rows, last) = rows.split_at(rows.len() - width);
            apart = Some(self.plan.row_from_quiet(last, lane.latest));
        }
        Some((
            QuietRows {
                scalars: rows,
                width,
            },
            apart,
        ))
    }

    /// Empties a partition's lane after the ordinary row that was last glanced at.
    #[inline]
    pub fn reopen(&mut self, number: usize, latest: i64, until: i64) {
        if number == self.lanes.len() && number < MOST_LANES {
            let (until, rows) = (BEFORE_ALL, Vec::new());
            self.lanes.push(Lane {
                latest,
                until,
                rows,
            });
        }
        let Some(lane) = self.lanes.get_mut(number) else {
            return;
        };
        (lane.latest, lane.until) = (latest, until);
        lane.rows.clear();
        self.numbers.learn(number as u32);
    }
}
