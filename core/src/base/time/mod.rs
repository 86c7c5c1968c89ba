//! Times, durations, zones and the grid of time windows.
//!
//! An *instant* is an `i64` of microseconds since 1970-01-01 UTC. A *local time* is the same count
//! on a zone's clock.

mod changes;
mod coordinate;
mod duration;
mod format;
#[doc(hidden)]
pub mod functions;
mod grid;
mod hops;
mod infer;
mod iso;
mod kind;
mod pattern;
mod reader;
mod refusal;
mod rules;
mod zone;
mod zoneinfo;

use chrono::{DateTime, Months, NaiveDate, NaiveDateTime};

pub use duration::Duration;
pub use format::TimeFormat;
pub use grid::{Grid, Origin, Window};
pub use hops::Hops;
pub(crate) use hops::check_overlap;
#[doc(hidden)]
pub use infer::LocalLog;
pub use kind::TimeKind;
pub use reader::{Reading, TimeReader};
pub(crate) use refusal::is_year_last_date;
pub use rules::ZoneRules;
pub(crate) use rules::expire as expire_zone_rules;
pub use zone::Zone;

/// Microseconds in a second.
pub const SECOND: i64 = 1_000_000;
/// Microseconds in a minute.
pub const MINUTE: i64 = 60 * SECOND;
/// Microseconds in an hour.
pub const HOUR: i64 = 60 * MINUTE;
/// Microseconds in 24 hours.
pub const DAY: i64 = 24 * HOUR;
/// The first instant of the year 1.
pub const EARLIEST: i64 = -719_162 * DAY;
/// The last instant of the year 9999.
pub const LATEST: i64 = 2_932_897 * DAY - 1;

/// The double nearest to so many microseconds, in seconds.
#[inline]
pub fn seconds(micros: i64) -> f64 {
    if micros.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS {
        return micros as f64 / SECOND as f64;
    }
    // Converting first would round twice.
    format!("{micros}e-6").parse().unwrap_or(f64::NAN)
}

/// The local time at which a date begins, if there is such a date.
#[inline]
fn midnight(year: i32, month: u32, day: u32) -> Option<i64> {
    NaiveDate::from_ymd_opt(year, month, day).map(|date| i64::from(date.to_epoch_days()) * DAY)
}

/// A local time on the calendar, which reaches 250,000 years beyond any time that is let in.
fn civil(local: i64) -> NaiveDateTime {
    let time = DateTime::from_timestamp_micros(local);
    time.map_or(NaiveDateTime::MAX, |time| time.naive_utc())
}

/// The same day and time so many months later, stopping at a month's last day.
fn add_months(local: i64, months: i64) -> i64 {
    let distance = Months::new(months.unsigned_abs() as u32);
    let moved = if months < 0 {
        (civil(local).checked_sub_months(distance)).unwrap_or(NaiveDateTime::MIN)
    } else {
        (civil(local).checked_add_months(distance)).unwrap_or(NaiveDateTime::MAX)
    };
    moved.and_utc().timestamp_micros()
}
