//! The support functions of every aggregate, `wr_cycle_<name>`, and the functions on states.

mod cycle;
mod inputs;
mod state;
mod support;
