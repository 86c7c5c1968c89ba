//! A field's result as its column holds it.

use crate::base::Class;
use crate::base::exact;
use crate::config::Field;
use crate::{Error, Result, Value};

pub struct Output {
    /// The field's place in the config, and in a window's values.
    pub index: usize,
    pub name: String,
    pub function: &'static str,
    pub is_integer: bool,
    is_float: bool,
    pub is_state: bool,
    is_grouped: bool,
    pub has_events: bool,
}

impl Output {
    pub(super) fn new(index: usize, field: &Field, class: Class, has_events: bool) -> Self {
        Self {
            index,
            name: field.to_field.clone(),
            function: field.function_name,
            is_integer: field.is_integer == Some(true),
            is_float: class == Class::Float || field.is_integer == Some(false),
            is_state: field.state,
            is_grouped: field.group_by.is_some(),
            has_events,
        }
    }

    pub fn is_grouped(&self) -> bool {
        self.is_grouped
    }

    /// Puts the field's name before an error.
    pub fn locate(&self, error: Error) -> Error {
        error.within(format!("field {}", Value::from(&*self.name).quoted()))
    }

    /// A warning with the field's name before it.
    pub fn warning(&self, text: &str) -> String {
        self.locate(Error::invalid(text)).message().to_owned()
    }

    /// A number in the field's type.
    #[inline(always)]
    pub fn typed(&self, value: Value) -> Result<Value> {
        match value {
            Value::Float(_) if !self.is_integer => Ok(value),
            _ => self.converted(value),
        }
    }

    fn converted(&self, value: Value) -> Result<Value> {
        match value {
            _ if value.is_number() && self.is_float => Ok(value.as_float().into()),
            _ if value.is_number() && self.is_integer => exact::nearest_integer(value),
            Value::Array(elements) if self.is_integer || self.is_float => {
                let elements = elements.into_iter().map(|element| self.typed(element));
                elements.collect::<Result<_>>().map(Value::Array)
            }
            _ => Ok(value),
        }
    }
}
