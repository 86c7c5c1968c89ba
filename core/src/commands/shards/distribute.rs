//! `wr_distribute`: makes a sharded view or stream, changes it, or brings it to the present shards.

use super::manage::Operation;
use super::protocol::{Request, Task, ask, digest, other_release};
use super::read::shown_columns;
use super::serve::Description;
use super::{Sharded, fit, locate, parts_for, shards_of};
use crate::base::arguments::{optional_text, texts};
use crate::base::sql::{self, Name};
use crate::catalog::{self, CHANGES, EVENTS, Entry, LIVE, REJECTS, check_length};
use crate::config::Config;
use crate::host::{Host, Spread, StoredView};
use crate::model::{Definition, Helpers, Part, Shard, Sharding};
use crate::{Error, ErrorKind, Result, Value, view};

/// Each is listed in the definition, and asked by every read.
const MOST_SHARDS: usize = 4000;

/// `wr_distribute(name [, source, config [, kind]])`. It gives the name.
///
/// # Errors
/// As for creating a view or stream on each shard, and if they could not give what one table does.
pub fn distribute(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let [written] = texts(arguments, ["name"])?;
    shards_of(host)?;
    if arguments.len() == 1 {
        let old = Sharded::of(host, &Entry::find(host, &written)?)?.ok_or_else(|| {
            let message = format!("{} is not sharded", Value::from(written).quoted());
            Error::new(ErrorKind::WrongObject, message)
                .with_hint("Remove it with wr_drop, and call wr_distribute with its config.")
        })?;
        reconfigure(host, &old, None, None)?;
        return Ok(host.shown(&old.entry.name)?.into());
    }
    let [_, source, config] = texts(arguments, ["name", "source", "config"])?;
    let name = host.place(&written, None)?;
    let old = Sharded::named(host, &name)?;
    let is_stream = match optional_text(arguments, 3).as_deref() {
        None => old.as_ref().is_some_and(|old| old.sharding.is_stream),
        Some("view") => false,
        Some("stream") => true,
        Some(other) => {
            let message = format!("{} is not a kind", Value::from(other).quoted());
            return Err(Error::invalid(message).with_hint("Use 'view' or 'stream'."));
        }
    };
    old.iter().try_for_each(|old| old.check_owner(host))?;
    let made = || {
        let distribution = Distribution {
            host,
            name: &name,
            source: host.existing(&source)?,
            config: Config::parse(&config)?,
            settings: host.settings()?,
            is_stream,
            old: old.as_ref(),
            by: None,
        };
        distribution.run()
    };
    made().map_err(|error| locate(is_stream, &written, error))?;
    Ok(host.shown(&name)?.into())
}

/// Gives one that exists a config, or its own again. Gives the number of changes to a stream.
pub(super) fn reconfigure(
    host: &dyn Host,
    old: &Sharded,
    config: Option<&str>,
    by: Option<Operation>,
) -> Result<i64> {
    old.check_owner(host)?;
    let changed = || {
        let (config, settings) = match config {
            Some(config) => (Config::parse(config)?, host.settings()?),
            None => (old.entry.plan()?.config, old.settings.clone()),
        };
        let distribution = Distribution {
            host,
            name: &old.entry.name,
            source: old.entry.source.clone(),
            config,
            settings,
            is_stream: old.sharding.is_stream,
            old: Some(old),
            by,
        };
        distribution.run()
    };
    changed().map_err(|error| old.locate(error))
}

struct Distribution<'a> {
    host: &'a dyn Host,
    name: &'a Name,
    source: Name,
    config: Config,
    settings: Vec<(String, String)>,
    is_stream: bool,
    old: Option<&'a Sharded>,
    by: Option<Operation>,
}

