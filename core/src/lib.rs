//! All of Windrow's logic, with no database in it.
//!
//! Data goes one way: an engine's row becomes [`Value`]s, those go into an
//! [`Accumulator`](aggregate::Accumulator), and its result goes back as a [`Value`].

#![forbid(unsafe_code)]

pub mod aggregate;
#[doc(hidden)]
pub mod annotations;
mod arguments;
#[doc(hidden)]
pub mod catalog;
#[doc(hidden)]
pub mod chart;
pub mod codec;
#[doc(hidden)]
pub mod config;
pub mod cut;
#[doc(hidden)]
pub mod define;
#[doc(hidden)]
pub mod draft;
mod engine;
mod error;
#[doc(hidden)]
pub mod exact;
#[doc(hidden)]
pub mod host;
pub mod imported;
#[doc(hidden)]
pub mod memory;
#[doc(hidden)]
pub mod plan;
#[doc(hidden)]
pub mod scan;
#[doc(hidden)]
pub mod sql;
#[doc(hidden)]
pub mod stream;
pub mod time;
mod value;
#[doc(hidden)]
pub mod view;

#[cfg(any(fuzzing, test))]
pub use engine::fuzzing;
pub use error::{Error, ErrorKind, Result};
pub use value::{Foreign, ForeignType, Spelled, Value};

/// The release, as `wr_version()` gives it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
