//! What a trigger is told, and copying its rows straight into another table's heap.

use std::any::Any;
use std::cell::{RefCell, RefMut};
use std::ptr::null_mut;

use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, CommandId, HeapTuple, NodeTag, Oid, Relation, TransactionId};
use windrow_core::Result;

use super::call::{Call, Output};
use super::nodes::Node;
use super::relation::{Attribute, Table};
use super::{roles, text};

unsafe extern "C-unwind" {
    fn datumIsEqual(a: pg_sys::Datum, b: pg_sys::Datum, by_value: bool, length: i32) -> bool;
}

/// The types of the columns that come before the copied ones.
pub const LEADING_TYPES: [Oid; 2] = [pg_sys::INT2OID, pg_sys::INT8OID];

/// Why a trigger was called.
#[derive(Clone, Copy)]
pub struct Event<'call> {
    call: &'call Call,
    data: &'call pg_sys::TriggerData,
    trigger: &'call pg_sys::Trigger,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Insert,
    Delete,
    Update,
    /// Anything that fires once for a statement.
    Statement,
}

/// Which of an event's rows is meant.
pub enum Version {
    /// The row that was inserted, deleted or replaced.
    Affected,
    /// What an update made of it.
    Updated,
    Neither,
}

/// A transaction, and one of its commands.
pub type Command = (TransactionId, CommandId);

impl<'call> Event<'call> {
    #[inline]
    pub fn of(call: &'call Call) -> Option<Self> {
        // SAFETY: that is the tag's type, and the executor keeps it and the trigger through the call.
        unsafe {
            let data = &*call.circumstance::<pg_sys::TriggerData>(NodeTag::T_TriggerData)?;
            Some(Self {
                call,
                data,
                trigger: &*data.tg_trigger,
            })
        }
    }

    /// The result of an `AFTER` trigger.
    #[inline]
    pub fn done(self) -> Output<'call> {
        // SAFETY: any trigger may return a null pointer.
        unsafe { Output::new(pg_sys::Datum::null()) }
    }

    #[inline]
    pub fn operation(self) -> Operation {
        match self.data.tg_event & pg_sys::TRIGGER_EVENT_OPMASK {
            _ if self.data.tg_trigtuple.is_null() => Operation::Statement,
            pg_sys::TRIGGER_EVENT_INSERT => Operation::Insert,
            pg_sys::TRIGGER_EVENT_DELETE => Operation::Delete,
            _ => Operation::Update,
        }
    }

    #[inline]
    pub fn table(self) -> Oid {
        // SAFETY: the table is open.
        unsafe { (*self.data.tg_relation).rd_id }
    }

    pub fn trigger(self) -> Oid {
        self.trigger.tgoid
    }

    pub fn trigger_name(self) -> Result<String> {
        // SAFETY: it is a C string.
        unsafe { text::from_c_string(self.trigger.tgname) }
    }

    #[inline]
    pub fn has_arguments(self) -> bool {
        self.trigger.tgnargs > 0
    }

    /// Lends the trigger's `WHEN`, if it has one.
    pub fn with_condition<R>(self, body: impl FnOnce(Node<'_>) -> R) -> Option<R> {
        let printed = Some(self.trigger.tgqual).filter(|printed| !printed.is_null())?;
        // SAFETY: a condition is a printed expression.
        Some(body(unsafe { Node::new(pg_sys::stringToNode(printed)) }))
    }

    /// The command that inserted the row, or that deleted it in order to move it to another
    /// partition, if that is what happened.
    pub fn inserted_or_moved_by(self) -> Option<Command> {
        // SAFETY: an `AFTER` trigger has the stored row, which this transaction has just changed.
        unsafe {
            let row = self.data.tg_trigtuple.as_ref()?.t_data;
            let is_moved = u32::from((*row).t_ctid.ip_posid) == pg_sys::MovedPartitionsOffsetNumber;
            let command = match self.operation() {
                _ if self.data.tg_event & pg_sys::TRIGGER_EVENT_TIMINGMASK
                    != pg_sys::TRIGGER_EVENT_AFTER =>
                {
                    return None;
                }
                Operation::Insert => pg_sys::HeapTupleHeaderGetCmin(row),
                _ if is_moved => pg_sys::HeapTupleHeaderGetCmax(row),
                _ => return None,
            };
            Some((pg_sys::GetTopTransactionIdIfAny(), command))
        }
    }

    /// The command that made an update, and about how many bytes of its table the new row takes.
    #[inline]
    pub fn update(self) -> Option<(Command, u64)> {
        let timing = self.data.tg_event & pg_sys::TRIGGER_EVENT_TIMINGMASK;
        // SAFETY: an `AFTER` trigger has the stored row, which this transaction has just made.
        unsafe {
            let row = (self.data.tg_newtuple.as_ref())
                .filter(|_| timing == pg_sys::TRIGGER_EVENT_AFTER)?;
            let command = pg_sys::HeapTupleHeaderGetCmin(row.t_data);
            let size = row.t_len.next_multiple_of(8) as usize + size_of::<pg_sys::ItemIdData>();
            Some(((pg_sys::GetTopTransactionIdIfAny(), command), size as u64))
        }
    }

    /// The copier to the destination that `find` gave on the statement's first row in this table.
    #[inline]
    pub fn copier<D: Destination>(
        self,
        find: impl FnOnce() -> Result<Option<D>>,
    ) -> Result<Option<Copier<'call, D>>> {
        let open = || {
            find()?
                .map(|to| Route::new(self, to).map(RefCell::new))
                .transpose()
        };
        let route = self.call.cached(open)?.as_ref().map(RefCell::borrow_mut);
        Ok(route.map(|route| Copier { event: self, route }))
    }
}

