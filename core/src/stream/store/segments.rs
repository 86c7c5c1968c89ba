//! Reads the table of segments.

use std::ops::Range;

use super::{Key, Segment, Store, with_remedy};
use crate::base::codec::damaged;
use crate::base::{Class, sql};
use crate::{Result, Value};

/// How many rows one statement looks up by their keys.
pub const KEYS_AT_ONCE: usize = 64;

/// The `since` of the row that has the full state of a partition's abridged head, and is no segment.
pub const FULL_STATE: i64 = i64::MAX;

fn bytes(value: &Value) -> Result<&[u8]> {
    match value {
        Value::Bytes(bytes) => Ok(bytes),
        _ => Err(with_remedy(damaged("something else where bytes belong"))),
    }
}

fn segment(body: &Value) -> Result<Segment> {
    Segment::from_bytes(bytes(body)?).map_err(with_remedy)
}

fn part(key: &[u8]) -> Value {
    Value::Bytes(key.into())
}

impl Store<'_> {
    /// Gives the segments that meet a condition, which may go on with an order.
    pub fn each_segment(
        &self,
        condition: &str,
        parameters: &[Value],
        mut take: impl FnMut(&[u8], Segment) -> Result<()>,
    ) -> Result<()> {
        let table = &self.tables.segments;
        let is_segment = self.host.compare("since", "<>", FULL_STATE);
        let query = format!("SELECT part, body FROM {table} WHERE {is_segment} AND {condition}");
        self.host.query(&query, parameters, &mut |row| {
            let key = bytes(&row[0])?;
            take(key, self.with_full_state(key, segment(&row[1])?)?).map(|()| true)
        })
    }

    /// Gives a segment what it has stored apart, if it lacks that.
    pub fn with_full_state(&self, key: &[u8], mut head: Segment) -> Result<Segment> {
        if head.lacks_full_state() {
            let query = format!(
                "SELECT body FROM {} WHERE {} AND {}",
                self.tables.segments,
                self.host.compare("part", "=", "$1"),
                self.host.compare("since", "=", FULL_STATE)
            );
            head.put_full_state(segment(&self.host.value(&query, &[part(key)])?)?);
        }
        Ok(head)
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
    pub fn segment_at(&self, key: &[u8], time: i64) -> Result<Segment> {
        let found = self.one_segment(key, "<=", time, "ORDER BY since DESC LIMIT 1")?;
        Ok(found.unwrap_or_default())
    }

    /// The segment that starts after `time` and `skipped` others.
    pub fn segment_after(&self, key: &[u8], time: i64, skipped: u64) -> Result<Option<Segment>> {
        let order = format!("ORDER BY since LIMIT 1 OFFSET {skipped}");
        self.one_segment(key, ">", time, &order)
    }

    /// The last segment of each of these partitions, without its full state. One that has none gets its first.
    pub fn heads(&self, keys: &[&[u8]]) -> Result<Vec<Segment>> {
        let (host, table) = (self.host, &self.tables.segments);
        let (is_wanted, class) = (
            format!(
                "{} AND {}",
                host.compare("part", "=", "column2"),
                host.compare("since", "<", FULL_STATE)
            ),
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
    pub fn stored_partitions(&self) -> Result<Vec<Key>> {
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
    pub fn partitions_before(&self, time: i64) -> Result<Vec<Key>> {
        let (table, is_before) = (
            &self.tables.segments,
            self.host.compare("first_row", "<", "$1"),
        );
        let query = format!("SELECT DISTINCT part FROM {table} WHERE {is_before}");
        self.keys(&query, &[time.into()])
    }

    /// A partition's segments that start in a range, in order.
    pub fn segments_in(&self, key: &[u8], range: &Range<i64>) -> Result<Vec<Segment>> {
        let conditions = [
            ("part", "=", "$1"),
            ("since", ">=", "$2"),
            ("since", "<", "$3"),
        ];
        let conditions = conditions.map(|(column, sign, to)| self.host.compare(column, sign, to));
        let condition = conditions.join(" AND ") + " ORDER BY since";
        let mut segments = Vec::new();
        let parameters = [part(key), range.start.into(), range.end.into()];
        self.each_segment(&condition, &parameters, |_, segment| {
            segments.push(segment);
            Ok(())
        })?;
        Ok(segments)
    }
}
