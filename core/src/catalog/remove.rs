//! Removes a view or stream, in whatever state it is.

use super::owner::{caller_acts_for, not_the_owner, owner_of, table_owner};
use super::parts::{Whereabouts, lock, whereabouts};
use super::{Entry, Tables, in_stream};
use crate::base::sql::Name;
use crate::host::{Host, Role};
use crate::{Error, ErrorKind, Result};

/// Removes a view or stream, unless another reads it.
pub fn drop(host: &dyn Host, entry: &Entry) -> Result<()> {
    match entry.is_stream {
        true => drop_stream(host, entry),
        false => drop_view(host, entry),
    }
}

/// The error for dropping one of these relations, if a view or stream reads it.
pub fn in_use(host: &dyn Host, relations: &[Name]) -> Result<Option<Error>> {
    let mut entries = Entry::views(host)?;
    for relation in relations {
        entries.extend(remove_gone(host, Entry::streams_on(host, relation)?)?);
    }
    entries.extend(Entry::with_tables(host)?);
    for reader in &entries {
        if let Some(name) = reader
            .reads(host)?
            .iter()
            .find(|name| relations.contains(name))
        {
            let (name, reader) = (host.shown(name)?, host.shown(&reader.name)?);
            let error = Error::new(ErrorKind::InUse, format!("{reader} reads {name}"));
            return Ok(Some(error.with_hint(format!("Drop {reader} first."))));
        }
    }
    Ok(None)
}

/// Removes a view, with its rejects and its helpers.
fn drop_view(host: &dyn Host, entry: &Entry) -> Result<()> {
    in_use(host, &entry.relations())?.map_or(Ok(()), Err)?;
    host.drop(&entry.name)?;
    for name in host.views()? {
        let stored = host.stored_view(&name)?;
        let other = stored.map(|stored| Entry::of_view(name.clone(), &stored));
        if other.is_some_and(|other| other.helpers == entry.helpers) {
            host.drop(&name)?;
        }
    }
    (entry.helpers.views(&entry.stored["config"]).iter()).try_for_each(|helper| host.drop(helper))
}

/// Removes all of a stream that the caller owns. A table that was renamed stays, as an ordinary one,
/// and so does another that has taken its name.
fn drop_stream(host: &dyn Host, entry: &Entry) -> Result<()> {
    let (tables, owner) = (Tables::of(entry), owner_of(host, &entry.helpers)?);
    let whereabouts = whereabouts(host, entry)?;
    let is_in_place = whereabouts == Whereabouts::InPlace;
    let owns_table = (table_owner(host, &entry.helpers)?)
        .is_some_and(|role| is_in_place && caller_acts_for(host, role));
    if caller_acts_for(host, owner) {
        // Under none of its own settings, which the server may no longer have.
        let uninstall = &mut || lock(host, entry).and_then(|_| host.uninstall(&tables.triggers));
        (host.as_role(owner, &[], uninstall))
            .map_err(|error| in_stream(&entry.name.name, error))?;
    } else if !owns_table {
        return Err(in_stream(&entry.name.name, not_the_owner(host, entry)?));
    }
    // The live view reads the metadata table.
    let live = Vec::from_iter(entry.live_view(host)?);
    let inner = [&live[..], &tables.inner(&entry.stored["config"])].concat();
    let proven = |names: Vec<Name>| -> Result<Vec<(Name, Role)>> {
        let mut parts = Vec::new();
        for name in names {
            // A definition can name anybody's table. Only the index proves that one is the stream's.
            let role =
                (host.owner(&name)?).filter(|role| is_in_place || host.acts_for(owner, *role));
            parts.extend(role.map(|role| (name, role)));
        }
        Ok(parts)
    };
    let mut outer = entry.relations();
    if matches!(whereabouts, Whereabouts::Renamed(_) | Whereabouts::Replaced) {
        outer.retain(|name| *name != entry.name);
    }
    let (inner, outer) = (proven(inner)?, proven(outer)?);
    let read: Vec<_> = (outer.iter().map(|(name, _)| name.clone()))
        .chain(live)
        .collect();
    in_use(host, &read)?.map_or(Ok(()), Err)?;
    for (part, role) in inner.iter().chain(&outer) {
        if caller_acts_for(host, *role) {
            host.drop(part)?;
        } else if *part == tables.metadata || read.contains(part) {
            let (part, role) = (host.shown(part)?, host.role_name(*role)?);
            let message = format!("{part} is left, as it belongs to {role}");
            let warning = Error::new(ErrorKind::NotPermitted, message);
            host.warn(&in_stream(&entry.name.name, warning));
        }
    }
    release_table(host, entry, &whereabouts)
}

/// Takes the stream's indexes off a table that was renamed, so that their names are free again.
pub fn release_table(host: &dyn Host, entry: &Entry, whereabouts: &Whereabouts) -> Result<()> {
    let Whereabouts::Renamed(table) = whereabouts else {
        return Ok(());
    };
    let index = table.beside(Tables::index_of(&entry.helpers).name);
    if host
        .owner(table)?
        .is_some_and(|role| caller_acts_for(host, role))
    {
        host.execute(&format!("DROP INDEX {index}"), &[])?;
        let of_starts = table.beside(Tables::live_index_of(&entry.helpers).name);
        if host.table_of_index(&of_starts)?.as_ref() == Some(table) {
            host.execute(&format!("DROP INDEX {of_starts}"), &[])?;
        }
    }
    Ok(())
}

/// Whether a stream's table was dropped, which ends the stream.
pub fn is_gone(host: &dyn Host, entry: &Entry) -> Result<bool> {
    Ok(host.relation(&entry.name)?.is_none() && whereabouts(host, entry)? == Whereabouts::Dropped)
}

/// Removes what is left of those of these streams that are gone and the caller's. Gives those that
/// are not gone.
pub fn remove_gone(host: &dyn Host, entries: Vec<Entry>) -> Result<Vec<Entry>> {
    let mut left = Vec::new();
    for entry in entries {
        if !is_gone(host, &entry)? {
            left.push(entry);
        } else if caller_acts_for(host, owner_of(host, &entry.helpers)?) {
            drop(host, &entry)?;
            let message = "its table was dropped, so the rest of it has been removed";
            host.warn(&in_stream(
                &entry.name.name,
                Error::new(ErrorKind::NoSuchTable, message),
            ));
        }
    }
    Ok(left)
}
