//! Which updates are copied: those of the columns that the stream reads, until one command has made so
//! many that a refresh does better to read the source again.

use std::cell::RefCell;
use std::collections::HashMap;

use pgrx::pg_sys::Oid;
use windrow_core::Result;
use windrow_core::host::change;
use windrow_core::stream::sweeping::{FEWEST_ROWS, SHARE};

use crate::host::{self, Link, Sweep};
use crate::sys::call::Call;
use crate::sys::trigger::{Command, Copier, Event, Version};

/// What one command has updated of a stream's source.
#[derive(Default)]
struct Updated {
    command: Option<Command>,
    rows: u64,
    bytes: u64,
    sweep: Option<Sweep>,
    has_reset: bool,
}

thread_local! {
    /// By pending table, as a command may go through many partitions.
    static UPDATED: RefCell<HashMap<Oid, Updated>> = RefCell::default();
}

/// Whether an update is to be copied. In place of the rest of a sweeping one, it copies a reset.
///
/// A command has changed all its rows before the first trigger fires. So a refresh that takes the reset
/// sees them all, even if another trigger calls it.
pub fn is_wanted(call: &Call, event: Event, copier: &Copier<Link>) -> Result<bool> {
    if !copier.has_changed(|_| true)? {
        return Ok(false);
    }
    let (pending, Some((command, size))) = (copier.destination().pending, event.update()) else {
        return Ok(true);
    };
    let rows = with_updated(pending, |updated| {
        if updated.command != Some(command) {
            *updated = Updated::default();
        }
        (updated.command, updated.rows, updated.bytes) =
            (Some(command), updated.rows + 1, updated.bytes + size);
        updated.rows
    });
    if rows < FEWEST_ROWS {
        return Ok(true);
    }
    if rows == FEWEST_ROWS {
        let sweep = host::find_sweep(call, copier.destination(), event.table())?;
        with_updated(pending, |updated| updated.sweep = sweep);
    }
    let (is_first, is_wanted) = with_updated(pending, |updated| match &updated.sweep {
        Some(sweep) if updated.bytes * SHARE >= sweep.source_size => (
            !std::mem::replace(&mut updated.has_reset, true),
            copier.has_changed(|name| sweep.columns.iter().any(|needed| needed == name)),
        ),
        _ => (false, Ok(true)),
    });
    if is_first {
        copier.copy(change::RESET as i16, None, Version::Neither);
    }
    is_wanted
}

fn with_updated<R>(pending: Oid, body: impl FnOnce(&mut Updated) -> R) -> R {
    UPDATED.with_borrow_mut(|all| body(all.entry(pending).or_default()))
}
