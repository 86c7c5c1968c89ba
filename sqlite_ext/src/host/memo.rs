//! What a call has read of the schema. A refresh asks the same things many times.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use windrow_core::base::Column;
use windrow_core::{Result, Value};

use super::listing::Listing;

/// The answers by their SQL, until a statement runs that may change the schema.
#[derive(Default)]
pub struct Memo {
    pub rows: Answers<Vec<Vec<Value>>>,
    /// By the database's name.
    pub listings: Answers<Rc<Listing>>,
    /// How many names have been asked for.
    pub searches: Cell<usize>,
    pub columns: Answers<Vec<Column>>,
    /// The statement that repeats a query, if it can have one.
    pub loops: Answers<Option<String>>,
}

impl Memo {
    pub fn clear(&self) {
        self.rows.0.borrow_mut().clear();
        self.listings.0.borrow_mut().clear();
        self.searches.set(0);
        self.columns.0.borrow_mut().clear();
        self.loops.0.borrow_mut().clear();
    }
}

#[derive(Default)]
pub struct Answers<T>(RefCell<HashMap<String, T>>);

impl<T: Clone> Answers<T> {
    pub fn known(&self, question: &str) -> Option<T> {
        self.0.borrow().get(question).cloned()
    }

    pub fn get(&self, question: String, ask: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(answer) = self.known(&question) {
            return Ok(answer);
        }
        let answer = ask()?;
        self.0.borrow_mut().insert(question, answer.clone());
        Ok(answer)
    }
}
