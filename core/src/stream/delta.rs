//! What a computation says is to be written, in order. It spills to disk.

use crate::base::codec::Writer;
use crate::base::spool::Spool;
use crate::host::Reads;
use crate::{Result, Value};

/// One write. Each comes with the values that its comment names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// A row of the stream's table, which comes.
    Insert,
    /// One that goes.
    Retract,
    /// An event's type and body.
    Event,
    /// Why a row was rejected, and the row as JSON.
    Reject,
    /// A row of the table of segments.
    StoreSegment,
    /// The partition and start of a segment that goes.
    ForgetSegment,
    /// A partition, and the range in which the segments that go start.
    ForgetSegments,
    /// A time before which the segments of arrivals are no longer needed.
    ForgetFinished,
    /// A row of the copy of the lookups and the calendar, in place of any with its id.
    StoreEntries,
    /// The [pages](super::capture::Pages) of the pending rows, which have been applied.
    ClearPending,
}

impl Write {
    const ALL: [Self; 10] = [
        Self::Insert,
        Self::Retract,
        Self::Event,
        Self::Reject,
        Self::StoreSegment,
        Self::ForgetSegment,
        Self::ForgetSegments,
        Self::ForgetFinished,
        Self::StoreEntries,
        Self::ClearPending,
    ];
}

pub struct Delta<'a> {
    host: &'a dyn Reads,
    spool: Spool,
    record: Writer,
}

impl<'a> Delta<'a> {
    pub fn new(host: &'a dyn Reads) -> Self {
        let (spool, record) = Default::default();
        Self {
            host,
            spool,
            record,
        }
    }

    pub fn push(&mut self, write: Write, values: &[Value]) -> Result<()> {
        self.record.clear();
        self.record.byte(write as u8);
        self.record.values(values);
        (self.spool).push(&|| self.host.temporary_file(), &[self.record.as_bytes()])
    }

    pub fn each(self, mut take: impl FnMut(Write, Vec<Value>) -> Result<()>) -> Result<()> {
        let mut records = self.spool.finish()?;
        while records.advance()? {
            let mut reader = self.host.reader(records.record());
            take(Write::ALL[usize::from(reader.byte()?)], reader.values()?)?;
        }
        Ok(())
    }
}
