//! The running transaction, and the notices that wait for its commit.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null_mut;

use pgrx::pg_sys::{self, Oid, SubTransactionId, SubXactEvent, XactEvent};
use windrow_core::Result;

use super::{error, text};

unsafe extern "C-unwind" {
    fn Async_Notify(channel: *const c_char, payload: *const c_char);
}

thread_local! {
    /// Each channel and payload, with the subtransaction that sent it.
    static WAITING: RefCell<Vec<(SubTransactionId, (&'static CStr, CString))>> = RefCell::default();
    static IS_REGISTERED: Cell<bool> = const { Cell::new(false) };
}

/// Whether all statements of the transaction have one snapshot.
pub fn is_repeatable() -> bool {
    // SAFETY: it only reads a variable.
    unsafe { pg_sys::XactIsoLevel >= pg_sys::XACT_REPEATABLE_READ as i32 }
}

pub fn is_serializable() -> bool {
    // SAFETY: it only reads a variable.
    unsafe { pg_sys::XactIsoLevel == pg_sys::XACT_SERIALIZABLE as i32 }
}

pub fn is_current(id: u32) -> bool {
    // SAFETY: it takes any transaction id.
    unsafe { pg_sys::TransactionIdIsCurrentTransactionId(id.into()) }
}

/// Whether this transaction has made a table's file, which it then empties in place.
pub fn has_made_file_of(table: Oid) -> bool {
    let lock = pg_sys::AccessShareLock as i32;
    // SAFETY: it takes any OID, and the relation is read while it is open.
    unsafe {
        let Some(table) = pg_sys::try_relation_open(table, lock).as_mut() else {
            return false;
        };
        #[cfg(feature = "pg15")]
        let renewed_in = table.rd_firstRelfilenodeSubid;
        #[cfg(not(feature = "pg15"))]
        let renewed_in = table.rd_firstRelfilelocatorSubid;
        let is_new = table.rd_createSubid != 0 || renewed_in != 0;
        pg_sys::relation_close(table, lock);
        is_new
    }
}

pub fn has_unfired_triggers(table: Oid) -> bool {
    // SAFETY: it takes any OID.
    unsafe { pg_sys::AfterTriggerPendingOnRel(table) }
}

/// `NOTIFY`, but only at the commit, because a transaction that has sent a notice cannot be prepared.
pub fn notify_at_commit(channel: &'static CStr, payload: &str) -> Result<()> {
    let notice = (channel, text::to_owned_c_string(payload)?);
    // SAFETY: a transaction is running, and the callbacks last as long as the process.
    let sender = unsafe {
        if !IS_REGISTERED.replace(true) {
            pg_sys::RegisterXactCallback(Some(end_transaction), null_mut());
            pg_sys::RegisterSubXactCallback(Some(end_subtransaction), null_mut());
        }
        pg_sys::GetCurrentSubTransactionId()
    };
    WAITING.with_borrow_mut(|waiting| {
        if waiting.iter().all(|(_, other)| *other != notice) {
            waiting.push((sender, notice));
        }
    });
    Ok(())
}

unsafe extern "C-unwind" fn end_transaction(event: XactEvent::Type, _: *mut c_void) {
    let send = || {
        let waiting = WAITING.take();
        for (_, (channel, payload)) in
            (waiting.iter()).filter(|_| event == XactEvent::XACT_EVENT_PRE_COMMIT)
        {
            let (channel, payload) = (channel.as_ptr(), payload.as_ptr());
            // SAFETY: both are C strings, and the closure holds nothing with a destructor.
            unsafe { pg_sys::ffi::pg_guard_ffi_boundary(|| Async_Notify(channel, payload)) };
        }
        Ok(())
    };
    // SAFETY: PostgreSQL calls this, and nothing here has a destructor.
    unsafe { error::guard(send) }
}

/// All subtransactions that began after one that is still open lie within it.
unsafe extern "C-unwind" fn end_subtransaction(
    event: SubXactEvent::Type,
    ended: SubTransactionId,
    _: SubTransactionId,
    _: *mut c_void,
) {
    if event == SubXactEvent::SUBXACT_EVENT_ABORT_SUB {
        WAITING.with_borrow_mut(|waiting| waiting.retain(|(sender, _)| *sender < ended));
    }
}
