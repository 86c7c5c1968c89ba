//! The axis of values.

use super::words::figure;

/// From values to places on the axis.
pub struct Scale {
    /// The least and greatest tick, in steps from 0.
    low: i64,
    high: i64,
    /// The step is `digit` times ten to the `exponent`.
    digit: i64,
    exponent: i32,
    step: f64,
    /// Whether the least tick stands for -∞, and the greatest for ∞.
    infinite: [bool; 2],
}

impl Scale {
    /// A scale that includes 0, with about `steps` round steps. An infinity gets a step of its own
    /// beyond the rest.
    pub fn new(values: impl Iterator<Item = f64> + Clone, steps: f64) -> Self {
        let finite = values.clone().filter(|x| x.is_finite());
        let (least, greatest) = finite.fold((0.0, 0.0), |(a, b), x| (x.min(a), x.max(b)));
        let infinite =
            [f64::NEG_INFINITY, f64::INFINITY].map(|end| values.clone().any(|x| x == end));
        Self::between(least, greatest, steps, infinite)
    }

    /// The same for finite values, and no wider than they need.
    pub fn around(values: impl Iterator<Item = f64> + Clone, steps: f64) -> Self {
        let [least, greatest] =
            [f64::min, f64::max].map(|end| values.clone().reduce(end).unwrap_or(0.0));
        let room = if least == greatest {
            least.abs() / 20.0
        } else {
            0.0
        };
        let (least, greatest) = (
            (least - room).max(f64::MIN),
            (greatest + room).min(f64::MAX),
        );
        Self::between(least, greatest, steps, [false; 2])
    }

    fn between(least: f64, greatest: f64, steps: f64, infinite: [bool; 2]) -> Self {
        // Dividing first keeps the span from -1e308 to 1e308 finite.
        let rough = match greatest / steps - least / steps {
            0.0 if greatest.abs() < f64::MIN_POSITIVE => 1.0,
            // Ticks any finer would run together in a double.
            rough => rough.max(greatest.abs() * 1e-14).clamp(1e-300, 1e308),
        };
        let exponent = libm::log10(rough).floor() as i32;
        let is_enough = |digit: &i64| decimal(*digit, exponent) >= rough;
        let digit = [1, 2, 5].into_iter().find(is_enough).unwrap_or(10);
        let step = decimal(digit, exponent);
        let low = (least / step).floor() as i64 - i64::from(infinite[0]);
        let high = (greatest / step).ceil() as i64 + i64::from(infinite[1]);
        Self {
            low,
            high: high.max(low + 1),
            digit,
            exponent,
            step,
            infinite,
        }
    }

    /// A tick, with as many digits as tell it from the next.
    pub fn label(&self, tick: f64) -> String {
        match figure(tick) {
            short if tick.is_infinite() || short.parse() == Ok(tick) => short,
            _ if (1e-4..1e15).contains(&tick.abs()) => tick.to_string(),
            _ => format!("{tick:e}"),
        }
    }

    /// Where a value lies, from 0 at the low end to 1 at the high one.
    pub fn place(&self, value: f64) -> f64 {
        let steps = value / self.step;
        ((steps - self.low as f64) / (self.high - self.low) as f64).clamp(0.0, 1.0)
    }

    /// The round values along the axis.
    pub fn ticks(&self) -> impl Iterator<Item = f64> {
        (self.low..=self.high).filter_map(|steps| match self.infinite {
            [true, _] if steps == self.low => Some(f64::NEG_INFINITY),
            [_, true] if steps == self.high => Some(f64::INFINITY),
            _ => Some(decimal(steps * self.digit, self.exponent)).filter(|x| x.is_finite()),
        })
    }
}

fn decimal(digits: i64, exponent: i32) -> f64 {
    format!("{digits}e{exponent}").parse().unwrap_or(f64::NAN)
}
