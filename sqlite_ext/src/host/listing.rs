//! Finds a name in a schema table. That has no index, so with a query for each name a refresh of all
//! streams would take time by the square of their number.

use std::collections::HashMap;
use std::rc::Rc;

use windrow_core::base::sql::quote;
use windrow_core::{Result, Value};

use super::Sqlite;

/// Taking in the whole table costs about as much as looking through it for so many names.
const MOST_SEARCHES: usize = 8;

/// A row of `sqlite_schema`.
#[derive(Clone)]
pub struct Listed {
    /// Later ones have greater rowids.
    pub rowid: i64,
    pub kind: String,
    pub name: String,
    pub table: String,
    /// An index that a constraint made has none.
    pub sql: Option<String>,
}

/// By their names in lower case. A trigger may have a table's.
pub type Listing = HashMap<String, Vec<Listed>>;

impl Listed {
    pub fn is_trigger(&self) -> bool {
        self.kind == "trigger"
    }

    fn of(row: &[Value]) -> Self {
        Self {
            rowid: super::audit::integer(&row[0]),
            kind: row[1].to_string(),
            name: row[2].to_string(),
            table: row[3].to_string(),
            sql: (!row[4].is_null()).then(|| row[4].to_string()),
        }
    }
}

fn select(schema: &str) -> String {
    let schema = quote(schema);
    format!("SELECT rowid, type, name, tbl_name, sql FROM {schema}.sqlite_master")
}

impl Sqlite<'_> {
    /// Those of a name, in any case.
    pub(super) fn listed(&self, schema: &str, name: &str) -> Result<Vec<Listed>> {
        if self.memo.searches.replace(self.memo.searches.get() + 1) < MOST_SEARCHES {
            return self.listed_where(schema, "name = $1 COLLATE NOCASE", name);
        }
        let listing = self.memo.listings.get(schema.to_owned(), || {
            let mut listing = Listing::new();
            self.host().query(&select(schema), &[], &mut |row| {
                let listed = Listed::of(row);
                let same = listing.entry(listed.name.to_ascii_lowercase());
                same.or_default().push(listed);
                Ok(true)
            })?;
            Ok(Rc::new(listing))
        })?;
        Ok((listing.get(&name.to_ascii_lowercase()).cloned()).unwrap_or_default())
    }

    /// Those that meet a condition with one parameter.
    pub(super) fn listed_where(
        &self,
        schema: &str,
        condition: &str,
        parameter: &str,
    ) -> Result<Vec<Listed>> {
        let query = format!("{} WHERE {condition}", select(schema));
        let rows = self.schema_rows(&query, &[parameter.into()])?;
        Ok(rows.iter().map(|row| Listed::of(row)).collect())
    }

    /// The trigger of exactly this name.
    pub(super) fn listed_trigger(&self, schema: &str, name: &str) -> Result<Option<Listed>> {
        let mut listed = self.listed(schema, name)?.into_iter();
        Ok(listed.find(|each| each.is_trigger() && each.name == name))
    }
}
