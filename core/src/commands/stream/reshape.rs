//! Gives a stream's table and its log the columns of a new config.

use super::reconfigure::needs_the_past;
use crate::base::Column;
use crate::base::sql::{self, Name, quote};
use crate::catalog::{self, LIVE, readers};
use crate::config::BEFORE_ALL;
use crate::model::Order;
use crate::stream::Stream;
use crate::stream::store::schema::{create_outputs, write_definition};
use crate::{ErrorKind, Result, Value};

/// The columns that the log has before the outputs.
const LOGGED: [&str; 2] = ["change_id", "change"];

/// Empties the table and its log if the columns have changed, and gives the final rows.
pub(super) fn take_over_table(stream: &mut Stream, old: &Stream) -> Result<Vec<Vec<Value>>> {
    let (before, after) = (
        &old.plan.definition.outputs,
        &stream.plan.definition.outputs,
    );
    let (host, tables, mut kept) = (stream.host, &stream.tables, Vec::new());
    if before == after {
        return create_outputs(host, &stream.plan, tables).map(|()| kept);
    }
    if stream.progress.horizon != BEFORE_ALL {
        if let Some(lost) = before.iter().find(|column| !after.contains(column)) {
            return Err(needs_the_past(&format!(
                "it drops or changes the column {}",
                quote(&lost.name)
            )));
        }
        let places: Vec<_> = (after
            .iter()
            .map(|new| before.iter().position(|old| old == new)))
        .collect();
        old.store()
            .each_output_row(stream.progress.final_until, |row, is_final| {
                let value = |place: &Option<usize>| place.map_or(Value::Null, |at| row[at].clone());
                kept.extend(is_final.then(|| places.iter().map(value).collect()));
                Ok(())
            })?;
    }

    let mut present = Vec::new();
    for table in [&tables.output, &tables.changes] {
        if host.relation(table)?.is_some() {
            let mut columns = host.columns(table)?;
            columns.retain(|column| !LOGGED.contains(&column.name.as_str()));
            readers::check_columns(host, table, before, after)?;
            present.push((table.clone(), columns));
        }
    }
    let mut is_pinned = false;
    for relation in [
        &tables.output,
        &tables.changes,
        &tables.output.with_suffix(LIVE),
    ] {
        is_pinned |= host.pins_columns(relation)?;
    }
    // Rows are written by place, so a column of the user's must not come before a new one.
    let has_only_outputs = present
        .iter()
        .all(|(_, columns)| columns.len() == before.len());
    match present.first().filter(|_| is_pinned && has_only_outputs) {
        Some((_, columns)) => {
            set_order(
                stream,
                Order::keeping(columns, &stream.plan.definition.outputs),
            )?;
            (present.iter()).try_for_each(|(table, columns)| alter(stream, table, columns))?;
            create_outputs(host, &stream.plan, &stream.tables)?;
        }
        None => {
            set_order(stream, Order::NATURAL)?;
            make_anew(stream)?;
        }
    }
    stream.progress.flushed.clear();
    Ok(kept)
}

fn set_order(stream: &mut Stream, order: Order) -> Result<()> {
    if let Some(definition) = &mut stream.plan.definition.stream {
        definition.order = order;
    }
    write_definition(stream.host, &stream.plan.definition, &stream.tables)
}

/// Changes a table in place, which keeps all that is bound to it. Our index goes, as its key may be another.
fn alter(stream: &Stream, table: &Name, present: &[Column]) -> Result<()> {
    let (host, outputs) = (stream.host, &stream.plan.definition.outputs);
    let (kept, lost): (Vec<_>, Vec<_>) = present.iter().partition(|old| outputs.contains(old));
    let kept: Vec<_> = kept
        .iter()
        .map(|column| column.name.as_str())
        .chain(LOGGED)
        .collect();
    let new = outputs.iter().filter(|new| !present.contains(new));
    let changes: Vec<_> = (lost
        .iter()
        .map(|column| format!("DROP {}", quote(&column.name))))
    .chain(new.map(|column| format!("ADD {}", column.declaration())))
    .collect();
    let index = catalog::Tables::index_of(&stream.tables.helpers);
    let is_indexed = host.table_of_index(&index)?.as_ref() == Some(table);
    let mut statements = vec![format!("DELETE FROM {table}")];
    statements.extend(is_indexed.then(|| format!("DROP INDEX {index}")));
    statements.extend(
        (!changes.is_empty()).then(|| format!("ALTER TABLE {table} {}", sql::list(&changes))),
    );
    host.guard_dependents(table, &kept, &mut || {
        (statements.iter()).try_for_each(|statement| host.execute(statement, &[]).map(drop))
    })
}

fn make_anew(stream: &Stream) -> Result<()> {
    let (host, tables, outputs) = (stream.host, &stream.tables, &stream.plan.definition.outputs);
    let names: Vec<_> = outputs.iter().map(|column| column.name.as_str()).collect();
    let logged = [&LOGGED, &names[..]].concat();
    let mut additions = Vec::new();
    for (table, columns) in [(&tables.output, &names), (&tables.changes, &logged)] {
        if host.relation(table)?.is_some() {
            additions.push((table, host.additions(table, columns)?));
        }
    }
    let make =
        &mut || drop_tables(stream).and_then(|()| create_outputs(host, &stream.plan, tables));
    host.guard_dependents(&tables.output, &names, &mut || {
        host.guard_dependents(&tables.changes, &logged, make)
    })?;
    for (table, statements) in additions {
        // Default privileges must not bring back what was revoked.
        host.make_private(table)?;
        (statements.iter()).try_for_each(|statement| host.execute(statement, &[]).map(drop))?;
    }
    Ok(())
}

/// Where the engine refuses because of a view or stream, the error names that, not its helpers.
fn drop_tables(stream: &Stream) -> Result<()> {
    let tables = [stream.tables.output.clone(), stream.tables.changes.clone()];
    let reader = catalog::in_use(stream.host, &tables)?;
    let dropped = tables.iter().try_for_each(|table| stream.host.drop(table));
    dropped.map_err(|error| match error.kind() {
        ErrorKind::InUse => (reader.unwrap_or(error)).within("new columns need a new table"),
        _ => error,
    })
}
