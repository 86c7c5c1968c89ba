//! The SQL views that a change of a table's columns would break. SQLite itself lets any change through.

use windrow_core::base::sql::Name;
use windrow_core::catalog::needs_column;
use windrow_core::host::{Catalog, Reads};
use windrow_core::{Error, ErrorKind, Result};

use super::{Sqlite, syntax};

impl Sqlite<'_> {
    /// The views that work now, and read a relation directly or through each other.
    pub(super) fn dependents(&self, relation: &Name, kept: &[&str]) -> Result<Vec<Name>> {
        let Ok(mut lost) = self.host().columns(relation) else {
            return Ok(Vec::new());
        };
        lost.retain(|column| {
            !kept
                .iter()
                .any(|name| name.eq_ignore_ascii_case(&column.name))
        });
        let mut others = self.matching("type = $1", "view")?;
        others.retain(|view| [&*relation.schema, "temp"].contains(&&*view.schema));
        let (mut found, mut next) = (vec![relation.clone()], 0);
        while let Some(read) = found.get(next).cloned() {
            for view in std::mem::take(&mut others) {
                let sql = self.definition_of(&view)?.unwrap_or_default();
                let tokens = syntax::tokens(&sql);
                let mentions = |wanted: &str, start: &str| {
                    let names = tokens.iter().filter(|token| token.text.starts_with(start));
                    names
                        .filter_map(|token| token.name())
                        .any(|name| name.eq_ignore_ascii_case(wanted))
                };
                if !mentions(&read.name, "") || self.host().columns(&view).is_err() {
                    others.push(view);
                    continue;
                }
                // SQLite would go on, and take a name in double quotes for text.
                let quoted = lost.iter().find(|column| mentions(&column.name, "\""));
                if let Some(column) = quoted.filter(|_| !view.name.starts_with("_wr_")) {
                    return Err(needs_column(
                        &self.shown(&view)?,
                        &self.shown(relation)?,
                        &column.name,
                    ));
                }
                found.push(view);
            }
            next += 1;
        }
        Ok(found.split_off(1))
    }

    pub(super) fn check_dependent(&self, view: &Name, relation: &Name) -> Result<()> {
        let Err(error) = self.describe(&format!("SELECT * FROM {view}")) else {
            return Ok(());
        };
        let (view, relation) = (self.shown(view)?, self.shown(relation)?);
        let message = format!(
            "{view} needs what {relation} would lose: {}",
            error.message()
        );
        Err(Error::new(ErrorKind::InUse, message)
            .with_hint(format!("Keep that, or change {view} first.")))
    }
}
