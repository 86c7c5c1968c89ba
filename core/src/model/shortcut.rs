//! SQL so plain that a scan selects its column and works it out itself, which is several times sooner.
//!
//! The helper view still has the SQL, and every other query runs it. So both must give the same value.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{BatchColumn, Plan, Reading, corrupt};
use crate::base::imported::DecimalMark;
use crate::base::sql::quote;
use crate::base::{Class, Decimal};
use crate::{Result, Value};

/// How an input follows from one column of the helper view.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shortcut {
    /// The column's name in the helper view.
    pub column: String,
    /// Without one, the input is the column's text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<Test>,
}

/// A comparison of a column with a number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Test {
    /// The number as it is written.
    pub bound: String,
    /// The result for a value below it, equal to it, and above it.
    pub results: [bool; 3],
}

/// A [`Test`], ready to run.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    /// The cell in whose place the scan has the column: its own, or another that selects it anyway.
    pub cell: usize,
    bound: Decimal,
    nearest: f64,
    results: [bool; 3],
    /// Whether the engine gives a boolean, rather than 0 or 1.
    pub gives_bool: bool,
}

impl Comparison {
    /// The result for a double, or for the one nearest to an integer or a [`Decimal`]. The bound has so
    /// few digits that rounding never carries these across it. NaN is above every number.
    #[inline(always)]
    pub fn holds_for(&self, x: f64) -> bool {
        self.results[2 - usize::from(x < self.nearest) - usize::from(x <= self.nearest)]
    }

    /// What SQL gives for any stored value. It sees NULL for what is no number.
    fn of(&self, mut value: Value, decimal: DecimalMark) -> Value {
        let is_read = Reading::Number.apply(&mut value, decimal).is_ok();
        let holds = match value {
            _ if !is_read => None,
            Value::Numeric(_) => Some(match value.order(&self.bound.into()) {
                Ordering::Less => self.results[0],
                Ordering::Equal => self.results[1],
                Ordering::Greater => self.results[2],
            }),
            _ => value.as_float().map(|x| self.holds_for(x)),
        };
        holds.map_or(Value::Null, |holds| match self.gives_bool {
            true => Value::Bool(holds),
            false => Value::Int(holds.into()),
        })
    }
}

impl Plan {
    /// Has the scan select the column in the place of each cell that has a shortcut.
    pub(super) fn wire_shortcuts(&mut self) -> Result<()> {
        for place in 0..self.batch_columns.len() {
            let BatchColumn { cell, reading, .. } = self.batch_columns[place];
            let Some(input) = self.input_of(cell) else {
                continue;
            };
            let Some(Shortcut { column, test }) = &input.shortcut else {
                continue;
            };
            let comparison = match (test, reading) {
                // This reading makes NULL of empty text, as the SQL does.
                (None, Reading::Stored) => None,
                (Some(test), Reading::Condition) => {
                    let bound = Decimal::parse(test.bound.as_bytes(), DecimalMark::Point)
                        .ok_or_else(|| corrupt("a bound that is no number"))?;
                    let gives_bool = input.column.class == Class::Bool;
                    // SQLite takes long to pass a column twice, and PostgreSQL to pass a constant.
                    let other = (0..self.cells.len()).find(|other| {
                        !gives_bool
                            && (self.input_of(*other)).is_some_and(|x| x.selected == *column)
                    });
                    Some(Comparison {
                        cell: other.unwrap_or(cell),
                        bound,
                        nearest: bound.to_f64(),
                        results: test.results,
                        gives_bool,
                    })
                }
                _ => continue,
            };
            let selected = match comparison.is_some_and(|comparison| comparison.cell != cell) {
                true => "NULL".into(),
                false => quote(column),
            };
            self.probes.select[cell] = selected;
            self.batch_columns[place].comparison = comparison;
        }
        Ok(())
    }

    /// Works out the comparisons in a row of a scan, before its cells are read.
    #[inline]
    pub(crate) fn compare(&self, cells: &mut [Value]) {
        for column in &self.batch_columns {
            if let Some(comparison) = &column.comparison {
                cells[column.cell] =
                    comparison.of(cells[comparison.cell].clone(), self.config.decimal);
            }
        }
    }
}
