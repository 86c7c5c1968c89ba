//! The clock changes of an IANA zone, up to the year 9999 and a little beyond.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::{DAY, LATEST, SECOND};

/// After 400 years the calendar repeats, with its weekdays.
const CALENDAR_CYCLE: i64 = 146_097 * DAY;
/// The last windows end after the last time.
const LISTED_UNTIL: i64 = LATEST + 425 * DAY;

/// From the instant `at` on, the clock is `offset` ahead of UTC.
#[derive(Clone, Copy)]
pub struct Change {
    pub at: i64,
    pub offset: i64,
}

/// A zone's offset before its first change.
pub fn first_offset(rules: &TimeZone) -> i64 {
    micros(rules.to_offset(Timestamp::MIN))
}

/// The changes of a zone's offset, in order.
pub fn of(rules: &TimeZone) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut last_offset = first_offset(rules);
    for transition in rules.following(Timestamp::MIN) {
        let at = transition.timestamp().as_microsecond();
        let offset = micros(transition.offset());
        // Some transitions change only the abbreviation.
        if offset != last_offset {
            changes.push(Change { at, offset });
        }
        last_offset = offset;
    }
    let beyond_jiff = Timestamp::MAX.as_microsecond()..LISTED_UNTIL;
    let repeated = changes.iter().map(|change| Change {
        at: change.at + CALENDAR_CYCLE,
        ..*change
    });
    let last: Vec<_> = (repeated.filter(|change| beyond_jiff.contains(&change.at))).collect();
    changes.extend(last);
    changes
}

/// A checksum of all that a zone's clock ever shows.
pub fn checksum(first_offset: i64, changes: &[Change]) -> u32 {
    let numbers = changes.iter().flat_map(|change| [change.at, change.offset]);
    let numbers = [first_offset].into_iter().chain(numbers);
    crc32fast::hash(&numbers.flat_map(i64::to_le_bytes).collect::<Vec<_>>())
}

fn micros(offset: Offset) -> i64 {
    i64::from(offset.seconds()) * SECOND
}
