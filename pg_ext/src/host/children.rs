//! The partitions, chunks and inheriting tables below a stream's source.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use pgrx::pg_sys::{self, Oid};
use windrow_core::base::sql::Name;
use windrow_core::host::{Child, Seen, Triggers};
use windrow_core::{Result, Value};

use super::Postgres;
use super::catalog::{oid_in, oid_value};
use super::hypertable::COMPRESSED_PART;
use super::triggers::LAST_CRASH;
use crate::sys::{catalog, transaction};

thread_local! {
    /// The latest children by source and trigger. Whatever changes one's state invalidates a relation.
    static LISTED: RefCell<HashMap<(Oid, String), Vec<Child>>> = RefCell::default();
    static CHANGES_SEEN: Cell<u64> = const { Cell::new(0) };
}

/// In place of [`COMPRESSED_PART`].
const NO_PART: &str = "SELECT oid, xmin, relfilenode FROM pg_class WHERE false";

/// A catalog row's `xmin` tells of a trigger that was off for a while, or of a table that was away. A
/// new file tells of a `TRUNCATE`, and a new check of a chunk that another was merged into.
fn listing(part: &str) -> String {
    format!(
        "WITH RECURSIVE tree(relation, path, is_leaving) AS (\
          SELECT inhrelid, xmin::text, inhdetachpending FROM pg_inherits WHERE inhparent = $1::bigint::oid \
          UNION ALL SELECT inhrelid, concat(path, ':', i.xmin), is_leaving OR inhdetachpending FROM tree, \
           LATERAL (SELECT xmin, * FROM pg_inherits WHERE inhparent = relation OFFSET 0) AS i \
           WHERE (SELECT relhassubclass FROM pg_class WHERE oid = relation)) \
         SELECT relation::bigint, concat_ws(' ', path, c.relfilenode, part.relfilenode, {LAST_CRASH}, t.oid, t.xmin, \
          CASE WHEN NOT relispartition THEN ARRAY(SELECT oid FROM pg_constraint \
           WHERE conrelid = relation AND contype = 'c' ORDER BY oid) END), \
         c.xmin::text::bigint, is_leaving, tgenabled = 'A' AND relkind = 'r', \
         part.oid::bigint, part.xmin::text::bigint FROM tree \
         CROSS JOIN LATERAL (SELECT xmin, relfilenode, relpersistence, relkind, relispartition \
          FROM pg_class WHERE oid = relation OFFSET 0) AS c \
         LEFT JOIN LATERAL (SELECT oid, xmin, tgenabled FROM pg_trigger \
          WHERE tgrelid = relation AND tgname = $2::text::name OFFSET 0) AS t ON true \
         LEFT JOIN LATERAL ({part}) AS part ON true \
         WHERE relkind <> 'p' ORDER BY 1, 2"
    )
}

/// A table that inherits along several paths has a row for each.
fn child(rows: &[Vec<Value>]) -> Child {
    let (row, paths) = (&rows[0], rows.iter().map(|row| row[1].to_string()));
    let (is_leaving, has_trigger) = (row[3].is_true(), row[4].is_true());
    let has_our_file = |table: &Value, writer: &Value| {
        matches!(writer, Value::Int(writer) if transaction::is_current(*writer as u32))
            && transaction::has_made_file_of(oid_in(table))
    };
    let is_ours = has_our_file(&row[0], &row[2]) || has_our_file(&row[5], &row[6]);
    Child {
        id: u32::from(oid_in(&row[0])).into(),
        state: (has_trigger && !is_leaving && !is_ours).then(|| paths.collect()),
        has_trigger,
        is_leaving,
    }
}

/// A change that is learned of while they are listed counts against the list at the next call.
fn remembered(key: (Oid, String), list: impl FnOnce() -> Result<Vec<Child>>) -> Result<Vec<Child>> {
    let changes = catalog::changes();
    if CHANGES_SEEN.replace(changes) != changes {
        LISTED.with_borrow_mut(HashMap::clear);
    }
    if let Some(known) = LISTED.with_borrow(|listed| listed.get(&key).cloned()) {
        return Ok(known);
    }
    let children = list()?;
    if children.iter().all(|child| child.state.is_some()) {
        LISTED.with_borrow_mut(|listed| listed.insert(key, children.clone()));
    }
    Ok(children)
}

impl Postgres<'_> {
    pub(super) fn list_children(
        &self,
        triggers: &Triggers,
        seen: Seen,
    ) -> Result<Option<Vec<Child>>> {
        catalog::accept_changes();
        let Some(source) = catalog::oid_of(&triggers.source)? else {
            return Ok(None);
        };
        // `ANALYZE` forgets that a table has had children, whose rows may still be pending.
        if !(catalog::may_have_children(source)
            || catalog::kind_of(source) == pg_sys::RELKIND_PARTITIONED_TABLE
            || self.is_hypertable(&triggers.source)?)
        {
            return Ok(None);
        }
        let list = || {
            let part = match self.is_hypertable(&triggers.source)? {
                true => COMPRESSED_PART,
                false => NO_PART,
            };
            let parameters = [oid_value(source), triggers.name.as_str().into()];
            let rows = self.catalog_rows(&listing(part), &parameters)?;
            Ok(rows.chunk_by(|a, b| a[0] == b[0]).map(child).collect())
        };
        match seen {
            Seen::Latest => remembered((source, triggers.name.clone()), || {
                self.snapshot.under_latest(list)
            }),
            Seen::Pinned => list(),
        }
        .map(Some)
    }

    pub(super) fn readable_child(&self, id: i64) -> Result<Option<Name>> {
        let table = oid_in(&id.into());
        catalog::keep_from_being_dropped(table);
        let query = "SELECT has_table_privilege(oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE') \
             AND NOT row_security_active(oid) AND relkind = 'r' AND relpersistence <> 't' \
             FROM pg_class WHERE oid = $1::bigint::oid";
        let is_readable = self
            .snapshot
            .under_latest(|| self.is_true(query, &[id.into()]))?;
        is_readable.then(|| catalog::name_of(table)).transpose()
    }
}
