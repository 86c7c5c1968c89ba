//! What views and streams need of a database, in narrow traits. Each wrapper implements them, and
//! decides nothing.

mod bookmark;
mod capture;
mod catalog;
mod derive;
mod dialect;
mod evaluate;
mod extent;
mod look_up;
mod reads;
mod rights;
mod scanner;
mod session;
mod shards;
mod workers;
mod writes;

use std::ops::Deref;

pub use bookmark::{Bookmark, FileId};
pub use capture::{Audit, CHANGE, Capture, Child, Seen, TAG, Triggers, change};
pub use catalog::{Catalog, Relation, Schema, StoredStream, StoredView};
pub use dialect::{Dialect, Sameness};
pub(crate) use evaluate::MARKS;
pub use evaluate::with_argument;
pub use extent::Extent;
pub use look_up::look_up;
pub use reads::{Occupied, Reads, RowSink};
pub use rights::{Rights, Role};
pub use scanner::{Scanner, Stored, StoredRow};
pub use session::Session;
pub use shards::{Chunks, Shards, Spread};
pub use workers::{LEADER, Owners, RunningWorkers, Share, Workers};
pub use writes::{Writes, Written};

use crate::base::sql::Name;
use crate::{Error, Result, Value};

/// An SQL function that works on the database, from its arguments to its result.
pub type Command<R = Value> = fn(&dyn Host, &[Value]) -> Result<R>;

/// The same for a table function.
pub type Report = Command<Vec<Vec<Value>>>;

/// A whole database. Only the commands, and what makes or mends a view or stream, need that.
pub trait Host: Reads + Writes + Session + Catalog + Schema + Capture + Rights {}

impl<T: Reads + Writes + Session + Catalog + Schema + Capture + Rights> Host for T {}

/// So that a host has the methods of `dyn Reads` too.
impl<'a> Deref for dyn Host + 'a {
    type Target = dyn Reads + 'a;

    fn deref(&self) -> &Self::Target {
        self
    }
}

impl dyn Host + '_ {
    /// The table or view that a name finds.
    ///
    /// # Errors
    /// If there is none.
    pub fn existing(&self, written: &str) -> Result<Name> {
        self.find(written)?.ok_or_else(|| {
            let message = format!(
                "there is no table or view {}",
                Value::from(written).quoted()
            );
            Error::new(crate::ErrorKind::NoSuchTable, message)
                .with_hint("Write the name as in SQL, with its schema and quotes if it needs them.")
        })
    }

    /// What `body` gives, run so that an error leaves no trace.
    pub fn atomic<T>(&self, mut body: impl FnMut() -> Result<T>) -> Result<T> {
        let mut result = None;
        self.atomically(&mut || body().map(|value| result = Some(value)))?;
        Ok(result.expect("the body ran"))
    }
}
