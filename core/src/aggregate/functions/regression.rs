//! The least-squares line, the correlation and the covariances.
//!
//! All use differences such as `n * sum(xy) - sum(x) * sum(y)`, which on exact sums lose nothing.
//! A microsecond is no binary fraction of a second, so times are summed apart, as integers.

use super::choice::as_instant;
use super::prelude::*;
use crate::base::codec::damaged;
use crate::base::exact::{self, Dyadic, MomentTotals, Moments, Ratio, Term};
use crate::base::time::SECOND;

const SLOPE: u8 = 21;
const INTERCEPT: u8 = 22;
const CORR: u8 = 23;
const COVAR_SAMP: u8 = 24;
const COVAR_POP: u8 = 25;

pub type Slope = Regression<SLOPE>;
pub type Intercept = Regression<INTERCEPT>;
pub type Corr = Regression<CORR>;
pub type CovarSamp = Regression<COVAR_SAMP>;
pub type CovarPop = Regression<COVAR_POP>;

#[derive(Clone, Debug)]
pub struct Regression<const CODE: u8> {
    /// Of the rows whose x is a number, and of those where it is a time in microseconds.
    moments: [Option<Box<Moments>>; 2],
    /// The rows with an infinity or NaN, which are in no sum.
    non_finite: u64,
    /// The microseconds that a slope is given for.
    unit: i64,
}

/// `count` times the sums of the products of the distances from the means.
struct Scatter {
    xx: Dyadic,
    xy: Dyadic,
    yy: Dyadic,
}

impl Scatter {
    fn of(totals: &MomentTotals, count: u64) -> Self {
        let (MomentTotals { x, y, xx, xy, yy }, count) = (totals, whole(count));
        Self {
            xx: &(&count * xx) - &(x * x),
            xy: &(&count * xy) - &(x * y),
            yy: &(&count * yy) - &(y * y),
        }
    }
}

fn whole(n: impl Into<i128>) -> Dyadic {
    n.into().into()
}

fn is_positive(number: &Dyadic) -> bool {
    !number.is_zero() && !number.is_negative()
}

/// An x, and whether it is a time.
#[inline(always)]
fn coordinate(x: &Value) -> Result<(Term, bool)> {
    let micros = match *x {
        Value::Float(x) => return Ok((x.into(), false)),
        Value::Int(n) => return Ok((n.into(), false)),
        Value::Instant(micros) | Value::Timestamp(micros) => micros,
        _ => match as_instant(x) {
            Some(micros) => micros,
            None => return Ok((Term::of(x)?, false)),
        },
    };
    Ok(match micros {
        i64::MIN | i64::MAX => (Term::NonFinite(f64::NAN), true),
        _ => (micros.into(), true),
    })
}

#[cold]
fn no_moments() -> Box<Moments> {
    memory::claim(size_of::<Moments>());
    Box::default()
}

impl<const CODE: u8> Regression<CODE> {
    #[inline(always)]
    fn change(&mut self, y: Term, (x, is_time): (Term, bool), sign: i64) {
        match (x.finite(), y.finite()) {
            (Some(x), Some(y)) => self.moments[usize::from(is_time)]
                .get_or_insert_with(no_moments)
                .add([x, y], sign),
            _ => self.non_finite = self.non_finite.wrapping_add_signed(sign),
        }
    }

    fn combine(&mut self, other: &Self, sign: i64) {
        for (ours, theirs) in self.moments.iter_mut().zip(&other.moments) {
            if let Some(theirs) = theirs {
                ours.get_or_insert_with(no_moments).merge(theirs, sign);
            }
        }
        let non_finite = sign * other.non_finite as i64;
        self.non_finite = self.non_finite.wrapping_add_signed(non_finite);
    }

    /// The sums of all rows, and what an x of 1 counts for in them.
    fn totals(&self) -> (MomentTotals, Dyadic) {
        let second = whole(SECOND);
        match &self.moments {
            [None, None] => (Moments::default().totals(), whole(1)),
            [Some(numbers), None] => (numbers.totals(), whole(1)),
            [None, Some(times)] => (times.totals(), second),
            [Some(numbers), Some(times)] => {
                let (numbers, times) = (numbers.totals(), times.totals());
                let totals = MomentTotals {
                    x: &(&numbers.x * &second) + &times.x,
                    y: &numbers.y + &times.y,
                    xx: &(&numbers.xx * &(&second * &second)) + &times.xx,
                    xy: &(&numbers.xy * &second) + &times.xy,
                    yy: &numbers.yy + &times.yy,
                };
                (totals, second)
            }
        }
    }

    /// The exact result, or else the result where there is none or it is rounded already.
    fn ratio(&self, count: u64) -> Result<Ratio, Value> {
        let freedom = count.saturating_sub((CODE == COVAR_SAMP).into());
        if freedom == 0 {
            return Err(Value::Null);
        }
        if self.non_finite > 0 {
            return Err(f64::NAN.into());
        }
        let (totals, one) = self.totals();
        let Scatter { xx, xy, yy } = Scatter::of(&totals, count);
        match CODE {
            COVAR_SAMP | COVAR_POP => Ok(Ratio::new(xy, &(&whole(count) * &whole(freedom)) * &one)),
            _ if !is_positive(&xx) => Err(Value::Null),
            SLOPE if self.unit == SECOND => Ok(Ratio::new(&xy * &one, xx)),
            SLOPE => Ok(Ratio::new(
                &xy * &(&one * &whole(self.unit)),
                &xx * &whole(SECOND),
            )),
            INTERCEPT => Ok(Ratio::new(
                &(&totals.y * &totals.xx) - &(&totals.x * &totals.xy),
                xx,
            )),
            _ if !is_positive(&yy) => Err(Value::Null),
            _ => {
                let size = Ratio::new(&xy * &xy, &xx * &yy).sqrt_to_f64();
                Err(if xy.is_negative() { -size } else { size }.into())
            }
        }
    }
}

