//! Background workers: starting and stopping one, and living as one.

use std::ffi::{CStr, c_char, c_int};
use std::panic::AssertUnwindSafe;
use std::ptr::null_mut;
use std::time::Duration;

use pgrx::PgTryBuilder;
use pgrx::pg_sys::panic::CaughtError;
#[cfg(not(feature = "pg18"))]
use pgrx::pg_sys::pqsignal;
#[cfg(feature = "pg18")]
use pgrx::pg_sys::pqsignal_be as pqsignal;
use pgrx::pg_sys::{self, Oid};
use windrow_core::{Error, ErrorKind, Result};

use super::backend;

unsafe extern "C-unwind" {
    // pgrx's bindings are wrappers, which cannot handle a signal.
    fn die(signal: c_int);
    fn SignalHandlerForConfigReload(signal: c_int);
}

/// Exports `fn(&Life, Oid)` under its own name, as a worker's main function.
#[macro_export]
macro_rules! export_worker {
    ($name:ident) => {
        #[allow(unsafe_code)]
        const _: () = {
            #[unsafe(export_name = stringify!($name))]
            unsafe extern "C-unwind" fn entry(database: pgrx::pg_sys::Datum) {
                // SAFETY: PostgreSQL calls this once in a new worker, and nothing here is dropped.
                unsafe { $crate::sys::worker::Life::run(database, $name) }
            }
        };
    };
}

/// A kind of worker.
pub struct Kind {
    /// What `pg_stat_activity` calls it.
    pub name: &'static CStr,
    /// A name given to [`export_worker`].
    pub function: &'static CStr,
    /// Whether the server starts it again after an error or a crash.
    pub restarts: bool,
}

/// A worker that this one has started.
pub struct Handle(*mut pg_sys::BackgroundWorkerHandle);

impl Kind {
    fn describe(&self, database: Oid) -> pg_sys::BackgroundWorker {
        fn text<const N: usize>(text: &CStr) -> [c_char; N] {
            std::array::from_fn(|at| text.to_bytes().get(at).map_or(0, |byte| *byte as c_char))
        }
        pg_sys::BackgroundWorker {
            bgw_name: text(self.name),
            bgw_type: text(self.name),
            bgw_flags: (pg_sys::BGWORKER_SHMEM_ACCESS
                | pg_sys::BGWORKER_BACKEND_DATABASE_CONNECTION) as c_int,
            bgw_start_time: pg_sys::BgWorkerStartTime::BgWorkerStart_RecoveryFinished,
            bgw_restart_time: if self.restarts {
                2
            } else {
                pg_sys::BGW_NEVER_RESTART
            },
            bgw_library_name: text(c"windrow"),
            bgw_function_name: text(self.function),
            bgw_main_arg: database.into(),
            ..Default::default()
        }
    }

    /// Has the server start one whenever it starts or is promoted, if the library is being preloaded.
    /// Says whether it is.
    pub fn register(&self) -> bool {
        // SAFETY: the description is complete, and is copied.
        unsafe {
            if pg_sys::process_shared_preload_libraries_in_progress && !pg_sys::IsBinaryUpgrade {
                pg_sys::RegisterBackgroundWorker(&mut self.describe(Oid::INVALID));
            }
            pg_sys::process_shared_preload_libraries_in_progress
        }
    }

    /// Starts one that is in no database, and says whether there was a slot for it.
    pub fn start(&self) -> bool {
        // SAFETY: the description is complete, and is copied. The handle is optional.
        unsafe {
            pg_sys::RegisterDynamicBackgroundWorker(&mut self.describe(Oid::INVALID), null_mut())
        }
    }
}

impl Handle {
    pub fn has_ended(&self) -> bool {
        // SAFETY: the handle is live.
        unsafe {
            pg_sys::GetBackgroundWorkerPid(self.0, &mut 0) == pg_sys::BgwHandleStatus::BGWH_STOPPED
        }
    }

    pub fn terminate(&self) {
        // SAFETY: the handle is live.
        unsafe { pg_sys::TerminateBackgroundWorker(self.0) }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: it was palloc'd, and is not used again.
        unsafe { pg_sys::pfree(self.0.cast()) }
    }
}

/// Shows that this process is a worker. Its methods are for use between transactions.
pub struct Life(());

