//! `wr_rebuild`: computes a stream again from its source, perhaps by a new config.

use super::check::Expected;
use super::create::make_helpers;
use super::log::Log;
use super::progress::Progress;
use super::publish::Publisher;
use super::reconfigure::{has_same_checkpoints, needs_the_past};
use super::replay::Jobs;
use super::tables::{Tables, wants_events};
use super::{Stream, as_owner, check_source, commands, lock, read_progress};
use crate::base::Class;
use crate::base::arguments::optional_text;
use crate::base::sql::quote;
use crate::catalog::{self, Entry};
use crate::config::{BEFORE_ALL, Config, OnError};
use crate::define::check_length;
use crate::engine::Window;
use crate::host::Host;
use crate::model::StreamDefinition;
use crate::{Error, ErrorKind, Result, Value};

/// `wr_rebuild(name [, config])`. It gives the number of changes.
///
/// # Errors
/// As for creating a stream, and if the config would need rows from before the horizon.
pub fn rebuild(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let entry = commands::named(host, arguments)?;
    let config = optional_text(arguments, 1);
    // A new config's SQL is bound by the caller's settings, and the old one's by those it had.
    let settings = config.as_ref().map(|_| host.settings()).transpose()?;
    let mut caller = entry.clone();
    if let Some(settings) = settings {
        caller.stored["stream"]["settings"] = serde_json::json!(settings);
    }
    let rebuild = || {
        as_owner(host, &caller, || {
            rebuild_entry(host, &entry, config.as_deref())
        })
    };
    host.atomic(rebuild).map(Value::Int)
}

fn rebuild_entry(host: &dyn Host, entry: &Entry, given: Option<&str>) -> Result<i64> {
    lock(host, entry)?;
    let (plan, tables) = (entry.plan()?, Tables::of(entry));
    check_source(host, tables.source())?;
    host.claim_source(tables.source())?;
    host.pin(tables.source(), true)?;
    let config = given.map_or(Ok(plan.config.clone()), Config::parse)?;
    if plan.time.is_none() || config.time_field.is_none() {
        let error = Error::new(
            ErrorKind::Unsupported,
            "the source does not keep times of arrival",
        );
        return Err(error.with_hint("There is nothing to rebuild from. Create another stream."));
    }
    let progress = read_progress(host, &tables)?;
    let mut old = Stream::new(host, plan, tables, progress);
    let (is_same, has_past) = (
        has_same_checkpoints(&old.plan.config, &config),
        old.progress.horizon != BEFORE_ALL,
    );
    let mut jobs = Jobs::new();
    if has_past {
        old.reject_late_rows()?;
        jobs = old.jobs_from_horizon()?;
    }
    if has_past && !is_same {
        old.check_at_rest(&config, std::mem::take(&mut jobs))?;
    }

    old.tables.drop_helpers(host, &entry.stored["config"])?;
    let facts = StreamDefinition {
        has_events: old.facts().has_events || wants_events(&config),
        ..old.facts()
    };
    let known = (given.is_none() || has_past).then_some(&old.plan.definition);
    let (plan, tables) = make_helpers(host, &entry.source, &config, &entry.helpers, facts, known)?;
    if wants_events(&config) && !old.facts().has_events {
        check_length(host, &tables.events.name)?;
        tables.create_events(host, &config)?;
    }
    let progress = match has_past || old.plan.config.json["time_field"] == config.json["time_field"]
    {
        true => old.progress.clone(),
        false => Progress {
            watermark: BEFORE_ALL,
            seen: BEFORE_ALL,
            time_class: Class::Any,
            ..old.progress.clone()
        },
    };
    let mut new = Stream::new(host, plan, tables, progress);
    let kept = new.take_over_table(&old)?;
    new.take_stock()?;
    new.keep_partitions(jobs.keys())?;
    let changes = new.publish(|stream, publisher| {
        kept.into_iter().try_for_each(|row| publisher.insert(row))?;
        let replayed = stream.replay_all(&jobs, true)?;
        replayed.drain(stream, |key, _, segment| publisher.store(key, segment))?;
        publisher.write()?;
        stream.reconcile(publisher)
    });
    host.unpin();
    changes
}

impl Stream<'_> {
    /// The pending table is about to go, and with it the only sign of the rows that came too late.
    fn reject_late_rows(&mut self) -> Result<()> {
        if self.host.relation(&self.tables.changed)?.is_none() {
            return Ok(());
        }
        self.host.check_helper(&self.tables.changed)?;
        self.plan.config.on_record_error = OnError::Discard;
        let (mut log, mut progress) = (Log::new(self), self.progress.clone());
        self.reject(&self.survey(true)?, &mut log)?;
        log.finish(&mut progress)?;
        self.progress = progress;
        Ok(())
    }

    /// Makes the table and its log anew if the columns have changed, and gives the final rows.
    fn take_over_table(&mut self, old: &Self) -> Result<Vec<Vec<Value>>> {
        let (before, after) = (&old.plan.definition.outputs, &self.plan.definition.outputs);
        if before == after && self.host.relation(&self.tables.output)?.is_some() {
            return Ok(Vec::new());
        }
        let mut kept = Vec::new();
        if self.progress.horizon != BEFORE_ALL && before != after {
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
            old.each_output_row(|row, is_final| {
                let value = |place: &Option<usize>| place.map_or(Value::Null, |at| row[at].clone());
                kept.extend(is_final.then(|| places.iter().map(value).collect()));
            })?;
        }
        self.drop_tables()?;
        self.progress.flushed.clear();
        self.tables
            .create_output(self.host, &self.plan)
            .map(|()| kept)
    }

    /// Where the engine refuses because of a view or stream, the error names that, not its helpers.
    fn drop_tables(&self) -> Result<()> {
        let tables = [self.tables.output.clone(), self.tables.changes.clone()];
        let reader = catalog::in_use(self.host, &tables)?;
        let dropped = tables.iter().try_for_each(|table| self.host.drop(table));
        dropped.map_err(|error| match error.kind() {
            ErrorKind::InUse => (reader.unwrap_or(error)).within("new columns need a new table"),
            _ => error,
        })
    }

    /// Makes the table hold just what the segments say, whatever it held.
    fn reconcile(&self, publisher: &mut Publisher) -> Result<()> {
        let mut expected = Expected::new(self);
        self.each_shown(publisher, |_, _, _, row| expected.add(row))?;
        for row in expected.take_table()? {
            publisher.retract(row)?;
        }
        publisher.write()?;
        self.each_shown(
            publisher,
            |publisher, partition, window, row| match expected.take(row)? {
                true => publisher.replace(partition, None, Some(window)),
                false => Ok(()),
            },
        )
    }

    fn each_shown(
        &self,
        publisher: &mut Publisher,
        mut take: impl FnMut(&mut Publisher, &[Value], &Window, Vec<Value>) -> Result<()>,
    ) -> Result<()> {
        self.each_segment(
            "since IS NOT NULL ORDER BY part, since",
            &[],
            |key, segment| {
                let partition = self.partition_values(key)?;
                self.each_window(segment, |window| {
                    let row = publisher.shown(&partition, &window, self.watermark())?;
                    row.map_or(Ok(()), |row| take(publisher, &partition, &window, row))
                })
            },
        )
    }
}
