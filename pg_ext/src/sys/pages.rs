//! Finds the pages of a table that have rows, without looking into those that have not changed.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, BufferAccessStrategyType, ForkNumber, ReadBufferMode};

use super::backend;
use super::relation::Table;

/// Which rows count.
#[derive(Clone, Copy)]
pub enum Sight {
    /// Those that the active snapshot shows.
    Active,
    /// Those that any later snapshot may show, if this transaction commits.
    Future,
}

/// A place in the log of changes that all tables share. Whatever is changed from now on gets a later one.
pub fn log_position() -> u64 {
    // SAFETY: it may be called at any time outside recovery.
    unsafe {
        assert!(!pg_sys::RecoveryInProgress());
        pg_sys::GetXLogInsertRecPtr()
    }
}

/// A page that is locked for reading.
pub struct Page<'a> {
    table: &'a Table,
    number: u32,
    buffer: pg_sys::Buffer,
}

impl Table {
    /// What tells its file from any other in any cluster, if the changes of its pages are logged.
    pub fn logged_file(&self) -> Option<[u64; 4]> {
        // SAFETY: an open relation has its catalog row, and the others only read variables.
        unsafe {
            let class = &*(*self.0).rd_rel;
            let [database, table, file] = [pg_sys::MyDatabaseId, class.oid, class.relfilenode]
                .map(|oid| u64::from(u32::from(oid)));
            #[cfg(feature = "pg15")]
            let replaced_in = (*self.0).rd_firstRelfilenodeSubid;
            #[cfg(not(feature = "pg15"))]
            let replaced_in = (*self.0).rd_firstRelfilelocatorSubid;
            // Under `wal_level = minimal` a transaction logs no change of a file that it has made. A
            // copied page then keeps its old position.
            let may_skip_log = pg_sys::wal_level == pg_sys::WalLevel::WAL_LEVEL_MINIMAL as i32;
            let is_permanent = class.relpersistence as u8 == pg_sys::RELPERSISTENCE_PERMANENT;
            (is_permanent && !(may_skip_log && replaced_in != 0))
                .then(|| [pg_sys::GetSystemIdentifier(), database, table, file])
        }
    }

    /// It must be a heap.
    pub fn page_count(&self) -> u32 {
        assert!(self.is_heap());
        // SAFETY: the table is open, and has a file.
        unsafe { pg_sys::RelationGetNumberOfBlocksInFork(self.0, ForkNumber::MAIN_FORKNUM) }
    }

    /// Lends each page in turn. Writers of that page wait meanwhile.
    pub fn each_page(&self, mut take: impl FnMut(&Page)) {
        let count = self.page_count();
        // SAFETY: the table's lock keeps its pages from being cut off. Each is pinned and locked while it
        // is lent, and after an `ERROR` PostgreSQL lets go of it.
        unsafe {
            // As in a scan, a large table must not push all else out of the buffers.
            let strategy = match i64::from(count) > i64::from(pg_sys::NBuffers) / 4 {
                true => pg_sys::GetAccessStrategy(BufferAccessStrategyType::BAS_BULKREAD),
                false => null_mut(),
            };
            for number in 0..count {
                backend::check_for_interrupts();
                let (fork, mode) = (ForkNumber::MAIN_FORKNUM, ReadBufferMode::RBM_NORMAL);
                let buffer = pg_sys::ReadBufferExtended(self.0, fork, number, mode, strategy);
                pg_sys::LockBuffer(buffer, pg_sys::BUFFER_LOCK_SHARE as i32);
                take(&Page {
                    table: self,
                    number,
                    buffer,
                });
                pg_sys::UnlockReleaseBuffer(buffer);
            }
            pg_sys::FreeAccessStrategy(strategy);
        }
    }
}

impl Page<'_> {
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The [`log_position`] of its last change, if that was logged.
    pub fn changed_at(&self) -> Option<u64> {
        // SAFETY: the page is pinned and locked.
        Some(unsafe { pg_sys::BufferGetLSNAtomic(self.buffer) }).filter(|position| *position != 0)
    }

    pub fn has_rows(&self, sight: Sight) -> bool {
        let mut future = pg_sys::SnapshotData {
            snapshot_type: pg_sys::SnapshotType::SNAPSHOT_DIRTY,
            ..Default::default()
        };
        // SAFETY: the page is a heap's, pinned and locked, and an item in normal use is a row on it.
        unsafe {
            let snapshot = match sight {
                Sight::Active => pg_sys::GetActiveSnapshot(),
                Sight::Future => &raw mut future,
            };
            let page = pg_sys::BufferGetPage(self.buffer);
            // pgrx has PostgreSQL's accessors of a page only up to version 15.
            let header = page.cast::<pg_sys::PageHeaderData>();
            let items = (&raw const (*header).pd_linp).cast::<pg_sys::ItemIdData>();
            let before_items = std::mem::offset_of!(pg_sys::PageHeaderData, pd_linp);
            let length = usize::from((*header).pd_lower).saturating_sub(before_items);
            let count = (length / size_of::<pg_sys::ItemIdData>()) as pg_sys::OffsetNumber;
            // New rows lie after the dead ones.
            (1..=count).rev().any(|offset| {
                let item = &*items.add(usize::from(offset) - 1);
                if item.lp_flags() != pg_sys::LP_NORMAL {
                    return false;
                }
                let mut row = pg_sys::HeapTupleData {
                    t_len: item.lp_len(),
                    t_tableOid: (*self.table.0).rd_id,
                    t_data: page.add(item.lp_off() as usize).cast(),
                    ..Default::default()
                };
                pgrx::itemptr::item_pointer_set_all(&mut row.t_self, self.number, offset);
                pg_sys::HeapTupleSatisfiesVisibility(&raw mut row, snapshot, self.buffer)
            })
        }
    }
}
