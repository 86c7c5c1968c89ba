//! Finds a row's partition from its values as they are stored, without reading them.

use foldhash::HashMap;

use super::{Stored, StoredRow};
use crate::base::memory;
use crate::base::short::{Short, short};

enum Key {
    Short(Short),
    Long(Box<[u8]>),
}

/// One short way in which a partition has been stored.
struct Spelling {
    key: Short,
    partition: u32,
    /// The place of the one whose row came next last time.
    successor: u32,
}

/// Partitions by the ways in which their values have been stored. The same stored values are always
/// read as the same partition, so each way is learned from one row that was read in full.
#[derive(Default)]
pub struct StoredKeys {
    /// The places among the `spellings`.
    short: HashMap<Short, u32>,
    spellings: Vec<Spelling>,
    /// The place of the last row's.
    previous: u32,
    long: HashMap<Box<[u8]>, u32>,
    bytes: Vec<u8>,
    /// That of the last row, if it was not known.
    unknown: Option<Key>,
}

#[inline(always)]
fn short_key(only: Stored) -> Option<Short> {
    match only {
        Stored::Text(text) => short(text),
        Stored::Int(n) => Some((n as u64, 0, u8::MAX)),
        _ => None,
    }
}

impl StoredKeys {
    /// The partition that one short value names, if that is known. Nothing is learned from it.
    #[inline]
    pub fn peek(&self, only: Stored) -> Option<u32> {
        let place = self.short.get(&short_key(only)?)?;
        Some(self.spellings[*place as usize].partition)
    }

    #[inline(always)]
    pub fn find(&mut self, cells: &[usize], row: &impl StoredRow) -> Option<u32> {
        let key = match cells {
            [] => Some((0, 0, 0)),
            [cell] => short_key(row.get(*cell)),
            _ => None,
        };
        let Some(key) = key else {
            return self.find_long(cells, row);
        };
        // Machines mostly take turns, or come in runs, so what followed last time is a good guess.
        let previous = self.spellings.get(self.previous as usize);
        let guess = previous.map_or(0, |previous| previous.successor);
        match self.spellings.get(guess as usize) {
            Some(guessed) if guessed.key == key && self.unknown.is_none() => {
                self.previous = guess;
                Some(guessed.partition)
            }
            _ => self.find_short(key),
        }
    }

    #[inline(never)]
    fn find_short(&mut self, key: Short) -> Option<u32> {
        let found = self.short.get(&key).copied();
        self.unknown = found.is_none().then_some(Key::Short(key));
        found.map(|place| self.go_to(place))
    }

    /// Gives the partition of a spelling, which has followed the last row's.
    fn go_to(&mut self, place: u32) -> u32 {
        let previous = std::mem::replace(&mut self.previous, place);
        self.spellings[previous as usize].successor = place;
        self.spellings[place as usize].partition
    }

    #[inline(never)]
    fn find_long(&mut self, cells: &[usize], row: &impl StoredRow) -> Option<u32> {
        self.unknown = None;
        self.bytes.clear();
        for cell in cells {
            let (tag, word, bytes): (u8, i64, &[u8]) = match row.get(*cell) {
                Stored::Null => (0, 0, &[]),
                Stored::Bool(flag) => (1, flag.into(), &[]),
                Stored::Int(n) | Stored::Instant(n) | Stored::Timestamp(n) => (2, n, &[]),
                Stored::Text(text) => (3, text.len() as i64, text),
                Stored::Uuid(bytes) => (4, 0, bytes),
                Stored::Float(_) | Stored::Decimal(_) | Stored::Other => return None,
            };
            self.bytes.push(tag);
            self.bytes.extend(word.to_ne_bytes());
            self.bytes.extend(bytes);
        }
        let found = self.long.get(&self.bytes[..]).copied();
        self.unknown = found.is_none().then(|| Key::Long(self.bytes[..].into()));
        found
    }

    /// Notes the partition of the row that [`StoredKeys::find`] last saw.
    #[inline]
    pub fn learn(&mut self, number: u32) {
        match self.unknown.take() {
            Some(Key::Short(key)) => {
                let place = self.spellings.len() as u32;
                let spelling = Spelling {
                    key,
                    partition: number,
                    successor: place,
                };
                memory::push(&mut self.spellings, spelling);
                self.short.insert(key, place);
                self.go_to(place);
            }
            Some(Key::Long(key)) => drop(self.long.insert(key, number)),
            None => {}
        }
    }
}
