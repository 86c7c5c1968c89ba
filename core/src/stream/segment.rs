//! A partition's history is a chain of segments, each a checkpoint and the windows that followed it.

use std::ops::Range;

use super::progress::{read_count, sealed, unsealed, versioned};
use super::{Stream, damaged_stream};
use crate::codec::{Reader, damaged};
use crate::config::BEFORE_ALL;
use crate::engine::{Window, read_time};
use crate::{Result, Value};

/// The bytes that name a partition.
pub type Key = Box<[u8]>;

/// The columns of the table of segments.
pub const WIDTH: usize = 6;
const HEADS_AT_ONCE: usize = 16;

#[derive(Clone, Debug)]
pub struct Segment {
    /// It covers the rows from this time, or from the horizon if that is later, up to the next one.
    pub since: i64,
    /// The engine's state before those rows.
    pub checkpoint: Vec<u8>,
    /// No row of it is earlier than this. `None` where it has no rows.
    pub first_row: Option<i64>,
    /// Its rows and windows, which is what running it again would cost.
    pub weight: i64,
    /// The windows that its rows closed, end to end.
    pub windows: Vec<u8>,
    /// What only the last segment has.
    pub head: Option<Head>,
}

#[derive(Clone, Debug)]
pub struct Head {
    /// The engine's state after the partition's last row.
    pub state: Vec<u8>,
    /// Whether the latest time closed a window.
    pub has_closed: bool,
    /// The windows that were left, end to end.
    pub tail: Vec<u8>,
}

impl Default for Segment {
    /// The start of a partition.
    fn default() -> Self {
        Self::at(BEFORE_ALL, Vec::new())
    }
}

impl Segment {
    /// A segment with no rows yet.
    pub fn at(since: i64, checkpoint: Vec<u8>) -> Self {
        Self {
            since,
            checkpoint,
            first_row: None,
            weight: 0,
            windows: Vec::new(),
            head: None,
        }
    }

    /// The same start, to be run again.
    pub fn emptied(self) -> Self {
        Self::at(self.since, self.checkpoint)
    }

    /// Whether it is all that is left of a partition that has no rows.
    pub fn is_void(&self) -> bool {
        self.checkpoint.is_empty() && self.first_row.is_none() && self.head.is_some()
    }

    /// All its windows, end to end.
    pub fn into_windows(mut self) -> Vec<u8> {
        self.windows
            .extend(self.head.into_iter().flat_map(|head| head.tail));
        self.windows
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = versioned();
        writer.signed(self.since);
        writer.bytes(&self.checkpoint);
        writer.signed(self.first_row.unwrap_or(BEFORE_ALL));
        writer.signed(self.weight);
        writer.bytes(&self.windows);
        writer.flag(self.head.is_some());
        if let Some(head) = &self.head {
            writer.bytes(&head.state);
            writer.flag(head.has_closed);
            writer.bytes(&head.tail);
        }
        sealed(writer)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let reader = &mut unsealed(bytes)?;
        let head = |reader: &mut Reader| {
            Result::<_>::Ok(Head {
                state: reader.bytes()?.to_vec(),
                has_closed: reader.flag()?,
                tail: reader.bytes()?.to_vec(),
            })
        };
        let segment = Self {
            since: read_time(reader)?,
            checkpoint: reader.bytes()?.to_vec(),
            first_row: Some(read_time(reader)?).filter(|time| *time != BEFORE_ALL),
            weight: read_count(reader)?,
            windows: reader.bytes()?.to_vec(),
            head: reader.flag()?.then(|| head(reader)).transpose()?,
        };
        reader.finish().map(|()| segment)
    }

    fn from_value(body: &Value) -> Result<Self> {
        Self::from_bytes(bytes(body)?).map_err(damaged_stream)
    }
}

pub fn bytes(value: &Value) -> Result<&[u8]> {
    match value {
        Value::Bytes(bytes) => Ok(bytes),
        _ => Err(damaged_stream(damaged("something else where bytes belong"))),
    }
}

