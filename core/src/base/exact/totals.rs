//! The sum and the sum of squares of many terms at once.

use ethnum::I256;

use super::{ExactSum, ProductSum, Term};

/// By how many bits a double's significand can be shifted, and still be a 64-bit integer.
pub const FLOAT_SLACK: i32 = 9;

/// Sums terms whose exponents are at most `top`. Those within `slack` of it, which they must have
/// room to be shifted by, are added as plain integers of one scale, with no test for overflow.
#[inline]
pub fn totals(terms: impl Iterator<Item = Term>, top: i32, slack: i32) -> (ExactSum, ProductSum) {
    let unit = top - slack;
    let (mut sum, mut squares, mut carries) = (0i128, 0u128, 0u64);
    let mut others: Option<(ExactSum, ProductSum)> = None;
    for term in terms {
        match term {
            Term::Finite {
                significand,
                exponent,
            } if exponent >= unit || significand == 0 => {
                let scaled = i128::from(significand.wrapping_shl((exponent - unit) as u32));
                let carry;
                (squares, carry) = squares.overflowing_add((scaled * scaled) as u128);
                carries += u64::from(carry);
                sum += scaled;
            }
            _ => add_apart(others.get_or_insert_default(), term),
        }
    }
    let squares = I256::from_words(carries.into(), squares as i128);
    let mut sum = ExactSum::around(top, sum, unit);
    let mut squares = ProductSum::around(2 * top, squares, 2 * unit);
    if let Some(others) = others {
        sum.merge(&others.0, 1);
        squares.merge(&others.1, 1);
    }
    (sum, squares)
}

#[inline(never)]
fn add_apart((sum, squares): &mut (ExactSum, ProductSum), term: Term) {
    sum.add(term, 1);
    squares.add_product(term, term, 1);
}
