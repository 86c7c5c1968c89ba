//! Values as text and as JSON, the same in every engine.

use std::fmt::{self, Write};

use chrono::{DateTime, NaiveDate};

use super::Value;
use crate::base::memory;

const LONGEST_QUOTE: usize = 80;

/// Plain text: a whole float has no `.0`, and a time is `YYYY-MM-DD HH:MM:SS` in UTC.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Int(n) => write!(f, "{n}"),
            Self::Float(x) if x.is_infinite() => f.write_str(infinity(*x < 0.0)),
            Self::Float(x) if *x == 0.0 || (1e-6..1e21).contains(&x.abs()) => write!(f, "{x}"),
            Self::Float(x) => write!(f, "{x:e}"),
            Self::Numeric(text) | Self::Json(text) => f.write_str(text),
            Self::Text(text) => f.write_str(text),
            Self::Spelled(spelled) => f.write_str(&spelled.text),
            Self::Bytes(bytes) => {
                f.write_str("\\x")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
            }
            Self::Uuid(bytes) => bytes.iter().enumerate().try_for_each(|(index, byte)| {
                let dash = if matches!(index, 4 | 6 | 8 | 10) {
                    "-"
                } else {
                    ""
                };
                write!(f, "{dash}{byte:02x}")
            }),
            Self::Date(days) => match NaiveDate::from_epoch_days(*days) {
                Some(date) => write!(f, "{date}"),
                None => f.write_str(infinity(*days < 0)),
            },
            Self::Timestamp(micros) | Self::Instant(micros) => {
                match DateTime::from_timestamp_micros(*micros) {
                    Some(time) => write!(f, "{}", time.naive_utc()),
                    None => f.write_str(infinity(*micros < 0)),
                }
            }
            Self::Array(_) => f.write_str(&self.to_json()),
            Self::Foreign(foreign) => f.write_str(&foreign.kind.text(&foreign.bytes)),
        }
    }
}

fn infinity(negative: bool) -> &'static str {
    if negative { "-Infinity" } else { "Infinity" }
}

/// The first `most` characters of something, and dots if it has more. The rest is never printed.
pub fn shortened(whole: &impl fmt::Display, most: usize) -> String {
    struct Start {
        text: String,
        room: usize,
    }

    impl Write for Start {
        fn write_str(&mut self, part: &str) -> fmt::Result {
            for character in part.chars() {
                self.room = self.room.checked_sub(1).ok_or(fmt::Error)?;
                self.text.push(character);
            }
            Ok(())
        }
    }

    let (text, room) = (String::new(), most);
    let mut start = Start { text, room };
    match write!(start, "{whole}") {
        Ok(()) => start.text,
        Err(_) => start.text + "...",
    }
}

impl Value {
    /// The value as an error message shows it: text in quotes, and cut if it is long.
    pub fn quoted(&self) -> String {
        let text = shortened(self, LONGEST_QUOTE);
        match self {
            Self::Null => "NULL".to_owned(),
            Self::Text(_) | Self::Spelled(_) => Self::Text(text).to_json(),
            _ => text,
        }
    }

    /// The value as JSON text. Infinities and NaN are strings.
    pub fn to_json(&self) -> String {
        let mut json = String::new();
        self.write_json(&mut json);
        json
    }

    /// A JSON object of these members, in this order.
    pub fn object<K: AsRef<str>>(members: impl IntoIterator<Item = (K, Self)>) -> Self {
        let mut json = String::from("{");
        for (key, value) in members {
            if json.len() > 1 {
                json.push(',');
            }
            write_string(key.as_ref(), &mut json);
            json.push(':');
            value.write_json(&mut json);
        }
        json.push('}');
        Self::Json(json.into())
    }

    fn write_json(&self, json: &mut String) {
        // Writing to a `String` cannot fail.
        _ = match self {
            Self::Null | Self::Bool(_) | Self::Int(_) => write!(json, "{self}"),
            Self::Json(text) => {
                memory::admit(text.len());
                json.write_str(text)
            }
            Self::Float(x) if x.is_finite() => write!(json, "{}", serde_json::Value::from(*x)),
            Self::Numeric(digits) if digits.ends_with(|last: char| last.is_ascii_digit()) => {
                json.write_str(digits)
            }
            Self::Array(elements) => {
                json.push('[');
                for (index, element) in elements.iter().enumerate() {
                    if index > 0 {
                        json.push(',');
                    }
                    element.write_json(json);
                }
                json.write_char(']')
            }
            Self::Text(text) => return write_string(text, json),
            _ => {
                memory::admit(self.size());
                return write_string(&self.to_string(), json);
            }
        };
    }
}

fn write_string(text: &str, json: &mut String) {
    memory::admit(text.len());
    json.push_str(&serde_json::to_string(text).expect("any text can be JSON"));
}
