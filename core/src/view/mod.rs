//! Views: a config run over its source whenever it is read.

mod deferred;
mod parallel;
mod partition;
mod probe;
mod reach;
mod read;
mod replace;
mod spooled;
mod upgrade;
mod windows;

pub use parallel::assist;
pub use read::{Sink, read};
pub use replace::replace;
pub(crate) use replace::reshape;
pub use spooled::{SpooledRows, spool};
pub use upgrade::upgrade_all;

use crate::base::Column;
use crate::base::arguments::texts;
use crate::base::sql::Name;
use crate::catalog::{self, REJECTS};
use crate::config::{Config, OnError};
use crate::define::Binder;
use crate::host::{Host, StoredView};
use crate::model::{Helpers, Plan};
use crate::{Error, Result, Value};

/// `wr_create_view`.
///
/// # Errors
/// If the name is taken, the source is missing, or anything is wrong in the config.
pub fn create(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let [name, source, config] = texts(arguments, ["name", "source", "config"])?;
    let created = create_named(host, &name, &source, &config);
    Ok(host
        .shown(&created.map_err(|error| in_view(&name, error))?)?
        .into())
}

/// Puts a view's name before an error, unless an inner reading of it already has.
pub fn in_view(name: &str, error: Error) -> Error {
    let place = format!("view {}", Value::from(name).quoted());
    match error.message().contains(&place) {
        true => error,
        false => error.within(place),
    }
}

fn parse(config: &str) -> Result<Config> {
    let config = Config::parse(config)?;
    if config.time_field.is_none() {
        let error = Error::invalid("$.time_field: a view has no time of arrival");
        return Err(error.with_hint("Name a time field or a row number, or create a stream."));
    }
    Ok(config)
}

/// What follows the name in each relation that users read.
fn suffixes(config: &Config) -> &'static [&'static str] {
    let lists_rejects = config.on_record_error == OnError::SendToError;
    &["", REJECTS][..1 + usize::from(lists_rejects)]
}

/// Makes the helper views. Gives the columns, and what is to be stored, for each of the [`suffixes`].
fn bind(
    host: &dyn Host,
    config: &Config,
    source: &Name,
    helpers: &Helpers,
) -> Result<Vec<(Vec<Column>, StoredView)>> {
    let (mut definition, rows) =
        Binder::among(host, config, source, Some(helpers), None, false)?.build(helpers)?;
    if config.owners_rights {
        definition.settings = host.settings()?;
    }
    let mut plan = Plan::new(definition, &helpers.schema)?;
    let relation = |suffix: &&str| {
        plan.definition.lists_rejects = *suffix == REJECTS;
        let stored = StoredView {
            source: source.clone(),
            rows: rows.clone(),
            definition: plan.definition.to_json(),
        };
        (plan.columns(host), stored)
    };
    Ok(suffixes(config).iter().map(relation).collect())
}

fn create_named(host: &dyn Host, name: &str, source: &str, config: &str) -> Result<Name> {
    let (config, source) = (parse(config)?, host.existing(source)?);
    let name = host.place(name, Some(&source))?;
    let helpers = catalog::reserve(host, &name, suffixes(&config))?;
    host.atomic(|| {
        let relations = bind(host, &config, &source, &helpers)?;
        for (suffix, (columns, stored)) in suffixes(&config).iter().zip(relations) {
            host.create_view(&name.with_suffix(suffix), &columns, &stored)?;
        }
        Ok(name.clone())
    })
}
