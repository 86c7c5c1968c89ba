//! What it takes to bring views and streams of an earlier release up to date.

use super::StoredView;
use crate::Result;
use crate::base::Column;
use crate::base::sql::Name;

/// Replaces stored things in place.
pub trait Upgrade {
    /// Runs `body` so that an error leaves no trace, and the transaction goes on. That error is the
    /// inner one; the outer, such as a cancellation, must be passed on.
    fn attempt(&self, body: &mut dyn FnMut() -> Result<()>) -> Result<Result<()>>;
    /// The SQL of a helper view as the engine has it now, with every user's name in its schema.
    fn helper_sql(&self, helper: &Name) -> Result<String>;
    /// Has one of Windrow's views stop depending on its helpers, until [`Upgrade::replace_view`].
    fn release_helpers(&self, name: &Name) -> Result<()>;
    /// Changes what is stored for a view. Its columns, its rights and what reads it stay.
    fn replace_view(&self, name: &Name, columns: &[Column], view: &StoredView) -> Result<()>;
}
