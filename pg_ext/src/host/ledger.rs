//! Reads a stream's ledger from the heap. Anyone may see a stream's definition, as they may a
//! view's, and no SQL that the table's owner could have planted must run for that.

use std::ptr::null_mut;

use pgrx::PgTupleDesc;
use pgrx::pg_sys::{self, Oid};
use windrow_core::Result;
use windrow_core::host::StoredStream;

use super::catalog::{kind_of, name_of};
use crate::datum::Codec;

pub const COLUMNS: &str = "progress pg_catalog.bytea, definition pg_catalog.text NOT NULL, \
     source pg_catalog.regclass NOT NULL";
const TYPES: [Oid; 3] = [pg_sys::BYTEAOID, pg_sys::TEXTOID, pg_sys::REGCLASSOID];
const READ_LOCK: i32 = pg_sys::AccessShareLock as i32;

/// Lends a ledger, if the relation is one.
fn with_ledger<R>(
    oid: Oid,
    body: impl FnOnce(pg_sys::Relation) -> Result<Option<R>>,
) -> Result<Option<R>> {
    // SAFETY: the table stays open and locked while it is lent.
    unsafe {
        let is_table = kind_of(oid) == pg_sys::RELKIND_RELATION;
        let table = if is_table {
            pg_sys::try_relation_open(oid, READ_LOCK)
        } else {
            null_mut()
        };
        if table.is_null() {
            return Ok(None);
        }
        let shape = PgTupleDesc::from_pg_unchecked((*table).rd_att);
        let is_ledger = shape.iter().map(|column| column.atttypid).eq(TYPES);
        let result = if is_ledger { body(table) } else { Ok(None) };
        pg_sys::relation_close(table, READ_LOCK);
        result
    }
}

/// What a ledger holds, under the active snapshot.
pub fn read(ledger: Oid) -> Result<Option<StoredStream>> {
    // SAFETY: the columns have the types that `with_ledger` checked, and the row lasts until the
    // scan ends.
    with_ledger(ledger, |table| unsafe {
        let scan = pg_sys::systable_beginscan(
            table,
            Oid::INVALID,
            false,
            pg_sys::GetActiveSnapshot(),
            0,
            null_mut(),
        );
        let (tuple, mut datums, mut nulls) = (
            pg_sys::systable_getnext(scan),
            [pg_sys::Datum::null(); 3],
            [true; 3],
        );
        if !tuple.is_null() {
            pg_sys::heap_deform_tuple(
                tuple,
                (*table).rd_att,
                datums.as_mut_ptr(),
                nulls.as_mut_ptr(),
            );
        }
        let definition = Codec::of(pg_sys::TEXTOID)
            .and_then(|text| text.value((!nulls[1]).then_some(datums[1])));
        pg_sys::systable_endscan(scan);
        Ok(Some(StoredStream {
            source: name_of(Oid::from(datums[2].value() as u32)).ok(),
            definition: definition?.as_text().map(str::to_owned),
        }))
    })
}
