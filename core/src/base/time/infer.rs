//! `wr_infer_time`: reads a log in local time, and tells by the order of its rows which pass of a
//! repeated hour each is in.

use super::{TimeReader, functions};
use crate::base::imported::DecimalMark;
use crate::{Error, ErrorKind, Result, Value};

/// A log whose rows are read one after the other.
#[derive(Default)]
pub struct LocalLog {
    /// The latest zone and format, and their reader.
    reader: Option<([Value; 2], TimeReader)>,
    previous: Option<Entry>,
    /// The distance between the last two times that differed.
    pace: Option<i64>,
}

#[derive(Clone, Copy)]
struct Entry {
    instant: i64,
    pass: Pass,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Only,
    /// With the instant at which the clock shows the same again.
    First(i64),
    Second,
}

impl LocalLog {
    /// The error for rows whose order the query leaves open.
    pub fn needs_order() -> Error {
        Error::new(ErrorKind::Windowing, "rows tie in its ORDER BY").with_hint(
            "Call it with OVER (ORDER BY …) a column that numbers the log's lines, and no frame.",
        )
    }

    /// The instant of the next row, and the warning for a repeated hour that had no step back.
    ///
    /// # Errors
    /// If an argument cannot be read, or the log steps back twice within a repeated hour.
    pub fn read(
        &mut self,
        time: &Value,
        zone: &Value,
        format: &Value,
    ) -> Result<(Option<i64>, Option<Error>)> {
        let reader = match &mut self.reader {
            Some((settings, reader)) if settings[0] == *zone && settings[1] == *format => reader,
            outdated => {
                let (pattern, clock) = (functions::format(format)?, functions::zone(zone)?);
                let reader = TimeReader::new(pattern, clock, DecimalMark::Point);
                &mut outdated.insert(([zone.clone(), format.clone()], reader)).1
            }
        };
        let Some(reading) = reader.read(time)? else {
            return Ok((None, None));
        };
        let (zone, first) = (reader.zone(), reading.instant);
        let entry = match reading.shown_twice {
            true => self.choose(first, zone.second_showing(first)),
            false => Some(Entry {
                instant: first,
                pass: Pass::Only,
            }),
        };
        let entry = entry.ok_or_else(|| steps_back_again(time))?;
        let previous = self.previous.replace(entry);
        if let Some(previous) = previous.filter(|previous| previous.instant != entry.instant) {
            self.pace = Some(entry.instant - previous.instant);
        }
        let undecided = previous.filter(|previous| {
            let has_left = |again| entry.pass != Pass::Second && entry.instant > again;
            matches!(previous.pass, Pass::First(again) if has_left(again))
        });
        let warning = undecided.map(|previous| {
            let local = Value::Timestamp(zone.local(previous.instant));
            Error::invalid(format!(
                "the clock in {zone} shows {local} twice and the log does not step back there, so \
                 the earlier time was taken"
            ))
            .within("wr_infer_time")
        });
        Ok((Some(entry.instant), warning))
    }

    /// One of the two instants of a local time, unless neither follows the row before.
    fn choose(&self, first: i64, second: i64) -> Option<Entry> {
        // An hourly log shows the step back as the same time again. In a denser one that is a tie.
        let is_sparse = self.pace.is_none_or(|pace| pace >= second - first);
        let steps_back = |instant| {
            let before = self.previous.map_or(i64::MIN, |previous| previous.instant);
            instant < before || (instant == before && is_sparse)
        };
        let was_second = (self.previous).is_some_and(|previous| previous.pass == Pass::Second);
        let (instant, pass) = match () {
            () if !steps_back(first) => (first, Pass::First(second)),
            () if was_second && steps_back(second) => return None,
            () => (second, Pass::Second),
        };
        Some(Entry { instant, pass })
    }
}

fn steps_back_again(time: &Value) -> Error {
    let message = format!(
        "the log steps back a second time in a repeated hour, at {}",
        time.quoted()
    );
    Error::new(ErrorKind::InvalidTime, message).with_hint(
        "Its rows must be in the order of time. If it holds several machines or tags, add \
         PARTITION BY for them.",
    )
}
