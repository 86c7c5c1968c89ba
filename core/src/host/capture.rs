//! The triggers that copy a source's changes into a pending table.

use crate::Result;
use crate::base::Column;
use crate::base::sql::Name;

/// The first column of a pending table: one of [`change`].
pub const CHANGE: &str = "_wr_change";
/// Its second: a number that the two halves of an update share, the time of arrival, or what
/// [`Capture::audit`] needs.
pub const TAG: &str = "_wr_tag";

/// What a pending row stands for. Above 0 a row came, and below 0 one went.
pub mod change {
    /// An inserted row.
    pub const INSERT: i64 = 1;
    /// An updated row as it is now.
    pub const AFTER_UPDATE: i64 = 2;
    /// A deleted row.
    pub const DELETE: i64 = -1;
    /// An updated row as it was.
    pub const BEFORE_UPDATE: i64 = -2;
    /// A row that another may have replaced, which fires no trigger.
    pub const MAYBE_DELETE: i64 = -3;
    /// Any number of rows went or changed, as by `TRUNCATE` or a sweeping update.
    pub const RESET: i64 = 0;
}

/// The triggers that copy a source's changes into a pending table.
#[derive(Clone, Debug)]
pub struct Triggers {
    /// The start of their names.
    pub name: String,
    /// The table that they are on.
    pub source: Name,
    /// The table that they fill.
    pub pending: Name,
    /// The source's columns that the stream reads.
    pub used: Vec<String>,
    /// Whether they copy inserts only, each with its time.
    pub stamps_arrival: bool,
}

impl Triggers {
    /// Whether a column, in any case, is among the `used`.
    pub fn uses(&self, column: &str) -> bool {
        (self.used.iter()).any(|used| used.eq_ignore_ascii_case(column))
    }

    /// The view by which they find the pending table, in an engine that needs one.
    pub fn link(&self) -> Name {
        self.pending.beside(&self.name)
    }
}

/// What [`Capture::audit`] found.
#[derive(Clone, Debug)]
pub struct Audit {
    /// Whether the pending rows account for the source as it is.
    pub is_whole: bool,
    /// What the next audit goes on from.
    pub tally: Vec<u8>,
}

/// A table below the source that holds some of its rows: a partition, a chunk, or one that inherits.
#[derive(Clone, Debug)]
pub struct Child {
    /// Its number, which is never 0.
    pub id: i64,
    /// Text that changes whenever rows may have come into it or left it past the triggers. `None` if
    /// they still can without that.
    pub state: Option<String>,
    /// Whether [`Capture::install`] has nothing left to do for it.
    pub has_trigger: bool,
    /// Whether it is being detached.
    pub is_leaving: bool,
}

/// When the catalog is looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seen {
    /// Now, which is what decides the tables that a query reads.
    Latest,
    /// When the snapshot was pinned.
    Pinned,
}

/// Puts triggers on a source, and tells when they may have missed a change.
pub trait Capture {
    /// Fails unless the caller may follow this table, and keeps its writers out.
    fn claim_source(&self, source: &Name) -> Result<()>;
    /// Whether the source's columns can be dropped, renamed or replaced under the helper views, so that
    /// those must be made again by name.
    fn lets_migrations_rebind(&self) -> bool {
        false
    }
    /// Makes the pending table for these columns of the source, or gives it those that it lacks.
    fn create_pending(&self, triggers: &Triggers, columns: &[Column]) -> Result<()>;
    /// Whether others' triggers stand in the way of this name for those from a source to a pending
    /// table, which need not exist yet.
    fn is_trigger_name_taken(&self, name: &str, source: &Name, pending: &Name) -> Result<bool>;
    /// Makes the triggers, or mends them.
    fn install(&self, triggers: &Triggers) -> Result<()>;
    /// Removes the triggers that exist.
    fn uninstall(&self, triggers: &Triggers) -> Result<()>;
    /// Text that changes whenever the triggers may have missed a change, other than of one child.
    fn fingerprint(&self, triggers: &Triggers) -> Result<String>;
    /// Looks for rows that came or went past sound triggers, before the pending rows are applied.
    /// `tally` is what the last audit gave, or empty. It may mend the triggers if it finds any.
    fn audit(&self, triggers: &Triggers, tally: &[u8]) -> Result<Audit>;
    /// As [`Capture::audit`], but it writes nothing, and says only whether all is accounted for.
    fn is_whole(&self, triggers: &Triggers, tally: &[u8]) -> Result<bool> {
        Ok(self.audit(triggers, tally)?.is_whole)
    }

    /// Whether a running statement has changed rows that the triggers are yet to copy. It is asked after
    /// the source has been read.
    fn has_uncopied_rows(&self, _triggers: &Triggers) -> Result<bool> {
        Ok(false)
    }

    /// Fails if what has been read of the source may lack rows that the pinned snapshot shows.
    fn check_reading(&self, _triggers: &Triggers) -> Result<()> {
        Ok(())
    }

    /// The source's children, or `None` if it cannot have had any.
    fn children(&self, _triggers: &Triggers, _seen: Seen) -> Result<Option<Vec<Child>>> {
        Ok(None)
    }
    /// Keeps a child from being dropped, and gives its name if the caller can read all its rows by that.
    fn open_child(&self, _id: i64) -> Result<Option<Name>> {
        Ok(None)
    }
    /// SQL for the number of the child that a pending row is from. It is 0 or NULL for the source's own.
    fn child_of_row(&self) -> String {
        "0".into()
    }
    /// Removes the triggers that are left on tables which were children once.
    fn release_children(&self, _triggers: &Triggers) -> Result<()> {
        Ok(())
    }
}
