//! A query's rows, from the executor or straight from a table's pages.

mod expressions;
mod receiver;

use std::ffi::c_long;

use pgrx::pg_sys;
use windrow_core::Result;
use windrow_core::host::Scanner;

pub use expressions::Expressions;
pub use receiver::{Datums, Delivery, Source, receiving};

cfg_select! {
    // Rows are taken apart by reading little-endian words of eight bytes.
    all(target_endian = "little", target_pointer_width = "64") => {
        mod deform;
        mod heap;
        use heap::read as read_pages;
    }
    _ => {
        unsafe fn read_pages(_: *mut pg_sys::PlanState, _: &mut dyn Scanner) -> Option<Result<()>> {
            None
        }
    }
}

/// Gives `scanner` the rows of a cursor.
///
/// # Safety
/// The cursor has just been opened, and is pinned.
pub unsafe fn cursor(
    cursor: pg_sys::Portal,
    reads_pages: bool,
    scanner: &mut dyn Scanner,
) -> Result<()> {
    // SAFETY: a cursor on one `SELECT` has started its plan, which lasts until it is closed.
    unsafe {
        let query = (*cursor).queryDesc.as_ref().filter(|_| reads_pages);
        let direct = query.and_then(|query| read_pages(query.planstate, scanner));
        direct.unwrap_or_else(|| {
            receiving(scanner, |dest| {
                let forward = pg_sys::FetchDirection::FETCH_FORWARD;
                pg_sys::PortalRunFetch(cursor, forward, c_long::MAX, dest);
                Ok(())
            })
        })
    }
}
