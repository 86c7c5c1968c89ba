//! Seeded property tests of the aggregates.

mod arithmetic;
mod forgery;
mod inputs;
mod laws;
