//! What views and streams need of a database. Each wrapper implements it, and decides nothing.

mod capture;
mod compare;
mod evaluate;
mod rights;
mod scanner;
mod upgrade;

use std::fs::File;

pub use capture::{Audit, CHANGE, Capture, Overtaking, StoredStream, TAG, Triggers, change};
pub use compare::Sameness;
pub use evaluate::argument;
pub use rights::{Rights, Role};
pub use scanner::{Scanner, Stored, StoredRow};
pub use upgrade::Upgrade;

use crate::base::codec::{ForeignReader, Reader};
use crate::base::sql::{Identifier, Name};
use crate::base::{Class, Column};
use crate::{Error, Result, Value};

/// Takes a query's next row, whose values fill the front of the vector, and says whether to go on.
/// It may change the vector or swap it for another. A value may be [`Value::malformed`].
pub type RowSink<'a> = &'a mut dyn FnMut(&mut Vec<Value>) -> Result<bool>;

/// An SQL function that works on the database, from its arguments to its result.
pub type Command<R = Value> = fn(&dyn Host, &[Value]) -> Result<R>;

/// The same for a table function.
pub type Report = Command<Vec<Vec<Value>>>;

/// What a statement that writes did.
#[derive(Debug, Default)]
pub struct Written {
    /// How many rows it changed.
    pub count: u64,
    /// What its `RETURNING` gave.
    pub rows: Vec<Vec<Value>>,
}

/// Runs SQL. Parameters are `$1` and on, and calls may nest.
pub trait Host: Dialect + Catalog + Capture + Upgrade {
    /// The clock, in microseconds since 1970.
    fn now(&self) -> i64;
    /// Raises a warning.
    fn warn(&self, warning: &Error);
    /// Fails if the user has cancelled the statement.
    fn poll(&self) -> Result<()>;
    /// A file that goes away when it is closed.
    fn temporary_file(&self) -> Result<File>;
    /// How to read back values of the engine's own types.
    fn foreign_reader(&self) -> Option<ForeignReader>;
    /// The columns that a query would give. An error here must be passed on, not recovered from.
    fn describe(&self, sql: &str) -> Result<Vec<Column>>;
    /// Runs a query that only reads, in storage order where it names none.
    fn query(&self, sql: &str, parameters: &[Value], sink: RowSink) -> Result<()>;
    /// Runs a query of one row again and again, for as long as `sink` says to go on. It is how SQL is
    /// evaluated over a batch, so each run should cost little more than its expressions.
    fn repeat(&self, sql: &str, sink: RowSink) -> Result<()>;
    /// As [`Host::query`], for many rows: `columns` of what follows `FROM`.
    fn scan(
        &self,
        columns: &[String],
        from: &str,
        parameters: &[Value],
        scanner: &mut dyn Scanner,
    ) -> Result<()>;
    /// Runs a statement that writes.
    fn execute(&self, sql: &str, parameters: &[Value]) -> Result<Written>;
    /// Inserts whole rows, whose values lie end to end, into the first `width` columns of a table.
    fn append(&self, table: &Name, width: usize, values: &[Value]) -> Result<()>;
    /// Deletes the rows of a table that meet a condition for any of these rows, which are given as
    /// for [`Host::append`], and gives `returning` of them. The condition reads [`Dialect::given`].
    fn delete_each(
        &self,
        table: &Name,
        width: usize,
        values: &[Value],
        condition: &str,
        returning: &str,
    ) -> Result<Vec<Vec<Value>>>;
    /// Changes rows, end to end, into what a query would give once they were in the table.
    fn as_stored(&self, table: &Name, width: usize, values: &mut [Value]) -> Result<()>;
    /// Runs `body` so that an error leaves no trace.
    fn atomically(&self, body: &mut dyn FnMut() -> Result<()>) -> Result<()>;
}

