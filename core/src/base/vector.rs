//! One column of a batch: values of one type side by side, and which of them are NULL.

use std::borrow::Cow;
use std::mem::ManuallyDrop;
use std::ops::Range;

use super::memory;
use crate::{Result, Value};

/// Text is found by two offsets of 32 bits.
const MOST_TEXT: usize = u32::MAX as usize;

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

    /// Adds any value, and gives the bytes that it takes beyond what a number does.
    #[inline]
    pub fn push(&mut self, value: &Value) -> usize {
        match self.push_alike(value) {
            true => 0,
            false => self.push_other(value),
        }
    }

    fn push_other(&mut self, value: &Value) -> usize {
        let kind = match value {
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
            (Kind::Any, _) => {
                memory::claim(2 * value.size());
                let values = &mut self.rest.get_or_insert_default().values;
                self.words.push(values.len() as i64);
                memory::push(values, value.clone());
                value.size()
            }
            _ => self.push(value),
        }
    }

    #[inline]
    pub fn push_null(&mut self) -> usize {
        let nulls = &mut self.rest.get_or_insert_default().nulls;
        nulls.resize(self.words.len(), false);
        nulls.push(true);
        self.words.push(0);
        0
    }

    /// A text that repeats the one before gets the same word.
    fn push_text(&mut self, text: &str) -> usize {
        let all = &mut self.rest.get_or_insert_default().text;
        if let Some(&last) = self.words.last()
            && all[text_range(last)] == *text
        {
            self.words.push(last);
            return 0;
        }
        memory::claim(2 * text.len());
        let start = all.len() as i64;
        all.push_str(text);
        self.words.push(start << 32 | all.len() as i64);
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
            (Kind::Text, Some(rest)) => rest.text[text_range(word)].into(),
            (Kind::Any, Some(rest)) => return Cow::Borrowed(&rest.values[word as usize]),
            _ => Value::Null,
        })
    }
}

/// Consecutive values of one column.
#[derive(Clone, Copy, Debug)]
pub struct Values<'a> {
    vector: &'a Vector,
    words: &'a [i64],
    /// It may end before the words do.
    nulls: &'a [bool],
}

impl<'a> Values<'a> {
    /// How many there are, NULLs included.
    #[inline]
    pub fn count(self) -> usize {
        self.words.len()
    }

    /// How many are NULL.
    #[inline]
    pub fn null_count(self) -> usize {
        self.nulls.iter().filter(|is_null| **is_null).count()
    }

    /// Whether one is NULL.
    #[inline]
    pub fn is_null(self, index: usize) -> bool {
        self.nulls.get(index) == Some(&true)
    }

    /// One value.
    #[inline(always)]
    pub fn get(self, index: usize) -> Cow<'a, Value> {
        match self.is_null(index) {
            true => Cow::Owned(Value::Null),
            false => self.vector.value(self.words[index]),
        }
    }

    /// Each value.
    pub fn iter(self) -> impl Iterator<Item = Cow<'a, Value>> {
        (0..self.count()).map(move |index| self.get(index))
    }

    /// The values if they are all doubles, with 0 for NULL.
    #[inline]
    pub fn floats(self) -> Option<impl Iterator<Item = f64> + Clone> {
        let floats = self.words.iter().map(|word| f64::from_bits(*word as u64));
        (self.vector.kind == Kind::Float).then_some(floats)
    }

    /// The bits of [`Values::floats`].
    #[inline]
    pub(crate) fn float_bits(self) -> Option<&'a [i64]> {
        (self.vector.kind == Kind::Float).then_some(self.words)
    }

    /// The values if they are all integers, with 0 for NULL.
    #[inline]
    pub fn integers(self) -> Option<impl Iterator<Item = i64> + Clone> {
        (self.vector.kind == Kind::Int).then(|| self.words.iter().copied())
    }

    /// Lends each value with its index. Where `body` is inlined, it is compiled for each type of
    /// number, which leaves only its arithmetic.
    ///
    /// # Errors
    /// The first that `body` gives.
    #[inline(always)]
    pub fn try_for_each(self, mut body: impl FnMut(usize, &Value) -> Result<()>) -> Result<()> {
        let (kind, mut text) = (self.vector.kind, Value::Null);
        for (index, &word) in self.words.iter().enumerate() {
            match kind {
                _ if self.is_null(index) => body(index, &Value::Null),
                Kind::Float => {
                    let x = f64::from_bits(word as u64);
                    body(index, &ManuallyDrop::new(Value::Float(x)))
                }
                Kind::Int => body(index, &ManuallyDrop::new(Value::Int(word))),
                Kind::Text => {
                    text.set_text(&self.vector.text()[text_range(word)]);
                    body(index, &text)
                }
                _ => body(index, &self.vector.value(word)),
            }?;
        }
        Ok(())
    }

    /// How many values from the first on are known to be the very same: one or more.
    #[inline]
    pub fn repeats(self) -> usize {
        let (first, is_null) = (self.words[0], self.is_null(0));
        let differs = |(index, word)| word != first || self.is_null(index) != is_null;
        let mut words = self.words.iter().copied();
        match self.nulls.is_empty() {
            true => words.position(|word| word != first),
            false => words.enumerate().position(differs),
        }
        .unwrap_or(self.count())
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
