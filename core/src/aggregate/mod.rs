//! Aggregates: the trait that each implements, the list of them, and all the forms that follow.
//!
//! An [`Accumulator`] knows one function's arithmetic. Everything else is written once for all of
//! them: counting rows and the dynamic [`Partial`], states as bytes, moving frames, running cycles
//! and SQL's arguments.

mod accumulator;
mod arguments;
mod cycle;
mod frame;
mod function;
mod functions;
mod list;
mod partial;
mod shelf;
pub mod state;
mod summary;
mod tally;

pub use accumulator::{Accumulator, Row, Settings};
#[doc(hidden)]
pub use arguments::Arguments;
#[doc(hidden)]
pub use cycle::RunningCycle;
#[doc(hidden)]
pub use frame::{Frame, Rows};
pub use function::{Function, Parameter, Removal, Returns, Role};
#[doc(hidden)]
pub use list::Visitor;
pub use list::{FUNCTIONS, MERGE};
pub use partial::Partial;
#[doc(hidden)]
pub use summary::{Number, Summary};
pub use tally::Tally;
