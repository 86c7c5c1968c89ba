//! Shards that are partitions: foreign tables of `postgres_fdw`, and any plain ones beside them.
//!
//! Each server gets a *link*, a foreign table over the view `_wr_answers` there. So a request travels
//! under the user mapping and in the transaction that `postgres_fdw` has for that server anyway.

use std::collections::HashSet;

use windrow_core::base::sql::{self, Name, quote};
use windrow_core::host::{Chunks, Dialect, Rights, Spread};
use windrow_core::model::{Helpers, Part, Place, Shard};
use windrow_core::{Error, ErrorKind, Result, Value};

use super::{Postgres, link, oid_parameter};
use crate::sys::{error, guc};

/// `splits` are the tables that have a foreign partition somewhere below them, and `shards` their other
/// partitions. `$1` is the source.
const SHARDS: &str = "WITH tree AS (SELECT * FROM pg_partition_tree($1::bigint::oid::regclass)), \
    splits AS (SELECT DISTINCT above.relid FROM tree JOIN pg_foreign_table ON ftrelid = tree.relid, \
     pg_partition_ancestors(tree.relid) AS above \
     WHERE above.relid <> tree.relid AND above.relid IN (SELECT relid FROM tree)), \
    shards AS (SELECT relid FROM tree WHERE parentrelid IN (SELECT relid FROM splits) \
     AND relid NOT IN (SELECT relid FROM splits))";

/// A column in a partition key, alone or in an expression, depends on its table.
const KEYS: &str = "SELECT DISTINCT attname FROM splits JOIN pg_depend \
     ON classid = 'pg_class'::regclass AND objid = relid AND refobjid = relid AND deptype = 'i' \
    JOIN pg_attribute ON attrelid = relid AND attnum = objsubid ORDER BY 1";

const PLACES: &str = "SELECT relname, srvname, \
     coalesce((SELECT option_value FROM pg_options_to_table(ftoptions) WHERE option_name = 'schema_name'), nspname), \
     coalesce((SELECT option_value FROM pg_options_to_table(ftoptions) WHERE option_name = 'table_name'), relname), \
     srvname IS NOT NULL AND NOT EXISTS (SELECT FROM pg_foreign_data_wrapper w JOIN pg_proc p ON p.oid = fdwhandler \
      WHERE w.oid = srvfdw AND prosrc = 'postgres_fdw_handler'), \
     (SELECT min(attname) FROM pg_attribute, pg_options_to_table(attfdwoptions) \
      WHERE attrelid = relid AND NOT attisdropped AND option_name = 'column_name' AND option_value <> attname) \
    FROM shards JOIN pg_class c ON c.oid = relid JOIN pg_namespace n ON n.oid = relnamespace \
    LEFT JOIN pg_foreign_table ON ftrelid = relid LEFT JOIN pg_foreign_server s ON s.oid = ftserver \
    ORDER BY c.oid";

