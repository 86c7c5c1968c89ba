//! Seeded property tests of the aggregates.

mod arithmetic;
mod batches;
mod forgery;
mod inputs;
mod laws;
