//! The lookups and calendars that views and streams read, and the order that follows from that.

use super::{Entry, is_gone};
use crate::base::sql::Name;
use crate::config::Table;
use crate::host::{Host, Relation};
use crate::model::Helpers;
use crate::{Error, ErrorKind, Result};

impl Entry {
    /// Its lookups' tables and its calendar under their present names, or `None` for one that is gone.
    fn tables(&self, host: &dyn Host) -> Result<Vec<Option<Name>>> {
        let count = self.stored["tables"].as_array().map_or(0, Vec::len);
        (0..count)
            .map(|index| host.source_of_helper(&self.helpers.table(index)))
            .collect()
    }

    /// All that it reads: its source first.
    pub(crate) fn reads(&self, host: &dyn Host) -> Result<Vec<Name>> {
        let tables = self.tables(host)?.into_iter().flatten();
        Ok([self.source.clone()].into_iter().chain(tables).collect())
    }

    /// The views and streams that have a lookup or a calendar.
    pub(super) fn with_tables(host: &dyn Host) -> Result<Vec<Self>> {
        let mut entries = Self::views(host)?;
        entries.retain(|view| !view.stored["tables"].is_null() && view.stored["stream"].is_null());
        let has_table = |helpers: &Helpers| Ok(host.relation(&helpers.table(0))?.is_some());
        for stream in Self::streams_where(host, has_table)? {
            if !is_gone(host, &stream)? {
                entries.push(stream);
            }
        }
        Ok(entries)
    }

    /// The columns that it reads of a relation which is its lookup or calendar.
    pub(super) fn columns_read_of(&self, host: &dyn Host, relation: &Name) -> Result<Vec<String>> {
        let (Ok(plan), mut columns) = (self.plan(), Vec::new()) else {
            return Ok(Vec::new());
        };
        let tables = plan.config.tables.iter().zip(&plan.definition.tables);
        for (name, (table, stored)) in self.tables(host)?.into_iter().zip(tables) {
            if name.as_ref() == Some(relation) {
                columns.extend(
                    stored
                        .keys
                        .iter()
                        .chain(&stored.columns)
                        .map(|column| column.name.clone()),
                );
                columns.extend(
                    table
                        .from
                        .iter()
                        .chain(&table.until)
                        .map(|term| term.text.clone()),
                );
            }
        }
        Ok(columns)
    }

    /// Locks a stream's lookups and calendar, as a `TRUNCATE` would empty them under any snapshot.
    pub(super) fn hold_tables(&self, host: &dyn Host) -> Result<()> {
        for (index, table) in self.tables(host)?.into_iter().enumerate() {
            let held = match table {
                Some(table) if host.relation(&table)? == Some(Relation::Table) => {
                    host.hold(&table, &[]).map(drop)
                }
                _ => Err(missing_table()),
            };
            if let Err(error) = held {
                let plan = self.plan()?;
                return Err(plan
                    .config
                    .tables
                    .iter()
                    .skip(index)
                    .take(1)
                    .fold(error, |e, table| table.locate(e)));
            }
        }
        Ok(())
    }
}

/// The error for a lookup's table or a calendar that is gone.
pub(crate) fn missing_table() -> Error {
    Error::new(ErrorKind::NoSuchTable, "it no longer exists").with_hint(
        "Create the table again. Then call wr_rebuild for a stream, or create a view anew.",
    )
}

/// Fails unless the stream that has these helpers can follow a table of its config.
pub(crate) fn check_followable(
    host: &dyn Host,
    helpers: &Helpers,
    table: &Table,
    name: &Name,
) -> Result<()> {
    let refuse = |kind, message, hint| Err(table.locate(Error::new(kind, message).with_hint(hint)));
    if host.relation(name)? != Some(Relation::Table) {
        let hint = "A stream follows only tables. Use the table itself, or wr_create_view.";
        return refuse(ErrorKind::WrongObject, "it is not an ordinary table", hint);
    }
    if host.has_row_security(name)? {
        let hint = "A stream's table shows its readers what its owner may see. Use wr_create_view.";
        return refuse(ErrorKind::Unsupported, "it has row-level security", hint);
    }
    match upstream(host, vec![name.clone()])?
        .iter()
        .any(|stream| stream.helpers == *helpers)
    {
        true => refuse(
            ErrorKind::WrongObject,
            "it is made from this stream, so they would read each other in a circle",
            "Use a table that does not depend on this stream.",
        ),
        false => Ok(()),
    }
}

/// The streams that write these tables, and those that they read in turn, the nearest first.
pub(crate) fn upstream(host: &dyn Host, mut tables: Vec<Name>) -> Result<Vec<Entry>> {
    let (mut streams, mut next) = (Vec::<Entry>::new(), 0);
    while let Some(table) = tables.get(next) {
        if let Some(stream) = Entry::writing(host, table)?
            && streams.iter().all(|other| other.helpers != stream.helpers)
        {
            tables.extend(stream.reads(host)?);
            streams.push(stream);
        }
        next += 1;
    }
    Ok(streams)
}

/// For each stream, the length of the longest chain of the others that leads to it.
pub(crate) fn depths(host: &dyn Host, streams: &[Entry]) -> Result<Vec<usize>> {
    let mut links = Vec::new();
    for (reader, stream) in streams.iter().enumerate() {
        for table in stream.reads(host)? {
            let writer = streams.iter().position(|other| other.name == table);
            links.extend(writer.map(|writer| (writer, reader)));
        }
    }
    let mut depths = vec![0; streams.len()];
    for _ in streams {
        let before = depths.clone();
        for (writer, reader) in &links {
            depths[*reader] = depths[*reader].max(before[*writer] + 1);
        }
        if depths == before {
            break;
        }
    }
    Ok(depths)
}
