//! Finding, making and removing tables and views.

use crate::Result;
use crate::base::Column;
use crate::base::sql::Name;
use crate::model::Order;

/// What kind of thing a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// A table that can have triggers.
    Table,
    /// An SQL view, which may be one of Windrow's.
    View,
    /// Anything else with rows, such as a foreign or virtual table.
    Other,
}

/// What is stored for one of Windrow's views.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredView {
    /// The table or view that it reads.
    pub source: Name,
    /// The relation that gives its inputs. The other helper views lie beside it.
    pub rows: Name,
    /// The definition, as JSON.
    pub definition: String,
}

/// What a stream's metadata table says of it without being asked through SQL.
#[derive(Clone, Debug, Default)]
pub struct StoredStream {
    /// The source under its present name, if the engine knows that.
    pub source: Option<Name>,
    /// The definition, as JSON, unless the metadata table is empty.
    pub definition: Option<String>,
}

/// Finds things. A stream's *metadata table* is its table of one row, whose columns are `definition`,
/// `progress` and any of the engine's own. Its owner is the stream's.
pub trait Catalog {
    /// The table or view that a name written as in SQL finds.
    fn find(&self, written: &str) -> Result<Option<Name>>;
    /// Where a new relation, written as in SQL, would go if it read `source`.
    fn place(&self, written: &str, source: Option<&Name>) -> Result<Name>;
    /// A name as a user would write it here.
    fn shown(&self, name: &Name) -> Result<String>;
    /// What a name stands for, if anything.
    fn relation(&self, name: &Name) -> Result<Option<Relation>>;
    /// The columns that `*` leaves out and a config may name, such as SQLite's `rowid`.
    fn hidden_columns(&self, table: &Name) -> Result<Vec<Column>>;
    /// Fails unless reading `rows` gives SQL no more rights than an ordinary view has.
    fn check_helper(&self, rows: &Name) -> Result<()>;
    /// Fails unless `expression`, which is the `WHERE` of `query` and reads `columns`, always gives
    /// the same for the same row.
    fn check_deterministic(&self, query: &str, expression: &str, columns: &[String]) -> Result<()>;
    /// Whether `source` is better read directly than through a helper that holds no user's SQL.
    fn reads_directly(&self, source: &Name) -> Result<bool>;
    /// What [`Schema::create_view`] stored under this name.
    fn stored_view(&self, name: &Name) -> Result<Option<StoredView>>;
    /// All that [`Schema::create_view`] made.
    fn views(&self) -> Result<Vec<Name>>;
    /// A view's SQL as the engine has it now, with every user's name in its schema.
    fn view_sql(&self, view: &Name) -> Result<Option<String>>;
    /// The table that a helper view reads.
    fn source_of_helper(&self, helper: &Name) -> Result<Option<Name>>;
    /// The tables whose names start with `prefix`.
    fn tables_starting(&self, prefix: &str) -> Result<Vec<Name>>;
    /// The table that an index is on, if there is such an index.
    fn table_of_index(&self, index: &Name) -> Result<Option<Name>>;
    /// The tables, in any schema, that have an index of this name.
    fn tables_with_index(&self, index: &str) -> Result<Vec<Name>>;
    /// What a metadata table holds, if the table is one.
    fn stored_stream(&self, metadata: &Name) -> Result<Option<StoredStream>>;

    /// The ways to other databases, in an engine that has any.
    fn shards(&self) -> Option<&dyn super::Shards> {
        None
    }
}

/// Makes and removes things.
pub trait Schema {
    /// Makes a plain view that runs with its reader's rights, and that every reader may use.
    fn create_helper(&self, name: &Name, query: &str) -> Result<()>;
    /// Makes a relation with these columns whose rows come from [`crate::view::read`].
    fn create_view(&self, name: &Name, columns: &[Column], view: &StoredView) -> Result<()>;
    /// Has one of Windrow's views stop depending on its helpers, until [`Schema::replace_view`].
    fn release_helpers(&self, name: &Name) -> Result<()>;
    /// Changes what is stored for a view. Its columns, its rights and what reads it stay.
    fn replace_view(&self, name: &Name, columns: &[Column], view: &StoredView) -> Result<()>;
    /// Gives one of Windrow's views other columns, shown in this order. Its rights, its comments and what
    /// reads it stay, or else it fails.
    fn reshape_view(
        &self,
        name: &Name,
        columns: &[Column],
        order: &Order,
        view: &StoredView,
    ) -> Result<()>;

    /// Whether others are bound to a relation, so that it cannot simply be dropped and made again.
    fn pins_columns(&self, _relation: &Name) -> Result<bool> {
        Ok(false)
    }

    /// Runs `change`, after which a relation has only the `kept` ones of its columns, and fails if an SQL
    /// view needs any other.
    fn guard_dependents(
        &self,
        relation: &Name,
        kept: &[&str],
        change: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()>;

    /// Makes a table from its columns and constraints.
    fn create_table(&self, name: &Name, columns: &str) -> Result<()>;
    /// Makes an index from its columns in brackets, and any `WHERE`.
    fn create_index(&self, name: &Name, table: &Name, columns: &str) -> Result<()>;
    /// Sets a metadata table's definition. It makes the table and its row, with no progress, if need be.
    fn write_metadata(&self, metadata: &Name, source: &Name, definition: &str) -> Result<()>;
    /// The statements that give a new table of the same name what users have added to this one, such
    /// as grants, policies and indexes. `kept` are the columns that it will still have.
    fn additions(&self, table: &Name, kept: &[&str]) -> Result<Vec<String>>;
    /// Removes a table or view, if it exists.
    fn drop(&self, name: &Name) -> Result<()>;
}
