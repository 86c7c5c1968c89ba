//! One total order over all values, the same in every engine.

use std::cmp::Ordering;

use bigdecimal::BigDecimal;

use super::Value;

const MICROS_PER_DAY: i128 = crate::base::time::DAY as i128;

impl Value {
    /// Compares by value: NULL is lowest, NaN is the highest number, text goes by code point.
    #[inline]
    pub fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Float(a), Self::Float(b)) => floats(*a, *b),
            (Self::Int(a), Self::Int(b)) | (Self::Instant(a), Self::Instant(b)) => a.cmp(b),
            _ => self.order_of_others(other),
        }
    }

    /// Compares two forms of one value. The lesser is the one to keep.
    pub fn order_of_forms(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Float(a), Self::Float(b)) if !a.is_nan() => {
                a.is_sign_negative().cmp(&b.is_sign_negative())
            }
            (Self::Numeric(a), Self::Numeric(b)) => (a.len(), a).cmp(&(b.len(), b)),
            (Self::Spelled(a), Self::Spelled(b)) => a.text.cmp(&b.text),
            (Self::Array(a), Self::Array(b)) => a.cmp(b),
            (Self::Foreign(a), Self::Foreign(b)) if a.bytes != b.bytes => {
                let (a, b) = (a.kind.text(&a.bytes), b.kind.text(&b.bytes));
                (a.len(), a).cmp(&(b.len(), b))
            }
            _ => self.rank().cmp(&other.rank()),
        }
    }

    fn order_of_others(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Int(a), Self::Float(b)) => int_and_float(*a, *b),
            (Self::Float(a), Self::Int(b)) => int_and_float(*b, *a).reverse(),
            // Two spellings of one number are two texts, so they differ in value too.
            (Self::Spelled(a), Self::Spelled(b)) => {
                a.number.order(&b.number).then_with(|| a.text.cmp(&b.text))
            }
            (Self::Spelled(a), b) => a.number.order(b).then(Ordering::Greater),
            (a, Self::Spelled(b)) => a.order(&b.number).then(Ordering::Less),
            (a, b) if a.is_number() && b.is_number() => decimals(a, b),
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            (Self::Uuid(a), Self::Uuid(b)) => a.cmp(b),
            (Self::Json(a), Self::Json(b)) => a.cmp(b),
            (Self::Array(a), Self::Array(b)) => Self::order_of_lists(a, b),
            (Self::Foreign(a), Self::Foreign(b)) => {
                a.kind.name().cmp(b.kind.name()).then_with(|| {
                    let by_text = || a.kind.text(&a.bytes).cmp(&b.kind.text(&b.bytes));
                    a.kind.compare(&a.bytes, &b.bytes).unwrap_or_else(by_text)
                })
            }
            (a, b) => match (a.micros(), b.micros()) {
                (Some(a), Some(b)) => a.cmp(&b),
                _ => a.rank().cmp(&b.rank()),
            },
        }
    }

    /// Compares two lists by value, element by element.
    #[inline]
    pub fn order_of_lists(a: &[Self], b: &[Self]) -> Ordering {
        let mut pairs = a.iter().zip(b).map(|(a, b)| a.order(b));
        let difference = pairs.find(|order| order.is_ne());
        difference.unwrap_or(a.len().cmp(&b.len()))
    }

    fn micros(&self) -> Option<i128> {
        match *self {
            Self::Date(days) => Some(i128::from(days) * MICROS_PER_DAY),
            Self::Timestamp(micros) | Self::Instant(micros) => Some(micros.into()),
            _ => None,
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Bool(_) => 1,
            Self::Int(_) => 2,
            Self::Numeric(_) => 3,
            Self::Float(_) => 4,
            Self::Spelled(_) => 5,
            Self::Date(_) => 6,
            Self::Timestamp(_) => 7,
            Self::Instant(_) => 8,
            Self::Text(_) => 9,
            Self::Bytes(_) => 10,
            Self::Uuid(_) => 11,
            Self::Array(_) => 12,
            Self::Json(_) => 13,
            Self::Foreign(_) => 14,
        }
    }
}

#[inline]
fn floats(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b)
        .unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

fn int_and_float(int: i64, float: f64) -> Ordering {
    // Rounding keeps the order, so only a tie needs a second look; the float is then whole.
    floats(int as f64, float).then_with(|| i128::from(int).cmp(&(float as i128)))
}

fn decimals(a: &Value, b: &Value) -> Ordering {
    let nearest = |value: &Value| value.as_float().unwrap_or(f64::NAN);
    let exact = |value: &Value| match value {
        Value::Int(n) => Some(BigDecimal::from(*n)),
        Value::Float(x) => BigDecimal::try_from(*x).ok(),
        Value::Numeric(digits) => digits.parse().ok(),
        _ => None,
    };
    floats(nearest(a), nearest(b)).then_with(|| match (exact(a), exact(b)) {
        (Some(a), Some(b)) => a.cmp(&b),
        (None, None) => Ordering::Equal,
        // A numeric too large for a double, against a true infinity.
        (Some(_), None) => floats(0.0, nearest(b)),
        (None, Some(_)) => floats(nearest(a), 0.0),
    })
}

impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.order(other).then_with(|| self.order_of_forms(other))
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}
