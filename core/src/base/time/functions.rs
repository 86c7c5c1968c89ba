//! The SQL functions on times, from values to values. A NULL time gives NULL, and a NULL in place
//! of an optional argument gives its default.

use super::{Duration, Hops, Origin, TimeFormat, TimeReader, Window, Zone};
use crate::base::imported::DecimalMark;
use crate::{Error, Result, VERSION, Value};

/// `wr_version()`
pub fn version() -> String {
    format!("{VERSION} (tzdata {})", Zone::RULES)
}

/// A `size`, `slide` or `gap` argument.
pub fn duration(argument: &Value) -> Result<Option<Duration>> {
    let is_null = argument.is_null() || argument.as_text() == Some("");
    (!is_null)
        .then(|| Duration::from_value(argument))
        .transpose()
}

/// A `zone` argument.
pub fn zone(argument: &Value) -> Result<Zone> {
    optional(argument, Zone::parse)
}

/// An `origin` argument.
pub fn origin(argument: &Value) -> Result<Origin> {
    optional(argument, Origin::parse)
}

/// A `format` argument.
pub fn format(argument: &Value) -> Result<TimeFormat> {
    optional(argument, TimeFormat::parse)
}

fn optional<T: Default>(argument: &Value, parse: fn(&str) -> Result<T>) -> Result<T> {
    match argument.as_text() {
        None if argument.is_null() => Ok(T::default()),
        Some("") => Ok(T::default()),
        Some(text) => parse(text),
        None => parse(&argument.to_string()),
    }
}

/// `wr_time`: the instant, and the warning for a local time that the clock shows twice.
pub fn time(value: &Value, format: TimeFormat, zone: Zone) -> Result<(Option<i64>, Option<Error>)> {
    let reader = TimeReader::new(format, zone, DecimalMark::Point);
    let reading = reader.read(value)?;
    let warning = reading
        .filter(|reading| reading.shown_twice)
        .map(|reading| {
            Error::invalid(reader.shown_twice_warning(reading.instant)).within("wr_time")
        });
    Ok((reading.map(|reading| reading.instant), warning))
}

/// `wr_seconds`
pub fn seconds(since: &Value, until: &Value) -> Result<Value> {
    let reader = TimeReader::default();
    let both = reader.read(since)?.zip(reader.read(until)?);
    let seconds = both.map(|(since, until)| super::seconds(until.instant - since.instant));
    Ok(seconds.into())
}

/// `wr_bucket` and `wr_bucket_end`, where `edge` gives that edge of an instant's window.
pub fn bucket(reader: &TimeReader, time: &Value, edge: impl FnOnce(i64) -> i64) -> Result<Value> {
    match reader.read(time)? {
        Some(reading) => reader.write(edge(reading.instant), reader.kind_of(time)),
        None => Ok(Value::Null),
    }
}

/// The rows of `wr_hop`.
pub fn hop(time: &Value, hops: &Hops) -> Result<Vec<Vec<Value>>> {
    let reader = TimeReader::default();
    let Some(reading) = reader.read(time)? else {
        return Ok(Vec::new());
    };
    let kind = reader.kind_of(time);
    let row =
        |Window { start, end }| Ok(vec![reader.write(start, kind)?, reader.write(end, kind)?]);
    hops.holding(reading.instant).map(row).collect()
}
