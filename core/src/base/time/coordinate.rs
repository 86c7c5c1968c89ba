//! Values that may be numbers or times, as the x of a regression is.

use super::{TimeReader, is_year_last_date};
use crate::base::imported;
use crate::{Error, ErrorKind, Result, Value};

impl TimeReader {
    /// A number as it is, a time as an instant, and imported text as whichever it spells.
    pub(crate) fn read_coordinate(&self, value: &Value) -> Result<Value> {
        match value {
            Value::Text(text) => self.read_coordinate_text(text),
            Value::Date(_) | Value::Timestamp(_) | Value::Instant(_) => {
                Ok(instant(self.read(value)?))
            }
            Value::Bool(flag) => Ok(Value::Int((*flag).into())),
            _ if value.is_null() || value.is_number() => Ok(value.clone()),
            _ => {
                let message = format!("{} is neither a number nor a time", value.quoted());
                Err(Error::new(ErrorKind::WrongType, message))
            }
        }
    }

    pub(crate) fn read_coordinate_text(&self, text: &str) -> Result<Value> {
        if let Some(reading) = self.canonical(text.as_bytes()) {
            return Ok(Value::Instant(reading.instant));
        }
        let Some(bare) = imported::present(text) else {
            return Ok(Value::Null);
        };
        if let Some(number) = imported::spelled_number(bare, self.decimal) {
            return Ok(number);
        }
        // What the config's SQL computes is ISO 8601, whatever the format of its columns.
        let as_iso = |error| self.read_written(&bare.into()).map_err(|_| error);
        let looks_like_time = is_year_last_date(bare) || bare.matches(['-', '/', ':']).count() > 1;
        match self.read_text(bare).or_else(as_iso) {
            Ok(reading) => Ok(instant(reading)),
            Err(error) if looks_like_time => Err(error),
            Err(_) => Err(imported::not_a_number(bare, self.decimal)),
        }
    }
}

fn instant(reading: Option<super::Reading>) -> Value {
    reading.map_or(Value::Null, |reading| Value::Instant(reading.instant))
}