impl Distribution<'_> {
    /// It runs as the owner, whose user mappings reach the shards.
    fn run(&self) -> Result<i64> {
        let (host, mut changes) = (self.host, 0);
        let owner = self.old.map_or(host.caller(), |old| old.owner);
        host.as_role(owner, &self.settings, &mut || {
            host.atomic(|| self.make()).map(|count| changes = count)
        })?;
        Ok(changes)
    }

    fn make(&self) -> Result<i64> {
        let (host, shards) = (self.host, shards_of(self.host)?);
        let spread = shards.spread(&self.source)?;
        if spread.shards.len() > MOST_SHARDS {
            let message = "its source has too many shards: the limit is 4,000";
            return Err(
                Error::new(ErrorKind::Limit, message).with_hint("Use fewer and larger shards.")
            );
        }
        fit::check_source(host, &self.source, &spread, &self.config)?;
        let config = self.config_on_shards(&spread)?;
        let helpers = match self.old {
            Some(old) => self.release(old, &spread)?,
            None => catalog::reserve(host, self.name, &[""])?,
        };
        let mut parts: Vec<_> = spread.shards.iter().map(|it| self.part_on(it)).collect();
        shards.disconnect(&helpers)?;
        shards.connect(&helpers, &self.source, &mut parts)?;

        let digest = digest(&config);
        let (changes, described) = self.ensure(&helpers, &parts, config)?;
        let (definition, description) = fit::agreed(&spread, &self.config, described)?;
        let mut definition = Definition {
            stem: helpers.stem.clone(),
            config: self.config.json.clone(),
            stream: None,
            settings: self.settings.clone(),
            ..definition
        };
        let mut others = self.old_relations()?;
        for (_, name) in &others {
            host.release_helpers(name)?;
        }
        host.create_helper(&helpers.rows(), &self.list_of(&parts))?;
        for (suffix, columns) in description.relations {
            let name = self.name.with_suffix(&suffix);
            let existing = others.iter().position(|(other, _)| *other == suffix);
            let existing = existing.map(|at| others.remove(at).1);
            let sharding = Sharding {
                is_stream: self.is_stream,
                suffix,
                columns,
                digest,
                parts: parts.clone(),
            };
            let columns = shown_columns(host, &sharding);
            definition.sharding = Some(Box::new(sharding));
            let stored = StoredView {
                source: self.source.clone(),
                rows: helpers.rows(),
                definition: definition.to_json(),
            };
            match existing {
                Some(name) => view::reshape(host, &name, &columns, &stored)?,
                None => check_length(host, &name.name)
                    .and_then(|()| host.create_view(&name, &columns, &stored))?,
            }
        }
        others.iter().try_for_each(|(_, name)| host.drop(name))?;
        Ok(changes)
    }

    fn config_on_shards(&self, spread: &Spread) -> Result<serde_json::Value> {
        let (shards, mut json) = (shards_of(self.host)?, self.config.json.clone());
        for table in &self.config.tables {
            let name = shards.table_on_shards(spread, &table.table.text);
            let holder = match &table.lookup {
                Some(lookup) => &mut json["lookups"][lookup],
                None => &mut json["window"],
            };
            holder["table"] = name.map_err(|error| table.locate(error))?.into();
        }
        Ok(json)
    }

    /// A part keeps its name. A new one's tells it from those of other shards and schemas beside it.
    fn part_on(&self, shard: &Shard) -> Part {
        let mut known = self.old.iter().flat_map(|old| &old.sharding.parts);
        let known = known.find(|part| part.shard.identity() == shard.identity());
        let new_name = || {
            let number = crc32fast::hash(format!("{} {}", self.name, shard.table).as_bytes());
            let longest_suffix = [CHANGES, REJECTS, EVENTS, LIVE].map(str::len).into_iter();
            let room = self.host.longest_name() - longest_suffix.max().unwrap_or(0) - 9;
            let start = &self.name.name[..self.name.name.floor_char_boundary(room)];
            format!("{start}_{number:08x}")
        };
        Part {
            shard: shard.clone(),
            name: known.map_or_else(new_name, |part| part.name.clone()),
            route: String::new(),
        }
    }

    /// The query of the helper view, which shows an administrator where the parts are.
    fn list_of(&self, parts: &[Part]) -> String {
        let row = |part: &Part| {
            let name = part.shard.beside(&part.name).to_string();
            let texts = [&part.shard.label, &name].map(|text| self.host.literal(text));
            format!("({})", sql::list(texts))
        };
        let rows = sql::list(parts.iter().map(row));
        format!("SELECT * FROM (VALUES {rows}) AS parts(shard, name)")
    }

    /// The relations that it has now, each with its suffix, whatever they have been renamed to.
    fn old_relations(&self) -> Result<Vec<(String, Name)>> {
        let (Some(old), mut relations) = (self.old, Vec::new()) else {
            return Ok(Vec::new());
        };
        for name in self.host.views()? {
            let stored = self.host.stored_view(&name)?;
            if let Some(other) = stored.map(|stored| Entry::of_view(name.clone(), &stored))
                && other.helpers == old.entry.helpers
                && let Some(suffix) = other.stored["sharding"]["suffix"].as_str()
            {
                relations.push((suffix.to_owned(), name));
            }
        }
        Ok(relations)
    }

    /// Lets go of the parts on shards that have left the source.
    fn release(&self, old: &Sharded, spread: &Spread) -> Result<Helpers> {
        let (kind, source) = (old.sharding.is_stream, &old.entry.source);
        if kind != self.is_stream || (kind && *source != self.source) {
            let message = "it exists, and neither its kind nor a stream's source can change";
            return Err(Error::new(ErrorKind::WrongObject, message)
                .with_hint("Remove it with wr_drop first."));
        }
        let parts = &old.sharding.parts;
        let staying: Vec<_> = parts_for(spread, parts).into_iter().flatten().collect();
        for part in parts {
            match (part.is_among(&staying), self.is_stream) {
                (true, _) => {}
                (false, true) => {
                    let reason = "it may hold the only copy of its results";
                    old.warn_of_remains(self.host, part, reason);
                }
                (false, false) => old.retire(self.host, part)?,
            }
        }
        Ok(old.entry.helpers.clone())
    }

    /// Gives the streams' changes, and each part's description after its shard's label.
    fn ensure(
        &self,
        helpers: &Helpers,
        parts: &[Part],
        config: serde_json::Value,
    ) -> Result<(i64, Vec<(String, Description)>)> {
        let task = Task::Ensure {
            config,
            is_stream: self.is_stream,
            replaces: self.old.is_some(),
            by: self.by,
        };
        let request = Request::new(self.host, &self.settings, task)?;
        let (parts, mut changes, mut described) = (Vec::from_iter(parts), 0, Vec::new());
        ask(self.host, helpers, &parts, &request, &mut |row| {
            let [Value::Text(label), Value::Int(count), Value::Text(json)] = row else {
                return Err(other_release());
            };
            changes += count;
            let description = serde_json::from_str(json).map_err(|_| other_release())?;
            described.push((label.clone(), description));
            Ok(())
        })?;
        described.sort_by(|a: &(String, _), b| a.0.cmp(&b.0));
        Ok((changes, described))
    }
}
