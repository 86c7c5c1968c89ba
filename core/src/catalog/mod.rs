//! The views and streams of a database: finding them, their parts and owners, and removing them.

mod links;
mod naming;
pub(crate) mod owner;
pub(crate) mod parts;
pub(crate) mod readers;
mod remove;
mod tables;

use serde::Deserialize;

pub(crate) use links::{check_followable, depths, missing_table, upstream};
pub(crate) use naming::{check_length, name_triggers, reserve};
pub use readers::needs_column;
pub(crate) use remove::{drop, in_use, is_gone, release_table, remove_gone};
pub(crate) use tables::{
    CHANGES, DEFINITION, EVENTS, LIVE, METADATA, REJECTS, Tables, reject_columns,
};
pub use tables::{metadata_beside, pending_beside, trigger_name};

use crate::base::sql::{self, Name};
use crate::config::OnError;
use crate::host::{Host, StoredView};
use crate::model::{Definition, Helpers, Plan, StreamDefinition, corrupt};
use crate::{Error, ErrorKind, Result, Value};

/// A view or a stream.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The relation that users read.
    pub name: Name,
    /// Whether it is a stream.
    pub is_stream: bool,
    /// The table or view that it reads.
    pub source: Name,
    pub(crate) helpers: Helpers,
    /// The definition, unchecked, so that one which cannot be run can still be listed and removed.
    pub(crate) stored: serde_json::Value,
}

impl Entry {
    pub(crate) fn of_view(name: Name, view: &StoredView) -> Self {
        let stored: serde_json::Value = serde_json::from_str(&view.definition).unwrap_or_default();
        Self {
            helpers: Helpers {
                schema: view.rows.schema.clone(),
                stem: stored["stem"].as_str().unwrap_or(&name.name).to_owned(),
            },
            name,
            is_stream: false,
            source: view.source.clone(),
            stored,
        }
    }

    pub(crate) fn of_stream(host: &dyn Host, helpers: Helpers) -> Result<Option<Self>> {
        let metadata = helpers.named(METADATA);
        let Some(mut stream) = host.stored_stream(&metadata)? else {
            return Ok(None);
        };
        // Only the schema was restored.
        if stream.definition.is_none() {
            let copy = host.view_sql(&helpers.named(DEFINITION))?;
            let literal = |sql: String| Some(sql::unquoted(&sql[sql.find("'{")?..], '\'')?.0);
            stream.definition = copy.and_then(literal);
            stream.source = host.source_of_helper(&helpers.rows())?;
        }
        let mut entry = Self {
            name: metadata.beside(&helpers.stem),
            is_stream: true,
            source: metadata.clone(),
            helpers,
            stored: serde_json::from_str(&stream.definition.unwrap_or_default())
                .unwrap_or_default(),
        };
        let StreamDefinition {
            name,
            source: (schema, source),
            ..
        } = entry.stream_definition();
        if !name.is_empty() {
            entry.name.name = name;
        }
        let schema = schema.unwrap_or(metadata.schema.clone());
        entry.source = stream.source.unwrap_or(Name {
            schema,
            name: source,
        });
        Ok(Some(entry))
    }

    /// What a stream's definition has beyond a view's, as far as it can be read.
    pub(crate) fn stream_definition(&self) -> StreamDefinition {
        StreamDefinition::deserialize(&self.stored["stream"]).unwrap_or_default()
    }

    /// Whether it only gathers what runs on its source's shards. Here it is then a view.
    pub(crate) fn is_sharded(&self) -> bool {
        !self.stored["sharding"].is_null()
    }

