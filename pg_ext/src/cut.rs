//! `wr_cycle`, `wr_run`, `wr_span` and `wr_session`.

use std::cell::RefCell;

use windrow_core::cut::{CutFunction, CutPartition};
use windrow_core::{Error, ErrorKind, Result, Value, time};

use crate::sys::call::{Call, Returned};
use crate::sys::window::Partition;

crate::export!(wr_cycle, wr_run, wr_span, wr_session);

fn wr_cycle(call: &Call) -> Returned<'_> {
    number(call, CutFunction::Cycle)
}

fn wr_run(call: &Call) -> Returned<'_> {
    number(call, CutFunction::Run)
}

fn wr_span(call: &Call) -> Returned<'_> {
    number(call, CutFunction::Span)
}

fn wr_session(call: &Call) -> Returned<'_> {
    number(call, CutFunction::Session)
}

fn number(call: &Call, function: CutFunction) -> Returned<'_> {
    let state = call.cached(|| State::new(call, function).map(RefCell::new));
    let number = state.and_then(|state| state.borrow_mut().number(Partition::of(call)?));
    call.result(
        &number
            .map_err(|error| error.within(function.name()))?
            .into(),
    )
}

struct State {
    function: CutFunction,
    arguments: Vec<Value>,
    numbers: CutPartition,
    /// The position after the last row of the instant that has been numbered.
    instant_end: i64,
}

impl State {
    fn new(call: &Call, function: CutFunction) -> Result<Self> {
        let codecs = call.codecs();
        if let Some(unordered) = codecs.iter().find(|codec| !codec.is_ordered()) {
            let message = format!("a key of type {} has no order", unordered.type_name()?);
            return Err(Error::new(ErrorKind::WrongType, message).with_hint("Cast it to text."));
        }
        Ok(Self {
            function,
            arguments: vec![Value::Null; codecs.len()],
            numbers: CutPartition::new(function),
            instant_end: 0,
        })
    }

    fn number(&mut self, partition: Partition<'_>) -> Result<Option<i64>> {
        let position = partition.position();
        if position == 0 {
            (self.numbers, self.instant_end) = (CutPartition::new(self.function), 0);
        }
        if position >= self.instant_end {
            self.instant_end = partition.read_ties(|mut row| {
                for (index, target) in self.arguments.iter_mut().enumerate() {
                    let argument = row.argument(index);
                    match (self.function == CutFunction::Session).then(|| argument.interval()) {
                        Some(Some(gap)) => *target = time::seconds(gap?.micros()?).into(),
                        _ => argument.read(target)?,
                    }
                }
                self.numbers.add(&self.arguments)
            })?;
        }
        Ok(self.numbers.number())
    }
}
