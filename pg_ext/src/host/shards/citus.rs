//! Shards of a Citus table, and what keeps a plain stream off such a table.
//!
//! The *link* is a small distributed table beside the source, with a row for each part. A query on it
//! has Citus call `_wr_serve` on that part's node, over its own connections and in its own transaction.

use std::collections::{HashMap, HashSet};
use std::ffi::CStr;

use windrow_core::base::sql::{self, Name};
use windrow_core::host::{Catalog, Chunks, Dialect, Rights, Spread};
use windrow_core::model::{Helpers, Part, Place, Shard};
use windrow_core::{Error, ErrorKind, Result, Value};

use super::{Postgres, link, oid_parameter};
use crate::host::catalog::oid_in;
use crate::sys::catalog::{has_citus, name_of};
use crate::sys::guc;

const LINK: &str = "0";
/// So many keys are tried for each shard, to find one that falls into it.
const TRIES: usize = 30;

/// The distribution column of `$1`, if it is distributed by hash: its name, its type, any collation,
/// and SQL for a value that follows from the number `i`.
const KEY: &str = "SELECT attname, format_type(atttypid, -1), \
     coalesce(' COLLATE ' || nullif(attcollation, 0)::regcollation, ''), \
     CASE WHEN atttypid = 'uuid'::regtype THEN 'lpad(i::text, 32, ''0'')' \
      WHEN typcategory IN ('N', 'S') AND typtype = 'b' THEN 'i::text' END \
    FROM pg_dist_partition JOIN pg_attribute ON attrelid = logicalrelid \
    JOIN pg_type t ON t.oid = atttypid WHERE logicalrelid = $1::bigint::oid \
    AND CASE WHEN partmethod = 'h' THEN attname = column_to_column_name(logicalrelid, partkey) END";

/// For each shard of `$1`: its number, its table, its node, and how many copies it has.
const SHARDS: &str = "SELECT shardid, \
     (SELECT names[cardinality(names)] FROM parse_ident(shard_name(logicalrelid, shardid)) AS names), \
     min(groupid), count(*) FROM pg_dist_shard JOIN pg_dist_placement USING (shardid) \
    WHERE logicalrelid = $1::bigint::oid GROUP BY logicalrelid, shardid ORDER BY shardid";

/// The Citus table that `$1` is, or whose only shard it has become. To take a table under its
/// management, Citus renames that and makes a new one of its name.
const MANAGED_AS: &str = "SELECT logicalrelid::bigint FROM pg_dist_partition \
     WHERE logicalrelid = $1::bigint::oid \
    UNION ALL SELECT logicalrelid::bigint FROM pg_dist_partition JOIN pg_dist_shard USING (logicalrelid) \
     WHERE partmethod = 'n' AND relation_is_a_known_shard($1::bigint::oid::regclass) AND shardid = \
     (SELECT substring(relname FROM '_([0-9]{1,18})$')::bigint FROM pg_class WHERE oid = $1::bigint::oid)";

fn with_settings<R>(settings: &[(&CStr, &CStr)], body: impl FnOnce() -> R) -> R {
    match has_citus() {
        true => guc::with(settings, body),
        false => body(),
    }
}

/// Citus hides its shards from most connections' queries on `pg_class`, and lets none lock them. A
/// part's source is a shard, also when the schedule refreshes it.
pub fn seeing_shards<R>(body: impl FnOnce() -> R) -> R {
    let settings = [
        (c"citus.override_table_visibility", c"off"),
        (c"citus.enable_manual_changes_to_shards", c"on"),
    ];
    with_settings(&settings, body)
}

/// What `body` makes stays on this node.
pub(super) fn on_this_node<R>(body: impl FnOnce() -> R) -> R {
    let settings = [
        (c"citus.enable_ddl_propagation", c"off"),
        (c"citus.use_citus_managed_tables", c"off"),
    ];
    with_settings(&settings, body)
}

/// Two connections of one transaction would wait for each other's locks.
pub(super) fn one_connection_a_node<R>(body: impl FnOnce() -> R) -> R {
    with_settings(&[(c"citus.multi_shard_modify_mode", c"sequential")], body)
}

pub(super) fn number(value: &Value) -> i64 {
    match value {
        Value::Int(number) => *number,
        _ => 0,
    }
}

