//! Parallel workers for a view.

use windrow_core::Result;
use windrow_core::base::sql::Name;
use windrow_core::host::{RunningWorkers, Workers};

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

    fn leader_takes_part(&self) -> bool {
        parallel::leader_takes_part()
    }

    fn start(
        &self,
        count: usize,
        job: &[u8],
        lead: &mut dyn FnMut(Option<&mut dyn RunningWorkers>) -> Result<()>,
    ) -> Result<()> {
        parallel::with_workers(self.call, count, job, lead)
    }
}
