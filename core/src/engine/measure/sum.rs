//! The exact totals of one account's pieces, and the result that they give.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Range;

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};

use super::piece::{Point, Shape};
use crate::base::codec::{Reader, Writer};
use crate::base::exact::{self, Dyadic, Fractions, ProductSum, Ratio, Term};
use crate::base::memory;
use crate::config::MeasureKind as Kind;
use crate::engine::{read_instant, read_option, write_option};
use crate::model::MeasurePlan;
use crate::{Result, Value};

#[derive(Clone, Default)]
pub struct Sum {
    /// Twice an area, a counter's growth, or a count.
    pub amount: ProductSum,
    /// The time covered.
    pub micros: i64,
    pub rest: Option<Box<Rest>>,
}

/// What only some measures need.
#[derive(Clone, Default)]
pub struct Rest {
    /// The part of the amount that comes from pieces of a stretch.
    parts: Fractions,
    /// Three times the area under the square.
    squares: Fractions,
    /// The value that `first`, `last`, `min` or `max` has found, with its time for the first two.
    picked: Option<Point>,
    /// How long each value held, for a quantile.
    held: BTreeMap<Value, i64>,
}

fn term(value: &Value) -> Term {
    Term::of(value).unwrap_or(Term::NonFinite(f64::NAN))
}

/// A number, if it is finite.
pub fn exact_value(value: &Value) -> Option<Dyadic> {
    Dyadic::of(term(value))
}

pub fn exactly(n: i64) -> Dyadic {
    i128::from(n).into()
}

/// A line's value at a time, multiplied by its length.
fn height([from, to]: &[Point; 2], time: i64) -> Option<Dyadic> {
    let weighted = |point: &Point, weight| Some(&exact_value(&point.value)? * &exactly(weight));
    Some(&weighted(from, to.time - time)? + &weighted(to, time - from.time)?)
}

fn rounded(field: &MeasurePlan, ratio: &Ratio) -> Result<Value> {
    match field.output.is_integer {
        true => ratio.to_integer(),
        false => Ok(ratio.to_f64().into()),
    }
}

impl Sum {
    #[inline(always)]
    pub fn add_weighted(&mut self, value: &Value, weight: i64) {
        self.amount.add_product(term(value), weight, 1);
    }

    fn rest(&mut self) -> &mut Rest {
        self.rest.get_or_insert_default()
    }

    /// Adds the part of a piece that lies in `span`, which is empty for an instant.
    pub fn add(&mut self, field: &MeasurePlan, span: Range<i64>, shape: &Shape) {
        match shape {
            Shape::Flat(value) => self.add_flat(field, span, value),
            Shape::Line(line) => self.add_line(field, span, line),
            Shape::Share(growth, length) if span.end - span.start != *length => {
                let share = growth * &exactly(span.end - span.start);
                self.rest().parts.add(&share, (*length).into());
            }
            Shape::Share(growth, _) | Shape::Step(growth) | Shape::Verdict(Some(growth)) => {
                self.amount.add_total(growth);
            }
            Shape::Verdict(None) => {}
        }
    }

    #[inline(always)]
    pub fn add_flat(&mut self, field: &MeasurePlan, span: Range<i64>, value: &Value) {
        let length = span.end - span.start;
        self.micros = self.micros.saturating_add(length);
        match field.measure.kind {
            Kind::Integral | Kind::Mean => self.add_weighted(value, 2 * length),
            Kind::TimeInState | Kind::Coverage => {}
            _ => self.add_other_flat(field, span, value),
        }
    }

    fn add_other_flat(&mut self, field: &MeasurePlan, span: Range<i64>, value: &Value) {
        let length = span.end - span.start;
        match field.measure.kind {
            Kind::Variance | Kind::Deviation => {
                self.add_weighted(value, 2 * length);
                let x = exact_value(value).unwrap_or(exactly(0));
                (self.rest().squares).add(&(&(&x * &x) * &exactly(3 * length)), 1);
            }
            Kind::Quantile => self.hold(value, length),
            _ => self.pick(field, span.start, value),
        }
    }

