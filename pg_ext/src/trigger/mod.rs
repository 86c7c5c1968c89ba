//! The trigger that copies a source's changes into a stream's pending table.
//!
//! It writes to the heap directly, so a writer needs no rights on the stream.

mod copier;
mod target;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use pgrx::pg_sys::{self, Datum, NodeTag, Oid, TriggerData};
use windrow_core::host::change;
use windrow_core::{Error, ErrorKind, Result};

use crate::call::Call;
use crate::datum::EPOCH_MICROS;
use crate::nodes;
use copier::Copier;

crate::export!(_wr_capture);

/// A transaction, and one of its commands.
type Command = (pg_sys::TransactionId, pg_sys::CommandId);

thread_local! {
    static LAST_STAMP: Cell<i64> = const { Cell::new(0) };
    /// For each pending table of arrivals, the command whose next insert only ends a row's move.
    static MOVES: RefCell<HashMap<Oid, Command>> = RefCell::default();
}

/// The clock, but never the same twice in one backend, so that rows keep their order.
fn stamp() -> i64 {
    // SAFETY: it only reads the clock.
    let now = unsafe { pg_sys::GetCurrentTimestamp() } + EPOCH_MICROS;
    LAST_STAMP.replace(now.max(LAST_STAMP.get() + 1));
    LAST_STAMP.get()
}

/// A number that the two halves of an update share, and that other backends are unlikely to use.
fn pair_number() -> i64 {
    // SAFETY: it only reads the process id.
    let backend = i64::from(unsafe { pg_sys::MyProcPid });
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
///
/// # Safety
/// `event` is what the executor passed to a row trigger.
unsafe fn is_arrival(event: &TriggerData, pending: Oid) -> bool {
    // SAFETY: the caller's promise; this transaction has just inserted or deleted the row.
    unsafe {
        let (row, transaction) = (
            (*event.tg_trigtuple).t_data,
            pg_sys::GetTopTransactionIdIfAny,
        );
        if event.tg_event & pg_sys::TRIGGER_EVENT_OPMASK == pg_sys::TRIGGER_EVENT_INSERT {
            let moved = MOVES.with_borrow_mut(|moves| moves.remove(&pending));
            return moved
                .is_none_or(|by| by != (transaction(), pg_sys::HeapTupleHeaderGetCmin(row)));
        }
        if u32::from((*row).t_ctid.ip_posid) == pg_sys::MovedPartitionsOffsetNumber {
            let command = (transaction(), pg_sys::HeapTupleHeaderGetCmax(row));
            MOVES.with_borrow_mut(|moves| moves.insert(pending, command));
        }
        false
    }
}

fn _wr_capture(call: &Call) -> Result<Option<Datum>> {
    // SAFETY: the context's tag is checked, and the executor fills in the slots that the kind of
    // event has. It keeps a function's cache apart for each table.
    unsafe {
        let event = nodes::cast::<TriggerData>((*call.fcinfo()).context, NodeTag::T_TriggerData)
            .ok_or_else(misuse)?;
        let copier = || {
            let target = target::of(call, event)?;
            let copier = target.map(|target| Copier::new(event.tg_relation, &target));
            copier.map(|copier| copier.map(RefCell::new)).transpose()
        };
        // A trigger that has lost its stream, as in a dump of the source alone, must not fail writers.
        let Some(copier) = call.cached(copier)? else {
            return Ok(Some(Datum::null()));
        };
        let (mut copier, row) = (copier.borrow_mut(), event.tg_trigslot);
        let (operation, origin) = (event.tg_event & pg_sys::TRIGGER_EVENT_OPMASK, copier.origin);
        let stamps_arrival = (*event.tg_trigger).tgnargs > 0;
        match operation {
            _ if event.tg_trigtuple.is_null() => {
                copier.copy(change::RESET, None, std::ptr::null_mut());
            }
            _ if stamps_arrival => {
                if is_arrival(event, copier.pending) {
                    copier.copy(change::INSERT, Some(stamp()), row);
                }
            }
            pg_sys::TRIGGER_EVENT_INSERT => copier.copy(change::INSERT, origin, row),
            pg_sys::TRIGGER_EVENT_DELETE => copier.copy(change::DELETE, origin, row),
            _ => {
                let tag = Some(origin.unwrap_or(0) | pair_number());
                copier.copy(change::BEFORE_UPDATE, tag, row);
                copier.copy(change::AFTER_UPDATE, tag, event.tg_newslot);
            }
        }
    }
    Ok(Some(Datum::null()))
}
