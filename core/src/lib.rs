//! All of Windrow's logic, with no database in it.
//!
//! Data goes one way: an engine's row becomes [`Value`]s, those go into an
//! [`Accumulator`](aggregate::Accumulator), and its result goes back as a [`Value`].

#![forbid(unsafe_code)]

pub mod aggregate;
#[doc(hidden)]
pub mod base;
#[doc(hidden)]
pub mod batch;
#[doc(hidden)]
pub mod catalog;
#[doc(hidden)]
pub mod commands;
#[doc(hidden)]
pub mod config;
pub mod cut;
#[doc(hidden)]
pub mod define;
mod engine;
#[doc(hidden)]
pub mod host;
mod lookup;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod scan;
#[doc(hidden)]
pub mod stream;
#[doc(hidden)]
pub mod view;

pub use base::error::{Error, ErrorKind, Result};
pub use base::value::{Foreign, ForeignType, Spelled, Value};
#[doc(inline)]
pub use base::{codec, imported, time};
#[doc(inline)]
pub use scan::standalone;

/// The release, as `wr_version()` gives it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
