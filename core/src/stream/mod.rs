//! Streams: a view's result kept in a table, at a cost that follows the changes.
//!
//! Triggers copy each change of the source into a pending table. Each partition's history is a
//! chain of [`segment`]s. A row that comes in order is added to the last of them. Any other change
//! runs the engine again from the checkpoint before it, over the source, until the state meets the
//! old one. Either way the windows' difference is published.

mod backlog;
mod batch;
mod check;
mod commands;
mod correct;
mod create;
mod difference;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod horizon;
mod log;
mod output;
mod partitions;
mod pending;
mod progress;
mod publish;
mod purge;
mod rebuild;
mod reconfigure;
mod refresh;
mod rejects;
mod replay;
mod runner;
mod segment;
mod segment_table;
mod spelling;
mod tables;
mod watch;

use std::cell::Cell;

pub use check::check;
pub(crate) use commands::drop;
pub use commands::{STATUS_COLUMNS, advance, flush, refresh, status};
pub use create::create;
pub use purge::{is_before, purge, time_reader};
pub use rebuild::rebuild;
pub use tables::trigger_name;
pub(crate) use tables::{CHANGES, EVENTS, LEDGER};

use crate::base::Class;
use crate::base::codec::damaged;
use crate::base::sql::{self, Name, quote};
use crate::base::time::TimeReader;
use crate::catalog::Entry;
use crate::config::BEFORE_ALL;
use crate::engine::Window;
use crate::host::{Host, Relation};
use crate::model::{Plan, StreamDefinition};
use crate::{Error, ErrorKind, Result, Value};
use progress::Progress;
use segment::Segment;
use spelling::Spelling;
use tables::Tables;

/// A stream that is open for one call.
struct Stream<'a> {
    host: &'a dyn Host,
    plan: Plan,
    tables: Tables,
    /// As it was when the refresh began.
    progress: Progress,
    now: i64,
    /// How far `wr_advance` and `wr_purge` take it, whatever the rows say.
    least_watermark: i64,
    least_horizon: i64,
    /// These go on from `progress` as rows are read.
    seen: Cell<i64>,
    arrivals: Cell<i64>,
    spelling: Cell<Spelling>,
    has_read_source: Cell<bool>,
}

/// Adds the remedy to an error about a stream's own bytes.
fn damaged_stream(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Corrupt if error.hint().is_none() => error.with_hint("Call wr_rebuild."),
        _ => error,
    }
}

/// Puts a stream's name before an error.
fn blame(name: &str, error: Error) -> Error {
    error.within(format!("stream {}", Value::from(name).quoted()))
}

/// The stream's owner, if the caller may manage it.
fn owner(host: &dyn Host, entry: &Entry) -> Result<u32> {
    host.managed_owner(&entry.helpers.named(LEDGER))?
        .ok_or_else(|| {
            let error = Error::new(ErrorKind::NotPermitted, "only its owner may manage it");
            blame(&entry.name.name, error)
        })
}

/// Runs `body` as a stream's owner.
fn as_owner<T>(host: &dyn Host, entry: &Entry, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let (mut body, mut result) = (Some(body), None);
    let outcome = host.as_owner(owner(host, entry)?, &entry.facts().settings, &mut || {
        result = body.take().map(|body| body()).transpose()?;
        Ok(())
    });
    outcome.map_err(|error| blame(&entry.name.name, error))?;
    Ok(result.expect("the body ran"))
}

/// Waits for any other call on a stream to end. A write does that in both engines, and fails in a
/// transaction whose snapshot is older than the last refresh.
fn lock(host: &dyn Host, entry: &Entry) -> Result<()> {
    let ledger = entry.helpers.named(LEDGER);
    host.unpin();
    let locked = host.execute(
        &format!("UPDATE {ledger} SET progress = progress RETURNING definition"),
        &[],
    )?;
    let current = locked
        .rows
        .first()
        .and_then(|row| serde_json::from_str(row[0].as_text()?).ok());
    match current.is_some_and(|current: serde_json::Value| current == entry.stored) {
        true => Ok(()),
        false => {
            Err(Error::new(ErrorKind::InUse, "it was rebuilt meanwhile").with_hint("Try again."))
        }
    }
}

