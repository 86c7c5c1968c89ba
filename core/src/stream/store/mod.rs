//! What a stream keeps between refreshes, and how that is read.

pub mod children;
pub mod entries;
mod output;
mod partitions;
mod progress;
mod row_counts;
pub mod schedule;
pub mod schema;
mod segment;
mod segments;
mod spelling;

pub use output::key_columns;
pub use progress::{Digest, Mark, Progress, digest};
pub use row_counts::{RowCounts, Stretch};
pub use segment::{Abridged, Head, Key, Segment, each_window};
pub use segments::{FULL_STATE, KEYS_AT_ONCE};
pub use spelling::Spelling;

use crate::base::codec::Writer;
use crate::batch::RowReader;
use crate::catalog::Tables;
use crate::engine::ClosedWindow;
use crate::host::Reads;
use crate::model::{Plan, Row};
use crate::{Error, ErrorKind, Result, Value};

/// A stream's tables, for reading.
#[derive(Clone, Copy)]
pub struct Store<'a> {
    pub host: &'a dyn Reads,
    pub plan: &'a Plan,
    pub reader: &'a RowReader,
    pub tables: &'a Tables,
}

impl Store<'_> {
    /// Writes the bytes that name a row's partition.
    pub fn write_partition(&self, row: &Row, key: &mut Writer) {
        self.reader.write_partition(self.plan, row, key);
    }

    pub fn partition_values(&self, key: &[u8]) -> Result<Vec<Value>> {
        self.plan.partition_values(self.host.reader(key))
    }

    /// Gives each of a segment's windows.
    pub fn each_window(
        &self,
        segment: Segment,
        take: impl FnMut(ClosedWindow) -> Result<()>,
    ) -> Result<()> {
        each_window(self.plan, self.host.reader(&segment.into_windows()), take)
    }
}

/// Adds the remedy to an error about a stream's own bytes.
pub fn with_remedy(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Corrupt if error.hint().is_none() => error.with_hint("Call wr_rebuild."),
        _ => error,
    }
}
