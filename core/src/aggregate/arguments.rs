//! The arguments of an aggregate in SQL: its row, its settings, and the rules for imported text.

use super::{Function, Role, Row, Settings};
use crate::base::exact;
use crate::base::imported::{self, DecimalMark};
use crate::base::time::{self, TimeReader};
use crate::{Error, Result, Value};

/// The arguments of one row, in buffers that serve the next row too.
#[derive(Clone, Debug)]
pub struct Arguments {
    function: &'static Function,
    values: [Value; Function::MOST_PARAMETERS],
    passed: usize,
    /// How many of those passed are no settings.
    width: usize,
    times: TimeReader,
}

impl Arguments {
    /// The buffers for a call that passes so many arguments.
    pub fn new(function: &'static Function, passed: usize) -> Self {
        let parameters = function.parameters[..passed].iter();
        Self {
            function,
            values: Default::default(),
            passed,
            width: parameters
                .filter(|parameter| !parameter.role.is_setting())
                .count(),
            times: TimeReader::default(),
        }
    }

    /// The function that is called.
    pub fn function(&self) -> &'static Function {
        self.function
    }

    /// How many arguments the call passes.
    #[inline]
    pub fn passed(&self) -> usize {
        self.passed
    }

    /// What an argument is for.
    #[inline]
    pub fn role(&self, index: usize) -> Role {
        self.function.parameters[index].role
    }

    /// The buffer of an argument.
    #[inline]
    pub fn value_mut(&mut self, index: usize) -> &mut Value {
        &mut self.values[index]
    }

    /// Sets an argument to what imported text means in its role.
    ///
    /// # Errors
    /// If the text cannot be read in that role.
    pub fn import(&mut self, index: usize, text: &str) -> Result<()> {
        let role = self.role(index);
        self.values[index] = match role {
            _ if text.is_empty() => Value::Null,
            Role::Presence => Value::Bool(true),
            Role::Number | Role::Fraction | Role::Setting(_) => {
                imported::number(text, DecimalMark::Point)?
            }
            Role::Coordinate => self.times.read_coordinate_text(text)?,
            Role::Stored | Role::StoredOrdered => imported::spelled(text),
            Role::Ordered | Role::Key => match self.ordered(text, role)? {
                Some(value) => value,
                None => {
                    self.values[index].set_text(text);
                    return Ok(());
                }
            },
            Role::Array if imported::present(text).is_none() => Value::Null,
            Role::Array | Role::State | Role::IncludeNulls => text.into(),
        };
        Ok(())
    }

    /// What text spells, or `None` if it orders as text.
    fn ordered(&self, text: &str, role: Role) -> Result<Option<Value>> {
        let Some(text) = imported::present(text) else {
            return Ok(Some(Value::Null));
        };
        // Most keys are times with a colon here, which spares them the attempt.
        if text.as_bytes().get(13) != Some(&b':')
            && let Some(number) = imported::spelled_number(text, DecimalMark::Point)
        {
            return Ok(Some(number));
        }
        if role == Role::Key && text.starts_with(|first: char| first.is_ascii_digit()) {
            match self.times.read_text(text) {
                Ok(time) => return Ok(time.map(|time| Value::Instant(time.instant))),
                // As text, such dates would be in the wrong order.
                Err(error) if time::is_year_last_date(text) => return Err(error),
                Err(_) => {}
            }
        }
        match imported::is_number_with_comma(text) {
            true => Err(imported::not_a_number(text, DecimalMark::Point)),
            false => Ok(None),
        }
    }

    /// The settings that this row passes.
    ///
    /// # Errors
    /// If one is out of its range.
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        for index in self.width..self.passed {
            match (self.role(index).number_setting(), &self.values[index]) {
                (Some(setting), Value::Null) => return Err(setting.refusal(&Value::Null)),
                (Some(setting), value) => {
                    settings = settings.with(setting, exact::float(value)?)?
                }
                (None, value) => {
                    let flag = imported::flag(value).map_err(|error| error.within("include_nulls"));
                    settings.include_nulls = Some(flag?);
                }
            }
        }
        Ok(settings)
    }

    /// Checks that this row passes the settings of the earlier ones.
    ///
    /// # Errors
    /// If it does not.
    #[inline]
    pub fn check_settings(&self, earlier: impl FnOnce() -> Settings) -> Result<()> {
        match self.width == self.passed {
            true => Ok(()),
            false => self.check_each_setting(&earlier()),
        }
    }

    #[inline]
    fn check_each_setting(&self, earlier: &Settings) -> Result<()> {
        for index in self.width..self.passed {
            let value = &self.values[index];
            let is_same = match self.role(index).number_setting() {
                Some(setting) => value.as_float() == earlier.get(setting),
                None => imported::flag(value).ok() == earlier.include_nulls,
            };
            if !is_same {
                return self.refuse_change(index, earlier);
            }
        }
        Ok(())
    }

    #[cold]
    fn refuse_change(&self, index: usize, earlier: &Settings) -> Result<()> {
        let (name, passed) = (self.function.parameters[index].name, self.settings()?);
        let message =
            format!("{name} must be the same on every row, but there is {earlier} and {passed}");
        Err(Error::invalid(message).with_hint("Pass a constant."))
    }

    /// Lends the arguments that are no settings.
    #[inline]
    pub fn with_row<R>(&self, body: impl FnOnce(Row) -> R) -> R {
        body(&self.values.each_ref()[..self.width])
    }
}
