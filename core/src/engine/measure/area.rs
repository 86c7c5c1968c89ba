//! The area under many consecutive values at once.

use crate::base::exact::{FLOAT_SLACK, ProductSum, Term};
use crate::base::vector::{Values, Vector};
use crate::config::Measure;

/// Adds twice the area from the first of some values on, as far as they are finite numbers with no
/// gap between them. Gives the index of the last.
pub fn add(twice: &mut ProductSum, measure: &Measure, times: &[i64], values: Values) -> usize {
    let gap = measure.max_gap.unwrap_or(i64::MAX);
    let is_near = |at: usize| times[at] - times[at.saturating_sub(1)] <= gap;
    let usable = (0..times.len()).take_while(|at| values.is_finite_number(*at) && is_near(*at));
    let count = usable.count();
    let (times, values) = (&times[..count], values.take(count));
    if let Some(integers) = values.integers() {
        return add_terms(twice, measure.is_linear, times, integers.map(Term::from), 0);
    }
    let doubles = values.decimals_as_doubles();
    let Some(floats) = doubles.as_ref().map_or(values, Vector::all).floats() else {
        return 0;
    };
    // The magnitudes of doubles order as their bits do.
    let largest = floats.clone().map(|x| x.abs().to_bits()).max();
    let top = Term::from(f64::from_bits(largest.unwrap_or(0))).finite();
    let unit = top.map_or(0, |(_, exponent)| exponent - FLOAT_SLACK);
    add_terms(
        twice,
        measure.is_linear,
        times,
        floats.map(Term::from),
        unit,
    )
}

/// Terms from the exponent `unit` on must fit 64 bits at that scale. As their weights add up to less
/// than 2^61, they are then summed as plain integers.
#[inline]
fn add_terms(
    twice: &mut ProductSum,
    is_linear: bool,
    times: &[i64],
    terms: impl Iterator<Item = Term>,
    unit: i32,
) -> usize {
    const LOW_BITS: i32 = 62;
    let (Some(&first), Some(&last)) = (times.first(), times.last()) else {
        return 0;
    };
    let (mut total, mut before, mut time) = (0i128, first, first);
    for (at, term) in terms.enumerate() {
        let next = times.get(at + 1).copied().unwrap_or(last);
        let weight = next - if is_linear { before } else { 2 * time - next };
        (before, time) = (time, next);
        match term.finite() {
            Some((significand, exponent)) if exponent >= unit || significand == 0 => {
                let scaled = significand.wrapping_shl((exponent - unit) as u32);
                total += i128::from(scaled) * i128::from(weight);
            }
            _ => twice.add_product(term, weight, 1),
        }
    }
    for (part, exponent) in [
        (total >> LOW_BITS, unit + LOW_BITS),
        (total & ((1 << LOW_BITS) - 1), unit),
    ] {
        let significand = part as i64;
        let part = Term::Finite {
            significand,
            exponent,
        };
        twice.add_product(part, 1i64, 1);
    }
    times.len() - 1
}
