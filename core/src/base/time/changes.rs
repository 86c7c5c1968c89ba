//! The clock changes of each IANA zone, up to the year 9999.

use std::sync::OnceLock;

use chrono::{Offset, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};

use super::{DAY, SECOND, civil, midnight};

/// No zone changed its clock before this year.
const FIRST_LISTED_YEAR: i32 = 1840;
/// chrono-tz works out recurring rules no further than this year.
const LAST_LISTED_YEAR: i32 = 2099;

/// From the instant `at` on, the clock is `offset` ahead of UTC.
#[derive(Clone, Copy)]
pub struct Change {
    pub at: i64,
    pub offset: i64,
}

/// A zone's changes, in order. They are worked out once.
pub fn of(rules: Tz) -> &'static [Change] {
    static CHANGES: [OnceLock<Vec<Change>>; TZ_VARIANTS.len()] =
        [const { OnceLock::new() }; TZ_VARIANTS.len()];
    CHANGES[rules as usize].get_or_init(|| find(rules))
}

/// A zone's offset before its first change.
pub fn first_offset(rules: Tz) -> i64 {
    listed_offset(rules, first_of_march(FIRST_LISTED_YEAR))
}

fn first_of_march(year: i32) -> i64 {
    midnight(year, 3, 1).expect("the calendar reaches far beyond these years")
}

fn listed_offset(rules: Tz, instant: i64) -> i64 {
    let offset = rules.offset_from_utc_datetime(&civil(instant));
    i64::from(offset.fix().local_minus_utc()) * SECOND
}

/// chrono-tz keeps its list private, so this finds the changes again: no two lie within two days.
fn find(rules: Tz) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut probe = first_of_march(FIRST_LISTED_YEAR);
    let mut offset = first_offset(rules);
    let end = first_of_march(LAST_LISTED_YEAR);
    while probe < end {
        let mut before = probe;
        probe += 2 * DAY;
        if listed_offset(rules, probe) == offset {
            continue;
        }
        while probe - before > SECOND {
            let middle = before + (probe - before) / SECOND / 2 * SECOND;
            if listed_offset(rules, middle) == offset {
                before = middle;
            } else {
                probe = middle;
            }
        }
        offset = listed_offset(rules, probe);
        changes.push(Change { at: probe, offset });
    }
    carry_forward(&mut changes);
    changes
}

/// Continues the last rules to the year 9999. They name weekdays, so each year, counted from March
/// to keep leap days out, repeats a listed year that starts on the same weekday.
fn carry_forward(changes: &mut Vec<Change>) {
    let weekday = |year| (first_of_march(year) / DAY % 7) as usize;
    let mut by_weekday: [Vec<Change>; 7] = Default::default();
    for year in LAST_LISTED_YEAR - 11..LAST_LISTED_YEAR {
        let span = first_of_march(year)..first_of_march(year + 1);
        let within = changes.iter().filter(|change| span.contains(&change.at));
        by_weekday[weekday(year)] = within.map(|change| change.moved(-span.start)).collect();
    }
    for year in LAST_LISTED_YEAR..=10_000 {
        let model = by_weekday[weekday(year)].iter();
        changes.extend(model.map(|change| change.moved(first_of_march(year))));
    }
}

impl Change {
    fn moved(self, by: i64) -> Self {
        Self {
            at: self.at + by,
            ..self
        }
    }
}
