//! Writing a computed time in the kind of its input.

use bigdecimal::BigDecimal;
use chrono::{Datelike, Timelike};

use super::format::{UNIX, Unit};
use super::{
    EARLIEST, LATEST, Reading, SECOND, TimeFormat, TimeReader, civil, iso, refusal, seconds,
};
use crate::base::imported;
use crate::{Result, Value};

/// The form in which a time is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeKind {
    /// `timestamptz`
    Instant,
    /// `timestamp`, on the clock of the reader's zone. Dates give this too.
    Timestamp,
    /// An integer in the format's unit, or a float where the time is no whole number of them.
    Integer,
    /// A float in the format's unit.
    Float,
    /// A `numeric` in the format's unit.
    Numeric,
    /// `YYYY-MM-DD HH:MM:SS` on the clock of the reader's zone, with a fraction where needed.
    /// A time that the clock shows for the second time ends in its offset.
    Text,
}

impl TimeReader {
    /// The kind of the times computed from `value`. Text that spells a number counts as the number.
    #[inline]
    pub fn kind_of(&self, value: &Value) -> TimeKind {
        match value {
            Value::Instant(_) => TimeKind::Instant,
            Value::Timestamp(_) | Value::Date(_) => TimeKind::Timestamp,
            _ if self.format.unit().is_none() => TimeKind::Text,
            Value::Int(_) => TimeKind::Integer,
            Value::Float(_) => TimeKind::Float,
            Value::Numeric(_) => TimeKind::Numeric,
            _ => self.kind_of_text(value.as_text().unwrap_or_default()),
        }
    }

    fn kind_of_text(&self, text: &str) -> TimeKind {
        let text = imported::present(text).filter(|text| !text.contains(':'));
        match text.and_then(|text| imported::spelled_number(text, self.decimal)) {
            Some(number) => self.kind_of(&number),
            None => TimeKind::Text,
        }
    }

    /// An instant as a value of this kind.
    ///
    /// # Errors
    /// If text is wanted for a time outside the years 1 to 9999.
    #[inline]
    pub fn write(&self, instant: i64, kind: TimeKind) -> Result<Value> {
        let unit = || self.format.unit().unwrap_or(UNIX);
        Ok(match kind {
            TimeKind::Instant => Value::Instant(instant),
            TimeKind::Timestamp => Value::Timestamp(self.zone.local(instant)),
            TimeKind::Integer | TimeKind::Float | TimeKind::Numeric => {
                number(instant, unit(), kind)
            }
            TimeKind::Text => Value::Text(self.text(instant)?),
        })
    }

    /// The latest instant up to this one that is written as a whole number.
    pub fn whole(&self, instant: i64) -> i64 {
        let unit = self.format.unit().unwrap_or(UNIX);
        instant - (instant - unit.zero).rem_euclid(unit.micros)
    }

    /// Reads back what [`TimeReader::write`] gave. Its text is ISO 8601, whatever the format.
    ///
    /// # Errors
    /// As for [`TimeReader::read`].
    pub fn read_written(&self, time: &Value) -> Result<Option<Reading>> {
        match time.is_number() {
            true => self.read(time),
            false => Self::new(TimeFormat::default(), self.zone, self.decimal).read(time),
        }
    }

    fn text(&self, instant: i64) -> Result<String> {
        let period = self.zone.period(instant);
        let local = instant + period.offset;
        let mut text = local_text(local)?;
        if local < period.first_new_local() {
            text += &iso::offset_text(period.offset);
        }
        Ok(text)
    }
}

fn number(instant: i64, unit: Unit, kind: TimeKind) -> Value {
    let micros = instant - unit.zero;
    match kind {
        TimeKind::Integer if micros % unit.micros == 0 => Value::Int(micros / unit.micros),
        TimeKind::Numeric => {
            let exact = (BigDecimal::from(micros) / unit.micros).round(12);
            Value::Numeric(exact.normalized().to_plain_string().into())
        }
        _ if unit.micros == SECOND => Value::Float(seconds(micros)),
        _ => Value::Float(micros as f64 / unit.micros as f64),
    }
}

/// By hand, because `format!` would cost more than the rest of a small window.
fn local_text(local: i64) -> Result<String> {
    if !(EARLIEST..=LATEST).contains(&local) {
        return Err(refusal::out_of_range(&Value::Timestamp(local)));
    }
    let time = civil(local);
    let mut text = String::with_capacity(26);
    let mut push = |before: &str, number: u32, digits: u32| {
        text.push_str(before);
        for place in (0..digits).rev() {
            text.push(char::from(b'0' + (number / 10_u32.pow(place) % 10) as u8));
        }
    };
    push("", time.year() as u32, 4);
    push("-", time.month(), 2);
    push("-", time.day(), 2);
    push(" ", time.hour(), 2);
    push(":", time.minute(), 2);
    push(":", time.second(), 2);
    match time.nanosecond() / 1000 {
        0 => {}
        micros if micros % 1000 == 0 => push(".", micros / 1000, 3),
        micros => push(".", micros, 6),
    }
    Ok(text)
}
