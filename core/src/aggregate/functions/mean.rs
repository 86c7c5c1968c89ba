//! `wr_mean`.

use super::prelude::*;
use crate::base::exact::{self, ExactSum, Ratio, Term};

#[derive(Clone, Debug, Default)]
pub struct Mean {
    sum: ExactSum,
}

impl Mean {
    /// The mean, or else the result where there is none or it is not finite.
    #[inline]
    fn ratio(&self, count: u64) -> Result<Ratio, Value> {
        match self.sum.non_finite().sum() {
            None if count > 0 => Ok(Ratio::new(self.sum.total(), i128::from(count).into())),
            other => Err(other.into()),
        }
    }
}

impl Accumulator for Mean {
    const FUNCTION: Function =
        Function::new::<Self>("mean", 3, &[Parameter::NUMBER], Returns::Double)
            .with_removal(Removal::RowsAndStates)
            .with_aliases(&["avg"]);

    #[inline]
    fn empty(_: Settings) -> Self {
        Self::default()
    }

    #[inline(always)]
    fn add(&mut self, row: Row) -> Result<()> {
        Term::of(row[0]).map(|term| self.sum.add(term, 1))
    }

    fn add_batch(&mut self, inputs: &Inputs) -> Result<u64> {
        let Some(summary) = inputs.summary() else {
            return inputs.add_each(self);
        };
        self.sum.merge(&summary.sum, 1);
        Ok(summary.count)
    }

    fn remove(&mut self, row: Row) -> Result<()> {
        Term::of(row[0]).map(|term| self.sum.add(term, -1))
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        self.sum.merge(&later.sum, 1);
        Ok(())
    }

    fn retract(&mut self, part: &Self) -> Result<()> {
        self.sum.merge(&part.sum, -1);
        Ok(())
    }

    fn value(&self, count: u64) -> Result<Value> {
        Ok(self
            .ratio(count)
            .map_or_else(|other| other, |mean| mean.to_f64().into()))
    }

    fn integer(&self, count: u64) -> Result<Value> {
        self.ratio(count)
            .map_or_else(exact::nearest_integer, |mean| mean.to_integer())
    }

    fn figures(&self, _: u64) -> Vec<(&'static str, Value)> {
        vec![("sum", self.sum.figure())]
    }

    fn is_possible(&self, count: u64) -> bool {
        self.sum.is_possible(count)
    }

    #[inline]
    fn owns_memory(&self) -> bool {
        self.sum.owns_memory()
    }

    fn write(&self, writer: &mut Writer) {
        self.sum.write(writer);
    }

    fn read(_: Settings, reader: &mut Reader) -> Result<Self> {
        ExactSum::read(reader).map(|sum| Self { sum })
    }
}
