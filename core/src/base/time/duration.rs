//! Lengths of time.

use std::fmt;

use super::format::UNIX;
use super::{DAY, HOUR, MINUTE, SECOND};
use crate::base::imported::{self, DecimalMark};
use crate::{Error, ErrorKind, Result, Value};

/// The mean Gregorian month.
const MONTH: i64 = 2_629_746 * SECOND;
const LONGEST_IN_MONTHS: i64 = 12 * 10_000;
/// Numbers in text are counted in these parts of their unit, so that fractions stay exact.
const PARTS: i128 = 1_000_000_000_000;

/// A length of time from 0 to 10,000 years.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duration {
    /// So many microseconds.
    Exact(i64),
    /// So many days on the local clock; weeks too.
    Days(i64),
    /// So many months on the calendar; years too.
    Months(i64),
}

const UNITS: [(&[&str], Duration); 9] = [
    (
        &["us", "µs", "μs", "usec", "microsecond"],
        Duration::Exact(1),
    ),
    (&["ms", "msec", "millisecond"], Duration::Exact(1000)),
    (&["s", "sec", "second"], Duration::Exact(SECOND)),
    (&["m", "min", "minute"], Duration::Exact(MINUTE)),
    (&["h", "hr", "hour"], Duration::Exact(HOUR)),
    (&["d", "day"], Duration::Days(1)),
    (&["w", "wk", "week"], Duration::Days(7)),
    (&["mo", "mon", "month"], Duration::Months(1)),
    (&["y", "yr", "year"], Duration::Months(12)),
];

impl Duration {
    /// Reads text such as `15 min`, `1h30m`, `00:15:00`, `PT15M` or a number of seconds.
    ///
    /// # Errors
    /// If the text is no duration, or a negative or overlong one.
    pub fn parse(text: &str) -> Result<Self> {
        let bare = text.trim();
        if let Some(number) = imported::spelled_number(bare, DecimalMark::Point) {
            return Self::from_value(&number);
        }
        let mut sum = Sum::default();
        let read = match bare.strip_prefix(['P', 'p']) {
            Some(iso) => sum.add_iso(iso),
            None => sum.add_words(bare),
        };
        let flaw = match bare {
            _ if bare.starts_with('-') => Flaw::Negative,
            _ => Flaw::Unreadable,
        };
        let duration = read.ok_or(flaw).and_then(|()| sum.total());
        duration.map_err(|flaw| flaw.error(&Value::from(text).quoted()))
    }

    /// Reads text, or a number of seconds.
    ///
    /// # Errors
    /// As for [`Duration::parse`].
    pub fn from_value(value: &Value) -> Result<Self> {
        if let Some(text) = value.as_text() {
            return Self::parse(text);
        }
        let duration = match (value.as_float(), UNIX.instant(value)) {
            (Some(seconds), _) if seconds < 0.0 => Err(Flaw::Negative),
            (Some(seconds), Some(0)) if seconds > 0.0 => Err(Flaw::TooFine),
            (_, Some(micros)) => Sum::of(0, 0, micros).total(),
            (Some(seconds), None) if seconds > 0.0 => Err(Flaw::TooLong),
            _ => Err(Flaw::Unreadable),
        };
        duration.map_err(|flaw| flaw.error(&value.quoted()))
    }

    /// The duration of a PostgreSQL `interval`.
    ///
    /// # Errors
    /// If it is negative or overlong, or mixes months with smaller units.
    pub fn from_interval(months: i32, days: i32, micros: i64) -> Result<Self> {
        let duration = Sum::of(months.into(), days.into(), micros).total();
        duration.map_err(|flaw| {
            let seconds = super::seconds(micros);
            flaw.error(&format!(
                "the interval of {months} months, {days} days and {seconds} seconds"
            ))
        })
    }

    /// The length in microseconds, with days of 24 hours.
    ///
    /// # Errors
    /// For months and years, which have no fixed length.
    pub fn micros(self) -> Result<i64> {
        match self {
            Self::Months(_) => {
                let message = format!("{self} has no fixed length");
                Err(Error::invalid(message).with_hint(
                    "Months and years serve only as a window's size or slide. Give it in days.",
                ))
            }
            _ => Ok(self.mean_micros()),
        }
    }

    /// The usual length in microseconds, for comparing durations.
    pub fn mean_micros(self) -> i64 {
        match self {
            Self::Exact(micros) => micros,
            Self::Days(days) => days * DAY,
            Self::Months(months) => months * MONTH,
        }
    }

    pub(crate) fn above_zero(self, role: &str) -> Result<Self> {
        match self.mean_micros() {
            1.. => Ok(self),
            _ => Err(Error::invalid(format!("a window's {role} must be above 0"))),
        }
    }
}

/// In the largest unit that gives a whole number, such as `90 minutes`.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count_of = |unit| match (*self, unit) {
            (Self::Exact(0), _) => (unit == Self::Exact(SECOND)).then_some(0),
            (Self::Exact(n), Self::Exact(each))
            | (Self::Days(n), Self::Days(each))
            | (Self::Months(n), Self::Months(each)) => (n % each == 0).then(|| n / each),
            _ => None,
        };
        let mut units = UNITS.iter().rev();
        let found = units.find_map(|(names, unit)| Some((count_of(*unit)?, *names.last()?)));
        let (count, name) = found.ok_or(fmt::Error)?;
        write!(f, "{count} {name}{}", if count == 1 { "" } else { "s" })
    }
}

