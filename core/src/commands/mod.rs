//! The bodies of the SQL functions that work on a database.

pub mod annotations;
pub mod catalog;
pub mod chart;
pub mod draft;
pub mod read;
pub mod shards;
pub mod stream;
