//! Windrow for PostgreSQL: datums in and out of the core.

pub mod call;
pub mod datum;
pub mod error;
pub mod foreign;
pub mod memory;
pub mod text;

pgrx::pg_module_magic!();
