//! The labels along the axis of windows.

use crate::base::time::{DAY, MINUTE, SECOND, TimeKind, TimeReader, Zone};
use crate::{Result, Value};

/// How the times of windows are shown.
pub enum Labels<'a> {
    /// On a zone's clock.
    Times(Zone),
    /// The same, but as dates alone if each is the start of a day.
    Dates(Zone),
    /// As the numbers that they are, such as row numbers.
    Numbers(&'a TimeReader),
}

impl Labels<'_> {
    /// The date and the rest of each label. The instants are in order.
    pub fn of(&self, instants: &[i64]) -> Result<Vec<(String, String)>> {
        let each = instants.iter().copied();
        match *self {
            Self::Numbers(reader) => each
                .map(|instant| Ok(alone(reader.write(instant, TimeKind::Integer)?.to_string())))
                .collect(),
            Self::Dates(zone) if each.clone().all(|instant| starts_day(zone, instant)) => Ok(each
                .map(|instant| alone(date_and_time(zone.local(instant)).0))
                .collect()),
            Self::Times(zone) | Self::Dates(zone) => {
                let unit = coarsest_unit(zone, instants);
                Ok(each.map(|instant| on_clock(zone, instant, unit)).collect())
            }
        }
    }
}

/// The labels of round times, of which no digit may be lost.
pub fn in_full(zone: Zone, instants: &[i64]) -> Vec<(String, String)> {
    let is_whole = |unit: &i64| {
        instants
            .iter()
            .all(|instant| zone.local(*instant) % unit == 0)
    };
    let unit = [MINUTE, SECOND, 1000]
        .into_iter()
        .find(is_whole)
        .unwrap_or(1);
    instants
        .iter()
        .map(|instant| on_clock(zone, *instant, unit))
        .collect()
}

fn alone(label: String) -> (String, String) {
    (String::new(), label)
}

/// A day starts later than 00:00 where the clock skips that.
fn starts_day(zone: Zone, instant: i64) -> bool {
    let day = |instant| zone.local(instant).div_euclid(DAY);
    day(instant - 1) < day(instant)
}

/// Minutes if all instants are whole ones, or else the coarsest unit that tells them apart.
fn coarsest_unit(zone: Zone, instants: &[i64]) -> i64 {
    if instants
        .iter()
        .all(|instant| zone.local(*instant) % MINUTE == 0)
    {
        return MINUTE;
    }
    let tells_apart = |unit: &i64| {
        let differ = |a: i64, b: i64| a == b || a.div_euclid(*unit) != b.div_euclid(*unit);
        instants.windows(2).all(|pair| differ(pair[0], pair[1]))
    };
    [SECOND, 1000].into_iter().find(tells_apart).unwrap_or(1)
}

fn on_clock(zone: Zone, instant: i64, unit: i64) -> (String, String) {
    let (date, time) = date_and_time(zone.local(instant));
    let micros = instant.rem_euclid(SECOND);
    let time = match unit {
        MINUTE => time[.."00:00".len()].to_owned(),
        SECOND => time,
        1000 => format!("{time}.{:03}", micros / 1000),
        _ => format!("{time}.{micros:06}"),
    };
    let again = if zone.repeats(instant) { " again" } else { "" };
    (date, time + again)
}

/// To the second.
pub fn date_and_time(local: i64) -> (String, String) {
    let text = Value::Timestamp(local - local.rem_euclid(SECOND)).to_string();
    let (date, time) = text.split_once(' ').unwrap_or_default();
    (date.to_owned(), time.to_owned())
}