fn read_progress(host: &dyn Host, tables: &Tables) -> Result<Progress> {
    match host.value(&format!("SELECT progress FROM {}", tables.ledger), &[])? {
        Value::Bytes(bytes) => Progress::from_bytes(&bytes),
        _ => Err(damaged("the ledger has no progress")),
    }
    .map_err(|error| match error.kind() {
        ErrorKind::Corrupt => error.with_hint("Remove it with wr_drop and create it again."),
        _ => error,
    })
}

fn check_source(host: &dyn Host, source: &Name) -> Result<()> {
    if host.relation(source)? == Some(Relation::Table) {
        return Ok(());
    }
    let message = format!("its source {source} no longer exists");
    let hint = "Create the table again and call wr_rebuild, or remove the stream with wr_drop.";
    Err(Error::new(ErrorKind::NoSuchTable, message).with_hint(hint))
}

impl<'a> Stream<'a> {
    fn new(host: &'a dyn Host, plan: Plan, tables: Tables, progress: Progress) -> Self {
        if plan.time_class.get() == Class::Any {
            plan.time_class.set(progress.time_class);
        }
        let mut stream = Self {
            host,
            now: host.now(),
            least_watermark: progress.watermark,
            least_horizon: BEFORE_ALL,
            seen: Cell::new(progress.seen),
            arrivals: Cell::new(progress.arrivals),
            spelling: Cell::new(progress.spelling),
            has_read_source: Cell::new(progress.has_read_ahead),
            plan,
            tables,
            progress,
        };
        if stream.plan.time.is_none() {
            stream.least_watermark =
                (stream.least_watermark).max(stream.plan.config.lateness.watermark(stream.now));
        }
        stream
    }

    /// Opens a stream, once the caller has pinned a snapshot.
    fn open(host: &'a dyn Host, entry: &Entry) -> Result<Self> {
        let (plan, tables) = (entry.plan()?, Tables::of(entry));
        let alerts = (!plan.config.alerts.is_empty()).then_some(&tables.alerts);
        plan.check_helpers(host, &plan.helpers.rows())?;
        (alerts.into_iter().chain([&tables.changed]))
            .try_for_each(|helper| host.check_helper(helper))?;
        let progress = read_progress(host, &tables)?;
        let stream = Self::new(host, plan, tables, progress);
        stream.keep_stored_partitions().map(|()| stream)
    }

    /// Runs `body` on a stream, as its owner and under one snapshot. With `writes`, it has the stream
    /// to itself.
    fn with<T>(
        host: &'a dyn Host,
        entry: &Entry,
        writes: bool,
        body: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        as_owner(host, entry, || {
            if writes {
                lock(host, entry)?;
            }
            check_source(host, &entry.source)?;
            host.pin(&entry.source, false)?;
            let result = body(&mut Self::open(host, entry)?);
            host.unpin();
            result.map_err(damaged_stream)
        })
    }

    fn facts(&self) -> StreamDefinition {
        self.plan.definition.stream.clone().unwrap_or_default()
    }

    /// The output's columns, for a select list.
    fn output_names(&self) -> String {
        let outputs = self.plan.definition.outputs.iter();
        sql::list(outputs.map(|column| quote(&column.name)))
    }

    fn see(&self, time: i64) {
        self.seen.set(self.seen.get().max(time));
    }

    /// The watermark that this refresh ends with, once all its rows have been seen.
    fn watermark(&self) -> i64 {
        let reached = self.seen.get().min(self.now);
        (self.plan.config.lateness.watermark(reached)).max(self.least_watermark)
    }

    /// Reads a time that a caller gives, as the source's are read or else as ISO text.
    fn read_time(&self, value: &Value) -> Result<Option<i64>> {
        let times = &self.plan.config.times;
        let plain =
            || TimeReader::new(Default::default(), times.zone(), Default::default()).read(value);
        let time = times
            .read(value)
            .or_else(|error| plain().map_err(|_| error))?;
        Ok(time.map(|time| time.instant))
    }

    fn partition_values(&self, key: &[u8]) -> Result<Vec<Value>> {
        self.plan.partition_values(self.host.reader(key))
    }

    /// Gives each of a segment's windows.
    fn each_window(&self, segment: Segment, take: impl FnMut(Window) -> Result<()>) -> Result<()> {
        segment::each_window(&self.plan, self.host.reader(&segment.into_windows()), take)
    }

    fn row(&self, partition: &[Value], window: &Window, watermark: i64) -> Result<Vec<Value>> {
        let mut row = Vec::with_capacity(self.plan.slots.len());
        (self
            .plan
            .write_output(partition, window, watermark, &mut row))
        .map(|()| row)
    }
}
