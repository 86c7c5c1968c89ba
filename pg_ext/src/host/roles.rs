//! Owners, and work in another role's name.

use pgrx::pg_sys::{self, Oid};
use windrow_core::base::sql::Name;
use windrow_core::{Error, ErrorKind, Result};

use super::catalog::oid_of;
use super::settings::Settings;

/// A relation and its owner.
pub fn owner_of(name: &Name) -> Result<(Oid, Oid)> {
    let gone = || Error::new(ErrorKind::NoSuchTable, format!("{name} no longer exists"));
    let oid = oid_of(name)?.ok_or_else(gone)?;
    Ok((oid, owner(oid).ok_or_else(gone)?))
}

/// It takes no lock, so nobody can make it wait.
pub fn owner(relation: Oid) -> Option<Oid> {
    // SAFETY: the cache takes any OID, and its row is read before it is released.
    unsafe {
        let cache = pg_sys::SysCacheIdentifier::RELOID;
        let row = pg_sys::SearchSysCache1(cache as _, relation.into());
        (!row.is_null()).then(|| {
            let owner = (*pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_class>(row)).relowner;
            pg_sys::ReleaseSysCache(row);
            owner
        })
    }
}

pub fn has_rights_of(role: Oid) -> bool {
    // SAFETY: both take any OID.
    unsafe { pg_sys::has_privs_of_role(pg_sys::GetUserId(), role) }
}

/// Runs `body` as `role`, restricted, and with only the system's names on the path.
pub fn as_role<R>(role: Oid, body: impl FnOnce() -> R) -> R {
    let (mut caller, mut context) = (Oid::INVALID, 0);
    // SAFETY: the caller is put back below, or by the abort after an `ERROR`.
    unsafe {
        pg_sys::GetUserIdAndSecContext(&raw mut caller, &raw mut context);
        let restricted = context | pg_sys::SECURITY_RESTRICTED_OPERATION as i32;
        pg_sys::SetUserIdAndSecContext(role, restricted);
    }
    let settings = Settings::new();
    settings.set(c"search_path", c"pg_catalog, pg_temp");
    let result = body();
    settings.restore();
    // SAFETY: these are what was read above.
    unsafe { pg_sys::SetUserIdAndSecContext(caller, context) };
    result
}
