//! Notices when the triggers may have missed a change of the source.

use super::Stream;
use crate::base::sql::quote;
use crate::define::matching;
use crate::{Error, ErrorKind, Result};

impl Stream<'_> {
    /// Notes the triggers and the source as they are, when all its rows are about to be taken in.
    pub(super) fn take_stock(&mut self) -> Result<()> {
        self.progress.stock.fingerprint = self.fingerprint()?;
        self.progress.stock.tally.clear();
        self.audit().map(drop)
    }

    /// Puts the triggers right if the source has changed under them, and says whether rows must be
    /// read from it again.
    pub(super) fn mend_triggers(&mut self) -> Result<bool> {
        if self.fingerprint()? == self.progress.stock.fingerprint && self.audit()? {
            return Ok(false);
        }
        self.check_columns()?;
        self.host.install(&self.tables.triggers)?;
        self.host.pin(self.tables.source(), true)?;
        self.take_stock()?;
        Ok(self.plan.time.is_some())
    }

    fn fingerprint(&self) -> Result<[u8; 12]> {
        let text = self.host.fingerprint(&self.tables.triggers)?;
        // Two checksums and the length, as one would match by chance too often over the years.
        let reversed: Vec<_> = text.bytes().rev().collect();
        let sums = [
            crc32fast::hash(text.as_bytes()),
            crc32fast::hash(&reversed),
            text.len() as u32,
        ];
        let mut fingerprint = [0; 12];
        fingerprint.copy_from_slice(sums.map(u32::to_le_bytes).as_flattened());
        Ok(fingerprint)
    }

    /// Whether the pending rows account for the source. Of arrivals there is no other record.
    fn audit(&mut self) -> Result<bool> {
        if self.plan.time.is_none() {
            return Ok(true);
        }
        let audit = (self.host).audit(&self.tables.triggers, &self.progress.stock.tally)?;
        self.progress.stock.tally = audit.tally;
        Ok(audit.is_whole)
    }

    fn check_columns(&self) -> Result<()> {
        let (host, source) = (self.host, self.tables.source());
        let columns = [host.columns(source)?, host.hidden_columns(source)?].concat();
        let names = columns.iter().map(|column| column.name.as_str());
        let mut used = self.facts().used.into_iter();
        let Some(gone) = used.find(|name| matching(name, names.clone()).is_none()) else {
            return Ok(());
        };
        let message = format!("its source no longer has the column {}", quote(&gone));
        let hint = "Give the column its name back, or call wr_rebuild with a new config.";
        Err(Error::new(ErrorKind::NoSuchColumn, message).with_hint(hint))
    }
}
