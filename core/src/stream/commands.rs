//! `wr_refresh`, `wr_advance`, `wr_flush` and `wr_status`.

use super::owner::{as_owner, caller_acts_for, heir, owner_of, table_owner};
use super::remove::{is_gone, remove_gone};
use super::tables::Tables;
use super::{Stream, blame, read_progress};
use crate::base::arguments::texts;
use crate::base::sql::Name;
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

/// All that the caller owns or is being handed, each after its source.
fn all_own(host: &dyn Host) -> Result<Vec<Entry>> {
    let is_caller = |role| caller_acts_for(host, role);
    let all = Entry::streams_where(host, |helpers| {
        Ok(is_caller(owner_of(host, helpers)?)
            || table_owner(host, helpers)?.is_some_and(is_caller))
    })?;
    let depth = |entry| {
        let source = |entry: &&Entry| all.iter().find(|other| other.name == entry.source);
        std::iter::successors(Some(entry), source)
            .take(all.len())
            .count()
    };
    let mut own = Vec::new();
    for entry in &all {
        if is_caller(owner_of(host, &entry.helpers)?) || heir(host, entry)?.is_some() {
            own.push((depth(entry), entry.clone()));
        }
    }
    own.sort_by_key(|(depth, _)| *depth);
    Ok(own.into_iter().map(|(_, entry)| entry).collect())
}

fn has_name(arguments: &[Value]) -> bool {
    arguments.first().is_some_and(|name| !name.is_null())
}

/// Runs `body` on the stream that the first argument names, and warns if what it reads is stale.
fn update(
    host: &dyn Host,
    arguments: &[Value],
    body: impl Fn(&mut Stream) -> Result<i64>,
) -> Result<Value> {
    let entry = named(host, arguments)?;
    let changes = host.atomic(|| Stream::with(host, &entry, true, &body))?;
    if let Some(stale) = stale_upstream(host, &entry)? {
        let message = format!(
            "the stream {} that feeds it has rows waiting",
            host.shown(&stale)?
        );
        let hint = "Refresh that first, or call wr_refresh() without a name.";
        host.warn(&blame(
            &entry.name.name,
            Error::invalid(message).with_hint(hint),
        ));
    }
    Ok(changes.into())
}

/// The nearest of the streams that feed one which has rows waiting.
fn stale_upstream(host: &dyn Host, entry: &Entry) -> Result<Option<Name>> {
    let mut sources = vec![entry.source.clone()];
    while let Some(upstream) = Entry::writing(host, &sources[sources.len() - 1])? {
        if sources.contains(&upstream.source)
            || !caller_acts_for(host, owner_of(host, &upstream.helpers)?)
        {
            break;
        }
        let any = format!("SELECT 1 FROM {}", Tables::pending_of(&upstream.helpers));
        if !as_owner(host, &upstream, || host.value(&any, &[]))?.is_null() {
            return Ok(Some(upstream.name));
        }
        sources.push(upstream.source);
    }
    Ok(None)
}

/// `wr_refresh([name])`. It gives the number of changes.
///
/// # Errors
/// For a bad row under `"stop"`, a caller who is not the owner, or the engine's own errors.
pub fn refresh(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let refresh = |stream: &mut Stream| stream.refresh(false);
    if has_name(arguments) {
        return update(host, arguments, refresh);
    }
    let refresh_all = || {
        crate::view::upgrade_all(host)?;
        let entries = remove_gone(host, all_own(host)?)?;
        (entries.iter())
            .map(|entry| Stream::with(host, entry, true, refresh))
            .sum()
    };
    host.atomic(refresh_all).map(Value::Int)
}

/// `wr_advance(name [, ts])`.
///
/// # Errors
/// As for [`refresh`], and if `ts` is no time.
pub fn advance(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    update(host, arguments, |stream| {
        let time = stream
            .read_time(arguments.get(1).unwrap_or(&Value::Null))?
            .unwrap_or(stream.now);
        stream.see(time.min(stream.now));
        stream.least_watermark =
            (stream.least_watermark).max(stream.plan.config.lateness.watermark(time));
        stream.refresh(false)
    })
}

/// `wr_flush(name)`.
///
/// # Errors
/// As for [`refresh`].
pub fn flush(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    update(host, arguments, |stream| stream.refresh(true))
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
    if has_name(arguments) {
        return Ok(vec![row(&named(host, arguments)?)?]);
    }
    let mut rows = Vec::new();
    for entry in all_own(host)? {
        if !is_gone(host, &entry)? {
            rows.push(row(&entry)?);
        }
    }
    Ok(rows)
}
