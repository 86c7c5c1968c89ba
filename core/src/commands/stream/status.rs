//! `wr_status`.

use super::{all_own, has_name, named};
use crate::catalog::owner::{as_owner, caller_acts_for, owner_of};
use crate::catalog::{Entry, Tables, in_stream, is_gone};
use crate::config::BEFORE_ALL;
use crate::host::{CHANGE, Host, change};
use crate::model::Helpers;
use crate::stream::store::Progress;
use crate::{Error, Result, Value};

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

/// The rows of `wr_status([name])`.
///
/// # Errors
/// If there is no such stream, or the caller may not see it.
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
        as_its_owner(host, entry, || {
            let progress = Progress::read(host, &tables)?;
            let time = |time| {
                Some(time)
                    .filter(|time| *time != BEFORE_ALL)
                    .map(Value::Instant)
                    .into()
            };
            let times = [
                name.as_str().into(),
                time(progress.watermark),
                time(progress.final_until),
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
    let (own, mut rows) = (all_own(host)?, Vec::new());
    for entry in &own {
        if !is_gone(host, entry)? {
            rows.push(row(entry)?);
        }
    }
    let is_others = |helpers: &Helpers| {
        Ok(own.iter().all(|entry| entry.helpers != *helpers) && is_shown(host, helpers)?)
    };
    for entry in Entry::streams_where(host, is_others)? {
        // Another's broken stream must not hide the rest.
        if !is_gone(host, &entry)?
            && let Err(error) = host.attempt(&mut || row(&entry).map(|row| rows.push(row)))?
        {
            host.warn(&in_stream(
                &entry.name.name,
                Error::new(error.kind(), "its status cannot be read"),
            ));
        }
    }
    Ok(rows)
}

/// Whether the caller may see the status of a stream that is another's.
fn is_shown(host: &dyn Host, helpers: &Helpers) -> Result<bool> {
    let table = host.table_of_index(&Tables::index_of(helpers))?;
    let may_read = |table| host.has_privileges(host.caller(), &table, &["SELECT"]);
    Ok(table.map_or(Ok(false), may_read)? || host.is_monitor()?)
}

/// As [`as_owner`], also for those to whom the stream [`is_shown`].
fn as_its_owner<T>(host: &dyn Host, entry: &Entry, body: impl Fn() -> Result<T>) -> Result<T> {
    let owner = owner_of(host, &entry.helpers)?;
    if caller_acts_for(host, owner) || !is_shown(host, &entry.helpers)? {
        return as_owner(host, entry, body);
    }
    let mut result = None;
    host.as_role(owner, &[], &mut || body().map(|found| result = Some(found)))?;
    Ok(result.expect("the body ran"))
}
