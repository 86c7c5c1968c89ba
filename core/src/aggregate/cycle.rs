//! `wr_cycle_<name>`: the running value of an aggregate within the current cycle.

use super::{Arguments, Partial, Role};
use crate::cut::{Cutter, Signals};
use crate::{Error, Result, Value};

/// One partition. The rows that tie are added, and then their one value is read.
#[derive(Clone, Debug, Default)]
pub struct RunningCycle {
    partial: Option<Box<dyn Partial>>,
    signals: Signals,
    /// Counts the instants. As the key of first and last, it keeps ties from going by row order.
    instant: i64,
    is_read: bool,
}

impl RunningCycle {
    /// Adds a row to the current instant, or starts the next if that has been read.
    ///
    /// # Errors
    /// If the function cannot take the arguments.
    pub fn add(&mut self, arguments: &Arguments, flag: bool) -> Result<()> {
        let function = arguments.function();
        let partial = match &mut self.partial {
            Some(partial) => partial,
            none => none.insert(function.start(arguments.settings()?)),
        };
        arguments.check_settings(|| partial.settings())?;
        if std::mem::take(&mut self.is_read) {
            if Cutter::CycleEnd.cut(true, &self.signals).closes_after {
                partial.reset();
            }
            self.signals.flag = false;
            self.instant += 1;
        }
        self.signals.flag |= flag;
        arguments.with_row(|row| match row {
            [value] if function.has(Role::Key) => partial.add(&[value, &self.instant.into()]),
            _ => partial.add(row),
        })
    }

    /// The value at the current instant.
    ///
    /// # Errors
    /// If it does not fit its type.
    pub fn value(&mut self) -> Result<Value> {
        self.is_read = true;
        self.partial
            .as_deref()
            .map_or(Ok(Value::Null), Partial::value)
    }

    /// What the user should be told about the rows of the current cycle.
    pub fn warning(&self) -> Option<Error> {
        self.partial.as_ref()?.warning()
    }
}
