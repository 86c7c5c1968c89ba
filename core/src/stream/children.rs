//! Follows the tables below a source: its partitions, its chunks, or the tables that inherit from it.
//!
//! No trigger fires when one of them is attached, detached, dropped or truncated. So a stream remembers
//! each one's state in the catalog, and the times of the rows that it has taken from it. If that state
//! changes, only those times and the times of its present rows are computed again. The times are
//! those of real rows and not the declared bounds, so it does not matter how the source is divided.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Stream;
use super::capture::{Pages, integer};
use super::compute::{ALL_TIMES, Missed};
use super::store::children::{Children, Known};
use super::store::{Digest, digest};
use crate::base::sql::{self, quote};
use crate::config::OnError;
use crate::host::{CHANGE, Child, Seen, change};
use crate::{Result, Value};

type Times = Option<Range<i64>>;

/// The children as they are, set against what the last refresh saw.
#[derive(Default)]
pub(super) struct Inventory {
    /// What is to be remembered once the pending rows have been applied.
    pub children: Children,
    pub missed: Missed,
    /// Whether any is new, gone or no longer the same.
    pub has_changed: bool,
    pub has_lost_any: bool,
    pub lacks_triggers: bool,
}

fn hull(a: Times, b: Times) -> Times {
    (a.into_iter().chain(b)).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

impl Stream<'_> {
    /// The children as they are, for a stream that is about to read them all.
    pub(super) fn list_children(&self) -> Result<Children> {
        let listed = self.listed_children()?.unwrap_or_default();
        let (mut states, mut children) = (self.settled_states(&listed)?, Children::new());
        for child in listed {
            let (state, times) = (states.remove(&child.id), self.times_in(child.id)?);
            children.insert(child.id, Known { state, times });
        }
        Ok(children)
    }

    /// Finds what the triggers have missed of the children. Nothing is written.
    pub(super) fn take_inventory(&self) -> Result<Inventory> {
        let mut before = self.progress.baseline.children.clone();
        let Some(listed) = self
            .listed_children()?
            .or(Some(Vec::new()).filter(|_| !before.is_empty()))
        else {
            return Ok(Inventory::default());
        };
        let (mut found, mut changed) = (Inventory::default(), Vec::new());
        for child in listed {
            let state = child.state.as_deref().map(digest);
            match before.remove(&child.id) {
                Some(known) if state.is_some() && known.state == state => {
                    found.children.insert(child.id, known);
                }
                known => changed.push((child, known.unwrap_or_default().times)),
            }
        }
        let (mut doubted, (pending, has_reset)) = (BTreeSet::new(), self.pending_times()?);
        // A reset stands for rows that were not copied, whose times may be new.
        for (id, known) in found.children.iter_mut().filter(|_| has_reset) {
            known.times = hull(known.times.take(), self.times_in(*id)?);
        }
        for (id, times) in pending {
            match found.children.get_mut(&id) {
                Some(known) => known.times = hull(known.times.take(), times),
                // It has changed or gone, or come and gone since the last refresh.
                None => drop(doubted.insert(id)),
            }
        }
        found.has_changed = !(changed.is_empty() && doubted.is_empty() && before.is_empty());
        if !found.has_changed {
            return Ok(found);
        }
        found.has_lost_any = !before.is_empty();
        let mut dropped: Vec<_> = before.into_values().filter_map(|gone| gone.times).collect();
        let mut stretches = dropped.clone();
        let (changed, earlier): (Vec<_>, Vec<_>) = changed.into_iter().unzip();
        let mut states = self.settled_states(&changed)?;
        for (child, earlier) in changed.iter().zip(earlier) {
            let stops = self.plan.config.on_record_error == OnError::Stop;
            let (state, times) = (states.remove(&child.id), self.times_in(child.id)?);
            let is_untimed =
                stops && times != Some(ALL_TIMES) && self.has_row_without_time(child.id)?;
            stretches.extend(is_untimed.then_some(ALL_TIMES));
            stretches.extend(earlier.iter().chain(&times).cloned());
            match (child.is_leaving, &times) {
                (true, _) => dropped.extend(earlier),
                // Rows that have only moved, as when chunks are merged, are not lost.
                (false, Some(now)) if *now != ALL_TIMES => {
                    dropped.retain(|was| was.start < now.start || was.end > now.end);
                }
                _ => {}
            }
            found.lacks_triggers |= !child.has_trigger;
            found.children.insert(child.id, Known { state, times });
        }
        self.host.check_reading(&self.tables.triggers)?;
        let all = (found.children.values()).fold(None, |all, known| hull(all, known.times.clone()));
        found.missed = Missed::in_stretches(stretches, dropped, all, self.progress.horizon);
        found.missed.rows = (!doubted.is_empty()).then(|| {
            let (child, is_among) = (self.host.child_of_row(), self.host.builtin("IN"));
            format!(
                "coalesce({child} {is_among} (ARRAY[{}]), false)",
                sql::list(doubted)
            )
        });
        Ok(found)
    }

    /// A query reads a child that was attached after the snapshot was pinned. The next refresh must
    /// know of its rows, even if it has gone by then.
    pub(super) fn add_latecomers(&self, children: &mut Children) -> Result<()> {
        for child in self.listed_children()?.unwrap_or_default() {
            if let Entry::Vacant(place) = children.entry(child.id) {
                let times = self.times_in(child.id)?;
                place.insert(Known { state: None, times });
            }
        }
        Ok(())
    }

    fn listed_children(&self) -> Result<Option<Vec<Child>>> {
        match self.plan.time {
            Some(_) => self.host.children(&self.tables.triggers, Seen::Latest),
            None => Ok(None),
        }
    }

    /// The states of those children that were the same when the snapshot was pinned. Of any other, the
    /// snapshot may hide rows that no trigger copied.
    fn settled_states(&self, latest: &[Child]) -> Result<BTreeMap<i64, Digest>> {
        let latest = (latest.iter()).filter_map(|child| Some((child.id, child.state.as_deref()?)));
        let latest: BTreeMap<_, _> = latest.collect();
        if latest.is_empty() {
            return Ok(BTreeMap::new());
        }
        let pinned = self.host.children(&self.tables.triggers, Seen::Pinned)?;
        let settled = pinned.into_iter().flatten().filter_map(|child| {
            let state = child
                .state
                .filter(|state| latest.get(&child.id) == Some(&&**state))?;
            Some((child.id, digest(&state)))
        });
        Ok(settled.collect())
    }

    /// The source's column of times, if its least and greatest value bound them all.
    fn ordered_time(&self) -> Option<String> {
        let time = self.plan.time_input()?;
        let is_ordered = time.in_source
            && time.missing.is_empty()
            && self.plan.config.times.keeps_order_of(time.stored);
        is_ordered.then(|| quote(&time.column.name))
    }

    /// The SQL for the two values that [`Stream::between`] takes.
    fn extremes(&self) -> String {
        match self.ordered_time() {
            Some(time) => {
                sql::list(["min", "max"].map(|f| format!("{}({time})", self.host.builtin(f))))
            }
            None => "true, true".into(),
        }
    }

    fn between(&self, extremes: &[Value]) -> Times {
        let read = |value| self.plan.config.times.read(value).ok().flatten();
        match (read(&extremes[0]), read(&extremes[1])) {
            (Some(first), Some(last)) => Some(first.instant..last.instant + 1),
            _ if extremes[0].is_null() => None,
            _ => Some(ALL_TIMES),
        }
    }

    /// The times of the rows that a child holds.
    fn times_in(&self, id: i64) -> Result<Times> {
        let Some(table) = self.host.open_child(id)? else {
            return Ok(Some(ALL_TIMES));
        };
        let query = format!("SELECT {} FROM {table} LIMIT 1", self.extremes());
        let rows = self.host.rows(&query, &[])?;
        Ok(rows.first().and_then(|row| self.between(row)))
    }

    /// No range of times has such a row, so only a reading of all rows would stop at it.
    fn has_row_without_time(&self, id: i64) -> Result<bool> {
        let (Some(table), Some(time)) = (self.host.open_child(id)?, self.ordered_time()) else {
            return Ok(false);
        };
        let query = format!("SELECT 1 FROM {table} WHERE {time} IS NULL LIMIT 1");
        Ok(!self.host.value(&query, &[])?.is_null())
    }

    /// The children that the pending rows are from, each with the times of those, and whether there is
    /// a [`change::RESET`].
    fn pending_times(&self) -> Result<(Vec<(i64, Times)>, bool)> {
        let (store, child, mut rows) = (self.store(), self.host.child_of_row(), Vec::new());
        let (extremes, pending) = (self.extremes(), self.tables.pending());
        let is_reset = self.host.compare(CHANGE, "=", change::RESET);
        for pages in Pages::find(store, &self.progress.bookmark)?.each(store.host) {
            let query = format!(
                "SELECT {child}, {is_reset}, {extremes} FROM {pending}{pages} GROUP BY 1, 2"
            );
            rows.extend(self.host.rows(&query, &pages.parameters)?);
        }
        let each = (rows.iter()).map(|row| (integer(&row[0]), self.between(&row[2..])));
        let has_reset = rows.iter().any(|row| row[1] == Value::Bool(true));
        Ok((each.filter(|(id, _)| *id != 0).collect(), has_reset))
    }
}
