//! Reads the pending table, in which the triggers note each change of the source.

mod cancel;
mod pages;

pub use pages::Pages;

use super::store::{Progress, Store};
use super::sweeping;
use crate::base::sql::Conditions;
use crate::base::time::{EARLIEST, LATEST};
use crate::define::PASSES;
use crate::host::{CHANGE, TAG, change};
use crate::model::{Fault, Row};
use crate::scan::Query;
use crate::{Result, Value};
use cancel::Cancelled;

/// One pending row, read.
pub struct Change<'r> {
    /// One of [`crate::host::change`].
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
#[derive(Clone, Copy, Debug)]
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

/// The rows that wait for a refresh.
#[derive(Clone)]
pub struct Pending<'a> {
    store: Store<'a>,
    progress: &'a Progress,
    /// The kinds of change among them.
    pub kinds: Vec<i64>,
    pub pages: Pages,
    cancelled: Cancelled,
    /// The condition on the rows that count, unless all do.
    only: Option<String>,
}

impl<'a> Pending<'a> {
    pub fn open(store: Store<'a>, progress: &'a Progress) -> Result<Self> {
        let (pages, mut kinds) = (Pages::find(store, &progress.bookmark)?, Vec::new());
        for conditions in pages.each(store.host) {
            let pending = store.tables.pending();
            let query = format!("SELECT DISTINCT {CHANGE} FROM {pending}{conditions}");
            let rows = store.host.rows(&query, &conditions.parameters)?;
            kinds.extend(rows.iter().map(|row| integer(&row[0])));
        }
        Ok(Self {
            store,
            progress,
            kinds,
            pages,
            cancelled: Cancelled::default(),
            only: None,
        })
    }

    /// Those of the rows that meet a condition. The kinds stay those of all.
    pub fn only(self, condition: String) -> Self {
        let only = Some(condition);
        Self { only, ..self }
    }

    /// Whether there are any, at less cost than that of opening them.
    pub fn exist(store: Store, progress: &Progress) -> Result<bool> {
        let pages = Pages::find(store, &progress.bookmark)?.each(store.host);
        pages.first().map_or(Ok(false), |conditions| {
            let any = format!("SELECT 1 FROM {}{conditions}", store.tables.pending());
            Ok(!store.host.value(&any, &conditions.parameters)?.is_null())
        })
    }

    /// Whether the source is to be read instead, as they do not tell all or are a [`sweeping`] update.
    pub fn call_for_source(&self) -> Result<bool> {
        let Store { host, tables, .. } = self.store;
        if self.kinds.contains(&change::RESET) || !self.kinds.contains(&change::BEFORE_UPDATE) {
            return Ok(self.kinds.contains(&change::RESET));
        }
        let (all, count) = (self.pages.all(host), host.builtin("count"));
        let count = format!("SELECT {count}(*) FROM {}{all}", tables.pending());
        let updates = integer(&host.value(&count, &all.parameters)?) as u64 / 2;
        if updates < sweeping::FEWEST_ROWS {
            return Ok(false);
        }
        let beyond = format!("SELECT 1 FROM {} LIMIT 1 OFFSET $1", tables.source());
        let rows = Value::Int((updates * sweeping::SHARE) as i64);
        Ok(host.value(&beyond, &[rows])?.is_null())
    }

    /// From now on, passes over each row that came and went again.
    pub fn cancel_pairs(&mut self) -> Result<()> {
        if self.kinds.iter().any(|kind| *kind < 0) && self.kinds.iter().any(|kind| *kind > 0) {
            let Store { host, tables, .. } = self.store;
            self.cancelled = Cancelled::find(host, tables, &self.pages, self.only.as_deref())?;
        }
        Ok(())
    }

    /// Whether a cancelled pair may have been half applied, by a refresh that read ahead of the triggers.
    pub fn may_hide_a_change(&self) -> bool {
        self.progress.has_read_ahead && self.cancelled.is_any()
    }

