//! What a trigger asks once a statement has updated many rows.

use pgrx::pg_sys::{self, BOOTSTRAP_SUPERUSERID, Oid};
use windrow_core::catalog::metadata_beside;
use windrow_core::stream::sweeping::columns_for_rejects;
use windrow_core::{Result, Value};

use super::triggers::TREE;
use super::{Link, Postgres, metadata};
use crate::sys::call::Call;
use crate::sys::catalog::{name_of, oid_of};
use crate::sys::relation::with_table;
use crate::sys::roles;

/// What a stream that can do without the copies of a sweeping update says.
pub struct Sweep {
    /// About how many bytes its source takes.
    pub source_size: u64,
    /// The columns whose updates it needs even so.
    pub columns: Vec<String>,
}

/// `table` is the source, or the part of it that is being updated. The other parts are not locked, so
/// their sizes are those of their last vacuum or analysis.
pub fn find_sweep(call: &Call, link: &Link, table: Oid) -> Result<Option<Sweep>> {
    let host = Postgres::of(call)?;
    let find = || {
        let metadata = oid_of(&metadata_beside(&name_of(link.pending)?))?;
        let stored = metadata.map(|table| host.with_snapshot(|| metadata::read_whole(table)));
        let Some((definition, progress)) = stored.transpose()?.flatten() else {
            return Ok(None);
        };
        // What is wrong with a stream is for its refresh to say, and must not fail a writer.
        let Ok(Some(columns)) = columns_for_rejects(&definition, &progress) else {
            return Ok(None);
        };
        let query = format!(
            "{TREE} SELECT sum(greatest(relpages, 0))::bigint FROM tree JOIN pg_class c ON c.oid = relation \
             WHERE relation <> $2::bigint::oid"
        );
        let parameters = [
            name_of(link.source)?.to_string().into(),
            super::catalog::oid_value(table),
        ];
        let others = match host.catalog_rows(&query, &parameters)?[0][0] {
            Value::Int(pages) => pages as u64,
            _ => 0,
        };
        let own = with_table(table, |table| table.is_heap().then(|| table.page_count()));
        Ok(own.flatten().map(|own| Sweep {
            source_size: (u64::from(own) + others) * u64::from(pg_sys::BLCKSZ),
            columns,
        }))
    };
    roles::as_role(BOOTSTRAP_SUPERUSERID.into(), || {
        host.snapshot.under_latest(find)
    })
}
