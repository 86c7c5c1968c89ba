//! The functions that `CREATE AGGREGATE` names.

use std::cell::{Cell, RefCell, RefMut};
use std::mem::ManuallyDrop;

use windrow_core::aggregate::{
    Accumulator, Arguments, Function, Partial, Role, Rows, Settings, Visitor,
};
use windrow_core::codec::Writer;
use windrow_core::{Result, Value};

use super::inputs::{self, arguments_for, function_of, within};
use crate::sys::call::{Call, Output, Returned};
use crate::sys::datum::{Codec, Form};
use crate::sys::error;
use crate::sys::group::{self, Group};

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

/// How one aggregate in a query takes its rows.
struct Intake {
    function: &'static Function,
    arguments: RefCell<Arguments>,
    add: Add,
}

type Add = for<'call> fn(&Intake, &'call Call) -> Returned<'call>;

impl Intake {
    fn new(call: &Call) -> Result<Self> {
        let (function, codecs) = (function_of(call)?, &call.codecs()[1..]);
        Ok(Self {
            function,
            arguments: arguments_for(function, codecs)
                .map_err(within(function))?
                .into(),
            add: Function::visit(function.code, ChooseAdd(codecs)),
        })
    }

    /// Runs a transition function.
    #[inline]
    fn run<'call>(
        call: &'call Call,
        body: impl FnOnce(&Self) -> Returned<'call>,
    ) -> Returned<'call> {
        let intake = call.cached(|| Self::new(call))?;
        body(intake).map_err(within(intake.function))
    }

    /// The arguments after the state.
    #[inline]
    fn read(&self, call: &Call) -> Result<RefMut<'_, Arguments>> {
        let mut arguments = self.arguments.borrow_mut();
        for index in 0..arguments.passed() {
            inputs::read(&mut arguments, index, call.argument(index + 1))?;
        }
        Ok(arguments)
    }
}

struct ChooseAdd<'a>(&'a [Codec]);

impl Visitor for ChooseAdd<'_> {
    type Output = Add;

    fn visit<A: Accumulator>(self) -> Add {
        // A constant, so that only the regressions are compiled for each pair of types.
        if const { is_of_pairs(&A::FUNCTION) } {
            return add_of_pairs::<A>(self.0[0].form(), self.0[1].form());
        }
        if const { has_number_settings(&A::FUNCTION) } && matches!(self.0[0].form(), Form::Float8) {
            return add_with_settings::<A>;
        }
        let takes_number = [Role::Number, Role::Ordered, Role::Stored]
            .into_iter()
            .any(|role| A::FUNCTION.has(role));
        match self
            .0
            .first()
            .filter(|_| takes_number && self.0.len() == 1)
            .map(Codec::form)
        {
            Some(Form::Float8) => {
                |intake, call| add_number::<A>(intake, call, call.argument(1).float8())
            }
            Some(Form::Int8) => {
                |intake, call| add_number::<A>(intake, call, call.argument(1).int8())
            }
            Some(Form::Int4) => {
                |intake, call| add_number::<A>(intake, call, call.argument(1).int4().map(i64::from))
            }
            _ => |intake, call| add_row::<A>(intake, call, Group::of(call)),
        }
    }
}

const fn is_of_pairs(function: &Function) -> bool {
    matches!(function.parameters, [_, x] if matches!(x.role, Role::Coordinate))
}

const fn has_number_settings(function: &Function) -> bool {
    matches!(function.parameters, [_, next, ..] if matches!(next.role, Role::Fraction | Role::Setting(_)))
}

/// [`add_row`] for a double and the settings that the group has already, with no buffer between.
fn add_with_settings<'call, A: Accumulator>(intake: &Intake, call: &'call Call) -> Returned<'call> {
    let (mut group, x) = match (Group::of(call), call.argument(1).float8()) {
        (Some(group), Some(x)) => (group, x),
        (group, _) => return add_row::<A>(intake, call, group),
    };
    let mut is_same = true;
    group.change::<A>(
        #[inline(always)]
        |tally| {
            for (index, parameter) in (1..).zip(A::FUNCTION.parameters).skip(1) {
                let datum = call.argument(index);
                let passed = datum.float8().or(datum.int8().map(|n| n as f64));
                let held =
                    (parameter.role.number_setting()).and_then(|it| tally.settings().get(it));
                is_same &= index >= call.codecs().len() || passed == held;
            }
            match is_same {
                true => tally.add_number(x),
                false => Ok(()),
            }
        },
    )?;
    match is_same {
        true => Ok(group.into_output()),
        false => add_row::<A>(intake, call, Some(group)),
    }
}

fn add_of_pairs<A: Accumulator>(y: Form, x: Form) -> Add {
    macro_rules! add {
        ($y:ident, $x:ident, $value:expr) => {
            |intake, call| {
                let y = call.argument(1).$y().map(Value::from);
                add_pair::<A>(intake, call, y, call.argument(2).$x().map($value))
            }
        };
    }
    match (y, x) {
        (Form::Float8, Form::Float8) => add!(float8, float8, Value::Float),
        (Form::Float8, Form::Int8) => add!(float8, int8, Value::Int),
        (Form::Float8, Form::Int4) => add!(float8, int4, |n| Value::Int(n.into())),
        (Form::Float8, Form::Instant | Form::Timestamp) => {
            add!(float8, finite_time, Value::Instant)
        }
        (Form::Int8, Form::Int8) => add!(int8, int8, Value::Int),
        (Form::Int8, Form::Instant | Form::Timestamp) => add!(int8, finite_time, Value::Instant),
        _ => |intake, call| add_row::<A>(intake, call, Group::of(call)),
    }
}

