//! Runs SQL that is stored in a view on a batch of our own values. A view takes no parameters, so it asks for
//! them through `_wr_argument`.

use std::cell::{Cell, RefCell};

use super::Reads;
use crate::base::codec::ForeignReader;
use crate::base::sql::Name;
use crate::engine::{Environment, NextArguments};
use crate::{Result, Value};

/// The arguments from here on are NULL. SQL asks for one to mark how far it has got, since PostgreSQL
/// can run nothing after an error to find that out.
pub const MARKS: usize = 1_000_000;

thread_local! {
    static MARK: Cell<Option<usize>> = const { Cell::new(None) };
    static ARGUMENTS: RefCell<Vec<Value>> = RefCell::default();
}

/// Lends what `_wr_argument` gives.
#[inline]
pub fn with_argument<T>(index: usize, body: impl FnOnce(&Value) -> T) -> T {
    if let Some(mark) = index.checked_sub(MARKS) {
        MARK.set(Some(mark));
    }
    ARGUMENTS.with_borrow(|arguments| body(arguments.get(index).unwrap_or(const { &Value::Null })))
}

/// The latest mark that SQL has asked for.
pub(super) fn take_mark() -> Option<usize> {
    MARK.take()
}

/// Makes these the arguments, until the result is dropped.
pub(super) fn lend_arguments(arguments: Vec<Value>) -> impl Drop {
    Outer(ARGUMENTS.replace(arguments))
}

#[inline]
pub(super) fn swap_arguments(row: &mut Vec<Value>) {
    ARGUMENTS.with_borrow_mut(|arguments| std::mem::swap(arguments, row));
}

/// Puts the outer arguments back, also when an engine's error unwinds.
struct Outer(Vec<Value>);

impl Drop for Outer {
    fn drop(&mut self) {
        ARGUMENTS.set(std::mem::take(&mut self.0));
    }
}

impl Environment for &dyn Reads {
    fn poll(&self) -> Result<()> {
        (**self).poll()
    }

    fn foreign_reader(&self) -> Option<ForeignReader> {
        (**self).foreign_reader()
    }

    /// The view is made of [`Dialect::argument`](super::Dialect::argument)s, and has one row.
    fn evaluate(&self, view: &Name, next: NextArguments) -> Result<()> {
        let mut arguments = Vec::new();
        if !next(&mut Vec::new(), &mut arguments) {
            return Ok(());
        }
        let _outer = lend_arguments(arguments);
        self.repeat(&format!("SELECT * FROM {view}"), &mut |row| {
            row.iter().try_for_each(Value::check_encoding)?;
            Ok(ARGUMENTS.with_borrow_mut(|arguments| next(row, arguments)))
        })
    }
}

impl dyn Reads + '_ {
    /// What a helper view gives for each of a batch of rows.
    pub(crate) fn evaluate_rows<'r>(
        &self,
        view: &Name,
        rows: impl IntoIterator<Item = &'r [Value]>,
    ) -> Result<Vec<Vec<Value>>> {
        let (mut rows, mut results) = (rows.into_iter(), Vec::new());
        Environment::evaluate(&self, view, &mut |row, arguments| {
            if !row.is_empty() {
                results.push(std::mem::take(row));
            }
            rows.next().map(|next| next.clone_into(arguments)).is_some()
        })?;
        Ok(results)
    }
}
