//! The trigger that copies a source's changes into a stream's pending table.
//!
//! It writes to the heap directly, so a writer needs no rights on the stream.

mod target;
mod updates;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use pgrx::pg_sys::Oid;
use windrow_core::host::change;
use windrow_core::{Error, ErrorKind};

use crate::host::Link;
use crate::sys::backend;
use crate::sys::call::{Call, Returned};
use crate::sys::trigger::{Command, Copier, Event, Operation, Routes, Version};

crate::export!(_wr_capture);

thread_local! {
    static ROUTES: Routes<Link> = Routes::default();
    static LAST_STAMP: Cell<i64> = const { Cell::new(0) };
    /// For each pending table of arrivals, the command whose next insert only ends a row's move.
    static MOVES: RefCell<HashMap<Oid, Command>> = RefCell::default();
}

/// The clock, but never the same twice in one backend, so that rows keep their order.
fn stamp() -> i64 {
    LAST_STAMP.replace(backend::now().max(LAST_STAMP.get() + 1));
    LAST_STAMP.get()
}

/// A number that the two halves of an update share, and that other backends are unlikely to use.
fn pair_number() -> i64 {
    let backend = i64::from(backend::process_id());
    stamp().wrapping_add(backend.wrapping_mul(0x9e37_79b9)) & 0xffff_ffff
}

fn misuse() -> Error {
    Error::new(
        ErrorKind::WrongObject,
        "_wr_capture serves only the triggers that wr_create_stream makes",
    )
}

/// Whether an event is a row's arrival. An update that moves a row to another partition fires as a
/// delete and then an insert, and is none.
fn is_arrival(event: Event, pending: Oid) -> bool {
    if event.operation() == Operation::Insert {
        let moved = MOVES.with_borrow_mut(|moves| moves.remove(&pending));
        return moved.is_none() || moved != event.inserted_or_moved_by();
    }
    if let Some(command) = event.inserted_or_moved_by() {
        MOVES.with_borrow_mut(|moves| moves.insert(pending, command));
    }
    false
}

fn _wr_capture(call: &Call) -> Returned<'_> {
    let event = Event::of(call).ok_or_else(misuse)?;
    // A trigger that has lost its stream, as in a dump of the source alone, must not fail writers.
    let find = || target::of(call, event);
    let Some(copier) = ROUTES.with(|routes| Copier::of(event, routes, find))? else {
        return Ok(event.done());
    };
    let (pending, source) = (copier.destination().pending, copier.destination().source);
    // A partition puts its OID in the upper half of a tag. A refresh can then tell that it has gone.
    let origin = (event.table() != source).then(|| i64::from(u32::from(event.table())) << 32);
    if event.operation() == Operation::Update && !updates::is_wanted(call, event, &copier)? {
        return Ok(event.done());
    }
    let copy = |change: i64, tag, version| copier.copy(change as i16, tag, version);
    match event.operation() {
        Operation::Statement => copy(change::RESET, None, Version::Neither),
        _ if event.has_arguments() => {
            if is_arrival(event, pending) {
                copy(change::INSERT, Some(stamp()), Version::Affected);
            }
        }
        Operation::Insert => copier.copy_inserted(change::INSERT as i16, origin),
        Operation::Delete => copy(change::DELETE, origin, Version::Affected),
        Operation::Update => {
            let tag = Some(origin.unwrap_or(0) | pair_number());
            copy(change::BEFORE_UPDATE, tag, Version::Affected);
            copy(change::AFTER_UPDATE, tag, Version::Updated);
        }
    }
    Ok(event.done())
}
