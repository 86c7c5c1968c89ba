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
mod inputs;
mod list;
mod partial;
mod settings;
pub mod state;
mod summary;
mod tally;
mod two_stacks;

pub use accumulator::{Accumulator, Row};
#[doc(hidden)]
pub use arguments::Arguments;
#[doc(hidden)]
pub use cycle::RunningCycle;
#[doc(hidden)]
pub use frame::{Frame, Rows};
pub use function::{Function, Parameter, Removal, Returns, Role};
pub use inputs::Inputs;
#[doc(hidden)]
pub use list::{DOWNSAMPLE, Visitor};
pub use list::{FUNCTIONS, MERGE, register};
pub use partial::Partial;
pub use settings::{Setting, Settings};
pub(crate) use summary::Summary;
pub use tally::Tally;
pub(crate) use two_stacks::{TOTALS_APART, Totals, TwoStacks};

pub use crate::base::vector::Values;
