//! The functions on times and time windows.

use std::cell::{Cell, OnceCell};

use pgrx::pg_sys::{self, Datum};
use windrow_core::time::{
    Duration, EARLIEST, Grid, Hops, LATEST, TimeReader, Window, ZoneRules, functions,
};
use windrow_core::{Error, ErrorKind, Result, Value};

use crate::call::Call;
use crate::datum::{Codec, EPOCH_MICROS, Form};
use crate::{error, row_set};

crate::export!(
    wr_version,
    wr_zone_rules,
    wr_time,
    wr_seconds,
    wr_bucket,
    wr_bucket_end,
    wr_hop
);

fn wr_version(call: &Call) -> Result<Option<Datum>> {
    call.result(&functions::version().into())
}

fn wr_zone_rules(call: &Call) -> Result<Option<Datum>> {
    call.result(&ZoneRules::in_use().into())
}

fn wr_time(call: &Call) -> Result<Option<Datum>> {
    Site::run(call, "wr_time", |site, arguments| {
        let settings = || {
            let format = functions::format(&arguments.value(1)?)?;
            Ok((format, functions::zone(&arguments.value(2)?)?))
        };
        site.with(settings, |(format, zone)| {
            let (instant, warning) = functions::time(&arguments.value(0)?, format.clone(), *zone)?;
            if let Some(warning) = warning.filter(|_| !site.has_warned.replace(true)) {
                error::warn(&warning);
            }
            site.result
                .datum(&instant.map_or(Value::Null, Value::Instant))
        })
    })
}

fn wr_seconds(call: &Call) -> Result<Option<Datum>> {
    Site::<()>::run(call, "wr_seconds", |site, arguments| {
        (site.result).datum(&functions::seconds(
            &arguments.value(0)?,
            &arguments.value(1)?,
        )?)
    })
}

fn wr_bucket(call: &Call) -> Result<Option<Datum>> {
    bucket(call, "wr_bucket", |window| window.start)
}

fn wr_bucket_end(call: &Call) -> Result<Option<Datum>> {
    bucket(call, "wr_bucket_end", |window| window.end)
}

#[inline]
fn bucket(call: &Call, name: &str, edge: impl Fn(Window) -> i64) -> Result<Option<Datum>> {
    // A `timestamptz` on a constant grid skips the trip through values, which costs more than the rest.
    let site = call.cached(|| Site::<Option<Grid>>::new(call))?;
    if let (Form::Instant, Some(time)) = (site.result.form(), call.datum(0))
        && let Some(Some(grid)) = site.settings.as_ref().and_then(OnceCell::get)
        && let instant @ EARLIEST..=LATEST = (time.value() as i64).saturating_add(EPOCH_MICROS)
    {
        return Ok(Some((edge(grid.window(instant)) - EPOCH_MICROS).into()));
    }
    any_bucket(call, name, &edge)
}

#[inline(never)]
fn any_bucket(call: &Call, name: &str, edge: &dyn Fn(Window) -> i64) -> Result<Option<Datum>> {
    Site::run(call, name, |site, arguments| {
        let grid = || {
            let zone = functions::zone(&arguments.value(2)?)?;
            let origin = functions::origin(&arguments.value(3)?)?;
            (arguments
                .duration(1)?
                .map(|size| Grid::new(size, zone, origin)))
            .transpose()
        };
        site.with(grid, |grid| {
            let Some(grid) = grid else { return Ok(None) };
            let edge = |instant| edge(grid.window(instant));
            let time = functions::bucket(&site.reader, &arguments.value(0)?, edge)?;
            site.result.datum(fitting(&time, &site.result)?)
        })
    })
}

