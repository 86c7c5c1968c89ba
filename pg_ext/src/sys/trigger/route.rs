//! How one table's rows are copied to another, which is remembered until any table or role changes.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use pgrx::pg_sys::{self, Oid};
use windrow_core::Result;

use super::Event;
use crate::sys::relation::{Attribute, Table};
use crate::sys::{catalog, text};

/// The types of the columns that come before the copied ones.
pub const LEADING_TYPES: [Oid; 2] = [pg_sys::INT2OID, pg_sys::INT8OID];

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
pub(super) struct Watched {
    /// As the destination calls it.
    pub name: String,
    pub origin: usize,
    pub length: i16,
    pub by_value: bool,
}

pub(super) struct Route<D> {
    pub destination: D,
    pub table: Oid,
    pub has_indexes: bool,
    pub origins: Vec<Option<usize>>,
    columns: Vec<Attribute>,
    /// Found at the first update.
    watched: OnceCell<Vec<Watched>>,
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
            destination,
            table,
            has_indexes,
            origins,
            columns: to,
            watched: OnceCell::new(),
        })
    }

    pub fn watched(&self) -> Result<&[Watched]> {
        if let Some(watched) = self.watched.get() {
            return Ok(watched);
        }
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
        Ok(self.watched.get_or_init(|| watched))
    }
}

/// The routes that a process knows, by trigger. Finding one takes longer than copying a row.
pub struct Routes<D> {
    known: RefCell<HashMap<Oid, Rc<Route<D>>>>,
    changes_seen: Cell<u64>,
}

impl<D> Default for Routes<D> {
    fn default() -> Self {
        let (known, changes_seen) = Default::default();
        Self {
            known,
            changes_seen,
        }
    }
}

impl<D: Destination> Routes<D> {
    /// That of an event, with its destination locked. A trigger with a `WHEN` has `find` asked each time.
    pub(super) fn get(
        &self,
        event: Event,
        find: impl FnOnce() -> Result<Option<D>>,
    ) -> Result<Option<Rc<Route<D>>>> {
        if let Some(table) = self.current(event).map(|route| route.table) {
            // SAFETY: it takes any OID. Changes of that table become known with the lock.
            unsafe { pg_sys::LockRelationOid(table, pg_sys::RowExclusiveLock as i32) };
        }
        if let Some(route) = self.current(event) {
            return Ok(Some(route));
        }
        let changes = self.changes_seen.get();
        let route = find()?
            .map(|to| Route::new(event, to).map(Rc::new))
            .transpose()?;
        if event.trigger.tgqual.is_null() && changes == catalog::changes() {
            (self.known.borrow_mut()).extend(route.clone().map(|route| (event.trigger(), route)));
        }
        Ok(route)
    }

    fn current(&self, event: Event) -> Option<Rc<Route<D>>> {
        let (mut known, changes) = (self.known.borrow_mut(), catalog::changes());
        if self.changes_seen.replace(changes) != changes {
            known.clear();
        }
        known.get(&event.trigger()).cloned()
    }
}
