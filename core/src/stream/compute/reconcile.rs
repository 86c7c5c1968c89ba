//! Sets the stream's table against what it should hold.

use std::collections::BTreeMap;

use super::{Computation, Differences};
use crate::base::codec::Writer;
use crate::engine::ClosedWindow;
use crate::stream::store::Segment;
use crate::{Result, Value};

type Row = Vec<Value>;

/// Takes a window's partition, the window, and its row.
type Take<'a> = &'a mut dyn FnMut(&mut Differences, &[Value], &ClosedWindow, Row) -> Result<()>;

/// The rows that the table should have, and how often each.
struct Expected<'a> {
    cx: &'a Computation<'a>,
    counts: BTreeMap<Vec<u8>, usize>,
}

/// A stored row as bytes that are the same for equal rows. SQLite may store 3.0 as 3.
fn comparable(row: &[Value]) -> Vec<u8> {
    let mut writer = Writer::new();
    writer.length(row.len());
    for value in row {
        writer.value(value.equal_integer().as_ref().unwrap_or(value));
    }
    writer.into_bytes()
}

impl<'a> Expected<'a> {
    fn new(cx: &'a Computation<'a>) -> Self {
        let counts = BTreeMap::new();
        Self { cx, counts }
    }

    fn key(&self, mut row: Row) -> Result<Vec<u8>> {
        let store = self.cx.store;
        (store.host).as_stored(&store.tables.output, row.len(), &mut row)?;
        Ok(comparable(&row))
    }

    fn add(&mut self, row: Row) -> Result<()> {
        *self.counts.entry(self.key(row)?).or_default() += 1;
        Ok(())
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
    store.each_window(segment, |window| {
        let row = out.shown(&partition, &window, watermark)?;
        row.map_or(Ok(()), |row| take(out, &partition, &window, row))
    })
}

fn each_stored(out: &mut Differences, take: Take) -> Result<()> {
    let (store, all) = (out.cx.store, "since IS NOT NULL ORDER BY part, since");
    store.each_segment(all, &[], |key, segment| each_shown(out, key, segment, take))
}

/// Retracts the table's rows that the segments do not have, and gives those that it lacks to `missing`.
fn compare(out: &mut Differences, missing: Take) -> Result<()> {
    let mut expected = Expected::new(out.cx);
    each_stored(out, &mut |_, _, _, row| expected.add(row))?;
    (expected.take_table()?.iter()).try_for_each(|row| out.retract(row))?;
    each_stored(out, &mut |out, partition, window, row| match expected
        .take(&expected.key(row.clone())?)
    {
        true => missing(out, partition, window, row),
        false => Ok(()),
    })
}

/// Makes the table hold what the segments say. Their windows have had their events.
pub fn mend_table(out: &mut Differences) -> Result<()> {
    compare(out, &mut |out, _, _, row| out.insert(&row))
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
    let (mut out, mut expected) = (Differences::new(cx), Expected::new(cx));
    let replayed = cx.replay_all(&cx.jobs_from_horizon()?)?;
    replayed.drain(cx.store.host, |key, _, segment| {
        each_shown(&mut out, key, segment, &mut |_, _, _, row| {
            expected.add(row)
        })
    })?;
    let extra = expected.take_table()?;
    Ok([expected.into_rows()?, extra])
}
