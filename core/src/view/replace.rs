//! `wr_replace`: gives a view another source or config, and keeps what users have built on it.

use super::{bind, create, in_view, parse};
use crate::base::arguments::texts;
use crate::base::sql::Name;
use crate::catalog::{self, Entry, REJECTS, check_length, readers};
use crate::host::Host;
use crate::model::Order;
use crate::{Error, ErrorKind, Result, Value};

/// `wr_replace(name, source, config)`. It gives the name.
///
/// # Errors
/// As for [`create`], and if something needs a column that would go.
pub fn replace(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let [name, source, config] = texts(arguments, ["name", "source", "config"])?;
    let replaced = || {
        let source = host.existing(&source)?;
        let Some(entry) = Entry::named(host, &host.place(&name, Some(&source))?)? else {
            return create(host, arguments);
        };
        check_replaceable(host, &entry, &source)?;
        host.atomic(|| change(host, &entry, &source, &config))?;
        Ok(host.shown(&entry.name)?.into())
    };
    replaced().map_err(|error| in_view(&name, error))
}

fn check_replaceable(host: &dyn Host, entry: &Entry, source: &Name) -> Result<()> {
    if entry.is_stream {
        let error = Error::new(ErrorKind::WrongObject, "it is a stream");
        return Err(error.with_hint("Change a stream with wr_rebuild."));
    }
    let mut sources = vec![source.clone()];
    while let Some(view) = host.stored_view(&sources[sources.len() - 1])?
        && !sources.contains(&view.source)
    {
        sources.push(view.source);
    }
    match sources.contains(&entry.name) {
        true => Err(Error::invalid("it would read itself").with_hint("Name another source.")),
        false => Ok(()),
    }
}

fn change(host: &dyn Host, entry: &Entry, source: &Name, config: &str) -> Result<()> {
    let (config, name, helpers) = (parse(config)?, &entry.name, &entry.helpers);
    let (owner, rejects) = (host.owner(name)?, entry.list_of_rejects(host)?);
    for view in [name].into_iter().chain(&rejects) {
        host.release_helpers(view)?;
    }
    (helpers.views(&entry.stored["config"]).iter()).try_for_each(|helper| host.drop(helper))?;
    let mut relations = bind(host, &config, source, helpers)?.into_iter();
    let (columns, stored) = relations.next().expect("a view has a relation of its own");

    let present = host.columns(name)?;
    readers::check_columns(host, name, &present, &columns)?;
    let only_adds = present.iter().all(|column| columns.contains(column));
    let order = match only_adds && host.pins_columns(name)? {
        true => Order::keeping(&present, &columns),
        false => Order::default(),
    };
    host.reshape_view(name, &columns, &order, &stored)?;

    let mut made = helpers.views(&config.json);
    match (rejects, relations.next()) {
        (Some(rejects), Some((columns, stored))) => {
            host.reshape_view(&rejects, &columns, &Order::default(), &stored)?;
        }
        (Some(rejects), None) => {
            catalog::in_use(host, std::slice::from_ref(&rejects))?.map_or(Ok(()), Err)?;
            host.guard_dependents(&rejects, &[], &mut || host.drop(&rejects))?;
        }
        (None, Some((columns, stored))) => {
            let rejects = name.with_suffix(REJECTS);
            check_length(host, &rejects.name)?;
            host.create_view(&rejects, &columns, &stored)?;
            made.push(rejects);
        }
        (None, None) => {}
    }
    // An administrator's change leaves it all with the view's owner.
    for part in &made {
        if let (Some(owner), Some(maker)) = (owner, host.owner(part)?)
            && owner != maker
        {
            host.give(part, owner)?;
        }
    }
    Ok(())
}
