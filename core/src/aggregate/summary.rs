//! What the common aggregates need of many numbers, found once for all of them.

use crate::Value;
use crate::base::exact::{self, ExactSum, FLOAT_SLACK, ProductSum, Term};
use crate::base::vector::Values;

/// Fewer numbers are added sooner than they are summarised.
const FEWEST_NUMBERS: usize = 3;

/// Of some integers, or of some finite floats, with any NULLs among them. Numerics count as their
/// nearest doubles.
pub struct Summary {
    /// How many numbers there are.
    pub(super) count: u64,
    pub(super) least: Value,
    pub(super) greatest: Value,
    /// Bounds on the magnitudes of the numbers that are not 0.
    pub(super) magnitudes: (f64, f64),
    pub(super) sum: ExactSum,
    pub(super) squares: ProductSum,
}

impl Summary {
    /// `None` where the values have no summary, and must be added one by one.
    pub(super) fn of(values: Values) -> Option<Self> {
        let count = values.count() - values.null_count();
        if count < FEWEST_NUMBERS {
            return None;
        }
        if let Some(doubles) = values.decimals_as_doubles() {
            return Self::of(doubles.all());
        }
        let summary = |[least, greatest]: [Value; 2], magnitudes, (sum, squares)| Self {
            count: count as u64,
            least,
            greatest,
            magnitudes,
            sum,
            squares,
        };
        if let Some(integers) = values.integers() {
            let ends = extremes(values, integers.clone())?;
            let largest = ends[0].unsigned_abs().max(ends[1].unsigned_abs()) as f64;
            let totals = exact::totals(integers.map(Term::from), 0, 0);
            return Some(summary(ends.map(Value::Int), (1.0, largest), totals));
        }
        let floats = values.floats()?;
        // Comparisons cannot prefer 0 to -0.
        let is_negative_zero = |x: f64| x == 0.0 && x.is_sign_negative();
        let is_ambiguous =
            |ends: [f64; 2]| ends.contains(&0.0) && floats.clone().any(is_negative_zero);
        if let Some(found) = exact::float_totals(values.float_bits()?) {
            let ends = match count == values.count() {
                true => found.ends,
                false => extremes(values, floats.clone())?,
            };
            let magnitudes = (found.smallest, ends[0].abs().max(ends[1].abs()));
            let totals = (found.sum, found.squares);
            return (!is_ambiguous(ends))
                .then(|| summary(ends.map(Value::Float), magnitudes, totals));
        }
        let ends @ [least, greatest] = extremes(values, floats.clone())?;
        let largest = least.abs().max(greatest.abs());
        let Term::Finite { exponent: top, .. } = largest.into() else {
            return None;
        };
        let totals = exact::totals(floats.clone().map(Term::from), top, FLOAT_SLACK);
        // Comparisons pass over NaN.
        if totals.0.non_finite().count() > 0 || is_ambiguous(ends) {
            return None;
        }
        let magnitudes = floats.map(f64::abs).filter(|x| *x > 0.0);
        let smallest = match least > 0.0 {
            true => least,
            false => magnitudes.fold(largest, f64::min),
        };
        Some(summary(ends.map(Value::Float), (smallest, largest), totals))
    }

    /// How many of the numbers are floats.
    pub(super) fn floats(&self) -> u64 {
        match self.least {
            Value::Float(_) => self.count,
            _ => 0,
        }
    }
}

/// The least and the greatest of the `numbers` in `values`. NULL, which is 0 there, is left out.
#[inline]
fn extremes<T: Copy + PartialOrd>(
    values: Values,
    numbers: impl Iterator<Item = T>,
) -> Option<[T; 2]> {
    let widen = |[least, greatest]: [T; 2], [x, _]: [T; 2]| {
        let least = if x < least { x } else { least };
        [least, if x > greatest { x } else { greatest }]
    };
    let ranges = numbers.map(|x| [x, x]);
    if values.null_count() == 0 {
        return ranges.reduce(widen);
    }
    let ranges = ranges.enumerate().filter(|(at, _)| !values.is_null(*at));
    ranges.map(|(_, range)| range).reduce(widen)
}
