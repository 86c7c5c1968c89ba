//! What the launcher, its workers and the sessions tell each other, in shared memory.
//!
//! It is small enough for the room that PostgreSQL leaves spare, so it needs no preloading.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::SeqCst};

use pgrx::pg_sys::{self, Oid, XactEvent};

use super::backend::process_id;

const MOST_DATABASES: usize = 1024;
/// The place of `AddinShmemInitLock` among the server's own locks.
const ADDIN_LOCK: usize = 21;

/// All zeros are a valid, empty one.
pub struct Board {
    /// The launcher's process, or 0.
    launcher: AtomicI32,
    /// Whether a database is waiting for a worker's slot.
    pub is_crowded: AtomicBool,
    /// Those that are known to have scheduled streams, and zeros.
    databases: [AtomicU32; MOST_DATABASES],
}

thread_local! {
    static BOARD: Cell<Option<&'static Board>> = const { Cell::new(None) };
    /// Whether the running transaction's database is to be added, once a callback is there to do so.
    static ADDS_AT_COMMIT: Cell<Option<bool>> = const { Cell::new(None) };
}

impl Board {
    pub fn get() -> &'static Self {
        // SAFETY: it is made and zeroed once, under the lock, and lasts as long as any process that uses it.
        let attach = || unsafe {
            let (lock, mut exists) = (
                &raw mut (*pg_sys::MainLWLockArray.add(ADDIN_LOCK)).lock,
                false,
            );
            pg_sys::LWLockAcquire(lock, pg_sys::LWLockMode::LW_EXCLUSIVE);
            let board =
                pg_sys::ShmemInitStruct(c"windrow".as_ptr(), size_of::<Self>(), &raw mut exists)
                    .cast::<Self>();
            if !exists {
                board.write_bytes(0, 1);
            }
            pg_sys::LWLockRelease(lock);
            &*board
        };
        let board = BOARD.get().unwrap_or_else(attach);
        BOARD.set(Some(board));
        board
    }

    pub fn launcher(&self) -> Option<i32> {
        Some(self.launcher.load(SeqCst)).filter(|process| *process != 0)
    }

    /// Makes this process the launcher for as long as it lives, unless there is one.
    pub fn become_launcher(&self) -> bool {
        unsafe extern "C-unwind" fn resign(_: c_int, _: pg_sys::Datum) {
            if let Some(board) = BOARD.get() {
                _ = board
                    .launcher
                    .compare_exchange(process_id(), 0, SeqCst, SeqCst);
            }
        }
        // SAFETY: the callback runs while shared memory is still there.
        unsafe { pg_sys::before_shmem_exit(Some(resign), pg_sys::Datum::null()) };
        self.launcher
            .compare_exchange(0, process_id(), SeqCst, SeqCst)
            .is_ok()
    }

    pub fn databases(&self) -> Vec<Oid> {
        let all = self.databases.iter().map(|slot| slot.load(SeqCst));
        all.filter(|oid| *oid != 0).map(Oid::from).collect()
    }

    fn replace(&self, old: u32, new: u32) -> bool {
        (self.databases.iter()).any(|slot| slot.compare_exchange(old, new, SeqCst, SeqCst).is_ok())
    }

    pub fn add(&self, database: Oid) {
        _ = self.replace(database.into(), database.into()) || self.replace(0, database.into());
    }

    pub fn remove(&self, database: Oid) {
        while self.replace(database.into(), 0) {}
    }

    /// Adds this database when the transaction commits. Before that, a worker would find nothing in it.
    pub fn add_at_commit(&self) {
        unsafe extern "C-unwind" fn end_transaction(event: XactEvent::Type, _: *mut c_void) {
            let has_ended =
                [XactEvent::XACT_EVENT_COMMIT, XactEvent::XACT_EVENT_ABORT].contains(&event);
            if has_ended && ADDS_AT_COMMIT.replace(Some(false)) == Some(true) {
                BOARD
                    .get()
                    .inspect(|board| board.add(super::databases::current()));
            }
        }
        if ADDS_AT_COMMIT.replace(Some(true)).is_none() {
            // SAFETY: the callback lasts as long as the process, and raises no error.
            unsafe { pg_sys::RegisterXactCallback(Some(end_transaction), std::ptr::null_mut()) };
        }
    }
}
