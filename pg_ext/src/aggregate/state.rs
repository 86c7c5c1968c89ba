//! `wr_combine`, `wr_retract`, `wr_value`, `wr_quantile_of` and `wr_describe`.

use windrow_core::aggregate::state;
use windrow_core::{Error, ErrorKind, Result, Value};

use crate::sys::call::{Call, Returned};

crate::export!(
    wr_combine,
    wr_retract,
    wr_value,
    wr_quantile_of,
    wr_describe
);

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
        number_unless(call.codecs().len() > 1, value, "wr_value(state")
    })
}

fn wr_quantile_of(call: &Call) -> Returned<'_> {
    on_states(call, "wr_quantile_of", |[state, q]| {
        let value = state::quantile(state, q)?;
        number_unless(call.codecs().len() > 2, value, "wr_quantile_of(state, q")
    })
}

/// Without a sample of its type, a result is a double.
fn number_unless(has_sample: bool, value: Value, call_so_far: &str) -> Result<Value> {
    let spells_number = || (value.as_text()).is_some_and(|text| text.trim().parse::<f64>().is_ok());
    if has_sample || value.is_null() || value.is_number() || spells_number() {
        return Ok(value);
    }
    let kind = match value {
        Value::Array(_) => "json",
        _ => "text",
    };
    let message = format!("the value {} is not a number", value.quoted());
    let hint = format!("Pass a sample of its type, as in {call_so_far}, CAST(NULL AS {kind})).");
    Err(Error::new(ErrorKind::WrongType, message).with_hint(hint))
}

/// Runs a function on its first `N` arguments, which start with a state.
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
