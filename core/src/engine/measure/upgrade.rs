//! Reads the measures in a checkpoint from a segment of version 1. It kept points in place of pieces.

use super::LAYOUT;
use super::part::{MeasurePart, Sums};
use super::piece::{Point, read_account};
use super::sum::Sum;
use super::tracker::{Entry, Setting, Tracker, is_known};
use crate::base::codec::Reader;
use crate::base::exact::ProductSum;
use crate::base::memory;
use crate::config::MeasureKind;
use crate::engine::part::GROUP_SIZE;
use crate::engine::{read_instant, read_option};
use crate::model::MeasurePlan;
use crate::{Result, Value};

/// Whether what comes next is of version 1, which starts with a flag. If not, takes the mark that says so.
pub fn is_needed(reader: &mut Reader) -> Result<bool> {
    match reader.rest().first() {
        Some(&LAYOUT) => reader.byte().map(|_| false),
        _ => Ok(true),
    }
}

fn entry(reader: &mut Reader) -> Result<Entry> {
    Ok(Entry {
        point: Point::read(reader)?,
        is_sample: true,
        setting: Setting {
            counts: reader.flag()?,
            group: reader.text()?.into(),
            weight: Value::Null,
        },
    })
}

pub fn tracker(field: &MeasurePlan, reader: &mut Reader) -> Result<Tracker> {
    let mut tracker = Tracker::default();
    if let Some(last) = read_option(reader, entry)? {
        tracker.follow(field, last, &mut Vec::new());
    }
    // The first releases took NaN for a counter's value.
    if field.measure.kind == MeasureKind::Increase {
        tracker.last.take_if(|last| !is_known(field, &last.value));
    }
    Ok(tracker)
}

/// It had the point before the slice, its first and its last, and the sums between those two.
pub fn part(
    field: &MeasurePlan,
    first_row: Option<i64>,
    reader: &mut Reader,
) -> Result<MeasurePart> {
    let mut before = tracker(field, reader)?;
    let ends = read_option(reader, |reader| Ok((entry(reader)?, entry(reader)?)))?;
    let mut part = MeasurePart::after(before.open_since(field));
    part.since = first_row;
    part.sums = Sums(reader.list(|reader| {
        memory::claim(GROUP_SIZE);
        let account = read_account(reader)?;
        let (amount, micros) = (ProductSum::read(reader)?, read_instant(reader)?);
        let rest = None;
        Ok((
            account,
            Sum {
                amount,
                micros,
                rest,
            },
        ))
    })?);
    if let Some((first, last)) = ends {
        (part.settled_at, part.open_after) = (Some(first.point.time), Some(last.point.time));
        let mut pieces = Vec::new();
        before.follow(field, first, &mut pieces);
        pieces.iter().for_each(|piece| part.take(field, piece));
    }
    Ok(part)
}
