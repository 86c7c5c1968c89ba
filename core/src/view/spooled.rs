//! A view's rows for an engine that fetches them one by one.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::{Equality, Sink, read};
use crate::base::codec::{Reader, Writer};
use crate::base::spool::{Records, Spool};
use crate::base::sql::Name;
use crate::host::{Host, Reads};
use crate::model::Plan;
use crate::{Result, Value};

/// Rows that have been computed, and may have spilled to disk.
pub struct SpooledRows {
    records: Records,
    row: Vec<Value>,
}

struct Spooling<'a> {
    host: &'a dyn Reads,
    spool: Spool,
    record: Writer,
}

impl Sink for Spooling<'_> {
    fn push(&mut self, row: &[Value]) -> Result<()> {
        self.record.clear();
        self.record.values(row);
        self.spool
            .push(&|| self.host.temporary_file(), &[self.record.as_bytes()])
    }

    fn clear(&mut self) {
        self.spool = Spool::default();
    }
}

/// As [`read`], for an engine with no types of its own.
///
/// # Errors
/// As for [`read`].
pub fn spool(
    host: &dyn Host,
    plan: &Plan,
    rows: &Name,
    equalities: &[Equality],
) -> Result<SpooledRows> {
    let (spool, record) = Default::default();
    let mut sink = Spooling {
        host,
        spool,
        record,
    };
    read(host, plan, rows, equalities, &mut sink)?;
    Ok(SpooledRows {
        records: sink.spool.finish()?,
        row: Vec::new(),
    })
}

impl SpooledRows {
    /// Moves to the next row, and says whether there is one.
    ///
    /// # Errors
    /// If the temporary file fails.
    pub fn advance(&mut self) -> Result<bool> {
        if !self.records.advance()? {
            return Ok(false);
        }
        let mut reader = Reader::new(self.records.record());
        self.row.resize(reader.length()?, Value::Null);
        (self.row.iter_mut()).try_for_each(|value| reader.value_into(value))?;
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