fn wr_hop(call: &Call) -> Result<Option<Datum>> {
    Site::run(call, "wr_hop", |site, arguments| {
        let hops = || {
            let zone = functions::zone(&arguments.value(3)?)?;
            let origin = functions::origin(&arguments.value(4)?)?;
            let lengths = arguments.duration(1)?.zip(arguments.duration(2)?);
            (lengths.map(|(size, slide)| Hops::new(size, slide, zone, origin))).transpose()
        };
        site.with(hops, |hops| {
            let Some(hops) = hops else {
                return row_set::give(call, []);
            };
            let rows = functions::hop(&arguments.value(0)?, hops)?;
            for time in rows.iter().flatten() {
                fitting(time, &site.codecs[0])?;
            }
            row_set::give(call, rows)
        })
    })
}

/// Refuses an edge between two whole seconds where the result is an integer.
#[inline]
fn fitting<'a>(time: &'a Value, codec: &Codec) -> Result<&'a Value> {
    if matches!(
        (time, codec.form()),
        (Value::Float(_), Form::Int4 | Form::Int8)
    ) {
        let message = format!("the edge {time} is not an integer, as its time is");
        let hint = "Cast the time to double precision or numeric.";
        return Err(Error::new(ErrorKind::WrongType, message).with_hint(hint));
    }
    Ok(time)
}

/// The duration of a datum, if that is an `interval`.
///
/// # Safety
/// `datum` is of the codec's type.
pub unsafe fn interval(codec: &Codec, datum: Option<Datum>) -> Option<Result<Duration>> {
    let datum = datum.filter(|_| codec.base_type() == pg_sys::INTERVALOID)?;
    // SAFETY: the caller's promise.
    let interval = unsafe { datum.cast_mut_ptr::<pg_sys::Interval>().read_unaligned() };
    Some(Duration::from_interval(
        interval.month,
        interval.day,
        interval.time,
    ))
}

/// What one place in a query keeps between calls. `S` is made from the arguments after the first.
struct Site<S> {
    codecs: Vec<Codec>,
    result: Codec,
    reader: TimeReader,
    /// `None` unless those arguments are constants.
    settings: Option<OnceCell<S>>,
    has_warned: Cell<bool>,
}

impl<S: 'static> Site<S> {
    #[inline]
    fn run(
        call: &Call,
        name: &str,
        body: impl FnOnce(&Self, &Arguments<'_>) -> Result<Option<Datum>>,
    ) -> Result<Option<Datum>> {
        let site = call.cached(|| Self::new(call))?;
        let codecs = &site.codecs;
        body(site, &Arguments { call, codecs }).map_err(|error| error.within(name))
    }

    #[cold]
    fn new(call: &Call) -> Result<Self> {
        let constant = (1..call.arguments().len()).all(|index| call.is_constant(index));
        Ok(Self {
            codecs: call.codecs()?,
            result: Codec::of(call.result_type()?)?,
            reader: TimeReader::default(),
            settings: constant.then(OnceCell::new),
            has_warned: Cell::new(false),
        })
    }

    #[inline]
    fn with<R>(
        &self,
        make: impl FnOnce() -> Result<S>,
        body: impl FnOnce(&S) -> Result<R>,
    ) -> Result<R> {
        let made;
        body(match &self.settings {
            Some(kept) => match kept.get() {
                Some(settings) => settings,
                None => make().map(|made| kept.get_or_init(|| made))?,
            },
            None => {
                made = make()?;
                &made
            }
        })
    }
}

struct Arguments<'a> {
    call: &'a Call,
    codecs: &'a [Codec],
}

impl Arguments<'_> {
    #[inline]
    fn value(&self, index: usize) -> Result<Value> {
        // SAFETY: the codec is for this argument's type.
        unsafe { self.codecs[index].value(self.call.datum(index)) }
    }

    fn duration(&self, index: usize) -> Result<Option<Duration>> {
        // SAFETY: the codec is for this argument's type.
        match unsafe { interval(&self.codecs[index], self.call.datum(index)) } {
            Some(duration) => duration.map(Some),
            None => functions::duration(&self.value(index)?),
        }
    }
}
