//! PostgreSQL as the core's [`Host`].

mod additions;
mod bookmark;
mod capture;
mod catalog;
mod children;
mod determinism;
mod dialect;
mod hypertable;
mod link;
mod metadata;
mod reads;
mod reshape;
mod rights;
mod schema;
mod session;
mod settings;
mod shards;
mod statements;
mod sweeping;
mod triggers;
mod workers;
mod writes;

use pgrx::pg_sys;
use windrow_core::base::sql::Name;
use windrow_core::host::{Host, Written};
use windrow_core::{Error, ErrorKind, Result, Value};

pub use crate::sys::catalog::name_of;
pub use link::{Link, find_link};
pub use sweeping::{Sweep, find_sweep};

use crate::sys::call::Call;
use crate::sys::catalog::{accept_changes, function_schema, volatility};
use crate::sys::relation::Attribute;
use crate::sys::snapshot::Snapshot;
use crate::sys::spi::{Statement, connected, connected_with_rows};
use crate::sys::{backend, error, guc};

/// The database, for the length of one call from PostgreSQL.
pub struct Postgres<'call> {
    call: &'call Call,
    /// The extension's schema.
    schema: String,
    /// Whether the calling function is volatile. If not, it sees its statement's snapshot and clock.
    writes: bool,
    snapshot: Snapshot<'call>,
}

/// Lends the database to a call of one of the extension's functions.
pub fn with<R>(call: &Call, body: impl FnOnce(&dyn Host) -> Result<R>) -> Result<R> {
    let host = Postgres::of(call)?;
    accept_changes();
    let settings = [
        // A scan that joined another in the middle of a table would find every partition out of order.
        (c"synchronize_seqscans", c"off"),
        // The core's check of a config's SQL reads strings so.
        (c"standard_conforming_strings", c"on"),
    ];
    let run = || error::keeping_reports(|| body(&host));
    guc::with(&settings, || shards::seeing_shards(run))
}

impl<'call> Postgres<'call> {
    fn of(call: &'call Call) -> Result<Self> {
        backend::check_stack_depth();
        Ok(Self {
            call,
            schema: function_schema(call.function())?,
            writes: volatility(call.function()) == pg_sys::PROVOLATILE_VOLATILE,
            snapshot: Snapshot::new(call),
        })
    }

    fn host(&self) -> &dyn Host {
        self
    }

    /// Lends a statement, inside [`connected`].
    fn with_statement<R>(
        &self,
        sql: &str,
        has_parameters: bool,
        body: impl FnOnce(&Statement) -> Result<R>,
    ) -> Result<R> {
        let kept = statements::take(sql);
        // After a change to a table, the types of parameters and columns may be others.
        let (sql, statement) = match kept.filter(|(_, statement)| statement.is_valid()) {
            Some(kept) => kept,
            None => (sql.to_owned(), Statement::prepare(sql, has_parameters)?),
        };
        let result = body(&statement)?;
        statements::keep(sql, statement);
        Ok(result)
    }

    /// The rows of a query on the system catalogs, whose operators and types no user's can hide.
    fn catalog_rows(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        // The planner takes a recursive query for so large that it would compile it.
        let settings = [guc::SYSTEM_PATH, (c"jit", c"off")];
        guc::with(&settings, || self.host().rows(sql, parameters))
    }

    fn read<R>(
        &self,
        sql: &str,
        parameters: &[Value],
        run: impl FnOnce(&Statement) -> Result<R>,
    ) -> Result<R> {
        self.with_snapshot(|| connected(|| self.with_statement(sql, !parameters.is_empty(), run)))
    }

    /// Runs a statement without parameters or rows.
    fn run(&self, sql: &str) -> Result<()> {
        connected(|| Statement::prepare(sql, false)?.execute(&[], None).map(drop))
    }

    /// Runs `body` under a snapshot that shows what this call has written.
    fn with_snapshot<R>(&self, body: impl FnOnce() -> R) -> R {
        match self.writes || self.snapshot.is_pinned() {
            true => self.snapshot.activate(body),
            false => body(),
        }
    }

    fn first_columns(&self, table: &Name, width: usize) -> Result<Vec<Attribute>> {
        let select = format!("SELECT * FROM {table}");
        let all =
            connected(|| self.with_statement(&select, false, |select| Ok(select.attributes())))?;
        let lost = || Error::new(ErrorKind::Corrupt, format!("{table} has lost a column"));
        Ok(all.get(..width).ok_or_else(lost)?.to_vec())
    }

    /// Runs a statement that reads these rows, in the shape of a table's first columns, as
    /// `_wr_batch`. The planner takes that for one row, and so joins it through an index.
    fn over_batch(
        &self,
        sql: &str,
        table: &Name,
        width: usize,
        values: &[Value],
    ) -> Result<Written> {
        connected_with_rows(
            c"_wr_batch",
            &self.first_columns(table, width)?,
            values,
            || {
                self.with_statement(sql, false, |statement| {
                    statement.execute(&[], Some(&self.snapshot))
                })
            },
        )
    }
}
