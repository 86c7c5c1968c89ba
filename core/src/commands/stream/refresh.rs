//! `wr_refresh`, `wr_advance` and `wr_flush`.

use super::{all_writable, has_name, named};
use crate::base::sql::Name;
use crate::catalog::owner::{as_owner, caller_acts_for, owner_of};
use crate::catalog::{self, Entry, Tables, in_stream, remove_gone};
use crate::host::Host;
use crate::stream::{Goal, Stream};
use crate::{Error, Result, Value, view};

/// `wr_refresh([name])`. It gives the number of changes.
///
/// # Errors
/// For a bad row under `"stop"`, a caller who is not the owner, or the engine's own errors.
pub fn refresh(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let refresh = |stream: &mut Stream| stream.refresh(Goal::default());
    if has_name(arguments) {
        return update(host, arguments, refresh);
    }
    let refresh_all = || {
        view::upgrade_all(host)?;
        let entries = remove_gone(host, all_writable(host)?)?;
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
        stream.refresh(Goal::reaching(stream, time))
    })
}

/// `wr_flush(name)`.
///
/// # Errors
/// As for [`refresh`].
pub fn flush(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let goal = Goal {
        flushes: true,
        ..Goal::default()
    };
    update(host, arguments, |stream| stream.refresh(goal))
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
        host.warn(&in_stream(
            &entry.name.name,
            Error::invalid(message).with_hint(hint),
        ));
    }
    Ok(changes.into())
}

/// The nearest of the streams that feed one which has rows waiting.
fn stale_upstream(host: &dyn Host, entry: &Entry) -> Result<Option<Name>> {
    for upstream in catalog::upstream(host, entry.reads(host)?)? {
        let any = format!("SELECT 1 FROM {}", Tables::pending_of(&upstream.helpers));
        if upstream.helpers != entry.helpers
            && caller_acts_for(host, owner_of(host, &upstream.helpers)?)
            && !as_owner(host, &upstream, || host.value(&any, &[]))?.is_null()
        {
            return Ok(Some(upstream.name));
        }
    }
    Ok(None)
}
