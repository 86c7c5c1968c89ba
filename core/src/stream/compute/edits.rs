//! Finds the edits of a stream's lookups and calendar, by setting each against the stream's copy.
//!
//! That takes no trigger, so the right to read a table is enough, and no kind of change can be missed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::Differences;
use crate::base::codec::damaged;
use crate::config::OnError;
use crate::lookup::{self, Entries, Key, Lookups};
use crate::stream::delta::Write;
use crate::stream::store::entries::{BUCKETS, Parts, Record, Records, Section, bucket_of, hash};
use crate::stream::store::with_remedy;
use crate::{Result, Value};

/// The times at which one key of a table means something else than it did.
pub struct Edit {
    pub key: Vec<Value>,
    pub checksum: u32,
    pub times: Vec<Range<i64>>,
}

/// What has been edited since the last refresh.
pub struct Edits {
    /// For each table.
    pub list: Vec<Vec<Edit>>,
    /// The lookups as they were.
    pub before: Rc<Lookups>,
    /// What the copy says of the keys that had been looked up by then.
    pub asked: Parts,
}

/// Has the copy brought up to date. Gives the edits, or `None` if it has nothing to tell them by.
/// With `rejects`, the bad entries that it did not have are listed.
pub fn take_in(out: &mut Differences, rejects: bool) -> Result<Option<Edits>> {
    let (store, lookups) = (out.cx.store, lookup::lent()?);
    let (asked, mut is_known) = (store.summaries()?, true);
    let (mut list, mut before) = (Vec::new(), Vec::new());
    for (table, now) in lookups.tables.iter().enumerate() {
        let stored = asked.get(Section::Digests, table);
        is_known &= stored.is_some();
        let found = compare(out, table, now, stored, rejects).map_err(with_remedy)?;
        let (old, edits) = found.unwrap_or_else(|| (Rc::clone(now), Vec::new()));
        before.push(old);
        list.push(edits);
    }
    let before = lookups.with_tables(before);
    let edits = Edits {
        list,
        before,
        asked,
    };
    super::past::keep(out, &edits)?;
    Ok(is_known.then_some(edits))
}

/// Has the copy made, for a stream that reads its whole source.
pub fn copy(out: &mut Differences, rejects: bool) -> Result<()> {
    match out.cx.store.plan.config.tables.is_empty() {
        true => Ok(()),
        false => take_in(out, rejects).map(drop),
    }
}

