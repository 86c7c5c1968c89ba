//! Copies rows into a pending table.

use std::ffi::CStr;
use std::ptr::null_mut;

use pgrx::PgTupleDesc;
use pgrx::pg_sys::{self, Datum, HeapTuple, Oid, Relation, TupleTableSlot};
use windrow_core::Result;
use windrow_core::host::CHANGE;

use super::misuse;
use crate::host::{Link, roles};
use crate::text;

/// The change and its tag come before the copied columns.
const OWN_COLUMNS: usize = 2;
const WRITE_LOCK: i32 = pg_sys::RowExclusiveLock as i32;

/// How one table's rows are copied, for the length of a statement.
pub struct Copier {
    pub pending: Oid,
    /// For a partition, its OID in the upper half of a tag. A refresh can then tell that it has gone.
    pub origin: Option<i64>,
    has_indexes: bool,
    /// For each column of the pending table, the table's column that it is a copy of.
    columns: Vec<Option<usize>>,
    datums: Vec<Datum>,
    nulls: Vec<bool>,
}

impl Copier {
    /// # Safety
    /// `source` is open.
    pub unsafe fn new(source: Relation, link: &Link) -> Result<Self> {
        // SAFETY: the caller's promise, and the pending table is open while it is looked at.
        unsafe {
            let table = pg_sys::table_open(link.pending, WRITE_LOCK);
            let (from, to) = (
                PgTupleDesc::from_pg_unchecked((*source).rd_att),
                PgTupleDesc::from_pg_unchecked((*table).rd_att),
            );
            let name = |column: &pg_sys::FormData_pg_attribute| {
                CStr::from_ptr(column.attname.data.as_ptr()).to_owned()
            };
            let own_types = to.iter().map(|column| column.atttypid).take(OWN_COLUMNS);
            let is_pending = (*(*table).rd_rel).relkind as u8 == pg_sys::RELKIND_RELATION
                && (*(*table).rd_rel).relam == pg_sys::HEAP_TABLE_AM_OID
                && own_types.eq([pg_sys::INT2OID, pg_sys::INT8OID])
                && (to.get(0)).is_some_and(|first| name(first).to_bytes() == CHANGE.as_bytes());
            let mut renamed = Vec::new();
            for (was, is) in &link.renamed {
                renamed
                    .push([was, is].map(|name| text::encode(name).map(|name| name.into_owned())));
            }
            let origin = |wanted: &pg_sys::FormData_pg_attribute| {
                let own_name = name(wanted).into_bytes();
                let now = renamed
                    .iter()
                    .find(|[was, _]| was.as_ref() == Ok(&own_name));
                let now = now
                    .and_then(|[_, is]| is.as_ref().ok())
                    .unwrap_or(&own_name);
                from.iter().position(|column| {
                    !column.attisdropped
                        && column.atttypid == wanted.atttypid
                        && CStr::from_ptr(column.attname.data.as_ptr()).to_bytes() == now
                })
            };
            let columns: Vec<_> = to.iter().map(origin).collect();
            let has_indexes = !pg_sys::RelationGetIndexList(table).is_null();
            pg_sys::table_close(table, pg_sys::NoLock as i32);
            let copier = Self {
                pending: link.pending,
                origin: ((*source).rd_id != link.source)
                    .then(|| i64::from(u32::from((*source).rd_id)) << 32),
                has_indexes,
                datums: vec![Datum::null(); columns.len()],
                nulls: vec![true; columns.len()],
                columns,
            };
            is_pending.then_some(copier).ok_or_else(misuse)
        }
    }

    /// # Safety
    /// `row` is null, or a row of the table that the copier was made for.
    pub unsafe fn copy(&mut self, change: i64, tag: Option<i64>, row: *mut TupleTableSlot) {
        // SAFETY: the caller's promise; the slot's arrays are filled before they are read. The lock
        // that `new` took keeps the pending table's columns as they were.
        unsafe {
            if let Some(slot) = row.as_ref() {
                let width = (*slot.tts_tupleDescriptor).natts;
                if i32::from(slot.tts_nvalid) < width {
                    pg_sys::slot_getsomeattrs_int(row, width);
                }
                for (index, origin) in self.columns.iter().enumerate() {
                    if let Some(at) = *origin {
                        (self.datums[index], self.nulls[index]) =
                            (*(*row).tts_values.add(at), *(*row).tts_isnull.add(at));
                    }
                }
            }
            self.datums[..OWN_COLUMNS]
                .copy_from_slice(&[(change as i16).into(), tag.unwrap_or(0).into()]);
            self.nulls[..OWN_COLUMNS].copy_from_slice(&[false, tag.is_none()]);
            let table = pg_sys::table_open(self.pending, pg_sys::NoLock as i32);
            assert_eq!((*(*table).rd_att).natts as usize, self.datums.len());
            let tuple = pg_sys::heap_form_tuple(
                (*table).rd_att,
                self.datums.as_mut_ptr(),
                self.nulls.as_mut_ptr(),
            );
            pg_sys::simple_heap_insert(table, tuple);
            if self.has_indexes {
                // An index may have expressions, which must not run with the writer's rights.
                roles::as_role((*(*table).rd_rel).relowner, || add_to_indexes(table, tuple));
            }
            pg_sys::table_close(table, pg_sys::NoLock as i32);
        }
    }
}

/// Windrow makes no index on a pending table, but a user's must stay whole. A unique one refuses nothing.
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
