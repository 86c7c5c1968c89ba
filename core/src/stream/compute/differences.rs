//! Turns new windows and segments into a [`Delta`].

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;

use super::Computation;
use super::abridged::may_abridge;
use super::events::Events;
use super::missed::Losses;
use super::pairing::Pairing;
use super::replay::Replayed;
use super::runner::{next_entry, next_start, until_now};
use crate::base::codec::Writer;
use crate::config::{BEFORE_ALL, EmptyWindows};
use crate::engine::{ClosedWindow, Partition};
use crate::stream::delta::{Delta, Write};
use crate::stream::store::{FULL_STATE, Key, Progress, Segment};
use crate::{Result, Value};

type Row = Vec<Value>;

/// How many windows wait, so that their outputs are worked out together.
pub(super) const ROWS_AT_ONCE: usize = 256;

/// A window as it was at the last refresh and as it is now, and the row of each if it may have one.
struct Replacement {
    partition: Vec<Value>,
    windows: [Option<ClosedWindow>; 2],
    rows: [Option<Row>; 2],
    corrects_until: i64,
}

/// What a computation has found so far.
pub struct Differences<'a> {
    pub cx: &'a Computation<'a>,
    delta: Delta<'a>,
    events: Events<'a>,
    flushed: BTreeSet<Vec<u8>>,
    /// Those whose rows still lack their outputs.
    waiting: Vec<Replacement>,
    /// The starts of the stored segments that have been replaced. The table still has them.
    replaced: HashMap<Key, Vec<Range<i64>>>,
    /// While a partition's past is run again, the time of the latest row that was known before.
    pub corrects_until: i64,
    /// The same while its head is run.
    head_until: i64,
    pub losses: Losses,
}

fn encoded(row: &[Value]) -> Vec<u8> {
    let mut writer = Writer::new();
    writer.values(row);
    writer.into_bytes()
}

impl<'a> Differences<'a> {
    pub fn new(cx: &'a Computation<'a>) -> Self {
        Self {
            cx,
            delta: Delta::new(cx.store.host),
            events: Events::new(cx.store),
            flushed: cx.before.flushed.clone(),
            waiting: Vec::new(),
            replaced: HashMap::default(),
            corrects_until: BEFORE_ALL,
            head_until: BEFORE_ALL,
            losses: Losses::default(),
        }
    }

    /// What is to be written, and the progress after that.
    pub(in crate::stream) fn finish(mut self) -> Result<(Delta<'a>, Progress)> {
        self.replace_waiting()?;
        self.events.flush(&mut self.delta)?;
        super::edits::note_asked(&mut self)?;
        let progress = Progress {
            flushed: self.flushed,
            ..self.cx.progress()
        };
        Ok((self.delta, progress))
    }

    pub(super) fn write(&mut self, write: Write, values: &[Value]) -> Result<()> {
        self.delta.push(write, values)
    }

    pub(super) fn reject(&mut self, reason: String, record: Value) -> Result<()> {
        self.write(Write::Reject, &[reason.into(), record])
    }

    pub fn insert(&mut self, row: &[Value]) -> Result<()> {
        self.write(Write::Insert, row)
    }

    pub(super) fn retract(&mut self, row: &[Value]) -> Result<()> {
        if !self.flushed.is_empty() {
            self.flushed.remove(&encoded(row));
        }
        self.write(Write::Retract, row)
    }

    pub(super) fn forget(&mut self, key: &[u8], range: Range<i64>) -> Result<()> {
        let values = [
            Value::Bytes(key.into()),
            range.start.into(),
            range.end.into(),
        ];
        self.write(Write::ForgetSegments, &values)
    }

    pub(super) fn forget_one(&mut self, key: &[u8], since: i64) -> Result<()> {
        self.write(
            Write::ForgetSegment,
            &[Value::Bytes(key.into()), since.into()],
        )
    }

