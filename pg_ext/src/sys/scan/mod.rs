//! A query's rows, from the executor or straight from a table's pages.

mod expressions;
mod receiver;

use std::ffi::c_long;
use std::marker::PhantomData;

use pgrx::pg_sys;
use windrow_core::Result;
use windrow_core::host::{Extent, Scanner};

pub use expressions::Expressions;
pub use receiver::{Datums, Delivery, Source, receiving};

cfg_select! {
    // Rows are taken apart by reading little-endian words of eight bytes.
    all(target_endian = "little", target_pointer_width = "64") => {
        mod deform;
        mod heap;
        use heap::HeapScans;
    }
    _ => {
        mod no_heap;
        use no_heap::HeapScans;
    }
}

/// A query that has been started, and of which nothing has been read.
pub struct Cursor<'a>(*mut pg_sys::PortalData, PhantomData<&'a ()>);

impl Cursor<'_> {
    /// # Safety
    /// The portal is on one `SELECT`, has just been opened, and is pinned while the result lasts.
    pub unsafe fn new(portal: pg_sys::Portal) -> Self {
        Self(portal, PhantomData)
    }

    fn heap_scans(&self) -> Option<HeapScans> {
        // SAFETY: such a portal has started its plan, which lasts until it is closed.
        unsafe { HeapScans::of((*self.0).queryDesc.as_ref()?.planstate) }
    }

    /// Gives `scanner` its rows.
    pub fn scan(self, reads_pages: bool, scanner: &mut dyn Scanner) -> Result<()> {
        if let Some(scans) = reads_pages.then(|| self.heap_scans()).flatten() {
            return scans.read(scanner);
        }
        receiving(scanner, |dest| {
            let forward = pg_sys::FetchDirection::FETCH_FORWARD;
            // SAFETY: the promise made to `new`.
            unsafe { pg_sys::PortalRunFetch(self.0, forward, c_long::MAX, dest) };
            Ok(())
        })
    }

    /// All the pages that it reads, if it only scans tables, and each of them once.
    pub fn extents(self) -> Option<Vec<Extent>> {
        self.heap_scans()?.extents()
    }

    /// Gives `scanner` its rows on some pages, unless it does not scan those.
    pub fn scan_extents(self, extents: &[Extent], scanner: &mut dyn Scanner) -> Result<bool> {
        (self.heap_scans()).map_or(Ok(false), |scans| scans.read_extents(extents, scanner))
    }
}
