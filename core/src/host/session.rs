//! The caller's connection and transaction.

use crate::base::sql::Name;
use crate::{Error, Result};

/// The clock, warnings, locks, snapshots, and undoing.
pub trait Session {
    /// The clock, in microseconds since 1970.
    fn now(&self) -> i64;
    /// Raises a warning.
    fn warn(&self, warning: &Error);
    /// Runs `body` so that an error leaves no trace.
    fn atomically(&self, body: &mut dyn FnMut() -> Result<()>) -> Result<()>;
    /// Runs `body` so that an error leaves no trace, and the transaction goes on. That error is the
    /// inner one; the outer, such as a cancellation, must be passed on.
    fn attempt(&self, body: &mut dyn FnMut() -> Result<()>) -> Result<Result<()>>;
    /// Whether an error says only that another connection was in the way.
    fn is_busy(&self, error: &Error) -> bool;
    /// Whether a schema is a further file that was opened only for reading.
    fn is_attached_read_only(&self, _schema: &str) -> bool {
        false
    }

    /// What starts parallel workers, if this call may have any.
    fn workers(&self) -> Option<&dyn super::Workers> {
        None
    }

    /// Has the engine refresh this database's scheduled streams from now on, if it can do such a thing.
    /// Gives what the user must do for that to work, or to last.
    fn keep_refreshing(&self) -> Result<Option<Error>> {
        Ok(None)
    }

    /// Keeps the source and a stream's own tables from being altered, and fails if the caller would not
    /// see all their rows. Gives text that changes whenever its own may have been emptied.
    fn hold(&self, _source: &Name, _own: &[&Name]) -> Result<String> {
        Ok(String::new())
    }
    /// Has all statements see the sources as they are now, plus their own writes, until
    /// [`Session::unpin`]. With `latest`, also what a long transaction would not see.
    fn pin(&self, source: &Name, latest: bool) -> Result<()>;
    /// Lets each statement see what has been committed again.
    fn unpin(&self);
}
