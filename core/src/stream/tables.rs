//! The tables and triggers that a stream is made of.

use super::partitions::check_indexable;
use crate::Result;
use crate::base::sql::{self, Name, quote};
use crate::base::{Class, Column};
use crate::catalog::Entry;
use crate::config::Config;
use crate::define;
use crate::host::{Host, Triggers};
use crate::model::{Definition, Helpers, Plan, Slot, StreamDefinition};
use crate::view::{self, REJECTS};

pub const CHANGES: &str = "_changes";
pub const EVENTS: &str = "_events";
/// The role of the ledger among a stream's helpers.
pub const LEDGER: &str = "stream";
/// The role of the view that has a copy of the definition, for a dump of the schema alone.
pub const DEFINITION: &str = "definition";

#[derive(Clone, Debug)]
pub struct Tables {
    pub output: Name,
    pub changes: Name,
    pub rejects: Name,
    pub events: Name,
    pub ledger: Name,
    pub segments: Name,
    /// The helper view over the pending table.
    pub changed: Name,
    /// The helper view that tests the alerts.
    pub alerts: Name,
    /// The helper view of every row's computed time.
    pub clock: Name,
    pub triggers: Triggers,
    helpers: Helpers,
}

/// The start of the names of a stream's triggers, from its stored definition.
pub fn trigger_name(definition: &str) -> String {
    let stored: serde_json::Value = serde_json::from_str(definition).unwrap_or_default();
    stored["stream"]["triggers"]
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

pub fn wants_events(config: &Config) -> bool {
    config.events.is_some() || !config.alerts.is_empty()
}

/// The output columns by which a window's row is found.
pub fn key_columns(plan: &Plan) -> Vec<usize> {
    let partition = (0..plan.partition.len()).filter_map(|at| plan.column_of(Slot::Partition(at)));
    (partition.chain(plan.column_of(Slot::Start).or(plan.column_of(Slot::End)))).collect()
}

impl Tables {
    pub fn new(
        helpers: &Helpers,
        facts: &StreamDefinition,
        source: &Name,
        stamps_arrival: bool,
    ) -> Self {
        let ledger = helpers.named(LEDGER);
        let output = ledger.beside(&facts.name);
        Self {
            changes: output.with_suffix(CHANGES),
            rejects: output.with_suffix(REJECTS),
            events: output.with_suffix(EVENTS),
            output,
            ledger,
            segments: helpers.named("segments"),
            changed: helpers.named("changed"),
            alerts: helpers.named("alerts"),
            clock: helpers.named("clock"),
            triggers: Triggers {
                name: facts.triggers.clone(),
                source: source.clone(),
                pending: Self::pending_of(helpers),
                used: facts.used.clone(),
                stamps_arrival,
            },
            helpers: helpers.clone(),
        }
    }

    pub fn of(entry: &Entry) -> Self {
        let stamps_arrival = entry.stored["config"]
            .get("time_field")
            .is_some_and(|t| t.is_null());
        Self::new(
            &entry.helpers,
            &entry.facts(),
            &entry.source,
            stamps_arrival,
        )
    }

    pub fn pending_of(helpers: &Helpers) -> Name {
        helpers.named("pending")
    }

    /// The index on the table of windows.
    pub fn index_of(helpers: &Helpers) -> Name {
        helpers.named("starts")
    }

    pub fn source(&self) -> &Name {
        &self.triggers.source
    }

    pub fn pending(&self) -> &Name {
        &self.triggers.pending
    }

    /// The source's columns that the pending table has copies of.
    pub fn copied_columns(&self, host: &dyn Host) -> Result<Vec<String>> {
        let names = host
            .columns(self.pending())?
            .into_iter()
            .map(|column| column.name);
        Ok(names.filter(|name| !name.starts_with("_wr_")).collect())
    }

    /// The output's columns as the tables declare them. One that passes on the values of an untyped
    /// column has no type itself, though these were all text so far: it would turn a number into text.
    fn output_columns(&self, host: &dyn Host, plan: &Plan) -> Result<Vec<Column>> {
        let mut outputs = plan.definition.outputs.clone();
        if !host.is_dynamically_typed() {
            return Ok(outputs);
        }
        let (config, sources) = (&plan.config, host.columns(self.source())?);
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

    fn declarations(&self, host: &dyn Host, plan: &Plan) -> Result<String> {
        let columns = self.output_columns(host, plan)?;
        Ok(sql::list(columns.iter().map(Column::declaration)))
    }

    /// Makes whichever of the tables that users read is missing.
    pub fn create_outputs(&self, host: &dyn Host, plan: &Plan) -> Result<()> {
        let is_missing = |table| Result::<_>::Ok(host.relation(table)?.is_none());
        if is_missing(&self.output)? {
            check_indexable(host, plan)?;
            host.create_table(&self.output, &self.declarations(host, plan)?)?;
        }
        self.create_index(host, plan)?;
        if is_missing(&self.changes)? {
            let (integer, columns) = (host.type_name(Class::Int), self.declarations(host, plan)?);
            let own = format!("change_id {integer} PRIMARY KEY, change integer NOT NULL");
            host.create_table(&self.changes, &format!("{own}, {columns}"))?;
        }
        if is_missing(&self.rejects)? {
            self.create_rejects(host)?;
        }
        let has_events = (plan.definition.stream.as_ref()).is_some_and(|stream| stream.has_events);
        if has_events && is_missing(&self.events)? {
            define::check_length(host, &self.events.name)?;
            self.create_events(host, &plan.config)?;
        }
        Ok(())
    }

    /// Where no column can find a window's row, an empty index still marks the table as the stream's.
    pub fn create_index(&self, host: &dyn Host, plan: &Plan) -> Result<()> {
        let index = Self::index_of(&self.helpers);
        let indexed = host.tables_with_index(&index.name)?;
        if indexed.iter().any(|table| table.schema == index.schema) {
            return Ok(());
        }
        let name = |at: &usize| quote(&plan.definition.outputs[*at].name);
        let columns = match &key_columns(plan)[..] {
            [] => format!("(({} IS NULL)) WHERE 1 IS NULL", name(&0)),
            key => format!("({})", sql::list(key.iter().map(name))),
        };
        host.create_index(&index, &self.output, &columns)
    }

    fn create_rejects(&self, host: &dyn Host) -> Result<()> {
        let mut columns = view::reject_columns(host);
        columns.push(host.column("rejected_at", Class::Instant));
        host.create_table(
            &self.rejects,
            &sql::list(columns.iter().map(Column::declaration)),
        )
    }

    fn create_events(&self, host: &dyn Host, config: &Config) -> Result<()> {
        let is_text = config.events.is_none_or(|events| events.text);
        let body = host.type_name(if is_text { Class::Text } else { Class::Json });
        let (integer, text) = (host.type_name(Class::Int), host.type_name(Class::Text));
        let columns = format!(
            "event_id {integer} PRIMARY KEY, type {text} NOT NULL, version integer NOT NULL, \
             creation_timestamp {integer} NOT NULL, body {body} NOT NULL"
        );
        host.create_table(&self.events, &columns)
    }

    pub fn create_segments(&self, host: &dyn Host, config: &Config) -> Result<()> {
        let (bytes, integer) = (host.type_name(Class::Bytes), host.type_name(Class::Int));
        let columns = format!(
            "part {bytes} NOT NULL, since {integer} NOT NULL, first_row {integer}, due {integer}, \
             open_windows {integer} NOT NULL, body {bytes} NOT NULL, PRIMARY KEY (part, since)"
        );
        host.create_table(&self.segments, &columns)?;
        let index = |column| {
            let columns = format!("({column}) WHERE {column} IS NOT NULL");
            host.create_index(&self.helpers.named(column), &self.segments, &columns)
        };
        index("due")?;
        match config.lateness.moves_horizon() {
            true => index("first_row"),
            false => Ok(()),
        }
    }

    /// Stores the definition, and takes the inner tables and views out of others' reach.
    pub fn write_definition(&self, host: &dyn Host, definition: &Definition) -> Result<()> {
        let text = definition.to_json();
        host.write_ledger(&self.ledger, self.source(), &text)?;
        let copy = format!("SELECT {} AS definition", host.literal(&text));
        host.create_helper(&self.helpers.named(DEFINITION), &copy)?;
        (self.inner(&definition.config).iter()).try_for_each(|part| host.make_private(part))
    }

    /// All that the stream may have but the tables that users read: each before what it reads, and the
    /// ledger last.
    pub fn inner(&self, config: &serde_json::Value) -> Vec<Name> {
        let (copy, link) = (self.helpers.named(DEFINITION), self.triggers.link());
        let link = (!self.triggers.name.is_empty()).then_some(link);
        let own = [&self.changed, &self.alerts, &self.clock, &copy];
        let tables = [self.pending(), &self.segments, &self.ledger];
        let fields = config["fields"]
            .as_array()
            .into_iter()
            .flatten()
            .enumerate();
        let custom = fields.filter(|(_, field)| field.get("combine").is_some());
        let custom = custom.flat_map(|(at, _)| [self.helpers.combine(at), self.helpers.lower(at)]);
        let mut parts: Vec<_> = custom.chain([self.helpers.rows()]).collect();
        parts.extend(own.into_iter().chain(&link).chain(tables).cloned());
        parts
    }
}
