//! `wr_rebuild`: computes a stream again from its source, perhaps by a new config.

use super::create::make_helpers;
use super::log::Log;
use super::owner::{as_owner, check_rights, hand_over};
use super::parts::{Whereabouts, check_source, hold, lock_to_write, whereabouts};
use super::progress::Progress;
use super::reconfigure::{has_same_checkpoints, needs_the_past};
use super::remove::release_table;
use super::replay::Jobs;
use super::tables::{Tables, wants_events};
use super::{Stream, commands, read_progress};
use crate::base::Class;
use crate::base::arguments::optional_text;
use crate::base::sql::quote;
use crate::catalog::{self, Entry};
use crate::config::{BEFORE_ALL, Config, OnError};
use crate::host::Host;
use crate::model::{StreamDefinition, corrupt};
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
        hand_over(host, &entry)?;
        as_owner(host, &caller, || {
            rebuild_entry(host, &entry, config.as_deref())
        })
    };
    host.atomic(rebuild).map(Value::Int)
}

fn rebuild_entry(host: &dyn Host, entry: &Entry, given: Option<&str>) -> Result<i64> {
    lock_to_write(host, entry)?;
    let (plan, tables) = (entry.plan()?, Tables::of(entry));
    check_source(host, tables.source())?;
    if host.relation(tables.pending())?.is_none() {
        host.uninstall(&tables.triggers)?;
    }
    host.claim_source(tables.source())?;
    host.pin(tables.source(), true)?;
    let whereabouts = whereabouts(host, entry)?;
    if !matches!(whereabouts, Whereabouts::Renamed(_) | Whereabouts::Dropped) {
        check_rights(host, entry, &[&tables.output])?;
        host.hold(tables.source(), &[&tables.output])?;
    }
    release_table(host, entry, &whereabouts)?;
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
        if host.relation(&old.tables.segments)?.is_none() {
            return Err(corrupt(
                "what it kept of the rows before the horizon is gone",
            ));
        }
        old.tables.create_outputs(host, &old.plan)?;
        old.reject_late_rows()?;
        jobs = old.jobs_from_horizon()?;
    }
    if has_past && !is_same {
        old.check_at_rest(&config, std::mem::take(&mut jobs))?;
    }

    // The ledger stays, as other calls may be waiting for its row.
    host.uninstall(&old.tables.triggers)?;
    let inner = old.tables.inner(&entry.stored["config"]);
    (inner.iter().filter(|part| **part != old.tables.ledger))
        .try_for_each(|part| host.drop(part))?;
    let facts = StreamDefinition {
        has_events: old.facts().has_events || wants_events(&config),
        ..old.facts()
    };
    let keeps_types = given.is_none() && old.plan.definition.has_current_types();
    let known = (keeps_types || has_past).then_some(&old.plan.definition);
    let (plan, tables) = make_helpers(host, &entry.source, &config, &entry.helpers, facts, known)?;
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
    new.storage = hold(host, entry)?;
    new.take_stock()?;
    new.keep_partitions(jobs.keys())?;
    let changes = new.publish(|stream, publisher| {
        kept.into_iter().try_for_each(|row| publisher.insert(row))?;
        let replayed = stream.replay_all(&jobs, true)?;
        replayed.drain(stream, |key, _, segment| publisher.store(key, segment))?;
        publisher.write()?;
        publisher.corrects_until = stream.progress.seen;
        stream.reconcile(
            publisher,
            stream.watermark(),
            &mut |publisher, partition, window, _| publisher.replace(partition, None, Some(window)),
        )
    });
    host.unpin();
    changes
}

impl Stream<'_> {
    /// The pending table is about to go, and with it the only sign of the rows that came too late.
    fn reject_late_rows(&mut self) -> Result<()> {
        let (pending, changed) = (self.tables.pending(), &self.tables.changed);
        if self.host.relation(pending)?.is_none() || self.host.relation(changed)?.is_none() {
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
        let (host, tables, mut kept) = (self.host, &self.tables, Vec::new());
        if before == after {
            return tables.create_outputs(host, &self.plan).map(|()| kept);
        }
        if self.progress.horizon != BEFORE_ALL {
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
        let names: Vec<_> = after.iter().map(|column| column.name.as_str()).collect();
        let logged = [&["change_id", "change"], &names[..]].concat();
        let mut additions = Vec::new();
        for (table, columns) in [(&tables.output, &names), (&tables.changes, &logged)] {
            if host.relation(table)?.is_some() {
                additions.push((table, host.additions(table, columns)?));
            }
        }
        self.drop_tables()?;
        tables.create_outputs(host, &self.plan)?;
        for (table, statements) in additions {
            // Default privileges must not bring back what was revoked.
            host.make_private(table)?;
            (statements.iter()).try_for_each(|statement| host.execute(statement, &[]).map(drop))?;
        }
        self.progress.flushed.clear();
        Ok(kept)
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
}
