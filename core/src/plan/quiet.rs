//! Whether a plan's rows can take the quick way, and where their values then lie.

use super::{Plan, Reading, Row, Work};
use crate::Value;
use crate::aggregate::Scalar;
use crate::config::Window;

/// A quiet row is its `numbers`, and then its time.
pub struct QuietPlan {
    pub time: usize,
    pub flag: Option<usize>,
    /// The fields' inputs, and whether each must be a float.
    pub numbers: Vec<(usize, bool)>,
    /// For each aggregate, the places of its arguments in a quiet row.
    pub arguments: Vec<Vec<usize>>,
}

impl QuietPlan {
    /// A plan qualifies if its windows are cycles or on the grid, its fields are built-in aggregates
    /// of numbers over all rows, and it reads nothing else.
    pub(super) fn of(plan: &Plan) -> Option<Self> {
        let mut numbers: Vec<_> = plan.values.clone();
        numbers.sort_unstable();
        numbers.dedup();
        let is_read = |cell| {
            [plan.time, plan.flag].contains(&Some(cell))
                || plan.partition.contains(&cell)
                || numbers.contains(&cell)
        };
        let is_plain = matches!(
            plan.config.window,
            Window::Boundary { .. } | Window::Time { .. }
        ) && (plan.order.is_empty()
            && plan.requirements.is_empty()
            && plan.measures.is_empty())
            && (0..plan.cells.len()).all(is_read)
            && (plan.aggregates.iter())
                .all(|field| matches!(field.work, Work::Builtin(_)) && field.selection.takes_all());
        // What is no input is the key of first or last.
        let place = |cell: &usize| numbers.binary_search(cell).unwrap_or(numbers.len());
        let arguments = plan
            .aggregates
            .iter()
            .map(|field| field.arguments.iter().map(place).collect());
        let kind = |cell: &usize| match plan.cells[*cell].reading {
            reading @ (Reading::Float | Reading::Number) => {
                Some((*cell, reading == Reading::Float))
            }
            _ => None,
        };
        let is_stored_so = |cell: &usize| {
            plan.input_of(*cell)
                .is_some_and(|input| input.stored != crate::host::Class::Text)
        };
        (is_plain && numbers.iter().all(is_stored_so)).then_some(Self {
            time: plan.time?,
            flag: plan.flag,
            arguments: arguments.collect(),
            numbers: numbers.iter().map(kind).collect::<Option<_>>()?,
        })
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.numbers.len() + 1
    }
}

impl Plan {
    /// A quiet row as an ordinary one, with all that the engine reads of it.
    pub(crate) fn row_from_quiet(&self, scalars: &[Scalar], time: i64) -> Row {
        let mut cells = vec![Value::Null; self.width()];
        for ((cell, _), scalar) in self
            .quiet
            .iter()
            .flat_map(|quiet| &quiet.numbers)
            .zip(scalars)
        {
            cells[*cell] = (*scalar).into();
        }
        cells[self.cells.len()] = Value::Instant(time);
        Row {
            cells,
            time,
            ..Row::default()
        }
    }
}
