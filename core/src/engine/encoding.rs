//! What the parts of a checkpoint are written with, besides values.

use crate::Result;
use crate::base::codec::{Reader, Writer, damaged};
use crate::base::time;
use crate::config::BEFORE_ALL;

/// A time, or [`BEFORE_ALL`]. The bound leaves room for a window's edges, and keeps the sum of a
/// few times from overflowing.
pub fn read_time(reader: &mut Reader) -> Result<i64> {
    match reader.signed()? {
        time if time == BEFORE_ALL || time.abs() < 4 * time::LATEST => Ok(time),
        _ => Err(damaged("a time out of range")),
    }
}

/// As [`read_time`], where there must be a time.
pub fn read_instant(reader: &mut Reader) -> Result<i64> {
    let time = Some(read_time(reader)?).filter(|time| *time != BEFORE_ALL);
    time.ok_or_else(|| damaged("a time out of range"))
}

pub fn write_option<T>(writer: &mut Writer, item: Option<&T>, write: impl Fn(&T, &mut Writer)) {
    writer.flag(item.is_some());
    item.inspect(|item| write(item, writer));
}

pub fn read_option<'a, T>(
    reader: &mut Reader<'a>,
    read: impl FnOnce(&mut Reader<'a>) -> Result<T>,
) -> Result<Option<T>> {
    reader.flag()?.then(|| read(reader)).transpose()
}
