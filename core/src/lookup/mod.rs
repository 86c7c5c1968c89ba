//! The entries of a config's lookups and calendar, in memory.
//!
//! A reading of a view, or a refresh, reads each table once and *lends* the entries to all that runs
//! meanwhile: the scan, the engine, and the config's SQL, which asks for them through `_wr_lookup`.

mod compare;
mod entries;
mod key;
mod past;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

pub(crate) use entries::{BadEntry, Entries, OPEN, Period};
pub(crate) use key::{Key, spelling};
pub(crate) use past::Past;

use crate::base::time::{Reading, TimeFormat, TimeReader, Zone};
use crate::config::{Config, read_times};
use crate::model::Plan;
use crate::{Error, ErrorKind, Result, Value};

thread_local! {
    static LENT: RefCell<Option<Rc<Lookups>>> = const { RefCell::new(None) };
}

/// Reads the times of entries: as the source's, or else as ISO text.
pub(crate) struct Times([TimeReader; 2]);

impl Times {
    pub fn of(config: &Config) -> Result<Self> {
        let own = read_times(&config.json)?;
        let plain = TimeReader::new(TimeFormat::default(), own.zone(), config.decimal);
        Ok(Self([own, plain]))
    }

    /// The same for times in another zone.
    pub fn in_zone(&self, zone: Zone) -> Self {
        Self(self.0.each_ref().map(|reader| reader.for_zone(zone)))
    }

    pub fn of_source(&self) -> &TimeReader {
        &self.0[0]
    }

    #[inline]
    pub fn read(&self, value: &Value) -> Result<Option<Reading>> {
        let [own, plain] = &self.0;
        own.read(value).or_else(|error| match value.is_number() {
            true => Err(error),
            false => plain.read(value).map_err(|_| error),
        })
    }
}

/// All the tables of a config.
pub struct Lookups {
    /// In the order of the config's.
    pub(crate) tables: Vec<Rc<Entries>>,
    pub(crate) times: Rc<Times>,
    /// For each table that has a past in a stream, that and its history.
    pasts: RefCell<BTreeMap<usize, (Past, Rc<Entries>)>>,
}

/// Puts back what was lent before, also when an engine's error unwinds.
#[must_use]
pub struct Loan(Option<Rc<Lookups>>);

impl Drop for Loan {
    fn drop(&mut self) {
        LENT.set(self.0.take());
    }
}

impl Lookups {
    pub(crate) fn new(tables: Vec<Rc<Entries>>, times: Rc<Times>) -> Rc<Self> {
        let pasts = RefCell::default();
        Rc::new(Self {
            tables,
            times,
            pasts,
        })
    }

    /// A table as it is read between rows.
    #[inline]
    pub(crate) fn history(&self, table: usize) -> Option<Rc<Entries>> {
        let pasts = self.pasts.borrow();
        (pasts
            .get(&table)
            .map(|(_, history)| history)
            .or(self.tables.get(table)))
        .cloned()
    }

    pub(crate) fn past(&self, table: usize) -> Past {
        let pasts = self.pasts.borrow();
        pasts
            .get(&table)
            .map(|(past, _)| past.clone())
            .unwrap_or_default()
    }

    pub(crate) fn set_past(&self, plan: &Plan, table: usize, past: Past) -> Result<()> {
        self.pasts.borrow_mut().remove(&table);
        if !past.is_empty() {
            let history = past.history(
                &plan.config,
                &plan.config.tables[table],
                &self.tables[table],
            )?;
            self.pasts
                .borrow_mut()
                .insert(table, (past, Rc::new(history)));
        }
        Ok(())
    }

    /// See [`Entries::asked`].
    pub(crate) fn asked(&self, table: usize) -> (Vec<u32>, i64) {
        let (mut keys, mut time) = self.tables[table].asked();
        if let Some((_, history)) = self.pasts.borrow().get(&table) {
            let (more, latest) = history.asked();
            keys.extend(more);
            time = time.max(latest);
        }
        (keys, time)
    }

    /// Other entries for the same config.
    pub(crate) fn with_tables(&self, tables: Vec<Rc<Entries>>) -> Rc<Self> {
        Self::new(tables, Rc::clone(&self.times))
    }

    /// Makes these the entries that [`lent`] and `_wr_lookup` find, for as long as the loan lasts.
    pub(crate) fn lend(self: &Rc<Self>) -> Loan {
        Loan(LENT.replace(Some(Rc::clone(self))))
    }
}

pub(crate) fn not_lent() -> Error {
    let message = "a lookup can be read only through its view or stream";
    Error::new(ErrorKind::WrongObject, message)
}

/// The entries of the view or stream that is running.
#[inline]
pub(crate) fn lent() -> Result<Rc<Lookups>> {
    LENT.with_borrow(Clone::clone).ok_or_else(not_lent)
}

impl Plan {
    /// Whether a table is the calendar, or a lookup that changes between rows.
    pub(crate) fn has_history(&self, table: usize) -> bool {
        let mut clocks = self.signals.iter().flat_map(|stage| &stage.clocks);
        self.config.tables[table].lookup.is_none() || clocks.any(|(_, own)| *own == table)
    }

    /// The key that a partition has in one of the tables, if `on` reads only partition fields.
    pub(crate) fn key_in(&self, table: usize, partition: &[Value]) -> Option<Vec<Value>> {
        let places = self.definition.tables.get(table)?.in_partition.iter();
        places.map(|at| partition.get((*at)?).cloned()).collect()
    }
}
