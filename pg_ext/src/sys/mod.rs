//! PostgreSQL's C interfaces as safe types. This is the only folder that may use `unsafe`.
//!
//! Raw pointers and datums do not leave it. A datum travels with the codec of its type, and what
//! PostgreSQL owns is lent for a lifetime or to a closure. pgrx turns an `ERROR` into a panic, which
//! [`error::guard`] raises again; the abort that follows releases what was held.
//!
//! Three things are taken on trust:
//!
//! - Only the backend's own thread calls in, during a call from PostgreSQL or in a worker's main function.
//! - Only the install script declares the library's functions, so the `internal` state that one of
//!   them gets from an aggregate is a [`group::Group`].
//! - The core leaves the bytes of a foreign value as they are, and compares only those of one type.

pub mod backend;
pub mod board;
pub mod call;
pub mod catalog;
pub mod databases;
pub mod datum;
pub mod error;
pub mod group;
pub mod guc;
mod memory;
pub mod nodes;
pub mod pages;
pub mod parallel;
pub mod parallel_plan;
pub mod planner;
pub mod relation;
mod repeat;
pub mod roles;
pub mod row_set;
pub mod scan;
pub mod snapshot;
pub mod spi;
pub mod subtransaction;
pub mod text;
pub mod transaction;
pub mod trigger;
pub mod window;
pub mod worker;
