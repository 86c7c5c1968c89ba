//! Works out what a refresh must write, from the stored segments and the pending rows. It only reads.
//!
//! A row that comes in order is added to its partition's last segment. Any other change runs the engine
//! again from the checkpoint before it, over the source, until the state meets the old one. Either way
//! the new windows are set against the old.

mod abridged;
mod access;
mod affected;
mod anchors;
mod backlog;
mod changed;
mod correct;
mod differences;
mod due;
mod edits;
mod events;
mod finality;
mod gaps;
mod horizon;
mod missed;
mod new_rows;
mod pairing;
mod past;
mod reconcile;
mod recount;
mod rejects;
mod replay;
mod runner;

use std::cell::Cell;

pub use access::Access;
pub use anchors::{keep_anchors, move_anchors};
pub use differences::Differences;
pub use due::flush;
pub use horizon::fold_before;
pub use missed::{ALL_TIMES, Missed};
pub use past::pasts;
pub use reconcile::{comparable, mend_table, problems, reconcile};
pub use replay::Jobs;
pub use runner::Runner;

use super::capture::Pending;
use super::delta::Write;
use super::store::{Progress, Spelling, Store};
use crate::Result;
use crate::base::time::DAY;
use crate::config::{BEFORE_ALL, OnError};
use crate::host::change;
use backlog::Backlog;

/// Such a row moves no watermark. It would hold that at the clock for good, and make a backfill too late.
pub fn is_from_a_wrong_clock(time: i64, now: i64) -> bool {
    time > now + DAY
}

/// What one computation reads, and what it has learned of the rows so far.
pub struct Computation<'a> {
    pub store: Store<'a>,
    /// As it was before this computation.
    pub before: &'a Progress,
    /// The clock, beyond which no row takes the watermark.
    now: i64,
    least_watermark: i64,
    seen: Cell<i64>,
    arrivals: Cell<i64>,
    spelling: Cell<Spelling>,
    has_read_source: Cell<bool>,
}

impl<'a> Computation<'a> {
    /// One that leaves the watermark where it is.
    pub fn new(store: Store<'a>, before: &'a Progress) -> Self {
        Self {
            store,
            before,
            now: BEFORE_ALL,
            least_watermark: before.watermark,
            seen: Cell::new(before.seen),
            arrivals: Cell::new(before.arrivals),
            spelling: Cell::new(before.spelling),
            has_read_source: Cell::new(before.has_read_ahead),
        }
    }

    /// Lets the watermark follow the rows, and a time that counts as `seen`, and go at least so far.
    pub fn advance(&mut self, now: i64, seen: i64, least_watermark: i64) {
        let plan = self.store.plan;
        // Arrivals are as far as the clock.
        let by_clock = plan
            .time
            .is_none()
            .then(|| plan.config.lateness.watermark(now));
        self.now = now;
        self.least_watermark =
            (self.least_watermark.max(least_watermark)).max(by_clock.unwrap_or(BEFORE_ALL));
        self.see(seen);
    }

    fn see(&self, time: i64) {
        if !is_from_a_wrong_clock(time, self.now) {
            self.seen.set(self.seen.get().max(time));
        }
    }

    /// The watermark that it ends with, once all its rows have been seen.
    fn watermark(&self) -> i64 {
        let reached = self.seen.get().min(self.now);
        (self.store.plan.config.lateness.watermark(reached)).max(self.least_watermark)
    }

    fn progress(&self) -> Progress {
        Progress {
            watermark: self.watermark(),
            seen: self.seen.get(),
            arrivals: self.arrivals.get(),
            time_class: self.store.reader.time_class(),
            spelling: self.spelling.get(),
            has_read_ahead: self.has_read_source.get(),
            ..self.before.clone()
        }
    }
}

/// The differences that the pending rows, what they have missed, and the watermark make.
pub fn apply_pending(out: &mut Differences, missed: &Missed) -> Result<()> {
    let cx = out.cx;
    let mut pending = Pending::open(cx.store, cx.before)?;
    if !pending.kinds.is_empty() {
        out.write(Write::ClearPending, &pending.pages.to_values())?;
    }
    let _loan = cx.store.lend_tables()?;
    let edits = match cx.store.plan.config.tables.is_empty() {
        true => None,
        false => Some(edits::take_in(out, true)?),
    };
    if !pending.kinds.contains(&change::RESET) {
        out.losses = missed::Losses::of(missed);
    }
    if missed.is_all || matches!(edits, Some(None)) || pending.call_for_source()? {
        return recompute(out, pending);
    }
    if let Some(doubted) = &missed.rows {
        reject_unapplied(out, pending.clone().only(doubted.clone()))?;
        pending = pending.only(format!("NOT {doubted}"));
    }
    pending.cancel_pairs()?;
    if pending.may_hide_a_change() {
        return recompute(out, pending);
    }
    let mut backlog = Backlog::of(cx, &pending)?;
    if let Some(Some(edits)) = &edits {
        affected::add(cx, edits, &pending, &mut backlog)?;
    }
    if backlog.has_rejects {
        rejects::list(out, &pending, cx.store.plan.config.on_record_error)?;
    }
    missed::add(cx, missed, &mut backlog)?;
    correct::correct(out, &mut backlog)?;
    out.replace_segments(backlog.run_appends(cx, &pending)?)?;
    due::complete(out)
}

/// Reads the source from the horizon on, in place of the pending rows.
fn recompute(out: &mut Differences, pending: Pending) -> Result<()> {
    let cx = out.cx;
    reject_unapplied(out, pending)?;
    out.replace_segments(cx.replay_all(&cx.jobs_from_horizon()?)?)
}

/// Lists the rejects among pending rows that will not be applied, as the source is read instead. That
/// tells whether a bad row is still there, so none stops anything here.
pub fn reject_unapplied(out: &mut Differences, mut pending: Pending) -> Result<()> {
    let lists_bad_rows = out.cx.store.plan.config.on_record_error == OnError::SendToError;
    // The rows' SQL may fail, so they are read only for a reason.
    if pending.kinds.is_empty() || !lists_bad_rows && out.cx.before.horizon == BEFORE_ALL {
        return Ok(());
    }
    pending.cancel_pairs()?;
    let on_error = if lists_bad_rows {
        OnError::SendToError
    } else {
        OnError::Discard
    };
    rejects::list(out, &pending, on_error)
}

/// The differences that the rows make which the source has at creation.
pub fn take_in_source(out: &mut Differences) -> Result<()> {
    let cx = out.cx;
    edits::copy(out, true)?;
    let replayed = cx.replay_all(&Jobs::new())?;
    rejects::list_bad_in_source(out, &replayed)?;
    out.add_segments(replayed)
}

/// The segments that the source gives from these checkpoints on. Their windows are left to [`reconcile`].
/// With `rejects`, the bad rows and entries are listed.
pub fn segments_only(out: &mut Differences, jobs: &Jobs, rejects: bool) -> Result<()> {
    edits::copy(out, rejects)?;
    let (cx, replayed) = (out.cx, out.cx.replay_all(jobs)?);
    if rejects {
        rejects::list_bad_in_source(out, &replayed)?;
    }
    replayed.drain(cx.store.host, |key, _, segment| out.store(key, segment))
}
