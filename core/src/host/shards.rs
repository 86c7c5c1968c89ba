//! A source that is spread over several databases, and the ways to them.

use crate::base::sql::Name;
use crate::model::{Helpers, Part, Shard};
use crate::{Error, Result};

/// How a source is spread.
#[derive(Clone, Debug)]
pub struct Spread {
    /// The columns that decide which shard has a row.
    pub keys: Vec<String>,
    /// All the shards.
    pub shards: Vec<Shard>,
}

/// Takes a piece of an answer.
pub type Chunks<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// Carries requests from a *coordinator* to the shards, where [`crate::commands::shards::serve`]
/// answers them. What they change there is undone with the coordinator's transaction.
pub trait Shards {
    /// How a source is spread now. It fails for one that is not.
    fn spread(&self, source: &Name) -> Result<Spread>;
    /// For each shard, whether it may hold a row that has one of these values in each key.
    fn may_hold(&self, source: &Name, spread: &Spread, keys: &[&[String]]) -> Result<Vec<bool>>;
    /// The name by which all shards find a lookup's table or a calendar.
    fn table_on_shards(&self, spread: &Spread, written: &str) -> Result<String>;

    /// Makes the helpers through which these parts are asked, and sets their routes.
    fn connect(&self, helpers: &Helpers, source: &Name, parts: &mut [Part]) -> Result<()>;
    /// Removes all that [`Shards::connect`] made.
    fn disconnect(&self, helpers: &Helpers) -> Result<()>;
    /// Has parts in other databases answer a request, side by side. It comes with the [`Part`] as JSON.
    fn ask(
        &self,
        helpers: &Helpers,
        parts: &[&Part],
        request: &str,
        writes: bool,
        chunks: Chunks,
    ) -> Result<()>;
    /// Whether an error says only that a shard could not be reached.
    fn is_unreachable(&self, error: &Error) -> bool;

    /// A number that no other connection to any server has.
    fn token(&self) -> Result<i64>;
    /// Takes a token for this transaction, and says whether no other connection to this database has.
    fn claim(&self, token: i64) -> Result<bool>;
    /// Runs `body` so that it works on this database's own tables. Its warnings are given, not raised.
    fn on_shard(&self, body: &mut dyn FnMut() -> Result<()>) -> Result<Vec<Error>>;
}
