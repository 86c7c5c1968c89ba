//! `wr_weighted_mean`.

use super::prelude::*;
use crate::base::exact::{self, ExactSum, ProductSum, Ratio, Term};

#[derive(Clone, Debug, Default)]
pub struct WeightedMean {
    /// Of the rows whose weight is finite and above 0.
    products: ProductSum,
    weights: ExactSum,
    negative_weights: u64,
}

impl WeightedMean {
    #[inline]
    fn change(&mut self, row: Row, sign: i64) -> Result<()> {
        let (value, weight) = (Term::of(row[0])?, Term::of(row[1])?);
        match weight {
            Term::Finite { significand: 0, .. } => {}
            Term::Finite {
                significand: ..0, ..
            }
            | Term::NonFinite(f64::NEG_INFINITY) => {
                self.negative_weights = self.negative_weights.wrapping_add_signed(sign);
            }
            Term::Finite { .. } => {
                self.products.add_product(value, weight, sign);
                self.weights.add(weight, sign);
            }
            Term::NonFinite(_) => self.weights.add(weight, sign),
        }
        Ok(())
    }

    fn combine(&mut self, other: &Self, sign: i64) {
        self.products.merge(&other.products, sign);
        self.weights.merge(&other.weights, sign);
        let negative_weights = sign * other.negative_weights as i64;
        self.negative_weights = self.negative_weights.wrapping_add_signed(negative_weights);
    }

    /// The mean, or else the result where there is none or it is not finite.
    fn ratio(&self) -> Result<Ratio, Value> {
        let (weight, values) = (self.weights.total(), self.products.non_finite());
        let has_both_infinities = values.positive > 0 && values.negative > 0;
        if weight.is_zero() || self.weights.non_finite().count() > 0 || has_both_infinities {
            return Err(Value::Null);
        }
        match values.sum() {
            Some(x) => Err(x.into()),
            None => Ok(Ratio::new(self.products.total(), weight)),
        }
    }
}

impl Accumulator for WeightedMean {
    const FUNCTION: Function = {
        const PARAMETERS: &[Parameter] =
            &[Parameter::NUMBER, Parameter::new("weight", Role::Number)];
        Function::new::<Self>("weighted_mean", 4, PARAMETERS, Returns::Double)
            .with_removal(Removal::RowsAndStates)
    };

    fn empty(_: Settings) -> Self {
        Self::default()
    }

    #[inline]
    fn add(&mut self, row: Row) -> Result<()> {
        self.change(row, 1)
    }

    fn remove(&mut self, row: Row) -> Result<()> {
        self.change(row, -1)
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
        Ok(self
            .ratio()
            .map_or_else(|other| other, |mean| mean.to_f64().into()))
    }

    fn integer(&self, _: u64) -> Result<Value> {
        self.ratio()
            .map_or_else(exact::nearest_integer, |mean| mean.to_integer())
    }

    fn figures(&self, _: u64) -> Vec<(&'static str, Value)> {
        vec![
            ("weighted_sum", self.products.figure()),
            ("sum_of_weights", self.weights.figure()),
            ("negative_weights", Value::Int(self.negative_weights as i64)),
        ]
    }

    #[inline]
    fn warning(&self) -> Option<Error> {
        (self.negative_weights > 0).then(|| Error::invalid("a negative weight counts as 0"))
    }

    fn is_possible(&self, count: u64) -> bool {
        let weight = self.weights.total();
        count
            .checked_sub(self.negative_weights)
            .is_some_and(|weighted| {
                let with_products = if weight.is_zero() { 0 } else { weighted };
                !weight.is_negative()
                    && self.weights.is_possible(weighted)
                    && self.products.is_possible(with_products)
            })
    }

    #[inline]
    fn owns_memory(&self) -> bool {
        self.products.owns_memory() || self.weights.owns_memory()
    }

    fn write(&self, writer: &mut Writer) {
        self.products.write(writer);
        self.weights.write(writer);
        writer.unsigned(self.negative_weights);
    }

    fn read(_: Settings, reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            products: ExactSum::read(reader)?,
            weights: ExactSum::read(reader)?,
            negative_weights: reader.unsigned()?,
        })
    }
}