/// A table as it was and its edits, if it has any.
fn compare(
    out: &mut Differences,
    table: usize,
    now: &Entries,
    stored: Option<&[u8]>,
    rejects: bool,
) -> Result<Option<(Rc<Entries>, Vec<Edit>)>> {
    let (store, records) = (out.cx.store, Records::of(now));
    let (digests, stored_digests) = (records.digests(), stored.unwrap_or_default().as_chunks().0);
    let differs = |bucket: usize| stored_digests.get(bucket) != Some(&digests[bucket]);
    let buckets: Vec<_> = (0..BUCKETS).filter(|bucket| differs(*bucket)).collect();
    if buckets.is_empty() {
        return Ok(None);
    }
    let (parts, width) = (store.buckets(table, &buckets)?, now.width());
    // How much more often each record is there than it was.
    let (mut surplus, mut went) = (HashMap::<u64, i64>::default(), Vec::new());
    for bucket in buckets.iter().filter(|_| stored.is_some()) {
        let bytes = parts.get(Section::Bucket(*bucket), table);
        let mut reader = (store.host).reader(bytes.ok_or_else(|| damaged("entries are missing"))?);
        while let rest @ [_, ..] = reader.rest() {
            let record = Record::read(&mut reader, width)?;
            let hash = hash(&rest[..rest.len() - reader.rest().len()]);
            *surplus.entry(hash).or_default() -= 1;
            if let Record::Good { cells, from, until } = record {
                went.push((hash, cells, from..until));
            }
        }
    }
    let mut contents: BTreeMap<_, _> = buckets.iter().map(|at| (*at, Vec::new())).collect();
    for (hash, record) in records.iter().filter(|(hash, _)| differs(bucket_of(*hash))) {
        *surplus.entry(hash).or_default() += 1;
        (contents.entry(bucket_of(hash)).or_default()).extend_from_slice(record);
    }
    for (bucket, contents) in contents {
        out.write(
            Write::StoreEntries,
            &Section::Bucket(bucket).row(table, &contents),
        )?;
    }
    out.write(
        Write::StoreEntries,
        &Section::Digests.row(table, digests.as_flattened()),
    )?;

    let config = &store.plan.config;
    let surplus = |hash: u64| surplus.get(&hash).copied().unwrap_or(0);
    let hashes = || records.iter().map(|(hash, _)| hash);
    if rejects && config.on_record_error == OnError::SendToError {
        let bad = now.bad.iter().zip(hashes().skip(now.iter().count()));
        for (bad, _) in bad.filter(|(_, hash)| surplus(*hash) > 0) {
            out.reject(bad.error.to_string(), bad.record.clone())?;
        }
    }
    if stored.is_none() {
        return Ok(None);
    }
    let came = (now.iter().zip(hashes())).map(|(entry, hash)| (hash, entry.cells));
    let edited = (came.chain(went.iter().map(|(hash, cells, _)| (*hash, &cells[..]))))
        .filter(|(hash, _)| surplus(*hash) != 0);
    let (spec, mut buffer) = (&config.tables[table], Vec::new());
    let mut checksum =
        |cells: &[Value]| Key::of(&cells[..spec.on.len()], &mut buffer).map(Key::checksum);
    let keys: BTreeSet<_> = edited
        .map(|(_, cells)| cells[..spec.on.len()].to_vec())
        .collect();
    let checksums: HashSet<_> = keys.iter().map(|key| checksum(key)).collect();

    // No row is read under the calendar as it was, so only its edited keys are needed.
    let mut is_needed =
        |cells: &[Value]| spec.lookup.is_some() || checksums.contains(&checksum(cells));
    let mut old = Entries::new(spec, width - spec.on.len());
    for (entry, hash) in now.iter().zip(hashes()) {
        if !differs(bucket_of(hash)) && is_needed(entry.cells) {
            old.push(&mut entry.cells.to_vec(), entry.from..entry.until);
        }
    }
    for (_, mut cells, times) in went {
        if is_needed(&cells) {
            old.push(&mut cells, times);
        }
    }
    old.arrange(config, spec)?;
    let edit = |key: Vec<Value>| {
        let times = match spec.lookup {
            Some(_) => old.times_unlike(now, &key),
            None => old.windows_unlike(now, &key),
        };
        let checksum = checksum(&key).filter(|_| !times.is_empty())?;
        Some(Edit {
            key,
            checksum,
            times,
        })
    };
    let edits = keys.into_iter().filter_map(edit).collect();
    Ok(Some((Rc::new(old), edits)))
}

/// Has the keys noted that were looked up for the first time. An edit of any other touches no row.
pub fn note_asked(out: &mut Differences) -> Result<()> {
    let store = out.cx.store;
    let lookups = store.reader.lookups.get().into_iter();
    let asked = lookups.flat_map(|all| (0..all.tables.len()).map(|table| all.asked(table)));
    let asked: Vec<_> = asked.collect();
    if asked.iter().all(|(keys, _)| keys.is_empty()) {
        return Ok(());
    }
    let known = store.summaries()?;
    for (table, (keys, time)) in asked.into_iter().enumerate() {
        if keys.iter().any(|key| !known.has_asked(table, *key)) {
            let mut all = known.asked_keys(table).to_vec();
            all.extend(keys.into_iter().map(u32::to_be_bytes));
            all.sort_unstable();
            all.dedup();
            out.write(
                Write::StoreEntries,
                &Section::AskedKeys.row(table, all.as_flattened()),
            )?;
        }
        if time > known.asked_time(table) {
            out.write(
                Write::StoreEntries,
                &Section::AskedTime.row(table, &time.to_be_bytes()),
            )?;
        }
    }
    Ok(())
}