    pub(super) fn has_replaced(&self, key: &[u8], since: i64) -> bool {
        (self.replaced.get(key))
            .is_some_and(|ranges| ranges.iter().any(|range| range.contains(&since)))
    }

    /// Puts segments in place of the stored ones that were run again, and their windows in place of those.
    pub(super) fn replace_segments(&mut self, mut replayed: Replayed) -> Result<()> {
        let (store, mut heads) = (self.cx.store, std::mem::take(&mut replayed.heads));
        for (key, job) in heads.iter().filter(|(_, job)| job.from.head.is_some()) {
            self.forget_one(key, job.from.since)?;
        }
        self.pair(replayed, |out, key, range| {
            out.replaced
                .entry(key.into())
                .or_default()
                .push(range.clone());
            if let Some(job) = heads.remove(key) {
                out.head_until = Partition::latest_in(job.from.last_state())?;
                return Ok(job.from.into_windows());
            }
            let old = store.segments_in(key, range)?;
            out.corrects_until = old.last().map_or(Ok(BEFORE_ALL), Segment::reach)?;
            out.forget(key, range.clone())?;
            Ok(old.into_iter().flat_map(Segment::into_windows).collect())
        })
    }

    /// Adds the segments and windows of a stream that has none yet.
    pub(super) fn add_segments(&mut self, replayed: Replayed) -> Result<()> {
        self.pair(replayed, |_, _, _| Ok(Vec::new()))
    }

    /// `old_windows` gives those of a partition's range, end to end.
    fn pair(
        &mut self,
        replayed: Replayed,
        mut old_windows: impl FnMut(&mut Self, &[u8], &Range<i64>) -> Result<Vec<u8>>,
    ) -> Result<()> {
        let (store, mut pairing) = (self.cx.store, Pairing::default());
        replayed.drain(store.host, |key, range, segment| {
            if let Some(range) = range {
                pairing.finish(self)?;
                (self.corrects_until, self.head_until) = (BEFORE_ALL, BEFORE_ALL);
                pairing =
                    Pairing::new(store.partition_values(key)?, old_windows(self, key, range)?);
            }
            self.store_and(key, segment, |out, window| pairing.push(out, window))
        })?;
        pairing.finish(self)?;
        (self.corrects_until, self.head_until) = (BEFORE_ALL, BEFORE_ALL);
        Ok(())
    }

    /// Stores a segment whose windows are in the table already.
    pub(super) fn store(&mut self, key: &[u8], segment: Segment) -> Result<()> {
        self.store_and(key, segment, |_, _| Ok(()))
    }

    /// Stores a segment with the watermark at which it next needs a look, and gives its windows.
    pub(super) fn store_and(
        &mut self,
        key: &[u8],
        mut segment: Segment,
        mut take: impl FnMut(&mut Self, ClosedWindow) -> Result<()>,
    ) -> Result<()> {
        self.store_full_state(key, &mut segment)?;
        if segment.is_void() {
            return Ok(());
        }
        let (store, watermark) = (self.cx.store, self.cx.watermark());
        let head = until_now(store.plan).and(segment.head.as_ref());
        let due = head.map(|head| next_start(&store.host, store.plan, head, watermark));
        let mut due = due.transpose()?;
        if segment.head.is_some() {
            due = due.or(next_entry(store, key, watermark)?);
        }
        let holding = (store.plan.signals.as_ref())
            .filter(|signals| signals.hold_until_now && segment.head.is_some());
        let (since, first_row, body, mut open) =
            (segment.since, segment.first_row, segment.to_bytes(), 0);
        store.each_window(segment, |window| {
            open += i64::from(!window.is_complete(watermark));
            due = due.into_iter().chain(window.due_after(watermark)).min();
            take(self, window)
        })?;
        // Signals that hold until now change an open window with each step, and may open a span.
        if holding.is_some_and(|signals| signals.cuts || open > 0) {
            due = Some(watermark + 1);
        }
        let [key, body] = [key.into(), body.into()].map(Value::Bytes);
        let row = [
            key,
            since.into(),
            first_row.into(),
            due.into(),
            open.into(),
            body,
        ];
        self.write(Write::StoreSegment, &row)
    }

