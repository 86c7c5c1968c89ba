//! How a trigger finds its pending table.
//!
//! The trigger itself names nothing, so that a dump of the source alone restores. A view of the
//! trigger's name, the *link*, selects the pending table's OID and the source's columns that the stream
//! reads. PostgreSQL keeps that true through every rename, dump and restore.

use pgrx::pg_sys::{BOOTSTRAP_SUPERUSERID, Oid};
use windrow_core::base::sql::{self, quote};
use windrow_core::host::{Dialect, Rights, Triggers};
use windrow_core::{Error, ErrorKind, Result, Value};

use super::Postgres;
use super::catalog::{oid_in, oid_value};
use super::shards::seeing_shards;
use crate::sys::call::Call;
use crate::sys::catalog::oid_of;
use crate::sys::roles;

/// What a link says.
#[derive(Clone, Debug)]
pub struct Link {
    pub pending: Oid,
    pub source: Oid,
    /// The columns that have another name than when the stream was made: the old name, and the new.
    pub renamed: Vec<(String, String)>,
    /// The columns that the stream reads, by their old names, if that is known.
    pub read: Option<Vec<String>>,
}

impl Link {
    pub fn plain(pending: Oid, source: Oid) -> Self {
        let renamed = Vec::new();
        Self {
            pending,
            source,
            renamed,
            read: None,
        }
    }
}

/// Anyone can make a view of any name. It counts if the trigger depends on its pending table, which
/// only Windrow records, or else, as after a restore, if its owner has the rights of the source's.
const FIND: &str = "WITH RECURSIVE ancestors(relation) AS (SELECT $1::bigint::oid UNION \
      SELECT inhparent FROM pg_inherits JOIN ancestors ON inhrelid = relation) \
    SELECT link.oid::bigint, pending.oid::bigint, source.oid::bigint FROM pg_class link, \
     LATERAL (SELECT ARRAY(SELECT refobjid FROM pg_depend WHERE classid = 'pg_rewrite'::regclass \
      AND objid = (SELECT min(oid) FROM pg_rewrite WHERE ev_class = link.oid) \
      AND refclassid = 'pg_class'::regclass) OFFSET 0) AS reads(relations) \
    JOIN pg_class pending ON pending.oid = ANY (relations) \
    JOIN pg_class source ON source.oid = ANY (relations) \
    WHERE link.relname = $2::text::name AND link.relkind = 'v' \
    AND source.oid IN (SELECT relation FROM ancestors) AND pending.oid <> source.oid \
    AND pending.relnamespace = link.relnamespace AND starts_with(pending.relname, '_wr_pending_') \
    AND (pending.relowner = link.relowner AND pg_has_role(link.relowner, source.relowner, 'USAGE') \
     OR EXISTS (SELECT FROM pg_trigger t JOIN pg_depend d ON d.classid = t.tableoid AND d.objid = t.oid \
      WHERE tgrelid = source.oid AND tgname = link.relname AND refobjid = pending.oid AND deptype = 'a')) \
    ORDER BY link.oid LIMIT 1";

/// The stored query gives the number of the source's column behind each of the view's.
const RENAMED: &str = "SELECT was.attname, now.attname FROM pg_rewrite, \
     regexp_matches(ev_action::text, ' :resorigcol ([0-9]+)', 'g') WITH ORDINALITY AS origins(found, place), \
     pg_attribute was, pg_attribute now \
    WHERE ev_class = $1::bigint::oid AND was.attrelid = ev_class AND was.attnum = place \
    AND now.attrelid = $2::bigint::oid AND now.attnum = found[1]::int AND now.attname <> was.attname";

const COLUMNS: &str =
    "SELECT attname FROM pg_attribute WHERE attrelid = $1::bigint::oid AND attnum > 0";

/// The link of the trigger of this name on a table, whatever the writer's snapshot shows, and also where
/// the writer may not read the system catalogs.
pub fn find_link(call: &Call, table: Oid, trigger: &str) -> Result<Option<Link>> {
    let host = Postgres::of(call)?;
    roles::as_role(BOOTSTRAP_SUPERUSERID.into(), || {
        seeing_shards(|| host.snapshot.under_latest(|| host.link(table, trigger)))
    })
}

impl Postgres<'_> {
    fn link(&self, table: Oid, trigger: &str) -> Result<Option<Link>> {
        let found = self.catalog_rows(FIND, &[oid_value(table), trigger.into()])?;
        let Some([link, pending, source]) = found.first().map(|row| &row[..]) else {
            return Ok(None);
        };
        let renamed = self.catalog_rows(RENAMED, &[link.clone(), source.clone()])?;
        let names = |row: Vec<Value>| (row[0].to_string(), row[1].to_string());
        let columns = self.catalog_rows(COLUMNS, std::slice::from_ref(link))?;
        Ok(Some(Link {
            read: Some(columns.iter().map(|row| row[0].to_string()).collect()),
            renamed: renamed.into_iter().map(names).collect(),
            ..Link::plain(oid_in(pending), oid_in(source))
        }))
    }

    /// Makes a stream's link unless it has one. The stream's own SQL goes by the columns' first names.
    pub(super) fn install_link(&self, triggers: &Triggers) -> Result<()> {
        let (name, source) = (triggers.link(), &triggers.source);
        if let (Some(link), Some(source)) = (oid_of(&name)?, oid_of(source)?) {
            let renamed = self.catalog_rows(RENAMED, &[oid_value(link), oid_value(source)])?;
            return renamed.first().map_or(Ok(()), |names| {
                let [was, now] = [0, 1].map(|at| quote(&names[at].to_string()));
                let message = format!("its source's column {was} is now called {now}");
                let hint = "Give the column its name back, or call wr_rebuild with a new config.";
                Err(Error::new(ErrorKind::NoSuchColumn, message).with_hint(hint))
            });
        }
        let pending = self.literal(&triggers.pending.to_string());
        let pending = format!("{pending}::pg_catalog.regclass AS _wr_pending");
        let columns = sql::list(
            triggers
                .used
                .iter()
                .map(|name| quote(name))
                .chain([pending]),
        );
        self.run(&format!(
            "CREATE VIEW {name} WITH (security_invoker) AS SELECT {columns} FROM {source} WHERE false"
        ))?;
        self.make_private(&name)
    }
}
