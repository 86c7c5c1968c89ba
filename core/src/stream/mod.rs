//! Streams: a view's result kept in a table, at a cost that follows the changes.
//!
//! Triggers copy each change of the source into a pending table. Each partition's history is a
//! chain of [`segment`]s. A row that comes in order is added to the last of them. Any other change
//! runs the engine again from the checkpoint before it, over the source, until the state meets the
//! old one. Either way the windows' difference is published.

mod backlog;
mod batch;
mod cancel;
mod check;
mod commands;
mod correct;
mod create;
mod difference;
mod format;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod horizon;
mod log;
mod output;
mod owner;
mod partitions;
mod parts;
mod pending;
mod progress;
mod publish;
mod purge;
mod rebuild;
mod reconcile;
mod reconfigure;
mod refresh;
mod rejects;
mod remove;
mod replay;
pub mod rights;
mod runner;
mod segment;
mod segment_table;
mod spelling;
mod tables;
mod upgrade;
mod watch;

use std::cell::{Cell, RefCell};

pub use check::check;
pub use commands::{STATUS_COLUMNS, advance, flush, refresh, status};
pub use create::create;
pub(crate) use owner::may_follow;
pub use purge::{is_before, purge, time_reader};
pub use rebuild::rebuild;
pub(crate) use remove::{drop, is_gone, remove_gone};
pub use tables::trigger_name;
pub(crate) use tables::{CHANGES, DEFINITION, EVENTS, LEDGER};

use crate::base::codec::damaged;
use crate::base::sql::{self, quote};
use crate::base::time::{DAY, TimeReader};
use crate::batch::RowReader;
use crate::catalog::Entry;
use crate::config::BEFORE_ALL;
use crate::engine::ClosedWindow;
use crate::host::Host;
use crate::model::{Plan, StreamDefinition};
use crate::{Error, ErrorKind, Result, Value};
use cancel::Cancelled;
use owner::as_owner;
use progress::Progress;
use segment::Segment;
use spelling::Spelling;
use tables::Tables;

/// A stream that is open for one call.
struct Stream<'a> {
    host: &'a dyn Host,
    plan: Plan,
    reader: RowReader,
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
    cancelled: RefCell<Cancelled>,
    /// What [`parts::hold`] said of the stream's own tables.
    storage: String,
}

/// Adds the remedy to an error about a stream's own bytes.
fn damaged_stream(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Corrupt if error.hint().is_none() => error.with_hint("Call wr_rebuild."),
        _ => error,
    }
}

/// Such a row moves no watermark. It would hold that at the clock for good, and make a backfill too late.
fn is_from_a_wrong_clock(time: i64, now: i64) -> bool {
    time > now + DAY
}

/// Puts a stream's name before an error.
fn blame(name: &str, error: Error) -> Error {
    error.within(format!("stream {}", Value::from(name).quoted()))
}

fn read_progress(host: &dyn Host, tables: &Tables) -> Result<Progress> {
    match host.value(&format!("SELECT progress FROM {}", tables.ledger), &[])? {
        Value::Bytes(bytes) => Progress::from_bytes(&bytes),
        Value::Null => Ok(Progress::default()),
        _ => Err(damaged("the ledger has no progress")),
    }
    .map_err(|error| match error.kind() {
        ErrorKind::Corrupt => error.with_hint("Remove it with wr_drop and create it again."),
        _ => error,
    })
}

impl<'a> Stream<'a> {
    fn new(host: &'a dyn Host, plan: Plan, tables: Tables, mut progress: Progress) -> Self {
        let now = host.now();
        if plan.time.is_some() && is_from_a_wrong_clock(progress.seen, now) {
            progress.seen = BEFORE_ALL;
        }
        let mut stream = Self {
            host,
            now,
            least_watermark: progress.watermark,
            least_horizon: BEFORE_ALL,
            seen: Cell::new(progress.seen),
            arrivals: Cell::new(progress.arrivals),
            spelling: Cell::new(progress.spelling),
            has_read_source: Cell::new(progress.has_read_ahead),
            cancelled: RefCell::default(),
            storage: String::new(),
            reader: RowReader::new(&plan, progress.time_class),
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

    /// Opens a stream, once the caller holds its tables and has pinned a snapshot.
    fn open(host: &'a dyn Host, entry: &Entry, storage: String) -> Result<Self> {
        let (plan, tables) = (entry.plan()?, Tables::of(entry));
        let progress = read_progress(host, &tables)?;
        let stream = Self {
            storage,
            ..Self::new(host, plan, tables, progress)
        };
        stream.keep_stored_partitions().map(|()| stream)
    }

    /// Checks the views that hold the config's SQL before any of it runs.
    fn check_helpers(&self) -> Result<()> {
        let (host, tables, rows) = (self.host, &self.tables, self.plan.helpers.rows());
        let alerts = (!self.plan.config.alerts.is_empty()).then_some(&tables.alerts);
        for helper in alerts.into_iter().chain([&tables.changed, &rows]) {
            if host.relation(helper)?.is_none() {
                return Err(parts::lost(host, helper, tables.triggers.stamps_arrival)?);
            }
            host.check_helper(helper)?;
        }
        (self.plan.custom_helpers()).try_for_each(|helper| host.check_helper(helper))
    }

    /// Runs `body` on a stream, as its owner and under one snapshot. With `writes`, it has the stream
    /// to itself.
    fn with<T>(
        host: &'a dyn Host,
        entry: &Entry,
        writes: bool,
        body: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if writes {
            owner::hand_over(host, entry)?;
        }
        as_owner(host, entry, || {
            if writes {
                parts::lock_to_write(host, entry)?;
            }
            let storage = parts::hold(host, entry)?;
            host.pin(&entry.source, false)?;
            let result = body(&mut Self::open(host, entry, storage)?);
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
        if !is_from_a_wrong_clock(time, self.now) {
            self.seen.set(self.seen.get().max(time));
        }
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
    fn each_window(
        &self,
        segment: Segment,
        take: impl FnMut(ClosedWindow) -> Result<()>,
    ) -> Result<()> {
        segment::each_window(&self.plan, self.host.reader(&segment.into_windows()), take)
    }

    fn row(
        &self,
        partition: &[Value],
        window: &ClosedWindow,
        watermark: i64,
    ) -> Result<Vec<Value>> {
        let (mut row, time_class) = (Vec::new(), self.reader.time_class());
        window.write_row(&self.plan, time_class, partition, watermark, &mut row)?;
        Ok(row)
    }
}
