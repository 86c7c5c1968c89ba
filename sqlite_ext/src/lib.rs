//! Windrow for SQLite: values in and out of the core.
