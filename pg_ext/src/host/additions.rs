//! What users have added to a stream's table or a view, as the statements that add it to a new one.

use windrow_core::base::sql::{Name, quote};
use windrow_core::host::Catalog;
use windrow_core::{Error, ErrorKind, Result, Value};

use super::Postgres;

/// `$1` is the table, and `$2` the names of the columns that stay, as a JSON array.
const TABLE: &str = "WITH kept AS (SELECT c.*, c.oid::regclass AS name FROM pg_class c WHERE c.oid = $1::text::regclass), \
    lost AS (SELECT attnum, attname FROM kept, pg_attribute WHERE attrelid = kept.oid AND attnum > 0 \
     AND attname NOT IN (SELECT json_array_elements_text($2::text::json))), \
    broken AS (SELECT classid, objid, attname FROM kept, pg_depend, lost \
     WHERE refclassid = 'pg_class'::regclass AND refobjid = kept.oid AND refobjsubid = attnum)";

const BROKEN_POLICY: &str = "SELECT polname, attname FROM broken, pg_policy p \
    WHERE classid = p.tableoid AND objid = p.oid";

/// Indexes and grants that need a lost column go with it, as under `DROP COLUMN`.
const STATEMENTS: &str = ", indexes AS (SELECT indexrelid FROM kept, pg_index, pg_class i \
     WHERE indrelid = kept.oid AND i.oid = indexrelid AND NOT starts_with(i.relname, '_wr_') AND NOT indisprimary \
     AND NOT EXISTS (SELECT FROM lost WHERE attnum = ANY (indkey)) \
     AND indexrelid NOT IN (SELECT objid FROM broken WHERE classid = i.tableoid)), \
    grants(privileges, grantee, is_grantable) AS (\
     SELECT privilege_type, grantee, is_grantable FROM kept, aclexplode(relacl) \
     UNION ALL SELECT format('%s (%I)', privilege_type, attname), grantee, is_grantable \
     FROM kept, pg_attribute, aclexplode(attacl) \
     WHERE attrelid = kept.oid AND attnum NOT IN (SELECT attnum FROM lost)) \
    SELECT format('GRANT %s ON %s TO %s%s', privileges, name, \
     CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, \
     CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END) FROM kept, grants WHERE grantee <> relowner \
    UNION ALL SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', name) FROM kept WHERE relrowsecurity \
    UNION ALL SELECT format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', name) FROM kept WHERE relforcerowsecurity \
    UNION ALL SELECT format('CREATE POLICY %I ON %s AS %s FOR %s TO %s%s%s', policyname, name, permissive, cmd, \
     (SELECT string_agg(quote_ident(role), ', ') FROM unnest(roles) AS role), \
     ' USING (' || qual || ')', ' WITH CHECK (' || with_check || ')') FROM kept, pg_policies, pg_namespace n \
     WHERE n.oid = relnamespace AND schemaname = nspname AND tablename = relname \
    UNION ALL SELECT pg_get_indexdef(indexrelid) FROM indexes \
    UNION ALL SELECT format('COMMENT ON COLUMN %s.%I IS %L', name, attname, description) \
    FROM kept, pg_attribute, col_description(kept.oid, attnum) AS description WHERE description IS NOT NULL \
    AND attrelid = kept.oid AND attnum > 0 AND attnum NOT IN (SELECT attnum FROM lost) \
    UNION ALL SELECT format('COMMENT ON INDEX %s IS %L', indexrelid::regclass, description) \
    FROM indexes, obj_description(indexrelid, 'pg_class') AS description WHERE description IS NOT NULL \
    UNION ALL SELECT format('COMMENT ON %s %s IS %L', CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END, name, description) \
     FROM kept, obj_description(kept.oid, 'pg_class') AS description WHERE description IS NOT NULL \
    UNION ALL SELECT format('ALTER TABLE %s OWNER TO %s', name, relowner::regrole) FROM kept \
     WHERE pg_get_userbyid(relowner) <> current_user";

impl Postgres<'_> {
    pub(super) fn additions_to(&self, table: &Name, kept: &[&str]) -> Result<Vec<String>> {
        let kept = Value::Array(kept.iter().map(|name| Value::from(*name)).collect());
        let parameters = [table.to_string().into(), kept.to_string().into()];
        let rows = |query| self.catalog_rows(&format!("{TABLE} {query}"), &parameters);
        if let Some(row) = rows(BROKEN_POLICY)?.first() {
            let [policy, column] = [0, 1].map(|at| quote(&row[at].to_string()));
            let table = self.shown(table)?;
            let message = format!("the policy {policy} on {table} needs the column {column}");
            let hint = "Keep the column, or change the policy first.";
            return Err(Error::new(ErrorKind::InUse, message).with_hint(hint));
        }
        Ok(rows(STATEMENTS)?
            .iter()
            .map(|row| row[0].to_string())
            .collect())
    }
}
