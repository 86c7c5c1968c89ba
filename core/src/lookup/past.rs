//! What a table said of the times before a stream's horizon, where it has been edited since.
//!
//! A partition goes on from its last row before the horizon, and reads clocks and calendars between its
//! rows. It reads them in the table's *history*: the past up to each edit's horizon, and the table from there.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashSet;

use super::Entries;
use crate::base::codec::{Reader, Writer, damaged};
use crate::config::{Config, Table};
use crate::{Result, Value};

/// An entry's columns, and when it is in force.
type Version = (Vec<Value>, Range<i64>);

/// The past of one key.
#[derive(Clone)]
struct Kept {
    /// The horizon at its latest edit. The versions end by then.
    until: i64,
    versions: Vec<Version>,
}

#[derive(Clone, Default)]
pub struct Past(BTreeMap<Vec<Value>, Kept>);

fn versions(entries: &Entries, group: Range<usize>) -> impl Iterator<Item = Version> {
    let periods = entries.periods()[group].iter();
    periods.map(|period| {
        (
            entries.columns(period.entry).to_vec(),
            period.from..period.until,
        )
    })
}

impl Kept {
    /// These versions, and then those of the table. A calendar's windows stay whole.
    fn followed_by(&self, table: &Table, later: impl Iterator<Item = Version>) -> Vec<Version> {
        let mut all = self.versions.clone();
        for (columns, mut times) in later.filter(|(_, times)| times.end > self.until) {
            if table.lookup.is_some() && times.start < self.until {
                let same = all.pop_if(|last| last.0 == columns && last.1.end == self.until);
                times.start = same.map_or(self.until, |(_, times)| times.start);
            }
            all.push((columns, times));
        }
        all
    }

    fn cut_at(&mut self, table: &Table, time: i64) {
        self.until = self.until.min(time);
        self.versions.retain_mut(|(_, times)| match table.lookup {
            Some(_) => {
                times.end = times.end.min(time);
                !times.is_empty()
            }
            None => times.end <= time,
        });
    }
}

impl Past {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Keeps what a key has meant before the horizon, as it changes from `old` to `now`.
    pub fn keep(&mut self, table: &Table, key: &[Value], [old, now]: [&Entries; 2], horizon: i64) {
        let were = versions(old, old.group(key));
        let mut all = match self.0.get(key) {
            Some(kept) => kept.followed_by(table, were),
            None => were.collect(),
        };
        if table.lookup.is_none() {
            // A window that was not final may be made to end before the horizon.
            let running = all.iter().filter(|(_, times)| times.end > horizon);
            let starts: Vec<_> = running.map(|(_, times)| times.start).collect();
            let shortened =
                versions(now, now.group(key)).filter(|version| starts.contains(&version.1.start));
            let shortened: Vec<_> = shortened.filter(|version| !all.contains(version)).collect();
            all.extend(shortened);
        }
        let mut kept = Kept {
            until: horizon,
            versions: all,
        };
        kept.cut_at(table, horizon);
        self.0.insert(key.to_vec(), kept);
    }

    /// Forgets, of each key, what lies before the earliest time from which it may still be read.
    pub fn forget(&mut self, mut read_from: impl FnMut(&[Value]) -> i64) {
        self.0.retain(|key, kept| {
            let from = read_from(key);
            kept.versions.retain(|(_, times)| times.end > from);
            kept.until > from
        });
    }

    /// The past up to a time, with other columns. `places` has the old place of each.
    pub fn carried_over(mut self, table: &Table, time: i64, places: &[Option<usize>]) -> Self {
        for kept in self.0.values_mut() {
            kept.cut_at(table, time);
            for (columns, _) in &mut kept.versions {
                let value =
                    |place: &Option<usize>| place.map_or(Value::Null, |at| columns[at].clone());
                *columns = places.iter().map(value).collect();
            }
        }
        self
    }

    /// The history of a table that has these entries now.
    pub fn history(&self, config: &Config, table: &Table, now: &Entries) -> Result<Entries> {
        let mut history = now.without_entries();
        let mut push = |key: &[Value], versions: Vec<Version>| {
            for (columns, times) in versions {
                history.push(&mut [key, &columns].concat(), times);
            }
        };
        let mut edited = HashSet::default();
        for (key, kept) in &self.0 {
            let group = now.group(key);
            edited.insert(group.clone());
            push(key, kept.followed_by(table, versions(now, group)));
        }
        for group in now.groups().filter(|group| !edited.contains(group)) {
            push(
                now.key(now.periods()[group.start].entry),
                versions(now, group).collect(),
            );
        }
        history.arrange(config, table)?;
        history.watch();
        Ok(history)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = Writer::new();
        for (key, kept) in &self.0 {
            writer.values(key);
            writer.signed(kept.until);
            writer.length(kept.versions.len());
            for (columns, times) in &kept.versions {
                writer.values(columns);
                writer.signed(times.start);
                writer.signed(times.end);
            }
        }
        writer.into_bytes()
    }

    /// `widths` are those of a key and of an entry's columns.
    pub fn read(reader: &mut Reader, widths: [usize; 2]) -> Result<Self> {
        let values = |reader: &mut Reader, width: usize| {
            let values = Some(reader.values()?).filter(|values| values.len() == width);
            values.ok_or_else(|| damaged("an entry of another table"))
        };
        let version = |reader: &mut Reader| {
            Ok((
                values(reader, widths[1])?,
                reader.signed()?..reader.signed()?,
            ))
        };
        let mut past = Self::default();
        while !reader.rest().is_empty() {
            let (key, until) = (values(reader, widths[0])?, reader.signed()?);
            past.0.insert(
                key,
                Kept {
                    until,
                    versions: reader.list(version)?,
                },
            );
        }
        Ok(past)
    }
}