impl Life {
    /// Connects as the bootstrap superuser, to a database or to none, and runs `main`.
    ///
    /// # Safety
    /// As for [`super::error::guard`], and this process is a new worker.
    pub unsafe fn run(database: pg_sys::Datum, main: fn(&Self, Oid)) {
        let database = Oid::from(database.value() as u32);
        // SAFETY: the caller's promise; both handlers are PostgreSQL's own.
        unsafe {
            super::error::guard(|| {
                pqsignal(pg_sys::SIGTERM as c_int, Some(die));
                pqsignal(pg_sys::SIGHUP as c_int, Some(SignalHandlerForConfigReload));
                pg_sys::BackgroundWorkerUnblockSignals();
                pg_sys::BackgroundWorkerInitializeConnectionByOid(database, Oid::INVALID, 0);
                main(&Self(()), database);
                Ok(())
            });
        }
    }

    /// Sets a setting for good, whatever the database's owner has set.
    pub fn set(&self, name: &CStr, value: &CStr) {
        let (context, source) = (
            pg_sys::GucContext::PGC_SUSET,
            pg_sys::GucSource::PGC_S_OVERRIDE,
        );
        // SAFETY: both are C strings.
        unsafe { pg_sys::SetConfigOption(name.as_ptr(), value.as_ptr(), context, source) }
    }

    /// Starts a worker whose end wakes this one, unless no slot is free.
    pub fn start(&self, kind: &Kind, database: Oid) -> Option<Handle> {
        let (mut worker, mut handle) = (kind.describe(database), null_mut());
        worker.bgw_notify_pid = backend::process_id();
        // SAFETY: the description is complete, and the handle is made in a context that lasts.
        let is_started = unsafe {
            super::memory::within(pg_sys::TopMemoryContext, || {
                pg_sys::RegisterDynamicBackgroundWorker(&raw mut worker, &raw mut handle)
            })
        };
        is_started.then(|| Handle(handle))
    }

    /// Sleeps, for less long if woken, and ends the process if told to. Says whether the settings were reloaded.
    pub fn sleep(&self, longest: Duration) -> bool {
        let events = pg_sys::WL_LATCH_SET | pg_sys::WL_TIMEOUT | pg_sys::WL_EXIT_ON_PM_DEATH;
        // SAFETY: no transaction is running, and the latch is this process's own.
        unsafe {
            // Autovacuum goes by these figures.
            pg_sys::pgstat_report_stat(false);
            pg_sys::WaitLatch(
                pg_sys::MyLatch,
                events as c_int,
                longest.as_micros().div_ceil(1000) as _,
                pg_sys::PG_WAIT_EXTENSION,
            );
            pg_sys::ResetLatch(pg_sys::MyLatch);
            backend::check_for_interrupts();
            let reloads = (&raw const pg_sys::ConfigReloadPending).read_volatile() != 0;
            if reloads {
                (&raw mut pg_sys::ConfigReloadPending).write_volatile(0);
                pg_sys::ProcessConfigFile(pg_sys::GucContext::PGC_SIGHUP);
            }
            reloads
        }
    }

    /// Runs `body` in a transaction of its own, which any error rolls back. `pg_stat_activity` shows `activity`.
    pub fn transaction<R>(&self, activity: &CStr, body: impl FnOnce() -> Result<R>) -> Result<R> {
        // SAFETY: no transaction is running. This one is committed here, or else aborted below.
        let run = || unsafe {
            pg_sys::SetCurrentStatementStartTimestamp();
            pg_sys::StartTransactionCommand();
            pg_sys::pgstat_report_activity(pg_sys::BackendState::STATE_RUNNING, activity.as_ptr());
            pg_sys::PushActiveSnapshot(pg_sys::GetTransactionSnapshot());
            let result = body()?;
            pg_sys::PopActiveSnapshot();
            pg_sys::CommitTransactionCommand();
            Ok(result)
        };
        let outcome = PgTryBuilder::new(AssertUnwindSafe(run))
            .catch_others(|caught| {
                let (CaughtError::PostgresError(report)
                | CaughtError::ErrorReport(report)
                | CaughtError::RustPanic {
                    ereport: report, ..
                }) = &caught;
                Err(Error::new(
                    ErrorKind::Engine(report.sql_error_code() as i32),
                    report.message(),
                ))
            })
            .execute();
        // SAFETY: it ends a transaction in any state, or none.
        unsafe {
            pg_sys::AbortOutOfAnyTransaction();
            pg_sys::pgstat_report_activity(pg_sys::BackendState::STATE_IDLE, std::ptr::null());
        }
        outcome
    }
}