/// A table that rows are copied to, with no check of rights, constraints or triggers.
pub trait Destination: Any {
    fn table(&self) -> Oid;

    /// Whether a change in one of its columns matters.
    fn reads(&self, column: &str) -> bool;

    /// For each column of `to`, the one in `from` that it copies, which has the same type. It must
    /// fail unless `to` is a heap that starts with [`LEADING_TYPES`].
    fn origins(&self, from: &[Attribute], to: &Table) -> Result<Vec<Option<usize>>>;
}

/// A column whose changes matter.
struct Watched {
    /// As the destination calls it.
    name: String,
    origin: usize,
    length: i16,
    by_value: bool,
}

/// How one table's rows are copied, for the length of a statement.
struct Route<D> {
    destination: D,
    table: Oid,
    has_indexes: bool,
    columns: Vec<Attribute>,
    origins: Vec<Option<usize>>,
    /// Found at the first update.
    watched: Option<Vec<Watched>>,
    datums: Vec<pg_sys::Datum>,
    nulls: Vec<bool>,
}

impl<D: Destination> Route<D> {
    fn new(event: Event, destination: D) -> Result<Self> {
        let (table, from) = (
            destination.table(),
            Table(event.data.tg_relation).attributes(),
        );
        // SAFETY: it is open while it is looked at, and stays locked.
        let (origins, has_indexes, to, is_heap) = unsafe {
            let to = Table(pg_sys::table_open(table, pg_sys::RowExclusiveLock as i32));
            let has_indexes = !pg_sys::RelationGetIndexList(to.0).is_null();
            let found = (
                destination.origins(&from, &to),
                has_indexes,
                to.attributes(),
                to.is_heap(),
            );
            pg_sys::table_close(to.0, pg_sys::NoLock as i32);
            found
        };
        let (origins, types) = (origins?, to.iter().map(Attribute::type_oid));
        let fits = |(origin, kind): (&Option<usize>, Oid)| {
            origin.is_none_or(|at| from[at].type_oid() == kind)
        };
        assert!(is_heap && types.clone().take(2).eq(LEADING_TYPES));
        assert!(origins.len() == to.len() && origins.iter().zip(types).all(fits));
        Ok(Self {
            watched: None,
            destination,
            table,
            has_indexes,
            origins,
            datums: vec![pg_sys::Datum::null(); to.len()],
            nulls: vec![true; to.len()],
            columns: to,
        })
    }

