//! `wr_status`.

use super::{all_own, has_name, named};
use crate::catalog::owner::as_owner;
use crate::catalog::{Entry, Tables, is_gone};
use crate::config::BEFORE_ALL;
use crate::host::{CHANGE, Host, change};
use crate::stream::store::Progress;
use crate::{Result, Value};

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
            let progress = Progress::read(host, &tables)?;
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
