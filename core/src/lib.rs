//! All of Windrow's logic, with no database in it.
//!
//! Data goes one way: an engine's row becomes [`Value`]s, those go into an
//! [`Accumulator`](aggregate::Accumulator), and its result goes back as a [`Value`].

#![forbid(unsafe_code)]

pub mod aggregate;
pub mod codec;
pub mod cut;
mod error;
#[doc(hidden)]
pub mod exact;
pub mod imported;
pub mod time;
mod value;

pub use error::{Error, ErrorKind, Result};
pub use value::{Foreign, ForeignType, Spelled, Value};

/// The release, as `wr_version()` gives it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
