//! `wr_rebuild`: computes a stream again from its horizon, perhaps by a new config.

use super::reconfigure::{check_at_rest, has_same_checkpoints};
use super::remake::{Remade, Remake, remake};
use crate::config::BEFORE_ALL;
use crate::host::Host;
use crate::stream::capture::Pending;
use crate::stream::compute::{self, Jobs};
use crate::stream::store::RowCounts;
use crate::stream::{Goal, Stream};
use crate::{Result, Value};

/// `wr_rebuild(name [, config])`. It gives the number of changes.
///
/// # Errors
/// As for creating a stream, and if the config would need rows from before the horizon.
pub fn rebuild(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    remake(host, arguments, from_horizon)
}

fn from_horizon(mut remake: Remake) -> Result<i64> {
    let (mut jobs, mut anchors) = (Jobs::new(), Jobs::new());
    let has_past = remake.old.progress.horizon != BEFORE_ALL;
    if has_past {
        remake.check_past()?;
        reject_late_rows(&mut remake.old)?;
        jobs = remake.old.at_rest().jobs_from_horizon()?;
    }
    let old = &remake.old;
    let (mut progress, mut added_fields) = (old.progress.clone(), old.definition().added_fields);
    if has_past && !has_same_checkpoints(&old.plan.config, &remake.config) {
        check_at_rest(old, &remake.config, std::mem::take(&mut jobs))?;
        added_fields.clear();
        // The anchors are of the old config, so a reset can go back no further than this.
        if progress.frozen != BEFORE_ALL {
            (progress.frozen, progress.row_counts) = (progress.horizon, Some(RowCounts::default()));
        }
    } else if progress.frozen != BEFORE_ALL {
        anchors = old.at_rest().jobs_from(progress.frozen)?;
        anchors.retain(|key, anchor| jobs[key].from.since > anchor.from.since);
    }
    let Remade { mut stream, kept } = remake.replace(progress, added_fields)?;
    stream.store().keep_partitions(jobs.keys())?;
    let known = stream.progress.seen;
    stream.update(Goal::default(), |steps| {
        steps.advance(|out| {
            kept.iter().try_for_each(|row| out.insert(row))?;
            compute::keep_anchors(out, anchors)?;
            compute::segments_only(out, &jobs, false)
        })?;
        steps.at_rest(|out| compute::reconcile(out, known, &jobs))
    })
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
