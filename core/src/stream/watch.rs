//! Notices when the triggers may have missed a change of the source, or the table has gone wrong.

use super::progress::{Digest, digest};
use super::{Stream, blame};
use crate::base::sql::quote;
use crate::define::matching;
use crate::{Error, ErrorKind, Result};

/// What a refresh cannot take on trust.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    Nothing,
    /// The pending rows: the source must be read from the horizon on.
    Pending,
    /// Those, and that the table holds what was written to it.
    Table,
}

impl Stream<'_> {
    /// Notes the triggers and the source as they are, and pins a snapshot from which all its rows are
    /// to be taken in. What changes between the two is then noticed by the next refresh.
    pub(super) fn take_stock(&mut self) -> Result<()> {
        self.progress.stock.fingerprint = self.fingerprint()?;
        self.progress.stock.basis = Some(self.basis());
        self.host.pin(self.tables.source(), true)?;
        self.progress.stock.tally.clear();
        self.audit().map(drop)
    }

    /// Puts the helpers and triggers right if the source has changed under them.
    pub(super) fn mend(&mut self) -> Result<Doubt> {
        let stock = self.progress.stock.clone();
        let has_same_triggers = self.fingerprint()? == stock.fingerprint;
        let doubt = match () {
            () if stock.basis != Some(self.basis()) => Doubt::Table,
            () if has_same_triggers && self.audit()? => Doubt::Nothing,
            () => Doubt::Pending,
        };
        if doubt != Doubt::Nothing {
            self.check_columns()?;
            if stock.basis.is_none() {
                self.upgrade()?;
            }
            self.host.install(&self.tables.triggers)?;
            self.take_stock()?;
            if !has_same_triggers && self.plan.time.is_none() && stock.basis.is_some() {
                self.warn_of_lost_arrivals();
            }
        }
        self.check_helpers()?;
        Ok(match self.plan.time {
            Some(_) => doubt,
            None => Doubt::Nothing,
        })
    }

    fn warn_of_lost_arrivals(&self) {
        let message = "its source or its trigger has been altered, and rows that came past the trigger are not counted";
        let warning = Error::invalid(message)
            .with_hint("The source keeps no times of arrival to compute from.");
        self.host.warn(&blame(&self.tables.output.name, warning));
    }

    fn fingerprint(&self) -> Result<Digest> {
        Ok(digest(&self.host.fingerprint(&self.tables.triggers)?))
    }

    fn basis(&self) -> Digest {
        let zones = self.plan.config.zone_rules_digest();
        digest(&format!("{} {zones}", self.storage))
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
