//! Streams: a view's result kept in a table, at a cost that follows the changes.
//!
//! Triggers copy each change of the source into a pending table, which [`capture`] reads. The [`store`]
//! has each partition's history as a chain of segments. From those two, [`compute`] works out a
//! [`delta::Delta`] without writing anything, and [`publish`] then writes it.

pub(crate) mod capture;
mod children;
pub(crate) mod compute;
mod delta;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
pub(crate) mod helpers;
pub(crate) mod live;
mod mend;
mod preview;
mod publish;
mod refresh;
pub(crate) mod store;
pub mod sweeping;

pub(crate) use refresh::Goal;

use crate::base::time::TimeReader;
use crate::batch::RowReader;
use crate::catalog::{Entry, Tables, owner, parts};
use crate::config::BEFORE_ALL;
use crate::host::Host;
use crate::model::{Plan, StreamDefinition};
use crate::{Result, Value};
use compute::{Computation, is_from_a_wrong_clock};
use store::{Progress, Store, with_remedy};

/// A stream that is open for one call.
pub(crate) struct Stream<'a> {
    pub host: &'a dyn Host,
    pub plan: Plan,
    pub reader: RowReader,
    pub tables: Tables,
    /// As the last refresh left it.
    pub progress: Progress,
    pub now: i64,
    /// What [`parts::hold`] said of the stream's own tables.
    pub storage: String,
}

impl<'a> Stream<'a> {
    pub fn new(host: &'a dyn Host, plan: Plan, tables: Tables, mut progress: Progress) -> Self {
        let now = host.now();
        if plan.time.is_some() && is_from_a_wrong_clock(progress.seen, now) {
            progress.seen = BEFORE_ALL;
        }
        Self {
            host,
            reader: RowReader::new(&plan, progress.time_class),
            plan,
            tables,
            progress,
            now,
            storage: String::new(),
        }
    }

    /// Opens a stream, once the caller holds its tables and has pinned a snapshot.
    pub fn open(host: &'a dyn Host, entry: &Entry, storage: String) -> Result<Self> {
        let (plan, tables) = (entry.plan()?, Tables::of(entry));
        let progress = Progress::read(host, &tables)?;
        let stream = Self {
            storage,
            ..Self::new(host, plan, tables, progress)
        };
        stream.store().keep_stored_partitions().map(|()| stream)
    }

    /// Runs `body` on a stream, as its owner and under one snapshot. With `writes`, it has the stream
    /// to itself.
    pub fn with<T>(
        host: &'a dyn Host,
        entry: &Entry,
        writes: bool,
        body: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if writes {
            owner::hand_over(host, entry)?;
        }
        owner::as_owner(host, entry, || {
            if writes {
                parts::lock_to_write(host, entry)?;
            }
            let storage = parts::hold(host, entry)?;
            host.pin(&entry.source, false)?;
            let result = body(&mut Self::open(host, entry, storage)?);
            host.unpin();
            result.map_err(with_remedy)
        })
    }

    pub fn definition(&self) -> StreamDefinition {
        self.plan.definition.stream.clone().unwrap_or_default()
    }

    pub fn store(&self) -> Store<'_> {
        Store {
            host: self.host,
            plan: &self.plan,
            reader: &self.reader,
            tables: &self.tables,
        }
    }

    /// A computation that leaves the watermark where it is.
    pub fn at_rest(&self) -> Computation<'_> {
        Computation::new(self.store(), &self.progress)
    }

    /// Reads a time that a caller gives, as the source's are read or else as ISO text.
    pub fn read_time(&self, value: &Value) -> Result<Option<i64>> {
        let times = &self.plan.config.times;
        let plain =
            || TimeReader::new(Default::default(), times.zone(), Default::default()).read(value);
        let time = times
            .read(value)
            .or_else(|error| plain().map_err(|_| error))?;
        Ok(time.map(|time| time.instant))
    }
}
