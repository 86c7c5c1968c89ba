//! The SQL functions of sharded views and streams, on the coordinator and on a shard.

use windrow_core::commands::shards;
use windrow_core::{Result, Value};

use crate::sys::call::{Call, Output, Returned};
use crate::sys::row_set::RowSet;
use crate::views::command;
use crate::{host, pushdown};

crate::export!(
    wr_distribute,
    _wr_serve,
    _wr_serve_wanted,
    _wr_serve_support
);

fn wr_distribute(call: &Call) -> Returned<'_> {
    command(call, shards::distribute)
}

/// Gives a row for each piece of the answer, which follows the values in `start`.
fn serve(call: &Call, request: &Value, part: &Value, start: &[Value]) -> Result<()> {
    let (mut rows, mut row) = (RowSet::begin(call)?, [start, &[Value::Null]].concat());
    let chunks = &mut |chunk: &[u8]| {
        row[start.len()] = Value::Bytes(chunk.into());
        rows.put(&row)
    };
    host::with(call, |host| {
        shards::serve(host, &request.to_string(), &part.to_string(), chunks)
    })
}

fn _wr_serve(call: &Call) -> Returned<'_> {
    serve(call, &call.value(0)?, &call.value(1)?, &[]).map(|()| Output::NULL)
}

/// `postgres_fdw` calls no function, but it sends conditions. So these are the arguments here.
fn _wr_serve_wanted(call: &Call) -> Returned<'_> {
    let wanted = pushdown::wanted_after(call, 0)?;
    let argument = |column| {
        let found = wanted.equalities.iter().find(|it| it.column == column);
        found.map(|equality| equality.values[0].clone())
    };
    match (argument(0), argument(1)) {
        (Some(request), Some(part)) => {
            serve(call, &request, &part, &[request.clone(), part.clone()])?;
        }
        _ => _ = RowSet::begin(call)?,
    }
    Ok(Output::NULL)
}

fn _wr_serve_support(call: &Call) -> Returned<'_> {
    pushdown::pass_conditions(call, 0)
}
