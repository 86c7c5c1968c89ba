//! Finds the partitions and times on which edits of lookups and calendars bear.

use std::ops::Range;

use foldhash::HashMap;

use super::Computation;
use super::backlog::Backlog;
use super::edits::{Edit, Edits};
use super::replay::THE_END;
use crate::base::codec::Writer;
use crate::base::sql::{self, quote};
use crate::lookup::Key;
use crate::model::Row;
use crate::scan::{Query, narrow};
use crate::stream::capture::Pending;
use crate::stream::store::{Spelling, Store, with_remedy};
use crate::{Result, Value};

/// Adds to the backlog all that the edits change from the horizon on.
pub fn add(
    cx: &Computation,
    edits: &Edits,
    pending: &Pending,
    backlog: &mut Backlog,
) -> Result<()> {
    let (plan, horizon) = (cx.store.plan, cx.before.horizon);
    let mut has_changed_rows = false;
    for (table, list) in edits.list.iter().enumerate() {
        let definition = &plan.definition.tables[table];
        let is_in_outputs = plan.outputs_read(table);
        let latest = edits.asked.asked_time(table);
        let was_asked = |edit: &&Edit| edits.asked.has_asked(table, edit.checksum);
        if is_in_outputs || plan.reads_between_rows(table) {
            let is_by_partition = definition.in_partition.iter().all(Option::is_some);
            let list = list
                .iter()
                .filter(|edit| is_by_partition || was_asked(edit));
            add_partitions(cx, table, list, backlog)?;
        }
        let list = list
            .iter()
            .filter(|edit| edit.times.iter().any(|times| times.end > horizon));
        let list = list.filter(|edit| was_asked(edit) && edit.times[0].start <= latest);
        let list: Vec<_> = list.collect();
        if definition.is_per_row && !list.is_empty() {
            add_rows(cx, edits, table, &list, backlog)?;
            has_changed_rows = true;
        }
    }
    if has_changed_rows && pending.kinds.iter().any(|kind| *kind < 0) {
        // A row that went was counted where the lookups put it then.
        let _loan = edits.before.lend();
        each_place(cx, &pending.query("<", 0), false, &[], |key, time, _| {
            backlog.touch(key).changed.add(time);
        })?;
    }
    Ok(())
}

/// For a table that partitions read: those whose fields agree with an edited key.
fn add_partitions<'e>(
    cx: &Computation,
    table: usize,
    edits: impl Iterator<Item = &'e Edit>,
    backlog: &mut Backlog,
) -> Result<()> {
    let (store, horizon) = (cx.store, cx.before.horizon);
    let (places, mut buffer) = (
        &store.plan.definition.tables[table].in_partition,
        Vec::new(),
    );
    let mut checksum = |parts: Vec<Value>| Key::of(&parts, &mut buffer).map(Key::checksum);
    let mut edited = HashMap::<_, Vec<&Range<i64>>>::default();
    // Outputs read a lookup as at the window's start, and one that is not final may start before the horizon.
    let is_in_outputs = store.plan.outputs_read(table);
    for edit in edits {
        let parts = (edit.key.iter().zip(places)).filter_map(|(part, at)| at.map(|_| part.clone()));
        let times = edit
            .times
            .iter()
            .filter(|times| is_in_outputs || times.end > horizon);
        edited
            .entry(checksum(parts.collect()))
            .or_default()
            .extend(times);
    }
    edited.retain(|_, times| !times.is_empty());
    if edited.is_empty() {
        return Ok(());
    }
    let (partitions, mut touched) = (store.stored_partitions()?, Vec::new());
    for key in &partitions {
        let values = store.partition_values(key)?;
        let parts = places.iter().flatten().map(|at| values[*at].clone());
        touched.extend(
            edited
                .get(&checksum(parts.collect()))
                .map(|times| (&key[..], times)),
        );
    }
    let keys: Vec<_> = touched.iter().map(|(key, _)| *key).collect();
    for ((key, times), head) in touched.into_iter().zip(store.heads(&keys)?) {
        let (touched, mut is_later) = (backlog.touch(key), false);
        for times in times {
            let start = times.start.max(horizon);
            match head.ends_before(start).map_err(with_remedy)? {
                true => is_later = true,
                false if is_in_outputs => {
                    let end = closed_by(store, key, times.end, start.max(times.end))?;
                    touched.changed.add_range(start..=end);
                }
                false => touched.changed.add_range(start..=times.end),
            }
        }
        if is_later {
            touched.run_again(head);
        }
    }
    Ok(())
}

