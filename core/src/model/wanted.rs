//! What a reader's conditions say of the rows that it wants.
//!
//! They only save work. Rows that fail them may still be given, and may then be wrong, so the engine
//! must test them too.

use super::{Plan, Slot};
use crate::Value;
use crate::base::Class;
use crate::base::time::{DAY, EARLIEST, LATEST};

/// An output column is one of these values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Equality {
    /// The column's place in the output.
    pub column: usize,
    /// The values.
    pub values: Vec<Value>,
}

/// An output column is at least a value, or at most.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    /// The column's place in the output.
    pub column: usize,
    /// Whether it is "at most".
    pub is_upper: bool,
    /// Text compares byte by byte.
    pub value: Value,
}

/// Conditions that all hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wanted {
    /// Those that name values.
    pub equalities: Vec<Equality>,
    /// Those that name a limit.
    pub bounds: Vec<Bound>,
}

impl Bound {
    /// A limit of the column's own kind, beyond which no value of this class meets the bound. For
    /// numbers it is a float.
    pub(crate) fn limit(&self, class: Class) -> Option<Value> {
        let outward = if self.is_upper { 1 } else { -1 };
        let clock = |has_zone: bool| {
            let (time, is_instant) = match self.value {
                Value::Instant(time) => (time, true),
                Value::Timestamp(time) => (time, false),
                Value::Date(days) => (i64::from(days).checked_mul(DAY)?, false),
                _ => return None,
            };
            // The engine compares these two in the session's zone.
            let slack = if is_instant == has_zone { 0 } else { DAY };
            (EARLIEST + DAY..LATEST - DAY)
                .contains(&time)
                .then(|| time + outward * slack)
        };
        match (class, &self.value) {
            (Class::Instant, _) => clock(true).map(Value::Instant),
            (Class::Timestamp, _) => clock(false).map(Value::Timestamp),
            (Class::Text, Value::Text(_)) => Some(self.value.clone()),
            (_, Value::Int(_) | Value::Float(_) | Value::Numeric(_)) if class.is_number() => {
                let number = self.value.as_float().filter(|x| x.abs() < 1e18)?;
                // A cast to `numeric` keeps 15 digits.
                let slack = number.abs() * 1e-13 + 1e-11;
                Some(Value::Float(number + outward as f64 * slack))
            }
            _ => None,
        }
    }
}

impl Plan {
    /// Whether a [`Bound`] on this column can save any work.
    pub fn takes_bounds(&self, column: usize) -> bool {
        matches!(self.slots.get(column), Some(Slot::Start | Slot::End))
            && !self.definition.lists_rejects
    }
}
