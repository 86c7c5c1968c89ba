//! Runs SQL that is stored in a view on given values. A view takes no parameters, so it asks for
//! them through `_wr_argument`.

use std::cell::RefCell;

use super::Host;
use crate::base::codec::ForeignReader;
use crate::base::sql::Name;
use crate::engine::{Environment, NextArguments};
use crate::{Result, Value};

thread_local! {
    static ARGUMENTS: RefCell<Vec<Value>> = RefCell::default();
}

/// What `_wr_argument` gives.
pub fn argument(index: usize) -> Value {
    ARGUMENTS.with_borrow(|arguments| arguments.get(index).cloned().unwrap_or_default())
}

/// Puts the outer arguments back, also when an engine's error unwinds.
struct Outer(Vec<Value>);

impl Drop for Outer {
    fn drop(&mut self) {
        ARGUMENTS.set(std::mem::take(&mut self.0));
    }
}

impl Environment for &dyn Host {
    fn poll(&self) -> Result<()> {
        (**self).poll()
    }

    fn foreign_reader(&self) -> Option<ForeignReader> {
        (**self).foreign_reader()
    }

    fn evaluate(&self, view: &Name, next: NextArguments) -> Result<()> {
        let mut row = Vec::new();
        while next(&mut row) {
            row = (**self).evaluate(view, &row)?;
        }
        Ok(())
    }
}

impl dyn Host + '_ {
    /// The one row of a view that is made of [`Dialect::argument`](super::Dialect::argument)s.
    pub(crate) fn evaluate(&self, view: &Name, arguments: &[Value]) -> Result<Vec<Value>> {
        let _outer = Outer(ARGUMENTS.replace(arguments.to_vec()));
        let mut rows = self.rows(&format!("SELECT * FROM {view}"), &[])?;
        Ok(rows.pop().unwrap_or_default())
    }
}
