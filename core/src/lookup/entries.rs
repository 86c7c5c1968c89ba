//! The entries of one lookup or calendar, by key and time.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::key::{Key, KeyIndex};
use crate::base::memory;
use crate::base::time::TimeKind;
use crate::config::{BEFORE_ALL, Config, Table};
use crate::{Error, ErrorKind, Result, Value};

/// The end of an entry that has none.
pub const OPEN: i64 = i64::MAX;

/// A row of the table, read.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// Its key's values, and then its columns'.
    pub cells: &'a [Value],
    pub from: i64,
    pub until: i64,
}

/// A time in which an entry is in force, or a calendar's window.
#[derive(Clone, Copy, Debug)]
pub struct Period {
    pub from: i64,
    pub until: i64,
    /// The latest end of this one and those before it.
    pub reach: i64,
    pub entry: usize,
}

/// A row of the table that is bad.
pub struct BadEntry {
    pub error: Error,
    /// The columns that were read of it, as JSON.
    pub record: Value,
}

/// What has been asked of a table.
#[derive(Default)]
struct Watch {
    found: Vec<Cell<bool>>,
    /// The checksums of the keys that have no entry.
    missed: RefCell<HashSet<u32>>,
}

pub struct Entries {
    key_width: usize,
    width: usize,
    is_timed: bool,
    /// Whether a calendar's windows have no ends of their own.
    lasts_to_next: bool,
    cells: Vec<Value>,
    /// Each entry's key, by its number, and its times. Without times, the two numbers are the same.
    rows: Vec<(usize, Range<i64>)>,
    index: KeyIndex,
    /// For each key, its place in `periods`.
    groups: Vec<Range<usize>>,
    /// By key, then by start. A lookup's do not overlap.
    periods: Vec<Period>,
    /// See [`Entries::edges`]. They are by the checksum of the parts of the key that a partition has.
    edges: OnceCell<HashMap<Option<u32>, Rc<[i64]>>>,
    buffer: RefCell<Vec<u8>>,
    watch: Option<Watch>,
    latest_asked: Cell<i64>,
    pub bad: Vec<BadEntry>,
}

impl Entries {
    /// An empty table with so many columns besides its key. [`Entries::arrange`] follows the last entry.
    pub fn new(table: &Table, columns: usize) -> Self {
        Self {
            is_timed: table.from.is_some(),
            lasts_to_next: table.until.is_none(),
            ..Self::with_times(table.on.len(), table.on.len() + columns)
        }
    }

    /// An empty table with the same cells, in which each entry has a start and an end.
    pub fn without_entries(&self) -> Self {
        Self::with_times(self.key_width, self.width)
    }

    fn with_times(key_width: usize, width: usize) -> Self {
        Self {
            key_width,
            width,
            is_timed: true,
            lasts_to_next: false,
            cells: Vec::new(),
            rows: Vec::new(),
            index: KeyIndex::default(),
            groups: Vec::new(),
            periods: Vec::new(),
            edges: OnceCell::new(),
            buffer: RefCell::default(),
            watch: None,
            latest_asked: Cell::new(BEFORE_ALL),
            bad: Vec::new(),
        }
    }

    /// Takes the cells of an entry. One with a NULL in its key matches nothing, and is left out.
    pub fn push(&mut self, cells: &mut [Value], times: Range<i64>) {
        let Some(key) = Key::of(&cells[..self.key_width], self.buffer.get_mut()) else {
            return;
        };
        memory::push(&mut self.rows, (self.index.number(key), times));
        for cell in cells {
            memory::claim(cell.size());
            memory::push(&mut self.cells, std::mem::take(cell));
        }
    }

