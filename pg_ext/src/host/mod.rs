//! PostgreSQL as the core's [`Host`].

mod additions;
mod capture;
mod catalog;
mod deform;
mod determinism;
mod dialect;
mod heap;
mod ledger;
mod link;
mod notify;
mod receiver;
mod rights;
pub mod roles;
mod settings;
mod statement;
mod triggers;
mod upgrade;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::ptr::null_mut;

use pgrx::PgTupleDesc;
use pgrx::pg_sys::{self, Oid};
use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name};
use windrow_core::codec::ForeignReader;
use windrow_core::host::{Dialect, Host, RowSink, Scanner, Written};
use windrow_core::{Error, ErrorKind, Result, Value};

pub use catalog::name_of;
pub use link::{Link, find_link};

use crate::call::Call;
use crate::datum::{Codec, EPOCH_MICROS};
use crate::row_set::RowSet;
use crate::{error, foreign, nodes};
use settings::Settings;
use statement::{Statement, connected};

const MOST_STATEMENTS: usize = 512;

thread_local! {
    /// Statements that are not running. Planning would take longer than a small refresh, so they are
    /// kept from call to call, and never dropped at exit, when PostgreSQL can no longer free them.
    static STATEMENTS: RefCell<ManuallyDrop<HashMap<String, Statement>>> = RefCell::default();
}

/// The database, for the length of one call from PostgreSQL.
pub struct Postgres {
    /// The extension's schema.
    schema: String,
    /// Whether the calling function is volatile. If not, it sees its statement's snapshot and clock.
    writes: bool,
    /// The snapshot for all statements, or null for a new one each time.
    snapshot: Cell<pg_sys::Snapshot>,
}

/// Lends the database to a call of one of the extension's functions.
pub fn with<R>(call: &Call, body: impl FnOnce(&dyn Host) -> Result<R>) -> Result<R> {
    let host = Postgres::of(call)?;
    // SAFETY: it may be called at any time in a transaction. Kept statements learn of changes by it.
    unsafe { pg_sys::AcceptInvalidationMessages() };
    let settings = Settings::new();
    // A scan that joined another in the middle of a table would find every partition out of order.
    settings.set(c"synchronize_seqscans", c"off");
    // The core's check of a config's SQL reads strings so.
    settings.set(c"standard_conforming_strings", c"on");
    let outcome = error::keeping_reports(|| body(&host));
    settings.restore();
    outcome
}

