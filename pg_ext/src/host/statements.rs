//! The statements that are not running. Planning would take longer than a small refresh, so they are
//! kept from call to call.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::mem::ManuallyDrop;

use crate::sys::spi::Statement;

/// Many statements run only once, so all are forgotten at this number.
const LEAST_ROOM: usize = 512;
/// Each that is then needed again makes room for one more, as with many streams, up to this number.
const MOST_ROOM: usize = 8192;

#[derive(Default)]
struct Kept {
    statements: HashMap<String, Statement>,
    /// The hashes of those that were forgotten.
    forgotten: HashSet<u64>,
    needed_again: usize,
}

thread_local! {
    /// It is never dropped at exit, when PostgreSQL can no longer free them.
    static KEPT: RefCell<ManuallyDrop<Kept>> = RefCell::default();
}

impl Kept {
    fn hash(&self, sql: &str) -> u64 {
        self.statements.hasher().hash_one(sql)
    }

    fn forget_all(&mut self) {
        if self.forgotten.len() >= 2 * MOST_ROOM {
            self.forgotten.clear();
        }
        let hashes: Vec<_> = self.statements.keys().map(|sql| self.hash(sql)).collect();
        self.forgotten.extend(hashes);
        self.statements.clear();
    }
}

/// Takes a statement out, with its text.
pub fn take(sql: &str) -> Option<(String, Statement)> {
    KEPT.with_borrow_mut(|kept| {
        let found = kept.statements.remove_entry(sql);
        if found.is_none() {
            let hash = kept.hash(sql);
            kept.needed_again += usize::from(kept.forgotten.remove(&hash));
        }
        found
    })
}

pub fn keep(sql: String, statement: Statement) {
    KEPT.with_borrow_mut(|kept| {
        if kept.statements.len() >= (LEAST_ROOM + kept.needed_again).min(MOST_ROOM) {
            kept.forget_all();
        }
        kept.statements.insert(sql, statement);
    });
}
