//! Values, errors, exact arithmetic, time and the codec. Nothing here knows of windows.

pub(crate) mod arguments;
pub mod codec;
mod column;
mod decimal;
pub(crate) mod error;
pub mod exact;
pub(crate) mod format;
pub mod imported;
pub mod memory;
pub mod missing;
pub mod ranges;
pub(crate) mod short;
pub(crate) mod spool;
pub mod sql;
pub mod time;
pub(crate) mod value;
pub mod vector;

pub use column::{Class, Column};
pub use decimal::Decimal;
