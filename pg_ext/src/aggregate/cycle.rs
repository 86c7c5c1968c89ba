//! `wr_cycle_<name>`.

use std::cell::RefCell;

use pgrx::pg_sys::Datum;
use windrow_core::aggregate::{Function, RunningCycle};
use windrow_core::{Error, Result, Value};

use super::inputs::{Inputs, function_of};
use crate::call::Call;
use crate::datum::Codec;
use crate::error;
use crate::windowapi::Partition;

crate::export!(aggregate_cycle);

fn aggregate_cycle(call: &Call) -> Result<Option<Datum>> {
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
    inputs: Inputs,
    output: Codec,
    cycle: RunningCycle,
    /// The value of the current instant, and the position after its last row.
    instant: (Value, i64),
    has_warned: bool,
}

impl State {
    fn new(call: &Call) -> Result<Self> {
        let (function, codecs) = (function_of(call)?, call.codecs()?);
        let before_flag = &codecs[..codecs.len() - 1];
        Ok(Self {
            function,
            inputs: Inputs::new(function, before_flag).map_err(|error| named(function, error))?,
            output: Codec::of(call.result_type()?)?,
            cycle: RunningCycle::default(),
            instant: (Value::Null, 0),
            has_warned: false,
        })
    }

    fn result(&mut self, call: &Call) -> Result<Option<Datum>> {
        let partition = Partition::of(call)?;
        if partition.position() == 0 {
            (self.cycle, self.instant.1) = (RunningCycle::default(), 0);
        }
        if partition.position() >= self.instant.1 {
            let end = partition.read_ties(|row| {
                let flag = row
                    .datum(call.arguments().len() - 1)
                    .is_some_and(|flag| flag.value() != 0);
                // SAFETY: the codecs are for the arguments before the flag.
                self.cycle
                    .add(unsafe { self.inputs.read(|index| row.datum(index)) }?, flag)
            })?;
            self.instant = (self.cycle.value()?, end);
            if !self.has_warned
                && let Some(warning) = self.cycle.warning()
            {
                self.has_warned = true;
                error::warn(&named(self.function, warning));
            }
        }
        self.output.datum(&self.instant.0)
    }
}