impl Stream<'_> {
    /// Gives each of the windows that lie end to end in `bytes`.
    pub(super) fn each_window(
        &self,
        bytes: &[u8],
        mut take: impl FnMut(Window) -> Result<()>,
    ) -> Result<()> {
        let mut reader = self.host.reader(bytes);
        while !reader.rest().is_empty() {
            take(Window::read(&self.plan, &mut reader)?)?;
        }
        Ok(())
    }

    /// Gives the segments that meet a condition, which may go on with an order.
    pub(super) fn each_segment(
        &self,
        condition: &str,
        parameters: &[Value],
        mut take: impl FnMut(&[u8], Segment) -> Result<()>,
    ) -> Result<()> {
        let query = format!(
            "SELECT part, body FROM {} WHERE {condition}",
            self.tables.segments
        );
        self.host.query(&query, parameters, &mut |row| {
            take(bytes(&row[0])?, Segment::from_value(&row[1])?).map(|()| true)
        })
    }

    fn one_segment(&self, key: &[u8], condition: &str, time: i64) -> Result<Option<Segment>> {
        let mut found = None;
        let (condition, key) = (
            format!("part = $1 AND {condition}"),
            Value::Bytes(key.into()),
        );
        self.each_segment(&condition, &[key, time.into()], |_, segment| {
            found = Some(segment);
            Ok(())
        })?;
        Ok(found)
    }

    /// The segment that covers a time. A partition that has none gets its first.
    pub(super) fn segment_at(&self, key: &[u8], time: i64) -> Result<Segment> {
        let found = self.one_segment(key, "since <= $2 ORDER BY since DESC LIMIT 1", time)?;
        Ok(found.unwrap_or_default())
    }

    /// The segment that starts after `time` and `skipped` others.
    pub(super) fn segment_after(
        &self,
        key: &[u8],
        time: i64,
        skipped: u64,
    ) -> Result<Option<Segment>> {
        self.one_segment(
            key,
            &format!("since > $2 ORDER BY since LIMIT 1 OFFSET {skipped}"),
            time,
        )
    }

    fn delete_segments(
        &self,
        key: &[u8],
        range: &Range<i64>,
        returning: &str,
    ) -> Result<Vec<Vec<Value>>> {
        let table = &self.tables.segments;
        let delete = format!(
            "DELETE FROM {table} WHERE part = $1 AND since >= $2 AND since < $3{returning}"
        );
        let parameters = [
            Value::Bytes(key.into()),
            range.start.into(),
            range.end.into(),
        ];
        Ok(self.host.execute(&delete, &parameters)?.rows)
    }

    /// Removes the segments that start in a range.
    pub(super) fn forget_segments(&self, key: &[u8], range: &Range<i64>) -> Result<()> {
        self.delete_segments(key, range, "").map(drop)
    }

    /// Removes these partitions' heads, each named by its start, in few statements.
    pub(super) fn forget_heads(&self, heads: &[(&[u8], i64)]) -> Result<()> {
        for heads in heads.chunks(HEADS_AT_ONCE) {
            let conditions = (1..=heads.len())
                .map(|n| format!("(part = ${} AND since = ${})", 2 * n - 1, 2 * n));
            let conditions = conditions.collect::<Vec<_>>().join(" OR ");
            let names = heads
                .iter()
                .flat_map(|(key, since)| [Value::Bytes((*key).into()), (*since).into()]);
            let delete = format!("DELETE FROM {} WHERE {conditions}", self.tables.segments);
            self.host.execute(&delete, &names.collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// As [`Stream::forget_segments`], and gives their windows.
    pub(super) fn take_windows(&self, key: &[u8], range: &Range<i64>) -> Result<Vec<u8>> {
        let rows = self
            .delete_segments(key, range, " RETURNING body")?
            .into_iter();
        let mut segments = rows
            .map(|row| Segment::from_value(&row[0]))
            .collect::<Result<Vec<_>>>()?;
        segments.sort_by_key(|segment| segment.since);
        Ok(segments
            .into_iter()
            .map(Segment::into_windows)
            .collect::<Vec<_>>()
            .concat())
    }
}
