//! Whose stream it is, and handing it over.
//!
//! A stream belongs to the owner of its metadata table, and its SQL runs as that role. To hand it over,
//! an administrator gives the source and the stream's table to the new owner, and the rest follows.

use super::{Entry, METADATA, Tables, in_stream};
use crate::base::sql::{Name, quote};
use crate::host::{Host, Role};
use crate::model::Helpers;
use crate::{Error, ErrorKind, Result};

/// The owner of the stream that has these helpers.
pub fn owner_of(host: &dyn Host, helpers: &Helpers) -> Result<Role> {
    let gone = || Error::new(ErrorKind::NoSuchTable, "it was dropped meanwhile");
    host.owner(&helpers.named(METADATA))?.ok_or_else(gone)
}

/// The owner of the stream's table, which only the index on it proves to be that.
pub fn table_owner(host: &dyn Host, helpers: &Helpers) -> Result<Option<Role>> {
    host.owner(&Tables::index_of(helpers))
}

pub fn caller_acts_for(host: &dyn Host, role: Role) -> bool {
    host.acts_for(host.caller(), role)
}

/// The role that has been given both the stream's table and its source, but not yet the rest.
pub fn heir(host: &dyn Host, entry: &Entry) -> Result<Option<Role>> {
    let (owner, source) = (owner_of(host, &entry.helpers)?, host.owner(&entry.source)?);
    let owns_source = |heir: &Role| source.is_some_and(|source| host.acts_for(*heir, source));
    Ok(table_owner(host, &entry.helpers)?.filter(|heir| *heir != owner && owns_source(heir)))
}

/// Whether a stream is entitled to follow a table. Anyone can make tables that claim to be one.
pub fn may_follow(host: &dyn Host, helpers: &Helpers, source: &Name) -> Result<bool> {
    let owner = owner_of(host, helpers)?;
    let owns_source = (host.owner(source)?).is_none_or(|source| host.acts_for(owner, source));
    Ok(owns_source || host.feeds(source, &Tables::pending_of(helpers))?)
}

/// Gives the rest of a stream to its [`heir`], if the caller has the rights of both roles.
pub fn hand_over(host: &dyn Host, entry: &Entry) -> Result<()> {
    let owner = owner_of(host, &entry.helpers)?;
    let has_both = |heir: &Role| caller_acts_for(host, *heir) && caller_acts_for(host, owner);
    let Some(heir) = heir(host, entry)?.filter(has_both) else {
        return Ok(());
    };
    let parts = Tables::of(entry).inner(&entry.stored["config"]);
    for part in (parts.iter().chain(&entry.relations())).chain(&entry.live_view(host)?) {
        if host.owner(part)? == Some(owner) {
            host.give(part, heir)?;
        }
    }
    Ok(())
}

/// Runs `body` as a stream's owner, if the caller has that role's rights.
pub fn as_owner<T>(host: &dyn Host, entry: &Entry, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let run = || {
        let owner = owner_of(host, &entry.helpers)?;
        if !caller_acts_for(host, owner) {
            return Err(not_the_owner(host, entry)?);
        }
        let (mut body, mut result) = (Some(body), None);
        host.as_role(owner, &entry.stream_definition().settings, &mut || {
            result = body.take().map(|body| body()).transpose()?;
            Ok(())
        })?;
        Ok(result.expect("the body ran"))
    };
    run().map_err(|error| in_stream(&entry.name.name, error))
}

pub fn not_the_owner(host: &dyn Host, entry: &Entry) -> Result<Error> {
    let owner = host.role_name(owner_of(host, &entry.helpers)?)?;
    let message = format!("only its owner, {owner}, may manage it");
    Ok(Error::new(ErrorKind::NotPermitted, message).with_hint(how_to_hand_over(host, entry)?))
}

/// Fails unless the owner, who is calling, can read the source and write the stream's tables.
pub fn check_rights(host: &dyn Host, entry: &Entry, tables: &[&Name]) -> Result<()> {
    let owner = host.caller();
    let written = (tables.iter()).map(|table| (*table, &["SELECT", "INSERT", "DELETE"][..]));
    for (table, privileges) in [(&entry.source, &["SELECT"][..])]
        .into_iter()
        .chain(written)
    {
        let other = host.owner(table)?;
        let Some(other) = other.filter(|other| !host.acts_for(owner, *other)) else {
            continue;
        };
        if host.has_privileges(owner, table, privileges)? {
            continue;
        }
        let shown = host.shown(table)?;
        let (owner, other) = (host.role_name(owner)?, host.role_name(other)?);
        let message = format!("it belongs to {owner}, but {shown} to {other}");
        let hint = match [&entry.source, &entry.name].contains(&table) {
            true => how_to_hand_over(host, entry)?,
            false => format!("Run ALTER TABLE {shown} OWNER TO {owner}."),
        };
        return Err(Error::new(ErrorKind::NotPermitted, message).with_hint(hint));
    }
    Ok(())
}

/// The warning for an owner, who is calling, that cannot make the views which an upgrade needs.
pub fn upgrade_obstacle(host: &dyn Host, helpers: &Helpers) -> Result<Option<Error>> {
    if host.may_create_in(&helpers.schema)? {
        return Ok(None);
    }
    let (owner, schema) = (host.role_name(host.caller())?, quote(&helpers.schema));
    let message = format!(
        "its upgrade must make views in {schema}, which {owner} may not, so each refresh reads the \
         whole source"
    );
    let hint = format!(
        "Run GRANT CREATE ON SCHEMA {schema} TO {owner}. It can be revoked after the next refresh."
    );
    Ok(Some(
        Error::new(ErrorKind::NotPermitted, message).with_hint(hint),
    ))
}

fn how_to_hand_over(host: &dyn Host, entry: &Entry) -> Result<String> {
    let (name, source) = (host.shown(&entry.name)?, host.shown(&entry.source)?);
    Ok(format!(
        "To hand the stream over, give {source} and {name} one owner with ALTER TABLE, and then \
         call wr_refresh as a superuser or as a member of both roles."
    ))
}
