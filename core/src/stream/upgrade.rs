//! Brings a stream that 0.1.0 or 0.1.1 stored up to date, at its first refresh.

use super::Stream;
use crate::Result;

impl Stream<'_> {
    pub(super) fn upgrade(&mut self) -> Result<()> {
        self.tables.create_index(self.host, &self.plan)?;
        (self.tables).write_definition(self.host, &self.plan.definition)
    }
}
