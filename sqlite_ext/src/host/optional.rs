//! SQL that names a column, and gives NULL once the column is gone.
//!
//! SQLite refuses to drop a column that a view or trigger needs, and a table that is made again
//! without it would break them. Windrow reads the columns that a config does not use only to show
//! a bad row whole, which is no reason to stand in an application's way.

use windrow_core::base::sql::{self, quote};
use windrow_core::define::SOURCE;

/// A subquery may have 2,000 columns, and [`table`] needs two for each of the table's.
const MOST_COLUMNS: usize = 900;

fn nulls(columns: &[String]) -> String {
    sql::list(
        columns
            .iter()
            .map(|name| format!("NULL AS {}", quote(name))),
    )
}

/// A table for a `FROM`. Of the columns that share a name in a subquery, the first keeps it. SQLite
/// flattens the subquery, and rewrites it when the table or a `needed` column is renamed.
pub fn table(table: &str, needed: &[String], optional: &[String]) -> String {
    let mut names = needed.iter().chain(optional);
    // SQLite would call the second `x` by the name `x:1`.
    let is_possible =
        names.clone().count() <= MOST_COLUMNS && !names.any(|name| name.contains(':'));
    if optional.is_empty() || !is_possible {
        return table.to_owned();
    }
    let needed = needed
        .iter()
        .map(|name| format!("{SOURCE}.{0} AS {0}", quote(name)));
    let items = sql::list(needed.chain(["*".to_owned(), nulls(optional)]));
    format!("(SELECT {items} FROM {table} AS {SOURCE})")
}

/// A column of a trigger's `new` or `old` row. SQLite looks for it in that row first, and then in
/// the query around it.
pub fn column(row: &str, name: &str) -> String {
    format!("({})", select(row, Vec::new(), &[name.to_owned()]))
}

/// A query of some `values` and then of such columns. For several it costs less than a [`column`] each.
pub fn select(row: &str, mut values: Vec<String>, optional: &[String]) -> String {
    values.extend((optional.iter()).map(|name| format!("(SELECT {row}.{})", quote(name))));
    let (values, nulls) = (sql::list(values), nulls(optional));
    format!("SELECT {values} FROM (SELECT {nulls}) AS {row}")
}
