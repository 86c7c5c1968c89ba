//! The entries of a config's lookups and calendar, in memory.
//!
//! A reading of a view, or a refresh, reads each table once and *lends* the entries to all that runs
//! meanwhile: the scan, the engine, and the config's SQL, which asks for them through `_wr_lookup`.

mod compare;
mod entries;
mod key;

use std::cell::RefCell;
use std::rc::Rc;

pub(crate) use entries::{BadEntry, Entries, OPEN, Period};
pub(crate) use key::{Key, spelling};

use crate::base::time::{Reading, TimeFormat, TimeReader};
use crate::config::{BEFORE_ALL, Config, read_times};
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
    times: Rc<Times>,
    arguments: RefCell<Vec<Value>>,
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
        Rc::new(Self {
            tables,
            times,
            arguments: RefCell::default(),
        })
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

fn not_lent() -> Error {
    let message = "a lookup can be read only through its view or stream";
    Error::new(ErrorKind::WrongObject, message)
}

/// The entries of the view or stream that is running.
pub(crate) fn lent() -> Result<Rc<Lookups>> {
    LENT.with_borrow(Clone::clone).ok_or_else(not_lent)
}

impl Plan {
    /// The key that a partition has in one of the tables, if `on` reads only partition fields.
    pub(crate) fn key_in(&self, table: usize, partition: &[Value]) -> Option<Vec<Value>> {
        let places = self.definition.tables.get(table)?.in_partition.iter();
        places.map(|at| partition.get((*at)?).cloned()).collect()
    }
}

/// `_wr_lookup(lookup, column, sample, time, key…)`, with `count` arguments that `read` gives. The
/// result goes to `give`. A time that cannot be read finds nothing, and makes its row a bad one.
///
/// # Errors
/// Outside a view or stream that has such a lookup.
#[inline]
pub fn look_up<R>(
    count: usize,
    mut read: impl FnMut(usize, &mut Value) -> Result<()>,
    give: impl FnOnce(&Value) -> Result<R>,
) -> Result<R> {
    const SAMPLE: usize = 2;
    let lookups = lent()?;
    let mut arguments = lookups.arguments.take();
    arguments.resize(count, Value::Null);
    for (index, argument) in arguments.iter_mut().enumerate() {
        if index != SAMPLE {
            read(index, argument)?;
        }
    }
    let [Value::Int(table), Value::Int(column), _, time, key @ ..] = &arguments[..] else {
        return Err(not_lent());
    };
    let entries = (lookups.tables.get(*table as usize)).ok_or_else(not_lent)?;
    let time = match entries.is_timed() {
        true => (lookups.times.read(time).ok().flatten()).map(|time| time.instant),
        false => Some(BEFORE_ALL),
    };
    let columns = time.and_then(|time| entries.in_force(key, time).0);
    let value = columns.and_then(|columns| columns.get(*column as usize));
    let result = give(value.unwrap_or(&Value::Null));
    lookups.arguments.replace(arguments);
    result
}