/// The terms of a duration, each in [`PARTS`].
#[derive(Default)]
struct Sum {
    months: i128,
    days: i128,
    micros: i128,
}

impl Sum {
    fn of(months: i64, days: i64, micros: i64) -> Self {
        let [months, days, micros] = [months, days, micros].map(|n| i128::from(n) * PARTS);
        Self {
            months,
            days,
            micros,
        }
    }

    fn add(&mut self, number: &str, unit: &str) -> Option<()> {
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = format!("{whole}{fraction:0<12}");
        let plain = digits.bytes().all(|b| b.is_ascii_digit()) && fraction.len() <= 12;
        if !plain || whole.len() + fraction.len() == 0 {
            return None;
        }
        let unit = unit.to_lowercase();
        let singular = unit.strip_suffix('s').filter(|name| name.len() > 1);
        let is_named = |name: &&str| *name == unit || Some(*name) == singular;
        let (term, each) = match UNITS.iter().find(|unit| unit.0.iter().any(is_named))?.1 {
            Duration::Exact(each) => (&mut self.micros, each),
            Duration::Days(each) => (&mut self.days, each),
            Duration::Months(each) => (&mut self.months, each),
        };
        let parts = digits.parse::<i128>().unwrap_or(i128::MAX);
        *term = term.saturating_add(parts.saturating_mul(each.into()));
        Some(())
    }

    /// `1h30m`, `1 day, 2 hours`, `1 day 02:00:00`
    fn add_words(&mut self, text: &str) -> Option<()> {
        let mut rest = text;
        loop {
            let (number, after) = split(rest, |c| c.is_ascii_digit() || matches!(c, '.' | ':'));
            let (unit, after) = split(after.trim_start(), char::is_alphabetic);
            match (&number.split(':').collect::<Vec<_>>()[..], unit) {
                // Minutes to some programs and months to others.
                (_, "M") if rest == text && after.is_empty() => return None,
                ([number], _) => self.add(number, unit)?,
                ([hours, minutes], "") => self.add_clock(hours, minutes, "0")?,
                ([hours, minutes, seconds], "") => self.add_clock(hours, minutes, seconds)?,
                _ => return None,
            }
            rest = after.strip_prefix(", ").unwrap_or(after).trim_start();
            if rest.is_empty() {
                return Some(());
            }
        }
    }

    fn add_clock(&mut self, hours: &str, minutes: &str, seconds: &str) -> Option<()> {
        hours.parse::<u64>().ok()?;
        (minutes.parse::<u8>().ok()? < 60 && seconds.parse::<f64>().ok()? < 60.0).then_some(())?;
        self.add(hours, "h")?;
        self.add(minutes, "m")?;
        self.add(seconds, "s")
    }

    /// What follows the `P` of `P1DT12H`.
    fn add_iso(&mut self, text: &str) -> Option<()> {
        let text = text.to_ascii_lowercase();
        let (date, time) = text.split_once('t').unwrap_or((&text, ""));
        for (terms, letters, m) in [(date, "ymwd", "month"), (time, "hms", "minute")] {
            for term in terms.split_inclusive(char::is_alphabetic) {
                let (number, unit) = term.split_at_checked(term.len() - 1)?;
                letters.contains(unit).then_some(())?;
                self.add(number, if unit == "m" { m } else { unit })?;
            }
        }
        (date.len() + time.len() > 0).then_some(())
    }

    fn total(&self) -> Result<Duration, Flaw> {
        let micros = (self.days.saturating_mul(DAY.into())).saturating_add(self.micros);
        let whole = |parts: i128, limit: i64, flaw| match parts {
            ..0 => Err(Flaw::Negative),
            _ if parts > i128::from(limit) * PARTS => Err(Flaw::TooLong),
            _ if parts % PARTS != 0 => Err(flaw),
            _ => Ok((parts / PARTS) as i64),
        };
        if self.months != 0 {
            if self.days != 0 || self.micros != 0 {
                return Err(Flaw::Mixed);
            }
            return whole(self.months, LONGEST_IN_MONTHS, Flaw::Mixed).map(Duration::Months);
        }
        let micros = whole(micros, LONGEST_IN_MONTHS * MONTH, Flaw::TooFine)?;
        Ok(if micros > 0 && self.micros == 0 && micros % DAY == 0 {
            Duration::Days(micros / DAY)
        } else {
            Duration::Exact(micros)
        })
    }
}

fn split(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
}

enum Flaw {
    Unreadable,
    Negative,
    Mixed,
    TooFine,
    TooLong,
}

impl Flaw {
    fn error(self, shown: &str) -> Error {
        let (why, hint) = match self {
            Self::Unreadable => (
                "is not a duration",
                "Write it like '90 seconds', '15 min', '1h30m', '1 day', '3 months', '00:15:00' \
                 or 'PT15M', or as a number of seconds.",
            ),
            Self::Negative => ("is a negative duration", "Leave out the minus sign."),
            Self::Mixed => (
                "mixes months or years with smaller units",
                "Give a whole number of months, or give it all in days and smaller units.",
            ),
            Self::TooFine => (
                "is finer than the precision of one microsecond",
                "Give a whole number of microseconds.",
            ),
            Self::TooLong => (
                "is a duration beyond the limit of 10,000 years",
                "A number alone counts seconds; add a unit for anything else.",
            ),
        };
        Error::new(ErrorKind::InvalidTime, format!("{shown} {why}")).with_hint(hint)
    }
}