    /// Works out when each entry is in force.
    ///
    /// # Errors
    /// If nothing tells two entries of a lookup apart.
    pub fn arrange(&mut self, config: &Config, table: &Table) -> Result<()> {
        memory::claim(self.rows.len() * 4 * size_of::<Period>());
        let is_calendar = table.lookup.is_none();
        let mut order: Vec<_> = (self.rows.iter().enumerate())
            .filter(|(_, (_, times))| is_calendar || !times.is_empty())
            .map(|(entry, (key, times))| (*key, times.start, times.end, entry))
            .collect();
        order.sort_unstable_by(|a, b| {
            let by_columns = || self.columns(a.3).cmp(self.columns(b.3));
            (a.0, a.1, a.2).cmp(&(b.0, b.1, b.2)).then_with(by_columns)
        });
        self.groups = vec![0..0; self.index.len()];
        let mut own = Vec::new();
        for group in order.chunk_by(|a, b| a.0 == b.0) {
            own.clear();
            own.extend(group.iter().map(|&(_, from, until, entry)| Period {
                from,
                until,
                reach: until,
                entry,
            }));
            let first = self.periods.len();
            if is_calendar {
                add_windows(&mut own, self.lasts_to_next, &mut self.periods);
            } else if let Some(pair) = own.windows(2).find(|pair| pair[0].from == pair[1].from) {
                return Err(self.ambiguity(config, table, &pair[0]));
            } else {
                add_timeline(&own, &mut self.periods);
            }
            self.groups[group[0].0] = first..self.periods.len();
        }
        Ok(())
    }

    fn ambiguity(&self, config: &Config, table: &Table, period: &Period) -> Error {
        let key = (table.on.iter().zip(self.key(period.entry)))
            .map(|((column, _), value)| format!("{} = {}", column.text, value.quoted()));
        let from = table.from.iter().map(|column| {
            let time = (period.from != BEFORE_ALL).then_some(period.from);
            let time = time.and_then(|time| config.times.write(time, TimeKind::Text).ok());
            format!("{} = {}", column.text, time.unwrap_or_default().quoted())
        });
        let message = match &key.chain(from).collect::<Vec<_>>()[..] {
            [] => "it has two entries, and there is no \"on\" to tell them apart".to_owned(),
            parts => format!("two entries have {}", parts.join(" and ")),
        };
        let hint = "Delete or change one of them, or tell them apart with \"on\" or \"from\".";
        Error::new(ErrorKind::BadRow, message).with_hint(hint)
    }

    /// How many cells an entry has.
    pub fn width(&self) -> usize {
        self.width
    }

    pub fn is_timed(&self) -> bool {
        self.is_timed
    }

