//! SQLite's types and spellings.

use windrow_core::base::sql::{self, Identifier, Name, quote};
use windrow_core::base::{Class, Column};
use windrow_core::host::{Dialect, Sameness};
use windrow_core::{Error, Result, Value};

use super::triggers::ROW_ID;
use super::{Sqlite, optional};

/// The class of a declared type, by SQLite's rules of affinity. Its `NUMERIC` affinity, which
/// `DATETIME` and `BOOLEAN` have, says nothing of what is stored.
pub fn class_of(declared: &str) -> Class {
    let declared = declared.to_ascii_uppercase();
    let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
    match () {
        () if has(&["INT"]) => Class::Int,
        () if has(&["CHAR", "CLOB", "TEXT"]) => Class::Text,
        () if has(&["REAL", "FLOA", "DOUB"]) && !has(&["BLOB"]) => Class::Float,
        () => Class::Any,
    }
}

impl Dialect for Sqlite<'_> {
    fn type_name(&self, class: Class) -> &'static str {
        match class {
            Class::Bool | Class::Int => "INTEGER",
            Class::Float => "REAL",
            Class::Numeric => "NUMERIC",
            Class::Bytes => "BLOB",
            Class::Any | Class::Other => "",
            _ => "TEXT",
        }
    }

    fn array_of(&self, _: &Column) -> Result<Column> {
        Ok(self.column("", Class::Json))
    }

    fn literal(&self, text: &str) -> String {
        format!("'{}'", text.replace('\'', "''"))
    }

    fn function(&self, name: &str) -> String {
        name.to_owned()
    }

    fn builtin(&self, name: &str) -> String {
        name.to_owned()
    }

    fn equality(&self, _: &Value) -> Result<String> {
        Ok("=".into())
    }

    fn sameness(&self, _: &Column) -> Result<Sameness> {
        Ok(Sameness::BySpelling)
    }

    /// Without its schema, so that the file can be attached under any name.
    fn in_view(&self, table: &Name) -> String {
        sql::quote(&table.name)
    }

    fn source_in_helper(&self, source: &str, used: &[String], unused: &[String]) -> String {
        optional::table(source, used, unused)
    }

    fn folded(&self, identifier: &Identifier) -> String {
        identifier.name.to_ascii_lowercase()
    }

    fn argument(&self, index: usize, _: &Column) -> String {
        format!("_wr_argument({index})")
    }

    fn given(&self, index: usize) -> String {
        format!("${}", index + 1)
    }

    fn whole_row(&self, _: &str) -> Option<String> {
        None
    }

    fn is_dynamically_typed(&self) -> bool {
        true
    }

    /// SQLite does not tell the collation of a view's column, but the program for a comparison
    /// names it, cut short and with its encoding, as in `NOCASE-8`. `OFFSET` keeps the table's own
    /// comparisons ahead of that one.
    fn lost_collation(&self, table: &Name, column: &str) -> Result<Option<String>> {
        const LONGEST_SHOWN: usize = 18;
        let column = sql::quote(column);
        let probe = format!(
            "EXPLAIN SELECT nullif(c, '') FROM (SELECT {column} AS c FROM {table} LIMIT 1 OFFSET 1)"
        );
        let steps = self.host().rows(&probe, &[])?;
        let step = steps
            .iter()
            .rfind(|step| step[1].as_text() == Some("CollSeq"));
        let shown = step.and_then(|step| step[5].as_text()?.rsplit_once('-'));
        let shown = shown.map_or("", |(name, _)| name).as_bytes();
        let names = self.host().rows("PRAGMA collation_list", &[])?;
        let mut names = (names.iter().map(|row| row[1].to_string()))
            .filter(|name| name.bytes().take(LONGEST_SHOWN).eq(shown.iter().copied()));
        match (names.next(), names.next()) {
            (Some(name), None) => Ok(Some(name).filter(|name| name != "BINARY")),
            _ => Err(Error::invalid(format!(
                "the collation of {column} cannot be told from others"
            ))
            .with_hint("Give it a name whose first 18 bytes are its own.")),
        }
    }

    fn longest_name(&self) -> usize {
        1 << 20
    }

    fn row_id(&self) -> &'static str {
        ROW_ID
    }

    fn row_number(&self) -> String {
        ROW_ID.into()
    }

    fn is_among(&self, number: &str, array: &str) -> String {
        format!("{number} IN (SELECT value FROM json_each({array}))")
    }

    fn identity(&self, columns: &[String]) -> String {
        let quoted = |columns: &[String]| {
            let parts: Vec<_> = columns
                .iter()
                .map(|name| format!("quote({})", quote(name)))
                .collect();
            format!("({})", parts.join(" || ',' || "))
        };
        // In two levels, as an expression may be only 1,000 deep.
        let groups: Vec<_> = columns
            .chunks(32)
            .map(quoted)
            .chain(["''".into()])
            .collect();
        format!("({})", groups.join(" || ',' || "))
    }
}
