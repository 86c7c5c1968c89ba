//! Every aggregate of the core's list in all its forms, and the functions on states.

use std::ops::RangeInclusive;

use rusqlite::types::ValueRef;
use windrow_core::aggregate::{
    Arguments, DOWNSAMPLE, FUNCTIONS, Frame, Function, MERGE, Role, Rows, RunningCycle, Settings,
    state,
};
use windrow_core::{Error, Result, Value, imported};

use crate::cut::needs_default_frame;
use crate::sys::function::{self, Effects, WindowFunction};
use crate::sys::{Call, Connection};
use crate::{error, value};

/// All text in SQLite follows the rules for imported text.
const IMPORTED_TEXT: bool = true;

pub fn register(db: &Connection) -> Result<()> {
    let aggregate = |name: &str, function, arities: RangeInclusive<usize>, gives_state| {
        arities.into_iter().try_for_each(|arity| {
            let arguments = Arguments::new(function, arity);
            let form = Aggregate {
                arguments,
                gives_state,
            };
            function::window(
                db,
                name,
                arity as i32..=arity as i32,
                Effects::PureJson,
                form,
            )
        })
    };
    for function in FUNCTIONS {
        let name = function.name;
        aggregate(&format!("wr_{name}"), function, function.arities(), false)?;
        aggregate(
            &format!("wr_{name}_state"),
            function,
            function.state_arities(),
            true,
        )?;
        for arity in function.cycle_arities() {
            let (form, with_flag) = (Cycle(Arguments::new(function, arity)), arity as i32 + 1);
            let name = format!("wr_cycle_{name}");
            function::window(db, &name, with_flag..=with_flag, Effects::PureJson, form)?;
        }
    }
    aggregate("wr_merge", MERGE, MERGE.arities(), true)?;
    aggregate("wr_downsample", DOWNSAMPLE, DOWNSAMPLE.arities(), false)?;
    function::scalar(db, "wr_combine", 2..=2, Effects::Pure, |call| {
        state::combine(&state_at(call, 0)?, &state_at(call, 1)?, IMPORTED_TEXT)
    })?;
    function::scalar(db, "wr_retract", 2..=2, Effects::Pure, |call| {
        state::retract(&state_at(call, 0)?, &state_at(call, 1)?)
    })?;
    function::scalar(db, "wr_value", 1..=2, Effects::PureJson, |call| {
        state::value(&state_at(call, 0)?, IMPORTED_TEXT)
    })?;
    function::scalar(db, "wr_quantile_of", 2..=3, Effects::Pure, |call| {
        let q = match call.value(1)? {
            Value::Text(text) => imported::number(&text, Default::default())?,
            q => q,
        };
        state::quantile(&state_at(call, 0)?, &q)
    })?;
    function::scalar(db, "wr_describe", 1..=1, Effects::PureJson, |call| {
        state::describe(&state_at(call, 0)?)
    })
}

fn state_at(call: &Call<'_>, index: usize) -> Result<Value> {
    match call.raw(index) {
        ValueRef::Text([]) => Ok(Value::Null),
        other => value::owned(other),
    }
}

#[inline]
fn read(row: &Call<'_>, arguments: &mut Arguments) -> Result<()> {
    for index in 0..arguments.passed() {
        match row.raw(index) {
            ValueRef::Text([_, ..]) | ValueRef::Blob(_)
                if arguments.role(index) == Role::Presence =>
            {
                *arguments.value_mut(index) = Value::Bool(true);
            }
            ValueRef::Text(text) => arguments.import(index, value::text(text)?)?,
            other => value::read(other, arguments.value_mut(index))?,
        }
    }
    Ok(())
}

/// Logs the first warning of a group or partition.
#[derive(Default)]
struct FirstWarning {
    is_logged: bool,
}

impl FirstWarning {
    #[inline]
    fn log(&mut self, function: &Function, warning: impl FnOnce() -> Option<Error>) {
        if !self.is_logged
            && let Some(warning) = warning()
        {
            error::warn(&warning.within(format_args!("wr_{}", function.name)));
            self.is_logged = true;
        }
    }
}

/// `wr_<name>` or `wr_<name>_state`.
#[derive(Clone)]
struct Aggregate {
    arguments: Arguments,
    gives_state: bool,
}

struct Group {
    arguments: Arguments,
    /// Made for the first row, which brings the settings.
    frame: Option<Box<dyn Frame>>,
    warning: FirstWarning,
}

impl Group {
    #[inline(never)]
    fn enter(&mut self, row: &Call<'_>) -> Result<()> {
        read(row, &mut self.arguments)?;
        let (frame, arguments) = self.frame()?;
        arguments.check_settings(|| frame.settings())?;
        arguments.with_row(|row| frame.enter(row))
    }

    #[inline]
    fn frame(&mut self) -> Result<(&mut dyn Frame, &Arguments)> {
        let frame = match &mut self.frame {
            Some(frame) => frame,
            none => {
                let mut settings = self.arguments.settings()?;
                settings.imported_text = IMPORTED_TEXT;
                none.insert(
                    self.arguments
                        .function()
                        .start_frame(settings, Rows::MayLeave),
                )
            }
        };
        Ok((&mut **frame, &self.arguments))
    }
}

impl WindowFunction for Aggregate {
    type State = Group;

    fn start(&self) -> Group {
        Group {
            arguments: self.arguments.clone(),
            frame: None,
            warning: FirstWarning::default(),
        }
    }

    #[inline]
    fn step(&self, group: &mut Group, row: &Call<'_>) -> Result<()> {
        match (&mut group.frame, row.only_number()) {
            (Some(frame), ValueRef::Real(x)) => frame.enter_double(x),
            (Some(frame), ValueRef::Integer(n)) => frame.enter_integer(n),
            _ => group.enter(row),
        }
    }

    fn inverse(&self, group: &mut Group, row: &Call<'_>) -> Result<()> {
        read(row, &mut group.arguments)?;
        let (frame, arguments) = group.frame()?;
        arguments.with_row(|row| frame.leave(row))
    }

    fn value(&self, group: &mut Group) -> Result<Value> {
        let (function, empty) = (self.arguments.function(), &mut None);
        let partial = match &mut group.frame {
            Some(frame) => frame.current()?,
            None => &**empty.insert(function.start(Settings::default())),
        };
        group.warning.log(function, || partial.warning());
        if self.gives_state {
            partial.state()
        } else {
            partial.value()
        }
    }
}

/// `wr_cycle_<name>`. Under the default frame SQLite steps the rows that tie, then asks once.
#[derive(Clone)]
struct Cycle(Arguments);

impl WindowFunction for Cycle {
    type State = (Arguments, RunningCycle, FirstWarning);

    fn start(&self) -> Self::State {
        (
            self.0.clone(),
            RunningCycle::default(),
            FirstWarning::default(),
        )
    }

    fn step(&self, (arguments, cycle, _): &mut Self::State, row: &Call<'_>) -> Result<()> {
        read(row, arguments)?;
        cycle.add(arguments, imported::flag(&row.value(arguments.passed())?)?)
    }

    fn inverse(&self, _: &mut Self::State, _: &Call<'_>) -> Result<()> {
        Err(needs_default_frame())
    }

    fn value(&self, (_, cycle, warning): &mut Self::State) -> Result<Value> {
        warning.log(self.0.function(), || cycle.warning());
        cycle.value()
    }

    /// SQLite uses this result only without `OVER` or with `EXCLUDE`.
    fn finish(&self, _: Self::State) -> Result<Value> {
        Err(needs_default_frame())
    }
}
