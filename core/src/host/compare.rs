//! Windrow's own conditions, written so that no operator of a user's can stand in for the engine's.

use super::Host;
use crate::base::sql::Conditions;
use crate::{Result, Value};

/// When two values of a type are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sameness {
    /// The type has no order, so no index can find its values.
    Undefined,
    /// When they are written alike.
    BySpelling,
    /// Also in other spellings, as are `1 day` and `24 hours`.
    ByValue,
}

impl dyn Host + '_ {
    /// A comparison of two numbers, times, texts or byte strings.
    pub(crate) fn compare(&self, left: &str, sign: &str, right: impl std::fmt::Display) -> String {
        format!("{left} {} {right}", self.builtin(sign))
    }

    /// The condition that a column holds a value, or is NULL like it. The value becomes a parameter
    /// of `conditions`.
    pub(crate) fn holds(
        &self,
        column: &str,
        value: Value,
        conditions: &mut Conditions,
    ) -> Result<String> {
        if value.is_null() {
            return Ok(format!("{column} IS NULL"));
        }
        let equals = self.equality(&value)?;
        let parameter = conditions.parameter(column, value);
        Ok(format!("{column} {equals} {parameter}"))
    }
}
