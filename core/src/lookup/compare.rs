//! The times at which two versions of a table differ for a key.

use std::ops::Range;

use super::entries::{Entries, OPEN, at};
use crate::Value;
use crate::config::BEFORE_ALL;

impl Entries {
    /// The times, in order, at which a lookup gives other values than `other` does.
    pub fn times_unlike(&self, other: &Self, key: &[Value]) -> Vec<Range<i64>> {
        let (own, theirs) = (
            &self.periods()[self.group(key)],
            &other.periods()[other.group(key)],
        );
        let (mut times, mut from) = (Vec::<Range<i64>>::new(), BEFORE_ALL);
        while from < OPEN {
            let ((a, a_until), (b, b_until)) = (at(own, from), at(theirs, from));
            let until = a_until.min(b_until);
            if a.map(|entry| self.columns(entry)) != b.map(|entry| other.columns(entry)) {
                let start = times
                    .pop_if(|last| last.end == from)
                    .map_or(from, |last| last.start);
                times.push(start..until);
            }
            from = until;
        }
        times
    }

    /// The times of the windows that only one of two calendars has.
    pub fn windows_unlike(&self, other: &Self, key: &[Value]) -> Vec<Range<i64>> {
        let [mut own, mut theirs] = [self, other].map(|entries| {
            let periods = entries.periods()[entries.group(key)].iter();
            let windows =
                periods.map(|window| (window.from, window.until, entries.columns(window.entry)));
            windows.peekable()
        });
        let mut times = Vec::new();
        loop {
            let lone = match (own.peek(), theirs.peek()) {
                (None, None) => return times,
                (a, b) if a == b => own.next().and(theirs.next()).and(None),
                (Some(a), b) if b.is_none_or(|b| a < b) => own.next(),
                _ => theirs.next(),
            };
            times.extend(lone.map(|(from, until, _)| from..until));
        }
    }
}
