//! Makes the pending table, and the views with the config's SQL that a stream has beyond a view's.

use crate::base::sql::quote;
use crate::catalog::Tables;
use crate::define::Binder;
use crate::host::{CHANGE, Host, TAG};
use crate::model::Definition;
use crate::{Error, Result};

/// Notes in the definition what a computed time follows from.
pub fn create(
    host: &dyn Host,
    binder: &Binder,
    definition: &mut Definition,
    tables: &Tables,
) -> Result<()> {
    let columns = binder.columns();
    let outputs = definition
        .outputs
        .iter()
        .map(|column| column.name.to_lowercase());
    let sources = columns.iter().map(|column| &column.name);
    let reserved = (outputs.filter(|name| ["change", "change_id"].contains(&name.as_str())))
        .chain(sources.filter(|name| name.starts_with("_wr_")).cloned());
    if let Some(name) = reserved.min() {
        let message = format!(
            "a stream needs the name {} for a column of its own",
            quote(&name)
        );
        return Err(Error::invalid(message).with_hint("Rename the field or the column."));
    }
    if host.lets_migrations_rebind() || host.relation(tables.pending())?.is_none() {
        host.create_pending(&tables.triggers, &columns)?;
    }
    let (pending, own) = (host.in_view(tables.pending()), [CHANGE, TAG, host.row_id()]);
    host.create_helper(&tables.changed, &binder.unfiltered_query(&pending, &own))?;
    let clock = binder.clock()?;
    (clock.iter()).try_for_each(|(query, _)| host.create_helper(&tables.clock, query))?;
    if let Some(stream) = &mut definition.stream {
        stream.clock = clock.map(|(_, columns)| columns);
    }
    binder.create_alerts(&definition.outputs, &tables.alerts)
}
