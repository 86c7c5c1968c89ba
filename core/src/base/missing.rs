//! The marks that stand for no value, such as `-` and `-9999`.

use serde_json::Value as Json;

use super::imported::{self, DecimalMark};
use crate::{Error, Result, Value};

/// Tells a mark from a value.
#[derive(Clone, Debug)]
pub struct MissingMarks {
    /// Trimmed, and in lower case.
    words: Vec<String>,
    /// Integers and floats.
    numbers: Vec<Value>,
    decimal: DecimalMark,
}

fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

fn lower_case(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase)
}

/// The number in text, also as spreadsheets write it: `−9999`, `-9,999`, `(9999)`, `9999-`. A view
/// refuses those, but SQL that cleans them would else turn a mark into a reading.
fn spelled(text: &str, decimal: DecimalMark) -> Option<Value> {
    let number = imported::spelled_number(text, decimal);
    if number.is_some()
        || !text.ends_with(|c: char| c.is_ascii_digit() || matches!(c, ')' | '-'))
        || text.starts_with(char::is_alphabetic)
    {
        return number;
    }
    let bracketed = text
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    let negative = (bracketed.or(text.strip_suffix('-'))).or(text.strip_prefix(['-', '−', '–']));
    let (sign, digits) = negative.map_or(("", text), |digits| ("-", digits));
    let whole = digits.split('.').next()?;
    let is_separator = |c: char| c.is_whitespace() || matches!(c, ',' | '\'' | '’');
    let text = match whole
        .split(is_separator)
        .skip(1)
        .all(|group| group.len() == 3)
    {
        true => format!("{sign}{}", digits.replace(is_separator, "")),
        false => format!("{sign}{digits}"),
    };
    let read = |decimal| imported::spelled_number(&text, decimal);
    (read(decimal).or_else(|| read(DecimalMark::Point))).or_else(|| read(DecimalMark::Comma))
}

impl MissingMarks {
    /// From a config's list. Text that spells a number is that number, unless it is a code such as `007`.
    pub fn new(marks: &[Json], decimal: DecimalMark) -> Self {
        let (mut words, mut numbers) = (Vec::new(), Vec::new());
        for mark in marks {
            let Some(text) = mark.as_str().map(trimmed) else {
                numbers.push(mark.as_i64().map_or(mark.as_f64().into(), Value::Int));
                continue;
            };
            match spelled(text, decimal).filter(|_| !imported::is_identifier(text)) {
                Some(number) => numbers.push(number),
                None => words.push(lower_case(text).collect()),
            }
        }
        Self {
            words,
            numbers,
            decimal,
        }
    }

    /// From the arguments of `_wr_is_missing`.
    ///
    /// # Errors
    /// If `marks` is no JSON array.
    pub fn parse(marks: &str, decimal_comma: bool) -> Result<Self> {
        let marks: Vec<Json> = serde_json::from_str(marks)
            .map_err(|error| Error::invalid(format!("the marks are no JSON array: {error}")))?;
        let decimal = match decimal_comma {
            true => DecimalMark::Comma,
            false => DecimalMark::Point,
        };
        Ok(Self::new(&marks, decimal))
    }

    /// The marks that are numbers.
    pub(crate) fn numbers(&self) -> &[Value] {
        &self.numbers
    }

    /// Whether a value is one of the marks.
    #[inline]
    pub fn has(&self, value: &Value) -> bool {
        match value {
            Value::Int(n) => self.has_integer(*n),
            Value::Float(x) => self.has_float(*x),
            Value::Text(text) => self.has_text(text),
            Value::Numeric(digits) => imported::spelled_number(digits, DecimalMark::Point)
                .is_some_and(|number| self.has(&number)),
            Value::Foreign(foreign) => self.has_text(&foreign.kind.text(&foreign.bytes)),
            _ => false,
        }
    }

    #[inline]
    pub(crate) fn has_integer(&self, n: i64) -> bool {
        (self.numbers.iter()).any(|mark| mark.order(&Value::Int(n)).is_eq())
    }

    /// A mark counts as the double nearest to it, which is how a column of doubles holds it.
    #[inline]
    pub(crate) fn has_float(&self, x: f64) -> bool {
        self.numbers.iter().any(|mark| mark.as_float() == Some(x))
    }

    pub(crate) fn has_text(&self, text: &str) -> bool {
        let text = trimmed(text);
        let is_number = || spelled(text, self.decimal).is_some_and(|number| self.has(&number));
        (self.words.iter()).any(|word| lower_case(text).eq(word.chars()))
            || (!self.numbers.is_empty() && is_number())
    }
}
