//! Copies a trigger's rows straight into another table's heap.

use std::cell::RefCell;
use std::ptr::null_mut;
use std::rc::Rc;

use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, Datum, HeapTuple, Relation};
use windrow_core::Result;

use super::ahead::{Ahead, Turn};
use super::route::{Destination, Route, Routes, Watched};
use super::{Event, Operation, Version};
use crate::sys::roles;

unsafe extern "C-unwind" {
    fn datumIsEqual(a: Datum, b: Datum, by_value: bool, length: i32) -> bool;
}

/// What a trigger keeps for one table, for the length of a statement.
struct Statement<D> {
    route: Rc<Route<D>>,
    ahead: RefCell<Ahead>,
    /// For a row of the destination.
    cells: RefCell<(Vec<Datum>, Vec<bool>)>,
}

impl<D> Statement<D> {
    fn new(route: Rc<Route<D>>) -> Self {
        let width = route.origins.len();
        Self {
            route,
            ahead: RefCell::default(),
            cells: RefCell::new((vec![Datum::null(); width], vec![true; width])),
        }
    }

    /// Makes a row of the destination, from the two leading values and a row of the source, or NULLs.
    ///
    /// # Safety
    /// `to` is the destination, and the source's row has the columns that the route was made for.
    unsafe fn form(
        &self,
        to: Relation,
        (first, second): (i16, Option<i64>),
        from: Option<(*const Datum, *const bool)>,
    ) -> HeapTuple {
        let (datums, nulls) = &mut *self.cells.borrow_mut();
        // SAFETY: the caller's promise.
        unsafe {
            for (index, origin) in self.route.origins.iter().enumerate() {
                (datums[index], nulls[index]) = match origin.zip(from) {
                    Some((at, (datums, nulls))) => (*datums.add(at), *nulls.add(at)),
                    None => (Datum::null(), true),
                };
            }
            datums[..2].copy_from_slice(&[first.into(), second.unwrap_or(0).into()]);
            nulls[..2].copy_from_slice(&[false, second.is_none()]);
            assert_eq!((*(*to).rd_att).natts as usize, datums.len());
            pg_sys::heap_form_tuple((*to).rd_att, datums.as_mut_ptr(), nulls.as_mut_ptr())
        }
    }
}

pub struct Copier<'call, D> {
    event: Event<'call>,
    statement: &'call Statement<D>,
}

impl<'call, D: Destination> Copier<'call, D> {
    /// The one to the destination that `find` gives, which is asked only where that is not known.
    #[inline]
    pub fn of(
        event: Event<'call>,
        routes: &Routes<D>,
        find: impl FnOnce() -> Result<Option<D>>,
    ) -> Result<Option<Self>> {
        let statement = event
            .call
            .cached(|| Ok(routes.get(event, find)?.map(Statement::new)))?;
        Ok(statement
            .as_ref()
            .map(|statement| Self { event, statement }))
    }

    pub fn destination(&self) -> &D {
        &self.statement.route.destination
    }

    /// Whether an update has changed the bytes of any column that the destination reads and `is_meant`
    /// picks. An `AFTER` trigger sees what other triggers and generated columns have made of the row.
    pub fn has_changed(&self, is_meant: impl Fn(&str) -> bool) -> Result<bool> {
        assert!(self.event.operation() == Operation::Update);
        let watched = self.statement.route.watched()?.iter();
        let rows = [self.event.data.tg_trigslot, self.event.data.tg_newslot];
        // SAFETY: an update has both rows, whose columns are as the route has them.
        unsafe {
            rows.into_iter().for_each(|row| deform(row));
            let has_changed = |column: &Watched| {
                let [old, new] = rows.map(|row| {
                    (!*(*row).tts_isnull.add(column.origin))
                        .then(|| *(*row).tts_values.add(column.origin))
                });
                let length = column.length.into();
                match old.zip(new) {
                    Some((old, new)) if !column.by_value => {
                        !pg_guard_ffi_boundary(|| datumIsEqual(old, new, false, length))
                    }
                    _ => old != new,
                }
            };
            Ok((watched.filter(|column| is_meant(&column.name))).any(has_changed))
        }
    }

