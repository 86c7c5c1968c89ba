//! Writes windows to the stream's table and its logs, and segments to theirs.

use std::collections::BTreeSet;

use super::Stream;
use super::batch::Batch;
use super::log::Log;
use super::runner::until_now;
use super::segment::{self, Segment};
use super::tables::key_columns;
use crate::codec::Writer;
use crate::engine::Window;
use crate::sql::{self, Conditions, quote};
use crate::{Result, Value};

type Row = Vec<Value>;

pub struct Publisher<'a> {
    pub stream: &'a Stream<'a>,
    pub log: Log<'a>,
    pub flushed: BTreeSet<Vec<u8>>,
    output: Batch<'a>,
    segments: Batch<'a>,
    /// Whether the stream has nothing stored yet.
    pub is_first: bool,
}

fn encoded(row: &[Value]) -> Vec<u8> {
    let mut writer = Writer::new();
    writer.values(row);
    writer.into_bytes()
}

impl<'a> Publisher<'a> {
    pub fn new(stream: &'a Stream<'a>) -> Self {
        Self {
            stream,
            log: Log::new(stream),
            flushed: stream.progress.flushed.clone(),
            output: Batch::new(stream.host, &stream.tables.output, stream.plan.slots.len()),
            segments: Batch::new(stream.host, &stream.tables.segments, segment::WIDTH),
            is_first: false,
        }
    }

    /// Writes all that is buffered but the logs.
    pub fn write(&mut self) -> Result<()> {
        self.output.flush()?;
        self.segments.flush()
    }

    /// Stores a segment whose windows are published already.
    pub fn store(&mut self, key: &[u8], segment: Segment) -> Result<()> {
        self.store_and(key, segment, |_, _| Ok(()))
    }

    /// Stores a segment with the watermark at which it next needs a look, and gives its windows.
    pub fn store_and(
        &mut self,
        key: &[u8],
        segment: Segment,
        mut take: impl FnMut(&mut Self, Window) -> Result<()>,
    ) -> Result<()> {
        if segment.is_void() {
            return Ok(());
        }
        let (stream, watermark) = (self.stream, self.stream.watermark());
        let grid = until_now(&stream.plan).filter(|_| segment.head.is_some());
        let mut due = grid.map(|grid| grid.next_edge(watermark.max(crate::time::EARLIEST)));
        let (since, first_row, body, mut open) =
            (segment.since, segment.first_row, segment.to_bytes(), 0);
        stream.each_window(&segment.into_windows(), |window| {
            open += i64::from(!window.is_complete(watermark));
            due = due.into_iter().chain(window.due_after(watermark)).min();
            take(self, window)
        })?;
        let [key, body] = [key.into(), body.into()].map(Value::Bytes);
        (self.segments).push([
            key,
            since.into(),
            first_row.into(),
            due.into(),
            open.into(),
            body,
        ])
    }

    /// A window's row at a watermark, if the table has it then.
    pub fn shown(
        &self,
        partition: &[Value],
        window: &Window,
        watermark: i64,
    ) -> Result<Option<Row>> {
        let is_shown = self.stream.plan.config.each_update || window.is_complete(watermark);
        if !is_shown && self.flushed.is_empty() {
            return Ok(None);
        }
        let row = self.stream.row(partition, window, watermark)?;
        Ok((is_shown || self.flushed.contains(&encoded(&row))).then_some(row))
    }

    /// Publishes a window as it is now in place of what it was at the last refresh.
    pub fn replace(
        &mut self,
        partition: &[Value],
        old: Option<&Window>,
        new: Option<&Window>,
    ) -> Result<()> {
        let (before, now) = (self.stream.progress.watermark, self.stream.watermark());
        if old == new && new.is_none_or(|new| new.is_complete(before) == new.is_complete(now)) {
            return Ok(());
        }
        let shown = |window: Option<_>, at| {
            window.map_or(Ok(None), |window| self.shown(partition, window, at))
        };
        let (old_row, new_row) = (shown(old, before)?, shown(new, now)?);
        if old_row == new_row {
            return Ok(());
        }
        if let Some(row) = &old_row {
            self.retract(row)?;
        }
        let (Some(window), Some(row)) = (new, new_row) else {
            return Ok(());
        };
        if window.is_complete(now) {
            self.log.announce(partition, window, true)?;
        }
        self.log.raise_alerts(old_row.as_deref(), &row)?;
        self.insert(row)
    }

    /// Emits a window that is not complete, unless that has been done.
    pub fn flush(&mut self, partition: &[Value], window: &Window) -> Result<()> {
        let row = self
            .stream
            .row(partition, window, self.stream.watermark())?;
        if !self.flushed.insert(encoded(&row)) {
            return Ok(());
        }
        self.log.announce(partition, window, false)?;
        if self.stream.plan.config.each_update {
            return Ok(());
        }
        self.log.raise_alerts(None, &row)?;
        self.insert(row)
    }

    pub fn insert(&mut self, row: Row) -> Result<()> {
        self.log.change(1, &row)?;
        self.output.push(row)
    }

    pub fn retract(&mut self, row: &[Value]) -> Result<()> {
        if !self.flushed.is_empty() {
            self.flushed.remove(&encoded(row));
        }
        self.log.change(-1, row)?;
        let Stream {
            host, plan, tables, ..
        } = self.stream;
        let (columns, mut conditions) = (&plan.definition.outputs, Conditions::default());
        for at in key_columns(plan) {
            let column = quote(&columns[at].name);
            match &row[at] {
                Value::Null => conditions.add(format!("{column} IS NULL")),
                value => conditions.add_among(&column, std::slice::from_ref(value)),
            }
        }
        let names = sql::list(columns.iter().map(|column| quote(&column.name)));
        let delete = format!(
            "DELETE FROM {}{conditions} RETURNING {names}",
            tables.output
        );
        let mut deleted = host.execute(&delete, &conditions.parameters)?.rows;
        if deleted.len() <= 1 {
            return Ok(());
        }
        // Windows can share their start, and no column need tell them apart. The others go back.
        let mut row = row.to_vec();
        host.as_stored(&tables.output, row.len(), &mut row)?;
        let found = deleted
            .iter()
            .position(|other| Value::order_of_lists(other, &row).is_eq());
        found.map(|at| deleted.remove(at));
        host.append(&tables.output, row.len(), &deleted.concat())
    }
}
