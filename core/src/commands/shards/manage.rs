//! The functions of streams, for a sharded one too: each part does the work, and the results are summed.

use serde::{Deserialize, Serialize};

use super::distribute::reconfigure;
use super::protocol::Task;
use super::{Sharded, present_parts, shards_of};
use crate::base::arguments::optional_text;
use crate::base::codec::Writer;
use crate::catalog::Entry;
use crate::catalog::owner::caller_acts_for;
use crate::commands::stream::{self, STATUS_COLUMNS};
use crate::host::Host;
use crate::stream::capture::integer;
use crate::{Error, Result, Value};

type Rows = Vec<Vec<Value>>;

/// The SQL function of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Operation {
    Refresh,
    Advance,
    Flush,
    Rebuild,
    Reset,
    Purge,
    Freeze,
    Check,
    Status,
}

impl Operation {
    /// Does it for an ordinary stream. A single value is a row of its own.
    pub(super) fn run(self, host: &dyn Host, arguments: &[Value]) -> Result<Rows> {
        let command = match self {
            Self::Check => return stream::check(host, arguments),
            Self::Status => return stream::status(host, arguments),
            Self::Refresh => stream::refresh,
            Self::Advance => stream::advance,
            Self::Flush => stream::flush,
            Self::Rebuild => stream::rebuild,
            Self::Reset => stream::reset,
            Self::Purge => stream::purge,
            Self::Freeze => stream::freeze,
        };
        Ok(vec![vec![command(host, arguments)?]])
    }

    pub(super) fn writes(self) -> bool {
        !matches!(self, Self::Check | Self::Status)
    }

    /// Whether its first argument is a source, and not a stream.
    pub(super) fn is_on_source(self) -> bool {
        matches!(self, Self::Purge | Self::Freeze)
    }

    fn takes_config(self) -> bool {
        matches!(self, Self::Rebuild | Self::Reset)
    }
}

/// One of the functions that give a count.
///
/// # Errors
/// Those of the function on any shard, and if one cannot be reached.
pub fn manage(host: &dyn Host, operation: Operation, arguments: &[Value]) -> Result<Value> {
    let rows = report(host, operation, arguments)?;
    Ok(sum(rows.iter().flatten()))
}

/// One of the table functions.
///
/// # Errors
/// As for [`manage`].
pub fn report(host: &dyn Host, operation: Operation, arguments: &[Value]) -> Result<Rows> {
    let Some(written) = optional_text(arguments, 0) else {
        let mut rows = operation.run(host, arguments)?;
        for sharded in streams(host)? {
            rows.extend(among_all(host, &sharded, operation)?);
        }
        return Ok(rows);
    };
    let found = match host.find(&written)? {
        Some(source) if operation.is_on_source() => {
            let on_it = streams(host)?.into_iter();
            let on_it = on_it.filter(|it| it.entry.source == source);
            on_it.max_by_key(|it| caller_acts_for(host, it.owner))
        }
        Some(name) => Sharded::named(host, &name)?.filter(|it| it.sharding.is_stream),
        None => None,
    };
    let Some(sharded) = found else {
        return operation.run(host, arguments);
    };
    if !(operation == Operation::Status && is_shown(host, &sharded)?) {
        sharded.check_owner(host)?;
    }
    match optional_text(arguments, 1).filter(|_| operation.takes_config()) {
        Some(config) => {
            let changes = reconfigure(host, &sharded, Some(&config), Some(operation))?;
            Ok(vec![vec![changes.into()]])
        }
        None => forward(host, &sharded, operation, &arguments[1..]),
    }
}

fn streams(host: &dyn Host) -> Result<Vec<Sharded>> {
    let mut entries = Entry::views(host)?;
    entries.retain(|entry| entry.stored["sharding"]["is_stream"] == true);
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    let sharded = entries.iter().map(|entry| Sharded::of(host, entry));
    sharded.filter_map(Result::transpose).collect()
}

/// What a sharded stream adds to a call without a name.
fn among_all(host: &dyn Host, sharded: &Sharded, operation: Operation) -> Result<Rows> {
    let (is_own, mut rows) = (caller_acts_for(host, sharded.owner), Vec::new());
    let run = &mut || forward(host, sharded, operation, &[]).map(|found| rows = found);
    if operation == Operation::Refresh && is_own {
        run()?;
    } else if operation == Operation::Status && (is_own || is_shown(host, sharded)?) {
        // A shard that is down must not hide the other streams.
        if let Err(error) = host.attempt(run)? {
            let warning = Error::new(error.kind(), "its status cannot be read");
            host.warn(&sharded.locate(warning));
        }
    }
    Ok(rows)
}

/// Whether a caller who is not the owner may see the status.
fn is_shown(host: &dyn Host, sharded: &Sharded) -> Result<bool> {
    Ok(
        host.has_privileges(host.caller(), &sharded.entry.name, &["SELECT"])?
            || host.is_monitor()?,
    )
}

fn forward(
    host: &dyn Host,
    sharded: &Sharded,
    operation: Operation,
    arguments: &[Value],
) -> Result<Rows> {
    let (name, mut rows) = (host.shown(&sharded.entry.name)?, Vec::new());
    let mut written = Writer::new();
    written.values(arguments);
    let as_owner = &mut || {
        let spread = shards_of(host)?.spread(&sharded.entry.source)?;
        let task = Task::Manage {
            digest: sharded.sharding.digest,
            operation,
            arguments: written.as_bytes().to_vec(),
        };
        rows = sharded.ask(host, &present_parts(&spread, &sharded.sharding)?, task)?;
        Ok(())
    };
    (host.as_role(sharded.owner, &[], as_owner)).map_err(|error| sharded.locate(error))?;
    Ok(match operation {
        Operation::Status => vec![status(&name, &rows)],
        // Every shard counts the same streams.
        Operation::Freeze => Vec::from_iter(rows.into_iter().max()),
        _ => rows,
    })
}

/// The parts' counts summed, and of each time the earliest.
fn status(name: &str, parts: &Rows) -> Vec<Value> {
    let column = |(at, column): (usize, &&str)| {
        let values = parts.iter().filter_map(|row| row.get(at));
        match *column {
            "name" => name.into(),
            "oldest_change_id" => Value::Null,
            "pending" | "open_windows" | "rejected_rows" => sum(values),
            _ => values.filter(|it| !it.is_null()).min().cloned().into(),
        }
    };
    STATUS_COLUMNS.iter().enumerate().map(column).collect()
}

fn sum<'a>(counts: impl Iterator<Item = &'a Value>) -> Value {
    Value::Int(counts.map(integer).sum())
}
