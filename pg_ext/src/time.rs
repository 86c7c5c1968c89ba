//! The functions on times and time windows.

use std::cell::{Cell, OnceCell, RefCell};

use windrow_core::time::{
    Duration, EARLIEST, Grid, Hops, LATEST, LocalLog, TimeReader, Window, ZoneRules, functions,
};
use windrow_core::{Error, ErrorKind, Result, Value};

use crate::sys::call::{Call, Returned};
use crate::sys::datum::{Codec, Form};
use crate::sys::window::Partition;
use crate::sys::{error, row_set};

crate::export!(
    wr_version,
    wr_zone_rules,
    wr_time,
    wr_infer_time,
    wr_seconds,
    wr_bucket,
    wr_bucket_end,
    wr_hop
);

fn wr_version(call: &Call) -> Returned<'_> {
    call.result(&functions::version().into())
}

fn wr_zone_rules(call: &Call) -> Returned<'_> {
    call.result(&ZoneRules::in_use().into())
}

fn wr_time(call: &Call) -> Returned<'_> {
    Site::run(call, "wr_time", |site| {
        let settings = || {
            let format = functions::format(&call.value(1)?)?;
            Ok((format, functions::zone(&call.value(2)?)?))
        };
        site.with(settings, |(format, zone)| {
            let (instant, warning) = functions::time(&call.value(0)?, format.clone(), *zone)?;
            if let Some(warning) = warning.filter(|_| !site.has_warned.replace(true)) {
                error::warn(&warning);
            }
            call.result(&instant.map_or(Value::Null, Value::Instant))
        })
    })
}

fn wr_infer_time(call: &Call) -> Returned<'_> {
    let instant = infer_time(call).map_err(|error| error.within("wr_infer_time"))?;
    call.result(&instant.map_or(Value::Null, Value::Instant))
}

fn infer_time(call: &Call) -> Result<Option<i64>> {
    let state = call.cached(|| Ok(RefCell::<(LocalLog, [Value; 3])>::default()))?;
    let ((log, arguments), partition) = (&mut *state.borrow_mut(), Partition::of(call)?);
    let position = partition.position();
    if position == 0 {
        *log = LocalLog::default();
    }
    let end = partition.read_ties(|mut row| {
        let mut given = arguments.iter_mut().take(call.codecs().len()).enumerate();
        given.try_for_each(|(index, target)| row.argument(index).read(target))
    })?;
    if end > position + 1 {
        return Err(LocalLog::needs_order());
    }
    let (instant, warning) = log.read(&arguments[0], &arguments[1], &arguments[2])?;
    warning.inspect(error::warn);
    Ok(instant)
}

fn wr_seconds(call: &Call) -> Returned<'_> {
    Site::<()>::run(call, "wr_seconds", |_| {
        call.result(&functions::seconds(&call.value(0)?, &call.value(1)?)?)
    })
}

fn wr_bucket(call: &Call) -> Returned<'_> {
    bucket(call, "wr_bucket", |window| window.start)
}

fn wr_bucket_end(call: &Call) -> Returned<'_> {
    bucket(call, "wr_bucket_end", |window| window.end)
}

#[inline]
fn bucket<'call>(call: &'call Call, name: &str, edge: impl Fn(Window) -> i64) -> Returned<'call> {
    // A `timestamptz` on a constant grid skips the trip through values, which costs more than the rest.
    let site = call.cached(|| Site::<Option<Grid>>::new(call))?;
    if let Some(instant @ EARLIEST..=LATEST) = call.argument(0).instant()
        && let Some(Some(grid)) = site.settings.as_ref().and_then(OnceCell::get)
    {
        return call.instant_result(edge(grid.window(instant)));
    }
    any_bucket(call, name, &edge)
}

#[inline(never)]
fn any_bucket<'call>(
    call: &'call Call,
    name: &str,
    edge: &dyn Fn(Window) -> i64,
) -> Returned<'call> {
    Site::run(call, name, |site| {
        let grid = || {
            let zone = functions::zone(&call.value(2)?)?;
            let origin = functions::origin(&call.value(3)?)?;
            (duration(call, 1)?.map(|size| Grid::new(size, zone, origin))).transpose()
        };
        site.with(grid, |grid| {
            let Some(grid) = grid else {
                return call.result(&Value::Null);
            };
            let edge = |instant| edge(grid.window(instant));
            let time = functions::bucket(&site.reader, &call.value(0)?, edge)?;
            call.result(fitting(&time, call.result_codec()?)?)
        })
    })
}

fn wr_hop(call: &Call) -> Returned<'_> {
    Site::run(call, "wr_hop", |site| {
        let hops = || {
            let zone = functions::zone(&call.value(3)?)?;
            let origin = functions::origin(&call.value(4)?)?;
            let lengths = duration(call, 1)?.zip(duration(call, 2)?);
            (lengths.map(|(size, slide)| Hops::new(size, slide, zone, origin))).transpose()
        };
        site.with(hops, |hops| {
            let Some(hops) = hops else {
                return row_set::give(call, []);
            };
            let rows = functions::hop(&call.value(0)?, hops)?;
            for time in rows.iter().flatten() {
                fitting(time, &call.codecs()[0])?;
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

fn duration(call: &Call, index: usize) -> Result<Option<Duration>> {
    match call.argument(index).interval() {
        Some(duration) => duration.map(Some),
        None => functions::duration(&call.value(index)?),
    }
}

/// What one place in a query keeps between calls. `S` is made from the arguments after the first.
struct Site<S> {
    reader: TimeReader,
    /// `None` unless those arguments are constants.
    settings: Option<OnceCell<S>>,
    has_warned: Cell<bool>,
}

impl<S: 'static> Site<S> {
    #[inline]
    fn run<'call>(
        call: &'call Call,
        name: &str,
        body: impl FnOnce(&Self) -> Returned<'call>,
    ) -> Returned<'call> {
        body(call.cached(|| Self::new(call))?).map_err(|error| error.within(name))
    }

    #[cold]
    fn new(call: &Call) -> Result<Self> {
        let constant = (1..call.codecs().len()).all(|index| call.is_constant(index));
        Ok(Self {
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