/// The few places where the engines' SQL differs.
pub trait Dialect {
    /// The type of a column that holds this class.
    fn type_name(&self, class: Class) -> &'static str;
    /// A column of the usual type for its class.
    fn column(&self, name: &str, class: Class) -> Column {
        Column {
            name: name.into(),
            class,
            type_name: self.type_name(class).into(),
        }
    }
    /// A column for an array of `element`.
    fn array_of(&self, element: &Column) -> Result<Column>;
    /// Text as a literal.
    fn literal(&self, text: &str) -> String;
    /// One of Windrow's own functions.
    fn function(&self, name: &str) -> String;
    /// The engine's own function or operator, whatever users have defined. `IN` takes a subquery.
    fn builtin(&self, name: &str) -> String;
    /// The operator by which an index finds a value.
    fn equality(&self, value: &Value) -> Result<String>;
    /// When two values of a column are equal.
    fn sameness(&self, column: &Column) -> Result<Sameness>;
    /// The name of a table in the body of a view that lies in the same database.
    fn in_view(&self, table: &Name) -> String;
    /// The one spelling of all the identifiers that find the same column as this one.
    fn folded(&self, identifier: &Identifier) -> String;
    /// An expression for a value that [`argument`] gives.
    fn argument(&self, index: usize, column: &Column) -> String;
    /// An expression for a value of the row that [`Host::delete_each`] is at.
    fn given(&self, index: usize) -> String;
    /// An expression for the whole row of `table` as JSON, where that binds a view to no column.
    fn whole_row(&self, table: &str) -> Option<String>;
    /// Whether any column can hold any value, and an expression's type is not known beforehand.
    fn is_dynamically_typed(&self) -> bool;
    /// A column's collation, if it has one that would not pass through a function.
    fn lost_collation(&self, _table: &Name, _column: &str) -> Result<Option<String>> {
        Ok(None)
    }
    /// The most bytes in a name.
    fn longest_name(&self) -> usize;
}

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
#[derive(Clone, Debug)]
pub struct StoredView {
    /// The table or view that it reads.
    pub source: Name,
    /// The relation that gives its inputs. The other helper views lie beside it.
    pub rows: Name,
    /// The definition, as JSON.
    pub definition: String,
}

/// Finds, makes and removes things.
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
    /// A source, given as SQL, for the `FROM` of a helper view. The view needs the `used` columns,
    /// and should not keep the others from being dropped.
    fn source_in_helper(&self, source: &str, _used: &[String], _unused: &[String]) -> String {
        source.to_owned()
    }
    /// Makes a plain view that runs with its reader's rights, and that every reader may use.
    fn create_helper(&self, name: &Name, query: &str) -> Result<()>;
    /// Fails unless reading `rows` gives SQL no more rights than an ordinary view has.
    fn check_helper(&self, rows: &Name) -> Result<()>;
    /// Whether `source` is better read directly than through a helper that holds no user's SQL.
    fn reads_directly(&self, source: &Name) -> Result<bool>;
    /// Makes a relation with these columns whose rows come from [`crate::view::read`].
    fn create_view(&self, name: &Name, columns: &[Column], view: &StoredView) -> Result<()>;
    /// What [`Catalog::create_view`] stored under this name.
    fn stored_view(&self, name: &Name) -> Result<Option<StoredView>>;
    /// All that [`Catalog::create_view`] made.
    fn views(&self) -> Result<Vec<Name>>;
    /// Removes a table or view, if it exists.
    fn drop(&self, name: &Name) -> Result<()>;
}

impl dyn Host + '_ {
    /// All the rows of a query.
    pub fn rows(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>> {
        let mut rows = Vec::new();
        self.query(sql, parameters, &mut |row| {
            row.iter().try_for_each(Value::check_encoding)?;
            rows.push(std::mem::take(row));
            Ok(true)
        })?;
        Ok(rows)
    }

    /// The first value of a query, or NULL if it has no row.
    pub fn value(&self, sql: &str, parameters: &[Value]) -> Result<Value> {
        let mut value = Value::Null;
        self.query(sql, parameters, &mut |row| {
            value = std::mem::take(&mut row[0]);
            Ok(false)
        })?;
        value.check_encoding().map(|()| value)
    }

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

    /// The columns of a table or view.
    pub fn columns(&self, table: &Name) -> Result<Vec<Column>> {
        self.describe(&format!("SELECT * FROM {table}"))
    }

    /// What `body` gives, run so that an error leaves no trace.
    pub fn atomic<T>(&self, mut body: impl FnMut() -> Result<T>) -> Result<T> {
        let mut result = None;
        self.atomically(&mut || body().map(|value| result = Some(value)))?;
        Ok(result.expect("the body ran"))
    }

    /// A reader of bytes that this database wrote.
    pub(crate) fn reader<'a>(&self, bytes: &'a [u8]) -> Reader<'a> {
        Reader::new(bytes).with_foreign(self.foreign_reader())
    }
}