/// [`add_row`] for two values that own no memory, with no buffer between.
#[inline(always)]
fn add_pair<'call, A: Accumulator>(
    intake: &Intake,
    call: &'call Call,
    y: Option<Value>,
    x: Option<Value>,
) -> Returned<'call> {
    let (y, x) = (ManuallyDrop::new(y), ManuallyDrop::new(x));
    match (Group::of(call), &*y, &*x) {
        (Some(mut group), Some(y), Some(x)) => {
            group.change::<A>(
                #[inline(always)]
                |tally| tally.add(&[y, x]),
            )?;
            Ok(group.into_output())
        }
        (group, ..) => add_row::<A>(intake, call, group),
    }
}

#[inline(never)]
fn add_row<'call, A: Accumulator>(
    intake: &Intake,
    call: &'call Call,
    group: Option<Group<'call>>,
) -> Returned<'call> {
    let arguments = intake.read(call)?;
    let mut group = match group {
        Some(group) => group,
        None => Group::of_tally::<A>(call, arguments.settings()?)?,
    };
    group.change::<A>(|tally| {
        arguments.check_settings(|| tally.settings())?;
        arguments.with_row(|row| tally.add(row))
    })?;
    Ok(group.into_output())
}

/// [`add_row`] for one number, with no buffer between.
#[inline(always)]
fn add_number<'call, A: Accumulator>(
    intake: &Intake,
    call: &'call Call,
    number: Option<impl Into<Value> + Copy>,
) -> Returned<'call> {
    match (Group::of(call), number) {
        (Some(mut group), Some(number)) => {
            group.change::<A>(|tally| tally.add_number(number))?;
            Ok(group.into_output())
        }
        (group, _) => add_row::<A>(intake, call, group),
    }
}

#[inline]
fn aggregate_add(call: &Call) -> Returned<'_> {
    Intake::run(call, |intake| (intake.add)(intake, call))
}

fn aggregate_enter(call: &Call) -> Returned<'_> {
    Intake::run(call, |intake| {
        let arguments = intake.read(call)?;
        let mut group = match Group::of(call) {
            Some(group) => group,
            None => Group::of_frame(
                call,
                intake
                    .function
                    .start_frame(arguments.settings()?, Rows::Leave),
            )?,
        };
        let frame = group.frame();
        arguments.check_settings(|| frame.settings())?;
        arguments.with_row(|row| frame.enter(row))?;
        Ok(group.into_output())
    })
}

fn aggregate_leave(call: &Call) -> Returned<'_> {
    let mut group = Group::of(call).expect("a row leaves only after it has entered");
    Intake::run(call, |intake| {
        intake
            .read(call)?
            .with_row(|row| group.frame().leave(row))?;
        Ok(group.into_output())
    })
}

/// How one aggregate in a query gives its results.
struct Outlet {
    function: &'static Function,
    has_warned: Cell<bool>,
}

fn finish(call: &Call, result: fn(&dyn Partial) -> Result<Value>) -> Returned<'_> {
    let outlet = call.cached(|| {
        Ok(Outlet {
            function: function_of(call)?,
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
        call.result(&result(partial)?)
    };
    let datum = match Group::of(call) {
        Some(mut group) => group.partial().and_then(finish),
        None => finish(&*outlet.function.start(Settings::default())),
    };
    datum.map_err(&within)
}

fn aggregate_value(call: &Call) -> Returned<'_> {
    finish(call, |partial| partial.value())
}

fn aggregate_state(call: &Call) -> Returned<'_> {
    finish(call, |partial| partial.state())
}

/// Changes the call's group, which is first made if there is none.
struct Change<'call, F>(&'call Call, F);

impl<'call, F: FnOnce(&mut dyn Partial) -> Result<()>> Visitor for Change<'call, F> {
    type Output = Returned<'call>;

    fn visit<A: Accumulator>(self) -> Returned<'call> {
        let Self(call, change) = self;
        let start = || Group::of_tally::<A>(call, Settings::default());
        let mut group = Group::of(call).map_or_else(start, Ok)?;
        (group.change::<A>(|tally| change(tally))).map_err(within(&A::FUNCTION))?;
        Ok(group.into_output())
    }
}

fn aggregate_combine(call: &Call) -> Returned<'_> {
    let Some(later) = group::later(call) else {
        return Ok(Group::of(call).map_or(Output::NULL, Group::into_output));
    };
    let merge = |earlier: &mut dyn Partial| earlier.merge(later);
    Function::visit(later.function().code, Change(call, merge))
}

/// A worker's group, for the leader. Unlike a state it may hold values of any type.
fn aggregate_send(call: &Call) -> Returned<'_> {
    let mut group = Group::of(call).expect("the function is strict");
    let (partial, mut writer) = (group.partial()?, Writer::verbatim());
    writer.byte(partial.function().code);
    partial.write(&mut writer);
    call.result(&Value::Bytes(writer.into_bytes().into()))
}

fn aggregate_receive(call: &Call) -> Returned<'_> {
    group::with_received(call, |mut reader| {
        let code = reader.byte()?;
        let restore = |partial: &mut dyn Partial| partial.restore(&mut reader);
        Function::visit(code, Change(call, restore))
    })
}
