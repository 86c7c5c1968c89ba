//! `wr_merge`, and the field function `merge`.

use super::prelude::*;
use crate::aggregate::{Partial, state};

/// The first state decides the function.
#[derive(Clone, Debug)]
pub struct Merge {
    merged: Option<Box<dyn Partial>>,
    imported_text: bool,
}

impl Merge {
    pub fn merged(&self) -> Option<&dyn Partial> {
        self.merged.as_deref()
    }
}

impl Accumulator for Merge {
    const FUNCTION: Function = {
        const STATE: Parameter = Parameter::new("state", Role::State);
        Function::new::<Self>("merge", 0, &[STATE], Returns::Merged)
    };

    fn empty(settings: Settings) -> Self {
        Self {
            merged: None,
            imported_text: settings.imported_text,
        }
    }

    fn settings(&self) -> Settings {
        Settings {
            imported_text: self.imported_text,
            ..Settings::default()
        }
    }

    fn add(&mut self, row: Row) -> Result<()> {
        let later = state::decode(row[0], self.imported_text)?;
        match &mut self.merged {
            Some(merged) => merged.merge(&*later)?,
            None => self.merged = Some(later),
        }
        Ok(())
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        match (&mut self.merged, later.merged()) {
            (Some(merged), Some(later)) => merged.merge(later)?,
            (None, _) => self.merged.clone_from(&later.merged),
            (Some(_), None) => {}
        }
        Ok(())
    }

    fn value(&self, _: u64) -> Result<Value> {
        self.merged().map_or(Ok(Value::Null), Partial::value)
    }

    fn integer(&self, _: u64) -> Result<Value> {
        self.merged().map_or(Ok(Value::Null), Partial::integer)
    }

    fn figures(&self, _: u64) -> Vec<(&'static str, Value)> {
        self.merged().map(Partial::figures).unwrap_or_default()
    }

    fn write(&self, writer: &mut Writer) {
        writer.flag(self.merged.is_some());
        if let Some(merged) = self.merged() {
            state::write_with_function(merged, writer);
        }
    }

    fn read(settings: Settings, reader: &mut Reader) -> Result<Self> {
        let merged = reader
            .flag()?
            .then(|| state::read_with_function(reader))
            .transpose()?;
        Ok(Self {
            merged,
            ..Self::empty(settings)
        })
    }
}
