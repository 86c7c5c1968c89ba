//! Rights, and work in another role's name.

use pgrx::pg_sys::{self, Oid};

use super::guc;

pub fn caller() -> Oid {
    // SAFETY: it only reads a variable.
    unsafe { pg_sys::GetUserId() }
}

pub fn acts_for(member: Oid, role: Oid) -> bool {
    // SAFETY: it takes any OIDs.
    unsafe { pg_sys::has_privs_of_role(member, role) }
}

pub fn may_insert(role: Oid, table: Oid) -> bool {
    // SAFETY: it raises an error for a table that does not exist.
    let verdict = unsafe { pg_sys::pg_class_aclcheck(table, role, pg_sys::ACL_INSERT as _) };
    verdict == pg_sys::AclResult::ACLCHECK_OK
}

/// Runs `body` as `role`, restricted, and with only the system's names on the path. What it sets is
/// undone afterwards.
pub fn as_role<R>(role: Oid, body: impl FnOnce() -> R) -> R {
    let (mut caller, mut context) = (Oid::INVALID, 0);
    // SAFETY: the caller is put back, here or by the abort after an `ERROR`.
    unsafe {
        pg_sys::GetUserIdAndSecContext(&raw mut caller, &raw mut context);
        let restricted = context | pg_sys::SECURITY_RESTRICTED_OPERATION as i32;
        pg_sys::SetUserIdAndSecContext(role, restricted);
        let result = guc::with(&[guc::SYSTEM_PATH], body);
        pg_sys::SetUserIdAndSecContext(caller, context);
        result
    }
}
