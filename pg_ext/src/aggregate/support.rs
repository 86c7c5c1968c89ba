//! The functions that `CREATE AGGREGATE` names. A query can make no value of their type
//! `internal`, so such an argument is NULL or a [`Group`].

use std::cell::{Cell, RefCell};

use pgrx::pg_sys::{self, Datum, MemoryContext};
use windrow_core::aggregate::{
    Accumulator, Arguments, Function, Partial, Role, Rows, Settings, Visitor,
};
use windrow_core::codec::{Reader, Writer};
use windrow_core::{Result, Value};

use super::group::{Group, aggregate_context};
use super::inputs::{Inputs, function_of, within};
use crate::call::Call;
use crate::datum::{Codec, Form};
use crate::{error, foreign, text};

crate::export!(
    aggregate_add,
    aggregate_enter,
    aggregate_leave,
    aggregate_value,
    aggregate_state,
    aggregate_combine,
    aggregate_send,
    aggregate_receive,
);

#[inline]
fn group(call: &Call, index: usize) -> Option<Group> {
    // SAFETY: see the top of this file.
    unsafe { Group::argument(call, index) }
}

/// How one aggregate in a query takes its rows.
struct Intake {
    function: &'static Function,
    inputs: RefCell<Inputs>,
    add: Add,
}

type Add = fn(&Intake, &Call) -> Result<Group>;

impl Intake {
    fn new(call: &Call) -> Result<Self> {
        let function = function_of(call)?;
        let codec = |index| Codec::of(call.argument_type(index)?);
        let codecs = (1..call.arguments().len())
            .map(codec)
            .collect::<Result<Vec<_>>>()?;
        Ok(Self {
            function,
            inputs: Inputs::new(function, &codecs)
                .map_err(within(function))?
                .into(),
            add: Function::visit(function.code, ChooseAdd(&codecs)),
        })
    }

    /// Runs a transition function, whose result is the group.
    #[inline]
    fn run(call: &Call, body: impl FnOnce(&Self) -> Result<Group>) -> Result<Option<Datum>> {
        let intake = call.cached(|| Self::new(call))?;
        Ok(Some(body(intake).map_err(within(intake.function))?.datum()))
    }

    #[inline]
    fn with_arguments<R>(
        &self,
        call: &Call,
        body: impl FnOnce(&Arguments) -> Result<R>,
    ) -> Result<R> {
        let mut inputs = self.inputs.borrow_mut();
        // SAFETY: the codecs are for the arguments after the state.
        body(unsafe { inputs.read(|index| call.datum(index + 1)) }?)
    }
}

struct ChooseAdd<'a>(&'a [Codec]);

impl Visitor for ChooseAdd<'_> {
    type Output = Add;

    fn visit<A: Accumulator>(self) -> Add {
        let takes_number = A::FUNCTION.has(Role::Number) || A::FUNCTION.has(Role::Ordered);
        let only = match self.0 {
            [only] if takes_number => only.form(),
            _ => return add_row::<A>,
        };
        match only {
            Form::Float8 => {
                |intake, call| add_number::<A, _>(intake, call, |word| f64::from_bits(word as u64))
            }
            Form::Int8 => |intake, call| add_number::<A, _>(intake, call, |word| word as i64),
            Form::Int4 => {
                |intake, call| add_number::<A, _>(intake, call, |word| i64::from(word as i32))
            }
            _ => add_row::<A>,
        }
    }
}

#[inline(never)]
fn add_row<A: Accumulator>(intake: &Intake, call: &Call) -> Result<Group> {
    intake.with_arguments(call, |arguments| {
        let group = match group(call, 0) {
            Some(group) => group,
            // SAFETY: the aggregate's context is live.
            None => unsafe {
                Group::of_tally::<A>(aggregate_context(call)?, arguments.settings()?)
            },
        };
        group.change::<A>(|tally| {
            arguments.check_settings(|| tally.settings())?;
            arguments.with_row(|row| tally.add(row))
        })?;
        Ok(group)
    })
}

/// [`add_row`] for one number that lies in the datum itself, with no codec and no buffer between.
#[inline(always)]
fn add_number<A: Accumulator, N: Into<Value> + Copy>(
    intake: &Intake,
    call: &Call,
    number: impl Fn(usize) -> N,
) -> Result<Group> {
    let (Some(group), Some(datum)) = (group(call, 0), call.datum(1)) else {
        return add_row::<A>(intake, call);
    };
    group
        .change::<A>(|tally| tally.add_number(number(datum.value())))
        .map(|()| group)
}

#[inline]
fn aggregate_add(call: &Call) -> Result<Option<Datum>> {
    Intake::run(call, |intake| (intake.add)(intake, call))
}