    fn hold(&mut self, value: &Value, length: i64) {
        let held = &mut self.rest().held;
        match held.get_mut(value) {
            Some(total) => *total = total.saturating_add(length),
            None => {
                memory::claim(4 * value.size());
                held.insert(value.clone(), length);
            }
        }
    }

    fn pick(&mut self, field: &MeasurePlan, time: i64, value: &Value) {
        let (kind, picked) = (field.measure.kind, &mut self.rest().picked);
        let is_better = |other: &Point| match (kind, value.order(&other.value)) {
            (Kind::First, _) => time < other.time,
            (Kind::Last, _) => time > other.time,
            (_, Ordering::Equal) => *value < other.value,
            (_, order) => order.is_lt() == (kind == Kind::Min),
        };
        if picked.as_ref().is_none_or(is_better) {
            let time = if field.measure.is_at_an_edge() {
                time
            } else {
                0
            };
            let value = value.clone();
            *picked = Some(Point { time, value });
        }
    }

    fn add_line(&mut self, field: &MeasurePlan, span: Range<i64>, line: &[Point; 2]) {
        let ([from, to], length) = (line, span.end - span.start);
        let whole = to.time - from.time;
        self.micros = self.micros.saturating_add(length);
        if field.measure.picks_a_value() {
            self.pick(field, span.start, &value_on(field, line, span.start));
            if !field.measure.is_at_an_edge() {
                self.pick(field, span.end, &value_on(field, line, span.end));
            }
            return;
        }
        let heights = height(line, span.start).zip(height(line, span.end));
        match &heights {
            Some((a, b)) if length < whole => {
                (self.rest().parts).add(&(&(a + b) * &exactly(length)), whole.into());
            }
            _ => line
                .iter()
                .for_each(|end| self.add_weighted(&end.value, length)),
        }
        if !matches!(field.measure.kind, Kind::Variance | Kind::Deviation) {
            return;
        }
        let (ends, scale) = match length < whole {
            true => (heights, i128::from(whole).pow(2)),
            false => (exact_value(&from.value).zip(exact_value(&to.value)), 1),
        };
        if let Some((a, b)) = ends {
            let squares = &(&a * &(&a + &b)) + &(&b * &b);
            (self.rest().squares).add(&(&squares * &exactly(length)), scale);
        }
    }

    pub fn merge(&mut self, field: &MeasurePlan, other: &Self) {
        self.amount.merge(&other.amount, 1);
        self.micros = self.micros.saturating_add(other.micros);
        let Some(other) = &other.rest else {
            return;
        };
        self.rest().parts.merge(&other.parts);
        self.rest().squares.merge(&other.squares);
        (other.picked.iter()).for_each(|point| self.pick(field, point.time, &point.value));
        (other.held.iter()).for_each(|(value, length)| self.hold(value, *length));
    }

    /// Whether it has anything to say of a window.
    pub fn is_of(&self, field: &MeasurePlan, window: &Range<i64>) -> bool {
        let picked = self.rest.as_ref().and_then(|rest| rest.picked.as_ref());
        match field.measure.kind {
            Kind::First => picked.is_some_and(|point| point.time == window.start),
            Kind::Last => picked.is_some_and(|point| point.time == window.end),
            _ => true,
        }
    }

    /// The result in a window of this length.
    pub fn value(&self, field: &MeasurePlan, length: i64) -> Result<Value> {
        let (measure, none) = (&field.measure, Rest::default());
        let rest = self.rest.as_deref().unwrap_or(&none);
        let time_over = |whole| rounded(field, &Ratio::new(exactly(self.micros), exactly(whole)));
        let divisor = match measure.kind {
            Kind::First | Kind::Last | Kind::Min | Kind::Max => {
                let picked = rest.picked.as_ref().map(|point| point.value.clone());
                return field.output.typed(picked.unwrap_or_default());
            }
            Kind::Quantile => return field.output.typed(self.quantile(rest, measure.q)),
            Kind::TimeInState => return time_over(measure.unit),
            Kind::Coverage if length > 0 => return time_over(length),
            Kind::Transitions => return field.output.typed(self.amount.total().to_i64().into()),
            Kind::Increase => 1,
            Kind::Integral => 2 * measure.unit,
            _ if self.micros <= 0 || measure.kind == Kind::Coverage => return Ok(Value::Null),
            Kind::Mean => self.micros.saturating_mul(2),
            _ => return self.variation(field, rest),
        };
        if let Some(non_finite) = self.amount.non_finite().sum() {
            return field.output.typed(non_finite.into());
        }
        let (numerator, denominator) = rest.parts.total(self.amount.total());
        rounded(
            field,
            &Ratio::new(numerator, &denominator * &exactly(divisor)),
        )
    }

