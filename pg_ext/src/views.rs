//! The SQL functions that manage and run views, and those that their helper views call.

use pgrx::pg_sys::{self, Datum, Oid};
use windrow_core::host::{Command, Host, Report};
use windrow_core::model::{self, Definition, Plan, Reading};
use windrow_core::{Error, Result, Value, catalog, imported, view};

use crate::call::Call;
use crate::row_set::{self, RowSet};
use crate::{host, pushdown, text};

crate::export!(wr_create_view, wr_drop, wr_list);
crate::export!(
    _wr_windows,
    _wr_argument,
    _wr_float,
    _wr_integer,
    _wr_unreadable,
    _wr_flag
);

/// Runs a function of the core on the call's arguments, and puts its name before any error.
fn on_host<R>(call: &Call, body: Command<R>) -> Result<R> {
    let arguments = (0..call.arguments().len()).map(|index| call.value(index));
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    host::with(call, |host| body(host, &arguments)).or_else(|error| {
        // SAFETY: the running function has a name, which comes as a palloc'd C string.
        let name = unsafe {
            text::take_c_string(pg_sys::get_func_name((*(*call.fcinfo()).flinfo).fn_oid))
        };
        Err(error.within(name?))
    })
}

/// The body of a function that works on the database.
pub fn command(call: &Call, body: Command) -> Result<Option<Datum>> {
    call.result(&on_host(call, body)?)
}

/// The body of a table function that works on the database.
pub fn report(call: &Call, body: Report) -> Result<Option<Datum>> {
    row_set::give(call, on_host(call, body)?)
}

fn wr_create_view(call: &Call) -> Result<Option<Datum>> {
    command(call, view::create)
}

fn wr_drop(call: &Call) -> Result<Option<Datum>> {
    command(call, catalog::drop)
}

fn wr_list(call: &Call) -> Result<Option<Datum>> {
    report(call, catalog::list)
}

fn _wr_windows(call: &Call) -> Result<Option<Datum>> {
    let rows = call
        .datum(1)
        .ok_or_else(|| Error::invalid("the helper view is NULL"))?;
    let rows = host::name_of(Oid::from(rows.value() as u32))?;
    let stem = rows.name.strip_prefix("_wr_rows_").unwrap_or(&rows.name);
    let read = |host: &dyn Host| {
        let plan = Plan::new(
            Definition::parse(&call.value(2)?.to_string())?,
            &rows.schema,
        )?;
        let equalities = pushdown::equalities(call)?;
        view::read(host, &plan, &rows, &equalities, &mut RowSet::begin(call)?)
    };
    (host::with(call, read).map(|()| None)).map_err(|error| view::blame(stem, error))
}

fn _wr_argument(call: &Call) -> Result<Option<Datum>> {
    let index = call.datum(0).map_or(usize::MAX, |index| index.value());
    call.result(&windrow_core::host::argument(index))
}

fn is_set(call: &Call, index: usize) -> bool {
    call.datum(index)
        .is_some_and(|flag| flag.value() as i32 != 0)
}

/// These run for each row, so they look up no types: their first argument is `text`.
fn stored_text(call: &Call) -> Result<Value> {
    let read = |bytes: &[u8]| text::decode(bytes).map(|text| text.into_owned().into());
    // SAFETY: the declarations make the argument a varlena.
    (call.datum(0)).map_or(Ok(Value::Null), |datum| unsafe {
        text::with_contents(datum, read)
    })
}

fn number(call: &Call, kind: Reading) -> Result<Option<Value>> {
    Ok(model::number_in_sql(
        stored_text(call)?,
        kind,
        is_set(call, 1),
    ))
}

fn _wr_float(call: &Call) -> Result<Option<Datum>> {
    let number = number(call, Reading::Float)?.and_then(|number| number.as_float());
    Ok(number.map(|number| number.to_bits().into()))
}

fn _wr_integer(call: &Call) -> Result<Option<Datum>> {
    Ok(match number(call, Reading::Integer)? {
        Some(Value::Int(number)) => Some(number.into()),
        _ => None,
    })
}

fn _wr_unreadable(call: &Call) -> Result<Option<Datum>> {
    let kind = if is_set(call, 2) {
        Reading::Integer
    } else {
        Reading::Number
    };
    Ok(Some(number(call, kind)?.is_none().into()))
}

fn _wr_flag(call: &Call) -> Result<Option<Datum>> {
    Ok(Some(imported::flag(&stored_text(call)?)?.into()))
}
