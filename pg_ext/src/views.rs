//! The SQL functions that manage and run views, and those that their helper views call.

use windrow_core::base::missing::MissingMarks;
use windrow_core::commands::{self, catalog};
use windrow_core::config::tag_name;
use windrow_core::host::{Chunks, Command, Host, Report, Share, StoredView};
use windrow_core::model::{self, Definition, Plan, Reading};
use windrow_core::{Error, ErrorKind, Result, Value, imported, view};

use crate::sys::call::{Call, Output, Returned};
use crate::sys::catalog::{function_name, has_citus};
use crate::sys::row_set::{self, RowSet};
use crate::{host, pushdown};

crate::export!(wr_create_view, wr_replace, wr_drop, wr_list);
crate::export!(
    _wr_windows,
    _wr_argument,
    _wr_lookup,
    _wr_float,
    _wr_integer,
    _wr_unreadable,
    _wr_flag,
    _wr_tag,
    _wr_is_missing,
    _wr_upgrade_views
);

crate::export_assistant!(assist);

/// Runs a function of the core on the call's arguments, and puts its name before any error.
fn on_host<R>(call: &Call, body: Command<R>) -> Result<R> {
    let arguments = (0..call.codecs().len()).map(|index| call.value(index));
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    host::with(call, |host| body(host, &arguments))
        .or_else(|error| Err(error.within(function_name(call.function())?)))
}

/// The body of a function that works on the database.
pub fn command(call: &Call, body: Command) -> Returned<'_> {
    call.result(&on_host(call, body)?)
}

/// The body of a table function that works on the database.
pub fn report(call: &Call, body: Report) -> Returned<'_> {
    row_set::give(call, on_host(call, body)?)
}

fn wr_create_view(call: &Call) -> Returned<'_> {
    command(call, view::create)
}

fn wr_replace(call: &Call) -> Returned<'_> {
    command(call, view::replace)
}

fn wr_drop(call: &Call) -> Returned<'_> {
    command(call, catalog::drop)
}

/// Only the extension's update scripts declare this, for as long as they run.
fn _wr_upgrade_views(call: &Call) -> Returned<'_> {
    command(call, |host, _| {
        view::upgrade_all(host).map(|()| Value::Null)
    })
}

fn wr_list(call: &Call) -> Returned<'_> {
    report(call, catalog::list)
}

fn _wr_windows(call: &Call) -> Returned<'_> {
    let relation = |at| {
        let oid = call.argument(at).regclass();
        host::name_of(oid.ok_or_else(|| Error::invalid("the source or the helper view is NULL"))?)
    };
    let stored = StoredView {
        source: relation(0)?,
        rows: relation(1)?,
        definition: call.value(2)?.to_string(),
    };
    let read = |host: &dyn Host| {
        let plan = Plan::new(Definition::parse(&stored.definition)?, &stored.rows.schema)?;
        let wanted = pushdown::wanted(call)?;
        commands::read::read(host, &plan, &stored, &wanted, &mut RowSet::begin(call)?)
    };
    let name = &stored.rows.name;
    let live = name
        .strip_prefix("_wr_stream_")
        .map(|stem| format!("{stem}_live"));
    let name = (live.as_deref().or(name.strip_prefix("_wr_rows_"))).unwrap_or(name);
    (host::with(call, read).map(|()| Output::NULL)).map_err(|error| view::in_view(name, error))
}

/// A parallel worker's part in a call of `_wr_windows`.
fn assist(call: &Call, job: &[u8], share: Share, send: Chunks) -> Result<()> {
    host::with(call, |host| view::assist(host, job, share, send))
}

fn _wr_argument(call: &Call) -> Returned<'_> {
    let index = call
        .argument(0)
        .int4()
        .map_or(usize::MAX, |index| index as usize);
    windrow_core::host::with_argument(index, |value| call.result(value))
}

fn _wr_lookup(call: &Call) -> Returned<'_> {
    let read = |index| call.value(index);
    let found = windrow_core::host::look_up((call, call.codecs().len()), read, |value| {
        call.result(value)
    });
    found.map_err(explain_citus)
}

fn explain_citus(error: Error) -> Error {
    let hint = "If the source is a Citus table, its workers run the config's SQL. To look up there, \
                use wr_distribute and a reference table.";
    match error.kind() == ErrorKind::WrongObject && has_citus() {
        true => error.with_hint(hint),
        false => error,
    }
}

fn is_set(call: &Call, index: usize) -> bool {
    call.argument(index).int4().is_some_and(|flag| flag != 0)
}

fn number(call: &Call, kind: Reading) -> Result<Option<Value>> {
    Ok(model::number_in_sql(call.value(0)?, kind, is_set(call, 1)))
}

fn _wr_float(call: &Call) -> Returned<'_> {
    let number = number(call, Reading::Float)?.and_then(|number| number.as_float());
    call.result(&number.into())
}

fn _wr_integer(call: &Call) -> Returned<'_> {
    let whole = number(call, Reading::Integer)?.filter(|number| matches!(number, Value::Int(_)));
    call.result(&whole.unwrap_or(Value::Null))
}

fn _wr_unreadable(call: &Call) -> Returned<'_> {
    let kind = if is_set(call, 2) {
        Reading::Integer
    } else {
        Reading::Number
    };
    call.result(&Value::Bool(number(call, kind)?.is_none()))
}

fn _wr_flag(call: &Call) -> Returned<'_> {
    call.result(&Value::Bool(imported::flag(&call.value(0)?)?))
}

fn _wr_tag(call: &Call) -> Returned<'_> {
    call.result(&tag_name(&call.value(0)?).into())
}

/// A helper view passes constants for all but the value.
fn _wr_is_missing(call: &Call) -> Returned<'_> {
    let marks =
        call.cached(|| MissingMarks::parse(&call.value(1)?.to_string(), is_set(call, 2)))?;
    call.result(&Value::Bool(marks.has(&call.value(0)?)))
}
