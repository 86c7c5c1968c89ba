//! Fills in the cells of a scan's rows that are looked up.

use std::rc::Rc;

use super::{Stored, StoredRow};
use crate::config::BEFORE_ALL;
use crate::lookup::{self, Entries, Key};
use crate::model::{Plan, Probe};
use crate::{Result, Value};

/// Does the plan's probes, for one scan.
pub(crate) struct Prober {
    /// For each probe, its table and what the present row found there.
    found: Vec<(Rc<Entries>, Found)>,
    bytes: Vec<u8>,
    key: Vec<Value>,
}

#[derive(Clone, Copy)]
enum Found {
    Entry(usize),
    Nothing,
    /// The row has to be made into values first.
    Unknown,
}

/// A row where the database has it, with what it has looked up in the place of its keys.
pub(super) struct Probed<'a, R> {
    plan: &'a Plan,
    prober: &'a Prober,
    row: &'a R,
}

impl Prober {
    /// `None` if the plan has no probes.
    pub fn new(plan: &Plan) -> Result<Option<Self>> {
        if plan.probes.list.is_empty() {
            return Ok(None);
        }
        let lookups = lookup::lent()?;
        let start = |probe: &Probe| (Rc::clone(&lookups.tables[probe.table]), Found::Nothing);
        Ok(Some(Self {
            found: plan.probes.list.iter().map(start).collect(),
            bytes: Vec::new(),
            key: Vec::new(),
        }))
    }

    /// `time` gives the row's, unless that is hard to read.
    #[inline(always)]
    pub(super) fn probe<'a, R: StoredRow>(
        &'a mut self,
        plan: &'a Plan,
        row: &'a R,
        time: impl Fn() -> Option<i64>,
    ) -> Probed<'a, R> {
        for (probe, (entries, found)) in plan.probes.list.iter().zip(&mut self.found) {
            let time = if probe.is_timed {
                time()
            } else {
                Some(BEFORE_ALL)
            };
            *found = match (
                stored_key(probe.key.iter().copied(), row, &mut self.bytes),
                time,
            ) {
                (Some(Some(key)), Some(time)) => Found::of(entries, key, time),
                (Some(None), _) => Found::Nothing,
                _ => Found::Unknown,
            };
        }
        let prober = self;
        Probed { plan, prober, row }
    }

    /// Does the same for a row of values that have not been read yet.
    pub fn fill(&mut self, plan: &Plan, cells: &mut [Value]) {
        for (probe, (entries, found)) in plan.probes.list.iter().zip(&mut self.found) {
            let time = match plan.time.filter(|_| probe.is_timed) {
                Some(cell) => {
                    (plan.config.times.read(&cells[cell]).ok().flatten()).map(|time| time.instant)
                }
                None => Some(BEFORE_ALL),
            };
            self.key.resize(probe.key.len(), Value::Null);
            (self.key.iter_mut().zip(&probe.key)).for_each(|(part, at)| part.set(&cells[*at]));
            *found = (Key::of(&self.key, &mut self.bytes).zip(time))
                .map_or(Found::Nothing, |(key, time)| Found::of(entries, key, time));
        }
        for (cell, origin) in cells.iter_mut().zip(&plan.probes.of_cells) {
            if let Some(origin) = origin {
                cell.set(self.value(*origin).unwrap_or(&Value::Null));
            }
        }
    }

    /// `None` where it is not known.
    #[inline(always)]
    fn value(&self, (probe, column): (usize, usize)) -> Option<&Value> {
        match &self.found[probe] {
            (entries, Found::Entry(entry)) => Some(&entries.columns(*entry)[column]),
            (_, Found::Nothing) => Some(&Value::Null),
            (_, Found::Unknown) => None,
        }
    }
}

impl Found {
    #[inline(always)]
    fn of(entries: &Entries, key: Key, time: i64) -> Self {
        entries.find(key, time).0.map_or(Self::Nothing, Self::Entry)
    }
}

/// The key in some of a row's columns, which may be NULL. `None` if it takes values to tell.
#[inline(always)]
pub(crate) fn stored_key<'a>(
    mut columns: impl ExactSizeIterator<Item = usize>,
    row: &'a impl StoredRow,
    bytes: &'a mut Vec<u8>,
) -> Option<Option<Key<'a>>> {
    if columns.len() == 1 {
        return key_part(row.get(columns.next()?));
    }
    bytes.clear();
    for column in columns {
        let Some(part) = key_part(row.get(column))? else {
            return Some(None);
        };
        part.append_to(bytes);
    }
    Some(Some(Key::Bytes(bytes)))
}

#[inline(always)]
fn key_part(stored: Stored<'_>) -> Option<Option<Key<'_>>> {
    match stored {
        Stored::Int(n) => Some(Some(Key::Int(n))),
        // Only ASCII means the same in every database's encoding.
        Stored::Text(text) if text.is_ascii() => Some(Key::of_text(text)),
        Stored::Null => Some(None),
        _ => None,
    }
}

impl<R: StoredRow> StoredRow for Probed<'_, R> {
    #[inline(always)]
    fn get(&self, column: usize) -> Stored<'_> {
        match self.plan.probes.of_cells[column] {
            Some(origin) => self.prober.value(origin).map_or(Stored::Other, Stored::of),
            None => self.row.get(column),
        }
    }

    #[inline(always)]
    fn prefetch(address: *const i64) {
        R::prefetch(address);
    }
}
