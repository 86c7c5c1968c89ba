//! Views and streams that run on the shards of their source.
//!
//! Each shard has an ordinary view or stream, a *part*. The coordinator has views whose definitions
//! list the parts. Reading one, or managing it, sends each part a request.

mod distribute;
mod fit;
mod manage;
mod protocol;
mod read;
mod serve;

use std::collections::HashMap;

pub use distribute::distribute;
pub use manage::{Operation, manage, report};
#[cfg(fuzzing)]
pub use protocol::{Request as FuzzedRequest, read_chunk};
pub(super) use read::read;
pub use serve::serve;

use crate::base::sql::Name;
use crate::catalog::owner::caller_acts_for;
use crate::catalog::{self, Entry};
use crate::host::{Host, Role, Shards, Spread};
use crate::model::{Definition, Part, Sharding, corrupt};
use crate::{Error, ErrorKind, Result};
use protocol::{Request, Task, ask};

fn shards_of(host: &dyn Host) -> Result<&dyn Shards> {
    host.shards().ok_or_else(|| {
        Error::new(ErrorKind::Unsupported, "only PostgreSQL has shards")
            .with_hint("Use wr_create_view or wr_create_stream.")
    })
}

/// A sharded view or stream, on its coordinator.
struct Sharded {
    entry: Entry,
    sharding: Sharding,
    /// Its creator's settings, under which the parts run.
    settings: Vec<(String, String)>,
    owner: Role,
}

impl Sharded {
    /// `None` for an ordinary view or stream.
    fn of(host: &dyn Host, entry: &Entry) -> Result<Option<Self>> {
        if !entry.is_sharded() {
            return Ok(None);
        }
        let definition = Definition::from_json(entry.stored.clone())?;
        Ok(Some(Self {
            sharding: *definition.sharding.ok_or_else(|| corrupt("no shards"))?,
            settings: definition.settings,
            owner: (host.owner(&entry.name)?).ok_or_else(|| corrupt("no owner"))?,
            entry: entry.clone(),
        }))
    }

    fn named(host: &dyn Host, name: &Name) -> Result<Option<Self>> {
        if host.stored_view(name)?.is_none() {
            return Ok(None);
        }
        Entry::named(host, name)?.map_or(Ok(None), |entry| Self::of(host, &entry))
    }

    fn locate(&self, error: Error) -> Error {
        locate(self.sharding.is_stream, &self.entry.name.name, error)
    }

    fn check_owner(&self, host: &dyn Host) -> Result<()> {
        if caller_acts_for(host, self.owner) {
            return Ok(());
        }
        let owner = host.role_name(self.owner)?;
        let message = format!("only its owner, {owner}, may manage it");
        Err(self.locate(Error::new(ErrorKind::NotPermitted, message)))
    }

    /// Has its parts do a task, and gives their rows.
    fn ask(&self, host: &dyn Host, parts: &[&Part], task: Task) -> Result<Vec<Vec<crate::Value>>> {
        let (request, mut rows) = (Request::new(host, &self.settings, task)?, Vec::new());
        ask(host, &self.entry.helpers, parts, &request, &mut |row| {
            rows.push(row.to_vec());
            Ok(())
        })?;
        Ok(rows)
    }

    /// Removes a part whose shard has left the source, if that can still be reached.
    fn retire(&self, host: &dyn Host, part: &Part) -> Result<()> {
        let remove = &mut || self.ask(host, &[part], Task::Drop).map(|_| ());
        if let Err(error) = host.attempt(remove)? {
            self.warn_of_remains(host, part, error.message());
        }
        Ok(())
    }

    fn warn_of_remains(&self, host: &dyn Host, part: &Part, reason: &str) {
        let (name, label) = (part.shard.beside(&part.name), &part.shard.label);
        let message = format!("{name} remains where the shard {label} was: {reason}");
        let hint = "Remove it there with wr_drop.";
        host.warn(&self.locate(Error::invalid(message).with_hint(hint)));
    }
}

fn locate(is_stream: bool, name: &str, error: Error) -> Error {
    match is_stream {
        true => catalog::in_stream(name, error),
        false => crate::view::in_view(name, error),
    }
}

/// The part for each of a source's shards, if there is one.
fn parts_for<'a>(spread: &Spread, parts: &'a [Part]) -> Vec<Option<&'a Part>> {
    let parts: HashMap<_, _> = (parts.iter().map(|part| (part.shard.identity(), part))).collect();
    let part = |shard: &crate::model::Shard| parts.get(&shard.identity()).copied();
    spread.shards.iter().map(part).collect()
}

/// The parts that together hold all the windows. A shard without one would leave windows out.
fn present_parts<'a>(spread: &Spread, sharding: &'a Sharding) -> Result<Vec<&'a Part>> {
    let found = parts_for(spread, &sharding.parts).into_iter();
    let parts = found.zip(&spread.shards).map(|(part, shard)| {
        part.ok_or_else(|| {
            let message = format!("the shard {} is new, or has moved", shard.label);
            Error::new(ErrorKind::WrongObject, message)
                .with_hint("Call wr_distribute with the name alone.")
        })
    });
    parts.collect()
}

/// Removes a view or stream, with its parts if it is sharded.
pub(super) fn drop(host: &dyn Host, entry: &Entry) -> Result<()> {
    let Some(sharded) = Sharded::of(host, entry)? else {
        return catalog::drop(host, entry);
    };
    sharded.check_owner(host)?;
    let (shards, parts) = (shards_of(host)?, &sharded.sharding.parts);
    let mut present = Vec::new();
    // A source that is no longer sharded has none of them.
    let _ = host.attempt(&mut || {
        let found = parts_for(&shards.spread(&entry.source)?, parts);
        present = found.into_iter().flatten().collect();
        Ok(())
    })?;
    catalog::drop(host, entry)?;
    let remove = &mut || {
        if !present.is_empty() {
            sharded.ask(host, &present, Task::Drop)?;
        }
        let is_gone = |part: &&Part| !part.is_among(&present);
        (parts.iter().filter(is_gone)).try_for_each(|part| sharded.retire(host, part))?;
        shards.disconnect(&entry.helpers)
    };
    (host.as_role(sharded.owner, &[], remove)).map_err(|error| sharded.locate(error))
}
