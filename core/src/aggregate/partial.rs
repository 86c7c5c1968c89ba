//! A partial aggregate of a function that is chosen at run time.

use std::any::Any;
use std::fmt::Debug;

use super::{Function, Inputs, Row, Settings};
use crate::base::codec::{Reader, Writer};
use crate::{Error, Result, Value};

/// A partial aggregate of any function. [`Function::start`] makes one, and a `Box` of it can be
/// cloned. [`Tally`](super::Tally) is the only implementation.
pub trait Partial: Any + Debug + sealed::Sealed {
    /// The function.
    fn function(&self) -> &'static Function;

    /// The settings, defaults filled in.
    fn settings(&self) -> Settings;

    /// How many rows were taken.
    fn count(&self) -> u64;

    /// Forgets all rows.
    fn reset(&mut self);

    /// Adds a row, unless the function skips it.
    ///
    /// # Errors
    /// If the function cannot take a value. The partial is then unchanged.
    fn add(&mut self, row: Row) -> Result<()>;

    /// Adds each row of a batch, unless the function skips it.
    ///
    /// # Errors
    /// If the function cannot take a value. The partial is then of no further use.
    fn add_batch(&mut self, inputs: &Inputs) -> Result<()>;

    /// Takes away a row that was added.
    ///
    /// # Errors
    /// If the function's [`Removal`](super::Removal) does not allow it.
    fn remove(&mut self, row: Row) -> Result<()>;

    /// Adds the rows of a partial that come after this one's.
    ///
    /// # Errors
    /// If the two differ in function or settings.
    fn merge(&mut self, later: &dyn Partial) -> Result<()>;

    /// Takes away the rows of another partial.
    ///
    /// # Errors
    /// As for `merge`, if the function cannot retract, or if the rows cannot be among this one's.
    /// The partial is then unchanged.
    fn retract(&mut self, part: &dyn Partial) -> Result<()>;

    /// The result.
    ///
    /// # Errors
    /// If it does not fit its type.
    fn value(&self) -> Result<Value>;

    /// The true result rounded to the nearest integer, ties to even.
    ///
    /// # Errors
    /// If it does not fit in 64 bits.
    fn integer(&self) -> Result<Value>;

    /// The result for another `q`, or `None` if the function is no quantile.
    fn quantile(&self, q: f64) -> Option<Result<Value>>;

    /// The state as [`Value::Bytes`]. For `merge` that is the merged state, or NULL for none.
    ///
    /// # Errors
    /// If it is too large, or holds a value of a type that only one engine knows.
    fn state(&self) -> Result<Value>;

    /// The partial figures by name. Means have `sum`, and deviations also `sum_of_squares`.
    fn figures(&self) -> Vec<(&'static str, Value)>;

    /// What the user should be told about the rows.
    fn warning(&self) -> Option<Error>;

    /// See [`super::Accumulator::is_hidden_by_null`].
    fn is_hidden_by_null(&self) -> bool;

    /// Writes all but the function.
    fn write(&self, writer: &mut Writer);

    /// Becomes what [`Partial::write`] wrote for the same function.
    ///
    /// # Errors
    /// If the bytes are damaged.
    fn restore(&mut self, reader: &mut Reader) -> Result<()>;
}

pub(super) mod sealed {
    use super::Partial;

    pub trait Sealed {
        fn boxed(&self) -> Box<dyn Partial>;
        /// Becomes a copy of `source`, if that is of the same function.
        fn copy_from(&mut self, source: &dyn Partial) -> bool;
    }
}

impl Clone for Box<dyn Partial> {
    fn clone(&self) -> Self {
        self.boxed()
    }

    fn clone_from(&mut self, source: &Self) {
        if !self.copy_from(&**source) {
            *self = source.boxed();
        }
    }
}
