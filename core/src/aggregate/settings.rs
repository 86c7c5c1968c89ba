//! The arguments that are the same on every row, and their ranges.

use std::fmt;
use std::ops::RangeInclusive;

use crate::base::time::SECOND;
use crate::{Error, Result, Value};

/// The arguments that are the same on every row. `None` stands for the function's default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// Whether NULL counts as a value.
    pub include_nulls: Option<bool>,
    /// A quantile's fraction, from 0 to 1.
    pub q: Option<f64>,
    /// Whether text in the states that are merged is imported text, as all of SQLite's is.
    #[doc(hidden)]
    pub imported_text: bool,
    pub(super) error: Option<f64>,
    pub(super) low: Option<f64>,
    pub(super) high: Option<f64>,
    pub(super) bins: Option<f64>,
    pub(super) period: Option<f64>,
    pub(super) points: Option<f64>,
    /// The microseconds that a slope is given for. Only a config sets it.
    pub(crate) unit: Option<i64>,
}

/// A setting that is a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// A quantile's fraction.
    Q,
    /// The relative error that a result may have.
    Error,
    /// Where a histogram's first bin starts.
    Low,
    /// Where its last bin ends.
    High,
    /// How many bins it has.
    Bins,
    /// One full turn.
    Period,
    /// How many points to pick.
    Points,
}

impl Setting {
    const ALL: [Self; 7] = [
        Self::Q,
        Self::Error,
        Self::Low,
        Self::High,
        Self::Bins,
        Self::Period,
        Self::Points,
    ];

    /// Its name in SQL and in a config.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Q => "q",
            Self::Error => "error",
            Self::Low => "low",
            Self::High => "high",
            Self::Bins => "bins",
            Self::Period => "period",
            Self::Points => "n",
        }
    }

    /// Whether it counts something.
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Bins | Self::Points)
    }

    /// The numbers that it may be, and those in words.
    pub(crate) fn range(self) -> (RangeInclusive<f64>, &'static str) {
        match self {
            Self::Q => (0.0..=1.0, "between 0 and 1"),
            Self::Error => (1e-4..=0.5, "between 0.0001 and 0.5"),
            Self::Low | Self::High => (f64::MIN..=f64::MAX, "a finite number"),
            Self::Bins => (1.0..=1e4, "a whole number from 1 to 10,000"),
            Self::Period => (1e-9..=1e18, "between 1e-9 and 1e18"),
            Self::Points => (2.0..=1e6, "a whole number from 2 to 1,000,000"),
        }
    }

    pub(super) fn refusal(self, given: &Value) -> Error {
        let (name, (_, range)) = (self.name(), self.range());
        let error = Error::invalid(format!("{name} must be {range}, not {}", given.quoted()));
        match self {
            Self::Q => error.with_hint("The 95th percentile is 0.95."),
            Self::Error => error.with_hint("One percent is 0.01."),
            Self::Period => error.with_hint("It is one full turn, such as 360 degrees."),
            _ => error,
        }
    }
}

impl Settings {
    /// Checks the settings.
    ///
    /// # Errors
    /// If `q` is not between 0 and 1.
    pub fn new(include_nulls: Option<bool>, q: Option<f64>) -> Result<Self> {
        let settings = Self {
            include_nulls,
            ..Self::default()
        };
        q.map_or(Ok(settings), |q| settings.with(Setting::Q, q))
    }

    pub(super) fn including_nulls(include_nulls: bool) -> Self {
        Self {
            include_nulls: Some(include_nulls),
            ..Self::default()
        }
    }

    /// These settings and one more.
    ///
    /// # Errors
    /// If it is out of its range.
    pub fn with(mut self, setting: Setting, number: f64) -> Result<Self> {
        let (range, _) = setting.range();
        if !range.contains(&number) || (setting.is_whole() && number.fract() != 0.0) {
            return Err(setting.refusal(&number.into()));
        }
        // The sum turns -0 into 0, so that equal settings have equal bytes.
        *self.place(setting) = Some(number + 0.0);
        match (self.low, self.high) {
            (Some(low), Some(high)) if low >= high => {
                let [low, high] = [low, high].map(Value::from);
                let message = format!("low must be below high, but they are {low} and {high}");
                Err(Error::invalid(message))
            }
            _ => Ok(self),
        }
    }

    /// One of the numbers.
    #[inline(always)]
    pub fn get(&self, setting: Setting) -> Option<f64> {
        match setting {
            Setting::Q => self.q,
            Setting::Error => self.error,
            Setting::Low => self.low,
            Setting::High => self.high,
            Setting::Bins => self.bins,
            Setting::Period => self.period,
            Setting::Points => self.points,
        }
    }

    fn place(&mut self, setting: Setting) -> &mut Option<f64> {
        match setting {
            Setting::Q => &mut self.q,
            Setting::Error => &mut self.error,
            Setting::Low => &mut self.low,
            Setting::High => &mut self.high,
            Setting::Bins => &mut self.bins,
            Setting::Period => &mut self.period,
            Setting::Points => &mut self.points,
        }
    }

    /// Those that are set, by name.
    pub(super) fn named(&self) -> impl Iterator<Item = (&'static str, Value)> {
        let number = |setting: Setting| {
            let value = self.get(setting).map(|number| match setting.is_whole() {
                true => Value::Int(number as i64),
                false => Value::Float(number),
            });
            Some((setting.name(), value?))
        };
        let flag = (self.include_nulls).map(|flag| ("include_nulls", Value::Bool(flag)));
        let unit = (self.unit).map(|unit| ("unit", Value::Float(unit as f64 / SECOND as f64)));
        let numbers = Setting::ALL.into_iter().filter_map(number);
        flag.into_iter().chain(numbers).chain(unit)
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = |(name, value)| format!("{name} = {value}");
        let all: Vec<_> = self.named().map(each).collect();
        match all.is_empty() {
            true => f.write_str("no settings"),
            false => f.write_str(&all.join(", ")),
        }
    }
}