    /// What `wr_list` calls it.
    pub(crate) fn kind(&self) -> &'static str {
        match (
            self.stored["sharding"]["is_stream"].as_bool(),
            self.is_stream,
        ) {
            (Some(true), _) => "sharded stream",
            (Some(false), _) => "sharded view",
            (None, true) => "stream",
            (None, false) => "view",
        }
    }

    /// The relations that users read: its own, and its logs.
    pub(crate) fn relations(&self) -> Vec<Name> {
        let lists_rejects =
            || (self.plan()).is_ok_and(|plan| plan.config.on_record_error == OnError::SendToError);
        let suffixes = [
            ("", true),
            (CHANGES, self.is_stream),
            (REJECTS, self.is_stream || lists_rejects()),
            (
                EVENTS,
                self.stream_definition().has_events || self.stored.is_null(),
            ),
        ];
        let existing = suffixes.into_iter().filter(|(_, exists)| *exists);
        existing
            .map(|(suffix, _)| self.name.with_suffix(suffix))
            .collect()
    }

    /// A stream's live view, if it has one.
    pub(crate) fn live_view(&self, host: &dyn Host) -> Result<Option<Name>> {
        let (name, metadata) = (self.name.with_suffix(LIVE), self.helpers.named(METADATA));
        Ok(host
            .stored_view(&name)?
            .filter(|view| view.rows == metadata)
            .map(|_| name))
    }

    /// A view's list of rejects, if it has one, under its present name.
    pub(crate) fn list_of_rejects(&self, host: &dyn Host) -> Result<Option<Name>> {
        for name in host.views()? {
            let other = host
                .stored_view(&name)?
                .map(|view| Self::of_view(name.clone(), &view));
            if other.is_some_and(|other| {
                other.helpers == self.helpers && other.stored["lists_rejects"] == true
            }) {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// The streams whose helpers meet a condition, by name. Nothing of the others is read or locked.
    pub(crate) fn streams_where(
        host: &dyn Host,
        is_wanted: impl Fn(&Helpers) -> Result<bool>,
    ) -> Result<Vec<Self>> {
        let (prefix, mut entries) = (metadata_prefix(), Vec::new());
        for Name { schema, name } in host.tables_starting(&prefix)? {
            let stem = name.strip_prefix(&prefix).unwrap_or_default().to_owned();
            let helpers = Helpers { schema, stem };
            if host.owner(&helpers.named(METADATA))?.is_some() && is_wanted(&helpers)? {
                entries.extend(Self::of_stream(host, helpers)?);
            }
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// The streams that follow a table.
    pub(crate) fn streams_on(host: &dyn Host, source: &Name) -> Result<Vec<Self>> {
        let mut entries =
            Self::streams_where(host, |helpers| owner::may_follow(host, helpers, source))?;
        entries.retain(|entry| entry.source == *source);
        Ok(entries)
    }

    /// The stream that writes a table, if one does.
    pub(crate) fn writing(host: &dyn Host, table: &Name) -> Result<Option<Self>> {
        let logs = [CHANGES, REJECTS, EVENTS];
        let of_log = logs.map(|suffix| table.name.strip_suffix(suffix));
        for name in [&*table.name]
            .into_iter()
            .chain(of_log.into_iter().flatten())
        {
            let name = table.beside(name);
            if host.relation(&name.with_suffix(CHANGES))?.is_some() {
                return Self::stream_named(host, &name);
            }
        }
        Ok(None)
    }

    fn stream_named(host: &dyn Host, name: &Name) -> Result<Option<Self>> {
        // The helpers nearly always end in their stream's name.
        let (schema, stem) = (name.schema.clone(), name.name.clone());
        let likely = Self::of_stream(host, Helpers { schema, stem })?;
        if likely.as_ref().is_some_and(|stream| stream.name == *name) {
            return Ok(likely);
        }
        let beside = Self::streams_where(host, |helpers| Ok(helpers.schema == name.schema))?;
        Ok(beside.into_iter().find(|stream| stream.name == *name))
    }

    pub(crate) fn views(host: &dyn Host) -> Result<Vec<Self>> {
        let mut entries = Vec::new();
        for name in host.views()? {
            entries.extend(Self::named(host, &name)?);
        }
        Ok(entries)
    }

    /// The view or stream of this name, if it is one.
    ///
    /// # Errors
    /// The engine's own.
    pub fn named(host: &dyn Host, name: &Name) -> Result<Option<Self>> {
        if let Some(view) = host.stored_view(name)? {
            return Ok(Some(Self::of_view(name.clone(), &view)).filter(|view| {
                let suffix = view.stored["sharding"]["suffix"].as_str();
                view.stored["lists_rejects"] != true
                    && view.stored["stream"].is_null()
                    && suffix.is_none_or(str::is_empty)
            }));
        }
        Self::stream_named(host, name)
    }

    /// The view or stream that a name, written as in SQL, finds.
    ///
    /// # Errors
    /// If there is none.
    pub fn find(host: &dyn Host, written: &str) -> Result<Self> {
        let found = host.find(written)?;
        let name = found
            .clone()
            .map_or_else(|| host.place(written, None), Ok)?;
        Self::named(host, &name)?.ok_or_else(|| {
            let written = Value::from(written).quoted();
            let error = match found {
                None => Error::new(
                    ErrorKind::NoSuchTable,
                    format!("there is no view or stream {written}"),
                ),
                Some(_) => Error::new(
                    ErrorKind::WrongObject,
                    format!("{written} is not a Windrow view or stream"),
                ),
            };
            error.with_hint("SELECT * FROM wr_list() shows those that exist.")
        })
    }

    /// Every view and stream, by name.
    ///
    /// # Errors
    /// The engine's own.
    pub fn all(host: &dyn Host) -> Result<Vec<Self>> {
        let mut entries = Self::views(host)?;
        for entry in Self::streams_where(host, |_| Ok(true))? {
            if !is_gone(host, &entry)? {
                entries.push(entry);
            }
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// Its config, wired to its source.
    ///
    /// # Errors
    /// If what is stored is damaged, or of a later format.
    pub fn plan(&self) -> Result<Plan> {
        if self.stored.is_null() {
            return Err(corrupt(
                "no definition, as after a restore of its schema alone",
            ));
        }
        Plan::new(
            Definition::from_json(self.stored.clone())?,
            &self.helpers.schema,
        )
    }
}

fn metadata_prefix() -> String {
    let (schema, stem) = Default::default();
    Helpers { schema, stem }.named(METADATA).name
}

/// Puts a stream's name before an error.
pub(crate) fn in_stream(name: &str, error: Error) -> Error {
    error.within(format!("stream {}", Value::from(name).quoted()))
}