    /// Stores apart what an abridged head seldom needs, unless that is there already.
    fn store_full_state(&mut self, key: &[u8], segment: &mut Segment) -> Result<()> {
        if segment.head.is_none() || segment.lacks_full_state() || !may_abridge(self.cx.store.plan)
        {
            return Ok(());
        }
        self.forget_one(key, FULL_STATE)?;
        segment.take_full_state().map_or(Ok(()), |full_state| {
            let [key, body] = [key.into(), full_state.to_bytes().into()].map(Value::Bytes);
            let row = [
                key,
                FULL_STATE.into(),
                Value::Null,
                Value::Null,
                0.into(),
                body,
            ];
            self.write(Write::StoreSegment, &row)
        })
    }

    /// A window's row before its outputs are worked out.
    pub(super) fn row(
        &self,
        partition: &[Value],
        window: &ClosedWindow,
        watermark: i64,
    ) -> Result<Row> {
        let (store, mut row) = (self.cx.store, Vec::new());
        window.write_row(
            store.plan,
            store.reader.time_class(),
            partition,
            watermark,
            &mut row,
        )?;
        Ok(row)
    }

    /// The same, unless the table cannot have it at this watermark.
    fn candidate(
        &self,
        partition: &[Value],
        window: Option<&ClosedWindow>,
        watermark: i64,
    ) -> Result<Option<Row>> {
        let window =
            window.filter(|window| self.is_emitted(window, watermark) || !self.flushed.is_empty());
        (window.map(|window| self.row(partition, window, watermark))).transpose()
    }

    fn is_emitted(&self, window: &ClosedWindow, watermark: i64) -> bool {
        self.cx.store.plan.config.each_update || window.is_complete(watermark)
    }

    /// A candidate with its outputs, if the table has it.
    fn if_shown(&self, window: Option<&ClosedWindow>, row: Option<Row>, at: i64) -> Option<Row> {
        let window = window?;
        row.filter(|row| self.is_emitted(window, at) || self.flushed.contains(&encoded(row)))
    }

    /// Each window's row at a watermark, if the table has it then.
    pub(super) fn shown(
        &self,
        partition: &[Value],
        windows: &[ClosedWindow],
        watermark: i64,
    ) -> Result<Vec<Option<Row>>> {
        let rows =
            (windows.iter()).map(|window| self.candidate(partition, Some(window), watermark));
        let (store, mut rows) = (self.cx.store, rows.collect::<Result<Vec<_>>>()?);
        store.host.derive_rows(store.plan, rows.iter_mut())?;
        let shown = |(window, row)| self.if_shown(Some(window), row, watermark);
        Ok(windows.iter().zip(rows).map(shown).collect())
    }

    /// Puts a window as it is now in place of what it was at the last refresh.
    pub fn replace(
        &mut self,
        partition: &[Value],
        old: Option<&ClosedWindow>,
        new: Option<&ClosedWindow>,
    ) -> Result<()> {
        let (before, now) = (self.cx.before.watermark, self.cx.watermark());
        if old == new && new.is_none_or(|new| new.is_same_at(before, now)) {
            return Ok(());
        }
        let known_until = self.corrects_until.max(self.head_until);
        if self.cx.stays_final(old, new, known_until)
            || self.cx.is_past_late_rows(partition, old, new)?
        {
            return Ok(());
        }
        let rows = [
            self.candidate(partition, old, before)?,
            self.candidate(partition, new, now)?,
        ];
        if let (Some(old), Some(_)) = (old, &rows[0]) {
            self.losses.note(old, new);
        }
        let corrects_until = self.corrects_until;
        if self.cx.store.plan.derived.is_none() {
            return self.replace_rows(partition, [old, new], rows, corrects_until);
        }
        self.waiting.push(Replacement {
            partition: partition.to_vec(),
            windows: [old.cloned(), new.cloned()],
            rows,
            corrects_until,
        });
        match self.waiting.len() >= ROWS_AT_ONCE {
            true => self.replace_waiting(),
            false => Ok(()),
        }
    }

