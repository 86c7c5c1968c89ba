//! The values between which a measure's stretches run.

use super::read_instant;
use crate::base::codec::{Reader, Writer};
use crate::batch::Rows;
use crate::config::MeasureKind;
use crate::model::{Cells, MeasurePlan};
use crate::{Result, Value};

/// A value at a time, where a stretch starts or ends. The points of one instant go in this order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub time: i64,
    pub value: Value,
    /// Whether the row passes the field's filter, and its group. The stretch from it goes by them.
    pub counts: bool,
    pub group: String,
}

/// Whether a value makes a point. NaN does not, as SQLite stores it as NULL. Nor does any counter
/// show an infinity.
#[inline(always)]
pub fn is_point(field: &MeasurePlan, value: &Value) -> bool {
    let x = match value {
        Value::Null => return false,
        Value::Float(x) => *x,
        Value::Numeric(_) => value.as_float().unwrap_or_default(),
        _ => return true,
    };
    x.is_finite() || (x.is_infinite() && field.measure.kind != MeasureKind::Increase)
}

impl Point {
    /// The point of one of the rows, if it has one.
    pub fn of(field: &MeasurePlan, rows: Rows, index: usize) -> Option<Self> {
        let row = rows.row(index);
        let value = row.cell(field.value);
        is_point(field, &value).then(|| Self {
            time: rows.times()[index],
            value: value.into_owned(),
            counts: field.selection.takes(&row),
            group: field.selection.group_of(&row),
        })
    }

    pub fn first(field: &MeasurePlan, rows: Rows) -> Option<Self> {
        Self::of_instant(field, rows, 0..rows.len())?.min()
    }

    pub fn last(field: &MeasurePlan, rows: Rows) -> Option<Self> {
        Self::of_instant(field, rows, (0..rows.len()).rev())?.max()
    }

    /// The points of the instant in which a search through the rows first finds one.
    fn of_instant(
        field: &MeasurePlan,
        rows: Rows,
        mut search: impl Iterator<Item = usize>,
    ) -> Option<impl Iterator<Item = Self>> {
        let has_point = |index: &usize| is_point(field, &rows.row(*index).cell(field.value));
        let instant = rows.instant(search.find(has_point)?);
        Some((0..instant.len()).filter_map(move |index| Self::of(field, instant, index)))
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.signed(self.time);
        writer.value(&self.value);
        writer.flag(self.counts);
        writer.bytes(self.group.as_bytes());
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            time: read_instant(reader)?,
            value: reader.value()?,
            counts: reader.flag()?,
            group: reader.text()?.to_owned(),
        })
    }
}
