//! `wr_cycle`, `wr_run`, `wr_span` and `wr_session`.
//!
//! Under the default frame SQLite steps all the rows that tie, and then asks for one value.

use windrow_core::cut::{CutFunction, CutPartition};
use windrow_core::{Error, ErrorKind, Result, Value, imported};

use crate::sys::function::{self, Effects, WindowFunction};
use crate::sys::{Call, Connection};

pub fn register(db: &Connection) -> Result<()> {
    for (function, arities) in [
        (CutFunction::Cycle, 1..=2),
        (CutFunction::Run, -1..=-1),
        (CutFunction::Span, 1..=2),
        (CutFunction::Session, 2..=2),
    ] {
        function::window(db, function.name(), arities, Effects::Pure, Cut(function))?;
    }
    Ok(())
}

/// The error for a function that needs the default frame and was given another, or none.
pub fn needs_default_frame() -> Error {
    let message = "it needs OVER with the default frame";
    Error::new(ErrorKind::Windowing, message)
        .with_hint("Call it with OVER (PARTITION BY … ORDER BY …) and no ROWS, RANGE or EXCLUDE.")
}

#[derive(Clone)]
struct Cut(CutFunction);

struct State {
    partition: CutPartition,
    arguments: Vec<Value>,
}

impl WindowFunction for Cut {
    type State = State;

    fn start(&self) -> State {
        State {
            partition: CutPartition::new(self.0),
            arguments: Vec::new(),
        }
    }

    fn step(&self, state: &mut State, row: &Call<'_>) -> Result<()> {
        state.arguments.resize(row.count(), Value::Null);
        for (index, argument) in state.arguments.iter_mut().enumerate() {
            row.read(index, argument)?;
            if self.0 == CutFunction::Run
                && let Some(key) = argument.as_text().and_then(imported::key)
            {
                *argument = key;
            }
        }
        state.partition.add(&state.arguments)
    }

    fn inverse(&self, _: &mut State, _: &Call<'_>) -> Result<()> {
        Err(needs_default_frame())
    }

    fn value(&self, state: &mut State) -> Result<Value> {
        Ok(state.partition.number().into())
    }

    /// SQLite uses this result only without `OVER` or with `EXCLUDE`.
    fn finish(&self, _: State) -> Result<Value> {
        Err(needs_default_frame())
    }
}
