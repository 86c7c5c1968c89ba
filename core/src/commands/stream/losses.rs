//! Finds the final results that a reset could not compute again, and of which the table has the only copy.

use crate::config::BEFORE_ALL;
use crate::lookup;
use crate::model::Slot;
use crate::stream::Stream;
use crate::stream::compute::Computation;
use crate::stream::store::{Progress, key_columns};
use crate::{Error, Result, Value};

type Row = Vec<Value>;

/// `advice` says up to which time to freeze.
fn refusal(stream: &Stream, what: String, advice: String) -> Result<Error> {
    let source = stream
        .host
        .shown(stream.tables.source())?
        .replace('\'', "''");
    let message = format!("{what}, so a reset would destroy results that cannot be computed again");
    let hint = format!(
        "Call wr_freeze('{source}', before) with {advice}. The reset then keeps the windows before it."
    );
    Ok(Error::invalid(message).with_hint(hint))
}

/// The refusal, if the source lacks rows that the horizon of `progress` has passed since its frozen time.
pub(super) fn check_rows_remain(stream: &Stream, progress: &Progress) -> Result<Result<()>> {
    if progress.horizon <= progress.frozen {
        return Ok(Ok(()));
    }
    stream.check_helpers()?;
    let recount = Computation::new(stream.store(), progress).recount(progress.horizon)?;
    let Some(last) = recount.losses.last() else {
        return Ok(Ok(()));
    };
    let end = Value::Instant(last.end);
    let what = format!("rows behind final windows have gone from its source, before {end} UTC");
    refusal(stream, what, "the time up to which rows have gone".into()).map(Err)
}

/// The same if a calendar has no entry left for a window that is final but not frozen.
pub(super) fn check_entries_remain(stream: &Stream) -> Result<Result<()>> {
    let (store, progress) = (stream.store(), &stream.progress);
    if store.plan.config.calendar().is_none() || progress.horizon <= progress.frozen {
        return Ok(Ok(()));
    }
    stream.check_helpers()?;
    let _loan = store.lend_tables()?;
    let lookups = lookup::lent()?;
    let periods = lookups.tables[lookups.tables.len() - 1].periods().iter();
    let mut spans: Vec<_> = periods.map(|period| (period.from, period.until)).collect();
    spans.sort_unstable();
    // Each gets the latest end so far.
    (1..spans.len()).for_each(|at| spans[at].1 = spans[at].1.max(spans[at - 1].1));
    let mut lost_until = BEFORE_ALL;
    store.each_output_row(progress.horizon, |row, is_final| {
        let [start, end] = [Slot::Start, Slot::End].map(|slot| store.time_in(&row, slot));
        if let (Some(start), Some(end), true) = (start?, end?, is_final) {
            let started = &spans[..spans.partition_point(|(from, _)| *from < end.max(start + 1))];
            let remains = started
                .last()
                .is_some_and(|(_, until)| *until >= end.min(start + 1));
            if end > progress.frozen && !remains {
                lost_until = lost_until.max(end);
            }
        }
        Ok(())
    })?;
    if lost_until == BEFORE_ALL {
        return Ok(Ok(()));
    }
    let what = "the entries of final windows have gone from its calendar".into();
    refusal(stream, what, format!("{} UTC", Value::Instant(lost_until))).map(Err)
}

/// The table's windows that began before the frozen time and go on after it, where rows cut them and
/// the anchors were made from the source. A row that came too late may have moved their starts there.
pub(super) fn open_across(stream: &Stream, frozen: i64) -> Result<Vec<Row>> {
    let (store, mut rows) = (stream.store(), Vec::new());
    if frozen == BEFORE_ALL
        || frozen == stream.progress.horizon
        || store.plan.config.window.is_scheduled()
    {
        return Ok(rows);
    }
    store.each_output_row(stream.progress.horizon, |row, is_final| {
        let [start, end] = [Slot::Start, Slot::End].map(|slot| store.time_in(&row, slot));
        if is_final
            && start?.is_some_and(|start| start < frozen)
            && end?.is_some_and(|end| end > frozen)
        {
            rows.push(row);
        }
        Ok(())
    })?;
    Ok(rows)
}

/// Fails if the reset has left no window in the place of one of those.
pub(super) fn check_windows_go_on(new: &Stream, old: &Stream, across: &[Row]) -> Result<()> {
    let is_hidden = new.plan.config.derivation.having.is_some();
    if is_hidden || key_columns(&new.plan) != key_columns(&old.plan) {
        return Ok(());
    }
    for row in across {
        if !new.store().has_window_of(row)? {
            let what = "rows from before the frozen time have changed where a final window starts";
            let advice = format!("its horizon, {} UTC", Value::Instant(old.progress.horizon));
            return Err(refusal(new, what.into(), advice)?);
        }
    }
    Ok(())
}
