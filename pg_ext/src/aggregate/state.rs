//! `wr_combine`, `wr_retract`, `wr_value` and `wr_describe`.

use pgrx::pg_sys::Datum;
use windrow_core::aggregate::state;
use windrow_core::{Error, ErrorKind, Result, Value};

use crate::call::Call;
use crate::datum::Codec;

crate::export!(wr_combine, wr_retract, wr_value, wr_describe);

/// Outside views and streams, PostgreSQL takes text as it is.
const IMPORTED_TEXT: bool = false;

fn wr_combine(call: &Call) -> Result<Option<Datum>> {
    on_states(call, "wr_combine", |[a, b]| {
        state::combine(a, b, IMPORTED_TEXT)
    })
}

fn wr_retract(call: &Call) -> Result<Option<Datum>> {
    on_states(call, "wr_retract", |[a, b]| state::retract(a, b))
}

fn wr_describe(call: &Call) -> Result<Option<Datum>> {
    on_states(call, "wr_describe", |[state]| state::describe(state))
}

fn wr_value(call: &Call) -> Result<Option<Datum>> {
    on_states(call, "wr_value", |[state]| {
        let value = state::value(state, IMPORTED_TEXT)?;
        let spells_number = || {
            value
                .as_text()
                .is_some_and(|text| text.trim().parse::<f64>().is_ok())
        };
        if call.arguments().len() > 1 || value.is_null() || value.is_number() || spells_number() {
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
fn on_states<const N: usize>(
    call: &Call,
    name: &str,
    body: impl FnOnce(&[Value; N]) -> Result<Value>,
) -> Result<Option<Datum>> {
    let codecs = || {
        Ok((
            Codec::of(pgrx::pg_sys::BYTEAOID)?,
            Codec::of(call.result_type()?)?,
        ))
    };
    let (input, output) = call.cached(codecs)?;
    let mut states = [const { Value::Null }; N];
    for (index, state) in states.iter_mut().enumerate() {
        // SAFETY: states are declared `bytea`.
        unsafe { input.read(call.datum(index), state) }?;
    }
    let result = body(&states).and_then(|value| output.datum(&value));
    result.map_err(|error| error.within(name))
}
