//! The views and streams that read a relation whose columns are about to change.

use super::Entry;
use crate::base::Column;
use crate::base::sql::{Name, quote};
use crate::host::Host;
use crate::{Error, ErrorKind, Result};

/// The error for a reader that needs a column which would go, or change its type.
pub fn needs_column(reader: &str, relation: &str, column: &str) -> Error {
    let message = format!("{reader} needs the column {} of {relation}", quote(column));
    let hint = format!("Keep the column and its type, or change {reader} first.");
    Error::new(ErrorKind::InUse, message).with_hint(hint)
}

/// Fails if a view or stream reads one of the `present` columns that is not among the `new` ones.
pub fn check_columns(
    host: &dyn Host,
    relation: &Name,
    present: &[Column],
    new: &[Column],
) -> Result<()> {
    let is_kept = |old: &Column| {
        let is_same = |new: &Column| new.name == old.name && new.type_name == old.type_name;
        new.iter().any(is_same)
    };
    let lost: Vec<_> = present.iter().filter(|old| !is_kept(old)).collect();
    if lost.is_empty() {
        return Ok(());
    }
    for reader in Entry::with_tables(host)? {
        let used = reader.columns_read_of(host, relation)?;
        if let Some(column) = lost.iter().find(|column| used.contains(&column.name)) {
            let (reader, relation) = (host.shown(&reader.name)?, host.shown(relation)?);
            return Err(needs_column(&reader, &relation, &column.name));
        }
    }
    let mut readers = Entry::views(host)?;
    readers.retain(|view| view.source == *relation);
    for reader in readers
        .into_iter()
        .chain(Entry::streams_on(host, relation)?)
    {
        let mut used = reader.stream_definition().used;
        let inputs = reader
            .plan()
            .into_iter()
            .flat_map(|plan| plan.definition.inputs);
        used.extend(
            inputs
                .filter(|input| input.in_source)
                .map(|input| input.column.name),
        );
        if let Some(column) = lost.iter().find(|column| used.contains(&column.name)) {
            let (reader, relation) = (host.shown(&reader.name)?, host.shown(relation)?);
            return Err(needs_column(&reader, &relation, &column.name));
        }
    }
    Ok(())
}