/// A time, from `earliest` on, in the segment that closes the last of a partition's windows which start
/// before `until`. No checkpoint holds what a window looks up, so a correction must be told to go that far.
fn closed_by(store: Store, key: &[u8], until: i64, earliest: i64) -> Result<i64> {
    let mut next = (until != THE_END)
        .then(|| store.segment_at(key, earliest))
        .transpose()?;
    while let Some(segment) = next {
        let (since, mut is_past) = (segment.since, false);
        store.each_window(segment, |window| {
            is_past |= window.start >= until;
            Ok(())
        })?;
        if is_past {
            return Ok(since.max(earliest));
        }
        next = store.segment_after(key, since, 0)?;
    }
    Ok(THE_END)
}

/// For a lookup that rows read: the rows that have an edited key, where they lay and where they lie.
fn add_rows(
    cx: &Computation,
    edits: &Edits,
    table: usize,
    list: &[&Edit],
    backlog: &mut Backlog,
) -> Result<()> {
    let (host, plan) = (cx.store.host, cx.store.plan);
    let (mut by_checksum, mut buffer) = (HashMap::<_, Vec<_>>::default(), Vec::new());
    for edit in list {
        by_checksum
            .entry(edit.checksum)
            .or_default()
            .push(&edit.times);
    }
    let keys: Vec<_> = list.iter().map(|edit| &edit.key[..]).collect();
    let times = list.iter().flat_map(|edit| &edit.times).cloned();
    let whole = times
        .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
        .unwrap_or_default();
    let whole = whole.start.max(cx.before.horizon)..whole.end;
    let inputs = plan
        .definition
        .key_inputs(&plan.config, table)
        .unwrap_or_default();
    let further: Vec<_> = inputs.iter().map(|input| quote(&input.selected)).collect();
    // How the rows that the filter left out spell their times is not known.
    let lets_rows_in = plan.definition.tables[table].is_in_filter && Spelling::matters(host, plan);
    for is_now in [false, true] {
        let _loan = (!is_now).then(|| edits.before.lend());
        let mut query = cx.source_rows();
        narrow::by_keys(host, plan, table, &keys, &mut query.conditions)?;
        if let Some(time) = plan.time_input().filter(|_| !lets_rows_in) {
            let column = quote(&time.selected);
            (cx.spelling.get()).bound_time(host, plan, &column, &whole, &mut query.conditions);
        }
        each_place(cx, &query, is_now, &further, |partition, time, key| {
            let lists = Key::of(key, &mut buffer).and_then(|key| by_checksum.get(&key.checksum()));
            let has_time = |times: &&Vec<Range<i64>>| {
                let next = times.get(times.partition_point(|times| times.end <= time));
                next.is_some_and(|times| times.start <= time)
            };
            if lists.is_some_and(|lists| lists.iter().any(has_time)) {
                backlog.touch(partition).changed.add(time);
            }
        })?;
    }
    Ok(())
}

/// Gives the partition, the time and the `further` columns of each row from the horizon on.
///
/// Unless the lookups are as they are now, no other SQL runs: it may fail for an entry that has
/// since been mended.
fn each_place(
    cx: &Computation,
    query: &Query,
    is_now: bool,
    further: &[String],
    mut take: impl FnMut(&[u8], i64, &[Value]),
) -> Result<()> {
    let (store, plan) = (cx.store, cx.store.plan);
    let mut columns = plan.select(&[]);
    for (cell, column) in columns.iter_mut().enumerate() {
        if !(is_now || plan.time == Some(cell) || plan.partition.contains(&cell)) {
            *column = "CAST(NULL AS integer)".into();
        }
    }
    let columns = sql::list(columns.iter().chain(further));
    let sql = format!("SELECT {columns} FROM {}{}", query.rows, query.conditions);
    let (mut row, mut key, mut spelling) = (Row::default(), Writer::new(), cx.spelling.get());
    store
        .host
        .query(&sql, &query.conditions.parameters, &mut |cells| {
            let (own, rest) = cells.split_at_mut(plan.cells.len());
            row.cells.resize(own.len(), Value::Null);
            row.cells.swap_with_slice(own);
            spelling.see(plan, &row);
            if is_now && plan.passes_over(&row) {
                return Ok(true);
            }
            let fault = store.reader.read(plan, &mut row).err();
            if fault.as_ref().is_none_or(|fault| fault.has_time) && row.time >= cx.before.horizon {
                if is_now && fault.is_none() {
                    cx.see(row.time);
                }
                store.write_partition(&row, &mut key);
                take(key.as_bytes(), row.time, &rest[..further.len()]);
            }
            Ok(true)
        })?;
    cx.spelling.set(spelling);
    Ok(())
}
