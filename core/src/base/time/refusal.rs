//! Why a value cannot be read as a time: the likely cause, and the fix.

use super::format::{UNIX, UNIX_MS, UNIX_US, Unit};
use super::iso::Flaw;
use super::pattern::{Misfit, Pattern};
use super::{EARLIEST, LATEST, Zone, midnight};
use crate::base::imported::{self, STRAY_ROW};
use crate::{Error, ErrorKind, Value};

fn refuse(text: &str, why: &str, hint: impl Into<String>) -> Error {
    let message = format!("{} {why}", Value::from(text).quoted());
    Error::new(ErrorKind::InvalidTime, message).with_hint(hint)
}

fn name_the_format(formats: &str) -> String {
    format!("Name the format with \"time_format\" in a view, or with wr_time: {formats}.")
}

fn has_digits(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

fn has_half_day(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphabetic());
    words.any(|word| word.eq_ignore_ascii_case("AM") || word.eq_ignore_ascii_case("PM"))
}

pub(super) fn not_iso(text: &str, flaw: Flaw) -> Error {
    let not_a_time = |hint: &str| refuse(text, "is not a time", hint);
    if !has_digits(text) {
        return not_a_time(STRAY_ROW);
    }
    if text.contains([';', '\t', '|']) || (text.contains(':') && text.matches(',').count() > 1) {
        return not_a_time("It holds several cells. Import the file again with its own separator.");
    }
    match flaw {
        Flaw::NoSuchDay => refuse(
            text,
            "is not a date on the calendar",
            "Dates are read as year, month, day. For another order, set \"time_format\" in a view \
             or use wr_time.",
        ),
        Flaw::BadClock => refuse(
            text,
            "has no valid time of day",
            "Write it as HH:MM:SS, or name its pattern with \"time_format\" in a view or with \
             wr_time.",
        ),
        Flaw::BadOffset => refuse(
            text,
            "ends in something other than Z, UTC or an offset such as +02:00",
            "Abbreviations of zones are ambiguous. Put that text into a pattern with \
             \"time_format\" and name the zone with \"input_zone\", or pass both to wr_time.",
        ),
        Flaw::NoDate => {
            if let Some(formats) = year_last_formats(text) {
                let why = "is a day-first or month-first date, which is never guessed";
                refuse(text, why, name_the_format(&formats))
            } else if imported::is_number_with_comma(text) {
                not_a_time("For a number with a decimal comma, set \"decimal\": \",\" in a view.")
            } else if super::iso::time_of_day(text).is_some() {
                refuse(
                    text,
                    "is a time of day without a date",
                    "Join it to its date, as in \"computed\": {\"ts\": \"date || ' ' || time\"}, \
                     or set \"time_format\" to '%H:%M:%S' if all rows are of one day.",
                )
            } else {
                let hint = name_the_format("a strftime pattern such as '%d %b %Y %H:%M:%S'");
                refuse(text, "is not an ISO 8601 time", hint)
            }
        }
    }
}

/// Whether text is surely a date such as `31/01/2024`, and no version number such as `1.2.10`.
pub(crate) fn is_year_last_date(text: &str) -> bool {
    year_last_formats(text)
        .is_some_and(|formats| formats.contains("%Y") || text.contains([':', '/']))
}

/// The patterns that would read a date such as `31/01/2024 08:00`.
fn year_last_formats(text: &str) -> Option<String> {
    let (date, clock) = text.split_once([' ', 'T']).unwrap_or((text, ""));
    let separator = date.chars().find(|c| matches!(c, '/' | '.' | '-'))?;
    let parts: Vec<&str> = date.split(separator).collect();
    let [first, second, year] = parts[..] else {
        return None;
    };
    let (first, second) = (first.parse::<u8>().ok()?, second.parse::<u8>().ok()?);
    let year = if year.len() > 2 { "%Y" } else { "%y" };
    let twelve_hours = clock.ends_with(['M', 'm']);
    let mut time = match (clock.matches(':').count(), twelve_hours) {
        (0, _) => String::new(),
        (_, false) => " %H:%M".to_owned(),
        (_, true) => " %I:%M".to_owned(),
    };
    for (needed, code) in [
        (clock.matches(':').count() > 1, ":%S"),
        (clock.contains('.'), "%.f"),
        (twelve_hours, " %p"),
    ] {
        time.extend(needed.then_some(code));
    }
    let day_first = format!("'%d{separator}%m{separator}{year}{time}'");
    let month_first = format!("'%m{separator}%d{separator}{year}{time}'");
    Some(match (first > 12, second > 12) {
        (true, false) => day_first,
        (false, true) => month_first,
        _ => format!("{day_first} or {month_first}"),
    })
}

