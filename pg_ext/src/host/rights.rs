//! Owners and their rights in PostgreSQL.

use pgrx::pg_sys::Oid;
use windrow_core::base::sql::{self, Name};
use windrow_core::host::{Catalog, Rights, Role, StoredView};
use windrow_core::{Result, Value};

use super::catalog::{oid_in, oid_value};
use super::triggers::TREE;
use super::{Postgres, settings};
use crate::sys::catalog::{name_of, oid_of, owner_of};
use crate::sys::relation::{Attribute, view_attributes};
use crate::sys::roles;
use crate::sys::row_set::declared_types;

impl Postgres<'_> {
    pub(super) fn is_true(&self, query: &str, parameters: &[Value]) -> Result<bool> {
        let rows = self.catalog_rows(query, parameters)?;
        Ok(rows.first().is_some_and(|row| row[0].is_true()))
    }
}

impl Rights for Postgres<'_> {
    fn caller(&self) -> Role {
        Role(roles::caller().into())
    }

    fn owner(&self, relation: &Name) -> Result<Option<Role>> {
        Ok((oid_of(relation)?.and_then(owner_of)).map(|owner| Role(owner.into())))
    }

    fn role_name(&self, role: Role) -> Result<String> {
        let query = "SELECT $1::bigint::oid::regrole::text";
        Ok(self.catalog_rows(query, &[oid_value(role.0.into())])?[0][0].to_string())
    }

    fn acts_for(&self, member: Role, role: Role) -> bool {
        roles::acts_for(member.0.into(), role.0.into())
    }

    fn has_privileges(&self, role: Role, table: &Name, privileges: &[&str]) -> Result<bool> {
        let query = "SELECT bool_and(has_table_privilege($1::bigint::oid, $2::bigint::oid, privilege)) \
             FROM string_to_table($3::text, ', ') AS privilege";
        let (role, privileges) = (oid_value(role.0.into()), sql::list(privileges));
        let table = oid_of(table)?.map_or(Value::Null, oid_value);
        self.is_true(query, &[role, table, privileges.into()])
    }

    fn may_create_in(&self, schema: &str) -> Result<bool> {
        self.is_true(
            "SELECT has_schema_privilege($1::text, 'CREATE')",
            &[schema.into()],
        )
    }

    fn has_row_security(&self, table: &Name) -> Result<bool> {
        let query = format!(
            "{TREE} SELECT bool_or(relrowsecurity) FROM tree JOIN pg_class c ON c.oid = relation"
        );
        self.is_true(&query, &[table.to_string().into()])
    }

    fn feeds(&self, source: &Name, pending: &Name) -> Result<bool> {
        let query = "SELECT true FROM pg_trigger t \
             JOIN pg_depend d ON d.classid = t.tableoid AND d.objid = t.oid \
             WHERE tgrelid = $1::bigint::oid AND refobjid = $2::bigint::oid";
        let oid = |table| Result::<_>::Ok(oid_value(oid_of(table)?.unwrap_or(Oid::INVALID)));
        self.is_true(query, &[oid(source)?, oid(pending)?])
    }

    /// Anyone can call a view's function, with any arguments and columns. A column of the caller's own
    /// type could run the caller's SQL, so only the view's types will do.
    fn lender(&self, view: &StoredView) -> Result<Option<Role>> {
        let query = "SELECT c.oid::bigint FROM pg_depend d \
        JOIN pg_rewrite r ON r.oid = d.objid AND r.tableoid = d.classid JOIN pg_class c ON c.oid = ev_class \
        WHERE refclassid = 'pg_class'::regclass AND refobjid = $1::bigint::oid \
        AND has_table_privilege(c.oid, 'SELECT') \
        ORDER BY c.relowner <> (SELECT relowner FROM pg_class WHERE oid = refobjid), c.oid";
        let inputs = [oid_of(&view.rows)?.map_or(Value::Null, oid_value)];
        let declared = declared_types(self.call);
        for row in self
            .snapshot
            .under_latest(|| self.catalog_rows(query, &inputs))?
        {
            let candidate = oid_in(&row[0]);
            let types: Vec<_> = view_attributes(candidate)
                .iter()
                .map(Attribute::type_oid)
                .collect();
            if declared.iter().all(|kind| types.contains(kind))
                && self.stored_view(&name_of(candidate)?)?.as_ref() == Some(view)
            {
                return Ok(owner_of(candidate).map(|owner| Role(owner.into())));
            }
        }
        Ok(None)
    }

    fn is_monitor(&self) -> Result<bool> {
        self.is_true("SELECT pg_has_role('pg_monitor', 'USAGE')", &[])
    }

    fn give(&self, relation: &Name, role: Role) -> Result<()> {
        let role = self.role_name(role)?;
        self.run(&format!("ALTER TABLE {relation} OWNER TO {role}"))
    }

    fn make_private(&self, relation: &Name) -> Result<()> {
        let query = "SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END \
             FROM pg_class, aclexplode(relacl) WHERE oid = to_regclass($1) AND grantee <> relowner";
        let grantees = self.catalog_rows(query, &[relation.to_string().into()])?;
        if grantees.is_empty() {
            return Ok(());
        }
        let grantees = sql::list(grantees.concat());
        self.run(&format!("REVOKE ALL ON {relation} FROM {grantees} CASCADE"))
    }

    fn settings(&self) -> Result<Vec<(String, String)>> {
        settings::to_keep()
    }

    /// As `REFRESH MATERIALIZED VIEW` does it.
    fn as_role(
        &self,
        role: Role,
        kept: &[(String, String)],
        body: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        roles::as_role(role.0.into(), || {
            settings::apply(kept).and_then(|()| body())
        })
    }
}
