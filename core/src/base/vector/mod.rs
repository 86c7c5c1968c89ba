//! One column of a batch: values of one type side by side, and which of them are NULL.

mod values;

use std::borrow::Cow;
use std::ops::Range;

pub use values::Values;

use super::imported::DecimalMark;
use super::short::{Short, short};
use super::{Class, Decimal, memory};
use crate::Value;

/// Text is found by two offsets of 32 bits.
const MOST_TEXT: usize = u32::MAX as usize;
/// A vector knows so many texts again, as states and other labels are few.
const MOST_LABELS: usize = 8;

/// What a vector's words hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Kind {
    /// Nothing yet but NULLs.
    #[default]
    Null,
    Bool,
    Int,
    Float,
    Instant,
    Timestamp,
    /// Numerics that are each a [`Decimal`].
    Decimal,
    /// Offsets into the text.
    Text,
    /// Places among the values. This serves all other types, and SQLite's columns of mixed types.
    Any,
}

/// A column of values. It takes its type from the first, and keeps its memory when it is cleared.
#[derive(Debug, Default)]
pub struct Vector {
    kind: Kind,
    /// One for each row, and 0 for NULL.
    words: Vec<i64>,
    /// Boxed, since most columns need none of it and there may be a great many partitions.
    rest: Option<Box<Rest>>,
}

#[derive(Debug, Default)]
struct Rest {
    /// It ends with the last NULL.
    nulls: Vec<bool>,
    text: String,
    /// The first few texts that are short and ASCII, with their words.
    labels: Vec<(Short, i64)>,
    values: Vec<Value>,
}

fn text_range(word: i64) -> Range<usize> {
    (word as u64 >> 32) as usize..word as u32 as usize
}

impl Vector {
    /// Makes room for so many more rows.
    pub fn reserve(&mut self, rows: usize) {
        self.words.reserve_exact(rows);
    }

    /// Adds a number, flag or time if the vector is of its type, and says whether it is.
    #[inline(always)]
    pub fn push_alike(&mut self, value: &Value) -> bool {
        self.words.push(match (value, self.kind) {
            (Value::Float(x), Kind::Float) => x.to_bits() as i64,
            (Value::Bool(flag), Kind::Bool) => (*flag).into(),
            (Value::Int(n), Kind::Int)
            | (Value::Instant(n), Kind::Instant)
            | (Value::Timestamp(n), Kind::Timestamp) => *n,
            _ => return false,
        });
        true
    }

    /// Adds a numeric if the vector is of its type, and says whether it is.
    #[inline(always)]
    pub fn push_decimal(&mut self, decimal: Decimal) -> bool {
        (self.kind == Kind::Decimal)
            .then(|| self.words.push(decimal.0))
            .is_some()
    }

    /// Adds a text if it is one of the vector's labels, and says whether it is.
    #[inline(always)]
    pub fn push_label(&mut self, text: &[u8]) -> bool {
        let (Kind::Text, Some(rest)) = (self.kind, &self.rest) else {
            return false;
        };
        let Some(text) = short(text) else {
            return false;
        };
        // Without a branch for each, as the processor cannot foresee which it is. No label's word is -1.
        let word = rest.labels.iter().fold(-1, |found, (label, word)| {
            let is_it = (label.0 == text.0) & (label.1 == text.1) & (label.2 == text.2);
            std::hint::select_unpredictable(is_it, *word, found)
        });
        (word != -1).then(|| self.words.push(word)).is_some()
    }

    /// Adds any value, and gives the bytes that it takes beyond what a number does.
    #[inline(always)]
    pub fn push(&mut self, value: &Value) -> usize {
        match self.push_alike(value) {
            true => 0,
            false if value.is_null() => self.push_null(),
            false => self.push_other(value),
        }
    }

    fn push_other(&mut self, value: &Value) -> usize {
        let decimal = match value {
            Value::Numeric(digits) => Decimal::parse(digits.as_bytes(), DecimalMark::Point),
            _ => None,
        };
        let kind = match value {
            _ if decimal.is_some() => Kind::Decimal,
            Value::Null => return self.push_null(),
            Value::Bool(_) => Kind::Bool,
            Value::Int(_) => Kind::Int,
            Value::Float(_) => Kind::Float,
            Value::Instant(_) => Kind::Instant,
            Value::Timestamp(_) => Kind::Timestamp,
            Value::Text(text) if self.text().len() + text.len() < MOST_TEXT => Kind::Text,
            _ => Kind::Any,
        };
        if self.kind == Kind::Null {
            self.kind = kind;
        } else if self.kind != kind && self.kind != Kind::Any {
            self.give_up_type();
        }
        match (self.kind, value) {
            (Kind::Text, Value::Text(text)) => self.push_text(text),
            (Kind::Decimal, _) => {
                self.words.extend(decimal.map(|decimal| decimal.0));
                0
            }
            (Kind::Any, _) => {
                memory::claim(2 * value.size());
                let values = &mut self.rest.get_or_insert_default().values;
                self.words.push(values.len() as i64);
                memory::push(values, value.clone());
                value.size()
            }
            _ => {
                self.push_alike(value);
                0
            }
        }
    }

