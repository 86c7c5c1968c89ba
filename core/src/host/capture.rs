//! What streams need beyond views: triggers, locks and snapshots.

use super::Rights;
use crate::Result;
use crate::base::sql::Name;

use crate::base::Column;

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
    /// Any number of rows went, as by `TRUNCATE`.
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
    /// The view by which they find the pending table, in an engine that needs one.
    pub fn link(&self) -> Name {
        self.pending.beside(&self.name)
    }
}

/// What a stream's ledger says of it without being asked through SQL.
#[derive(Clone, Debug, Default)]
pub struct StoredStream {
    /// The source under its present name, if the engine knows that.
    pub source: Option<Name>,
    /// The definition, as JSON, unless the ledger is empty.
    pub definition: Option<String>,
}

/// What [`Capture::audit`] found.
#[derive(Clone, Debug)]
pub struct Audit {
    /// Whether the pending rows account for the source as it is.
    pub is_whole: bool,
    /// What the next audit goes on from.
    pub tally: Vec<u8>,
}

/// How a reading of the source may have been ahead of the pending rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overtaking {
    /// A running statement has changed rows that the triggers are yet to copy.
    pub has_uncopied_rows: bool,
    /// A partition was attached after the snapshot was pinned. A query reads it all the same.
    pub has_new_partition: bool,
}

/// A stream's *ledger* is its table of one row, whose columns are `definition`, `progress` and any
/// of the engine's own. Its owner is the stream's.
pub trait Capture: Rights {
    /// The tables whose names start with `prefix`.
    fn tables_starting(&self, prefix: &str) -> Result<Vec<Name>>;
    /// Makes a table from its columns and constraints.
    fn create_table(&self, name: &Name, columns: &str) -> Result<()>;
    /// Makes an index from its columns in brackets, and any `WHERE`.
    fn create_index(&self, name: &Name, table: &Name, columns: &str) -> Result<()>;
    /// Sets a ledger's definition. It makes the table and its row, with no progress, if need be.
    fn write_ledger(&self, ledger: &Name, source: &Name, definition: &str) -> Result<()>;
    /// What a ledger holds, if the table is one.
    fn stored_stream(&self, ledger: &Name) -> Result<Option<StoredStream>>;
    /// The table that a helper view reads.
    fn source_of_helper(&self, helper: &Name) -> Result<Option<Name>>;
    /// The SQL of a view, if there is one of this name.
    fn view_sql(&self, view: &Name) -> Result<Option<String>>;
    /// The tables, in any schema, that have an index of this name.
    fn tables_with_index(&self, index: &str) -> Result<Vec<Name>>;
    /// An expression for [`Capture::row_id`] as an integer.
    fn row_number(&self) -> String;
    /// The condition that an integer is in a sorted array. It is tested before a view's own SQL runs.
    fn is_among(&self, number: &str, array: &str) -> String;
    /// The statements that give a new table of the same name what users have added to this one, such
    /// as grants, policies and indexes. `kept` are the columns that it will still have.
    fn additions(&self, table: &Name, kept: &[&str]) -> Result<Vec<String>>;

    /// Fails unless the caller may follow this table, and keeps its writers out.
    fn claim_source(&self, source: &Name) -> Result<()>;
    /// Whether the source's columns can be dropped, renamed or replaced under the helper views, so that
    /// those must be made again by name.
    fn lets_migrations_rebind(&self) -> bool {
        false
    }
    /// Makes the pending table for these columns of the source, or gives it those that it lacks.
    fn create_pending(&self, triggers: &Triggers, columns: &[Column]) -> Result<()>;
    /// Makes the triggers, or mends them.
    fn install(&self, triggers: &Triggers) -> Result<()>;
    /// Removes the triggers that exist.
    fn uninstall(&self, triggers: &Triggers) -> Result<()>;
    /// Text that changes whenever the triggers may have missed a change.
    fn fingerprint(&self, triggers: &Triggers) -> Result<String>;
    /// Looks for rows that came or went past sound triggers, before the pending rows are applied.
    /// `tally` is what the last audit gave, or empty. It may mend the triggers if it finds any.
    fn audit(&self, triggers: &Triggers, tally: &[u8]) -> Result<Audit>;
    /// Is asked after the source has been read.
    fn overtaking(&self, _triggers: &Triggers) -> Result<Overtaking> {
        Ok(Overtaking::default())
    }
    /// The column that tells a pending table's rows apart, and orders those that arrive at once.
    fn row_id(&self) -> &'static str;
    /// An expression that is equal for two rows just when these columns are identical.
    fn identity(&self, columns: &[String]) -> String;
    /// The leading plain columns of each index that can serve a range of any rows.
    fn indexes(&self, table: &Name) -> Result<Vec<Vec<String>>>;
    /// Fails unless `expression`, which is the `WHERE` of `query` and reads `columns`, always gives
    /// the same for the same row.
    fn check_deterministic(&self, query: &str, expression: &str, columns: &[String]) -> Result<()>;

    /// Keeps the source and a stream's own tables from being altered, and fails if the caller would not
    /// see all their rows. Gives text that changes whenever its own may have been emptied.
    fn hold(&self, _source: &Name, _own: &[&Name]) -> Result<String> {
        Ok(String::new())
    }
    /// Has all statements see the sources as they are now, plus their own writes, until
    /// [`Capture::unpin`]. With `latest`, also what a long transaction would not see.
    fn pin(&self, source: &Name, latest: bool) -> Result<()>;
    /// Lets each statement see what has been committed again.
    fn unpin(&self);
    /// Tells listeners, at commit, that a stream has changed.
    fn notify(&self, stream: &Name) -> Result<()>;
}
