//! Reads a stream's metadata table from the heap. Anyone may see a stream's definition, as they may a
//! view's, and no SQL that the table's owner could have planted must run for that.

use pgrx::pg_sys::{self, Oid};
use windrow_core::host::StoredStream;
use windrow_core::{Result, Value};

use crate::sys::catalog::name_of;
use crate::sys::datum::Datum;
use crate::sys::relation::{Attribute, with_table};

pub const COLUMNS: &str = "progress pg_catalog.bytea, definition pg_catalog.text NOT NULL, \
     source pg_catalog.regclass NOT NULL";
const TYPES: [Oid; 3] = [pg_sys::BYTEAOID, pg_sys::TEXTOID, pg_sys::REGCLASSOID];

/// What a metadata table holds under the active snapshot, if the relation is one.
pub fn read(metadata: Oid) -> Result<Option<StoredStream>> {
    let stored = |row: &[Datum]| {
        Ok(StoredStream {
            definition: row[1].value()?.as_text().map(str::to_owned),
            source: row[2].regclass().and_then(|source| name_of(source).ok()),
        })
    };
    with_row(metadata, stored)
}

/// Its definition and its progress, if it has both.
pub fn read_whole(metadata: Oid) -> Result<Option<(String, Box<[u8]>)>> {
    let both = |row: &[Datum]| match (row[1].value()?, row[0].value()?) {
        (Value::Text(definition), Value::Bytes(progress)) => Ok(Some((definition, progress))),
        _ => Ok(None),
    };
    with_row(metadata, both).map(Option::flatten)
}

fn with_row<R>(metadata: Oid, body: impl FnOnce(&[Datum]) -> Result<R>) -> Result<Option<R>> {
    let found = with_table(metadata, |table| {
        let is_metadata = table.attributes().iter().map(Attribute::type_oid).eq(TYPES);
        is_metadata.then(|| table.with_first_row(body))
    });
    found.flatten().transpose()
}