    #[inline]
    pub fn push_null(&mut self) -> usize {
        let nulls = &mut self.rest.get_or_insert_default().nulls;
        if nulls.len() < self.words.len() {
            nulls.resize(self.words.len(), false);
        }
        nulls.push(true);
        self.words.push(0);
        0
    }

    /// A label, or a text that repeats the one before, gets the same word.
    fn push_text(&mut self, text: &str) -> usize {
        if self.push_label(text.as_bytes()) {
            return 0;
        }
        let rest = self.rest.get_or_insert_default();
        if let Some(&last) = self.words.last()
            && rest.text[text_range(last)] == *text
        {
            self.words.push(last);
            return 0;
        }
        memory::claim(2 * text.len());
        let start = rest.text.len() as i64;
        rest.text.push_str(text);
        let word = start << 32 | rest.text.len() as i64;
        if rest.labels.len() < MOST_LABELS && text.is_ascii() {
            rest.labels
                .extend(short(text.as_bytes()).map(|label| (label, word)));
        }
        self.words.push(word);
        text.len()
    }

    #[cold]
    fn give_up_type(&mut self) {
        let typed = std::mem::take(self);
        self.kind = Kind::Any;
        for value in typed.all().iter() {
            self.push_other(&value);
        }
    }

    /// Keeps the first so many rows.
    pub fn truncate(&mut self, rows: usize) {
        self.words.truncate(rows);
        if let Some(rest) = &mut self.rest {
            rest.nulls.truncate(rows);
        }
    }

    /// Forgets the rows and their type.
    pub fn clear(&mut self) {
        self.truncate(0);
        self.kind = Kind::Null;
        if let Some(rest) = &mut self.rest {
            rest.text.clear();
            rest.labels.clear();
            rest.values.clear();
        }
    }

    /// Some of the rows.
    #[inline]
    pub fn slice(&self, rows: Range<usize>) -> Values<'_> {
        let nulls = self.rest.as_ref().map_or(&[][..], |rest| &rest.nulls);
        Values {
            vector: self,
            nulls: &nulls[rows.start.min(nulls.len())..rows.end.min(nulls.len())],
            words: &self.words[rows],
        }
    }

    /// All the rows.
    #[inline]
    pub fn all(&self) -> Values<'_> {
        self.slice(0..self.words.len())
    }

    /// The class of all that is not NULL, if that is doubles or text.
    #[inline(always)]
    pub(crate) fn plain_class(&self) -> Option<Class> {
        match self.kind {
            Kind::Float => Some(Class::Float),
            Kind::Text => Some(Class::Text),
            _ => None,
        }
    }

    /// Where the rows lie.
    #[inline(always)]
    pub(crate) fn words(&self) -> &[i64] {
        &self.words
    }

    fn text(&self) -> &str {
        self.rest.as_ref().map_or("", |rest| &rest.text)
    }

    #[inline(always)]
    fn value(&self, word: i64) -> Cow<'_, Value> {
        Cow::Owned(match (self.kind, &self.rest) {
            (Kind::Bool, _) => Value::Bool(word != 0),
            (Kind::Int, _) => Value::Int(word),
            (Kind::Float, _) => Value::Float(f64::from_bits(word as u64)),
            (Kind::Instant, _) => Value::Instant(word),
            (Kind::Timestamp, _) => Value::Timestamp(word),
            (Kind::Decimal, _) => Decimal(word).into(),
            (Kind::Text, Some(rest)) => rest.text[text_range(word)].into(),
            (Kind::Any, Some(rest)) => return Cow::Borrowed(&rest.values[word as usize]),
            _ => Value::Null,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn value() -> impl Strategy<Value = Value> {
        prop_oneof![
            Just(Value::Null),
            (0..2i64).prop_map(Value::Int),
            (0..2i32).prop_map(|n| Value::Float(-f64::from(n))),
            "[aä]?".prop_map(Value::Text),
            prop::sample::select(&["1.0", "1.00", "-0.5", "NaN"][..])
                .prop_map(|digits| Value::Numeric(digits.into())),
            any::<bool>().prop_map(Value::Bool),
            (0..2i32).prop_map(Value::Date),
        ]
    }

    proptest! {
        #[test]
        fn a_vector_gives_back_what_it_was_given(
            batches in prop::collection::vec(prop::collection::vec((value(), 1..4usize), 1..4), 1..4),
        ) {
            let mut vector = Vector::default();
            for runs in batches {
                let values: Vec<_> = runs.into_iter().flat_map(|(value, n)| vec![value; n]).collect();
                vector.clear();
                values.iter().for_each(|value| _ = vector.push(value));
                for start in 0..values.len() {
                    let (slice, expected) = (vector.slice(start..values.len()), &values[start..]);
                    let mut lent = Vec::new();
                    slice.try_for_each(|_, value| { lent.push(value.clone()); Ok(()) }).unwrap();
                    prop_assert_eq!(&lent, expected);
                    prop_assert!(slice.iter().map(Cow::into_owned).eq(lent));
                    prop_assert!(expected[..slice.repeats()].iter().all(|v| *v == expected[0]));
                }
            }
        }
    }
}