    /// The conditions that a row of the pending table itself is not cancelled.
    pub fn uncancelled(&self) -> Conditions {
        let mut conditions = self.pages.all(self.store.host);
        if let Some(exclusion) = self.exclusion(&mut conditions) {
            conditions.add(exclusion);
        }
        conditions
    }

    fn exclusion(&self, conditions: &mut Conditions) -> Option<String> {
        let uncancelled = self.cancelled.exclusion(self.store.host, conditions);
        (self.only.clone().into_iter().chain(uncancelled)).reduce(|a, b| format!("{a} AND {b}"))
    }

    /// Gives the rows that pass the config's filter and whose kind compares so with another, for as
    /// long as `take` says to go on. `see_stored` has each before it is read. Gives the last arrival.
    pub fn each(
        &self,
        (sign, kind): (&str, i64),
        mut see_stored: impl FnMut(&Row),
        mut take: impl FnMut(Change) -> Result<bool>,
    ) -> Result<Arrival> {
        let (mut last, mut goes_on) = (self.last_arrival(), true);
        for pages in self.pages.each(self.store.host) {
            (self.query_on(pages, sign, kind)).each_stored(&own_columns(), |row| {
                see_stored(row);
                goes_on = take(self.read(row, &mut last))?;
                Ok(goes_on)
            })?;
            if !goes_on {
                break;
            }
        }
        Ok(last)
    }

    /// Gives each row that came, with the values that [`crate::scan::Record::new`] takes.
    pub fn each_with_record(
        &self,
        mut take: impl FnMut(Change, &[Value]) -> Result<()>,
    ) -> Result<()> {
        let mut last = self.last_arrival();
        (self.query(">", 0)).each_with_record(&own_columns(), |row, record| {
            take(self.read(row, &mut last), record)
        })
    }

    /// The rows that pass the filter, are not cancelled, and whose kind compares so with another.
    pub fn query(&self, sign: &str, kind: i64) -> Query<'_> {
        self.query_on(self.pages.all(self.store.host), sign, kind)
    }

    fn query_on(&self, pages: Conditions, sign: &str, kind: i64) -> Query<'_> {
        let Store {
            host, plan, tables, ..
        } = self.store;
        let mut query = Query::all(host, plan, self.store.reader, tables.changed.clone());
        query.conditions = pages;
        let uncancelled = self.exclusion(&mut query.conditions);
        // The filter may fail on a row that has been mended, so it must not come first.
        let has_filter = plan.config.filter.is_some() && !plan.definition.is_outdated();
        match (uncancelled, has_filter) {
            (Some(kept), true) => {
                (query.conditions).add(format!("CASE WHEN {kept} THEN {PASSES} END"))
            }
            (Some(kept), false) => query.conditions.add(kept),
            (None, true) => query.conditions.add(PASSES.into()),
            (None, false) => {}
        }
        query.conditions.add(host.compare(CHANGE, sign, kind));
        if plan.time.is_none() {
            query.order = format!(" ORDER BY {TAG}, {}", host.row_id());
        }
        query
    }

    fn last_arrival(&self) -> Arrival {
        Arrival {
            time: self.progress.seen,
            number: self.progress.arrivals,
        }
    }

    fn read<'r>(&self, row: &'r mut Row, last: &mut Arrival) -> Change<'r> {
        let (plan, at) = (self.store.plan, self.store.plan.cells.len());
        let (kind, tag) = (integer(&row.cells[at]), integer(&row.cells[at + 1]));
        if plan.time.is_none() {
            let stamp = tag.clamp(EARLIEST, LATEST);
            last.time = stamp.max(self.progress.watermark).max(last.time);
            last.number += 1;
            row.time = last.time;
            row.cells[plan.order[0]] = last.number.into();
        }
        let fault = self.store.reader.read(plan, row).err();
        Change {
            kind,
            tag,
            row,
            fault,
        }
    }
}

/// The columns that follow the cells of a pending row.
fn own_columns() -> [String; 2] {
    [CHANGE.into(), TAG.into()]
}