impl Postgres {
    fn of(call: &Call) -> Result<Self> {
        // SAFETY: catalog look-ups for the function that is running.
        let (schema, volatility) = unsafe {
            pg_sys::check_stack_depth();
            let function = (*(*call.fcinfo()).flinfo).fn_oid;
            (
                pg_sys::get_func_namespace(function),
                pg_sys::func_volatile(function),
            )
        };
        Ok(Self {
            schema: catalog::schema_name(schema)?,
            writes: volatility as u8 == pg_sys::PROVOLATILE_VOLATILE,
            snapshot: Cell::new(null_mut()),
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
        let kept = STATEMENTS.with_borrow_mut(|statements| statements.remove_entry(sql));
        // After a change to a table, the types of parameters and columns may be others.
        let (sql, statement) = match kept.filter(|(_, statement)| statement.is_valid()) {
            Some(kept) => kept,
            None => (sql.to_owned(), Statement::prepare(sql, has_parameters)?),
        };
        let result = body(&statement)?;
        STATEMENTS.with_borrow_mut(|statements| {
            if statements.len() >= MOST_STATEMENTS {
                statements.clear();
            }
            statements.insert(sql, statement);
        });
        Ok(result)
    }

    /// The rows of a query on the system catalogs, whose operators and types no user's can hide.
    fn catalog_rows(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        let settings = Settings::new();
        settings.set(c"search_path", c"pg_catalog, pg_temp");
        let rows = self.host().rows(sql, parameters);
        settings.restore();
        rows
    }

    fn read(
        &self,
        sql: &str,
        parameters: &[Value],
        run: impl FnOnce(&Statement) -> Result<()>,
    ) -> Result<()> {
        self.with_snapshot(|| connected(|| self.with_statement(sql, !parameters.is_empty(), run)))
    }

    /// Runs a statement without parameters or rows.
    fn run(&self, sql: &str) -> Result<()> {
        connected(|| {
            Statement::prepare(sql, false)?
                .execute(&[], null_mut())
                .map(drop)
        })
    }

    /// Runs `body` under a snapshot that shows what this call has written.
    fn with_snapshot<R>(&self, body: impl FnOnce() -> R) -> R {
        if !self.writes {
            return body();
        }
        // SAFETY: the copy is pushed and popped in a pair, or else an `ERROR` clears the stack.
        unsafe {
            pg_sys::CommandCounterIncrement();
            let pinned = Some(self.snapshot.get()).filter(|snapshot| !snapshot.is_null());
            pg_sys::PushCopiedSnapshot(pinned.unwrap_or_else(|| pg_sys::GetTransactionSnapshot()));
            pg_sys::UpdateActiveSnapshotCommandId();
            let result = body();
            pg_sys::PopActiveSnapshot();
            result
        }
    }

    /// Lends the shape of a table's first columns, inside [`connected`].
    fn with_shape<R>(
        &self,
        table: &Name,
        width: usize,
        body: impl FnOnce(pg_sys::TupleDesc) -> Result<R>,
    ) -> Result<R> {
        self.with_statement(&format!("SELECT * FROM {table}"), false, |select| {
            // SAFETY: the statement's shape is valid, and has the columns that are copied.
            body(unsafe {
                if ((*select.shape()).natts as usize) < width {
                    return Err(Error::new(
                        ErrorKind::Corrupt,
                        format!("{table} has lost a column"),
                    ));
                }
                nodes::first_columns(select.shape(), width)
            })
        })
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
        let execute = |shape| {
            // SAFETY: the store and the relation that names it last as long as the connection.
            let store = unsafe {
                let store = pg_sys::tuplestore_begin_heap(false, false, pg_sys::work_mem);
                let relation = pg_sys::palloc0(size_of::<pg_sys::EphemeralNamedRelationData>());
                let relation = &mut *relation.cast::<pg_sys::EphemeralNamedRelationData>();
                relation.md.name = c"_wr_batch".as_ptr().cast_mut();
                relation.md.tupdesc = shape;
                relation.md.enrtype = pg_sys::EphemeralNameRelationType::ENR_NAMED_TUPLESTORE;
                relation.reldata = store.cast();
                pg_sys::SPI_register_relation(relation);
                let mut rows = RowSet::into_store(store, shape)?;
                values.chunks(width).try_for_each(|row| rows.put(row))?;
                store
            };
            let written = self.with_statement(sql, false, |statement| {
                statement.execute(&[], self.snapshot.get())
            });
            // SAFETY: the statement that read the store has ended.
            unsafe { pg_sys::tuplestore_end(store) };
            written
        };
        connected(|| self.with_shape(table, width, execute))
    }
}

impl Host for Postgres {
    fn now(&self) -> i64 {
        // SAFETY: both only read a clock.
        let now = unsafe {
            match self.writes {
                true => pg_sys::GetCurrentTimestamp(),
                false => pg_sys::GetCurrentStatementStartTimestamp(),
            }
        };
        now + EPOCH_MICROS
    }

    fn warn(&self, warning: &Error) {
        error::warn(warning);
    }

    fn poll(&self) -> Result<()> {
        pgrx::check_for_interrupts!();
        Ok(())
    }

    fn temporary_file(&self) -> Result<File> {
        let mut path = [0; pg_sys::MAXPGPATH as usize];
        // SAFETY: it writes a C string that fits `MAXPGPATH`.
        let path = unsafe {
            pg_sys::PrepareTempTablespaces();
            let tablespace =
                Some(pg_sys::GetNextTempTableSpace()).filter(|oid| *oid != Oid::INVALID);
            pg_sys::TempTablespacePath(
                path.as_mut_ptr(),
                tablespace.unwrap_or(pg_sys::MyDatabaseTableSpace),
            );
            OsStr::from_bytes(CStr::from_ptr(path.as_ptr()).to_bytes())
        };
        std::fs::create_dir_all(path)?;
        Ok(tempfile::tempfile_in(path)?)
    }

    fn foreign_reader(&self) -> Option<ForeignReader> {
        Some(foreign::read)
    }

    fn describe(&self, sql: &str) -> Result<Vec<Column>> {
        let describe = || {
            connected(|| {
                let statement = Statement::prepare(sql, false)?;
                // SAFETY: the shape is valid, and this view of it releases nothing.
                let shape = unsafe { PgTupleDesc::from_pg_unchecked(statement.shape()) };
                shape.iter().map(dialect::column).collect()
            })
        };
        // The core adds the path in the config and raises the error again, which cleans up.
        error::catch(describe)
    }

    fn query(&self, sql: &str, parameters: &[Value], sink: RowSink) -> Result<()> {
        let scanner = &mut |row: &mut Vec<Value>| sink(row);
        self.read(sql, parameters, |query| query.query(parameters, scanner))
    }

    fn scan(
        &self,
        columns: &[String],
        from: &str,
        parameters: &[Value],
        scanner: &mut dyn Scanner,
    ) -> Result<()> {
        let sql = format!("SELECT {} FROM {from}", sql::list(columns));
        self.read(&sql, parameters, |query| query.scan(parameters, scanner))
    }

    fn execute(&self, sql: &str, parameters: &[Value]) -> Result<Written> {
        let execute = |statement: &Statement| statement.execute(parameters, self.snapshot.get());
        connected(|| self.with_statement(sql, !parameters.is_empty(), execute))
    }

    fn append(&self, table: &Name, width: usize, values: &[Value]) -> Result<()> {
        let insert = format!("INSERT INTO {table} SELECT * FROM _wr_batch");
        self.over_batch(&insert, table, width, values).map(drop)
    }

    fn delete_each(
        &self,
        table: &Name,
        width: usize,
        values: &[Value],
        condition: &str,
        returning: &str,
    ) -> Result<Vec<Vec<Value>>> {
        let given = sql::list((0..width).map(|index| self.given(index)));
        let delete = format!(
            "DELETE FROM {table} USING _wr_batch AS _wr_given({given}) \
             WHERE {condition} RETURNING {returning}"
        );
        Ok(self.over_batch(&delete, table, width, values)?.rows)
    }

    fn as_stored(&self, table: &Name, width: usize, values: &mut [Value]) -> Result<()> {
        // SAFETY: the shape is valid, and each datum is read by the codec that made it.
        let convert = |shape| unsafe {
            for (codec, value) in Codec::of_columns(shape)?.iter().cycle().zip(values) {
                *value = codec.value(codec.datum(value)?)?;
            }
            Ok(())
        };
        connected(|| self.with_shape(table, width, convert))
    }

    /// An error ends the transaction, or the caller's subtransaction.
    fn atomically(&self, body: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        body()
    }
}
