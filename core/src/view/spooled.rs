//! A view's rows for an engine that fetches them one by one.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::Sink;
use crate::base::codec::{ForeignReader, Reader, Writer};

use crate::base::spool::{Records, Spool};
use crate::host::Reads;
use crate::{Result, Value};

/// Rows that have been computed, and may have spilled to disk.
pub struct SpooledRows {
    /// Whether the reader's bounds may have left any out.
    pub is_bounded: bool,
    records: Records,
    foreign: Option<ForeignReader>,
    row: Vec<Value>,
}

pub(super) struct Spooling<'a> {
    host: &'a dyn Reads,
    spool: Spool,
    record: Writer,
    count: u64,
    is_bounded: bool,
}

impl<'a> Spooling<'a> {
    pub fn new(host: &'a dyn Reads) -> Self {
        let (spool, record) = Default::default();
        Self {
            host,
            spool,
            record,
            count: 0,
            is_bounded: false,
        }
    }

    /// For a worker, whose records only its leader reads.
    pub fn verbatim(host: &'a dyn Reads) -> Self {
        let record = Writer::verbatim();
        Self {
            record,
            ..Self::new(host)
        }
    }

    /// How many rows it has.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Each row as [`Writer::values`] wrote it.
    pub fn into_records(self) -> Result<Records> {
        self.spool.finish()
    }

    pub fn finish(self) -> Result<SpooledRows> {
        Ok(SpooledRows {
            is_bounded: self.is_bounded,
            records: self.spool.finish()?,
            foreign: self.host.foreign_reader(),
            row: Vec::new(),
        })
    }
}

impl Sink for Spooling<'_> {
    fn note_bounds(&mut self) {
        self.is_bounded = true;
    }

    fn push(&mut self, row: &[Value]) -> Result<()> {
        self.count += 1;
        self.record.clear();
        self.record.values(row);
        self.spool
            .push(&|| self.host.temporary_file(), &[self.record.as_bytes()])
    }

    fn clear(&mut self) {
        (self.spool, self.count) = Default::default();
    }
}

/// Keeps the rows that `read` gives, for an engine with no types of its own.
///
/// # Errors
/// Those of `read`.
pub fn spool(
    host: &dyn Reads,
    read: impl FnOnce(&mut dyn Sink) -> Result<()>,
) -> Result<SpooledRows> {
    let mut sink = Spooling::new(host);
    read(&mut sink)?;
    sink.finish()
}

impl SpooledRows {
    /// Moves to the next row, and says whether there is one.
    ///
    /// # Errors
    /// If the temporary file fails.
    pub fn advance(&mut self) -> Result<bool> {
        let mut row = std::mem::take(&mut self.row);
        let has_row = self.advance_into(&mut row);
        self.row = row;
        has_row
    }

    #[inline]
    pub(super) fn advance_into(&mut self, row: &mut Vec<Value>) -> Result<bool> {
        if !self.records.advance()? {
            return Ok(false);
        }
        let mut reader = Reader::new(self.records.record()).with_foreign(self.foreign);
        reader.values_into(row)?;
        Ok(true)
    }

    /// The row that [`SpooledRows::advance`] moved to.
    pub fn row(&self) -> &[Value] {
        &self.row
    }

    /// A hash of that row's values, which is the same in every reading of the view.
    pub fn row_hash(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(self.records.record())
    }

    /// Goes back to before the first row.
    ///
    /// # Errors
    /// If the temporary file fails.
    pub fn rewind(&mut self) -> Result<()> {
        self.records.rewind()
    }
}
