//! Writes windows to the stream's table and its logs, and segments to theirs.

use std::collections::BTreeSet;

use super::Stream;
use super::batch::Batch;
use super::log::Log;
use super::output::Output;
use super::runner::until_now;
use super::segment::Segment;
use super::segment_table;
use crate::base::codec::Writer;
use crate::config::{self, BEFORE_ALL, EmptyWindows};
use crate::engine::ClosedWindow;
use crate::{Result, Value};

type Row = Vec<Value>;

pub struct Publisher<'a> {
    pub stream: &'a Stream<'a>,
    pub log: Log<'a>,
    pub flushed: BTreeSet<Vec<u8>>,
    output: Output<'a>,
    segments: Batch<'a>,
    /// Whether the stream has nothing stored yet.
    pub is_first: bool,
    /// While a partition's past is run again, the time of the latest row that was known before.
    pub corrects_until: i64,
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
            output: Output::new(stream),
            segments: Batch::new(stream.host, &stream.tables.segments, segment_table::WIDTH),
            is_first: false,
            corrects_until: BEFORE_ALL,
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
        mut take: impl FnMut(&mut Self, ClosedWindow) -> Result<()>,
    ) -> Result<()> {
        if segment.is_void() {
            return Ok(());
        }
        let (stream, watermark) = (self.stream, self.stream.watermark());
        let grid = until_now(&stream.plan).filter(|_| segment.head.is_some());
        let mut due = grid.map(|grid| grid.next_edge(watermark.max(crate::base::time::EARLIEST)));
        let (since, first_row, body, mut open) =
            (segment.since, segment.first_row, segment.to_bytes(), 0);
        stream.each_window(segment, |window| {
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
        window: &ClosedWindow,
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
        old: Option<&ClosedWindow>,
        new: Option<&ClosedWindow>,
    ) -> Result<()> {
        let (before, now) = (self.stream.progress.watermark, self.stream.watermark());
        if old == new && new.is_none_or(|new| new.is_complete(before) == new.is_complete(now)) {
            return Ok(());
        }
        let shown = |window: Option<_>, at| {
            window.map_or(Ok(None), |window| self.shown(partition, window, at))
        };
        let (old_row, new_row) = (shown(old, before)?, shown(new, now)?);
        let is_published = match (old, new, &new_row) {
            (Some(old), None, _) => self.outlasts_later_rows(old),
            (None, Some(new), Some(row)) if self.outlasts_later_rows(new) => {
                self.output.has_window_of(row)?
            }
            _ => old_row == new_row,
        };
        if is_published {
            return Ok(());
        }
        if let Some(row) = &old_row {
            self.retract(row.clone())?;
        }
        let (Some(window), Some(row)) = (new, new_row) else {
            return Ok(());
        };
        let only_completes =
            |old: &ClosedWindow| !old.is_complete(before) && old.values == window.values;
        let is_correction = window.last <= self.corrects_until && !old.is_some_and(only_completes);
        if window.is_complete(now) {
            let is_first = old.is_some_and(|old| !old.is_complete(before));
            (self.log).announce(partition, window, true, is_correction && !is_first)?;
        }
        (self.log).raise_alerts(old_row.as_deref(), &row, is_correction)?;
        self.insert(row)
    }

    /// Whether a window is a final one that the engine gives only while a later row exists, as it does
    /// the empty ones between rows. It stays in the table when those rows go, and is already there
    /// when others come.
    fn outlasts_later_rows(&self, window: &ClosedWindow) -> bool {
        let Stream { plan, progress, .. } = self.stream;
        // Unless windows wait for rows, a later row may yet change what a measure says of a gap.
        let is_settled = plan.measures.is_empty() || plan.config.lateness.waits_for_rows();
        let fills_gaps = matches!(
            plan.config.window,
            config::Windowing::Time {
                empty: EmptyWindows::Between,
                ..
            }
        );
        fills_gaps && is_settled && window.is_complete(progress.horizon)
    }

    /// Emits a window that is not complete, unless that has been done.
    pub fn flush(&mut self, partition: &[Value], window: &ClosedWindow) -> Result<()> {
        let row = self
            .stream
            .row(partition, window, self.stream.watermark())?;
        if !self.flushed.insert(encoded(&row)) {
            return Ok(());
        }
        self.log.announce(partition, window, false, false)?;
        if self.stream.plan.config.each_update {
            return Ok(());
        }
        self.log.raise_alerts(None, &row, false)?;
        self.insert(row)
    }

    pub fn insert(&mut self, row: Row) -> Result<()> {
        self.log.change(1, &row)?;
        self.output.insert(row)
    }

    pub fn retract(&mut self, row: Row) -> Result<()> {
        if !self.flushed.is_empty() {
            self.flushed.remove(&encoded(&row));
        }
        self.log.change(-1, &row)?;
        self.output.delete(row)
    }
}
