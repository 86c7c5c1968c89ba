//! Windrow for PostgreSQL: datums in and out of the core.

mod aggregate;
pub mod call;
mod cut;
pub mod datum;
mod describe;
pub mod error;
pub mod foreign;
pub mod host;
pub mod memory;
mod nodes;
mod pushdown;
pub mod row_set;
mod streams;
pub mod text;
mod time;
mod trigger;
pub mod views;
pub mod windowapi;
mod zone_rules;

pgrx::pg_module_magic!();

/// PostgreSQL calls this when it loads the library.
#[pgrx::pg_guard]
pub extern "C-unwind" fn _PG_init() {
    zone_rules::define_setting();
}
