//! How one value of a row is read, which follows from its type and from what it is used for.

use super::definition::Input;
use crate::base::imported::{self, DecimalMark};
use crate::base::time::{self, TimeReader};
use crate::base::{Class, Decimal};
use crate::config::Config;
use crate::{Error, ErrorKind, Result, Value};

/// What a config uses a term for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Time,
    /// A value that is counted or told apart from others.
    Key,
    /// A value that is returned, and ordered.
    Ordered,
    /// A value whose least or greatest is wanted.
    Extreme,
    /// A value that first and last go by.
    SortKey,
    /// A number or a time.
    Coordinate,
    Number,
    /// A number that is cut toward zero.
    Integer,
    Flag,
    Condition,
    /// A tag, or the value of whichever signal its row is a sample of.
    Sample,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// As it is, but empty text is NULL.
    Stored,
    /// As `Stored`, and text that spells a number orders as one.
    Spelled,
    /// As `Spelled`, and the spellings of NULL are NULL.
    Extreme,
    /// As `Extreme`, but as the number or the instant that it stands for.
    SortKey,
    /// A number, or a time as an instant.
    Coordinate,
    Number,
    Float,
    /// Cut toward zero.
    Truncated,
    /// A number that must be an integer already.
    Integer,
    Flag,
    Condition,
    /// Just as it is. Each signal reads its own samples.
    Raw,
    /// The number of a tag, which the reader of the row puts in its place.
    Tag,
}

impl Reading {
    pub(crate) fn of(input: &Input, role: Role) -> Self {
        match (role, input.column.class) {
            (Role::Time, _) => Self::Stored,
            (Role::Sample, _) => Self::Raw,
            (Role::Flag, _) => Self::Flag,
            (Role::Condition, _) => Self::Condition,
            (Role::Integer, _) => Self::Truncated,
            (_, Class::Float) => Self::Float,
            (Role::Number, _) | (_, Class::Int | Class::Numeric) => Self::Number,
            (Role::Coordinate, _) => Self::Coordinate,
            (Role::SortKey, _) if !input.verbatim => Self::SortKey,
            (Role::Ordered, Class::Text | Class::Any) if !input.verbatim => Self::Spelled,
            (Role::Extreme, Class::Text | Class::Any) if !input.verbatim => Self::Extreme,
            _ => Self::Stored,
        }
    }

    /// Reads a value in place.
    #[inline]
    pub fn apply(self, value: &mut Value, decimal: DecimalMark) -> Result<()> {
        match self.keeps(value) {
            true => Ok(()),
            false => self.convert(value, decimal),
        }
    }

    /// As [`Reading::apply`], with a config's zone and format for the readings that take times.
    #[inline]
    pub(crate) fn apply_in(self, config: &Config, value: &mut Value) -> Result<()> {
        match self {
            _ if self.keeps(value) => Ok(()),
            Self::SortKey | Self::Coordinate => self.convert_with(&config.times, value),
            _ => self.convert(value, config.decimal),
        }
    }

    fn convert_with(self, times: &TimeReader, value: &mut Value) -> Result<()> {
        value.check_encoding()?;
        match (times.read_coordinate(value), value.as_text()) {
            (Ok(coordinate), _) => *value = coordinate,
            (Err(error), _) if self == Self::Coordinate => return Err(error),
            // As text, these would be in the wrong order.
            (Err(error), Some(text))
                if time::is_year_last_date(text) || imported::is_number_with_comma(text) =>
            {
                return Err(error);
            }
            (Err(_), _) => {}
        }
        Ok(())
    }

    /// Whether a value is sure to be read as itself.
    #[inline(always)]
    pub(crate) fn keeps(self, value: &Value) -> bool {
        match (self, value) {
            (_, Value::Null)
            | (Self::Float | Self::Number, Value::Float(_))
            | (Self::Number | Self::Tag, Value::Int(_))
            | (Self::Raw, Value::Float(_) | Value::Int(_) | Value::Bool(_))
            | (Self::Flag | Self::Condition, Value::Bool(_) | Value::Int(0 | 1))
            | (Self::Stored | Self::SortKey | Self::Coordinate, Value::Instant(_)) => true,
            (Self::Stored, Value::Text(text)) => !text.is_empty(),
            _ => false,
        }
    }

