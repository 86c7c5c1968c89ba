//! Changes a view's columns under the views that read it.

use windrow_core::base::Column;
use windrow_core::base::sql::{self, Name};
use windrow_core::catalog::needs_column;
use windrow_core::host::{Catalog, Rights, Schema};
use windrow_core::{Error, ErrorKind, Result, Value};

use super::Postgres;
use super::catalog::{oid_in, oid_value};
use crate::sys::catalog::{name_of, oid_of};
use crate::sys::guc;

/// What would keep the relation `$1` from being dropped: each `thing`, the `view` that it is if it is one,
/// and the column that it needs.
const DEPENDENTS: &str = "WITH dependents AS (SELECT ev_class AS view, attname, \
    coalesce(ev_class::regclass::text, pg_describe_object(classid, objid, objsubid)) AS thing \
    FROM pg_depend LEFT JOIN pg_rewrite r ON r.tableoid = classid AND r.oid = objid \
    LEFT JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid \
    WHERE refclassid = 'pg_class'::regclass AND refobjid = $1::bigint::oid AND deptype = 'n' \
    AND ev_class IS DISTINCT FROM refobjid AND NOT EXISTS (SELECT FROM pg_depend own \
    WHERE (own.classid, own.objid, own.refobjid) = (pg_depend.classid, pg_depend.objid, pg_depend.refobjid) \
    AND own.deptype = 'a'))";

/// For each plain view among them, whether the caller may change it, its query, and one of the same
/// columns that reads nothing.
const VIEWS: &str = "SELECT view::bigint, pg_has_role(relowner, 'USAGE'), pg_get_viewdef(view), \
    (SELECT 'SELECT ' || coalesce(string_agg(format('CAST(NULL AS %s)%s', format_type(atttypid, atttypmod), \
    ' COLLATE ' || nullif(attcollation, 0)::regcollation), ', ' ORDER BY attnum), '') \
    FROM pg_attribute WHERE attrelid = view AND attnum > 0) \
    FROM pg_class c, (SELECT DISTINCT view FROM dependents) AS views WHERE c.oid = view AND relkind = 'v'";

impl Postgres<'_> {
    fn of_dependents(&self, relation: &Name, query: &str) -> Result<Vec<Vec<Value>>> {
        let relation = [oid_of(relation)?.map_or(Value::Null, oid_value)];
        let rows = || self.catalog_rows(&format!("{DEPENDENTS} {query}"), &relation);
        self.snapshot.under_latest(rows)
    }

    pub(super) fn has_dependents(&self, relation: &Name) -> Result<bool> {
        Ok(!self
            .of_dependents(relation, "SELECT 1 FROM dependents")?
            .is_empty())
    }

    /// Fails if anything needs a column that is not `kept`.
    pub(super) fn check_dependents(&self, relation: &Name, kept: &[&str]) -> Result<()> {
        let query = "SELECT thing, attname FROM dependents WHERE attname IS NOT NULL ORDER BY 1, 2";
        for row in self.of_dependents(relation, query)? {
            let (thing, column) = (row[0].to_string(), row[1].to_string());
            if !kept.contains(&column.as_str()) {
                return Err(needs_column(&thing, &self.shown(relation)?, &column));
            }
        }
        Ok(())
    }

    /// Gives a view a new query, which has these columns.
    pub(super) fn reshape(&self, name: &Name, columns: &[Column], query: &str) -> Result<()> {
        let present = self.host().columns(name)?;
        if columns.starts_with(&present) {
            return self.redefine(name, query);
        }
        // PostgreSQL takes no column out of a view. So it is made anew, while its readers read nothing.
        let kept = present.iter().filter(|column| columns.contains(column));
        let kept: Vec<_> = kept.map(|column| column.name.as_str()).collect();
        self.check_dependents(name, &kept)?;
        let (options, additions) = (self.options_of(name)?, self.additions(name, &kept)?);
        // Under these settings a query reads back as it was written.
        let plainly = [
            guc::SYSTEM_PATH,
            (c"DateStyle", c"ISO"),
            (c"extra_float_digits", c"1"),
        ];
        let readers = guc::with(&plainly, || self.of_dependents(name, VIEWS))?;
        let others = readers.iter().filter(|reader| !reader[1].is_true());
        let others = others.map(|reader| self.shown(&name_of(oid_in(&reader[0]))?));
        let others = others.collect::<Result<Vec<_>>>()?;
        if !others.is_empty() {
            let message = format!(
                "a column can go only if you own the views that read it: {}",
                sql::list(others)
            );
            let hint = "Keep the columns, or make the change as a member of those views' owners.";
            return Err(Error::new(ErrorKind::InUse, message).with_hint(hint));
        }
        let redefine_readers = |at: usize| {
            let redefine =
                |row: &Vec<Value>| self.redefine(&name_of(oid_in(&row[0]))?, &row[at].to_string());
            guc::with(&plainly, || readers.iter().try_for_each(redefine))
        };
        redefine_readers(3)?;
        self.drop(name)?;
        self.run(&format!("CREATE VIEW {name}{options} AS {query}"))?;
        self.make_private(name)?;
        additions
            .iter()
            .try_for_each(|statement| self.run(statement))?;
        redefine_readers(2)
    }
}
