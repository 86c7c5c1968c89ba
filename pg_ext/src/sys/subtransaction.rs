//! Work that may fail without ending the transaction.

use std::panic::AssertUnwindSafe;

use pgrx::pg_sys::panic::CaughtError;
use pgrx::{PgSqlErrorCode, PgTryBuilder, pg_sys};
use windrow_core::{Error, ErrorKind, Result};

use super::call::Call;

/// Runs `body` in a subtransaction, as PL/pgSQL runs a block with `EXCEPTION WHEN OTHERS`. What it
/// makes is the user's, and no member of an extension whose script may be running.
pub fn attempt(call: &Call, body: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    let had_caught = call.has_caught.get();
    // SAFETY: a transaction is running. The subtransaction is ended below on every path.
    let (memory, resources, is_creating) = unsafe {
        let outer = (
            pg_sys::CurrentMemoryContext,
            pg_sys::CurrentResourceOwner,
            pg_sys::creating_extension,
        );
        pg_sys::BeginInternalSubTransaction(std::ptr::null());
        (pg_sys::CurrentMemoryContext, pg_sys::creating_extension) = (outer.0, false);
        outer
    };
    let outcome = PgTryBuilder::new(AssertUnwindSafe(|| Ok(body())))
        .catch_others(|caught| match &caught {
            CaughtError::PostgresError(report) | CaughtError::ErrorReport(report)
                if report.sql_error_code() != PgSqlErrorCode::ERRCODE_QUERY_CANCELED =>
            {
                let kind = ErrorKind::Engine(report.sql_error_code() as i32);
                let error = Error::new(kind, report.message());
                Ok(Err(report.hint().into_iter().fold(error, Error::with_hint)))
            }
            _ => Err(Box::new(caught)),
        })
        .execute();
    // SAFETY: the subtransaction is the one begun above, and the rest is as it was before that.
    unsafe {
        match outcome {
            Ok(Ok(())) => pg_sys::ReleaseCurrentSubTransaction(),
            _ => {
                pg_sys::RollbackAndReleaseCurrentSubTransaction();
                call.has_caught.set(had_caught);
            }
        }
        (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner) = (memory, resources);
        pg_sys::creating_extension = is_creating;
    }
    let outcome = outcome.unwrap_or_else(|caught| caught.rethrow());
    outcome.inspect_err(|_| super::error::forget_report())
}