    /// Whether it can read every double, or every text, also after another such reading.
    #[inline(always)]
    pub(crate) fn takes_any(self, class: Class) -> bool {
        match self {
            Self::Stored | Self::Spelled | Self::Extreme | Self::Raw => true,
            Self::Float | Self::Number | Self::Condition => class == Class::Float,
            _ => false,
        }
    }

    /// Whether any `numeric` is read as itself.
    #[inline]
    pub(crate) fn keeps_numerics(self) -> bool {
        matches!(self, Self::Number | Self::Raw)
    }

    /// What text is read as, if that is a number and it is written plainly.
    #[inline(always)]
    pub(crate) fn plain_number(self, text: &[u8], mark: DecimalMark) -> Option<Value> {
        if !matches!(self, Self::Number | Self::Float) {
            return None;
        }
        let decimal = Decimal::parse(text, mark)?;
        Some(match self == Self::Number && decimal.scale() == 0 {
            true => Value::Int(decimal.digits()),
            false => Value::Float(decimal.to_f64()),
        })
    }

    fn convert(self, value: &mut Value, decimal: DecimalMark) -> Result<()> {
        value.check_encoding()?;
        *value = match (self, &*value) {
            (_, Value::Null) | (Self::Raw | Self::Tag, _) => return Ok(()),
            (_, Value::Text(text)) if text.is_empty() => Value::Null,
            (Self::SortKey | Self::Coordinate, _) => {
                let times = TimeReader::new(Default::default(), Default::default(), decimal);
                return self.convert_with(&times, value);
            }
            (Self::Spelled | Self::Extreme, Value::Text(text)) => match imported::present(text) {
                None if self == Self::Extreme => Value::Null,
                Some(bare) if imported::spelled_number(bare, DecimalMark::Point).is_some() => {
                    imported::spelled(text)
                }
                _ => return Ok(()),
            },
            (Self::Stored | Self::Spelled | Self::Extreme, _) => return Ok(()),
            (Self::Condition, number) if number.is_number() => {
                Value::Bool(number.as_float() != Some(0.0))
            }
            (Self::Flag | Self::Condition, _) => Value::Bool(imported::flag(value)?),
            (Self::Number, _) => number(value, decimal)?,
            (Self::Float, _) => number(value, decimal)?.as_float().into(),
            (Self::Truncated, _) => truncated(number(value, decimal)?)?,
            (Self::Integer, _) => integer(number(value, decimal)?)?,
        };
        Ok(())
    }
}

/// Whether a value that was read as a flag or condition is true.
#[inline]
pub fn is_set(value: &Value) -> bool {
    matches!(value, Value::Bool(true) | Value::Int(1))
}

fn number(value: &Value, decimal: DecimalMark) -> Result<Value> {
    match value {
        Value::Text(text) => imported::number(text, decimal),
        Value::Bool(flag) => Ok(Value::Int((*flag).into())),
        _ if value.is_number() => Ok(value.clone()),
        _ => {
            let message = format!("{} is not a number", value.quoted());
            Err(Error::new(ErrorKind::WrongType, message))
        }
    }
}

fn truncated(number: Value) -> Result<Value> {
    let whole = match &number {
        Value::Float(x) => num_traits::ToPrimitive::to_i64(x),
        Value::Numeric(digits) => (digits.split('.').next()).and_then(|whole| whole.parse().ok()),
        _ => return Ok(number),
    };
    whole.map(Value::Int).ok_or_else(|| {
        let message = format!("{} does not fit a 64-bit integer", number.quoted());
        Error::new(ErrorKind::OutOfRange, message).with_hint("Use \"type\": \"double\".")
    })
}

fn integer(number: Value) -> Result<Value> {
    let Value::Float(_) = number else {
        return Ok(number);
    };
    let message = format!("{} is not an integer", number.quoted());
    Err(Error::new(ErrorKind::InvalidText, message).with_hint(
        "The column held only integers when the config's SQL was bound to it. Create the view \
         again, or call wr_rebuild with the stream's config.",
    ))
}

/// A stored value as the config's SQL sees a column of numbers, or `None` if it is no such number.
pub fn number_in_sql(mut value: Value, reading: Reading, decimal_comma: bool) -> Option<Value> {
    let decimal = match decimal_comma {
        true => DecimalMark::Comma,
        false => DecimalMark::Point,
    };
    reading.apply(&mut value, decimal).ok().map(|()| value)
}
