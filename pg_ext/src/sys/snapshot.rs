//! The snapshots under which a call's statements run.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::pg_sys;

use super::call::Call;

/// A snapshot for all statements, or else a new one for each. After an `ERROR` the resource owner
/// lets go of it.
pub struct Snapshot<'call> {
    /// With the subtransaction that owns it.
    pinned: Cell<Option<(pg_sys::Snapshot, pg_sys::SubTransactionId)>>,
    call: PhantomData<&'call Call>,
}

impl<'call> Snapshot<'call> {
    pub fn new(_: &'call Call) -> Self {
        Self {
            pinned: Cell::new(None),
            call: PhantomData,
        }
    }

    pub fn is_pinned(&self) -> bool {
        self.pinned.get().is_some()
    }

    /// The pinned snapshot, or null.
    pub(super) fn pinned(&self) -> pg_sys::Snapshot {
        self.pinned.get().map_or(null_mut(), |(snapshot, owner)| {
            // SAFETY: it takes any id.
            assert!(unsafe { pg_sys::SubTransactionIsActive(owner) });
            snapshot
        })
    }

    /// Keeps the transaction's snapshot, or one that shows all that has been committed.
    pub fn pin(&self, latest: bool) {
        self.unpin();
        // SAFETY: the transaction is running.
        unsafe {
            let snapshot = pg_sys::RegisterSnapshot(match latest {
                true => pg_sys::GetLatestSnapshot(),
                false => pg_sys::GetTransactionSnapshot(),
            });
            self.pinned
                .set(Some((snapshot, pg_sys::GetCurrentSubTransactionId())));
        }
    }

    pub fn unpin(&self) {
        // SAFETY: it is null or registered, and is not used again.
        unsafe { pg_sys::UnregisterSnapshot(self.pinned()) };
        self.pinned.set(None);
    }

    /// Runs a subtransaction. If it fails, it takes any snapshot that it pinned with it.
    pub fn across<R, E>(&self, subtransaction: impl FnOnce() -> Result<R, E>) -> Result<R, E> {
        subtransaction().inspect_err(|_| {
            // SAFETY: it takes any id.
            let is_live = |(_, owner): &_| unsafe { pg_sys::SubTransactionIsActive(*owner) };
            self.pinned.set(self.pinned.get().filter(is_live));
        })
    }

    /// Runs `body` with the latest snapshot pinned.
    pub fn under_latest<R>(&self, body: impl FnOnce() -> R) -> R {
        let outer = self.pinned.take();
        self.pin(true);
        let result = body();
        self.unpin();
        self.pinned.set(outer);
        result
    }

    /// Makes it the active snapshot for `body`, and lets it show what this transaction has written.
    pub fn activate<R>(&self, body: impl FnOnce() -> R) -> R {
        // SAFETY: the copy is pushed and popped in a pair, or else an `ERROR` clears the stack.
        unsafe {
            pg_sys::CommandCounterIncrement();
            let pinned = Some(self.pinned()).filter(|snapshot| !snapshot.is_null());
            pg_sys::PushCopiedSnapshot(pinned.unwrap_or_else(|| pg_sys::GetTransactionSnapshot()));
            pg_sys::UpdateActiveSnapshotCommandId();
            let result = body();
            pg_sys::PopActiveSnapshot();
            result
        }
    }
}
