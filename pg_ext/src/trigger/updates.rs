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
struct Tally {
    command: Option<Command>,
    rows: u64,
    bytes: u64,
    sweep: Option<Sweep>,
    has_reset: bool,
}

thread_local! {
    /// By pending table, as a command may go through many partitions.
    static TALLIES: RefCell<HashMap<Oid, Tally>> = RefCell::default();
}

/// Whether an update is to be copied. In place of the rest of a sweeping one, it copies a reset.
///
/// A command has changed all its rows before the first trigger fires. So a refresh that takes the reset
/// sees them all, even if another trigger calls it.
pub fn is_wanted(call: &Call, event: Event, copier: &mut Copier<Link>) -> Result<bool> {
    if !copier.has_changed(|_| true)? {
        return Ok(false);
    }
    let (pending, Some((command, size))) = (copier.destination().pending, event.update()) else {
        return Ok(true);
    };
    let rows = with_tally(pending, |tally| {
        if tally.command != Some(command) {
            *tally = Tally::default();
        }
        (tally.command, tally.rows, tally.bytes) =
            (Some(command), tally.rows + 1, tally.bytes + size);
        tally.rows
    });
    if rows < FEWEST_ROWS {
        return Ok(true);
    }
    if rows == FEWEST_ROWS {
        let sweep = host::find_sweep(call, copier.destination(), event.table())?;
        with_tally(pending, |tally| tally.sweep = sweep);
    }
    let (is_first, is_wanted) = with_tally(pending, |tally| match &tally.sweep {
        Some(sweep) if tally.bytes * SHARE >= sweep.source_size => (
            !std::mem::replace(&mut tally.has_reset, true),
            copier.has_changed(|name| sweep.columns.iter().any(|needed| needed == name)),
        ),
        _ => (false, Ok(true)),
    });
    if is_first {
        copier.copy(change::RESET as i16, None, Version::Neither);
    }
    is_wanted
}

fn with_tally<R>(pending: Oid, body: impl FnOnce(&mut Tally) -> R) -> R {
    TALLIES.with_borrow_mut(|tallies| body(tallies.entry(pending).or_default()))
}
