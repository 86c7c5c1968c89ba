//! The axis of values.

/// From values to places on the axis, which always includes 0.
pub struct Scale {
    /// The least and greatest tick, in steps from 0.
    low: i32,
    high: i32,
    /// The step is `digit` times ten to the `exponent`.
    digit: i32,
    exponent: i32,
    /// Whether the least tick stands for -∞, and the greatest for ∞.
    infinite: [bool; 2],
}

impl Scale {
    /// A scale with about `steps` round steps. An infinity gets a step of its own beyond the rest.
    pub fn new(values: impl Iterator<Item = f64> + Clone, steps: f64) -> Self {
        let finite = values.clone().filter(|x| x.is_finite());
        let (least, greatest) = finite.fold((0.0, 0.0), |(a, b), x| (x.min(a), x.max(b)));
        // Dividing first keeps the span from -1e308 to 1e308 finite.
        let rough = match greatest / steps - least / steps {
            0.0 => 1.0,
            rough => rough.max(1e-300),
        };
        let exponent = rough.log10().floor() as i32;
        let is_enough = |digit: &i32| decimal(*digit, exponent) >= rough;
        let digit = [1, 2, 5].into_iter().find(is_enough).unwrap_or(10);
        let step = decimal(digit, exponent);
        let infinite =
            [f64::NEG_INFINITY, f64::INFINITY].map(|end| values.clone().any(|x| x == end));
        let low = (least / step).floor() as i32 - i32::from(infinite[0]);
        let high = (greatest / step).ceil() as i32 + i32::from(infinite[1]);
        Self {
            low,
            high: high.max(low + 1),
            digit,
            exponent,
            infinite,
        }
    }

    /// Where a value lies, from 0 at the low end to 1 at the high one.
    pub fn place(&self, value: f64) -> f64 {
        let steps = value / decimal(self.digit, self.exponent);
        ((steps - f64::from(self.low)) / f64::from(self.high - self.low)).clamp(0.0, 1.0)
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

fn decimal(digits: i32, exponent: i32) -> f64 {
    format!("{digits}e{exponent}").parse().unwrap_or(f64::NAN)
}
