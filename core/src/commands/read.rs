//! Reading a view or a stream's live view, with the reader's rights or with the owner's.

use crate::catalog::{Entry, parts};
use crate::host::{Host, Role, StoredView};
use crate::model::{Plan, Wanted, corrupt};
use crate::stream::Stream;
use crate::view::{self, Sink};
use crate::{Error, ErrorKind, Result};

/// Gives the rows of the relation for which `stored` is stored, and `plan` made.
///
/// # Errors
/// As for [`view::read`], and if the caller lacks the right.
pub fn read(
    host: &dyn Host,
    plan: &Plan,
    stored: &StoredView,
    wanted: &Wanted,
    sink: &mut dyn Sink,
) -> Result<()> {
    let definition = &plan.definition;
    if let Some(sharding) = &definition.sharding {
        return super::shards::read(host, (plan, sharding), stored, wanted, sink);
    }
    if definition.stream.is_none() && definition.settings.is_empty() {
        return view::read(host, plan, stored, wanted, sink);
    }
    let owner = host.lender(stored)?.ok_or_else(permission_denied)?;
    let is_own = host.acts_for(host.caller(), owner);
    let mut as_owner = || {
        host.as_role(
            owner,
            &definition.settings,
            &mut || match definition.stream {
                Some(_) => read_live(host, plan, wanted, is_own, sink),
                None => check_helpers(host, plan, owner)
                    .and_then(|()| view::read(host, plan, stored, wanted, sink)),
            },
        )
    };
    match is_own {
        true => as_owner(),
        false => host.attempt(&mut as_owner)?.map_err(without_data),
    }
}

pub(super) fn permission_denied() -> Error {
    let hint = "Grant SELECT on the whole of it, also to those who read it through another view.";
    Error::new(ErrorKind::NotPermitted, "permission denied").with_hint(hint)
}

/// An error for a reader who may not see the source. Most can quote its rows.
pub(super) fn without_data(error: Error) -> Error {
    use ErrorKind::{InUse, NoSuchColumn, NoSuchTable, NotPermitted, OutOfMemory};
    match error.kind() {
        InUse | NoSuchColumn | NoSuchTable | NotPermitted | OutOfMemory => error,
        kind => Error::new(
            kind,
            "it failed, and the reason could show rows of its source",
        )
        .with_hint("Its owner sees the reason by reading it."),
    }
}

/// Whoever owns a helper view chooses the SQL that runs, and so must have the rights that it runs with.
fn check_helpers(host: &dyn Host, plan: &Plan, owner: Role) -> Result<()> {
    for helper in plan.helpers.views(&plan.config.json) {
        if host
            .owner(&helper)?
            .is_some_and(|other| !host.acts_for(other, owner))
        {
            let message = format!("it has another owner than its helper {helper}");
            let hint = "Call wr_replace as a superuser, or as a member of both roles.";
            return Err(Error::new(ErrorKind::NotPermitted, message).with_hint(hint));
        }
    }
    Ok(())
}

fn read_live(
    host: &dyn Host,
    plan: &Plan,
    wanted: &Wanted,
    is_own: bool,
    sink: &mut dyn Sink,
) -> Result<()> {
    let entry = Entry::of_stream(host, plan.helpers.clone())?;
    let entry = entry.ok_or_else(|| corrupt("its stream is gone"))?;
    crate::catalog::owner::as_owner(host, &entry, || {
        // The statement's own snapshot serves, so none is pinned.
        let stream = Stream::open(host, &entry, parts::hold(host, &entry)?)?;
        if stream.plan.definition.outputs != plan.definition.outputs {
            let error = Error::new(ErrorKind::InUse, "it was rebuilt with other columns");
            return Err(error.with_hint("Try again in a new transaction."));
        }
        if !is_own && host.has_row_security(&entry.name)? {
            let message = "its table has row-level security, which a live read cannot apply";
            let error = Error::new(ErrorKind::NotPermitted, message);
            return Err(
                error.with_hint("Read the table, and keep it fresh with \"refresh_every\".")
            );
        }
        sink.note_bounds();
        stream.read_live(wanted, &mut |row| sink.push(row))
    })
}
