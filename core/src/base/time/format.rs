//! The formats in which a column holds its times.

use std::sync::Arc;

use bigdecimal::{BigDecimal, RoundingMode};
use num_traits::ToPrimitive;

use super::pattern::Pattern;
use super::{DAY, SECOND};
use crate::{Error, Result, Value};

/// How text and numbers are read as times. The default takes ISO text and Unix seconds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TimeFormat(pub(super) Format);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Format {
    #[default]
    IsoOrUnix,
    Iso,
    Number(Unit),
    Pattern(Arc<Pattern>),
}

/// What a number counts, and from when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Unit {
    pub name: &'static str,
    pub micros: i64,
    /// The instant that 0 stands for.
    pub zero: i64,
    /// A fraction is rounded to a multiple of this many microseconds.
    precision: i64,
}

pub(super) const UNIX: Unit = Unit::unix("unix", SECOND);
pub(super) const UNIX_MS: Unit = Unit::unix("unix_ms", 1000);
pub(super) const UNIX_US: Unit = Unit::unix("unix_us", 1);
/// A double holds today's Julian day to 40 microseconds, so it is read to the millisecond, as
/// SQLite reads it. Otherwise a full hour could fall into the window before.
const JULIAN: Unit = Unit {
    name: "julian",
    micros: DAY,
    zero: -2_440_587 * DAY - DAY / 2,
    precision: 1000,
};

impl TimeFormat {
    /// Reads `iso`, `unix`, `unix_ms`, `unix_us`, `julian` or a strftime pattern.
    ///
    /// # Errors
    /// If it is none of them.
    pub fn parse(text: &str) -> Result<Self> {
        let is = |name: &str| name.eq_ignore_ascii_case(text.trim());
        let units = [UNIX, UNIX_MS, UNIX_US, JULIAN];
        if let Some(unit) = units.into_iter().find(|unit| is(unit.name)) {
            Ok(Self(Format::Number(unit)))
        } else if is("iso") {
            Ok(Self(Format::Iso))
        } else if text.contains('%') {
            Pattern::new(text).map(|pattern| Self(Format::Pattern(pattern.into())))
        } else {
            let message = format!("{} is not a time format", Value::from(text).quoted());
            Err(Error::invalid(message).with_hint(
                "Use iso, unix, unix_ms, unix_us, julian or a strftime pattern such as \
                 '%d/%m/%Y %H:%M:%S'.",
            ))
        }
    }

    /// The unit of numbers, if the format takes them as such.
    #[inline]
    pub(super) fn unit(&self) -> Option<Unit> {
        match self.0 {
            Format::IsoOrUnix => Some(UNIX),
            Format::Number(unit) => Some(unit),
            Format::Iso | Format::Pattern(_) => None,
        }
    }
}

impl Unit {
    const fn unix(name: &'static str, micros: i64) -> Self {
        Self {
            name,
            micros,
            zero: 0,
            precision: 1,
        }
    }

    /// The instant nearest to a number, if it fits an `i64`.
    #[inline]
    pub fn instant(&self, number: &Value) -> Option<i64> {
        let since_zero = match number {
            Value::Int(n) => n.checked_mul(self.micros)?,
            Value::Float(x) => {
                let steps = (x.fract() * (self.micros / self.precision) as f64).round_ties_even();
                let whole = x.to_i64()?.checked_mul(self.micros)?;
                whole.checked_add(steps as i64 * self.precision)?
            }
            Value::Numeric(digits) => self.exact_micros(digits)?,
            _ => return None,
        };
        since_zero.checked_add(self.zero)
    }

    fn exact_micros(&self, digits: &str) -> Option<i64> {
        let steps = digits.parse::<BigDecimal>().ok()? * (self.micros / self.precision);
        let steps = steps.with_scale_round(0, RoundingMode::HalfEven);
        steps.to_i64()?.checked_mul(self.precision)
    }
}
