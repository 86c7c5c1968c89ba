//! Checks that the tables which a stream needs are all there, and locks them.

use super::owner::check_rights;
use super::{Entry, METADATA, Tables};
use crate::base::Column;
use crate::base::sql::{Name, quote};
use crate::host::{Host, Relation};
use crate::model::{Helpers, corrupt};
use crate::{Error, ErrorKind, Result, Value};

/// What has become of the table that users read. Its index follows it through a rename.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Whereabouts {
    InPlace,
    /// A table has its name but not its index, as after it was dropped and made by hand.
    WithoutIndex,
    /// A table has its name, but neither its index nor its columns.
    Replaced,
    Renamed(Name),
    Dropped,
}

pub fn whereabouts(host: &dyn Host, entry: &Entry) -> Result<Whereabouts> {
    let index = Tables::index_of(&entry.helpers);
    match host.table_of_index(&index)? {
        Some(table) if table == entry.name => return Ok(Whereabouts::InPlace),
        Some(table) => return Ok(Whereabouts::Renamed(table)),
        None if host.relation(&entry.name)?.is_some() => {
            return Ok(match has_its_columns(host, entry)? {
                true => Whereabouts::WithoutIndex,
                false => Whereabouts::Replaced,
            });
        }
        None => {}
    }
    for table in host.tables_with_index(&index.name)? {
        let theirs = Helpers {
            schema: table.schema.clone(),
            ..entry.helpers.clone()
        };
        if host.relation(&theirs.named(METADATA))?.is_none() {
            return Ok(Whereabouts::Renamed(table));
        }
    }
    Ok(Whereabouts::Dropped)
}

/// A stream that has lost its definition has nothing to go by but the name.
fn has_its_columns(host: &dyn Host, entry: &Entry) -> Result<bool> {
    let (Ok(plan), columns) = (entry.plan(), host.columns(&entry.name)?) else {
        return Ok(true);
    };
    let is_there = |wanted: &Column| columns.iter().any(|column| column.name == wanted.name);
    Ok(plan.definition.outputs.iter().all(is_there))
}

/// Fails if the stream's name is now that of a table which is not the stream's.
pub fn check_not_replaced(host: &dyn Host, entry: &Entry, whereabouts: &Whereabouts) -> Result<()> {
    match whereabouts {
        Whereabouts::Renamed(table) if host.relation(&entry.name)?.is_some() => {
            Err(renamed(host, entry, table)?)
        }
        Whereabouts::Replaced => {
            let message = "its table was dropped, and another has taken its name";
            let hint = "Remove the stream with wr_drop, which leaves that table alone.";
            Err(Error::new(ErrorKind::NoSuchTable, message).with_hint(hint))
        }
        _ => Ok(()),
    }
}

/// Waits for any other call on a stream to end, and counts the rows of its metadata table. A write
/// does that in both engines, and fails in a transaction whose snapshot is older than the last refresh.
pub fn lock(host: &dyn Host, entry: &Entry) -> Result<usize> {
    let metadata = entry.helpers.named(METADATA);
    host.unpin();
    let update = format!("UPDATE {metadata} SET progress = progress RETURNING definition");
    let rows = host.execute(&update, &[])?.rows;
    let is_current = |row: &Vec<Value>| {
        let definition = row[0]
            .as_text()
            .and_then(|text| serde_json::from_str(text).ok());
        definition.unwrap_or(serde_json::Value::Null) == entry.stored
    };
    match rows.is_empty() || rows.iter().any(is_current) {
        true => Ok(rows.len()),
        false => Err(changed_meanwhile()),
    }
}

fn changed_meanwhile() -> Error {
    Error::new(ErrorKind::InUse, "it was rebuilt meanwhile").with_hint("Try again.")
}

/// As [`lock`]. A stream of which only the schema was restored starts with no rows.
pub fn lock_to_write(host: &dyn Host, entry: &Entry) -> Result<()> {
    match lock(host, entry)? {
        0 => {}
        1 => return Ok(()),
        _ => return Err(corrupt("it was restored twice")),
    }
    let (plan, tables) = (entry.plan()?, Tables::of(entry));
    check_source(host, tables.source())?;
    host.claim_source(tables.source())?;
    host.pin(tables.source(), true)?;
    let has_rows = |table: &Name| {
        let any = host.value(&format!("SELECT 1 FROM {table}"), &[])?;
        Result::<_>::Ok(!any.is_null())
    };
    if has_rows(&tables.metadata)? {
        return Err(changed_meanwhile());
    }
    // With no horizon to go by, a recomputation would retract the results of purged rows.
    if has_rows(&tables.segments)? || has_rows(&tables.output)? || has_rows(&tables.changes)? {
        return Err(corrupt(format!("{} has lost its row", tables.metadata)));
    }
    host.write_metadata(
        &tables.metadata,
        tables.source(),
        &plan.definition.to_json(),
    )?;
    host.unpin();
    Ok(())
}

pub fn check_source(host: &dyn Host, source: &Name) -> Result<()> {
    if host.relation(source)? == Some(Relation::Table) {
        return Ok(());
    }
    let message = format!("its source {source} no longer exists");
    let hint = "Create the table again and call wr_rebuild, or remove the stream with wr_drop.";
    Err(Error::new(ErrorKind::NoSuchTable, message).with_hint(hint))
}

/// Checks and locks all that a refresh reads and writes, before its snapshot is taken. Gives text that
/// changes whenever the stream's own tables may have lost rows.
pub fn hold(host: &dyn Host, entry: &Entry) -> Result<String> {
    let tables = Tables::of(entry);
    check_source(host, tables.source())?;
    let whereabouts = whereabouts(host, entry)?;
    if let Whereabouts::Renamed(table) = &whereabouts {
        return Err(renamed(host, entry, table)?);
    }
    check_not_replaced(host, entry, &whereabouts)?;
    let relations = entry.relations();
    entry.hold_tables(host)?;
    let mut kept = vec![&tables.output, &tables.segments, tables.pending()];
    kept.extend(entry.stored.get("tables").map(|_| &tables.entries));
    let own: Vec<_> = relations[1..].iter().chain(kept.clone()).collect();
    for table in &own {
        if host.relation(table)?.is_none() {
            return Err(lost(host, table, tables.triggers.stamps_arrival)?);
        }
    }
    check_rights(host, entry, &own)?;
    let storage = host.hold(tables.source(), &kept)?;
    Ok(format!("{storage} {}", whereabouts == Whereabouts::InPlace))
}

fn renamed(host: &dyn Host, entry: &Entry, table: &Name) -> Result<Error> {
    let (shown, Name { schema, name }) = (host.shown(table)?, &entry.name);
    let way_back = match table.schema == *schema {
        true => format!("RENAME TO {}", quote(name)),
        false => format!("SET SCHEMA {}", quote(schema)),
    };
    let hint = format!("Run ALTER TABLE {shown} {way_back}, or remove the stream with wr_drop.");
    Ok(Error::new(ErrorKind::NoSuchTable, format!("its table is now {shown}")).with_hint(hint))
}

/// The error for a table or view of the stream's that is missing.
pub fn lost(host: &dyn Host, part: &Name, stamps_arrival: bool) -> Result<Error> {
    let message = format!("{} no longer exists", host.shown(part)?);
    let hint = match stamps_arrival {
        true => {
            "If it was renamed, give it its name back. Otherwise remove the stream with wr_drop."
        }
        false => "If it was renamed, give it its name back. Otherwise call wr_rebuild, or wr_drop.",
    };
    Ok(Error::new(ErrorKind::NoSuchTable, message).with_hint(hint))
}
