//! What a rebuild and a reset share: all of a stream is made anew but the tables that users read.

use super::create::make_helpers;
use super::named;
use super::reshape::take_over_table;
use crate::base::Class;
use crate::base::arguments::optional_text;
use crate::catalog::owner::{as_owner, check_rights, hand_over};
use crate::catalog::parts::{
    Whereabouts, check_not_replaced, check_source, hold, lock_to_write, whereabouts,
};
use crate::catalog::{Entry, Tables, release_table};
use crate::config::{BEFORE_ALL, Config};
use crate::host::Host;
use crate::lookup::Past;
use crate::model::{StreamDefinition, corrupt};
use crate::stream::Stream;
use crate::stream::compute;
use crate::stream::store::Progress;
use crate::stream::store::entries::Section;
use crate::stream::store::schema::{create_outputs, wants_events};
use crate::{Error, ErrorKind, Result, Value};

/// A stream that is locked, and about to be made anew.
pub(super) struct Remake<'a> {
    pub old: Stream<'a>,
    /// The one that it is to have.
    pub config: Config,
    is_given: bool,
    entry: &'a Entry,
    has_live_view: bool,
}

/// The stream that takes its place, with no segments yet.
pub(super) struct Remade<'a> {
    pub stream: Stream<'a>,
    /// The final rows, where its table had to be emptied.
    pub kept: Vec<Vec<Value>>,
}

/// Runs `body` on the stream and the config that the arguments give. It gives the number of changes.
pub(super) fn remake(
    host: &dyn Host,
    arguments: &[Value],
    body: impl Fn(Remake) -> Result<i64>,
) -> Result<Value> {
    let entry = named(host, arguments)?;
    let config = optional_text(arguments, 1);
    // A new config's SQL is bound by the caller's settings, and the old one's by those it had.
    let settings = config.as_ref().map(|_| host.settings()).transpose()?;
    let mut caller = entry.clone();
    if let Some(settings) = settings {
        caller.stored["stream"]["settings"] = serde_json::json!(settings);
    }
    let run = || {
        hand_over(host, &entry)?;
        as_owner(host, &caller, || {
            let changes = body(Remake::begin(host, &entry, config.as_deref())?);
            host.unpin();
            changes
        })
    };
    host.atomic(run).map(Value::Int)
}

impl<'a> Remake<'a> {
    fn begin(host: &'a dyn Host, entry: &'a Entry, given: Option<&str>) -> Result<Self> {
        lock_to_write(host, entry)?;
        let (plan, tables) = (entry.plan()?, Tables::of(entry));
        check_source(host, tables.source())?;
        if host.relation(tables.pending())?.is_none() {
            host.uninstall(&tables.triggers)?;
        }
        // A live read locks its view first, and must not see the stream half made.
        let live = entry.live_view(host)?;
        (live.iter()).try_for_each(|live| host.release_helpers(live))?;
        host.claim_source(tables.source())?;
        host.pin(tables.source(), true)?;
        let whereabouts = whereabouts(host, entry)?;
        check_not_replaced(host, entry, &whereabouts)?;
        if !matches!(whereabouts, Whereabouts::Renamed(_) | Whereabouts::Dropped) {
            check_rights(host, entry, &[&tables.output])?;
            host.hold(tables.source(), &[&tables.output])?;
        }
        release_table(host, entry, &whereabouts)?;
        let config = given.map_or(Ok(plan.config.clone()), Config::parse)?;
        if plan.time.is_none() || config.time_field.is_none() {
            let message = "the source does not keep times of arrival";
            let hint = "There is nothing to rebuild from. Create another stream.";
            return Err(Error::new(ErrorKind::Unsupported, message).with_hint(hint));
        }
        let progress = Progress::read(host, &tables)?;
        Ok(Self {
            old: Stream::new(host, plan, tables, progress),
            config,
            is_given: given.is_some(),
            entry,
            has_live_view: live.is_some(),
        })
    }

