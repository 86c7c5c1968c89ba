//! What lies before the horizon is final, whatever becomes of the entries that it was made from.
//!
//! A partition that has been idle since before the horizon is run again from there, by the tables
//! as they are now. So its segments can have windows that the stream's table is not to follow.

use super::Computation;
use crate::config::{BEFORE_ALL, EmptyWindows};
use crate::engine::ClosedWindow;

impl Computation<'_> {
    /// Whether a window is final, and an edit may have changed it all the same.
    pub(super) fn is_past_edits(&self, window: &ClosedWindow) -> bool {
        let (plan, horizon) = (self.store.plan, self.before.horizon);
        horizon != BEFORE_ALL
            && window.is_complete(horizon)
            && window.end <= horizon
            && (0..plan.config.tables.len()).any(|table| plan.reads_between_rows(table))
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
            }
            (None, Some(new)) => {
                new.start <= known_until || plan.config.window.empty() == EmptyWindows::UntilNow
            }
            (_, None) => true,
        }
    }
}