/// A shard's node, and its own number.
fn numbers(shard: &Shard) -> (i64, i64) {
    match shard.place {
        Place::Node { group, shard } => (group, shard),
        _ => (0, 0),
    }
}

impl Postgres<'_> {
    fn of_table(&self, table: &Name, query: &str) -> Result<Vec<Vec<Value>>> {
        let table = [oid_parameter(table)?];
        (self.snapshot).under_latest(|| self.catalog_rows(query, &table))
    }

    pub(super) fn is_citus_table(&self, table: &Name) -> Result<bool> {
        let query = "SELECT 1 FROM pg_dist_partition WHERE logicalrelid = $1::bigint::oid";
        Ok(has_citus() && !self.of_table(table, query)?.is_empty())
    }

    /// Such a table is an empty shell here: no trigger on it sees a row, and its pages hold none.
    pub(in crate::host) fn refuse_citus_tables(&self, source: &Name, own: &[&Name]) -> Result<()> {
        for table in [source].iter().chain(own).filter(|_| has_citus()) {
            if let Some(shell) = self.of_table(table, MANAGED_AS)?.pop() {
                let (role, hint) = match *table == source {
                    true => (
                        "source",
                        "On a table with a distribution column, use wr_distribute(name, source, \
                         config, 'stream'). Otherwise use wr_create_view, or undistribute_table.",
                    ),
                    false => ("table", "Call undistribute_table on it."),
                };
                let table = self.shown(&name_of(oid_in(&shell[0]))?)?;
                let message =
                    format!("its {role} {table} is a Citus table, whose rows are in shards");
                return Err(Error::new(ErrorKind::Unsupported, message).with_hint(hint));
            }
        }
        Ok(())
    }

    /// Runs a statement on a view only where that view is. Citus would copy one that reads no local
    /// table for a moment to all nodes, and then never let it read one again.
    pub(in crate::host) fn run_where_it_is(&self, view: &Name, statement: &str) -> Result<()> {
        let query = "SELECT 1 FROM pg_dist_object \
             WHERE classid = 'pg_class'::regclass AND objid = $1::bigint::oid";
        match has_citus() && self.of_table(view, query)?.is_empty() {
            true => on_this_node(|| self.run(statement)),
            false => self.run(statement),
        }
    }

    fn distribution_column(&self, source: &Name) -> Result<Vec<Value>> {
        match self.of_table(source, KEY)?.pop() {
            Some(key) => Ok(key),
            None => Err(self.not_sharded(source)?),
        }
    }

    pub(super) fn citus_spread(&self, source: &Name) -> Result<Spread> {
        let keys = vec![self.distribution_column(source)?[0].to_string()];
        let shard = |row: Vec<Value>| {
            if number(&row[3]) > 1 {
                let error = self.unfit(source, "has several copies of each shard")?;
                return Err(error.with_hint("Use wr_create_view."));
            }
            let (shard, group) = (number(&row[0]), number(&row[2]));
            Ok(Shard {
                label: row[1].to_string(),
                place: Place::Node { group, shard },
                schema: source.schema.clone(),
                table: row[1].to_string(),
            })
        };
        let shards = self.of_table(source, SHARDS)?.into_iter().map(shard);
        let shards = shards.collect::<Result<_>>()?;
        Ok(Spread { keys, shards })
    }

    pub(super) fn citus_may_hold(
        &self,
        source: &Name,
        spread: &Spread,
        keys: &[String],
    ) -> Result<Vec<bool>> {
        let kind = &self.distribution_column(source)?[1];
        let keys = sql::list(keys.iter().map(|key| self.literal(key)));
        let query = format!(
            "SELECT get_shard_id_for_distribution_column($1::bigint::oid::regclass, key) \
             FROM unnest(ARRAY[{keys}]::{kind}[]) AS key"
        );
        let rows = self.of_table(source, &query)?;
        let wanted: HashSet<_> = rows.iter().map(|row| number(&row[0])).collect();
        let is_wanted = |shard| wanted.contains(&numbers(shard).1);
        Ok(spread.shards.iter().map(is_wanted).collect())
    }

    /// Every node has a reference table's one shard, under one name.
    pub(super) fn reference_shard(&self, written: &str) -> Result<String> {
        let query = "SELECT shard_name(logicalrelid, shardid, skip_qualify_public => false) \
             FROM pg_dist_partition JOIN pg_dist_shard USING (logicalrelid) \
             WHERE logicalrelid = $1::bigint::oid AND partmethod = 'n' AND repmodel = 't'";
        let found = self.of_table(&self.host().existing(written)?, query)?.pop();
        found.map(|row| row[0].to_string()).ok_or_else(|| {
            let message = "it is not a reference table, so a shard cannot read it";
            Error::new(ErrorKind::WrongObject, message)
                .with_hint("Make it one with create_reference_table, or use wr_create_view.")
        })
    }

    pub(super) fn citus_connect(
        &self,
        helpers: &Helpers,
        source: &Name,
        parts: &mut [Part],
    ) -> Result<()> {
        let (name, key) = (link(helpers, LINK), self.distribution_column(source)?);
        let (kind, collation) = (&key[1], &key[2]);
        self.find_routes(source, &key, parts)?;
        let row = |part: &Part| {
            let [key, json] = [&part.route, &part.to_json()].map(|text| self.literal(text));
            format!("({key}, {}, {json})", numbers(&part.shard).1)
        };
        let [table, beside] = [&name, source].map(|name| self.literal(&name.to_string()));
        let statements = [
            format!(
                "CREATE TABLE {name} (key {kind}{collation}, shard bigint, part text, \
                 PRIMARY KEY (key, shard)) USING heap"
            ),
            format!("SELECT create_distributed_table({table}, 'key', colocate_with => {beside})"),
            format!(
                "INSERT INTO {name} VALUES {}",
                sql::list(parts.iter().map(row))
            ),
        ];
        let settings = [
            guc::SYSTEM_PATH,
            (c"citus.use_citus_managed_tables", c"off"),
        ];
        one_connection_a_node(|| {
            guc::with(&settings, || {
                statements.iter().try_for_each(|it| self.run(it))
            })?;
            self.make_private(&name)
        })
    }

    /// A route is a key that falls into the part's shard or, as one tenant's has few, one on its node.
    fn find_routes(&self, source: &Name, key: &[Value], parts: &mut [Part]) -> Result<()> {
        let (kind, hint) = (
            &key[1],
            "Use wr_create_view, which brings the rows to this server.",
        );
        let Some(value) = key[3].as_text() else {
            let fault = format!("is distributed by a {kind}, and not by text, a number or a uuid");
            return Err(self.unfit(source, &fault)?.with_hint(hint));
        };
        let query = format!(
            "SELECT get_shard_id_for_distribution_column($1::bigint::oid::regclass, {value}::{kind}), \
             min({value}) FROM generate_series(1, {}) AS i GROUP BY 1",
            (TRIES * parts.len()).min(i16::MAX as usize)
        );
        let rows = self.of_table(source, &query)?;
        let keys: HashMap<_, _> = rows.iter().map(|row| (number(&row[0]), &row[1])).collect();
        let places: Vec<_> = parts.iter().map(|part| numbers(&part.shard)).collect();
        for (part, (node, shard)) in parts.iter_mut().zip(&places) {
            let mut beside = places.iter().filter(|(other, _)| other == node);
            let Some(key) = (keys.get(shard)).or_else(|| beside.find_map(|it| keys.get(&it.1)))
            else {
                let fault = format!(
                    "has a node with only tiny shards, such as {}",
                    part.shard.label
                );
                return Err(self.unfit(source, &fault)?.with_hint(hint));
            };
            part.route = key.to_string();
        }
        Ok(())
    }

    pub(super) fn citus_ask(
        &self,
        helpers: &Helpers,
        parts: &[&Part],
        request: &str,
        writes: bool,
        chunks: Chunks,
    ) -> Result<()> {
        let (name, serve) = (self.own_link(helpers, LINK)?, self.function("_wr_serve"));
        let keys = sql::list(parts.iter().map(|part| self.literal(&part.route)));
        let shards = sql::list(parts.iter().map(|part| numbers(&part.shard).1));
        let wanted = format!("key IN ({keys}) AND shard IN ({shards})");
        let query = format!("SELECT {serve}($1::text, part) FROM {name} WHERE {wanted}");
        let mut ask = || self.answers(&query, &[request.into()], chunks);
        guc::with(&[guc::SYSTEM_PATH], || match writes {
            false => ask(),
            true => one_connection_a_node(|| {
                // Citus commits in two phases only where it has seen a write.
                self.run(&format!("UPDATE {name} SET part = part WHERE {wanted}"))?;
                ask()
            }),
        })
    }
}
