//! `wr_combine`, `wr_retract`, `wr_value` and `wr_describe`.

use windrow_core::aggregate::state;
use windrow_core::{Error, ErrorKind, Result, Value};

use crate::sys::call::{Call, Returned};

crate::export!(wr_combine, wr_retract, wr_value, wr_describe);

/// Outside views and streams, PostgreSQL takes text as it is.
const IMPORTED_TEXT: bool = false;

fn wr_combine(call: &Call) -> Returned<'_> {
    on_states(call, "wr_combine", |[a, b]| {
        state::combine(a, b, IMPORTED_TEXT)
    })
}

fn wr_retract(call: &Call) -> Returned<'_> {
    on_states(call, "wr_retract", |[a, b]| state::retract(a, b))
}

fn wr_describe(call: &Call) -> Returned<'_> {
    on_states(call, "wr_describe", |[state]| state::describe(state))
}

fn wr_value(call: &Call) -> Returned<'_> {
    on_states(call, "wr_value", |[state]| {
        let value = state::value(state, IMPORTED_TEXT)?;
        let spells_number = || {
            value
                .as_text()
                .is_some_and(|text| text.trim().parse::<f64>().is_ok())
        };
        if call.codecs().len() > 1 || value.is_null() || value.is_number() || spells_number() {
            return Ok(value);
        }
        Err(Error::new(
            ErrorKind::WrongType,
            format!("the value {} is not a number", value.quoted()),
        )
        .with_hint("Pass a sample of its type, as in wr_value(state, CAST(NULL AS text))."))
    })
}

/// Runs a function whose first `N` arguments are states.
fn on_states<'call, const N: usize>(
    call: &'call Call,
    name: &str,
    body: impl FnOnce(&[Value; N]) -> Result<Value>,
) -> Returned<'call> {
    let mut states = [const { Value::Null }; N];
    for (index, state) in states.iter_mut().enumerate() {
        call.argument(index).read(state)?;
    }
    let result = body(&states).and_then(|value| call.result(&value));
    result.map_err(|error| error.within(name))
}