    pub fn iter(&self) -> impl Iterator<Item = Entry<'_>> {
        self.rows.iter().enumerate().map(|(at, (_, times))| Entry {
            cells: &self.cells[at * self.width..][..self.width],
            from: times.start,
            until: times.end,
        })
    }

    pub fn key(&self, entry: usize) -> &[Value] {
        &self.cells[entry * self.width..][..self.key_width]
    }

    #[inline]
    pub fn columns(&self, entry: usize) -> &[Value] {
        &self.cells[entry * self.width + self.key_width..(entry + 1) * self.width]
    }

    /// Where the periods of a key lie among [`Entries::periods`].
    pub fn group(&self, key: &[Value]) -> Range<usize> {
        let found =
            Key::of(key, &mut self.buffer.borrow_mut()).and_then(|key| self.index.find(key));
        found.map_or(0..0, |number| self.groups[number].clone())
    }

    /// The same for each key that has any.
    pub fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        self.groups
            .iter()
            .filter(|group| !group.is_empty())
            .cloned()
    }

    pub fn periods(&self) -> &[Period] {
        &self.periods
    }

    /// The times, in order, at which an entry starts or ends that agrees with a partition. `places`
    /// are those of the key's parts among its fields, and are the same in each call.
    pub fn edges(&self, places: &[Option<usize>], partition: &[Value]) -> Rc<[i64]> {
        let checksum =
            |parts: Vec<Value>| Key::of(&parts, &mut self.buffer.borrow_mut()).map(Key::checksum);
        let all = self.edges.get_or_init(|| {
            memory::claim(self.periods.len() * 4 * size_of::<i64>());
            let mut all = HashMap::<_, Vec<_>>::default();
            for group in self.groups() {
                let periods = &self.periods[group];
                let parts = self.key(periods[0].entry).iter().zip(places);
                let parts = parts.filter_map(|(part, at)| at.map(|_| part.clone()));
                let times = periods
                    .iter()
                    .flat_map(|period| [period.from, period.until]);
                (all.entry(checksum(parts.collect())).or_default())
                    .extend(times.filter(|time| ![BEFORE_ALL, OPEN].contains(time)));
            }
            let in_order = |(key, mut times): (_, Vec<_>)| {
                times.sort_unstable();
                times.dedup();
                (key, times.into())
            };
            all.into_iter().map(in_order).collect()
        });
        let parts = places.iter().flatten().map(|at| partition[*at].clone());
        (all.get(&checksum(parts.collect())).cloned()).unwrap_or_default()
    }

    /// A lookup's columns for a key at a time, and the time at which that next changes.
    pub fn in_force(&self, key: &[Value], time: i64) -> (Option<&[Value]>, i64) {
        let (entry, until) = match Key::of(key, &mut self.buffer.borrow_mut()) {
            Some(key) => self.find(key, time),
            None => (None, OPEN),
        };
        (entry.map(|entry| self.columns(entry)), until)
    }

    /// As [`Entries::in_force`], and gives the entry's number.
    #[inline(always)]
    pub fn find(&self, key: Key, time: i64) -> (Option<usize>, i64) {
        let found = self.index.find(key);
        if let Some(watch) = &self.watch {
            self.latest_asked.set(self.latest_asked.get().max(time));
            match found {
                Some(number) => watch.found[number].set(true),
                None => watch.miss(key),
            }
        }
        match found {
            Some(number) if self.is_timed => at(&self.periods[self.groups[number].clone()], time),
            _ => (found, OPEN),
        }
    }

    /// From now on, notes each key that is looked up.
    pub fn watch(&mut self) {
        self.watch = Some(Watch {
            found: vec![Cell::new(false); self.index.len()],
            ..Watch::default()
        });
    }

    /// The checksums of the keys that have been looked up, and the latest time that any was for.
    pub fn asked(&self) -> (Vec<u32>, i64) {
        let mut checksums = Vec::new();
        if let Some(watch) = &self.watch {
            let found = self.index.iter().filter(|(_, at)| watch.found[*at].get());
            checksums.extend(found.map(|(key, _)| key.checksum()));
            checksums.extend(watch.missed.borrow().iter());
        }
        (checksums, self.latest_asked.get())
    }
}

impl Watch {
    #[inline(never)]
    fn miss(&self, key: Key) {
        if self.missed.borrow_mut().insert(key.checksum()) {
            memory::claim(32);
        }
    }
}

/// The entry that is in force at a time among a key's periods, and until when that is so.
#[inline]
pub fn at(periods: &[Period], time: i64) -> (Option<usize>, i64) {
    match periods.get(periods.partition_point(|period| period.until <= time)) {
        Some(period) if period.from <= time => (Some(period.entry), period.until),
        Some(next) => (None, next.from),
        None => (None, OPEN),
    }
}

/// Adds a key's windows, which are in order.
fn add_windows(own: &mut [Period], last_to_next: bool, periods: &mut Vec<Period>) {
    let mut next = OPEN;
    for same_start in own.chunk_by_mut(|a, b| a.from == b.from).rev() {
        for period in same_start.iter_mut().filter(|_| last_to_next) {
            period.until = next;
        }
        next = same_start[0].from;
    }
    let mut reach = BEFORE_ALL;
    for period in own {
        reach = reach.max(period.until);
        periods.push(Period { reach, ..*period });
    }
}

/// Adds the times in which each of a key's entries is the latest to have started, and has not ended.
fn add_timeline(own: &[Period], periods: &mut Vec<Period>) {
    if let [only] = own {
        return periods.push(*only);
    }
    let mut started = Vec::new();
    for (index, period) in own.iter().enumerate() {
        started.push(period);
        let (mut from, next) = (
            period.from,
            own.get(index + 1).map_or(OPEN, |next| next.from),
        );
        while let Some(latest) = started.last().filter(|_| from < next) {
            let until = latest.until.min(next);
            if until <= from {
                started.pop();
                continue;
            }
            periods.push(Period {
                from,
                until,
                reach: until,
                entry: latest.entry,
            });
            from = until;
        }
    }
}
