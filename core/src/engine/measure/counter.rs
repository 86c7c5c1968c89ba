//! The steps of a counter: jitter, rollovers, restarts and glitches.

use std::ops::Range;

use super::piece::{Piece, Point, Shape};
use super::sum::{exact_value, exactly};
use super::tracker::{Setting, Tracker};
use crate::base::exact::Dyadic;
use crate::config::{Measure, OnDrop};
use crate::model::MeasurePlan;

const BELOW_ZERO: &str = "below 0";
const NO_WEIGHT: &str = "no weight";

/// The accounts of steps that add nothing, each with its warning.
pub const WARNINGS: [(&str, &str); 2] = [
    (
        BELOW_ZERO,
        "the counter dropped below 0, which is no restart, so that step adds nothing; if it wraps \
         around, read it as an unsigned number",
    ),
    (NO_WEIGHT, "the weight is NULL, so that step adds nothing"),
];

/// What a value is to the last one that counted.
enum Step {
    /// `None` for a drop below 0.
    Growth(Option<Dyadic>),
    Jitter,
    /// A drop that waits for the next value.
    Doubtful,
}

fn number(point: &Point) -> Dyadic {
    exact_value(&point.value).unwrap_or(exactly(0))
}

fn is_believable(measure: &Measure, growth: &Dyadic, length: i64) -> bool {
    (measure.counter.max_rate.and_then(Dyadic::of)).is_none_or(|rate| {
        !(&(&rate * &exactly(length)) - &(growth * &exactly(measure.unit))).is_negative()
    })
}

fn limited(measure: &Measure, growth: Dyadic, length: i64) -> Dyadic {
    match is_believable(measure, &growth, length) {
        true => growth,
        false => exactly(0),
    }
}

fn is_jitter(measure: &Measure, from: &Point, to: &Point) -> bool {
    (measure.counter.tolerance.and_then(Dyadic::of))
        .is_some_and(|tolerance| !(&(&tolerance + &number(to)) - &number(from)).is_negative())
}

fn restart(measure: &Measure, from: &Point, to: &Point) -> Option<Dyadic> {
    let growth = Some(number(to)).filter(|growth| !growth.is_negative())?;
    Some(limited(measure, growth, to.time - from.time))
}

fn judge(measure: &Measure, from: &Point, to: &Point) -> Step {
    let (change, length) = (&number(to) - &number(from), to.time - from.time);
    if to.value.order(&from.value).is_ge() {
        return Step::Growth(Some(limited(measure, change, length)));
    }
    if is_jitter(measure, from, to) {
        return Step::Jitter;
    }
    let rollover = (measure.counter.rollover.and_then(Dyadic::of))
        .map(|modulus| &modulus + &change)
        .filter(|growth| !growth.is_negative() && is_believable(measure, growth, length));
    match measure.counter.on_drop {
        _ if rollover.is_some() => Step::Growth(rollover),
        OnDrop::Restart => Step::Growth(restart(measure, from, to)),
        OnDrop::Ignore => Step::Growth(Some(exactly(0))),
        OnDrop::Confirm => Step::Doubtful,
    }
}

/// A piece of weighted growth or, where there is none to add, of the warning that says why.
fn weighted(
    field: &MeasurePlan,
    (span, setting): (Range<i64>, &Setting),
    growth: Option<&Dyadic>,
    shape: impl FnOnce(Dyadic) -> Shape,
) -> Piece {
    let (warning, growth) = match (growth, field.weight.map(|_| exact_value(&setting.weight))) {
        (None, _) => (BELOW_ZERO, exactly(0)),
        (Some(growth), Some(Some(weight))) => ("", growth * &weight),
        (Some(growth), Some(None)) if !growth.is_zero() => (NO_WEIGHT, exactly(0)),
        (Some(growth), _) => ("", growth.clone()),
    };
    Piece {
        span,
        account: (setting.group.clone(), warning.into()),
        shape: shape(growth),
    }
}

impl Tracker {
    /// Takes a counter's next good value.
    pub(super) fn count(&mut self, field: &MeasurePlan, to: Point, pieces: &mut Vec<Piece>) {
        if to.time >= self.gap_passed_at(field) {
            self.last = None;
        }
        self.seen = Some(to.time);
        if let Some(drop) = self.drop.take() {
            self.decide(field, *drop, &to, pieces);
        }
        let (Some(from), Some(setting)) = (&self.last, self.setting()) else {
            self.last = Some(to);
            return;
        };
        match judge(&field.measure, from, &to) {
            Step::Jitter => {}
            Step::Doubtful => self.drop = Some(Box::new((to, setting.clone()))),
            Step::Growth(growth) => {
                if !self.spread(field, from.time..to.time, growth.as_ref(), pieces)
                    && setting.counts
                {
                    let at = (to.time..to.time, setting);
                    pieces.push(weighted(field, at, growth.as_ref(), Shape::Step));
                }
                self.last = Some(to);
            }
        }
    }

    /// Says whether a drop was a restart, by the value after it.
    fn decide(
        &mut self,
        field: &MeasurePlan,
        (drop, setting): (Point, Setting),
        next: &Point,
        pieces: &mut Vec<Piece>,
    ) {
        let (measure, at) = (&field.measure, drop.time..drop.time);
        let mut verdict = Piece {
            span: at.clone(),
            account: Default::default(),
            shape: Shape::Verdict(None),
        };
        let is_below =
            |last: &Point| next.value.order(&last.value).is_lt() && !is_jitter(measure, last, next);
        if let Some(from) = self.last.take_if(|last| is_below(last)) {
            let growth = restart(measure, &from, &drop);
            if !self.spread(field, from.time..drop.time, growth.as_ref(), pieces) && setting.counts
            {
                let shape = |growth| match measure.counter.spreads {
                    true => Shape::Step(growth),
                    false => Shape::Verdict(Some(growth)),
                };
                verdict = weighted(field, (at, &setting), growth.as_ref(), shape);
            }
            self.last = Some(drop);
        }
        // Windows wait for a step that is spread by its stretch, and need no word of a glitch.
        if !measure.counter.spreads || !matches!(verdict.shape, Shape::Verdict(None)) {
            pieces.push(verdict);
        }
    }

    /// Shares a step over its stretch, and says whether the field does so.
    fn spread(
        &self,
        field: &MeasurePlan,
        stretch: Range<i64>,
        growth: Option<&Dyadic>,
        pieces: &mut Vec<Piece>,
    ) -> bool {
        let length = stretch.end - stretch.start;
        let spreads = field.measure.counter.spreads && length > 0;
        let shape = |growth| Shape::Share(growth, length);
        let parts = self.counting(stretch).filter(|_| spreads);
        pieces.extend(parts.map(|part| weighted(field, part, growth, shape)));
        spreads
    }

    /// The time of a drop whose windows have to wait for the next value by that alone.
    pub(super) fn doubtful_drop(&self, field: &MeasurePlan) -> Option<i64> {
        let (drop, _) = self.drop.as_deref()?;
        (!field.measure.counter.spreads).then_some(drop.time)
    }
}
