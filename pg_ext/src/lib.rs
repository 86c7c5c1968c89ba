//! Windrow for PostgreSQL: datums in and out of the core.

#![deny(unsafe_code)]

mod aggregate;
mod cut;
mod describe;
mod host;
mod pushdown;
mod scheduler;
mod settings;
mod shards;
mod streams;
#[allow(unsafe_code)]
mod sys;
mod time;
mod trigger;
mod views;

pgrx::pg_module_magic!();

/// PostgreSQL calls this when it loads the library.
#[pgrx::pg_guard]
pub extern "C-unwind" fn _PG_init() {
    settings::define();
    scheduler::register();
}
