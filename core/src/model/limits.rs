//! The starts and ends of the windows that a reader wants, as instants.

use std::ops::RangeInclusive;

use super::{Bound, Plan, Slot, Wanted};
use crate::Value;
use crate::base::Class;
use crate::base::time::{DAY, EARLIEST, LATEST, SECOND, TimeKind, TimeReader};

/// Instants, where the least and the greatest `i64` stand for no limit.
pub type Times = RangeInclusive<i64>;

pub const ALL_TIMES: Times = i64::MIN..=i64::MAX;

/// Every window that meets the reader's bounds lies within these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    pub starts: Times,
    pub ends: Times,
}

impl Limits {
    pub const NONE: Self = Self {
        starts: ALL_TIMES,
        ends: ALL_TIMES,
    };

    /// `class` is that of the start and end columns.
    pub fn of(plan: &Plan, wanted: &Wanted, class: Class) -> Self {
        let of = |slot| {
            let bounds = wanted
                .bounds
                .iter()
                .filter(|bound| plan.slots.get(bound.column) == Some(&slot));
            bounds.fold(ALL_TIMES, |times, bound| {
                match instant(plan, bound, class) {
                    Some(time) if bound.is_upper => *times.start()..=time.min(*times.end()),
                    Some(time) => time.max(*times.start())..=*times.end(),
                    None => times,
                }
            })
        };
        Self {
            starts: of(Slot::Start),
            ends: of(Slot::End),
        }
    }

    #[inline]
    pub fn admit(&self, start: i64, end: i64) -> bool {
        self.starts.contains(&start) && self.ends.contains(&end)
    }
}

/// An instant beyond which no time is written so that it meets a bound.
fn instant(plan: &Plan, bound: &Bound, class: Class) -> Option<i64> {
    let (times, is_upper) = (&plan.config.times, bound.is_upper);
    let of_clock = |local: i64| {
        let (least, greatest) = times.zone().offsets_around(local).into_inner();
        local - if is_upper { least } else { greatest }
    };
    let instant = match bound.limit(class)? {
        Value::Instant(instant) => instant,
        Value::Timestamp(local) => of_clock(local),
        Value::Float(limit) => first_time(1, |time| {
            let number = times
                .write(time, TimeKind::Float)
                .ok()
                .and_then(|number| number.as_float());
            number.is_some_and(|number| {
                if is_upper {
                    number > limit
                } else {
                    number >= limit
                }
            })
        }),
        // The bound need not be a time, and a fraction or an offset may follow the seconds.
        Value::Text(limit) => {
            let clock = TimeReader::default();
            let local = first_time(SECOND, |local| {
                let text = clock.write(local, TimeKind::Text);
                text.is_ok_and(|text| text.as_text() >= Some(&limit))
            });
            of_clock(if is_upper {
                local + SECOND
            } else {
                local - SECOND
            })
        }
        _ => return None,
    };
    // The grid is not asked about the ends of time.
    const MARGIN: i64 = 100 * 365 * DAY;
    (EARLIEST + MARGIN..LATEST - MARGIN)
        .contains(&instant)
        .then_some(instant)
}

/// The first multiple of `step` for which something holds that then goes on holding.
fn first_time(step: i64, holds: impl Fn(i64) -> bool) -> i64 {
    let (mut low, mut high) = (EARLIEST / step, LATEST / step);
    while low < high {
        let middle = low + (high - low) / 2;
        (low, high) = if holds(middle * step) {
            (low, middle)
        } else {
            (middle + 1, high)
        };
    }
    low * step
}
