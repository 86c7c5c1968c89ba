//! Reading times by a strftime pattern.

use chrono::format::{Fixed, Item, Numeric, Parsed, StrftimeItems, parse_and_remainder};
use chrono::{Datelike, ParseError};

use super::DAY;
use super::iso::{self, Written};
use crate::{Error, Result, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Pattern {
    pub text: String,
    items: Vec<Item<'static>>,
}

/// Why text does not fit a pattern.
pub(super) enum Misfit {
    Shape,
    NoSuchTime,
    ShortYear,
    PastMidnight,
}

impl From<ParseError> for Misfit {
    fn from(error: ParseError) -> Self {
        use chrono::format::ParseErrorKind::{Impossible, OutOfRange};
        match error.kind() {
            OutOfRange | Impossible => Self::NoSuchTime,
            _ => Self::Shape,
        }
    }
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self> {
        let refuse = |why: &str, hint: &str| {
            let message = format!("the time format {} {why}", Value::from(text).quoted());
            Error::invalid(message).with_hint(hint)
        };
        // SQLite's own %f includes the seconds.
        let spelled_out = if text.contains("%S") || text.contains("%T") {
            text.to_owned()
        } else {
            text.replace(":%f", ":%S%.f")
        };
        let items = StrftimeItems::new(spelled_out.trim()).parse_to_owned();
        let items = items.map_err(|_| {
            refuse(
                "has an unknown % code",
                "The usual codes are %Y, %y, %m, %b, %d, %H, %I, %p, %M, %S, %f and %z.",
            )
        })?;
        let has = |wanted: &[Numeric]| has_number(&items, wanted);
        let has_half_day = (items.iter())
            .any(|item| matches!(item, Item::Fixed(Fixed::LowerAmPm | Fixed::UpperAmPm)));
        if has(&[Numeric::Hour12]) && !has_half_day {
            let hint = "Add %p for AM and PM, or use %H for a 24-hour clock.";
            return Err(refuse("has a 12-hour clock without %p", hint));
        }
        if has(&[Numeric::Minute]) && !has(&[Numeric::Hour, Numeric::Hour12]) {
            let hint = "%M is the minute and %m the month.";
            return Err(refuse("has minutes without hours", hint));
        }
        Ok(Self {
            text: text.to_owned(),
            items,
        })
    }

    pub fn has_24_hour_clock(&self) -> bool {
        has_number(&self.items, &[Numeric::Hour])
    }

    pub fn read(&self, text: &str) -> Result<Written, Misfit> {
        let mut fields = Parsed::new();
        let (mut rest, mut fraction, mut offset) = (text, 0, None);
        let mut ends_day = false;
        for (index, item) in self.items.iter().enumerate() {
            let before = rest;
            // chrono would read ".5" by %f as 5 nanoseconds, and pass over any name for %Z.
            match item {
                Item::Numeric(Numeric::Nanosecond, _) => {
                    (fraction, rest) = iso::fraction(rest).ok_or(Misfit::Shape)?;
                }
                Item::Fixed(Fixed::Nanosecond) => {
                    let digits = rest.strip_prefix('.').and_then(iso::fraction);
                    (fraction, rest) = digits.unwrap_or((0, rest));
                }
                Item::Numeric(Numeric::Hour, _)
                    if let Some(after) = rest.trim_start().strip_prefix("24") =>
                {
                    fields.set_hour(0)?;
                    (ends_day, rest) = (true, after);
                }
                _ if is_offset(item) => {
                    let read = match starts_with_sign(&self.items[index + 1..]) {
                        true => iso::plain_offset,
                        false => iso::offset,
                    };
                    let (east, after) = read(rest.trim_start()).ok_or(Misfit::Shape)?;
                    (offset, rest) = (Some(east), after);
                }
                _ => rest = parse_and_remainder(&mut fields, rest, [item].into_iter())?,
            }
            let taken = before[..before.len() - rest.len()].trim_start();
            if matches!(item, Item::Numeric(Numeric::Year, _)) && taken.len() < 4 {
                return Err(Misfit::ShortYear);
            }
        }
        if !rest.is_empty() {
            return Err(Misfit::Shape);
        }
        let listed = fields.offset().map(|east| i64::from(east) * super::SECOND);
        let offset = fields.timestamp().map(|_| 0).or(offset).or(listed);
        let local = local_time(fields)? + fraction;
        if ends_day && local % DAY != 0 {
            return Err(Misfit::PastMidnight);
        }
        let local = local + i64::from(ends_day) * DAY;
        Ok(Written { local, offset })
    }
}

fn has_number(items: &[Item], wanted: &[Numeric]) -> bool {
    (items.iter()).any(|item| matches!(item, Item::Numeric(n, _) if wanted.contains(n)))
}

fn is_offset(item: &Item) -> bool {
    use Fixed::{TimezoneName, TimezoneOffset, TimezoneOffsetColon};
    matches!(
        item,
        Item::Fixed(TimezoneName | TimezoneOffset | TimezoneOffsetColon)
    )
}

/// Whether these items read a sign first, as the second of `%Z%z` does.
fn starts_with_sign(items: &[Item]) -> bool {
    let first = items
        .iter()
        .find(|item| !matches!(item, Item::OwnedSpace(_)));
    first.is_some_and(|item| match item {
        Item::OwnedLiteral(text) => text.starts_with(['+', '-']),
        _ => is_offset(item),
    })
}

/// Takes the smaller units that a pattern leaves out as their first value.
fn local_time(mut fields: Parsed) -> Result<i64, ParseError> {
    if fields.timestamp().is_none() {
        let has_year = fields.year().or(fields.year_mod_100()).or(fields.isoyear());
        if has_year.is_none()
            && fields
                .month()
                .or(fields.day())
                .or(fields.ordinal())
                .is_none()
        {
            fields.set_year(chrono::DateTime::UNIX_EPOCH.year().into())?;
            fields.set_ordinal(1)?;
        } else if fields.month().is_some() && fields.day().is_none() {
            fields.set_day(1)?;
        }
        if fields.hour_mod_12().is_none() {
            fields.set_hour(0)?;
        }
        if fields.minute().is_none() {
            fields.set_minute(0)?;
        }
    }
    let time = fields.to_naive_datetime_with_offset(0)?;
    Ok(time.and_utc().timestamp_micros())
}
