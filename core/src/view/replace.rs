//! `wr_replace`: gives a view another source or config, and keeps what users have built on it.

use super::{bind, create, in_view, parse};
use crate::base::Column;
use crate::base::arguments::texts;
use crate::base::sql::Name;
use crate::catalog::{self, Entry, REJECTS, check_length, readers};
use crate::config::Config;
use crate::host::{Host, StoredView};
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
        check_replaceable(&entry)?;
        let config = parse(&config)?;
        check_no_circle(host, &entry.name, &source, &config)?;
        host.atomic(|| change(host, &entry, &source, &config))?;
        Ok(host.shown(&entry.name)?.into())
    };
    replaced().map_err(|error| in_view(&name, error))
}

fn check_replaceable(entry: &Entry) -> Result<()> {
    if entry.is_sharded() {
        let error = Error::new(ErrorKind::WrongObject, "it is sharded");
        return Err(error.with_hint("Change it with wr_distribute."));
    }
    if entry.is_stream {
        let error = Error::new(ErrorKind::WrongObject, "it is a stream");
        return Err(error.with_hint("Change a stream with wr_rebuild."));
    }
    Ok(())
}

/// Follows the source, the lookups and the calendar through Windrow's own views.
fn check_no_circle(host: &dyn Host, name: &Name, source: &Name, config: &Config) -> Result<()> {
    let tables = (config.tables.iter()).filter_map(|table| host.existing(&table.table.text).ok());
    let (mut waiting, mut seen) = (Vec::from_iter(tables), Vec::new());
    waiting.push(source.clone());
    while let Some(next) = waiting.pop() {
        if next == *name {
            let error = Error::invalid("it would read itself");
            return Err(error.with_hint("Name another source or table."));
        }
        if seen.contains(&next) {
            continue;
        }
        if let Some(view) = host.stored_view(&next)? {
            waiting.push(view.source);
            if let Some(entry) = Entry::named(host, &next)? {
                let count = entry.stored["tables"].as_array().map_or(0, Vec::len);
                for index in 0..count {
                    waiting.extend(host.source_of_helper(&entry.helpers.table(index))?);
                }
            }
        }
        seen.push(next);
    }
    Ok(())
}

fn change(host: &dyn Host, entry: &Entry, source: &Name, config: &Config) -> Result<()> {
    let (name, helpers) = (&entry.name, &entry.helpers);
    let (owner, rejects) = (host.owner(name)?, entry.list_of_rejects(host)?);
    for view in [name].into_iter().chain(&rejects) {
        host.release_helpers(view)?;
    }
    (helpers.views(&entry.stored["config"]).iter()).try_for_each(|helper| host.drop(helper))?;
    let mut relations = bind(host, config, source, helpers)?.into_iter();
    let (columns, stored) = relations.next().expect("a view has a relation of its own");
    reshape(host, name, &columns, &stored)?;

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

/// Gives a view these columns, unless what reads it needs others.
pub fn reshape(
    host: &dyn Host,
    name: &Name,
    columns: &[Column],
    stored: &StoredView,
) -> Result<()> {
    let present = host.columns(name)?;
    readers::check_columns(host, name, &present, columns)?;
    let only_adds = present.iter().all(|column| columns.contains(column));
    let order = match only_adds && host.pins_columns(name)? {
        true => Order::keeping(&present, columns),
        false => Order::default(),
    };
    host.reshape_view(name, columns, &order, stored)
}
