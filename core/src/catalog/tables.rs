//! The names of the tables, views and triggers that a stream is made of.

use super::Entry;
use crate::Result;
use crate::base::sql::Name;
use crate::base::{Class, Column};
use crate::host::{Host, Reads, Triggers};
use crate::model::{Helpers, StreamDefinition};

/// The suffix of the relation that lists bad rows, which a view may have too.
pub const REJECTS: &str = "_rejects";
pub const CHANGES: &str = "_changes";
pub const EVENTS: &str = "_events";
pub const LIVE: &str = "_live";
/// The role of the metadata table among a stream's helpers.
pub const METADATA: &str = "stream";
const PENDING: &str = "pending";
/// The role of the view that has a copy of the definition, for a dump of the schema alone.
pub const DEFINITION: &str = "definition";

#[derive(Clone, Debug)]
pub struct Tables {
    pub output: Name,
    pub changes: Name,
    pub rejects: Name,
    pub events: Name,
    pub metadata: Name,
    pub segments: Name,
    /// The copy of the lookups and the calendar, where the config has any.
    pub entries: Name,
    /// How its scheduled refreshes have gone.
    pub schedule: Name,
    /// The helper view over the pending table.
    pub changed: Name,
    /// The helper view that tests the alerts.
    pub alerts: Name,
    /// The helper view of every row's computed time.
    pub clock: Name,
    pub triggers: Triggers,
    pub helpers: Helpers,
}

/// The start of the names of a stream's triggers, from its stored definition.
pub fn trigger_name(definition: &str) -> String {
    let stored: serde_json::Value = serde_json::from_str(definition).unwrap_or_default();
    stored["stream"]["triggers"]
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

/// The pending table of the stream that has this metadata table.
pub fn pending_beside(metadata: &Name) -> Name {
    metadata.beside(metadata.name.replacen(METADATA, PENDING, 1))
}

/// The other way round.
pub fn metadata_beside(pending: &Name) -> Name {
    pending.beside(pending.name.replacen(PENDING, METADATA, 1))
}

impl Tables {
    pub fn new(
        helpers: &Helpers,
        stream: &StreamDefinition,
        source: &Name,
        stamps_arrival: bool,
    ) -> Self {
        let metadata = helpers.named(METADATA);
        let output = metadata.beside(&stream.name);
        Self {
            changes: output.with_suffix(CHANGES),
            rejects: output.with_suffix(REJECTS),
            events: output.with_suffix(EVENTS),
            output,
            metadata,
            segments: helpers.named("segments"),
            entries: helpers.named("entries"),
            schedule: helpers.named("schedule"),
            changed: helpers.named("changed"),
            alerts: helpers.named("alerts"),
            clock: helpers.named("clock"),
            triggers: Triggers {
                name: stream.triggers.clone(),
                source: source.clone(),
                pending: Self::pending_of(helpers),
                used: stream.used.clone(),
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
            &entry.stream_definition(),
            &entry.source,
            stamps_arrival,
        )
    }

    pub fn pending_of(helpers: &Helpers) -> Name {
        helpers.named(PENDING)
    }

    /// The index on the table of windows.
    pub fn index_of(helpers: &Helpers) -> Name {
        helpers.named("starts")
    }

    /// The further index of a live stream, on the start alone.
    pub fn live_index_of(helpers: &Helpers) -> Name {
        helpers.named("times")
    }

    pub fn source(&self) -> &Name {
        &self.triggers.source
    }

    pub fn pending(&self) -> &Name {
        &self.triggers.pending
    }

    /// The source's columns that the pending table has copies of.
    pub fn copied_columns(&self, host: &dyn Reads) -> Result<Vec<String>> {
        let names = host
            .columns(self.pending())?
            .into_iter()
            .map(|column| column.name);
        Ok(names.filter(|name| !name.starts_with("_wr_")).collect())
    }

    /// All that the stream may have but the tables that users read: each before what it reads, and the
    /// metadata table last.
    pub fn inner(&self, config: &serde_json::Value) -> Vec<Name> {
        let (copy, link) = (self.helpers.named(DEFINITION), self.triggers.link());
        let link = (!self.triggers.name.is_empty()).then_some(link);
        let own = [&self.changed, &self.alerts, &self.clock, &copy];
        let tables = [
            self.pending(),
            &self.entries,
            &self.segments,
            &self.schedule,
            &self.metadata,
        ];
        let mut parts = self.helpers.views(config);
        parts.extend(own.into_iter().chain(&link).chain(tables).cloned());
        parts
    }
}

/// The columns that say which row is bad, and why.
pub fn reject_columns(host: &dyn Host) -> Vec<Column> {
    vec![
        host.column("reason", Class::Text),
        host.column("record", Class::Json),
    ]
}
