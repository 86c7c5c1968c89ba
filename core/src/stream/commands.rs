//! `wr_refresh`, `wr_advance`, `wr_flush`, `wr_status` and `wr_drop`.

use super::tables::Tables;
use super::{LEDGER, Stream, as_owner, read_progress};
use crate::base::arguments::texts;
use crate::catalog::Entry;
use crate::config::BEFORE_ALL;
use crate::host::{CHANGE, Host, change};
use crate::{Error, ErrorKind, Result, Value};

/// The columns of `wr_status`.
pub const STATUS_COLUMNS: [&str; 8] = [
    "name",
    "watermark",
    "horizon",
    "pending",
    "open_windows",
    "rejected_rows",
    "oldest_change_id",
    "refreshed_at",
];

/// The stream that the first argument names.
pub(super) fn named(host: &dyn Host, arguments: &[Value]) -> Result<Entry> {
    let [name] = texts(arguments, ["name"])?;
    Some(Entry::find(host, &name)?)
        .filter(|entry| entry.is_stream)
        .ok_or_else(|| {
            let message = format!("{} is a view, not a stream", Value::from(name).quoted());
            Error::new(ErrorKind::WrongObject, message).with_hint("A view is always up to date.")
        })
}

/// That stream or, without a name, all that the caller may manage, each after its source.
fn named_or_all(host: &dyn Host, arguments: &[Value]) -> Result<Vec<Entry>> {
    if arguments.first().is_some_and(|name| !name.is_null()) {
        return Ok(vec![named(host, arguments)?]);
    }
    let all = Entry::streams(host)?;
    let depth = |entry| {
        let source = |entry: &&Entry| all.iter().find(|other| other.name == entry.source);
        std::iter::successors(Some(entry), source)
            .take(all.len())
            .count()
    };
    let mut managed = Vec::new();
    for entry in &all {
        if host.managed_owner(&entry.helpers.named(LEDGER))?.is_some() {
            managed.push((depth(entry), entry.clone()));
        }
    }
    managed.sort_by_key(|(depth, _)| *depth);
    Ok(managed.into_iter().map(|(_, entry)| entry).collect())
}

/// `wr_refresh([name])`. It gives the number of changes.
///
/// # Errors
/// For a bad row under `"stop"`, a caller who is not the owner, or the engine's own errors.
pub fn refresh(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let entries = named_or_all(host, arguments)?;
    let refresh = |entry| Stream::with(host, entry, true, |stream| stream.refresh(false));
    host.atomic(|| entries.iter().map(refresh).sum::<Result<i64>>())
        .map(Value::Int)
}

/// `wr_advance(name [, ts])`.
///
/// # Errors
/// As for [`refresh`], and if `ts` is no time.
pub fn advance(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let entry = named(host, arguments)?;
    let advance = |stream: &mut Stream| {
        let time = stream
            .read_time(arguments.get(1).unwrap_or(&Value::Null))?
            .unwrap_or(stream.now);
        stream.see(time.min(stream.now));
        stream.least_watermark =
            (stream.least_watermark).max(stream.plan.config.lateness.watermark(time));
        stream.refresh(false)
    };
    host.atomic(|| Stream::with(host, &entry, true, advance))
        .map(Value::Int)
}

/// `wr_flush(name)`.
///
/// # Errors
/// As for [`refresh`].
pub fn flush(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let entry = named(host, arguments)?;
    host.atomic(|| Stream::with(host, &entry, true, |stream| stream.refresh(true)))
        .map(Value::Int)
}

/// The rows of `wr_status([name])`.
///
/// # Errors
/// If there is no such stream, or the caller is not its owner.
pub fn status(host: &dyn Host, arguments: &[Value]) -> Result<Vec<Vec<Value>>> {
    let row = |entry: &Entry| {
        let (name, tables) = (host.shown(&entry.name)?, Tables::of(entry));
        let Tables {
            segments,
            rejects,
            changes,
            ..
        } = &tables;
        let pending = tables.pending();
        let is_whole = [change::BEFORE_UPDATE, change::MAYBE_DELETE]
            .map(|half| host.compare(CHANGE, "<>", half))
            .join(" AND ");
        let [count, sum, min] = ["count", "sum", "min"].map(|name| host.builtin(name));
        let counts = format!(
            "SELECT (SELECT {count}(*) FROM {pending} WHERE {is_whole}), \
             (SELECT CAST(coalesce({sum}(open_windows), 0) AS bigint) FROM {segments}), \
             (SELECT {count}(*) FROM {rejects}), (SELECT {min}(change_id) FROM {changes})"
        );
        as_owner(host, entry, || {
            let progress = read_progress(host, &tables)?;
            let time = |time| {
                Some(time)
                    .filter(|time| *time != BEFORE_ALL)
                    .map(Value::Instant)
                    .into()
            };
            let times = [
                name.into(),
                time(progress.watermark),
                time(progress.horizon),
            ];
            Ok([
                &times[..],
                &host.rows(&counts, &[])?[0],
                &[time(progress.refreshed_at)],
            ]
            .concat())
        })
    };
    named_or_all(host, arguments)?.iter().map(row).collect()
}

/// Removes a stream and all that it made.
pub(crate) fn drop(host: &dyn Host, entry: &Entry) -> Result<()> {
    let tables = Tables::of(entry);
    as_owner(host, entry, || {
        super::lock(host, entry)?;
        tables.drop_helpers(host, &entry.stored["config"])?;
        entry
            .relations()
            .iter()
            .try_for_each(|table| host.drop(table))
    })
}
