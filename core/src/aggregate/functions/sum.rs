//! `wr_sum`.

use num_bigint::BigInt;

use super::decimals::{Decimals, numeric};
use super::prelude::*;
use crate::base::exact::{self, Dyadic, ExactSum, Ratio, Term};

/// With a float among the terms the sum is a float, else with a `numeric` a `numeric`, and else an
/// integer.
#[derive(Clone, Debug, Default)]
pub struct Sum {
    /// The integers and the floats, and any `numeric` that is not finite.
    binary: ExactSum,
    floats: u64,
    decimals: Option<Box<Decimals>>,
}

impl Sum {
    #[inline(always)]
    fn change(&mut self, value: &Value, sign: i64) -> Result<()> {
        match value {
            Value::Float(x) => {
                self.binary.add(*x, sign);
                self.floats = self.floats.wrapping_add_signed(sign);
            }
            Value::Int(n) => self.binary.add(*n, sign),
            _ => self.change_by_other(value, sign)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn change_by_other(&mut self, value: &Value, sign: i64) -> Result<()> {
        match value {
            Value::Numeric(digits) => {
                if !self.decimals.get_or_insert_default().add(digits, sign) {
                    self.binary.add(Term::of(value)?, sign);
                }
                Ok(())
            }
            Value::Spelled(spelled) => self.change(&spelled.number, sign),
            _ => self.change(&exact::float(value)?.into(), sign),
        }
    }

    fn combine(&mut self, other: &Self, sign: i64) {
        self.binary.merge(&other.binary, sign);
        self.floats = self.floats.wrapping_add_signed(sign * other.floats as i64);
        if let Some(decimals) = other.decimals() {
            self.decimals.get_or_insert_default().merge(decimals, sign);
        }
    }

    fn decimals(&self) -> Option<&Decimals> {
        self.decimals
            .as_deref()
            .filter(|decimals| !decimals.is_empty())
    }

    /// The sum of the finite terms of all kinds.
    fn ratio(&self) -> Ratio {
        let (digits, scale) = self
            .decimals()
            .map(|all| all.total(BigInt::ZERO))
            .unwrap_or_default();
        let power = Dyadic::from(BigInt::from(10).pow(scale));
        Ratio::new(&(&self.binary.total() * &power) + &digits.into(), power)
    }

    /// The sum where no term is a float, so that the binary part is whole.
    fn decimal(&self, decimals: &Decimals) -> Value {
        if let Some(x) = self.binary.non_finite().sum() {
            return Value::Numeric(Value::Float(x).to_string().into());
        }
        let (odd, exponent) = self.binary.total().to_big();
        let (digits, scale) = decimals.total(odd << exponent);
        numeric(&digits, scale)
    }
}

impl Accumulator for Sum {
    const FUNCTION: Function =
        Function::new::<Self>("sum", 2, &[Parameter::NUMBER], Returns::WidestOfKind)
            .with_removal(Removal::RowsAndStates);

    #[inline]
    fn empty(_: Settings) -> Self {
        Self::default()
    }

    #[inline(always)]
    fn add(&mut self, row: Row) -> Result<()> {
        self.change(row[0], 1)
    }

    fn add_batch(&mut self, inputs: &Inputs) -> Result<u64> {
        if let Some(decimals) = inputs.columns()[0].decimals() {
            return Ok(self.decimals.get_or_insert_default().add_all(decimals));
        }
        let Some(summary) = inputs.summary() else {
            return inputs.add_each(self);
        };
        self.binary.merge(&summary.sum, 1);
        self.floats += summary.floats();
        Ok(summary.count)
    }

    fn remove(&mut self, row: Row) -> Result<()> {
        self.change(row[0], -1)
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        self.combine(later, 1);
        Ok(())
    }

    fn retract(&mut self, part: &Self) -> Result<()> {
        self.combine(part, -1);
        Ok(())
    }

    fn value(&self, _: u64) -> Result<Value> {
        Ok(match (self.floats, self.decimals()) {
            (0, None) => {
                return self
                    .binary
                    .total()
                    .to_i64()
                    .map(Value::Int)
                    .ok_or_else(overflow);
            }
            (0, Some(decimals)) => self.decimal(decimals),
            (_, Some(_)) if self.binary.non_finite().count() == 0 => self.ratio().to_f64().into(),
            _ => self.binary.to_f64().into(),
        })
    }

    fn integer(&self, count: u64) -> Result<Value> {
        match self.floats > 0 && self.binary.non_finite().count() == 0 {
            true => self.ratio().to_integer(),
            false => exact::nearest_integer(self.value(count)?),
        }
    }

    fn figures(&self, count: u64) -> Vec<(&'static str, Value)> {
        vec![(
            "sum",
            self.value(count)
                .unwrap_or_else(|_| self.decimal(&Decimals::default())),
        )]
    }

    fn is_possible(&self, count: u64) -> bool {
        let numerics = self.decimals().map_or(Some(0), Decimals::count);
        let Some(inexact) = numerics.and_then(|numerics| numerics.checked_add(self.floats)) else {
            return false;
        };
        let (odd, exponent) = self.binary.total().to_big();
        let integers = count.saturating_sub(inexact);
        let integers_suffice =
            || exponent >= 0 && odd.magnitude() << exponent <= (u128::from(integers) << 63).into();
        inexact <= count
            && self.binary.non_finite().count() <= inexact
            && self.binary.is_possible(count)
            && (self.floats > 0 || integers_suffice())
    }

    #[inline]
    fn owns_memory(&self) -> bool {
        self.binary.owns_memory() || self.decimals.is_some()
    }

    fn write(&self, writer: &mut Writer) {
        self.binary.write(writer);
        writer.unsigned(self.floats);
        self.decimals()
            .unwrap_or(&Decimals::default())
            .write(writer);
    }

    fn read(_: Settings, reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            binary: ExactSum::read(reader)?,
            floats: reader.unsigned()?,
            decimals: Some(Decimals::read(reader)?)
                .filter(|all| !all.is_empty())
                .map(Box::new),
        })
    }
}

fn overflow() -> Error {
    Error::new(
        ErrorKind::OutOfRange,
        "the sum does not fit in a 64-bit integer",
    )
    .with_hint("Cast the values to double precision or, in PostgreSQL, to numeric.")
}
