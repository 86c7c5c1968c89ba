//! The few places where the engines' SQL differs.

use super::Reads;
use crate::base::imported::DecimalMark;
use crate::base::sql::{Conditions, Identifier, Name, bracketed};
use crate::base::{Class, Column};
use crate::{Result, Value};

/// When two values of a type are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sameness {
    /// The type has no order, so no index can find its values.
    Undefined,
    /// When they are written alike.
    BySpelling,
    /// Also in other spellings, as are `1 day` and `24 hours`.
    ByValue,
}

/// Writes pieces of SQL.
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
    /// A source, given as SQL, for the `FROM` of a helper view. The view needs the `used` columns,
    /// and should not keep the others from being dropped.
    fn source_in_helper(&self, source: &str, _used: &[String], _unused: &[String]) -> String {
        source.to_owned()
    }
    /// The one spelling of all the identifiers that find the same column as this one.
    fn folded(&self, identifier: &Identifier) -> String;
    /// An expression for a value that [`argument`] gives.
    fn argument(&self, index: usize, column: &Column) -> String;
    /// An expression for a value of the row that [`Writes::delete_each`] is at.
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
    /// The column that tells a pending table's rows apart, and orders those that arrive at once.
    fn row_id(&self) -> &'static str;
    /// An expression for [`Dialect::row_id`] as an integer.
    fn row_number(&self) -> String;
    /// The condition that an integer is in a sorted array. It is tested before a view's own SQL runs.
    fn is_among(&self, number: &str, array: &str) -> String;
    /// An expression that is equal for two rows just when these columns are identical.
    fn identity(&self, columns: &[String]) -> String;
}

/// Windrow's own conditions, written so that no operator of a user's can stand in for the engine's.
impl dyn Reads + '_ {
    /// A comparison of two numbers, times, texts or byte strings.
    pub(crate) fn compare(&self, left: &str, sign: &str, right: impl std::fmt::Display) -> String {
        format!("{left} {} {right}", self.builtin(sign))
    }

    /// `sql`, with NULL in the place of the marks for missing values.
    pub(crate) fn without_marks(
        &self,
        sql: &str,
        marks: &[serde_json::Value],
        decimal: DecimalMark,
    ) -> String {
        if marks.is_empty() {
            return sql.to_owned();
        }
        let (function, sql) = (self.function("_wr_is_missing"), bracketed(sql));
        let marks = self.literal(&serde_json::Value::from(marks).to_string());
        let comma = u8::from(decimal == DecimalMark::Comma);
        format!("CASE WHEN NOT {function}({sql}, {marks}, {comma}) THEN {sql} END")
    }

    /// Adds that a column compares so with a time or number, which need not be of its own type.
    pub(crate) fn limit(
        &self,
        column: &str,
        sign: &str,
        limit: Value,
        conditions: &mut Conditions,
    ) {
        let class = self.type_name(Class::of(&limit));
        let limit = conditions.parameter(column, limit);
        conditions.add(match self.is_dynamically_typed() {
            // A cast would bring an affinity, and keep an index of an untyped column from serving.
            true => self.compare(column, sign, limit),
            false => self.compare(column, sign, format_args!("CAST({limit} AS {class})")),
        });
    }

    /// The condition that a column holds a value, or is NULL like it. The value becomes a parameter
    /// of `conditions`.
    pub(crate) fn holds(
        &self,
        column: &str,
        value: Value,
        conditions: &mut Conditions,
    ) -> Result<String> {
        if value.is_null() {
            return Ok(format!("{column} IS NULL"));
        }
        let equals = self.equality(&value)?;
        let parameter = conditions.parameter(column, value);
        Ok(format!("{column} {equals} {parameter}"))
    }
}
