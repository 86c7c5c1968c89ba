//! Makes one partition of equal values that the engine spells differently, such as `1 day` and
//! `24 hours`. As in `GROUP BY`, the spelling that is met first stands for them all.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::Value;
use crate::base::codec::Writer;

/// The bytes that name a partition.
type Key = Box<[u8]>;

#[derive(Default)]
pub struct EqualKeys {
    by_spelling: HashMap<Key, Key>,
    by_value: BTreeMap<ByValue, Key>,
}

impl EqualKeys {
    /// Notes a partition that is stored. It keeps its key, even beside an equal one.
    pub fn keep(&mut self, key: &[u8], values: Vec<Value>) {
        self.by_spelling.insert(key.into(), key.into());
        self.by_value.entry(ByValue(values)).or_insert(key.into());
    }

    /// Replaces the key of these values by that of the first equal ones.
    pub fn unify(&mut self, key: &mut Writer, values: impl FnOnce() -> Vec<Value>) {
        let own = key.as_bytes();
        if !self.by_spelling.contains_key(own) {
            let first = self.by_value.entry(ByValue(values())).or_insert(own.into());
            self.by_spelling.insert(own.into(), first.clone());
        }
        let first = &self.by_spelling[own];
        key.clear();
        key.raw(first);
    }
}

struct ByValue(Vec<Value>);

impl Ord for ByValue {
    fn cmp(&self, other: &Self) -> Ordering {
        Value::order_of_lists(&self.0, &other.0)
    }
}

impl PartialOrd for ByValue {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ByValue {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for ByValue {}