impl Postgres<'_> {
    fn over_shards(&self, source: &Name, query: &str) -> Result<Vec<Vec<Value>>> {
        let source = [oid_parameter(source)?];
        // The planner sees the partitions that there are now, whatever the snapshot.
        (self.snapshot).under_latest(|| self.catalog_rows(&format!("{SHARDS} {query}"), &source))
    }

    pub(super) fn foreign_spread(&self, source: &Name) -> Result<Spread> {
        let shard = |row: Vec<Value>| {
            let [label, server, schema, table] = [0, 1, 2, 3].map(|at| row[at].to_string());
            let fault = match (row[4].is_true(), row[5].as_text()) {
                (true, _) => "is not one of postgres_fdw".to_owned(),
                (_, Some(column)) => format!("has another name for {}", quote(column)),
                _ => {
                    let place = (!row[1].is_null()).then_some(Place::Server(server));
                    return Ok(Shard {
                        label,
                        place: place.unwrap_or(Place::Here),
                        schema,
                        table,
                    });
                }
            };
            let error = self.unfit(source, &format!("has a partition {label} that {fault}"))?;
            Err(error.with_hint("Use wr_create_view, which brings the rows to this server."))
        };
        let shards = self.over_shards(source, PLACES)?.into_iter().map(shard);
        let (shards, mut seen) = (shards.collect::<Result<Vec<_>>>()?, HashSet::new());
        if let Some(twin) = shards.iter().find(|shard| !seen.insert(shard.identity())) {
            let fault = format!(
                "has two partitions on one table, one of them {}",
                twin.label
            );
            let hint = "Give each partition a table of its own.";
            return Err(self.unfit(source, &fault)?.with_hint(hint));
        }
        if shards.is_empty() {
            return Err(self.not_sharded(source)?);
        }
        let keys = self.over_shards(source, KEYS)?.concat();
        let keys = keys.iter().map(Value::to_string).collect();
        Ok(Spread { keys, shards })
    }

    /// Tests each partition's constraint on every combination of the keys.
    pub(super) fn foreign_may_hold(
        &self,
        source: &Name,
        spread: &Spread,
        keys: &[&[String]],
    ) -> Result<Vec<bool>> {
        let query = "SELECT coalesce(pg_get_partition_constraintdef(relid), 'true') FROM shards \
             ORDER BY relid::oid";
        let constraints = self.over_shards(source, query)?.concat();
        let mut tables = Vec::new();
        for (number, (key, values)) in spread.keys.iter().zip(keys).enumerate() {
            // The empty query lends the values its column's type and collation.
            let empty = format!("SELECT {} FROM ONLY {source} WHERE false", quote(key));
            let kind = self.host().describe(&empty)?.remove(0).type_name;
            let values = sql::list(values.iter().map(|value| self.literal(value)));
            tables.push(format!(
                "({empty} UNION ALL SELECT unnest(ARRAY[{values}]::{kind}[])) AS key{number}"
            ));
        }
        let tests = (constraints.iter()).map(|it| format!("bool_or(({it}) IS NOT FALSE)::int"));
        let (tests, tables) = (sql::list(tests), sql::list(tables));
        let query = format!("SELECT array_to_string(ARRAY[{tests}], '') FROM {tables}");
        let verdicts = self.catalog_rows(&query, &[])?[0][0].to_string();
        Ok(match verdicts.len() == spread.shards.len() {
            true => verdicts.bytes().map(|digit| digit == b'1').collect(),
            // A partition has come meanwhile.
            false => vec![true; spread.shards.len()],
        })
    }

    pub(super) fn foreign_connect(&self, helpers: &Helpers, parts: &mut [Part]) -> Result<()> {
        let mut servers = Vec::new();
        for part in parts {
            let Place::Server(server) = &part.shard.place else {
                continue;
            };
            let known = servers.iter().position(|other| other == server);
            part.route = known.unwrap_or(servers.len()).to_string();
            if known.is_none() {
                self.create_link(&link(helpers, &part.route), server)?;
                servers.push(server.clone());
            }
        }
        Ok(())
    }

    fn create_link(&self, name: &Name, server: &str) -> Result<()> {
        let (server, schema) = (quote(server), self.literal(&self.schema));
        self.run(&format!(
            "CREATE FOREIGN TABLE {name} (request pg_catalog.text, part pg_catalog.text, \
             answer pg_catalog.bytea) SERVER {server} OPTIONS (schema_name {schema}, \
             table_name '_wr_answers', async_capable 'true', use_remote_estimate 'false', \
             updatable 'false', truncatable 'false', fetch_size '16')"
        ))?;
        self.make_private(name)?;
        let missing = pgrx::PgSqlErrorCode::ERRCODE_UNDEFINED_TABLE as i32;
        let explain = |error: Error| match error.kind() == ErrorKind::Engine(missing) {
            false => error,
            true => {
                let (release, schema) = (windrow_core::VERSION, quote(&self.schema));
                let message = format!("the server {server} has no Windrow {release} in {schema}");
                let hint = "Run CREATE EXTENSION windrow there, or ALTER EXTENSION windrow UPDATE.";
                Error::new(error.kind(), message).with_hint(hint)
            }
        };
        let greet = || self.host().rows(&format!("SELECT FROM {name}"), &[]);
        error::rewording(greet, explain).map(drop)
    }

    pub(super) fn foreign_ask(
        &self,
        helpers: &Helpers,
        parts: &[&Part],
        request: &str,
        chunks: Chunks,
    ) -> Result<()> {
        let (mut parameters, mut selects) = (vec![request.into()], Vec::new());
        for part in parts {
            parameters.push(part.to_json().into());
            selects.push(format!(
                "SELECT answer FROM {} WHERE request = $1 AND part = ${}",
                self.own_link(helpers, &part.route)?,
                parameters.len()
            ));
        }
        guc::with(&[guc::SYSTEM_PATH, (c"enable_async_append", c"on")], || {
            self.answers(&selects.join(" UNION ALL "), &parameters, chunks)
        })
    }
}
