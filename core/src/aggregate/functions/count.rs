//! `wr_count`.

use super::prelude::*;

/// The tally around every accumulator already counts, so this one holds nothing.
#[derive(Clone, Debug)]
pub struct Count;

impl Accumulator for Count {
    const FUNCTION: Function = {
        const PARAMETERS: &[Parameter] = &[Parameter::new("x", Role::Presence).optional()];
        Function::new::<Self>("count", 1, PARAMETERS, Returns::Integer)
            .with_removal(Removal::RowsAndStates)
    };

    fn empty(_: Settings) -> Self {
        Self
    }

    fn add(&mut self, _: Row) -> Result<()> {
        Ok(())
    }

    fn add_batch(&mut self, inputs: &Inputs) -> Result<u64> {
        let nulls = inputs.columns().iter().map(|values| values.null_count());
        Ok((inputs.count() - nulls.sum::<usize>()) as u64)
    }

    fn merge(&mut self, _: &Self) -> Result<()> {
        Ok(())
    }

    fn retract(&mut self, _: &Self) -> Result<()> {
        Ok(())
    }

    fn value(&self, count: u64) -> Result<Value> {
        Ok(Value::Int(count as i64))
    }

    fn write(&self, _: &mut Writer) {}

    fn read(_: Settings, _: &mut Reader) -> Result<Self> {
        Ok(Self)
    }
}
