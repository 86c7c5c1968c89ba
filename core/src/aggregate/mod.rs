//! Aggregates: the trait that each implements, and the list of them.
