//! A decimal of few digits in one word, which spares most readings the way through text.

use super::imported::DecimalMark;
use crate::Value;

const SCALE_BITS: u32 = 5;
/// Below this, different decimals have different nearest doubles.
const END_OF_DIGITS: u64 = 10u64.pow(15);
/// Each is a double, so one division gives the double nearest to a decimal (Clinger, "How to read
/// floating point numbers accurately", 1990).
const POWERS_OF_TEN: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// Up to 15 digits, of which up to 22 places lie after the point. `1.0` and `1.00` are two forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal(pub(super) i64);

impl Decimal {
    /// How many different scales there are.
    pub(crate) const SCALES: usize = POWERS_OF_TEN.len();

    /// `digits / 10^scale`, if that fits.
    #[inline]
    pub fn new(digits: i64, scale: u32) -> Option<Self> {
        (digits.unsigned_abs() < END_OF_DIGITS && (scale as usize) < Self::SCALES)
            .then(|| Self(digits << SCALE_BITS | i64::from(scale)))
    }

    /// Reads a number that is written just as it would be printed.
    #[inline]
    pub(crate) fn parse(text: &[u8], mark: DecimalMark) -> Option<Self> {
        let point = match mark {
            DecimalMark::Point => b'.',
            DecimalMark::Comma => b',',
        };
        let bare = text.strip_prefix(b"-").unwrap_or(text);
        let (is_negative, mut digits, mut scale) = (bare.len() < text.len(), 0, 0);
        if bare.len() > 18 || !bare.first()?.is_ascii_digit() {
            return None;
        }
        for (at, byte) in bare.iter().enumerate() {
            match byte {
                b'0'..=b'9' => digits = 10 * digits + i64::from(byte - b'0'),
                _ if *byte == point && scale == 0 && at + 1 < bare.len() => {
                    scale = bare.len() - at - 1;
                }
                _ => return None,
            }
        }
        if matches!(bare, [b'0', b'0'..=b'9', ..]) || is_negative && digits == 0 {
            return None;
        }
        Self::new(if is_negative { -digits } else { digits }, scale as u32)
    }

    /// The number without its point.
    #[inline]
    pub(crate) fn digits(self) -> i64 {
        self.0 >> SCALE_BITS
    }

    /// How many places it has after the point.
    #[inline]
    pub(crate) fn scale(self) -> u32 {
        self.0 as u32 % (1 << SCALE_BITS)
    }

    /// The nearest double.
    #[inline]
    pub(crate) fn to_f64(self) -> f64 {
        self.digits() as f64 / POWERS_OF_TEN[self.scale() as usize]
    }
}

impl From<Decimal> for Value {
    fn from(decimal: Decimal) -> Self {
        let (mut text, mut rest) = ([0; 32], decimal.digits().unsigned_abs());
        let mut start = text.len();
        let mut put = |byte| {
            start -= 1;
            text[start] = byte;
        };
        for place in 0.. {
            if place > 0 && place == decimal.scale() {
                put(b'.');
            }
            put(b'0' + (rest % 10) as u8);
            rest /= 10;
            if rest == 0 && place >= decimal.scale() {
                break;
            }
        }
        if decimal.digits() < 0 {
            put(b'-');
        }
        Self::Numeric(str::from_utf8(&text[start..]).unwrap_or_default().into())
    }
}

#[cfg(test)]
mod tests {
    use bigdecimal::BigDecimal;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_prints_and_rounds_as_a_big_decimal(
            digits in prop_oneof![-999..999i64, -999_999_999_999_999..=999_999_999_999_999i64],
            scale in 0..=22u32,
        ) {
            let decimal = Decimal::new(digits, scale).unwrap();
            let text = BigDecimal::new(digits.into(), scale.into()).to_plain_string();
            prop_assert_eq!(Value::from(decimal).to_string(), &*text);
            prop_assert_eq!(decimal.to_f64().to_bits(), text.parse::<f64>().unwrap().to_bits());
        }

        #[test]
        fn it_reads_only_what_it_would_print(text in "[-+ ]?[0-9]{0,9}[.,e]?[0-9]{0,9}\\.?") {
            if let Some(decimal) = Decimal::parse(text.as_bytes(), DecimalMark::Point) {
                prop_assert_eq!(Value::from(decimal).to_string(), text);
            }
        }
    }

    #[test]
    fn it_reads_either_mark() {
        let read = |text: &str, mark| Decimal::parse(text.as_bytes(), mark);
        assert_eq!(read("-72.50", DecimalMark::Point), Decimal::new(-7250, 2));
        assert_eq!(read("0,5", DecimalMark::Comma), Decimal::new(5, 1));
        assert_eq!(read("1.234", DecimalMark::Comma), None);
        assert_eq!(read("-0.0", DecimalMark::Point), None);
    }
}
