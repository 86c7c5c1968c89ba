//! Makes a stream's tables.

use super::key_columns;
use super::partitions::check_indexable;
use crate::Result;
use crate::base::sql::{self, quote};
use crate::base::{Class, Column};
use crate::catalog::{DEFINITION, Tables, check_length, reject_columns};
use crate::config::Config;
use crate::host::Host;
use crate::model::{Definition, Plan, Slot};

pub fn wants_events(config: &Config) -> bool {
    config.events.is_some() || !config.alerts.is_empty()
}

/// The output's columns as the tables declare them. One that passes on the values of an untyped
/// column has no type itself, though these were all text so far: it would turn a number into text.
fn output_columns(host: &dyn Host, plan: &Plan, tables: &Tables) -> Result<Vec<Column>> {
    let mut outputs = plan.definition.outputs.clone();
    if !host.is_dynamically_typed() {
        return Ok(outputs);
    }
    let (config, sources) = (&plan.config, host.columns(tables.source())?);
    for (slot, output) in plan.slots.iter().zip(&mut outputs) {
        let term = match *slot {
            Slot::Partition(index) => config.partition_by.get(index),
            Slot::Key(index) => config.window.keys().get(index),
            Slot::Field(index) => config.fields[index].inputs.first(),
            _ => None,
        };
        let Some(term) = term.filter(|_| output.class == Class::Text) else {
            continue;
        };
        let input = plan.definition.input(term)?;
        let is_text =
            |source: &Column| source.name == input.column.name && source.class == Class::Text;
        if !(input.in_source && sources.iter().any(is_text)) {
            *output = host.column(&output.name, Class::Any);
        }
    }
    Ok(outputs)
}

fn declarations(host: &dyn Host, plan: &Plan, tables: &Tables) -> Result<String> {
    let order = plan.definition.stream.clone().unwrap_or_default().order;
    let columns = order.arrange(output_columns(host, plan, tables)?);
    Ok(sql::list(columns.iter().map(Column::declaration)))
}

/// Makes whichever of the tables that users read is missing.
pub fn create_outputs(host: &dyn Host, plan: &Plan, tables: &Tables) -> Result<()> {
    let is_missing = |table| Result::<_>::Ok(host.relation(table)?.is_none());
    if is_missing(&tables.output)? {
        check_indexable(host, plan)?;
        host.create_table(&tables.output, &declarations(host, plan, tables)?)?;
    }
    create_index(host, plan, tables)?;
    if is_missing(&tables.changes)? {
        let (integer, columns) = (
            host.type_name(Class::Int),
            declarations(host, plan, tables)?,
        );
        let own = format!("change_id {integer} PRIMARY KEY, change integer NOT NULL");
        host.create_table(&tables.changes, &format!("{own}, {columns}"))?;
    }
    if is_missing(&tables.rejects)? {
        create_rejects(host, tables)?;
    }
    let has_events = (plan.definition.stream.as_ref()).is_some_and(|stream| stream.has_events);
    if has_events && is_missing(&tables.events)? {
        check_length(host, &tables.events.name)?;
        create_events(host, &plan.config, tables)?;
    }
    Ok(())
}

/// Where no column can find a window's row, an empty index still marks the table as the stream's.
pub fn create_index(host: &dyn Host, plan: &Plan, tables: &Tables) -> Result<()> {
    let index = Tables::index_of(&tables.helpers);
    if host.table_of_index(&index)?.is_some() {
        return Ok(());
    }
    let name = |at: &usize| quote(&plan.definition.outputs[*at].name);
    let columns = match &key_columns(plan)[..] {
        [] => format!("(({} IS NULL)) WHERE 1 IS NULL", name(&0)),
        key => format!("({})", sql::list(key.iter().map(name))),
    };
    host.create_index(&index, &tables.output, &columns)
}

fn create_rejects(host: &dyn Host, tables: &Tables) -> Result<()> {
    let mut columns = reject_columns(host);
    columns.push(host.column("rejected_at", Class::Instant));
    host.create_table(
        &tables.rejects,
        &sql::list(columns.iter().map(Column::declaration)),
    )
}

fn create_events(host: &dyn Host, config: &Config, tables: &Tables) -> Result<()> {
    let is_text = config.events.is_none_or(|events| events.text);
    let body = host.type_name(if is_text { Class::Text } else { Class::Json });
    let (integer, text) = (host.type_name(Class::Int), host.type_name(Class::Text));
    let columns = format!(
        "event_id {integer} PRIMARY KEY, type {text} NOT NULL, version integer NOT NULL, \
         creation_timestamp {integer} NOT NULL, body {body} NOT NULL"
    );
    host.create_table(&tables.events, &columns)
}

pub fn create_segments(host: &dyn Host, config: &Config, tables: &Tables) -> Result<()> {
    let (bytes, integer) = (host.type_name(Class::Bytes), host.type_name(Class::Int));
    let columns = format!(
        "part {bytes} NOT NULL, since {integer} NOT NULL, first_row {integer}, due {integer}, \
         open_windows {integer} NOT NULL, body {bytes} NOT NULL, PRIMARY KEY (part, since)"
    );
    host.create_table(&tables.segments, &columns)?;
    if !config.tables.is_empty() {
        let columns = format!("id {integer} PRIMARY KEY, body {bytes} NOT NULL");
        host.create_table(&tables.entries, &columns)?;
    }
    let index = |column| {
        let columns = format!("({column}) WHERE {column} IS NOT NULL");
        host.create_index(&tables.helpers.named(column), &tables.segments, &columns)
    };
    index("due")?;
    match config.lateness.moves_horizon() {
        true => index("first_row"),
        false => Ok(()),
    }
}

/// Stores the definition, and takes the inner tables and views out of others' reach.
pub fn write_definition(host: &dyn Host, definition: &Definition, tables: &Tables) -> Result<()> {
    let text = definition.to_json();
    host.write_metadata(&tables.metadata, tables.source(), &text)?;
    let copy = format!("SELECT {} AS definition", host.literal(&text));
    host.create_helper(&tables.helpers.named(DEFINITION), &copy)?;
    (tables.inner(&definition.config).iter()).try_for_each(|part| host.make_private(part))
}
