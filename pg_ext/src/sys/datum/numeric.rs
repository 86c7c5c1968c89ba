//! Reads a `numeric` of few digits where it lies, many times sooner than `numeric_out` prints it.
//!
//! This is the "short" format of PostgreSQL's `numeric.c`, which `pg_upgrade` relies on to stay.

use windrow_core::base::Decimal;

const FORMAT: u16 = 0xC000;
const SHORT: u16 = 0x8000;
const NEGATIVE: u16 = 0x2000;
/// Each digit stands for four decimal ones.
const BASE: i64 = 10_000;

/// The number in a `numeric`'s contents, if it is such a one.
#[inline]
pub fn decimal(contents: &[u8]) -> Option<Decimal> {
    let (header, digits) = contents.as_chunks::<2>().0.split_first()?;
    let header = u16::from_ne_bytes(*header);
    if header & FORMAT != SHORT {
        return None;
    }
    let scale = u32::from(header >> 7 & 0x3F);
    // The power of the base at the first digit, in seven bits with their sign.
    let weight = i32::from((header << 9) as i16 >> 9);
    let whole = digits.iter().try_fold(0i64, |whole, digit| {
        (whole.checked_mul(BASE)?).checked_add(i16::from_ne_bytes(*digit).into())
    })?;
    // The last digit has zeros in the places beyond the scale.
    let scaled = match 4 * (weight + 1 - digits.len() as i32) + scale as i32 {
        _ if whole == 0 => 0,
        -3 => whole / 1000,
        -2 => whole / 100,
        -1 => whole / 10,
        places => whole.checked_mul(10i64.checked_pow(places.try_into().ok()?)?)?,
    };
    let sign = if header & NEGATIVE == 0 { 1 } else { -1 };
    Decimal::new(sign * scaled, scale)
}
