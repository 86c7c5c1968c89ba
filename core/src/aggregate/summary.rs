//! What the common aggregates need of many numbers, found once for all of them.

use crate::Value;
use crate::base::exact::{self, ExactSum, FLOAT_SLACK, ProductSum, Term};

/// A value as a [`Summary`] sees it.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Number {
    Null,
    Int(i64),
    Float(f64),
    Other,
}

/// Of some integers, or of some finite floats, with any NULLs among them.
pub struct Summary {
    /// How many numbers there are: one or more.
    pub(super) count: u64,
    pub(super) nulls: u64,
    pub(super) least: Value,
    pub(super) greatest: Value,
    /// Bounds on the magnitudes of the numbers that are not 0.
    pub(super) magnitudes: (f64, f64),
    pub(super) sum: ExactSum,
    pub(super) squares: ProductSum,
}

impl Summary {
    /// `None` where the values have no summary, and must be added one by one.
    #[inline]
    pub(crate) fn of(values: impl Iterator<Item = Number> + Clone) -> Option<Self> {
        match (values.clone()).find(|value| !matches!(value, Number::Null))? {
            Number::Float(first) => Self::of_floats(first, values),
            Number::Int(first) => Self::of_integers(first, values),
            _ => None,
        }
    }

    #[inline]
    fn of_floats(first: f64, values: impl Iterator<Item = Number> + Clone) -> Option<Self> {
        let float = |value| match value {
            Number::Float(x) => Some(x),
            _ => None,
        };
        let range = Range::of(first, values.clone(), float)?;
        let floats = values.filter_map(float);
        let largest = range.least.abs().max(range.greatest.abs());
        let Term::Finite { exponent: top, .. } = largest.into() else {
            return None;
        };
        let (sum, squares) = exact::totals(floats.clone().map(Term::from), top, FLOAT_SLACK);
        // Comparisons pass over NaN, and cannot prefer 0 to -0.
        let has_zero_end = range.least == 0.0 || range.greatest == 0.0;
        let is_negative_zero = |x: f64| x == 0.0 && x.is_sign_negative();
        if sum.non_finite().count() > 0 || has_zero_end && floats.clone().any(is_negative_zero) {
            return None;
        }
        let magnitudes = floats.map(f64::abs).filter(|x| *x > 0.0);
        let smallest = match range.least > 0.0 {
            true => range.least,
            false => magnitudes.fold(largest, f64::min),
        };
        Some(range.summary((smallest, largest), sum, squares))
    }

    fn of_integers(first: i64, values: impl Iterator<Item = Number> + Clone) -> Option<Self> {
        let integer = |value| match value {
            Number::Int(n) => Some(n),
            _ => None,
        };
        let range = Range::of(first, values.clone(), integer)?;
        let (sum, squares) = exact::totals(values.filter_map(integer).map(Term::from), 0, 0);
        let largest = (range.least as f64)
            .abs()
            .max((range.greatest as f64).abs());
        Some(range.summary((1.0, largest), sum, squares))
    }

    /// How many of the numbers are floats.
    pub(super) fn floats(&self) -> u64 {
        match self.least {
            Value::Float(_) => self.count,
            _ => 0,
        }
    }
}

struct Range<T> {
    count: u64,
    nulls: u64,
    least: T,
    greatest: T,
}

impl<T: Copy + PartialOrd + Into<Value>> Range<T> {
    /// `None` unless each value is NULL or `as_number` takes it.
    #[inline]
    fn of(
        first: T,
        values: impl Iterator<Item = Number>,
        as_number: impl Fn(Number) -> Option<T>,
    ) -> Option<Self> {
        let (mut count, mut nulls, mut least, mut greatest) = (0, 0, first, first);
        for value in values {
            match as_number(value) {
                Some(x) => {
                    least = if x < least { x } else { least };
                    greatest = if x > greatest { x } else { greatest };
                    count += 1;
                }
                None if matches!(value, Number::Null) => nulls += 1,
                None => return None,
            }
        }
        Some(Self {
            count,
            nulls,
            least,
            greatest,
        })
    }

    #[inline]
    fn summary(self, magnitudes: (f64, f64), sum: ExactSum, squares: ProductSum) -> Summary {
        Summary {
            count: self.count,
            nulls: self.nulls,
            least: self.least.into(),
            greatest: self.greatest.into(),
            magnitudes,
            sum,
            squares,
        }
    }
}
