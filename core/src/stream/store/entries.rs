//! A stream's copy of its lookups and calendar, against which a refresh finds the edits.
//!
//! A table's entries are dealt into buckets by their hashes, and each bucket has a digest. So a
//! refresh reads and writes only the buckets that an edit has touched.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::{Store, with_remedy};
use crate::base::codec::{Reader, Writer, damaged};
use crate::base::format::{Format, sealed};
use crate::base::{memory, sql};
use crate::config::BEFORE_ALL;
use crate::lookup::{Entries, Loan, Past};
use crate::scan::read_tables;
use crate::{Result, Value};

const ENTRIES: Format = Format::version(1);
pub const BUCKETS: usize = 64;
/// Above the limit on a config's tables.
const TABLES: i64 = 128;

/// One row of the copy, for each table.
#[derive(Clone, Copy)]
pub enum Section {
    /// The sum of the hashes in each bucket.
    Digests,
    /// The checksums of all the keys that have been looked up, in order.
    AskedKeys,
    /// The latest time for which anything has been looked up.
    AskedTime,
    Bucket(usize),
    /// What edits have taken from the times before the horizon.
    Past,
}

impl Section {
    fn id(self, table: usize) -> i64 {
        let place = match self {
            Self::Digests => 0,
            Self::AskedKeys => 1,
            Self::AskedTime => 2,
            Self::Bucket(bucket) => 3 + bucket as i64,
            Self::Past => 3 + BUCKETS as i64,
        };
        place * TABLES + table as i64
    }

    /// The row that holds these contents.
    pub fn row(self, table: usize, contents: &[u8]) -> [Value; 2] {
        let mut writer = ENTRIES.writer();
        writer.raw(contents);
        [self.id(table).into(), Value::Bytes(sealed(writer).into())]
    }
}

/// Some rows of the copy, by their ids.
#[derive(Default)]
pub struct Parts(BTreeMap<i64, Vec<u8>>);

impl Parts {
    pub fn get(&self, part: Section, table: usize) -> Option<&[u8]> {
        self.0.get(&part.id(table)).map(Vec::as_slice)
    }

    pub fn asked_keys(&self, table: usize) -> &[[u8; 4]] {
        self.get(Section::AskedKeys, table)
            .unwrap_or_default()
            .as_chunks()
            .0
    }

    pub fn has_asked(&self, table: usize, checksum: u32) -> bool {
        (self
            .asked_keys(table)
            .binary_search(&checksum.to_be_bytes()))
        .is_ok()
    }

    pub fn asked_time(&self, table: usize) -> i64 {
        let bytes = self
            .get(Section::AskedTime, table)
            .and_then(<[u8]>::first_chunk);
        bytes.map_or(BEFORE_ALL, |bytes| i64::from_be_bytes(*bytes))
    }
}

/// A table's entries as bytes, the bad ones last.
pub struct Records {
    bytes: Vec<u8>,
    /// Each one's hash, and where it ends.
    list: Vec<(u64, usize)>,
}

/// An entry as the copy has it.
pub enum Record {
    Good {
        cells: Vec<Value>,
        from: i64,
        until: i64,
    },
    Bad,
}

/// Should another release hash differently, all buckets differ once, and hold the same entries.
pub fn hash(record: &[u8]) -> u64 {
    FixedState::default().hash_one(record)
}

pub fn bucket_of(hash: u64) -> usize {
    (hash >> 32) as usize % BUCKETS
}

impl Records {
    pub fn of(entries: &Entries) -> Self {
        let (mut writer, mut list) = (Writer::new(), Vec::new());
        let mut end = |writer: &Writer| {
            let (bytes, start) = (writer.as_bytes(), list.last().map_or(0, |(_, end)| *end));
            memory::claim(2 * (bytes.len() - start));
            memory::push(&mut list, (hash(&bytes[start..]), bytes.len()));
        };
        for entry in entries.iter() {
            writer.flag(true);
            writer.values(entry.cells);
            writer.signed(entry.from);
            writer.signed(entry.until);
            end(&writer);
        }
        for bad in &entries.bad {
            writer.flag(false);
            writer.value(&bad.record);
            end(&writer);
        }
        let bytes = writer.into_bytes();
        Self { bytes, list }
    }

    pub fn digests(&self) -> [[u8; 8]; BUCKETS] {
        let mut sums = [0_u64; BUCKETS];
        for (hash, _) in &self.list {
            let sum = &mut sums[bucket_of(*hash)];
            *sum = sum.wrapping_add(*hash);
        }
        sums.map(u64::to_be_bytes)
    }

    /// Each record, after its hash.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let starts = [0].into_iter().chain(self.list.iter().map(|(_, end)| *end));
        (self.list.iter().zip(starts)).map(|((hash, end), start)| (*hash, &self.bytes[start..*end]))
    }
}

impl Record {
    pub fn read(reader: &mut Reader, width: usize) -> Result<Self> {
        if !reader.flag()? {
            return reader.value().map(|_| Self::Bad);
        }
        let (cells, from, until) = (reader.values()?, reader.signed()?, reader.signed()?);
        match cells.len() == width && from <= until {
            true => Ok(Self::Good { cells, from, until }),
            false => Err(damaged("an entry of another table")),
        }
    }
}

impl Store<'_> {
    /// Lends the entries of the config's tables, which are read once for each call on a stream.
    pub fn lend_tables(&self) -> Result<Option<Loan>> {
        if self.plan.config.tables.is_empty() {
            return Ok(None);
        }
        let lookups = match self.reader.lookups.get() {
            Some(lookups) => lookups,
            None => {
                let lookups = read_tables(self.host, self.plan, true)?;
                for table in (0..lookups.tables.len()).filter(|table| self.plan.has_history(*table))
                {
                    lookups.set_past(self.plan, table, self.past(table)?)?;
                }
                self.reader.lookups.get_or_init(|| lookups)
            }
        };
        Ok(Some(lookups.lend()))
    }

    pub fn past(&self, table: usize) -> Result<Past> {
        let parts = self.parts(&self.host.compare("id", "=", Section::Past.id(table)))?;
        let (bytes, stored) = (
            parts.get(Section::Past, table),
            &self.plan.definition.tables[table],
        );
        let widths = [stored.keys.len(), stored.columns.len()];
        Past::read(&mut self.host.reader(bytes.unwrap_or_default()), widths).map_err(with_remedy)
    }

    /// All of the copy but its buckets and pasts.
    pub fn summaries(&self) -> Result<Parts> {
        self.parts(&self.host.compare("id", "<", Section::Bucket(0).id(0)))
    }

    pub fn buckets(&self, table: usize, buckets: &[usize]) -> Result<Parts> {
        let ids = buckets
            .iter()
            .map(|at| format!("({})", Section::Bucket(*at).id(table)));
        let among = self.host.builtin("IN");
        self.parts(&format!("id {among} (VALUES {})", sql::list(ids)))
    }

    fn parts(&self, condition: &str) -> Result<Parts> {
        let query = format!(
            "SELECT id, body FROM {} WHERE {condition}",
            self.tables.entries
        );
        let mut parts = Parts::default();
        for row in self.host.rows(&query, &[])? {
            let [Value::Int(id), Value::Bytes(body)] = &row[..] else {
                return Err(with_remedy(damaged("something else where bytes belong")));
            };
            let (_, reader) = ENTRIES.reader(body).map_err(with_remedy)?;
            parts.0.insert(*id, reader.rest().to_vec());
        }
        Ok(parts)
    }
}
