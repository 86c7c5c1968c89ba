//! Windrow for PostgreSQL: datums in and out of the core.

pgrx::pg_module_magic!();
