//! `wr_cycle`, `wr_run`, `wr_span` and `wr_session`.

use std::cell::RefCell;

use pgrx::pg_sys::Datum;
use windrow_core::cut::{CutFunction, CutPartition};
use windrow_core::{Error, ErrorKind, Result, Value, time};

use crate::call::Call;
use crate::datum::Codec;
use crate::windowapi::Partition;

crate::export!(wr_cycle, wr_run, wr_span, wr_session);

fn wr_cycle(call: &Call) -> Result<Option<Datum>> {
    number(call, CutFunction::Cycle)
}

fn wr_run(call: &Call) -> Result<Option<Datum>> {
    number(call, CutFunction::Run)
}

fn wr_span(call: &Call) -> Result<Option<Datum>> {
    number(call, CutFunction::Span)
}

fn wr_session(call: &Call) -> Result<Option<Datum>> {
    number(call, CutFunction::Session)
}

fn number(call: &Call, function: CutFunction) -> Result<Option<Datum>> {
    let state = call.cached(|| State::new(call, function).map(RefCell::new));
    let number = state.and_then(|state| state.borrow_mut().number(&Partition::of(call)?));
    Ok((number.map_err(|error| error.within(function.name()))?).map(Datum::from))
}

struct State {
    function: CutFunction,
    codecs: Vec<Codec>,
    arguments: Vec<Value>,
    numbers: CutPartition,
    /// The position after the last row of the instant that has been numbered.
    instant_end: i64,
}

impl State {
    fn new(call: &Call, function: CutFunction) -> Result<Self> {
        let codecs = call.codecs()?;
        if let Some(unordered) = codecs.iter().find(|codec| !codec.is_ordered()) {
            let message = format!("a key of type {} has no order", unordered.type_name()?);
            return Err(Error::new(ErrorKind::WrongType, message).with_hint("Cast it to text."));
        }
        Ok(Self {
            function,
            arguments: vec![Value::Null; codecs.len()],
            codecs,
            numbers: CutPartition::new(function),
            instant_end: 0,
        })
    }

    fn number(&mut self, partition: &Partition<'_>) -> Result<Option<i64>> {
        let position = partition.position();
        if position == 0 {
            (self.numbers, self.instant_end) = (CutPartition::new(self.function), 0);
        }
        if position >= self.instant_end {
            self.instant_end = partition.read_ties(|row| {
                for (index, codec) in self.codecs.iter().enumerate() {
                    let (datum, argument) = (row.datum(index), &mut self.arguments[index]);
                    // SAFETY: the codec is for this argument's type.
                    unsafe { read(self.function, codec, datum, argument) }?;
                }
                self.numbers.add(&self.arguments)
            })?;
        }
        Ok(self.numbers.number())
    }
}

/// Reads an argument. A gap that is an `interval` becomes its seconds.
///
/// # Safety
/// `datum` is of the codec's type.
unsafe fn read(
    function: CutFunction,
    codec: &Codec,
    datum: Option<Datum>,
    target: &mut Value,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        if function == CutFunction::Session
            && let Some(gap) = crate::time::interval(codec, datum)
        {
            *target = time::seconds(gap?.micros()?).into();
            return Ok(());
        }
        codec.read(datum, target)
    }
}
