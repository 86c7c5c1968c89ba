//! Reading values as instants.

use std::cell::Cell;
use std::ops::RangeInclusive;

use super::format::{Format, Unit};
use super::iso::{self, Written};
use super::zone::Shown;
use super::{DAY, EARLIEST, LATEST, TimeFormat, Zone, refusal};
use crate::base::Class;
use crate::base::imported::{self, DecimalMark};
use crate::{Result, Value};

/// A time that was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// Microseconds since 1970-01-01 UTC, within the years 1 to 9999.
    pub instant: i64,
    /// The zone's clock shows this local time twice, and `instant` is the earlier.
    pub shown_twice: bool,
}

/// Reads the times of one column, and writes computed times back in the same terms.
///
/// The default reads ISO text and Unix seconds, in UTC.
#[derive(Clone, Debug)]
pub struct TimeReader {
    pub(super) format: TimeFormat,
    pub(super) zone: Zone,
    pub(super) decimal: DecimalMark,
    takes_iso: bool,
    /// The first and last instant that is taken where computed times are text.
    text_limits: (i64, i64),
    /// The last date read, and its midnight.
    last_date: Cell<([u8; 10], i64)>,
    /// Local times `from..until` that all have this offset.
    last_offset: Cell<(i64, i64, i64)>,
}

impl Default for TimeReader {
    fn default() -> Self {
        Self::new(TimeFormat::default(), Zone::UTC, DecimalMark::Point)
    }
}

impl TimeReader {
    /// A reader that takes times without a zone to be in `zone`.
    pub fn new(format: TimeFormat, zone: Zone, decimal: DecimalMark) -> Self {
        let everywhere = |offset| (EARLIEST, LATEST, offset);
        Self {
            takes_iso: matches!(format.0, Format::IsoOrUnix | Format::Iso),
            format,
            zone,
            decimal,
            text_limits: (EARLIEST, LATEST),
            last_date: Cell::new((*b"1970-01-01", 0)),
            last_offset: Cell::new(zone.only_offset().map_or((0, 0, 0), everywhere)),
        }
    }

    /// A reader of the same format, for another zone.
    pub(crate) fn for_zone(&self, zone: Zone) -> Self {
        Self::new(self.format.clone(), zone, self.decimal)
    }

    /// Refuses other instants than these, in values whose computed times are written as text.
    pub(crate) fn with_text_limits(self, instants: RangeInclusive<i64>) -> Self {
        let text_limits = instants.into_inner();
        Self {
            text_limits,
            ..self
        }
    }

    /// Whether ISO text is among what it reads.
    pub(crate) fn takes_iso(&self) -> bool {
        self.takes_iso
    }

    /// Whether the greater of two values of a class is never read as the earlier time.
    pub(crate) fn keeps_order_of(&self, class: Class) -> bool {
        matches!(class, Class::Date | Class::Timestamp | Class::Instant)
            || class.is_number() && self.format.unit().is_some()
    }

    /// The zone of times without one.
    pub fn zone(&self) -> Zone {
        self.zone
    }

    /// Reads a value. NULL and its spellings give `None`.
    ///
    /// # Errors
    /// If the value is no time in this format, or lies outside the years 1 to 9999.
    #[inline]
    pub fn read(&self, value: &Value) -> Result<Option<Reading>> {
        let reading = match value {
            Value::Null => return Ok(None),
            Value::Text(text) => return self.read_text(text),
            Value::Instant(instant) => Reading::at(*instant),
            Value::Timestamp(local) => self.in_zone(*local)?,
            _ => return self.read_other(value),
        };
        (reading.map(Some)).ok_or_else(|| refusal::out_of_range(value))
    }

    /// Reads text, as [`TimeReader::read`] does.
    ///
    /// # Errors
    /// As for [`TimeReader::read`].
    #[inline]
    pub fn read_text(&self, text: &str) -> Result<Option<Reading>> {
        match self.canonical(text.as_bytes()) {
            Some(reading) => Ok(Some(reading)),
            None => self.read_any_text(text),
        }
    }

    /// Reads text that has not been checked to be UTF-8.
    ///
    /// # Errors
    /// As for [`TimeReader::read`].
    #[inline]
    pub fn read_bytes(&self, text: &[u8]) -> Result<Option<Reading>> {
        match self.canonical(text) {
            Some(reading) => Ok(Some(reading)),
            None => self.read_any_text(&String::from_utf8_lossy(text)),
        }
    }

    /// The warning for a value whose [`Reading`] is `shown_twice`.
    pub fn shown_twice_warning(&self, instant: i64) -> String {
        let (local, zone) = (Value::Timestamp(self.zone.local(instant)), self.zone);
        format!(
            "the clock in {zone} shows {local} twice, and the earlier time was taken \
             (wr_infer_time tells them apart by the order of the rows)"
        )
    }

