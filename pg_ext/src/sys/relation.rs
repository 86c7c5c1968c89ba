//! Open tables and views.

use std::ptr::null_mut;

use pgrx::PgTupleDesc;
use pgrx::pg_sys::{self, NodeTag, Oid};
use windrow_core::Result;

use super::catalog::kind_of;
use super::datum::{Codec, Datum};
use super::nodes::{Node, items};

const READ_LOCK: i32 = pg_sys::AccessShareLock as i32;

/// A column of a table or a query. One that has been dropped has the invalid type.
#[derive(Clone, Copy)]
pub struct Attribute {
    name: [u8; pg_sys::NAMEDATALEN as usize],
    type_oid: Oid,
    modifier: i32,
    collation: Oid,
}

impl Attribute {
    /// # Safety
    /// `shape` is valid.
    pub(super) unsafe fn all(shape: pg_sys::TupleDesc) -> Vec<Self> {
        let attribute = |column: &pg_sys::FormData_pg_attribute| Self {
            name: column.attname.data.map(|byte| byte as u8),
            type_oid: column.atttypid,
            modifier: column.atttypmod,
            collation: column.attcollation,
        };
        // SAFETY: the caller's promise; this view of the descriptor releases nothing.
        unsafe { PgTupleDesc::from_pg_unchecked(shape) }
            .iter()
            .map(attribute)
            .collect()
    }

    /// A palloc'd descriptor of these columns.
    pub(super) fn shape(columns: &[Self]) -> pg_sys::TupleDesc {
        let width = i16::try_from(columns.len()).expect("a row has few columns");
        // SAFETY: there is room for each, a name ends in a zero byte, and a missing type raises an error.
        unsafe {
            let shape = pg_sys::CreateTemplateTupleDesc(width.into());
            for (column, at) in columns.iter().zip(1..) {
                let name = column.name.as_ptr().cast();
                pg_sys::TupleDescInitEntry(shape, at, name, column.type_oid, column.modifier, 0);
                pg_sys::TupleDescInitEntryCollation(shape, at, column.collation);
            }
            shape
        }
    }

    pub fn type_oid(&self) -> Oid {
        self.type_oid
    }

    /// In the database's encoding.
    pub fn name(&self) -> &[u8] {
        self.name
            .split(|byte| *byte == 0)
            .next()
            .unwrap_or_default()
    }
}

/// A relation that is open and locked for as long as it is lent.
pub struct Table(pub(super) pg_sys::Relation);

/// Lends a relation for reading, if it is of this kind.
fn with_relation<R>(oid: Oid, kind: u8, body: impl FnOnce(&Table) -> R) -> Option<R> {
    // SAFETY: it takes any OID. After an `ERROR` the resource owner closes the relation.
    unsafe {
        let opened = (kind_of(oid) == kind).then(|| pg_sys::try_relation_open(oid, READ_LOCK));
        let relation = opened.filter(|relation| !relation.is_null())?;
        let result = body(&Table(relation));
        pg_sys::relation_close(relation, READ_LOCK);
        Some(result)
    }
}

/// Lends a plain table, whatever the caller's rights.
pub fn with_table<R>(oid: Oid, body: impl FnOnce(&Table) -> R) -> Option<R> {
    with_relation(oid, pg_sys::RELKIND_RELATION, body)
}

/// Each column of a view that just passes on a table's: its place from 0, the table, and the table's column.
pub fn view_origins(oid: Oid) -> Vec<(usize, Oid, i16)> {
    // SAFETY: the query belongs to the open view, and its target list holds such entries.
    let origins = |view: &Table| unsafe {
        let entries = items::<pg_sys::TargetEntry>((*pg_sys::get_view_query(view.0)).targetList);
        let entries = entries.into_iter().map(|entry| &*entry).enumerate();
        let plain = entries.filter(|(_, entry)| !entry.resjunk && entry.resorigcol > 0);
        plain
            .map(|(at, entry)| (at, entry.resorigtbl, entry.resorigcol))
            .collect()
    };
    with_relation(oid, pg_sys::RELKIND_VIEW, origins).unwrap_or_default()
}

/// The columns of a view, whatever the caller's rights.
pub fn view_attributes(oid: Oid) -> Vec<Attribute> {
    with_relation(oid, pg_sys::RELKIND_VIEW, Table::attributes).unwrap_or_default()
}

/// Lends the first call of a function in a view's `FROM`.
pub fn with_view_call<R>(oid: Oid, body: impl FnOnce(Node<'_>) -> R) -> Option<R> {
    // SAFETY: the query belongs to the open view, and each list holds the nodes that are declared for it.
    let lend = |view: &Table| unsafe {
        let tables = items::<pg_sys::RangeTblEntry>((*pg_sys::get_view_query(view.0)).rtable);
        (tables.into_iter())
            .flat_map(|table| items::<pg_sys::RangeTblFunction>((*table).functions))
            .find(|function| pgrx::is_a((**function).funcexpr, NodeTag::T_FuncExpr))
            .map(|function| body(Node::new((*function).funcexpr)))
    };
    with_relation(oid, pg_sys::RELKIND_VIEW, lend)?
}

impl Table {
    pub fn attributes(&self) -> Vec<Attribute> {
        // SAFETY: an open relation has its descriptor.
        unsafe { Attribute::all((*self.0).rd_att) }
    }

    pub fn is_heap(&self) -> bool {
        // SAFETY: an open relation has its catalog row.
        let class = unsafe { &*(*self.0).rd_rel };
        class.relkind as u8 == pg_sys::RELKIND_RELATION && class.relam == pg_sys::HEAP_TABLE_AM_OID
    }

    /// Lends the first row under the active snapshot, or else NULLs. No SQL runs for that.
    pub fn with_first_row<R>(&self, body: impl FnOnce(&[Datum]) -> Result<R>) -> Result<R> {
        // SAFETY: there is a codec and a place for each column, and the row lasts until the scan ends.
        unsafe {
            assert!(!(*self.0).rd_tableam.is_null(), "only a table has rows");
            let (shape, snapshot) = ((*self.0).rd_att, pg_sys::GetActiveSnapshot());
            let codecs = Codec::of_columns(shape)?;
            let scan =
                pg_sys::systable_beginscan(self.0, Oid::INVALID, false, snapshot, 0, null_mut());
            let result = body(&Datum::of_tuple(
                pg_sys::systable_getnext(scan),
                shape,
                &codecs,
            ));
            pg_sys::systable_endscan(scan);
            result
        }
    }
}
