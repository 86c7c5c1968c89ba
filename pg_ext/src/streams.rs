//! The SQL functions of streams.

use pgrx::pg_sys::Datum;
use windrow_core::{Result, stream};

use crate::call::Call;
use crate::views::{command, report};

crate::export!(
    wr_create_stream,
    wr_refresh,
    wr_advance,
    wr_flush,
    wr_purge,
    wr_rebuild
);
crate::export!(wr_check, wr_status, _wr_before);

fn wr_create_stream(call: &Call) -> Result<Option<Datum>> {
    command(call, stream::create)
}

fn wr_refresh(call: &Call) -> Result<Option<Datum>> {
    command(call, stream::refresh)
}

fn wr_advance(call: &Call) -> Result<Option<Datum>> {
    command(call, stream::advance)
}

fn wr_flush(call: &Call) -> Result<Option<Datum>> {
    command(call, stream::flush)
}

fn wr_purge(call: &Call) -> Result<Option<Datum>> {
    command(call, stream::purge)
}

fn wr_rebuild(call: &Call) -> Result<Option<Datum>> {
    command(call, stream::rebuild)
}

fn wr_check(call: &Call) -> Result<Option<Datum>> {
    report(call, stream::check)
}

fn wr_status(call: &Call) -> Result<Option<Datum>> {
    report(call, stream::status)
}

/// A purge passes constants for all but the time.
fn _wr_before(call: &Call) -> Result<Option<Datum>> {
    let (codecs, times, before) = call.cached(|| {
        Ok((
            call.codecs()?,
            stream::time_reader(&call.value(1)?.to_string())?,
            call.value(2)?,
        ))
    })?;
    // SAFETY: the codec is for this argument's type.
    let time = unsafe { codecs[0].value(call.datum(0)) }?;
    Ok(Some(stream::is_before(times, &time, before).into()))
}
