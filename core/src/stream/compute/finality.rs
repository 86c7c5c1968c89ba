//! The final windows that a stream's table keeps as they are, though its segments have them otherwise.
//!
//! Where lateness is by window, a row that is on time may lie in windows that have ended. A checkpoint
//! may still hold windows that a freeze has made final. And outputs read lookups as they are now.

use super::Computation;
use crate::config::{BEFORE_ALL, EmptyWindows};
use crate::engine::ClosedWindow;
use crate::{Result, Value};

impl Computation<'_> {
    /// Whether a window is final, and an edit may have changed it all the same.
    fn is_past_edits(&self, window: &ClosedWindow) -> bool {
        let (plan, horizon) = (self.store.plan, self.before.horizon);
        horizon != BEFORE_ALL
            && window.is_complete(horizon)
            && window.end <= horizon
            && (0..plan.config.tables.len()).any(|table| plan.reads_between_rows(table))
    }

    /// Whether the table shows a window as complete, if it has it.
    fn shows_complete(&self, partition: &[Value], window: &ClosedWindow) -> Result<Option<bool>> {
        let (store, mut row) = (self.store, Vec::new());
        window.write_row(
            store.plan,
            store.reader.time_class(),
            partition,
            BEFORE_ALL,
            &mut row,
        )?;
        store.shows_complete(&row)
    }

    /// Whether a window has ended by the horizon, and rows that are on time may yet bear on it.
    fn has_ended_early(&self, window: &ClosedWindow) -> bool {
        let (config, before) = (&self.store.plan.config, self.before);
        (config.lateness.is_by_window() || before.final_until > before.horizon)
            && window.end + config.window.lag() <= before.final_until
    }

    /// Whether a window that has changed so is final under lateness by window. One that the table lacks
    /// stays out, unless the config leaves no gaps.
    pub(super) fn is_past_late_rows(
        &self,
        partition: &[Value],
        old: Option<&ClosedWindow>,
        new: Option<&ClosedWindow>,
    ) -> Result<bool> {
        let Some(window) = old.or(new).filter(|window| self.has_ended_early(window)) else {
            return Ok(false);
        };
        if old.is_some_and(|old| old.is_complete(self.before.watermark)) {
            return Ok(true);
        }
        let config = &self.store.plan.config;
        let stays_out = match old {
            // It has stayed out before, if the table would show it otherwise.
            Some(_) => config.each_update && config.derivation.having.is_none(),
            None => {
                config.window.empty() == EmptyWindows::Never && window.is_complete(self.watermark())
            }
        };
        Ok(self.shows_complete(partition, window)?.unwrap_or(stays_out))
    }

    /// Whether the table is not to be set against one of the segments' windows.
    pub(super) fn is_beyond_mending(
        &self,
        partition: &[Value],
        window: &ClosedWindow,
    ) -> Result<bool> {
        let (plan, frozen) = (self.store.plan, self.before.frozen);
        if self.is_past_edits(window) || self.is_past_late_rows(partition, None, Some(window))? {
            return Ok(true);
        }
        // Otherwise a row after the frozen time may yet change a complete window before it.
        let is_settled = plan.config.lateness.waits_for_rows()
            || plan.config.window.is_scheduled()
                && plan.measures.is_empty()
                && plan.signals.is_none();
        let has_ended = window.end + plan.config.window.lag() <= frozen;
        if !(is_settled && has_ended && window.is_complete(frozen)) {
            return Ok(false);
        }
        Ok(plan.config.window.empty() != EmptyWindows::Between
            || self.shows_complete(partition, window)?.is_some())
    }

    /// Whether the table stays as it is though a window has changed so. The partition's windows
    /// were known up to `known_until`.
    pub(super) fn stays_final(
        &self,
        old: Option<&ClosedWindow>,
        new: Option<&ClosedWindow>,
        known_until: i64,
    ) -> bool {
        let plan = self.store.plan;
        if !old
            .into_iter()
            .chain(new)
            .all(|window| self.is_past_edits(window))
        {
            return false;
        }
        match (old, new) {
            // A later row may yet change what a measure says of the end, unless windows wait for rows.
            (Some(old), Some(new)) => {
                plan.measures.is_empty()
                    || plan.config.lateness.waits_for_rows()
                    || (old.end, &old.key) != (new.end, &new.key)
                    || old.values == new.values && old.looked_up != new.looked_up
            }
            (None, Some(new)) => {
                new.start <= known_until || plan.config.window.empty() == EmptyWindows::UntilNow
            }
            (_, None) => true,
        }
    }
}
