//! Windrow for PostgreSQL: datums in and out of the core.

#![deny(unsafe_code)]

mod aggregate;
mod cut;
mod describe;
#[allow(unsafe_code)]
mod host;
mod pushdown;
mod settings;
mod streams;
#[allow(unsafe_code)]
mod sys;
mod time;
#[allow(unsafe_code)]
mod trigger;
mod views;

use sys::datum::foreign;
use sys::{call, datum, error, memory, nodes, row_set, text};

pgrx::pg_module_magic!();

/// PostgreSQL calls this when it loads the library.
#[pgrx::pg_guard]
pub extern "C-unwind" fn _PG_init() {
    settings::define();
}
