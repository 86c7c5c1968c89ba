//! Tells listeners that a stream has changed. A transaction that has sent a notice cannot be prepared,
//! so notices wait until it commits.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char, c_void};
use std::ptr::null_mut;

use pgrx::pg_sys::{self, SubTransactionId, SubXactEvent, XactEvent};
use windrow_core::Result;

use crate::{error, text};

unsafe extern "C-unwind" {
    fn Async_Notify(channel: *const c_char, payload: *const c_char);
}

thread_local! {
    /// Each stream's name, with the subtransaction that changed it.
    static WAITING: RefCell<Vec<(SubTransactionId, CString)>> = RefCell::default();
    static IS_REGISTERED: Cell<bool> = const { Cell::new(false) };
}

pub fn at_commit(stream: &str) -> Result<()> {
    let name = CString::new(text::encode(stream)?).expect("a name has no zero byte");
    // SAFETY: a transaction is running, and the callbacks last as long as the process.
    let changer = unsafe {
        if !IS_REGISTERED.replace(true) {
            pg_sys::RegisterXactCallback(Some(end_transaction), null_mut());
            pg_sys::RegisterSubXactCallback(Some(end_subtransaction), null_mut());
        }
        pg_sys::GetCurrentSubTransactionId()
    };
    WAITING.with_borrow_mut(|waiting| {
        if waiting.iter().all(|(_, other)| *other != name) {
            waiting.push((changer, name));
        }
    });
    Ok(())
}

unsafe extern "C-unwind" fn end_transaction(event: XactEvent::Type, _: *mut c_void) {
    let send = || {
        let waiting = WAITING.take();
        for (_, name) in (waiting.iter()).filter(|_| event == XactEvent::XACT_EVENT_PRE_COMMIT) {
            let (channel, payload) = (c"windrow".as_ptr(), name.as_ptr());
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
        WAITING.with_borrow_mut(|waiting| waiting.retain(|(changer, _)| *changer < ended));
    }
}