    fn watch(&mut self) -> Result<()> {
        let mut watched = Vec::new();
        for (column, origin) in self.columns.iter().zip(&self.origins) {
            let name = text::decode(column.name())?.into_owned();
            if let Some(origin) = origin.filter(|_| self.destination.reads(&name)) {
                let (mut length, mut by_value) = (0, false);
                // SAFETY: it raises an error for a type that does not exist.
                unsafe { pg_sys::get_typlenbyval(column.type_oid(), &mut length, &mut by_value) };
                watched.push(Watched {
                    name,
                    origin,
                    length,
                    by_value,
                });
            }
        }
        self.watched = Some(watched);
        Ok(())
    }
}

pub struct Copier<'call, D> {
    event: Event<'call>,
    route: RefMut<'call, Route<D>>,
}

impl<D: Destination> Copier<'_, D> {
    pub fn destination(&self) -> &D {
        &self.route.destination
    }

    /// Whether an update has changed the bytes of any column that the destination reads and `is_meant`
    /// picks. An `AFTER` trigger sees what other triggers and generated columns have made of the row.
    pub fn has_changed(&mut self, is_meant: impl Fn(&str) -> bool) -> Result<bool> {
        assert!(self.event.operation() == Operation::Update);
        if self.route.watched.is_none() {
            self.route.watch()?;
        }
        let rows = [self.event.data.tg_trigslot, self.event.data.tg_newslot];
        // SAFETY: an update has both rows, whose columns are as `Route::new` checked them.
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
            let watched = self.route.watched.iter().flatten();
            Ok((watched.filter(|column| is_meant(&column.name))).any(has_changed))
        }
    }

    /// Adds the two leading values and a version of the event's row, or NULLs if it has no such row.
    pub fn copy(&mut self, first: i16, second: Option<i64>, version: Version) {
        let route = &mut *self.route;
        let row = match (self.event.operation(), version) {
            (Operation::Statement, _) | (_, Version::Neither) => null_mut(),
            (_, Version::Affected) => self.event.data.tg_trigslot,
            (Operation::Update, Version::Updated) => self.event.data.tg_newslot,
            (_, Version::Updated) => null_mut(),
        };
        // SAFETY: the executor keeps a function's cache apart for each table, and the lock keeps the
        // columns as `Route::new` checked them. The slot's arrays are filled before they are read.
        unsafe {
            if row.is_null() {
                route.nulls.fill(true);
            } else {
                deform(row);
                for (index, origin) in route.origins.iter().enumerate() {
                    if let Some(at) = *origin {
                        route.datums[index] = *(*row).tts_values.add(at);
                        route.nulls[index] = *(*row).tts_isnull.add(at);
                    }
                }
            }
            route.datums[..2].copy_from_slice(&[first.into(), second.unwrap_or(0).into()]);
            route.nulls[..2].copy_from_slice(&[false, second.is_none()]);
            let table = pg_sys::table_open(route.table, pg_sys::NoLock as i32);
            assert_eq!((*(*table).rd_att).natts as usize, route.datums.len());
            let (datums, nulls) = (route.datums.as_mut_ptr(), route.nulls.as_mut_ptr());
            let tuple = pg_sys::heap_form_tuple((*table).rd_att, datums, nulls);
            pg_sys::simple_heap_insert(table, tuple);
            if route.has_indexes {
                // An index may have expressions, which must not run with the writer's rights.
                roles::as_role((*(*table).rd_rel).relowner, || add_to_indexes(table, tuple));
            }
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
