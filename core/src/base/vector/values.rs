//! Some of a vector's values, and the ways to go through them.

use std::borrow::Cow;
use std::mem::ManuallyDrop;

use super::{Kind, Rest, Vector, text_range};
use crate::base::Decimal;
use crate::{Result, Value};

/// Consecutive values of one column.
#[derive(Clone, Copy, Debug)]
pub struct Values<'a> {
    pub(super) vector: &'a Vector,
    pub(super) words: &'a [i64],
    /// It may end before the words do.
    pub(super) nulls: &'a [bool],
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

    /// Whether one is a finite number, among others of its type.
    #[inline]
    pub(crate) fn is_finite_number(self, index: usize) -> bool {
        let is_finite = match self.vector.kind {
            Kind::Float => f64::from_bits(self.words[index] as u64).is_finite(),
            kind => matches!(kind, Kind::Int | Kind::Decimal),
        };
        is_finite && !self.is_null(index)
    }

    /// The first so many.
    #[inline]
    pub(crate) fn take(self, count: usize) -> Self {
        Self {
            words: &self.words[..count],
            nulls: &self.nulls[..count.min(self.nulls.len())],
            ..self
        }
    }

    /// All but the first so many.
    #[inline]
    pub(crate) fn skip(self, count: usize) -> Self {
        Self {
            words: &self.words[count..],
            nulls: &self.nulls[count.min(self.nulls.len())..],
            ..self
        }
    }

    /// Those at some indexes.
    pub(crate) fn pick(self, indexes: &[usize]) -> Picked<'a> {
        let with_nulls = if self.nulls.is_empty() { &[] } else { indexes };
        Picked {
            vector: self.vector,
            words: indexes.iter().map(|index| self.words[*index]).collect(),
            nulls: with_nulls.iter().map(|at| self.is_null(*at)).collect(),
        }
    }

    /// The indexes of those that pass a test.
    #[inline]
    pub(crate) fn indexes_where(self, test: impl Fn(&Value) -> bool) -> Vec<usize> {
        let (mut indexes, mut count) = (vec![0; self.count()], 0);
        // No branch depends on the outcome, which the processor could not foresee.
        _ = self.try_for_each(
            #[inline(always)]
            |index, value| {
                indexes[count] = index;
                count += usize::from(test(value));
                Ok(())
            },
        );
        indexes.truncate(count);
        indexes
    }

    /// A copy in which each run is sorted. A value `joins` the run of the one before it.
    #[inline]
    pub(crate) fn with_runs_sorted(self, joins: impl Fn(usize) -> bool) -> Picked<'a> {
        if self.vector.kind != Kind::Float || self.null_count() > 0 {
            let mut indexes: Vec<_> = (0..self.count()).collect();
            for run in indexes.chunk_by_mut(|_, next| joins(*next)) {
                run.sort_by(|a, b| self.get(*a).cmp(&self.get(*b)));
            }
            return self.pick(&indexes);
        }
        let float = |word: &i64| f64::from_bits(*word as u64);
        let (mut words, mut start) = (self.words.to_vec(), 0);
        for end in (1..=self.count()).filter(|end| *end == self.count() || !joins(*end)) {
            match &mut words[start..end] {
                [_] => {}
                // Most ties are of two, and this takes no branch on their order.
                [a, b] if (float(a) - float(b)).abs() > 0.0 => {
                    let is_sorted = float(a) < float(b);
                    (*a, *b) = std::hint::select_unpredictable(is_sorted, (*a, *b), (*b, *a));
                }
                run => run.sort_by_key(|word| Value::Float(float(word))),
            }
            start = end;
        }
        let (vector, nulls) = (self.vector, Vec::new());
        Picked {
            vector,
            words,
            nulls,
        }
    }

    /// What two values share only if they are the very same.
    #[inline]
    pub(crate) fn identity(self, index: usize) -> (i64, bool) {
        (self.words[index], self.is_null(index))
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

    /// The values that are not NULL, if they are all numerics of few digits.
    #[inline]
    pub(crate) fn decimals(self) -> Option<impl Iterator<Item = Decimal>> {
        let known = (0..self.count()).filter(move |index| !self.is_null(*index));
        (self.vector.kind == Kind::Decimal).then(|| known.map(move |at| Decimal(self.words[at])))
    }

    /// The nearest doubles, if the values are all such numerics.
    #[inline]
    pub(crate) fn decimals_as_doubles(self) -> Option<Vector> {
        let double = |word: &i64| Decimal(*word).to_f64().to_bits() as i64;
        let rest = || Rest {
            nulls: self.nulls.to_vec(),
            ..Rest::default()
        };
        (self.vector.kind == Kind::Decimal).then(|| Vector {
            kind: Kind::Float,
            words: self.words.iter().map(double).collect(),
            rest: (!self.nulls.is_empty()).then(|| Box::new(rest())),
        })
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
                Kind::Bool => body(index, &ManuallyDrop::new(Value::Bool(word != 0))),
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

/// Values of one column in an order of their own.
pub struct Picked<'a> {
    vector: &'a Vector,
    words: Vec<i64>,
    nulls: Vec<bool>,
}

impl Picked<'_> {
    #[inline]
    pub fn all(&self) -> Values<'_> {
        Values {
            vector: self.vector,
            words: &self.words,
            nulls: &self.nulls,
        }
    }
}
