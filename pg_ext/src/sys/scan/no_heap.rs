//! Stands for `heap` on a machine whose pages Windrow does not read.

use pgrx::pg_sys::PlanState;
use windrow_core::Result;
use windrow_core::host::{Extent, Scanner};

pub enum HeapScans {}

impl HeapScans {
    pub unsafe fn of(_: *mut PlanState) -> Option<Self> {
        None
    }

    pub fn read(self, _: &mut dyn Scanner) -> Result<()> {
        match self {}
    }

    pub fn extents(self) -> Option<Vec<Extent>> {
        match self {}
    }

    pub fn read_extents(self, _: &[Extent], _: &mut dyn Scanner) -> Result<bool> {
        match self {}
    }
}
