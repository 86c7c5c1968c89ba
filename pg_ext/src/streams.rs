//! The SQL functions of streams.

use windrow_core::Value;
use windrow_core::commands::shards::{self, Operation, manage};
use windrow_core::commands::stream;

use crate::sys::call::{Call, Returned};
use crate::views::{command, report};

crate::export!(
    wr_create_stream,
    wr_refresh,
    wr_advance,
    wr_flush,
    wr_purge,
    wr_freeze,
    wr_rebuild,
    wr_reset
);
crate::export!(wr_check, wr_status, _wr_before);
crate::export!(wr_refresh_due, wr_schedule, _wr_scheduled, _wr_tick);

fn wr_create_stream(call: &Call) -> Returned<'_> {
    command(call, stream::create)
}

fn wr_refresh(call: &Call) -> Returned<'_> {
    command(call, |host, arguments| {
        manage(host, Operation::Refresh, arguments)
    })
}

fn wr_advance(call: &Call) -> Returned<'_> {
    command(call, |host, arguments| {
        manage(host, Operation::Advance, arguments)
    })
}

fn wr_flush(call: &Call) -> Returned<'_> {
    command(call, |host, arguments| {
        manage(host, Operation::Flush, arguments)
    })
}

fn wr_purge(call: &Call) -> Returned<'_> {
    command(call, |host, arguments| {
        manage(host, Operation::Purge, arguments)
    })
}

fn wr_rebuild(call: &Call) -> Returned<'_> {
    command(call, |host, arguments| {
        manage(host, Operation::Rebuild, arguments)
    })
}

fn wr_freeze(call: &Call) -> Returned<'_> {
    command(call, |host, arguments| {
        manage(host, Operation::Freeze, arguments)
    })
}

fn wr_reset(call: &Call) -> Returned<'_> {
    command(call, |host, arguments| {
        manage(host, Operation::Reset, arguments)
    })
}

fn wr_check(call: &Call) -> Returned<'_> {
    report(call, |host, arguments| {
        shards::report(host, Operation::Check, arguments)
    })
}

fn wr_status(call: &Call) -> Returned<'_> {
    report(call, |host, arguments| {
        shards::report(host, Operation::Status, arguments)
    })
}

fn wr_refresh_due(call: &Call) -> Returned<'_> {
    report(call, stream::refresh_due)
}

fn wr_schedule(call: &Call) -> Returned<'_> {
    report(call, stream::schedule)
}

fn _wr_scheduled(call: &Call) -> Returned<'_> {
    report(call, stream::scheduled)
}

fn _wr_tick(call: &Call) -> Returned<'_> {
    command(call, stream::tick)
}

/// A purge passes constants for all but the time.
fn _wr_before(call: &Call) -> Returned<'_> {
    let (times, before) = call.cached(|| {
        Ok((
            stream::time_reader(&call.value(1)?.to_string())?,
            call.value(2)?,
        ))
    })?;
    call.result(&Value::Bool(stream::is_before(
        times,
        &call.value(0)?,
        before,
    )))
}