    /// Adds the two leading values and a version of the event's row, or NULLs if it has no such row.
    pub fn copy(&self, first: i16, second: Option<i64>, version: Version) {
        let route = &self.statement.route;
        let row = match (self.event.operation(), version) {
            (Operation::Statement, _) | (_, Version::Neither) => null_mut(),
            (_, Version::Affected) => self.event.data.tg_trigslot,
            (Operation::Update, Version::Updated) => self.event.data.tg_newslot,
            (_, Version::Updated) => null_mut(),
        };
        // SAFETY: the executor keeps a function's cache apart for each table, and the lock keeps the
        // columns as the route has them. The slot's arrays are filled before they are read.
        unsafe {
            let from = (!row.is_null()).then(|| {
                deform(row);
                (
                    (*row).tts_values.cast_const(),
                    (*row).tts_isnull.cast_const(),
                )
            });
            let table = pg_sys::table_open(route.table, pg_sys::NoLock as i32);
            let tuple = self.statement.form(table, (first, second), from);
            pg_sys::simple_heap_insert(table, tuple);
            if route.has_indexes {
                // An index may have expressions, which must not run with the writer's rights.
                roles::as_role((*(*table).rd_rel).relowner, || add_to_indexes(table, tuple));
            }
            pg_sys::table_close(table, pg_sys::NoLock as i32);
        }
    }

    /// As [`Copier::copy`] for an inserted row, where all rows of the statement get the same leading
    /// values. It may be copied along with an earlier row, or take later ones along.
    #[inline]
    pub fn copy_inserted(&self, first: i16, second: Option<i64>) {
        let turn = self.statement.ahead.borrow_mut().turn_of(self.event);
        match turn {
            Turn::Past => {}
            Turn::OpensPage if !self.statement.route.has_indexes => self.copy_run((first, second)),
            _ => self.copy(first, second, Version::Affected),
        }
    }

    fn copy_run(&self, leading: (i16, Option<i64>)) {
        let (route, source) = (&self.statement.route, self.event.data.tg_relation);
        // SAFETY: as in `copy`, and each row is one of the source's. The slots and their rows go with the
        // call's memory, and hold on to nothing else as their descriptor is a copy.
        unsafe {
            let table = pg_sys::table_open(route.table, pg_sys::NoLock as i32);
            let shape = pg_sys::CreateTupleDescCopy((*table).rd_att);
            let width = (*(*source).rd_att).natts as usize;
            let (mut datums, mut nulls) = (vec![Datum::null(); width], vec![true; width]);
            let (datums, nulls, mut slots) = (datums.as_mut_ptr(), nulls.as_mut_ptr(), Vec::new());
            self.statement
                .ahead
                .borrow_mut()
                .take_run(self.event, |row| {
                    pg_sys::heap_deform_tuple(row, (*source).rd_att, datums, nulls);
                    let copy = self.statement.form(table, leading, Some((datums, nulls)));
                    let slot = pg_sys::MakeSingleTupleTableSlot(shape, &pg_sys::TTSOpsHeapTuple);
                    slots.push(pg_sys::ExecStoreHeapTuple(copy, slot, true));
                });
            let (count, command) = (slots.len() as i32, pg_sys::GetCurrentCommandId(true));
            pg_sys::heap_multi_insert(table, slots.as_mut_ptr(), count, command, 0, null_mut());
            pg_sys::table_close(table, pg_sys::NoLock as i32);
        }
    }
}

/// Fills a row's arrays.
///
/// # Safety
/// The slot has a row.
#[inline]
unsafe fn deform(row: *mut pg_sys::TupleTableSlot) {
    // SAFETY: the caller's promise.
    unsafe {
        let width = (*(*row).tts_tupleDescriptor).natts;
        if i32::from((*row).tts_nvalid) < width {
            pg_sys::slot_getsomeattrs_int(row, width);
        }
    }
}

/// Keeps a table's indexes whole. A unique one refuses nothing.
///
/// # Safety
/// The tuple has just been inserted into the table, which is open.
#[cold]
unsafe fn add_to_indexes(table: Relation, tuple: HeapTuple) {
    // SAFETY: the caller's promise; all that is made here is freed here.
    unsafe {
        let (state, mut target) = (
            pg_sys::CreateExecutorState(),
            pg_sys::ResultRelInfo::default(),
        );
        let slot = pg_sys::MakeSingleTupleTableSlot((*table).rd_att, &pg_sys::TTSOpsHeapTuple);
        pg_sys::ExecStoreHeapTuple(tuple, slot, false);
        pg_sys::InitResultRelInfo(&raw mut target, table, 0, null_mut(), 0);
        pg_sys::ExecOpenIndices(&raw mut target, false);
        let (is_update, allows_duplicates) = (false, true);
        pg_sys::ExecInsertIndexTuples(
            &raw mut target,
            slot,
            state,
            is_update,
            allows_duplicates,
            null_mut(),
            null_mut(),
            #[cfg(not(feature = "pg15"))]
            false,
        );
        pg_sys::ExecCloseIndices(&raw mut target);
        pg_sys::ExecDropSingleTupleTableSlot(slot);
        pg_sys::FreeExecutorState(state);
    }
}
