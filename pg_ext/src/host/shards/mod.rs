//! Shards in PostgreSQL: foreign partitions, and the distributed tables of Citus.

mod citus;
mod foreign;

use std::cell::RefCell;

use windrow_core::base::sql::Name;
use windrow_core::host::{Catalog, Chunks, Shards, Spread};
use windrow_core::model::{Helpers, Part, Place};
use windrow_core::{Error, ErrorKind, Result, Value};

pub use citus::seeing_shards;

use super::Postgres;
use super::catalog::oid_value;
use crate::sys::catalog::oid_of;
use crate::sys::{error, guc};

thread_local! {
    /// The warnings for a coordinator, while one is being served. No link to it carries notices.
    static HELD_WARNINGS: RefCell<Option<Vec<Error>>> = const { RefCell::new(None) };
}

/// Raises a warning, or holds it for the coordinator.
pub fn warn(warning: &Error) {
    let hold = |held: &mut Option<Vec<Error>>| held.as_mut().map(|all| all.push(warning.clone()));
    if HELD_WARNINGS.with_borrow_mut(hold).is_none() {
        error::warn(warning);
    }
}

/// The helper of this number through which parts are asked.
fn link(helpers: &Helpers, number: &str) -> Name {
    helpers.named(&format!("shard{number}"))
}

fn is_on_citus(place: &Place) -> bool {
    matches!(place, Place::Node { .. })
}

fn oid_parameter(relation: &Name) -> Result<Value> {
    Ok(oid_of(relation)?.map_or(Value::Null, oid_value))
}

impl Postgres<'_> {
    /// The error for a source that `wr_distribute` cannot take.
    fn unfit(&self, source: &Name, fault: &str) -> Result<Error> {
        let message = format!("its source {} {fault}", self.shown(source)?);
        Ok(Error::new(ErrorKind::WrongObject, message))
    }

    fn not_sharded(&self, source: &Name) -> Result<Error> {
        Ok(self.unfit(source, "is not sharded")?.with_hint(
            "It needs postgres_fdw partitions, or a distribution column in Citus. For any other \
             table, use wr_create_view or wr_create_stream.",
        ))
    }

    /// A link runs with its reader's rights, and its owner can make it run anything.
    fn own_link(&self, helpers: &Helpers, number: &str) -> Result<Name> {
        let (name, host) = (link(helpers, number), self.host());
        let (kind, fault) = match host.owner(&name)? {
            Some(owner) if host.acts_for(owner, host.caller()) => return Ok(name),
            Some(_) => (ErrorKind::NotPermitted, "has another owner"),
            None => (ErrorKind::NoSuchTable, "is gone"),
        };
        let error = Error::new(kind, format!("its helper {name} {fault}"));
        Err(error.with_hint("Give it the same owner, or call wr_distribute with the name alone."))
    }

    /// Gives `chunks` the only column of a query.
    fn answers(&self, query: &str, parameters: &[Value], chunks: Chunks) -> Result<()> {
        self.host().query(query, parameters, &mut |row| {
            if let Value::Bytes(chunk) = &row[0] {
                chunks(chunk)?;
            }
            Ok(true)
        })
    }
}

impl Shards for Postgres<'_> {
    fn spread(&self, source: &Name) -> Result<Spread> {
        match self.is_citus_table(source)? {
            true => self.citus_spread(source),
            false => self.foreign_spread(source),
        }
    }

    fn may_hold(&self, source: &Name, spread: &Spread, keys: &[&[String]]) -> Result<Vec<bool>> {
        match is_on_citus(&spread.shards[0].place) {
            true => self.citus_may_hold(source, spread, keys[0]),
            false => self.foreign_may_hold(source, spread, keys),
        }
    }

    fn table_on_shards(&self, spread: &Spread, written: &str) -> Result<String> {
        match is_on_citus(&spread.shards[0].place) {
            true => self.reference_shard(written),
            false => Ok(written.to_owned()),
        }
    }

    fn connect(&self, helpers: &Helpers, source: &Name, parts: &mut [Part]) -> Result<()> {
        match is_on_citus(&parts[0].shard.place) {
            true => self.citus_connect(helpers, source, parts),
            false => self.foreign_connect(helpers, parts),
        }
    }

    fn disconnect(&self, helpers: &Helpers) -> Result<()> {
        let query = "SELECT c.oid::regclass::text, relkind = 'f' FROM pg_class c \
             JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1::text \
             AND relkind IN ('f', 'r') AND substring(relname FROM '^_wr_shard[0-9]+_(.*)$') = $2::text";
        let names = [&helpers.schema, &helpers.stem].map(|name| name.as_str().into());
        for row in self.catalog_rows(query, &names)? {
            let foreign = if row[1].is_true() { "FOREIGN " } else { "" };
            citus::one_connection_a_node(|| self.run(&format!("DROP {foreign}TABLE {}", row[0])))?;
        }
        Ok(())
    }

    fn ask(
        &self,
        helpers: &Helpers,
        parts: &[&Part],
        request: &str,
        writes: bool,
        chunks: Chunks,
    ) -> Result<()> {
        if writes && guc::get(c"transaction_read_only")? == "on" {
            let code = pgrx::PgSqlErrorCode::ERRCODE_READ_ONLY_SQL_TRANSACTION;
            let message = "a read-only transaction cannot change the shards";
            return Err(Error::new(ErrorKind::Engine(code as i32), message));
        }
        match is_on_citus(&parts[0].shard.place) {
            true => self.citus_ask(helpers, parts, request, writes, chunks),
            false => self.foreign_ask(helpers, parts, request, chunks),
        }
    }

    /// PostgreSQL packs an SQLSTATE's class into its lowest twelve bits.
    fn is_unreachable(&self, error: &Error) -> bool {
        let class = pgrx::PgSqlErrorCode::ERRCODE_CONNECTION_EXCEPTION as i32;
        matches!(error.kind(), ErrorKind::Engine(code) if code & 0xfff == class)
    }

    fn token(&self) -> Result<i64> {
        let query = "SELECT hashtextextended(extract(epoch FROM pg_postmaster_start_time())::text, \
             pg_backend_pid())";
        Ok(citus::number(&self.catalog_rows(query, &[])?[0][0]))
    }

    fn claim(&self, token: i64) -> Result<bool> {
        let query = "SELECT pg_try_advisory_xact_lock($1::bigint)";
        self.is_true(query, &[token.into()])
    }

    fn on_shard(&self, body: &mut dyn FnMut() -> Result<()>) -> Result<Vec<Error>> {
        /// Puts the outer list back, also when an `ERROR` unwinds.
        struct Outer(Option<Vec<Error>>);
        impl Drop for Outer {
            fn drop(&mut self) {
                HELD_WARNINGS.set(self.0.take());
            }
        }
        let _outer = Outer(HELD_WARNINGS.replace(Some(Vec::new())));
        citus::on_this_node(body)?;
        Ok(HELD_WARNINGS.take().unwrap_or_default())
    }
}
