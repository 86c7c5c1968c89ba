//! Keeps an edit of a lookup or calendar from reaching back before the horizon.

use foldhash::HashMap;

use super::edits::{self, Edits};
use super::{Computation, Differences};
use crate::config::BEFORE_ALL;
use crate::engine::Partition;
use crate::lookup::{self, Key, Past};
use crate::stream::delta::Write;
use crate::stream::store::entries::Section;
use crate::{Result, Value};

/// Adds to each table's past what the edits would take from it, and lends that from now on.
pub fn keep(out: &mut Differences, edits: &Edits) -> Result<()> {
    let (cx, lookups) = (out.cx, lookup::lent()?);
    let (plan, horizon, mut partitions) = (cx.store.plan, cx.before.horizon, None);
    for (table, list) in edits.list.iter().enumerate() {
        let reaching = list
            .iter()
            .filter(|edit| edit.times.iter().any(|times| times.start < horizon));
        let reaching: Vec<_> = reaching.collect();
        if reaching.is_empty() || !plan.has_history(table) {
            continue;
        }
        let (spec, mut past) = (&plan.config.tables[table], cx.store.past(table)?);
        let versions = [&edits.before, &lookups].map(|all| &*all.tables[table]);
        (reaching.iter()).for_each(|edit| past.keep(spec, &edit.key, versions, horizon));
        if partitions.is_none() {
            partitions = Some(checkpoints(cx)?);
        }
        forget_unread(
            &mut past,
            &plan.definition.tables[table].in_partition,
            partitions.iter().flatten(),
        );
        out.write(
            Write::StoreEntries,
            &Section::Past.row(table, &past.to_bytes()),
        )?;
        lookups.set_past(plan, table, past)?;
    }
    Ok(())
}

/// Each table's past, with that of the edits which no refresh has seen yet. Nothing is written.
pub fn pasts(cx: &Computation) -> Result<Vec<Past>> {
    let _loan = cx.store.lend_tables()?;
    edits::take_in(&mut Differences::new(cx), false)?;
    let (lookups, tables) = (lookup::lent()?, 0..cx.store.plan.config.tables.len());
    Ok(tables.map(|table| lookups.past(table)).collect())
}

/// For each checkpoint that a partition may start from, the partition's values and the time from which
/// it has yet to look things up.
fn checkpoints(cx: &Computation) -> Result<Vec<(Vec<Value>, i64)>> {
    let (store, mut all) = (cx.store, Vec::new());
    let anchors = Some(cx.before.frozen)
        .filter(|frozen| (BEFORE_ALL + 1..cx.before.horizon).contains(frozen));
    for time in anchors.into_iter().chain([cx.before.horizon]) {
        for (key, job) in cx
            .jobs_from(time)?
            .iter()
            .filter(|(_, job)| !job.from.checkpoint.is_empty())
        {
            let partition = Partition::restore(&store.host, store.plan, &job.from.checkpoint)?;
            all.push((store.partition_values(key)?, partition.reads_tables_from()));
        }
    }
    Ok(all)
}

/// `places` are those of a key's parts among a partition's values.
fn forget_unread<'a>(
    past: &mut Past,
    places: &[Option<usize>],
    checkpoints: impl Iterator<Item = &'a (Vec<Value>, i64)>,
) {
    let (mut earliest, mut buffer) = (HashMap::<_, i64>::default(), Vec::new());
    let mut checksum = |parts: Vec<Value>| Key::of(&parts, &mut buffer).map(Key::checksum);
    for (values, time) in checkpoints {
        let parts = places.iter().flatten().map(|at| values[*at].clone());
        let known = earliest.entry(checksum(parts.collect())).or_insert(*time);
        *known = (*time).min(*known);
    }
    past.forget(|key| {
        let parts = key
            .iter()
            .zip(places)
            .filter_map(|(part, at)| at.map(|_| part.clone()));
        earliest
            .get(&checksum(parts.collect()))
            .copied()
            .unwrap_or(i64::MAX)
    });
}
