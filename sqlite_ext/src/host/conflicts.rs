//! The ways in which a new row can conflict with a stored one, which `REPLACE` then deletes.

use windrow_core::Result;
use windrow_core::base::sql::tokens::Token;
use windrow_core::base::sql::{self, Name, quote};

use super::indexes::{Index, TableColumn};
use super::{Sqlite, optional, syntax};

/// What compares by a column's affinity, which the values of a trigger's row do not have.
const COMPARISONS: [&str; 7] = ["=", "<", ">", "in", "is", "between", "case"];

/// A table's unique keys.
pub struct Keys {
    /// One for each unique index.
    pub conflicts: Vec<Conflict>,
    /// The name by which a statement can give the rowid, if there is one.
    pub rowid: Option<String>,
    pub is_only_hidden_rowid: bool,
    /// That a row is another than a trigger's `old`, if a statement can tell.
    pub is_other_row: Option<String>,
    /// The columns that this needs.
    pub identity: Vec<String>,
}

/// That a row shares the key of one index with a trigger's `new`.
pub struct Conflict {
    pub condition: String,
    /// The columns in it that the stream does not read.
    pub optional: Vec<String>,
    /// False if a `BEFORE` trigger may see another key than the one that is then stored.
    pub is_certain: bool,
}

/// The key expressions of a `CREATE INDEX`, without their order, and its `WHERE`.
fn index_parts(create: &str) -> (Vec<Vec<Token<'_>>>, Vec<Token<'_>>) {
    let tokens = syntax::tokens(create);
    let start = tokens.iter().position(|token| token.is("("));
    let (keys, rest) = (start.and_then(|start| syntax::list(&tokens[start..]))).unwrap_or_default();
    let keys = keys.into_iter().map(|key| match key {
        [key @ .., order] if order.is("asc") || order.is("desc") => key.to_vec(),
        _ => key.to_vec(),
    });
    (
        keys.collect(),
        unqualified(rest.get(1..).unwrap_or_default()),
    )
}

/// An expression without the table's name before its columns.
fn unqualified<'s>(tokens: &[Token<'s>]) -> Vec<Token<'s>> {
    let mut kept = Vec::<Token>::new();
    for (at, token) in tokens.iter().enumerate() {
        match token.is(".") && tokens.get(at + 1).is_some_and(|next| next.name().is_some()) {
            true => _ = kept.pop(),
            false => kept.push(token.clone()),
        }
    }
    kept
}

/// A table, and which of its columns a stream reads.
struct Table<'a> {
    columns: Vec<TableColumn>,
    rowid_alias: Option<String>,
    used: &'a [String],
}

impl Table<'_> {
    fn is_used(&self, column: &TableColumn) -> bool {
        (self.used.iter()).any(|name| name.eq_ignore_ascii_case(&column.name))
    }

    fn columns_in(&self, expression: &[Token]) -> Vec<&TableColumn> {
        let is_named =
            |column: &&TableColumn| expression.iter().any(|token| token.names(&column.name));
        self.columns.iter().filter(is_named).collect()
    }

    /// A column's value in the row that is about to be stored.
    fn new_value(&self, column: &TableColumn) -> String {
        let name = &column.name;
        let value = match self.is_used(column) {
            true => format!("new.{}", quote(name)),
            false => optional::column("new", name),
        };
        match &column.fallback {
            Some(fallback) => format!("coalesce({value}, ({fallback}))"),
            None => value,
        }
    }

    fn conflict(&self, index: &Index, create: &str) -> Conflict {
        let (expressions, partial) = index_parts(create);
        let (mut read, mut conditions, mut is_certain) =
            (self.columns_in(&partial), Vec::new(), true);
        conditions
            .extend((!partial.is_empty()).then(|| format!("({})", syntax::written(&partial))));
        for (at, key) in index.keys.iter().enumerate() {
            let column =
                (self.columns.iter()).find(|column| Some(&column.name) == key.column.as_ref());
            let (old, new, columns) = match (column, expressions.get(at)) {
                (Some(column), _) => (quote(&column.name), self.new_value(column), vec![column]),
                (None, Some(expression)) => {
                    let (sql, columns) = (syntax::written(expression), self.columns_in(expression));
                    // A rowid that is yet to be chosen reads as -1.
                    let is_rowid =
                        |column: &&TableColumn| Some(&column.name) == self.rowid_alias.as_ref();
                    let compares = |token: &Token| COMPARISONS.iter().any(|word| token.is(word));
                    is_certain &= !columns.iter().any(is_rowid) && !expression.iter().any(compares);
                    let item = |column: &&TableColumn| {
                        format!("{} AS {}", self.new_value(column), quote(&column.name))
                    };
                    let row = sql::list(columns.iter().map(item).chain(["NULL".into()]));
                    (
                        format!("({sql})"),
                        format!("(SELECT {sql} FROM (SELECT {row}))"),
                        columns,
                    )
                }
                (None, None) => continue,
            };
            is_certain &= !columns.iter().any(|column| column.is_generated);
            conditions.push(format!("{old} = {new} COLLATE {}", quote(&key.collation)));
            read.extend(columns);
        }
        let optional = read.into_iter().filter(|column| !self.is_used(column));
        Conflict {
            condition: conditions.join(" AND "),
            optional: optional.map(|column| column.name.clone()).collect(),
            is_certain,
        }
    }
}

impl Sqlite<'_> {
    /// The keys of a table, of which a stream reads the columns in `used`.
    pub(super) fn keys(&self, name: &Name, used: &[String]) -> Result<Keys> {
        let table = Table {
            columns: self.table_columns(name)?,
            rowid_alias: self.rowid_alias(name)?,
            used,
        };
        let (mut conflicts, indexes) = (Vec::new(), self.index_list(name)?);
        for index in indexes.iter().filter(|index| index.is_unique) {
            let create = self.definition_of(&name.beside(&index.name))?;
            conflicts.push(table.conflict(index, &create.unwrap_or_default()));
        }
        let rowid = self.rowid_name(name)?;
        let primary = indexes.iter().filter(|index| index.is_primary);
        let identity: Vec<_> = match &rowid {
            Some(rowid) => vec![rowid.clone()],
            None => (primary
                .flat_map(|index| &index.keys)
                .flat_map(|key| key.column.clone()))
            .collect(),
        };
        let differs = |name: &String| match rowid {
            Some(_) => format!("{0} <> old.{0}", quote(name)),
            None => format!("{0} IS NOT old.{0} COLLATE BINARY", quote(name)),
        };
        let differences: Vec<_> = identity.iter().map(differs).collect();
        Ok(Keys {
            is_other_row: (!differences.is_empty())
                .then(|| format!("({})", differences.join(" OR "))),
            identity,
            is_only_hidden_rowid: rowid.is_some()
                && conflicts.is_empty()
                && table.rowid_alias.is_none(),
            conflicts,
            rowid,
        })
    }
}