    /// The mean of the square less the square of the mean, or the root of that.
    fn variation(&self, field: &MeasurePlan, rest: &Rest) -> Result<Value> {
        let (area, under_area) = rest.parts.total(self.amount.total());
        let (squares, under_squares) = rest.squares.total(exactly(0));
        let (time, under_area) = (exactly(self.micros), &under_area * &under_area);
        let numerator = &(&(&squares * &under_area) * &(&time * &exactly(4)))
            - &(&(&area * &area) * &(&under_squares * &exactly(3)));
        if self.amount.non_finite().sum().is_some() || numerator.is_negative() {
            return match field.output.is_integer {
                true => exact::nearest_integer(f64::NAN.into()),
                false => Ok(f64::NAN.into()),
            };
        }
        let denominator = &(&under_area * &under_squares) * &(&(&time * &time) * &exactly(12));
        let ratio = Ratio::new(numerator, denominator);
        match (field.measure.kind, field.output.is_integer) {
            (Kind::Variance, _) => rounded(field, &ratio),
            (_, true) => ratio.sqrt_to_integer(),
            (_, false) => Ok(ratio.sqrt_to_f64().into()),
        }
    }

    /// `q` counts as the decimal that was written, so that 0.1 of ten seconds is just one.
    fn quantile(&self, rest: &Rest, q: f64) -> Value {
        let share = q.to_string().parse::<BigDecimal>().unwrap_or_default();
        let wanted = (share * self.micros).with_scale_round(0, RoundingMode::Ceiling);
        let mut left = wanted.to_i64().unwrap_or(self.micros);
        let found = rest.held.iter().find(|(_, length)| {
            left = left.saturating_sub(**length);
            left <= 0
        });
        found.map(|(value, _)| value.clone()).unwrap_or_default()
    }

    pub fn write(&self, writer: &mut Writer) {
        self.amount.write(writer);
        writer.signed(self.micros);
        write_option(writer, self.rest.as_deref(), |rest, writer| {
            rest.parts.write(writer);
            rest.squares.write(writer);
            write_option(writer, rest.picked.as_ref(), Point::write);
            writer.length(rest.held.len());
            for (value, length) in &rest.held {
                writer.value(value);
                writer.signed(*length);
            }
        });
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        let rest = |reader: &mut Reader| {
            Ok(Box::new(Rest {
                parts: Fractions::read(reader)?,
                squares: Fractions::read(reader)?,
                picked: read_option(reader, Point::read)?,
                held: reader.list(|reader| Ok((reader.value()?, read_instant(reader)?)))?,
            }))
        };
        Ok(Self {
            amount: ProductSum::read(reader)?,
            micros: read_instant(reader)?,
            rest: read_option(reader, rest)?,
        })
    }
}

/// A line's value at a time. Rounding keeps the order, so extremes can be found among rounded values.
fn value_on(field: &MeasurePlan, line: &[Point; 2], time: i64) -> Value {
    let [from, to] = line;
    let float = |point: &Point| point.value.as_float().unwrap_or(f64::NAN);
    match (line.iter().find(|end| end.time == time), height(line, time)) {
        (Some(end), _) => end.value.clone(),
        (None, None) => (float(from) + float(to)).into(),
        (None, Some(height)) => {
            let ratio = Ratio::new(height, exactly(to.time - from.time));
            rounded(field, &ratio).unwrap_or_else(|_| ratio.to_f64().into())
        }
    }
}
