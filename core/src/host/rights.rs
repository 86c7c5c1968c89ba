//! Owners and their rights.

use super::StoredView;
use crate::Result;
use crate::base::sql::Name;

/// A role that can own tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Role(pub u32);

/// The defaults are those of an engine without roles, where whoever has the file may do anything.
pub trait Rights {
    /// The role that is calling.
    fn caller(&self) -> Role {
        Role::default()
    }

    /// The owner of a table, view or index, or `None` if it is known not to exist.
    fn owner(&self, _relation: &Name) -> Result<Option<Role>> {
        Ok(Some(Role::default()))
    }

    /// A role's name, as SQL.
    fn role_name(&self, _role: Role) -> Result<String> {
        Ok(String::new())
    }

    /// Whether `member` has all the rights of `role`.
    fn acts_for(&self, _member: Role, _role: Role) -> bool {
        true
    }

    /// Whether a role has all these privileges on a table.
    fn has_privileges(&self, _role: Role, _table: &Name, _privileges: &[&str]) -> Result<bool> {
        Ok(true)
    }

    /// Whether the caller may make tables and views in a schema.
    fn may_create_in(&self, _schema: &str) -> Result<bool> {
        Ok(true)
    }

    /// Whether a table has row-level security.
    fn has_row_security(&self, _table: &Name) -> Result<bool> {
        Ok(false)
    }

    /// Whether a table's owner, or an earlier one, had its changes copied into a pending table.
    fn feeds(&self, _source: &Name, _pending: &Name) -> Result<bool> {
        Ok(true)
    }

    /// The owner of the relation for which this is stored, if the caller may read that relation.
    fn lender(&self, _view: &StoredView) -> Result<Option<Role>> {
        Ok(Some(Role::default()))
    }

    /// Whether the caller may see how every stream is getting on.
    fn is_monitor(&self) -> Result<bool> {
        Ok(true)
    }

    /// Makes a role the owner of a table or view.
    fn give(&self, _relation: &Name, _role: Role) -> Result<()> {
        Ok(())
    }

    /// Takes all rights on a table or view from all but its owner.
    fn make_private(&self, _relation: &Name) -> Result<()> {
        Ok(())
    }

    /// The connection's settings that the meaning of SQL depends on.
    fn settings(&self) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    /// Runs `body` as a role, restricted, and under [`Rights::settings`] as they once were.
    fn as_role(
        &self,
        _role: Role,
        _settings: &[(String, String)],
        body: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        body()
    }
}
