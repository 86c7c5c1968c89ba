//! `wr_rebuild`: computes a stream again from its source, perhaps by a new config.

use super::create::make_helpers;
use super::named;
use super::reconfigure::{check_at_rest, has_same_checkpoints};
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
use crate::model::{StreamDefinition, corrupt};
use crate::stream::capture::Pending;
use crate::stream::compute::{self, Jobs};
use crate::stream::store::Progress;
use crate::stream::store::schema::{create_outputs, wants_events};
use crate::stream::{Goal, Stream};
use crate::{Error, ErrorKind, Result, Value};

/// `wr_rebuild(name [, config])`. It gives the number of changes.
///
/// # Errors
/// As for creating a stream, and if the config would need rows from before the horizon.
pub fn rebuild(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let entry = named(host, arguments)?;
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
        let error = Error::new(
            ErrorKind::Unsupported,
            "the source does not keep times of arrival",
        );
        return Err(error.with_hint("There is nothing to rebuild from. Create another stream."));
    }
    let progress = Progress::read(host, &tables)?;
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
        create_outputs(host, &old.plan, &old.tables)?;
        reject_late_rows(&mut old)?;
        jobs = old.at_rest().jobs_from_horizon()?;
    }
    if has_past && !is_same {
        check_at_rest(&old, &config, std::mem::take(&mut jobs))?;
    }

    // The metadata table stays, as other calls may be waiting for its row.
    host.uninstall(&old.tables.triggers)?;
    let inner = old.tables.inner(&entry.stored["config"]);
    (inner.iter().filter(|part| **part != old.tables.metadata))
        .try_for_each(|part| host.drop(part))?;
    let stream = StreamDefinition {
        has_events: old.definition().has_events || wants_events(&config),
        ..old.definition()
    };
    let keeps_types = given.is_none() && old.plan.definition.has_current_types();
    let known = (keeps_types || has_past).then_some(&old.plan.definition);
    let (plan, tables) = make_helpers(host, &entry.source, &config, &entry.helpers, stream, known)?;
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
    let kept = take_over_table(&mut new, &old)?;
    new.write_live_view(live.is_some())?;
    new.storage = hold(host, entry)?;
    new.set_baseline()?;
    new.store().keep_partitions(jobs.keys())?;
    let known = new.progress.seen;
    let changes = new.update(Goal::default(), |steps| {
        steps.advance(|out| {
            kept.iter().try_for_each(|row| out.insert(row))?;
            compute::segments_only(out, &jobs)
        })?;
        steps.at_rest(|out| compute::reconcile(out, known))
    });
    host.unpin();
    changes
}

/// The pending table is about to go, and with it the only sign of the rows that came too late.
fn reject_late_rows(stream: &mut Stream) -> Result<()> {
    let (pending, changed) = (stream.tables.pending(), &stream.tables.changed);
    if stream.host.relation(pending)?.is_none() || stream.host.relation(changed)?.is_none() {
        return Ok(());
    }
    // The rebuild may be the cure for a lookup that is gone.
    let read = &mut || stream.store().lend_tables().map(drop);
    if !stream.plan.config.tables.is_empty() && stream.host.attempt(read)?.is_err() {
        return Ok(());
    }
    stream.host.check_helper(&stream.tables.changed)?;
    let reject = |out: &mut compute::Differences| {
        compute::reject_unapplied(out, Pending::open(out.cx.store, out.cx.before)?)
    };
    stream
        .update(Goal::default(), |steps| steps.at_rest(reject))
        .map(drop)
}
