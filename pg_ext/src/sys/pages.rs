//! A table's pages, and the rows on them.

use std::mem::offset_of;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, BufferAccessStrategyType, ForkNumber, OffsetNumber, ReadBufferMode};
use windrow_core::host::FileId;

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
    /// Its file, if the changes of its pages are logged.
    pub fn logged_file(&self) -> Option<FileId> {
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

    /// It must be stored as a heap, as a materialized view is too.
    pub fn page_count(&self) -> u32 {
        // SAFETY: the relation is open, and a heap has a file.
        unsafe {
            assert!((*self.0).rd_tableam == pg_sys::GetHeapamTableAmRoutine());
            pg_sys::RelationGetNumberOfBlocksInFork(self.0, ForkNumber::MAIN_FORKNUM)
        }
    }

    /// Lends each page in turn. Writers of that page wait meanwhile.
    pub fn each_page(&self, mut take: impl FnMut(&Page)) {
        let count = self.page_count();
        // SAFETY: the table's lock keeps its pages from being cut off.
        unsafe {
            // As in a scan, a large table must not push all else out of the buffers.
            let strategy = match i64::from(count) > i64::from(pg_sys::NBuffers) / 4 {
                true => pg_sys::GetAccessStrategy(BufferAccessStrategyType::BAS_BULKREAD),
                false => null_mut(),
            };
            for number in 0..count {
                backend::check_for_interrupts();
                self.with_page(number, strategy, &mut take);
            }
            pg_sys::FreeAccessStrategy(strategy);
        }
    }

    /// Lends one page. After an `ERROR` PostgreSQL lets go of it.
    ///
    /// # Safety
    /// It is a heap with such a page, and the strategy is null or live.
    pub(super) unsafe fn with_page<R>(
        &self,
        number: u32,
        strategy: pg_sys::BufferAccessStrategy,
        body: impl FnOnce(&Page) -> R,
    ) -> R {
        let (fork, mode) = (ForkNumber::MAIN_FORKNUM, ReadBufferMode::RBM_NORMAL);
        // SAFETY: the caller's promise. The page is pinned and locked while it is lent.
        unsafe {
            let buffer = pg_sys::ReadBufferExtended(self.0, fork, number, mode, strategy);
            pg_sys::LockBuffer(buffer, pg_sys::BUFFER_LOCK_SHARE as i32);
            let result = body(&Page {
                table: self,
                number,
                buffer,
            });
            pg_sys::UnlockReleaseBuffer(buffer);
            result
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
        // SAFETY: the rows are those of a page that is pinned and locked.
        unsafe {
            let snapshot = match sight {
                Sight::Active => pg_sys::GetActiveSnapshot(),
                Sight::Future => &raw mut future,
            };
            // New rows lie after the dead ones.
            self.rows_from(1).rev().flatten().any(|mut row| {
                pg_sys::HeapTupleSatisfiesVisibility(&raw mut row, snapshot, self.buffer)
            })
        }
    }

    /// The row, dead or alive, that each place has from this one on. They last while the page is lent.
    pub(super) fn rows_from(
        &self,
        first: OffsetNumber,
    ) -> impl DoubleEndedIterator<Item = Option<pg_sys::HeapTupleData>> {
        assert!(first >= 1);
        // SAFETY: the page is a heap's and pinned, and starts with its header.
        let (page, end_of_items) = unsafe {
            let page = pg_sys::BufferGetPage(self.buffer);
            (page, (*page.cast::<pg_sys::PageHeaderData>()).pd_lower)
        };
        let length =
            usize::from(end_of_items).saturating_sub(offset_of!(pg_sys::PageHeaderData, pd_linp));
        let count = (length / size_of::<pg_sys::ItemIdData>()) as OffsetNumber;
        // SAFETY: the page is locked and has the item, and one in normal use is a row on it.
        (first..=count).map(move |offset| unsafe {
            let item = item(page, offset);
            let mut row = pg_sys::HeapTupleData {
                t_len: item.lp_len(),
                t_tableOid: (*self.table.0).rd_id,
                t_data: page.wrapping_add(item.lp_off() as usize).cast(),
                ..Default::default()
            };
            pgrx::itemptr::item_pointer_set_all(&mut row.t_self, self.number, offset);
            (item.lp_flags() == pg_sys::LP_NORMAL).then_some(row)
        })
    }
}

/// What a page says of the row at a place, from 1. pgrx has PostgreSQL's accessors only up to version 15.
///
/// # Safety
/// The page is pinned, and has such an item.
#[inline(always)]
pub(super) unsafe fn item(page: pg_sys::Page, offset: OffsetNumber) -> pg_sys::ItemIdData {
    // SAFETY: the caller's promise.
    unsafe {
        let items = &raw const (*page.cast::<pg_sys::PageHeaderData>()).pd_linp;
        *items
            .cast::<pg_sys::ItemIdData>()
            .add(usize::from(offset) - 1)
    }
}
