//! Sets the stream's table against what it should hold.

use std::collections::BTreeMap;

use super::differences::ROWS_AT_ONCE;
use super::{Computation, Differences, Jobs, Runner};
use crate::base::codec::Writer;
use crate::config::{BEFORE_ALL, Function};
use crate::engine::ClosedWindow;
use crate::model::Slot;
use crate::stream::store::Segment;
use crate::{Result, Value};

type Row = Vec<Value>;

/// Takes a window's partition, the window, and its row if the table should have that.
type Take<'a> =
    &'a mut dyn FnMut(&mut Differences, &[Value], &ClosedWindow, Option<Row>) -> Result<()>;

/// The rows that the table should have, and how often each.
struct Expected<'a> {
    cx: &'a Computation<'a>,
    counts: BTreeMap<Vec<u8>, usize>,
    /// The windows that may have ended by the horizon, and whose rows are to be replaced all the same: as
    /// often as the segments have each, and as often as it was still in a checkpoint.
    windows: BTreeMap<Vec<u8>, [usize; 2]>,
}

/// A stored row as bytes that are the same for equal rows. SQLite may store 3.0 as 3.
pub fn comparable(row: &[Value]) -> Vec<u8> {
    let mut writer = Writer::new();
    writer.length(row.len());
    for value in row {
        writer.value(value.equal_integer().as_ref().unwrap_or(value));
    }
    writer.into_bytes()
}

impl<'a> Expected<'a> {
    fn new(cx: &'a Computation<'a>) -> Self {
        let (counts, windows) = Default::default();
        Self {
            cx,
            counts,
            windows,
        }
    }

    fn key(&self, row: Row) -> Result<Vec<u8>> {
        Ok(comparable(&self.cx.store.as_stored(vec![row])?[0]))
    }

    fn add(
        &mut self,
        out: &Differences,
        partition: &[Value],
        window: &ClosedWindow,
        row: Option<Row>,
    ) -> Result<()> {
        self.know(out, partition, window, false)?;
        if let Some(row) = row {
            *self.counts.entry(self.key(row)?).or_default() += 1;
        }
        Ok(())
    }

    fn know(
        &mut self,
        out: &Differences,
        partition: &[Value],
        window: &ClosedWindow,
        was_open: bool,
    ) -> Result<()> {
        let (store, final_until) = (self.cx.store, self.cx.before.final_until);
        let time = (store.plan.column_of(Slot::End)).map_or(window.start, |_| window.end);
        if final_until != BEFORE_ALL && time <= final_until {
            let mut bare = out.row(partition, window, self.cx.watermark())?;
            bare.truncate(store.plan.slots.len());
            let name = self.window_of(&store.as_stored(vec![bare])?[0]);
            self.windows.entry(name).or_default()[usize::from(was_open)] += 1;
        }
        Ok(())
    }

    /// The part of a stored row that says which window it is of.
    fn window_of(&self, row: &[Value]) -> Vec<u8> {
        let plan = self.cx.store.plan;
        let [start, end] =
            [Slot::Start, Slot::End].map(|slot| plan.column_of(slot).map(|at| &row[at]));
        // Only their results tell apart the windows within one instant.
        let is_result = |slot: &Slot| matches!(slot, Slot::Field(at) if !matches!(plan.config.fields[*at].function, Function::Measure(_)));
        let columns = plan.slots.iter().zip(row);
        let names =
            columns.filter(|(slot, _)| slot.names_window() || start == end && is_result(slot));
        comparable(&names.map(|(_, value)| value.clone()).collect::<Row>())
    }

    /// Takes a row away, and says whether it was still expected.
    fn take(&mut self, key: &[u8]) -> bool {
        let count = self.counts.get_mut(key).filter(|count| **count > 0);
        count.map(|count| *count -= 1).is_some()
    }

    /// Takes away the table's rows, and gives those that were not expected and are not final.
    fn take_table(&mut self) -> Result<Vec<Row>> {
        let (cx, mut extra, mut doubtful) = (self.cx, Vec::new(), Vec::new());
        (cx.store).each_output_row(cx.before.final_until, |row, is_final| {
            let is_expected = self.take(&comparable(&row));
            if is_final && !is_expected {
                let is_known = self.windows.contains_key(&self.window_of(&row));
                doubtful.extend(is_known.then_some(row));
            } else {
                self.take_window(&row);
                extra.extend((!is_expected).then_some(row));
            }
            Ok(())
        })?;
        extra.extend(doubtful.into_iter().filter(|row| self.take_window(row)));
        Ok(extra)
    }

