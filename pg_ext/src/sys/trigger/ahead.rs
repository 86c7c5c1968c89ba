//! Finds the rows of a bulk insert that can be copied before their triggers fire.
//!
//! Inserting a page of rows at once costs a third of inserting each. A trigger is not told which row
//! is its statement's last, so it cannot collect them. But a command has inserted all its rows before
//! the first trigger fires, so the first row of a page can take those after it along.

use std::ops::RangeInclusive;
use std::ptr::null_mut;

use pgrx::itemptr::item_pointer_get_both;
use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, BlockNumber, HeapTuple, HeapTupleData, OffsetNumber, Oid};

use super::{Event, Operation};
use crate::sys::relation::Table;

unsafe extern "C-unwind" {
    fn has_superclass(table: Oid) -> bool;
}

/// Where an inserted row stands.
pub enum Turn {
    /// It has been taken along.
    Past,
    /// No row of its page has been copied.
    OpensPage,
    Alone,
}

/// What one trigger has seen of a statement's inserts into one table.
#[derive(Default)]
pub struct Ahead {
    last_page: Option<BlockNumber>,
    /// The rows that were taken together, in the order of their pages.
    runs: Vec<(BlockNumber, RangeInclusive<OffsetNumber>)>,
    /// Found at the second page, so that small statements pay nothing.
    is_allowed: Option<bool>,
}

impl Ahead {
    #[inline]
    pub fn turn_of(&mut self, event: Event) -> Turn {
        assert!(event.operation() == Operation::Insert);
        // SAFETY: an insert has its row.
        let (page, offset) = item_pointer_get_both(unsafe { (*event.data.tg_trigtuple).t_self });
        let run = match self.runs.last() {
            Some((last, run)) if *last == page => Some(run),
            _ => (self
                .runs
                .binary_search_by_key(&page, |(page, _)| *page)
                .ok())
            .map(|at| &self.runs[at].1),
        };
        if run.is_some_and(|run| run.contains(&offset)) {
            return Turn::Past;
        }
        let is_new = self.last_page.is_some_and(|last| page > last);
        self.last_page = self.last_page.max(Some(page));
        match is_new && *self.is_allowed.get_or_insert_with(|| fires_for_all(event)) {
            true => Turn::OpensPage,
            false => Turn::Alone,
        }
    }

    /// Lends the event's row, and those right after it that the same command has inserted.
    ///
    /// # Safety
    /// The event [opens its page](Turn::OpensPage). `take` must read no table.
    pub unsafe fn take_run(&mut self, event: Event, mut take: impl FnMut(HeapTuple)) {
        // SAFETY: the table is a heap, and has the row until this transaction ends.
        unsafe {
            let (page, first) = item_pointer_get_both((*event.data.tg_trigtuple).t_self);
            let count = Table(event.data.tg_relation).with_page(page, null_mut(), |page| {
                let mut rows = page.rows_from(first).map_while(|row| row);
                let own = rows.next().expect("a trigger's row is on its page");
                let command = inserted_by(&own);
                let others =
                    rows.take_while(|row| command.is_some() && inserted_by(row) == command);
                let run = [own].into_iter().chain(others);
                run.map(|mut row| take(&raw mut row)).count() as OffsetNumber
            });
            self.runs.push((page, first..=first + count - 1));
        }
    }
}

/// Whether the trigger will fire, within this statement, for each row that the command has inserted.
fn fires_for_all(event: Event) -> bool {
    let (trigger, table) = (event.trigger, Table(event.data.tg_relation));
    // SAFETY: the table is open, and has its catalog row.
    let inherits = unsafe {
        !(*(*table.0).rd_rel).relispartition
            && pg_guard_ffi_boundary(|| has_superclass(event.table()))
    };
    // A chunk inherits, and TimescaleDB puts the rows that it decompresses among the inserted ones.
    event.is_after()
        && trigger.tgqual.is_null()
        && !trigger.tgdeferrable
        && table.is_heap()
        && !inherits
}

/// `None` for the new version of an updated row, and for a row that its transaction has changed since.
///
/// # Safety
/// The row's page is locked.
unsafe fn inserted_by(row: &HeapTupleData) -> Option<super::Command> {
    // SAFETY: the caller's promise. A stored row has these fields of the unions.
    unsafe {
        let header = &*row.t_data;
        let is_plain =
            u32::from(header.t_infomask) & (pg_sys::HEAP_UPDATED | pg_sys::HEAP_COMBOCID) == 0;
        is_plain.then_some((
            header.t_choice.t_heap.t_xmin,
            header.t_choice.t_heap.t_field3.t_cid,
        ))
    }
}