impl<const CODE: u8> Accumulator for Regression<CODE> {
    const FUNCTION: Function = {
        const PARAMETERS: &[Parameter] = &[
            Parameter::new("y", Role::Number),
            Parameter::new("x", Role::Coordinate),
        ];
        let name = match CODE {
            SLOPE => "slope",
            INTERCEPT => "intercept",
            CORR => "corr",
            COVAR_SAMP => "covar_samp",
            _ => "covar_pop",
        };
        Function::new::<Self>(name, CODE, PARAMETERS, Returns::Double)
            .with_removal(Removal::RowsAndStates)
            .with_typical_size(512)
    };

    #[inline]
    fn empty(settings: Settings) -> Self {
        Self {
            moments: [None, None],
            non_finite: 0,
            unit: settings.unit.filter(|_| CODE == SLOPE).unwrap_or(SECOND),
        }
    }

    #[inline]
    fn settings(&self) -> Settings {
        Settings {
            unit: (CODE == SLOPE).then_some(self.unit),
            ..Settings::default()
        }
    }

    #[inline(always)]
    fn takes(&self, row: Row) -> bool {
        !row[0].is_null() && !row[1].is_null()
    }

    #[inline(always)]
    fn add(&mut self, row: Row) -> Result<()> {
        self.change(Term::of(row[0])?, coordinate(row[1])?, 1);
        Ok(())
    }

    fn add_batch(&mut self, inputs: &Inputs) -> Result<u64> {
        // With one column, x is the time.
        let [column] = inputs.columns() else {
            return inputs.add_each(self);
        };
        column.try_for_each(
            #[inline(always)]
            |index, y| {
                if !y.is_null() {
                    self.change(Term::of(y)?, (inputs.times[index].into(), true), 1);
                }
                Ok(())
            },
        )?;
        Ok((column.count() - column.null_count()) as u64)
    }

    fn remove(&mut self, row: Row) -> Result<()> {
        self.change(Term::of(row[0])?, coordinate(row[1])?, -1);
        Ok(())
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        self.combine(later, 1);
        Ok(())
    }

    fn retract(&mut self, part: &Self) -> Result<()> {
        self.combine(part, -1);
        Ok(())
    }

    fn value(&self, count: u64) -> Result<Value> {
        Ok((self.ratio(count)).map_or_else(|other| other, |ratio| ratio.to_f64().into()))
    }

    fn integer(&self, count: u64) -> Result<Value> {
        (self.ratio(count)).map_or_else(exact::nearest_integer, |ratio| ratio.to_integer())
    }

    fn figures(&self, _: u64) -> Vec<(&'static str, Value)> {
        let (MomentTotals { x, y, xx, xy, yy }, one) = self.totals();
        let over = |sum, divisor| Value::Float(Ratio::new(sum, divisor).to_f64());
        vec![
            ("sum_x", over(x, one.clone())),
            ("sum_y", y.to_f64().into()),
            ("sum_xx", over(xx, &one * &one)),
            ("sum_xy", over(xy, one)),
            ("sum_yy", yy.to_f64().into()),
            ("not_finite", Value::Int(self.non_finite as i64)),
        ]
    }

    fn is_possible(&self, count: u64) -> bool {
        let Some(finite) = count.checked_sub(self.non_finite) else {
            return false;
        };
        let Scatter { xx, xy, yy } = Scatter::of(&self.totals().0, finite);
        let can_scatter = |square: &Dyadic| square.is_zero() || (finite > 1 && is_positive(square));
        (self.moments.iter().flatten()).all(|moments| moments.is_possible(finite))
            && can_scatter(&xx)
            && can_scatter(&yy)
            && !(&(&xx * &yy) - &(&xy * &xy)).is_negative()
    }

    fn write(&self, writer: &mut Writer) {
        if CODE == SLOPE {
            writer.signed(self.unit);
        }
        for moments in &self.moments {
            let moments = moments.as_ref().filter(|moments| !moments.is_zero());
            writer.flag(moments.is_some());
            moments.inspect(|moments| moments.write(writer));
        }
        writer.unsigned(self.non_finite);
    }

    fn read(settings: Settings, reader: &mut Reader) -> Result<Self> {
        let mut regression = Self::empty(settings);
        if CODE == SLOPE {
            let unit = Some(reader.signed()?).filter(|unit| *unit > 0);
            regression.unit = unit.ok_or_else(|| damaged("a setting out of range"))?;
        }
        for moments in &mut regression.moments {
            if reader.flag()? {
                *moments = Some(Box::new(Moments::read(reader)?));
            }
        }
        regression.non_finite = reader.unsigned()?;
        Ok(regression)
    }
}
