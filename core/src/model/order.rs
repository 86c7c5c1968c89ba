//! The order of a relation's columns, where those that came later had to go last.

use serde::{Deserialize, Serialize};

use crate::base::Column;

/// For each column of a relation, the place of the output that it holds. Empty if each holds its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Order(Vec<usize>);

impl Order {
    /// That of the outputs.
    pub const NATURAL: Self = Self(Vec::new());

    /// The `outputs` that are among the `present` columns stay in that order, and the others follow.
    pub fn keeping(present: &[Column], outputs: &[Column]) -> Self {
        let mut places: Vec<_> = (0..outputs.len()).collect();
        let was = |at: &usize| present.iter().position(|old| *old == outputs[*at]);
        places.sort_by_key(|at| was(at).unwrap_or(usize::MAX));
        Self(if places.is_sorted() {
            Vec::new()
        } else {
            places
        })
    }

    /// Whether the columns are in the outputs' order.
    pub fn is_natural(&self) -> bool {
        self.0.is_empty()
    }

    /// The column that holds an output.
    pub fn place_of(&self, output: usize) -> usize {
        self.0.iter().position(|at| *at == output).unwrap_or(output)
    }

    /// One item for each output, in the order of the columns.
    pub fn arrange<T: Clone>(&self, items: Vec<T>) -> Vec<T> {
        match self.is_natural() {
            true => items,
            false => (self.0.iter())
                .filter_map(|at| items.get(*at).cloned())
                .collect(),
        }
    }

    /// Undoes [`Order::arrange`].
    pub fn restore<T: Clone>(&self, items: Vec<T>) -> Vec<T> {
        let item = |output| items.get(self.place_of(output)).cloned();
        match self.is_natural() {
            true => items,
            false => (0..items.len()).filter_map(item).collect(),
        }
    }
}
