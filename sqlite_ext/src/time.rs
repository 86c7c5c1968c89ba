//! The functions on times and time windows.

use std::cell::Cell;
use std::rc::Rc;

use windrow_core::time::{Grid, Hops, LocalLog, TimeKind, TimeReader, ZoneRules, functions};
use windrow_core::{Result, Value};

use crate::cut::needs_default_frame;
use crate::error;
use crate::sys::function::{Effects, WindowFunction, scalar, window};
use crate::sys::{Call, Connection};
use crate::table_function::{self, Signature};

const HOP: Signature = Signature {
    name: "wr_hop",
    columns: &["window_start", "window_end"],
    arguments: &["ts", "size", "slide", "zone", "origin"],
    required: 3,
    effects: Effects::Pure,
};

const ZONE_RULES_VARIABLE: &str = "WINDROW_ZONE_RULES";

pub fn register(db: &Connection) -> Result<()> {
    zone_rules_of_environment()?.choose();
    scalar(db, "wr_zone_rules", 0..=0, Effects::Database, |_| {
        Ok(ZoneRules::in_use().into())
    })?;
    scalar(db, "wr_version", 0..=0, Effects::Pure, |_| {
        Ok(functions::version().into())
    })?;
    scalar(db, "wr_time", 1..=3, Effects::Pure, time)?;
    window(db, "wr_infer_time", 2..=3, Effects::Pure, InferTime)?;
    scalar(db, "wr_seconds", 2..=2, Effects::Pure, |call| {
        functions::seconds(&call.value(0)?, &call.value(1)?)
    })?;
    scalar(db, "wr_bucket", 2..=4, Effects::Pure, |call| {
        bucket(call, |grid, instant| grid.previous_edge(instant + 1))
    })?;
    scalar(db, "wr_bucket_end", 2..=4, Effects::Pure, |call| {
        bucket(call, Grid::next_edge)
    })?;
    table_function::register(db, HOP, |_, arguments| hop(arguments))
}

fn zone_rules_of_environment() -> Result<ZoneRules> {
    match std::env::var_os(ZONE_RULES_VARIABLE).filter(|choice| !choice.is_empty()) {
        Some(choice) => ZoneRules::parse(&choice.to_string_lossy())
            .map_err(|error| error.within(ZONE_RULES_VARIABLE)),
        None => Ok(ZoneRules::default()),
    }
}

/// Reads an argument, only once if it is a constant.
fn setting<T: Clone + 'static>(
    call: &Call<'_>,
    index: usize,
    read: fn(&Value) -> Result<T>,
) -> Result<T> {
    if index >= call.count() {
        return read(&Value::Null);
    }
    Ok(T::clone(
        &*call.cached(index, || read(&call.value(index)?))?,
    ))
}

fn time(call: &Call<'_>) -> Result<Value> {
    // The mark is kept with the format, which is a constant more often than the zone.
    let (format, has_warned) = setting(call, 1, |format| {
        Ok((functions::format(format)?, Rc::new(Cell::new(false))))
    })?;
    let zone = setting(call, 2, functions::zone)?;
    let (instant, warning) = functions::time(&call.value(0)?, format, zone)?;
    if let Some(warning) = warning.filter(|_| !has_warned.replace(true)) {
        error::warn(&warning);
    }
    as_text(instant)
}

fn as_text(instant: Option<i64>) -> Result<Value> {
    let write = |instant| TimeReader::default().write(instant, TimeKind::Text);
    instant.map_or(Ok(Value::Null), write)
}

#[derive(Clone)]
struct InferTime;

impl WindowFunction for InferTime {
    /// The log, and the result for the row that has been stepped until it is asked for.
    type State = (LocalLog, Option<Value>);

    fn start(&self) -> Self::State {
        Default::default()
    }

    fn step(&self, (log, result): &mut Self::State, row: &Call<'_>) -> Result<()> {
        if result.is_some() {
            return Err(LocalLog::needs_order());
        }
        let (instant, warning) = log.read(&row.value(0)?, &row.value(1)?, &row.value(2)?)?;
        warning.inspect(error::warn);
        *result = Some(as_text(instant)?);
        Ok(())
    }

    fn inverse(&self, _: &mut Self::State, _: &Call<'_>) -> Result<()> {
        Err(needs_default_frame())
    }

    fn value(&self, (_, result): &mut Self::State) -> Result<Value> {
        result.take().ok_or_else(needs_default_frame)
    }

    fn finish(&self, _: Self::State) -> Result<Value> {
        Err(needs_default_frame())
    }
}

fn bucket(call: &Call<'_>, edge: fn(&Grid, i64) -> i64) -> Result<Value> {
    let Some(size) = setting(call, 1, functions::duration)? else {
        return Ok(Value::Null);
    };
    let zone = setting(call, 2, functions::zone)?;
    let grid = Grid::new(size, zone, setting(call, 3, functions::origin)?)?;
    functions::bucket(&TimeReader::default(), &call.value(0)?, |instant| {
        edge(&grid, instant)
    })
}

fn hop(arguments: &[Value]) -> Result<Vec<Vec<Value>>> {
    let lengths = functions::duration(&arguments[1])?.zip(functions::duration(&arguments[2])?);
    let Some((size, slide)) = lengths else {
        return Ok(Vec::new());
    };
    let (zone, origin) = (
        functions::zone(&arguments[3])?,
        functions::origin(&arguments[4])?,
    );
    functions::hop(&arguments[0], &Hops::new(size, slide, zone, origin)?)
}
