//! `wr_rms`.

use super::prelude::*;
use crate::base::exact::{self, ProductSum, Ratio, Term};

#[derive(Clone, Debug, Default)]
pub struct Rms {
    squares: ProductSum,
}

impl Rms {
    /// The mean square, or else the result where there is none or it is not finite.
    fn mean_square(&self, count: u64) -> Result<Ratio, Value> {
        match self.squares.non_finite().sum() {
            None if count > 0 => Ok(Ratio::new(self.squares.total(), i128::from(count).into())),
            other => Err(other.into()),
        }
    }
}

impl Accumulator for Rms {
    const FUNCTION: Function =
        Function::new::<Self>("rms", 20, &[Parameter::NUMBER], Returns::Double)
            .with_removal(Removal::RowsAndStates);

    #[inline]
    fn empty(_: Settings) -> Self {
        Self::default()
    }

    #[inline(always)]
    fn add(&mut self, row: Row) -> Result<()> {
        Term::of(row[0]).map(|term| self.squares.add_product(term, term, 1))
    }

    fn add_batch(&mut self, inputs: &Inputs) -> Result<u64> {
        let Some(summary) = inputs.summary() else {
            return inputs.add_each(self);
        };
        self.squares.merge(&summary.squares, 1);
        Ok(summary.count)
    }

    fn remove(&mut self, row: Row) -> Result<()> {
        Term::of(row[0]).map(|term| self.squares.add_product(term, term, -1))
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        self.squares.merge(&later.squares, 1);
        Ok(())
    }

    fn retract(&mut self, part: &Self) -> Result<()> {
        self.squares.merge(&part.squares, -1);
        Ok(())
    }

    fn value(&self, count: u64) -> Result<Value> {
        let square = self.mean_square(count);
        Ok(square.map_or_else(|other| other, |square| square.sqrt_to_f64().into()))
    }

    fn integer(&self, count: u64) -> Result<Value> {
        (self.mean_square(count))
            .map_or_else(exact::nearest_integer, |square| square.sqrt_to_integer())
    }

    fn figures(&self, _: u64) -> Vec<(&'static str, Value)> {
        vec![("sum_of_squares", self.squares.figure())]
    }

    fn is_possible(&self, count: u64) -> bool {
        self.squares.is_possible(count)
            && self.squares.non_finite().negative == 0
            && !self.squares.total().is_negative()
    }

    #[inline]
    fn owns_memory(&self) -> bool {
        self.squares.owns_memory()
    }

    fn write(&self, writer: &mut Writer) {
        self.squares.write(writer);
    }

    fn read(_: Settings, reader: &mut Reader) -> Result<Self> {
        ProductSum::read(reader).map(|squares| Self { squares })
    }
}
