//! Reads the pending table, in which the triggers note each change.

use super::Stream;
use crate::base::sql::Conditions;
use crate::host::{CHANGE, TAG};
use crate::model::{Fault, Row};
use crate::scan::Query;
use crate::{Result, Value};

/// One pending row, read.
pub struct Change<'r> {
    /// One of [`change`].
    pub kind: i64,
    pub tag: i64,
    pub row: &'r mut Row,
    pub fault: Option<Fault>,
}

impl Change<'_> {
    pub fn came(&self) -> bool {
        self.kind > 0
    }

    pub fn is_before(&self, horizon: i64) -> bool {
        self.fault.as_ref().is_none_or(|fault| fault.has_time) && self.row.time < horizon
    }

    /// Whether it bears on any window that is not final.
    pub fn counts(&self, horizon: i64) -> bool {
        (self.fault.is_none() || self.row.only_flags) && !self.is_before(horizon)
    }
}

/// The time and number of the last row that arrived, where the config has no time field.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arrival {
    pub time: i64,
    pub number: i64,
}

pub fn integer(value: &Value) -> i64 {
    match value {
        Value::Int(n) => *n,
        _ => 0,
    }
}

/// The columns that follow the cells of a pending row.
pub fn own_columns() -> [String; 2] {
    [CHANGE.into(), TAG.into()]
}

impl Stream<'_> {
    /// The pending rows that pass the config's filter, and whose kind compares so with another.
    pub(super) fn changed_rows(&self, sign: &str, kind: i64) -> Query<'_> {
        let mut query = Query::all(
            self.host,
            &self.plan,
            &self.reader,
            self.tables.changed.clone(),
        );
        query.conditions.add(self.host.compare(CHANGE, sign, kind));
        self.leave_out_cancelled(&mut query.conditions);
        if self.plan.time.is_none() {
            query.order = format!(" ORDER BY {TAG}, {}", self.host.row_id());
        }
        query
    }

    pub(super) fn leave_out_cancelled(&self, conditions: &mut Conditions) {
        if let Some(exclusion) = self.cancelled.borrow().exclusion(self.host, conditions) {
            conditions.add(exclusion);
        }
    }

    /// The last arrival before those that are pending.
    pub(super) fn last_arrival(&self) -> Arrival {
        Arrival {
            time: self.progress.seen,
            number: self.progress.arrivals,
        }
    }

    /// Reads a row of [`Stream::changed_rows`] with its [`own_columns`].
    pub(super) fn read_change<'r>(&self, row: &'r mut Row, last: &mut Arrival) -> Change<'r> {
        let at = self.plan.cells.len();
        let (kind, tag) = (integer(&row.cells[at]), integer(&row.cells[at + 1]));
        if self.plan.time.is_none() {
            let stamp = tag.clamp(crate::base::time::EARLIEST, crate::base::time::LATEST);
            last.time = stamp.max(self.progress.watermark).max(last.time);
            last.number += 1;
            row.time = last.time;
            row.cells[self.plan.order[0]] = last.number.into();
        }
        let fault = self.reader.read(&self.plan, row).err();
        Change {
            kind,
            tag,
            row,
            fault,
        }
    }

    /// Gives the pending rows that came, for as long as `take` says to go on.
    pub(super) fn each_coming(&self, mut take: impl FnMut(Change) -> Result<bool>) -> Result<()> {
        let mut last = self.last_arrival();
        (self.changed_rows(">", 0))
            .each_stored(&own_columns(), |row| take(self.read_change(row, &mut last)))
    }

    /// The kinds of change that are pending.
    pub(super) fn pending_kinds(&self) -> Result<Vec<i64>> {
        let query = format!("SELECT DISTINCT {CHANGE} FROM {}", self.tables.pending());
        let rows = self.host.rows(&query, &[])?;
        Ok(rows.iter().map(|row| integer(&row[0])).collect())
    }
}