pub(super) fn misfit(text: &str, pattern: &Pattern, misfit: &Misfit) -> Error {
    let hint = match misfit {
        _ if !has_digits(text) => STRAY_ROW,
        Misfit::ShortYear => "%Y is a year of four digits. Use %y for one of two.",
        Misfit::PastMidnight => "The hour 24 is read only in 24:00, the end of the day.",
        _ if pattern.has_24_hour_clock() && has_half_day(text) => {
            "%H is the hour of a 24-hour clock. With AM and PM, use %I for the hour, and %p."
        }
        Misfit::NoSuchTime => {
            "A part is out of range. Check the order of day and month in \"time_format\" or \
             wr_time's format."
        }
        Misfit::Shape => {
            "\"time_format\" or wr_time's format must match the whole text, and give a date its \
             year. %.f takes a fraction of a second, and %z an offset."
        }
    };
    let pattern = Value::from(pattern.text.as_str()).quoted();
    refuse(
        text,
        &format!("does not fit the time format {pattern}"),
        hint,
    )
}

/// The pattern of a date written without separators, such as `20240131`.
pub(super) fn packed_date_pattern(digits: &str) -> Option<&'static str> {
    let pattern = match digits.len() {
        8 => "%Y%m%d",
        12 => "%Y%m%d%H%M",
        14 => "%Y%m%d%H%M%S",
        _ => return None,
    };
    let date: u32 = digits.get(..8)?.parse().ok()?;
    let year = (date / 10_000) as i32;
    let is_date = (1970..2100).contains(&year) && !digits.contains(['.', ',']);
    midnight(year, date / 100 % 100, date % 100).and(is_date.then_some(pattern))
}

pub(super) fn packed_date(text: &str, pattern: &str) -> Error {
    let hint = name_the_format(&format!("'{pattern}' or 'unix'"));
    refuse(text, "could be a date or a number of seconds", hint)
}

pub(super) fn not_a_number(text: &str, unit: Unit, mark: imported::DecimalMark) -> Error {
    let hint = match imported::not_a_number(text, mark).hint() {
        Some(hint) if !text.contains([':', '-', '/']) => hint.to_owned(),
        _ => "Change or remove \"time_format\" or wr_time's format.".to_owned(),
    };
    let why = format!("is not a number, which the time format {} needs", unit.name);
    refuse(text, &why, hint)
}

pub(super) fn number_for_iso(number: &Value) -> Error {
    let message = format!("{} is a number, not an ISO 8601 time", number.quoted());
    Error::new(ErrorKind::InvalidTime, message)
        .with_hint(name_the_format("'unix', 'unix_ms', 'unix_us' or 'julian'"))
}

pub(super) fn out_of_range(value: &Value) -> Error {
    let message = format!("{} is not a time in the years 1 to 9999", value.quoted());
    Error::new(ErrorKind::TimeOutOfRange, message)
}

pub(super) fn window_out_of_range(text: &str) -> Error {
    let text = Value::from(text).quoted();
    let message = format!("{text} is in a window that reaches beyond the years 1 to 9999");
    Error::new(ErrorKind::TimeOutOfRange, message).with_hint(
        "If it stands for an unknown time, leave such rows out with \"filter\", or set \
         \"on_record_error\".",
    )
}

pub(super) fn number_out_of_range(number: &Value, unit: Unit) -> Error {
    let fits = |finer: &&Unit| {
        let instant = finer.instant(number);
        finer.micros < unit.micros && instant.is_some_and(|at| (EARLIEST..=LATEST).contains(&at))
    };
    let finer = [UNIX, UNIX_MS, UNIX_US].iter().find(fits);
    let formats = match (packed_date_pattern(&number.to_string()), finer) {
        (Some(pattern), _) => format!("'{pattern}' for a date, or 'unix_ms' for milliseconds"),
        (None, Some(&UNIX)) => "'unix' for seconds".to_owned(),
        (None, _) => "'unix_ms' for milliseconds or 'unix_us' for microseconds; divide \
                      nanoseconds by 1000 first"
            .to_owned(),
    };
    out_of_range(number).with_hint(name_the_format(&formats))
}

pub(super) fn skipped(local: i64, zone: Zone) -> Error {
    let local = Value::Timestamp(local);
    let message = format!("{local} does not exist in {zone}: the clock skips it");
    Error::new(ErrorKind::InvalidTime, message).with_hint(
        "If a stamp marks the end of its hour or other interval, subtract that interval first, in \
         \"computed\" or in wr_time's argument. Otherwise check that the zone is the logger's, \
         and mend the row or set \"on_record_error\".",
    )
}

pub(super) fn wrong_type(value: &Value) -> Error {
    let message = format!("{} is not a time", value.quoted());
    Error::new(ErrorKind::WrongType, message)
        .with_hint("A time is a timestamp, a date, ISO 8601 text or a number.")
}
