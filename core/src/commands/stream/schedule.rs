//! `wr_refresh_due` and `wr_schedule`, and the two functions that PostgreSQL's worker calls.

use super::{all_writable, named};
use crate::base::time::{LATEST, SECOND};
use crate::catalog::owner::as_owner;
use crate::catalog::{Entry, Tables, is_gone};
use crate::config::{BEFORE_ALL, Schedule};
use crate::host::Host;
use crate::stream::store::Progress;
use crate::stream::store::schedule::Record;
use crate::stream::{Goal, Stream};
use crate::{Error, Result, Value};

type Rows = Vec<Vec<Value>>;

/// A stream that refreshes by itself.
struct Scheduled<'a> {
    host: &'a dyn Host,
    entry: Entry,
    schedule: Schedule,
}

/// What came of a stream's turn.
enum Turn {
    /// Its time comes at this one.
    Early(i64),
    Changes(i64),
    Failed(Error),
}

impl<'a> Scheduled<'a> {
    fn of(host: &'a dyn Host, entry: Entry) -> Option<Self> {
        let schedule = Schedule::of(&entry.stored["config"]).ok()??;
        Some(Self {
            host,
            entry,
            schedule,
        })
    }

    /// The caller's, each after its source.
    fn all(host: &'a dyn Host) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for stream in all_writable(host)?
            .into_iter()
            .filter_map(|entry| Self::of(host, entry))
        {
            if !is_gone(host, &stream.entry)? {
                all.push(stream);
            }
        }
        Ok(all)
    }

    /// As [`Session::attempt`](crate::host::Session::attempt), with a result.
    fn attempt<T>(&self, body: impl Fn() -> Result<T>) -> Result<Result<T>> {
        let mut result = None;
        let outcome = (self.host).attempt(&mut || body().map(|value| result = Some(value)))?;
        Ok(outcome.map(|()| result.expect("the body ran")))
    }

    /// Its record, and the time from which it is due.
    fn standing(&self) -> Result<(Record, i64)> {
        let (host, tables) = (self.host, Tables::of(&self.entry));
        as_owner(host, &self.entry, || {
            // The refresh tells of a damaged progress, and so is tried less and less often.
            let refreshed_at =
                Progress::read(host, &tables).map_or(BEFORE_ALL, |progress| progress.refreshed_at);
            let record = Record::read(host, &tables, refreshed_at)?;
            let last = refreshed_at.max(record.failed_at);
            let next = last.saturating_add(self.schedule.pause(record.failures));
            // A clock that was put back must not stop it.
            Ok((record, if last > host.now() { BEFORE_ALL } else { next }))
        })
    }

    /// How far to take the stream, unless there is nothing to do.
    fn goal(&self, stream: &Stream, record: &Record) -> Result<Option<Goal>> {
        let idle_from = self
            .schedule
            .idle
            .map(|idle| record.heard_at.saturating_add(idle));
        let (is_idle, progress) = (
            idle_from.is_some_and(|from| from <= stream.now),
            &stream.progress,
        );
        let goal = match is_idle && !stream.has_pending_rows()? {
            true => Goal::reaching(stream, stream.now),
            false => Goal::default(),
        };
        // Later advances are worth a write only where they change a window.
        let is_first_advance =
            goal.watermark > progress.watermark && Some(progress.refreshed_at) < idle_from;
        Ok((is_first_advance || stream.has_work(goal)?).then_some(goal))
    }

    fn refresh(&self, record: &Record) -> Result<i64> {
        let (host, entry) = (self.host, &self.entry);
        let goal = |stream: &mut Stream| self.goal(stream, record);
        // Only a write ends the failures. The first look takes no lock, and writes nothing.
        if record.failures == 0 && Stream::with(host, entry, false, goal)?.is_none() {
            return Ok(0);
        }
        Stream::with(host, entry, true, |stream| {
            // Rows may have come since.
            let record = Record::read(host, &stream.tables, stream.progress.refreshed_at)?;
            stream.refresh(self.goal(stream, &record)?.unwrap_or_default())
        })
    }

    fn take_turn(&self) -> Result<Turn> {
        let host = self.host;
        let record = match self.attempt(|| self.standing())? {
            Ok((_, next)) if next > host.now() => return Ok(Turn::Early(next)),
            Ok((record, _)) => record,
            Err(error) => return Ok(Turn::Failed(error)),
        };
        let error = match self.attempt(|| self.refresh(&record))? {
            Ok(changes) => return Ok(Turn::Changes(changes)),
            Err(error) => error,
        };
        let failed = Record {
            failures: record.failures.saturating_add(1),
            failed_at: host.now(),
            error: error.to_string().into(),
            ..record
        };
        if !host.is_busy(&error) {
            let write = || failed.clone().write(host, &Tables::of(&self.entry));
            // If this fails too, the first error is still the one to tell.
            _ = self.attempt(|| as_owner(host, &self.entry, write))?;
        }
        Ok(Turn::Failed(error))
    }
}

/// The rows of `wr_refresh_due()`: `name`, `changes` and `error`.
///
/// # Errors
/// Only those that end the whole transaction.
pub fn refresh_due(host: &dyn Host, _: &[Value]) -> Result<Rows> {
    let (streams, mut rows) = (Scheduled::all(host)?, Vec::new());
    if !streams.is_empty() {
        host.keep_refreshing()?;
    }
    for stream in streams {
        let (changes, error) = match stream.take_turn()? {
            Turn::Early(_) => continue,
            Turn::Changes(changes) => (changes.into(), Value::Null),
            Turn::Failed(error) => (Value::Null, error.to_string().into()),
        };
        rows.push(vec![host.shown(&stream.entry.name)?.into(), changes, error]);
    }
    Ok(rows)
}

/// The rows of `wr_schedule()`: `name`, `next_refresh` and `last_error`.
///
/// # Errors
/// The engine's own.
pub fn schedule(host: &dyn Host, _: &[Value]) -> Result<Rows> {
    let row = |stream: Scheduled| {
        let (next, error) = match stream.attempt(|| stream.standing())? {
            Ok((record, next)) => (Value::Instant(next.clamp(host.now(), LATEST)), record.error),
            Err(error) => (Value::Null, error.to_string().into()),
        };
        Ok(vec![host.shown(&stream.entry.name)?.into(), next, error])
    };
    Scheduled::all(host)?.into_iter().map(row).collect()
}

/// Each scheduled stream's full name and `refresh_every`, sources first. No stream's SQL runs for that.
///
/// # Errors
/// The engine's own.
pub fn scheduled(host: &dyn Host, _: &[Value]) -> Result<Rows> {
    let row = |stream: Scheduled| {
        vec![
            stream.entry.name.to_string().into(),
            stream.schedule.every.into(),
        ]
    };
    Ok(Scheduled::all(host)?.into_iter().map(row).collect())
}

/// Gives one stream its turn, and warns if that fails. It gives the microseconds until the next.
///
/// # Errors
/// Only those that end the whole transaction.
pub fn tick(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let Some(stream) = Scheduled::of(host, named(host, arguments)?) else {
        return Ok(Value::Null);
    };
    let every = stream.schedule.every;
    Ok(Value::Int(match stream.take_turn()? {
        // A refresh by hand may end a long pause after failures.
        Turn::Early(next) => (next - host.now()).min(every.max(SECOND)),
        Turn::Changes(_) => every,
        Turn::Failed(error) => {
            let name = &stream.entry.name;
            host.warn(&error.within(format_args!("the scheduled refresh of {name} failed")));
            every.max(SECOND)
        }
    }))
}
