//! Sets the stream's table against what it should hold.

use std::collections::{BTreeMap, BTreeSet};

use super::differences::ROWS_AT_ONCE;
use super::{Computation, Differences};
use crate::base::codec::Writer;
use crate::config::BEFORE_ALL;
use crate::engine::ClosedWindow;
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
    /// The windows that are known, where new `outputs` may have changed the rows of final ones.
    windows: BTreeSet<Vec<u8>>,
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
        let store = self.cx.store;
        if store.plan.derived.is_some() && self.cx.before.horizon != BEFORE_ALL {
            let mut bare = out.row(partition, window, self.cx.watermark())?;
            bare.truncate(store.plan.slots.len());
            (store.host).as_stored(&store.tables.output, bare.len(), &mut bare)?;
            self.windows.insert(self.window_of(&bare));
        }
        if let Some(row) = row {
            *self.counts.entry(self.key(row)?).or_default() += 1;
        }
        Ok(())
    }

    /// The part of a stored row that says which window it is of.
    fn window_of(&self, row: &[Value]) -> Vec<u8> {
        let columns = self.cx.store.plan.slots.iter().zip(row);
        let names = columns.filter(|(slot, _)| slot.names_window());
        comparable(&names.map(|(_, value)| value.clone()).collect::<Row>())
    }

    /// Takes a row away, and says whether it was still expected.
    fn take(&mut self, key: &[u8]) -> bool {
        let count = self.counts.get_mut(key).filter(|count| **count > 0);
        count.map(|count| *count -= 1).is_some()
    }

    /// Takes away the table's rows, and gives those that were not expected and are not final.
    fn take_table(&mut self) -> Result<Vec<Row>> {
        let (cx, mut extra) = (self.cx, Vec::new());
        cx.store
            .each_output_row(cx.before.horizon, |row, is_final| {
                let is_final = is_final && !self.windows.contains(&self.window_of(&row));
                if !self.take(&comparable(&row)) && !is_final {
                    extra.push(row);
                }
            })?;
        Ok(extra)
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
        windows.extend(Some(window).filter(|window| !cx.is_past_edits(window)));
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
fn compare(out: &mut Differences, missing: Take) -> Result<()> {
    let mut expected = Expected::new(out.cx);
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
    compare(out, &mut |out, _, _, row| {
        row.map_or(Ok(()), |row| out.insert(&row))
    })
}

/// The same for segments that have just been computed anew. `known` is the latest time seen before that.
pub fn reconcile(out: &mut Differences, known: i64) -> Result<()> {
    out.corrects_until = known;
    compare(out, &mut |out, partition, window, _| {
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