    fn replace_waiting(&mut self) -> Result<()> {
        let (store, mut waiting) = (self.cx.store, std::mem::take(&mut self.waiting));
        let rows = waiting.iter_mut().flat_map(|each| &mut each.rows);
        store.host.derive_rows(store.plan, rows)?;
        waiting.into_iter().try_for_each(|each| {
            let windows = each.windows.each_ref().map(Option::as_ref);
            self.replace_rows(&each.partition, windows, each.rows, each.corrects_until)
        })
    }

    fn replace_rows(
        &mut self,
        partition: &[Value],
        [old, new]: [Option<&ClosedWindow>; 2],
        [old_row, new_row]: [Option<Row>; 2],
        corrects_until: i64,
    ) -> Result<()> {
        let (before, now) = (self.cx.before.watermark, self.cx.watermark());
        let old_row = self.if_shown(old, old_row, before);
        let new_row = self.if_shown(new, new_row, now);
        let is_published = match (old, new, &new_row) {
            (Some(old), None, _) => self.outlasts_later_rows(old),
            (None, Some(new), Some(row)) if self.outlasts_later_rows(new) => {
                self.cx.store.has_window_of(row)?
            }
            _ => old_row == new_row,
        };
        if is_published {
            return Ok(());
        }
        if let Some(row) = &old_row {
            self.retract(row)?;
        }
        let (Some(window), Some(row)) = (new, new_row) else {
            return Ok(());
        };
        let was_open = old.filter(|old| !old.is_complete(before));
        let only_completes = was_open.is_some_and(|old| old.has_values_of(window));
        let is_correction = window.last <= corrects_until && !only_completes;
        if window.is_complete(now) {
            (self.events).announce(
                partition,
                window,
                &row,
                true,
                is_correction && was_open.is_none(),
            );
        }
        self.insert(&row)?;
        let is_calendar = self.cx.store.plan.config.calendar().is_some();
        let is_same = !is_calendar || old.is_some_and(|old| old.has_entry_of(window));
        let old_row = old_row.filter(|_| is_same);
        (self.events).test_alerts(&mut self.delta, old_row, row, is_correction)
    }

    /// Whether a window is a final one that the engine gives only while a later row exists, as it does
    /// the empty ones between rows. It stays in the table when those rows go, and is already there
    /// when others come.
    fn outlasts_later_rows(&self, window: &ClosedWindow) -> bool {
        let plan = self.cx.store.plan;
        // Unless windows wait for rows, a later row may yet change what a measure says of a gap.
        let is_settled = plan.measures.is_empty() || plan.config.lateness.waits_for_rows();
        let fills_gaps = plan.config.window.empty() == EmptyWindows::Between;
        fills_gaps && is_settled && window.is_complete(self.cx.before.horizon)
    }

    /// Emits a window that is not complete, unless that has been done.
    pub(super) fn flush(&mut self, partition: &[Value], window: &ClosedWindow) -> Result<()> {
        let (store, mut row) = (
            self.cx.store,
            Some(self.row(partition, window, self.cx.watermark())?),
        );
        store.host.derive_rows(store.plan, [&mut row].into_iter())?;
        let Some(row) = row.filter(|row| self.flushed.insert(encoded(row))) else {
            return Ok(());
        };
        self.events.announce(partition, window, &row, false, false);
        if self.cx.store.plan.config.each_update {
            return self.events.make_room(&mut self.delta);
        }
        self.insert(&row)?;
        self.events.test_alerts(&mut self.delta, None, row, false)
    }
}
