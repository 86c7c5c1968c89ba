//! Time zones, as lists of clock changes.

use std::fmt;

use chrono_tz::{TZ_VARIANTS, Tz};

use super::changes::{self, Change};
use super::{DAY, SECOND, iso};
use crate::{Error, Result, Value};

/// Beyond every time and window, yet safe to add an offset to.
const FAR: i64 = 1 << 61;

/// An IANA zone or a fixed offset. The default is UTC.
#[derive(Clone, Copy, Default)]
pub struct Zone {
    name: Option<&'static str>,
    first_offset: i64,
    changes: &'static [Change],
}

/// The instants `from..until` between two clock changes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Period {
    pub from: i64,
    pub until: i64,
    pub offset: i64,
    pub offset_before: i64,
}

impl Period {
    #[inline]
    pub fn holds(&self, instant: i64) -> bool {
        self.from <= instant && instant < self.until
    }

    /// The first local time of the period that the clock has not shown before.
    pub fn first_new_local(&self) -> i64 {
        self.from + self.offset.max(self.offset_before)
    }
}

/// When a zone's clock shows a local time.
pub(super) enum Shown {
    /// At `offset` from UTC and only then, as are all the local times in `from..until`.
    Once { offset: i64, from: i64, until: i64 },
    /// At this instant, and again after the clock is set back.
    Twice { first: i64 },
    /// Never: the clock jumps over it at this instant.
    Skipped { jump: i64 },
}

impl Zone {
    /// Coordinated Universal Time.
    pub const UTC: Self = Self::fixed(0);
    /// The release of the built-in IANA rules, such as `2025b`.
    pub const RULES: &str = chrono_tz::IANA_TZDB_VERSION;

    const fn fixed(offset: i64) -> Self {
        Self {
            name: None,
            first_offset: offset,
            changes: &[],
        }
    }

    /// Reads an IANA name in any letter case, or an offset east of Greenwich such as `+05:30`.
    ///
    /// # Errors
    /// If there is no such zone.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        if let Some((offset, "")) = iso::offset(text) {
            return Ok(Self::fixed(offset));
        }
        let rules = Tz::from_str_insensitive(text).map_err(|_| unknown(text))?;
        Ok(Self {
            name: Some(rules.name()),
            first_offset: changes::first_offset(rules),
            changes: changes::of(rules),
        })
    }

    /// What the zone's clock shows at an instant.
    #[inline]
    pub fn local(&self, instant: i64) -> i64 {
        instant + self.period(instant).offset
    }

    /// Whether the clock, having been set back, shows a time that it has shown before.
    pub(crate) fn repeats(&self, instant: i64) -> bool {
        self.local(instant) < self.period(instant).first_new_local()
    }

    /// The offset of a zone whose clock never changes.
    pub(super) fn only_offset(&self) -> Option<i64> {
        self.changes.is_empty().then_some(self.first_offset)
    }

    #[inline]
    pub(super) fn period(&self, instant: i64) -> Period {
        let past = self.changes.partition_point(|change| change.at <= instant);
        let back = |steps| past.checked_sub(steps).map(|index| self.changes[index]);
        Period {
            from: back(1).map_or(-FAR, |change| change.at),
            until: self.changes.get(past).map_or(FAR, |change| change.at),
            offset: back(1).map_or(self.first_offset, |change| change.offset),
            offset_before: back(2).map_or(self.first_offset, |change| change.offset),
        }
    }

    pub(super) fn shown(&self, local: i64) -> Shown {
        // No offset reaches a day.
        let mut period = self.period(local - DAY);
        while local >= period.until + period.offset {
            period = self.period(period.until);
        }
        let offset = period.offset;
        let until = period.until + offset.min(self.period(period.until).offset);
        if local < period.from + offset {
            Shown::Skipped { jump: period.from }
        } else if local >= until {
            Shown::Twice {
                first: local - offset,
            }
        } else {
            Shown::Once {
                offset,
                from: period.first_new_local(),
                until,
            }
        }
    }

    /// The first instant at which the clock shows `local` or has passed it.
    pub(super) fn first_reaching(&self, local: i64) -> i64 {
        match self.shown(local) {
            Shown::Once { offset, .. } => local - offset,
            Shown::Twice { first } => first,
            Shown::Skipped { jump } => jump,
        }
    }

    /// The latest local time that the clock has shown up to an instant.
    pub(super) fn latest_shown(&self, instant: i64) -> i64 {
        let period = self.period(instant);
        (instant + period.offset).max(period.first_new_local() - 1)
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let offset = chrono::FixedOffset::east_opt((self.first_offset / SECOND) as i32);
        match (self.name, offset) {
            (Some(name), _) => f.write_str(name),
            (None, Some(offset)) if self.first_offset != 0 => write!(f, "{offset}"),
            _ => f.write_str("UTC"),
        }
    }
}

impl fmt::Debug for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Zone {
    fn eq(&self, other: &Self) -> bool {
        (self.name, self.first_offset) == (other.name, other.first_offset)
    }
}

impl Eq for Zone {}

fn unknown(text: &str) -> Error {
    let wanted: String = text.to_lowercase().chars().take(64).collect();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let city = name.rsplit('/').next().unwrap_or_default();
        let to = |name| strsim::normalized_damerau_levenshtein(&wanted, name);
        to(&name).max(to(city))
    };
    let names = TZ_VARIANTS.iter().map(|zone| zone.name());
    let nearest = names
        .map(|name| (likeness(name), name))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    let hint = match nearest {
        Some((likeness, name)) if likeness > 0.75 => format!("Did you mean \"{name}\"?"),
        _ => "Use an IANA name such as Europe/Berlin, or an offset such as +05:30.".to_owned(),
    };
    Error::invalid(format!("{} is not a time zone", Value::from(text).quoted())).with_hint(hint)
}
