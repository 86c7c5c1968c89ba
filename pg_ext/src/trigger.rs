//! The trigger that copies a source's changes into a stream's pending table.
//!
//! It writes to the heap directly, so a writer needs no rights on the stream: it is the source's
//! owner who must be allowed to insert. The pending table is named in the trigger's `WHEN`, where
//! the link survives renames, dump and restore.

use std::cell::{Cell, RefCell};
use std::ffi::CStr;

use pgrx::PgTupleDesc;
use pgrx::pg_sys::{self, Datum, NodeTag, Oid, Relation, TriggerData, TupleTableSlot};
use windrow_core::host::{CHANGE, change};
use windrow_core::{Error, ErrorKind, Result};

use crate::call::Call;
use crate::datum::EPOCH_MICROS;
use crate::nodes;

crate::export!(_wr_capture);

/// The change and its tag come before the copied columns.
const OWN_COLUMNS: usize = 2;
const WRITE_LOCK: i32 = pg_sys::RowExclusiveLock as i32;

thread_local! {
    static LAST_STAMP: Cell<i64> = const { Cell::new(0) };
}

/// The clock, but never the same twice in one backend, so that rows keep their order.
fn stamp() -> i64 {
    // SAFETY: it only reads the clock.
    let now = unsafe { pg_sys::GetCurrentTimestamp() } + EPOCH_MICROS;
    LAST_STAMP.replace(now.max(LAST_STAMP.get() + 1));
    LAST_STAMP.get()
}

/// How one table's rows are copied, for the length of a statement.
struct Copier {
    pending: Oid,
    /// For each column of the pending table, the table's column of the same name and type.
    columns: Vec<Option<usize>>,
    datums: Vec<Datum>,
    nulls: Vec<bool>,
}

fn misuse() -> Error {
    Error::new(
        ErrorKind::WrongObject,
        "_wr_capture serves only the triggers that wr_create_stream makes",
    )
}

impl Copier {
    /// # Safety
    /// `source` is open.
    unsafe fn new(source: Relation, pending: Oid) -> Result<Self> {
        // SAFETY: the caller's promise, and the pending table is open while it is looked at.
        unsafe {
            let table = pg_sys::table_open(pending, WRITE_LOCK);
            let (from, to) = (
                PgTupleDesc::from_pg_unchecked((*source).rd_att),
                PgTupleDesc::from_pg_unchecked((*table).rd_att),
            );
            let name = |column: &pg_sys::FormData_pg_attribute| {
                CStr::from_ptr(column.attname.data.as_ptr()).to_owned()
            };
            let is_pending = (*(*table).rd_rel).relkind as u8 == pg_sys::RELKIND_RELATION
                && (*(*table).rd_rel).relam == pg_sys::HEAP_TABLE_AM_OID
                && pg_sys::RelationGetIndexList(table).is_null()
                && to
                    .iter()
                    .map(|column| column.atttypid)
                    .take(OWN_COLUMNS)
                    .eq([pg_sys::INT2OID, pg_sys::INT8OID])
                && to
                    .get(0)
                    .is_some_and(|first| name(first).to_bytes() == CHANGE.as_bytes());
            let origin = |wanted: &pg_sys::FormData_pg_attribute| {
                from.iter().position(|column| {
                    !column.attisdropped
                        && column.atttypid == wanted.atttypid
                        && column.attname.data == wanted.attname.data
                })
            };
            let columns: Vec<_> = to.iter().map(origin).collect();
            pg_sys::table_close(table, pg_sys::NoLock as i32);
            let (datums, nulls) = (
                vec![Datum::null(); columns.len()],
                vec![true; columns.len()],
            );
            (is_pending.then_some(Self {
                pending,
                columns,
                datums,
                nulls,
            }))
            .ok_or_else(misuse)
        }
    }

    /// # Safety
    /// `row` is null, or a row of the table that the copier was made for.
    unsafe fn copy(&mut self, change: i64, tag: Option<i64>, row: *mut TupleTableSlot) {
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
            pg_sys::table_close(table, pg_sys::NoLock as i32);
        }
    }
}

/// The table that a trigger's `WHEN` names, if the owner of the trigger's table may insert into it.
///
/// # Safety
/// `event` is what the executor passed.
unsafe fn pending_table(event: &TriggerData) -> Option<Oid> {
    // SAFETY: the caller's promise; a condition is a printed tree, whose tags are checked.
    unsafe {
        let condition = pg_sys::stringToNode((*event.tg_trigger).tgqual.as_ref()?);
        let test = nodes::cast::<pg_sys::NullTest>(condition.cast(), NodeTag::T_NullTest)?;
        let table = nodes::cast::<pg_sys::Const>(test.arg.cast(), NodeTag::T_Const)?;
        let pending = (table.consttype == pg_sys::REGCLASSOID && !table.constisnull)
            .then(|| Oid::from(table.constvalue.value() as u32))?;
        let owner = (*(*event.tg_relation).rd_rel).relowner;
        let check = pg_sys::pg_class_aclcheck(pending, owner, pg_sys::ACL_INSERT as _);
        (check == pg_sys::AclResult::ACLCHECK_OK).then_some(pending)
    }
}

fn _wr_capture(call: &Call) -> Result<Option<Datum>> {
    // SAFETY: the context's tag is checked, and the executor fills in the slots that the kind of
    // event has. It keeps a function's cache apart for each table.
    unsafe {
        let event = nodes::cast::<TriggerData>((*call.fcinfo()).context, NodeTag::T_TriggerData)
            .ok_or_else(misuse)?;
        let copier = || {
            pending_table(event)
                .map(|pending| Copier::new(event.tg_relation, pending).map(RefCell::new))
        };
        // A table that has a new owner must not fail its writers. The next refresh notices.
        let Some(copier) = call.cached(|| copier().transpose())? else {
            return Ok(Some(Datum::null()));
        };
        let (mut copier, row) = (copier.borrow_mut(), event.tg_trigslot);
        let stamps_arrival = (*event.tg_trigger).tgnargs > 0;
        match event.tg_event & pg_sys::TRIGGER_EVENT_OPMASK {
            pg_sys::TRIGGER_EVENT_INSERT => {
                copier.copy(change::INSERT, stamps_arrival.then(stamp), row)
            }
            pg_sys::TRIGGER_EVENT_DELETE => copier.copy(change::DELETE, None, row),
            pg_sys::TRIGGER_EVENT_UPDATE => {
                let tag = stamp().wrapping_mul(1 << 22) ^ i64::from(pg_sys::MyProcPid);
                copier.copy(change::BEFORE_UPDATE, Some(tag), row);
                copier.copy(change::AFTER_UPDATE, Some(tag), event.tg_newslot);
            }
            _ => copier.copy(change::RESET, None, std::ptr::null_mut()),
        }
    }
    Ok(Some(Datum::null()))
}
