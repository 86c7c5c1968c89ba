//! The clock, warnings, locks and snapshots.

use pgrx::PgSqlErrorCode;
use windrow_core::base::sql::{self, Name};
use windrow_core::host::{Catalog, Rights, Session, Workers, Writes};
use windrow_core::{Error, ErrorKind, Result};

use super::Postgres;
use super::triggers::{CLASS, LAST_CRASH};
use crate::sys::catalog::oid_of;
use crate::sys::{backend, subtransaction, transaction};

impl Postgres<'_> {
    fn hidden_by_policy(&self, table: &Name) -> Result<Error> {
        let (table, owner) = (self.shown(table)?, self.role_name(self.caller())?);
        let message = format!("row-level security hides rows of {table} from its owner, {owner}");
        Ok(
            Error::new(ErrorKind::NotPermitted, message).with_hint(format!(
                "If {owner} owns {table}, run ALTER TABLE {table} NO FORCE ROW LEVEL SECURITY. \
             Otherwise run ALTER ROLE {owner} BYPASSRLS."
            )),
        )
    }
}

impl Session for Postgres<'_> {
    fn now(&self) -> i64 {
        match self.writes {
            true => backend::now(),
            false => backend::statement_start(),
        }
    }

    fn warn(&self, warning: &Error) {
        super::shards::warn(warning);
    }

    /// An error ends the transaction, or the caller's subtransaction.
    fn atomically(&self, body: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        body()
    }

    fn attempt(&self, body: &mut dyn FnMut() -> Result<()>) -> Result<Result<()>> {
        Ok(self
            .snapshot
            .across(|| subtransaction::attempt(self.call, body)))
    }

    fn workers(&self) -> Option<&dyn Workers> {
        self.may_start_workers().then_some(self)
    }

    fn is_busy(&self, error: &Error) -> bool {
        let codes = [
            PgSqlErrorCode::ERRCODE_LOCK_NOT_AVAILABLE,
            PgSqlErrorCode::ERRCODE_T_R_SERIALIZATION_FAILURE,
            PgSqlErrorCode::ERRCODE_T_R_DEADLOCK_DETECTED,
        ];
        codes
            .map(|code| ErrorKind::Engine(code as i32))
            .contains(&error.kind())
    }

    fn keep_refreshing(&self) -> Result<Option<Error>> {
        Ok(crate::scheduler::request())
    }

    /// A rewritten or truncated table looks empty to any snapshot from before that.
    fn hold(&self, source: &Name, own: &[&Name]) -> Result<String> {
        let tables = [&[source], own].concat();
        let names = sql::list(&tables);
        self.execute(&format!("LOCK TABLE {names} IN ACCESS SHARE MODE"), &[])?;
        // A lookup comes without tables of its own. It needs no trigger, so Citus may hold it.
        if !own.is_empty() {
            self.refuse_citus_tables(source, own)?;
        }
        self.refuse_hidden_chunks(source)?;
        let mut oids = Vec::new();
        for table in &tables {
            oids.extend(oid_of(table)?.map(u32::from));
        }
        let query = format!(
            "SELECT row_security_active(c.oid), concat(relfilenode, {LAST_CRASH}), \
             CASE WHEN relfilenode <> c.oid THEN c.xmin::text::bigint END \
             FROM unnest($1::text::oid[]) WITH ORDINALITY AS held(relation, place), {CLASS} \
             ORDER BY place"
        );
        let oids = [format!("{{{}}}", sql::list(oids)).into()];
        let rows = self.catalog_rows(&query, &oids)?;
        if transaction::is_repeatable() {
            let both = || {
                let mut rows = self.catalog_rows(&query, &oids)?;
                rows.iter_mut().for_each(|row| row.truncate(2));
                Result::<_>::Ok((rows, self.files(source)?))
            };
            if both()? != self.snapshot.under_latest(both)? {
                let code = PgSqlErrorCode::ERRCODE_T_R_SERIALIZATION_FAILURE;
                let message = "its tables were rewritten or changed after this transaction began";
                let error = Error::new(ErrorKind::Engine(code as i32), message);
                return Err(error.with_hint("Try again in a new transaction."));
            }
        }
        let own = &rows[1..];
        let moment = self.moment_if_unsettled(own.iter().map(|row| &row[2]));
        match rows.iter().position(|row| row[0].is_true()) {
            Some(at) => Err(self.hidden_by_policy(tables[at])?),
            None => Ok(sql::list(own.iter().map(|row| &row[1]).chain(&moment))),
        }
    }

    /// The lock comes first, as a `TRUNCATE` would empty the table under any snapshot.
    fn pin(&self, source: &Name, latest: bool) -> Result<()> {
        self.execute(&format!("LOCK TABLE {source} IN ACCESS SHARE MODE"), &[])?;
        self.snapshot.pin(latest);
        Ok(())
    }

    fn unpin(&self) {
        self.snapshot.unpin();
    }
}
