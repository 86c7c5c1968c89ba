//! The statements on the table of segments.

use std::ops::Range;

use super::batch::KEYS_AT_ONCE;
use super::segment::{Key, Segment};
use super::{Stream, damaged_stream};
use crate::base::Class;
use crate::base::codec::damaged;
use crate::base::sql;
use crate::{Result, Value};

/// The table's columns.
pub const WIDTH: usize = 6;

fn bytes(value: &Value) -> Result<&[u8]> {
    match value {
        Value::Bytes(bytes) => Ok(bytes),
        _ => Err(damaged_stream(damaged("something else where bytes belong"))),
    }
}

fn segment(body: &Value) -> Result<Segment> {
    Segment::from_bytes(bytes(body)?).map_err(damaged_stream)
}

fn part(key: &[u8]) -> Value {
    Value::Bytes(key.into())
}

impl Stream<'_> {
    /// Gives the segments that meet a condition, which may go on with an order.
    pub(super) fn each_segment(
        &self,
        condition: &str,
        parameters: &[Value],
        mut take: impl FnMut(&[u8], Segment) -> Result<()>,
    ) -> Result<()> {
        let table = &self.tables.segments;
        let query = format!("SELECT part, body FROM {table} WHERE {condition}");
        self.host.query(&query, parameters, &mut |row| {
            take(bytes(&row[0])?, segment(&row[1])?).map(|()| true)
        })
    }

    /// The first in some order of a partition's segments whose start compares so with a time.
    fn one_segment(
        &self,
        key: &[u8],
        sign: &str,
        time: i64,
        order: &str,
    ) -> Result<Option<Segment>> {
        let condition = format!(
            "{} AND {} {order}",
            self.host.compare("part", "=", "$1"),
            self.host.compare("since", sign, "$2")
        );
        let mut found = None;
        self.each_segment(&condition, &[part(key), time.into()], |_, segment| {
            found = Some(segment);
            Ok(())
        })?;
        Ok(found)
    }

    /// The segment that covers a time. A partition that has none gets its first.
    pub(super) fn segment_at(&self, key: &[u8], time: i64) -> Result<Segment> {
        let found = self.one_segment(key, "<=", time, "ORDER BY since DESC LIMIT 1")?;
        Ok(found.unwrap_or_default())
    }

    /// The segment that starts after `time` and `skipped` others.
    pub(super) fn segment_after(
        &self,
        key: &[u8],
        time: i64,
        skipped: u64,
    ) -> Result<Option<Segment>> {
        let order = format!("ORDER BY since LIMIT 1 OFFSET {skipped}");
        self.one_segment(key, ">", time, &order)
    }

    /// The last segment of each of these partitions. One that has none gets its first.
    pub(super) fn heads(&self, keys: &[&[u8]]) -> Result<Vec<Segment>> {
        let (host, table) = (self.host, &self.tables.segments);
        let (is_wanted, class) = (
            host.compare("part", "=", "column2"),
            host.type_name(Class::Bytes),
        );
        let mut heads = vec![Segment::default(); keys.len()];
        for (keys, heads) in keys
            .chunks(KEYS_AT_ONCE)
            .zip(heads.chunks_mut(KEYS_AT_ONCE))
        {
            let wanted = (0..keys.len()).map(|at| format!("({at}, CAST(${} AS {class}))", at + 1));
            let query = format!(
                "SELECT column1, (SELECT body FROM {table} WHERE {is_wanted} \
                 ORDER BY since DESC LIMIT 1) FROM (VALUES {}) AS wanted",
                sql::list(wanted)
            );
            let parts: Vec<_> = keys.iter().map(|key| part(key)).collect();
            host.query(&query, &parts, &mut |row| {
                if let (Value::Int(at), false) = (&row[0], row[1].is_null()) {
                    heads[*at as usize] = segment(&row[1])?;
                }
                Ok(true)
            })?;
        }
        Ok(heads)
    }

    fn keys(&self, query: &str, parameters: &[Value]) -> Result<Vec<Key>> {
        let rows = self.host.rows(query, parameters)?;
        rows.iter()
            .map(|row| bytes(&row[0]).map(Key::from))
            .collect()
    }

    /// All partitions, by one step through the index for each.
    pub(super) fn stored_partitions(&self) -> Result<Vec<Key>> {
        let (table, is_next) = (
            &self.tables.segments,
            self.host.compare("part", ">", "known"),
        );
        let query = format!(
            "WITH RECURSIVE parts(known) AS (SELECT (SELECT part FROM {table} ORDER BY part LIMIT 1) \
             UNION ALL SELECT (SELECT part FROM {table} WHERE {is_next} ORDER BY part LIMIT 1) \
             FROM parts WHERE known IS NOT NULL) SELECT known FROM parts WHERE known IS NOT NULL"
        );
        self.keys(&query, &[])
    }

    /// The partitions that have a row before a time.
    pub(super) fn partitions_before(&self, time: i64) -> Result<Vec<Key>> {
        let (table, is_before) = (
            &self.tables.segments,
            self.host.compare("first_row", "<", "$1"),
        );
        let query = format!("SELECT DISTINCT part FROM {table} WHERE {is_before}");
        self.keys(&query, &[time.into()])
    }

    fn delete_segments(
        &self,
        key: &[u8],
        range: &Range<i64>,
        returning: &str,
    ) -> Result<Vec<Vec<Value>>> {
        let (host, table) = (self.host, &self.tables.segments);
        let delete = format!(
            "DELETE FROM {table} WHERE {} AND {} AND {}{returning}",
            host.compare("part", "=", "$1"),
            host.compare("since", ">=", "$2"),
            host.compare("since", "<", "$3"),
        );
        let parameters = [part(key), range.start.into(), range.end.into()];
        Ok(host.execute(&delete, &parameters)?.rows)
    }

    /// Removes the segments that start in a range.
    pub(super) fn forget_segments(&self, key: &[u8], range: &Range<i64>) -> Result<()> {
        self.delete_segments(key, range, "").map(drop)
    }

    /// As [`Stream::forget_segments`], and gives them in order.
    pub(super) fn take_segments(&self, key: &[u8], range: &Range<i64>) -> Result<Vec<Segment>> {
        let rows = self.delete_segments(key, range, " RETURNING body")?;
        let segments = rows.into_iter().map(|row| segment(&row[0]));
        let mut segments = segments.collect::<Result<Vec<_>>>()?;
        segments.sort_by_key(|segment| segment.since);
        Ok(segments)
    }

    /// Removes these partitions' heads, each named by its start.
    pub(super) fn forget_heads(&self, heads: &[(&[u8], i64)]) -> Result<()> {
        let host = self.host;
        let condition = format!(
            "{} AND {}",
            host.compare("part", "=", host.given(0)),
            host.compare("since", "=", host.given(1))
        );
        for heads in heads.chunks(KEYS_AT_ONCE) {
            let names = heads
                .iter()
                .flat_map(|(key, since)| [part(key), (*since).into()]);
            let names: Vec<_> = names.collect();
            host.delete_each(&self.tables.segments, 2, &names, &condition, "since")?;
        }
        Ok(())
    }

    /// Removes the segments that began before a time and have no open window, except for heads.
    pub(super) fn forget_finished(&self, time: i64) -> Result<()> {
        let (host, table) = (self.host, &self.tables.segments);
        let last = format!(
            "(SELECT {}(later.since) FROM {table} AS later WHERE {})",
            host.builtin("max"),
            host.compare("later.part", "=", format_args!("{table}.part"))
        );
        let delete = format!(
            "DELETE FROM {table} WHERE {} AND {} AND {}",
            host.compare("first_row", "<", "$1"),
            host.compare("open_windows", "=", 0),
            host.compare("since", "<", last)
        );
        host.execute(&delete, &[time.into()]).map(drop)
    }
}
