//! `wr_freeze`: makes the results of a source's old rows final, so that those can go in any way.

use crate::base::arguments::texts;
use crate::base::sql::Name;
use crate::catalog::owner::{as_owner, hand_over};
use crate::catalog::parts::{hold, lock_to_write};
use crate::catalog::{Entry, remove_gone};
use crate::host::Host;
use crate::stream::{Goal, Stream};
use crate::{Error, Result, Value};

/// `wr_freeze(source, before)`. It gives the number of streams.
///
/// # Errors
/// As for a refresh, and if `before` lies in the future.
pub fn freeze(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let (source, entries) = source_and_streams(host, arguments)?;
    if entries.is_empty() {
        let message = format!(
            "{} has no stream, so nothing is frozen",
            host.shown(&source)?
        );
        let hint = "Name the table that the streams were created on, not one of its partitions.";
        host.warn(&Error::invalid(message).with_hint(hint));
    }
    host.atomic(|| {
        freeze_all(host, &entries, &arguments[1], |_, _| Ok(()))?;
        host.unpin();
        Ok(Value::Int(entries.len() as i64))
    })
}

/// The source that the first argument names, and the streams on it.
pub(super) fn source_and_streams(
    host: &dyn Host,
    arguments: &[Value],
) -> Result<(Name, Vec<Entry>)> {
    let [written, _] = texts(arguments, ["source", "time"])?;
    let source = host.existing(&written)?;
    let entries = host.atomic(|| remove_gone(host, Entry::streams_on(host, &source)?))?;
    (entries.iter()).try_for_each(|entry| hand_over(host, entry))?;
    Ok((source, entries))
}

/// Refreshes and freezes the streams of one source under one snapshot, which stays pinned. `then` is
/// given each that has times, as its owner and with `before` as it reads that.
pub(super) fn freeze_all<'a>(
    host: &'a dyn Host,
    entries: &[Entry],
    before: &Value,
    mut then: impl FnMut(&Stream, i64) -> Result<()>,
) -> Result<Vec<Stream<'a>>> {
    let (mut storages, mut streams) = (Vec::new(), Vec::new());
    for entry in entries {
        storages.push(as_owner(host, entry, || {
            lock_to_write(host, entry).and_then(|()| hold(host, entry))
        })?);
    }
    if let Some(first) = entries.first() {
        as_owner(host, first, || host.pin(&first.source, false))?;
    }
    for (entry, storage) in entries.iter().zip(storages) {
        streams.push(as_owner(host, entry, || {
            let mut stream = Stream::open(host, entry, storage)?;
            // Mending triggers takes a later snapshot, so all do that before any horizon moves.
            stream.refresh(Goal::default()).map(|_| stream)
        })?);
    }
    for (entry, stream) in entries.iter().zip(&mut streams) {
        as_owner(host, entry, || match stream.plan.time {
            Some(_) => make_final(stream, before).and_then(|before| then(stream, before)),
            None => stream.refresh(Goal::default()).map(drop),
        })?;
    }
    Ok(streams)
}

/// Freezes a stream up to a time, and gives that.
fn make_final(stream: &mut Stream, before: &Value) -> Result<i64> {
    let before = (stream.read_time(before)?).ok_or_else(|| Error::invalid("the time is NULL"))?;
    if before > stream.now {
        let message = format!("{} UTC lies in the future", Value::Instant(before));
        return Err(Error::invalid(message).with_hint("Rows still to come would all be too late."));
    }
    let asked = before.max(stream.progress.frozen);
    stream.refresh(Goal {
        watermark: before,
        horizon: before,
        ..Goal::default()
    })?;
    if stream.progress.frozen > asked {
        let message = format!(
            "it is frozen up to {} UTC, as the source no longer has just the rows that its earlier \
             windows were made from",
            Value::Instant(stream.progress.frozen)
        );
        let hint =
            "No result changes, but wr_reset takes in no earlier row. Freeze rows before they go.";
        stream.warn(Error::invalid(message).with_hint(hint));
    }
    Ok(before)
}