    /// Fails unless the checkpoints are there, and makes any of the users' tables that is missing.
    pub fn check_past(&self) -> Result<()> {
        let Stream {
            host, plan, tables, ..
        } = &self.old;
        match host.relation(&tables.segments)? {
            Some(_) => create_outputs(*host, plan, tables),
            None => Err(corrupt(
                "what it kept of the rows before the horizon is gone",
            )),
        }
    }

    /// What edits have taken from each table's past. One that cannot be read has none.
    fn pasts(&self) -> Result<Vec<Past>> {
        let (old, mut pasts) = (&self.old, Vec::new());
        if (0..old.plan.config.tables.len()).any(|table| old.plan.has_history(table)) {
            let read = || {
                old.check_helpers()
                    .and_then(|()| compute::pasts(&old.at_rest()))
            };
            _ = old
                .host
                .attempt(&mut || read().map(|found| pasts = found))?;
        }
        Ok(pasts)
    }

    /// Puts new helpers, triggers and inner tables in place of the old.
    pub fn replace(
        &self,
        mut progress: Progress,
        added_fields: Vec<(usize, i64)>,
    ) -> Result<Remade<'a>> {
        let Self {
            old, config, entry, ..
        } = self;
        let (host, has_past) = (old.host, progress.horizon != BEFORE_ALL);
        let pasts = if has_past { self.pasts()? } else { Vec::new() };
        // The metadata table stays, as other calls may be waiting for its row.
        host.uninstall(&old.tables.triggers)?;
        let inner = old.tables.inner(&entry.stored["config"]);
        (inner.iter().filter(|part| **part != old.tables.metadata))
            .try_for_each(|part| host.drop(part))?;
        let stream = StreamDefinition {
            has_events: old.definition().has_events || wants_events(config),
            added_fields,
            ..old.definition()
        };
        let keeps_types = !self.is_given && old.plan.definition.has_current_types();
        let known = (keeps_types || has_past).then_some(&old.plan.definition);
        let (plan, tables) =
            make_helpers(host, &entry.source, config, &entry.helpers, stream, known)?;
        if !has_past && old.plan.config.json["time_field"] != config.json["time_field"] {
            (progress.watermark, progress.seen) = (BEFORE_ALL, BEFORE_ALL);
            progress.time_class = Class::Any;
        }
        let mut stream = Stream::new(host, plan, tables, progress);
        carry_over(pasts, old, &stream)?;
        let kept = take_over_table(&mut stream, old)?;
        stream.write_live_view(self.has_live_view)?;
        stream.storage = hold(host, entry)?;
        stream.set_baseline()?;
        Ok(Remade { stream, kept })
    }
}

/// Gives a new stream the pasts of the tables that it reads as the old one did, up to its own horizon.
fn carry_over(pasts: Vec<Past>, old: &Stream, new: &Stream) -> Result<()> {
    let spec = |stream: &Stream, table: usize| {
        let config = &stream.plan.config;
        let name = config.tables[table].lookup.clone();
        let json = name
            .as_ref()
            .map_or(&config.json["window"], |name| &config.json["lookups"][name]);
        (name, json.clone())
    };
    for (was, past) in pasts
        .into_iter()
        .enumerate()
        .filter(|(_, past)| !past.is_empty())
    {
        let mut tables = 0..new.plan.config.tables.len();
        let Some(table) = tables.find(|table| spec(new, *table) == spec(old, was)) else {
            continue;
        };
        let columns = &old.plan.definition.tables[was].columns;
        let places = new.plan.definition.tables[table].columns.iter();
        let places: Vec<_> = places
            .map(|new| columns.iter().position(|old| old == new))
            .collect();
        let past = past.carried_over(
            &new.plan.config.tables[table],
            new.progress.horizon,
            &places,
        );
        (new.host).append(
            &new.tables.entries,
            2,
            &Section::Past.row(table, &past.to_bytes()),
        )?;
    }
    Ok(())
}
