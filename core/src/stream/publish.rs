//! Writes the difference between a partition's old and new windows to the stream's table.

use std::collections::{BTreeMap, BTreeSet};

use super::Stream;
use super::batch::Batch;
use super::log::Log;
use super::replay::Replayed;
use super::runner::until_now;
use super::segment::{self, Segment};
use super::tables::key_columns;
use crate::codec::Writer;
use crate::engine::Window;
use crate::sql::{self, Conditions, quote};
use crate::{Result, Value};

type Row = Vec<Value>;

pub struct Publisher<'a> {
    stream: &'a Stream<'a>,
    pub log: Log<'a>,
    pub flushed: BTreeSet<Vec<u8>>,
    output: Batch<'a>,
    segments: Batch<'a>,
    /// Whether the stream has nothing stored yet.
    pub is_first: bool,
}

/// One partition's old windows, against which the new ones are set as they come. Both are in the
/// order of their starts.
#[derive(Default)]
struct Difference {
    partition: Vec<Value>,
    old: Vec<u8>,
    /// How much of `old` has been read, and the window that was read last and not yet used.
    read: usize,
    next_old: Option<Window>,
    /// New windows of one start.
    new: Vec<Window>,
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

    /// Replaces the segments that were run again, and publishes what changed.
    pub fn commit(&mut self, replayed: Replayed) -> Result<()> {
        let stream = self.stream;
        let mut difference = Difference::default();
        replayed.drain(stream, |key, range, segment| {
            if let Some(range) = range {
                self.settle(&mut difference, None)?;
                difference = Difference {
                    partition: stream.partition_values(key)?,
                    old: if self.is_first {
                        Vec::new()
                    } else {
                        stream.take_windows(key, range)?
                    },
                    ..Difference::default()
                };
            }
            self.store_and(key, segment, |publisher, window| {
                if difference
                    .new
                    .last()
                    .is_some_and(|last| last.start != window.start)
                {
                    publisher.settle(&mut difference, Some(window.start))?;
                }
                difference.new.push(window);
                Ok(())
            })
        })?;
        self.settle(&mut difference, None)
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

    /// Publishes the waiting new windows, and retracts the other old ones that start before `until`.
    fn settle(&mut self, difference: &mut Difference, until: Option<i64>) -> Result<()> {
        let mut new = std::mem::take(&mut difference.new);
        let start = new.first().map(|window| window.start);
        let mut same_start = Vec::new();
        while let Some(old) = difference.take_old(self.stream, start)? {
            match Some(old.start) == start {
                true => same_start.push(old),
                false => self.replace(&difference.partition, Some(&old), None)?,
            }
        }
        if same_start.len() > 1 || (new.len() > 1 && !same_start.is_empty()) {
            self.pair_unchanged(&difference.partition, &mut same_start, &mut new)?;
        }
        for index in 0..same_start.len().max(new.len()) {
            self.replace(&difference.partition, same_start.get(index), new.get(index))?;
        }
        if until.is_none() && start.is_some() {
            return self.settle(difference, None);
        }
        new.clear();
        difference.new = new;
        Ok(())
    }

    /// Among windows of one start, takes out those whose results are the same as before.
    fn pair_unchanged(
        &mut self,
        partition: &[Value],
        old: &mut Vec<Window>,
        new: &mut Vec<Window>,
    ) -> Result<()> {
        let results = |window: &Window| (window.end, window.key.clone(), window.values.clone());
        let mut unpaired = BTreeMap::<_, Vec<_>>::new();
        for (index, window) in old.drain(..).enumerate().rev() {
            unpaired
                .entry(results(&window))
                .or_default()
                .push((index, window));
        }
        for window in std::mem::take(new) {
            match unpaired.get_mut(&results(&window)).and_then(Vec::pop) {
                Some((_, old)) => self.replace(partition, Some(&old), Some(&window))?,
                None => new.push(window),
            }
        }
        let rest: BTreeMap<_, _> = unpaired.into_values().flatten().collect();
        old.extend(rest.into_values());
        Ok(())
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

impl Difference {
    /// The next old window, unless it starts after `start`.
    fn take_old(&mut self, stream: &Stream, start: Option<i64>) -> Result<Option<Window>> {
        if self.next_old.is_none() && self.read < self.old.len() {
            let mut reader = stream.host.reader(&self.old[self.read..]);
            self.next_old = Some(Window::read(&stream.plan, &mut reader)?);
            self.read = self.old.len() - reader.rest().len();
        }
        Ok((self.next_old).take_if(|old| start.is_none_or(|start| old.start <= start)))
    }
}
