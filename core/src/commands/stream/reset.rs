//! `wr_reset`: starts a stream again from the rows that its source holds now, or from where it is frozen.

use super::losses::{check_entries_remain, check_rows_remain, check_windows_go_on, open_across};
use super::reconfigure::{carried_fields, check_frozen_can_stay};
use super::remake::{Remade, Remake, remake};
use crate::config::BEFORE_ALL;
use crate::engine::Refit;
use crate::host::Host;
use crate::stream::compute::{self, Jobs};
use crate::stream::store::{Progress, RowCounts};
use crate::stream::{Goal, Stream};
use crate::{Result, Value};

/// `wr_reset(name [, config])`. It gives the number of changes.
///
/// # Errors
/// As for creating a stream, if rows behind final windows have gone, and if frozen windows do not fit
/// the config.
pub fn reset(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    remake(host, arguments, start_again)
}

fn start_again(remake: Remake) -> Result<i64> {
    let (old, config) = (&remake.old, &remake.config);
    let (mut frozen, mut anchors) = (old.progress.frozen, Jobs::new());
    if frozen != BEFORE_ALL {
        remake.check_past()?;
        anchors = old.at_rest().jobs_from(frozen)?;
        anchors.retain(|_, job| !job.from.checkpoint.is_empty());
    }
    // The reset may be the cure for a column or a lookup that is gone. The new config then counts the rows.
    let has_counted = if_readable(old, || check_rows_remain(old, &old.progress))?;
    if_readable(old, || check_entries_remain(old))?;
    if frozen != BEFORE_ALL && !check_frozen_can_stay(old, config, &anchors)? {
        (frozen, anchors) = (BEFORE_ALL, Jobs::new());
    }
    let (fields, across) = (carried_fields(old, config), open_across(old, frozen)?);
    let progress = Progress {
        watermark: frozen,
        horizon: frozen,
        final_until: frozen,
        frozen,
        row_counts: Some(RowCounts::default()),
        seen: BEFORE_ALL,
        ..old.progress.clone()
    };
    let added = added_fields(old, fields.as_deref(), config.fields.len(), frozen);
    let Remade { mut stream, kept } = remake.replace(progress, added)?;
    if !has_counted {
        check_rows_remain(&stream, &old.progress)??;
    }
    let refit = Refit::new(&old.plan, &stream.plan, fields);
    for job in anchors.values_mut() {
        job.from.checkpoint = refit.checkpoint(&stream.store().host, &job.from.checkpoint)?;
    }
    stream.store().keep_partitions(anchors.keys())?;
    (stream.host).execute(&format!("DELETE FROM {}", stream.tables.rejects), &[])?;
    let changes = stream.update(Goal::default(), |steps| {
        steps.advance(|out| {
            kept.iter().try_for_each(|row| out.insert(row))?;
            compute::segments_only(out, &anchors, true)
        })?;
        steps.at_rest(|out| compute::reconcile(out, old.progress.seen, &anchors))
    })?;
    check_windows_go_on(&stream, old, &across).map(|()| changes)
}

/// Makes a check, and says whether the stream's helpers could be read for it.
fn if_readable(stream: &Stream, check: impl Fn() -> Result<Result<()>>) -> Result<bool> {
    let mut verdict = Ok(());
    let read = stream
        .host
        .attempt(&mut || check().map(|found| verdict = found))?;
    verdict.map(|()| read.is_ok())
}

/// The fields that know nothing of the rows before some time, each by its place and with that time.
fn added_fields(
    old: &Stream,
    carried: Option<&[Option<usize>]>,
    count: usize,
    frozen: i64,
) -> Vec<(usize, i64)> {
    let earlier = old.definition().added_fields;
    let since = |place: usize| match carried.and_then(|carried| carried[place]) {
        Some(was) => earlier
            .iter()
            .find(|(at, _)| *at == was)
            .map(|(_, since)| *since),
        None => Some(frozen).filter(|time| *time != BEFORE_ALL),
    };
    (0..count)
        .filter_map(|place| Some((place, since(place)?)))
        .collect()
}
