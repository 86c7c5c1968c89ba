//! Parallel workers for a view.

use windrow_core::Result;
use windrow_core::base::sql::Name;
use windrow_core::host::{Crew, Workers};

use super::Postgres;
use crate::sys::parallel;
use crate::sys::parallel_plan::{is_repeatable_in_worker, workers_for};

impl Postgres<'_> {
    /// A worker gets one snapshot, so the call must have no more than its statement's.
    pub(super) fn may_start_workers(&self) -> bool {
        !self.writes && !self.snapshot.is_pinned() && parallel::is_allowed()
    }
}

impl Workers for Postgres<'_> {
    fn wanted_for(&self, rows: &Name, others: &[Name]) -> Result<usize> {
        let count = workers_for(&format!("SELECT pg_catalog.count(*) FROM {rows}"))?;
        for helper in others.iter().chain([rows]) {
            if count == 0 || !is_repeatable_in_worker(&format!("SELECT * FROM {helper}"))? {
                return Ok(0);
            }
        }
        Ok(count)
    }

    fn with_crew(
        &self,
        count: usize,
        job: &[u8],
        lead: &mut dyn FnMut(Option<&mut dyn Crew>) -> Result<()>,
    ) -> Result<()> {
        parallel::with_crew(self.call, count, job, lead)
    }
}
