//! `wr_cycle_<name>`.

use std::cell::RefCell;

use windrow_core::aggregate::{Arguments, Function, RunningCycle};
use windrow_core::{Error, Result, Value};

use super::inputs::{self, arguments_for, function_of};
use crate::sys::call::{Call, Returned};
use crate::sys::error;
use crate::sys::window::Partition;

crate::export!(aggregate_cycle);

fn aggregate_cycle(call: &Call) -> Returned<'_> {
    let mut state = call
        .cached(|| State::new(call).map(RefCell::new))?
        .borrow_mut();
    state
        .result(call)
        .map_err(|error| named(state.function, error))
}

fn named(function: &Function, error: Error) -> Error {
    error.within(format_args!("wr_cycle_{}", function.name))
}

struct State {
    function: &'static Function,
    arguments: Arguments,
    cycle: RunningCycle,
    /// The value of the current instant, and the position after its last row.
    instant: (Value, i64),
    has_warned: bool,
}

impl State {
    fn new(call: &Call) -> Result<Self> {
        let (function, codecs) = (function_of(call)?, call.codecs());
        let before_flag = &codecs[..codecs.len() - 1];
        Ok(Self {
            function,
            arguments: arguments_for(function, before_flag)
                .map_err(|error| named(function, error))?,
            cycle: RunningCycle::default(),
            instant: (Value::Null, 0),
            has_warned: false,
        })
    }

    fn result<'call>(&mut self, call: &'call Call) -> Returned<'call> {
        let partition = Partition::of(call)?;
        if partition.position() == 0 {
            (self.cycle, self.instant.1) = (RunningCycle::default(), 0);
        }
        if partition.position() >= self.instant.1 {
            let end = partition.read_ties(|mut row| {
                let flag = self.arguments.passed();
                let ends = row.argument(flag).bool() == Some(true);
                for index in 0..flag {
                    inputs::read(&mut self.arguments, index, row.argument(index))?;
                }
                self.cycle.add(&self.arguments, ends)
            })?;
            self.instant = (self.cycle.value()?, end);
            if !self.has_warned
                && let Some(warning) = self.cycle.warning()
            {
                self.has_warned = true;
                error::warn(&named(self.function, warning));
            }
        }
        call.result(&self.instant.0)
    }
}