    /// The quick way for `YYYY-MM-DD HH:MM:SS`, which leaves every doubtful case to the general one.
    #[inline(always)]
    pub(crate) fn canonical(&self, text: &[u8]) -> Option<Reading> {
        let (date, rest) = text.split_first_chunk::<10>()?;
        let (b' ' | b'T', rest) = rest.split_first().filter(|_| self.takes_iso)? else {
            return None;
        };
        let (clock, tail) = rest.split_first_chunk::<8>()?;
        let (last_date, mut local) = self.last_date.get();
        if *date != last_date {
            local = iso::canonical_date(date)?;
            self.last_date.set((*date, local));
        }
        local += iso::canonical_clock(clock)?;
        if !tail.is_empty() {
            let (fraction, offset) = iso::canonical_tail(tail)?;
            local += fraction;
            if let Some(offset) = offset {
                return Reading::at(local - offset).filter(|time| self.is_in_text_limits(time));
            }
        }
        (self.at_last_offset(local)).filter(|time| self.is_in_text_limits(time))
    }

    #[inline(always)]
    fn is_in_text_limits(&self, time: &Reading) -> bool {
        let (first, last) = self.text_limits;
        first <= time.instant && time.instant <= last
    }

    #[inline]
    fn at_last_offset(&self, local: i64) -> Option<Reading> {
        let (from, until, offset) = self.last_offset.get();
        (from..until)
            .contains(&local)
            .then(|| Reading::at(local - offset))?
    }

    /// `None` is a time out of range.
    #[inline]
    fn in_zone(&self, local: i64) -> Result<Option<Reading>> {
        match self.at_last_offset(local) {
            Some(reading) => Ok(Some(reading)),
            None => self.look_up(local),
        }
    }

    fn look_up(&self, local: i64) -> Result<Option<Reading>> {
        if !(EARLIEST - DAY..=LATEST + DAY).contains(&local) {
            return Ok(None);
        }
        Ok(match self.zone.shown(local) {
            Shown::Once {
                offset,
                from,
                until,
            } => {
                self.last_offset.set((from, until, offset));
                Reading::at(local - offset)
            }
            Shown::Twice { first } => Some(Reading {
                instant: first,
                shown_twice: true,
            }),
            // A date alone means the start of that day, also where the clock skips midnight.
            Shown::Skipped { jump } if local % DAY == 0 => Reading::at(jump),
            Shown::Skipped { .. } => return Err(refusal::skipped(local, self.zone)),
        })
    }

    fn read_other(&self, value: &Value) -> Result<Option<Reading>> {
        match (value, &self.format.0) {
            (Value::Spelled(spelled), _) => self.read_any_text(&spelled.text),
            (Value::Date(days), _) => {
                let reading = self.in_zone(i64::from(*days).saturating_mul(DAY))?;
                (reading.map(Some)).ok_or_else(|| refusal::out_of_range(value))
            }
            _ if !value.is_number() => Err(refusal::wrong_type(value)),
            (_, Format::Pattern(_)) => self.read_any_text(&value.to_string()),
            _ => match self.format.unit() {
                Some(unit) => read_number(value, unit).map(Some),
                None => Err(refusal::number_for_iso(value)),
            },
        }
    }

    fn read_any_text(&self, text: &str) -> Result<Option<Reading>> {
        let Some(text) = imported::present(text) else {
            return Ok(None);
        };
        let Written { local, offset } = match &self.format.0 {
            Format::Pattern(pattern) => {
                (pattern.read(text)).map_err(|misfit| refusal::misfit(text, pattern, &misfit))?
            }
            Format::Number(unit) => {
                let number = imported::spelled_number(text, self.decimal);
                let number = number.ok_or_else(|| refusal::not_a_number(text, *unit, self.decimal));
                return read_number(&number?, *unit).map(Some);
            }
            Format::IsoOrUnix | Format::Iso => match iso::parse(text) {
                Ok(written) => written,
                Err(flaw) => {
                    let number = imported::spelled_number(text, self.decimal);
                    let number = number.ok_or_else(|| refusal::not_iso(text, flaw))?;
                    return match refusal::packed_date_pattern(text) {
                        Some(pattern) => Err(refusal::packed_date(text, pattern)),
                        None => self.read_other(&number),
                    };
                }
            },
        };
        let reading = match offset {
            Some(offset) => Reading::at(local - offset),
            None => self.in_zone(local)?,
        };
        match reading {
            Some(time) if self.is_in_text_limits(&time) => Ok(Some(time)),
            Some(_) => Err(refusal::window_out_of_range(text)),
            None => Err(refusal::out_of_range(&text.into())),
        }
    }
}

#[inline]
fn read_number(number: &Value, unit: Unit) -> Result<Reading> {
    let reading = unit.instant(number).and_then(Reading::at);
    reading.ok_or_else(|| refusal::number_out_of_range(number, unit))
}

impl Reading {
    #[inline]
    fn at(instant: i64) -> Option<Self> {
        (EARLIEST..=LATEST).contains(&instant).then_some(Self {
            instant,
            shown_twice: false,
        })
    }
}