    /// Says whether a row's window is among the known ones, and has had no other row.
    fn take_window(&mut self, row: &[Value]) -> bool {
        if self.windows.is_empty() {
            return false;
        }
        let counts = self.windows.get_mut(&self.window_of(row));
        let counts = counts.filter(|counts| **counts != [0, 0]);
        (counts.map(|counts| *counts = counts.map(|count| count.saturating_sub(1)))).is_some()
    }

    fn into_rows(self) -> Result<Vec<Row>> {
        let keys = (self.counts.iter()).flat_map(|(key, count)| std::iter::repeat_n(key, *count));
        keys.map(|key| self.cx.store.host.reader(key).values())
            .collect()
    }
}

fn each_shown(out: &mut Differences, key: &[u8], segment: Segment, take: Take) -> Result<()> {
    let (store, watermark) = (out.cx.store, out.cx.watermark());
    let partition = store.partition_values(key)?;
    let cx = out.cx;
    let mut give = |windows: &mut Vec<ClosedWindow>| {
        let rows = out.shown(&partition, windows, watermark)?;
        (windows.drain(..).zip(rows))
            .try_for_each(|(window, row)| take(out, &partition, &window, row))
    };
    let mut windows = Vec::new();
    store.each_window(segment, |window| {
        if !cx.is_beyond_mending(&partition, &window)? {
            windows.push(window);
        }
        match windows.len() == ROWS_AT_ONCE {
            true => give(&mut windows),
            false => Ok(()),
        }
    })?;
    give(&mut windows)
}

fn each_stored(out: &mut Differences, take: Take) -> Result<()> {
    let (store, all) = (out.cx.store, "since IS NOT NULL ORDER BY part, since");
    store.each_segment(all, &[], |key, segment| each_shown(out, key, segment, take))
}

/// Retracts the table's rows that the segments do not have, and gives those that it lacks to `missing`.
/// The windows that the checkpoints of `from` leave open may have come to another end.
fn compare(out: &mut Differences, from: &Jobs, missing: Take) -> Result<()> {
    let (cx, mut expected) = (out.cx, Expected::new(out.cx));
    for (key, job) in from
        .iter()
        .filter(|_| !cx.store.plan.config.window.is_scheduled())
    {
        Runner::of(&cx.store, key, job.from.clone())?.finish(
            cx.before.horizon,
            &mut |segment| {
                each_shown(out, key, segment, &mut |out, partition, window, _| {
                    expected.know(out, partition, window, true)
                })
            },
        )?;
    }
    each_stored(out, &mut |out, partition, window, row| {
        expected.add(out, partition, window, row)
    })?;
    (expected.take_table()?.iter()).try_for_each(|row| out.retract(row))?;
    each_stored(out, &mut |out, partition, window, row| match &row {
        Some(shown) if expected.take(&expected.key(shown.clone())?) => {
            missing(out, partition, window, row)
        }
        _ => Ok(()),
    })
}

/// Makes the table hold what the segments say. Their windows have had their events.
pub fn mend_table(out: &mut Differences) -> Result<()> {
    compare(out, &Jobs::new(), &mut |out, _, _, row| {
        row.map_or(Ok(()), |row| out.insert(&row))
    })
}

/// The same for segments that have just been computed anew `from` some checkpoints. `known` is
/// the latest time seen before that.
pub fn reconcile(out: &mut Differences, known: i64, from: &Jobs) -> Result<()> {
    out.corrects_until = known;
    compare(out, from, &mut |out, partition, window, _| {
        out.replace(partition, None, Some(window))
    })
}

/// The rows that the table lacks, and those that it should not have, by a fresh reading of the source.
pub fn problems(cx: &Computation) -> Result<[Vec<Row>; 2]> {
    let _loan = cx.store.lend_tables()?;
    let (mut out, mut expected) = (Differences::new(cx), Expected::new(cx));
    let replayed = cx.replay_all(&cx.jobs_from_horizon()?)?;
    replayed.drain(cx.store.host, |key, _, segment| {
        each_shown(
            &mut out,
            key,
            segment,
            &mut |out, partition, window, row| expected.add(out, partition, window, row),
        )
    })?;
    let extra = expected.take_table()?;
    Ok([expected.into_rows()?, extra])
}
