//! The SQL functions of streams.

mod check;
mod create;
mod freeze;
mod losses;
mod purge;
mod rebuild;
mod reconfigure;
mod refresh;
mod remake;
mod reset;
mod reshape;
mod schedule;
mod status;

pub use check::check;
pub use create::create;
pub use freeze::freeze;
pub use purge::{is_before, purge, time_reader};
pub use rebuild::rebuild;
pub use refresh::{advance, flush, refresh};
pub use reset::reset;
pub use schedule::{refresh_due, schedule, scheduled, tick};
pub use status::{STATUS_COLUMNS, status};

use crate::base::arguments::texts;
use crate::catalog::owner::{caller_acts_for, heir, owner_of, table_owner};
use crate::catalog::{Entry, depths};
use crate::host::Host;
use crate::{Error, ErrorKind, Result, Value};

/// The stream that the first argument names.
fn named(host: &dyn Host, arguments: &[Value]) -> Result<Entry> {
    let [name] = texts(arguments, ["name"])?;
    Some(Entry::find(host, &name)?)
        .filter(|entry| entry.is_stream)
        .ok_or_else(|| {
            let message = format!("{} is a view, not a stream", Value::from(name).quoted());
            Error::new(ErrorKind::WrongObject, message).with_hint("A view is always up to date.")
        })
}

/// All that the caller owns or is being handed, each after those that it reads.
fn all_own(host: &dyn Host) -> Result<Vec<Entry>> {
    let is_caller = |role| caller_acts_for(host, role);
    let all = Entry::streams_where(host, |helpers| {
        Ok(is_caller(owner_of(host, helpers)?)
            || table_owner(host, helpers)?.is_some_and(is_caller))
    })?;
    let mut own = Vec::new();
    for (entry, depth) in all.iter().zip(depths(host, &all)?) {
        if is_caller(owner_of(host, &entry.helpers)?) || heir(host, entry)?.is_some() {
            own.push((depth, entry.clone()));
        }
    }
    own.sort_by_key(|(depth, _)| *depth);
    Ok(own.into_iter().map(|(_, entry)| entry).collect())
}

/// Those of them that a call without a name refreshes.
fn all_writable(host: &dyn Host) -> Result<Vec<Entry>> {
    let mut own = all_own(host)?;
    own.retain(|entry| !host.is_attached_read_only(&entry.name.schema));
    Ok(own)
}

fn has_name(arguments: &[Value]) -> bool {
    arguments.first().is_some_and(|name| !name.is_null())
}