fn aggregate_enter(call: &Call) -> Result<Option<Datum>> {
    Intake::run(call, |intake| {
        intake.with_arguments(call, |arguments| {
            let group = match group(call, 0) {
                Some(group) => group,
                None => {
                    let frame = intake
                        .function
                        .start_frame(arguments.settings()?, Rows::Leave);
                    // SAFETY: the aggregate's context is live.
                    unsafe { Group::of_frame(aggregate_context(call)?, frame) }
                }
            };
            group.with_frame(|frame| {
                arguments.check_settings(|| frame.settings())?;
                arguments.with_row(|row| frame.enter(row)).map(|()| group)
            })
        })
    })
}

fn aggregate_leave(call: &Call) -> Result<Option<Datum>> {
    let group = group(call, 0).expect("a row leaves only after it has entered");
    let leave = |arguments: &Arguments| {
        group.with_frame(|frame| arguments.with_row(|row| frame.leave(row)))
    };
    Intake::run(call, |intake| {
        intake.with_arguments(call, leave).map(|()| group)
    })
}

/// How one aggregate in a query gives its results.
struct Outlet {
    function: &'static Function,
    codec: Codec,
    has_warned: Cell<bool>,
}

fn finish(call: &Call, result: fn(&dyn Partial) -> Result<Value>) -> Result<Option<Datum>> {
    let outlet = call.cached(|| {
        Ok(Outlet {
            function: function_of(call)?,
            codec: Codec::of(call.result_type()?)?,
            has_warned: Cell::new(false),
        })
    })?;
    let within = within(outlet.function);
    let finish = |partial: &dyn Partial| {
        if !outlet.has_warned.get()
            && let Some(warning) = partial.warning()
        {
            outlet.has_warned.set(true);
            error::warn(&within(warning));
        }
        outlet.codec.datum(&result(partial)?)
    };
    let datum = match group(call, 0) {
        Some(group) => group.with_partial(finish),
        None => finish(&*outlet.function.start(Settings::default())),
    };
    datum.map_err(&within)
}

fn aggregate_value(call: &Call) -> Result<Option<Datum>> {
    finish(call, |partial| partial.value())
}

fn aggregate_state(call: &Call) -> Result<Option<Datum>> {
    finish(call, |partial| partial.state())
}

/// Changes a group, which is first made in `context` if there is none.
struct Change<F> {
    group: Option<Group>,
    context: MemoryContext,
    change: F,
}

impl<F: FnOnce(&mut dyn Partial) -> Result<()>> Visitor for Change<F> {
    type Output = Result<Option<Datum>>;

    fn visit<A: Accumulator>(self) -> Self::Output {
        // SAFETY: both users pass a context that is live during the call.
        let start = || unsafe { Group::of_tally::<A>(self.context, Settings::default()) };
        let group = self.group.unwrap_or_else(start);
        group
            .change::<A>(|tally| (self.change)(tally))
            .map_err(within(&A::FUNCTION))?;
        Ok(Some(group.datum()))
    }
}

fn aggregate_combine(call: &Call) -> Result<Option<Datum>> {
    let Some(later) = group(call, 1) else {
        return Ok(call.datum(0));
    };
    let (group, context) = (group(call, 0), aggregate_context(call)?);
    later.with_partial(|later| {
        let change = |earlier: &mut dyn Partial| earlier.merge(later);
        Function::visit(
            later.function().code,
            Change {
                group,
                context,
                change,
            },
        )
    })
}

/// A worker's group, for the leader. Unlike a state it may hold values of any type.
fn aggregate_send(call: &Call) -> Result<Option<Datum>> {
    group(call, 0)
        .expect("the function is strict")
        .with_partial(|partial| {
            let mut writer = Writer::verbatim();
            writer.byte(partial.function().code);
            partial.write(&mut writer);
            text::varlena(writer.as_bytes()).map(Some)
        })
}

fn aggregate_receive(call: &Call) -> Result<Option<Datum>> {
    // The bytes may become datums unchecked, so only the executor may pass them.
    aggregate_context(call)?;
    // SAFETY: a backend has one thread, and PostgreSQL resets this context after the combine.
    let context = unsafe { pg_sys::CurrentMemoryContext };
    let receive = |bytes: &[u8]| {
        let mut reader = Reader::new(bytes).with_foreign(Some(foreign::read_verbatim));
        let code = reader.byte()?;
        let change = |partial: &mut dyn Partial| partial.restore(&mut reader);
        Function::visit(
            code,
            Change {
                group: None,
                context,
                change,
            },
        )
    };
    // SAFETY: the argument is the `bytea` that `aggregate_send` made.
    unsafe { text::with_contents(call.datum(0).expect("the function is strict"), receive) }
}
