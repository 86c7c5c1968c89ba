//! Finds where a trigger copies its rows to, and remembers that until any table changes.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use pgrx::pg_sys::{self, Datum, NodeTag, Oid, TriggerData};
use windrow_core::Result;

use crate::call::Call;
use crate::host::{self, Link};
use crate::{nodes, text};

thread_local! {
    /// By the trigger's OID.
    static LINKS: RefCell<HashMap<Oid, Link>> = RefCell::default();
    /// `None` until PostgreSQL has been asked to tell of changes.
    static IS_STALE: Cell<Option<bool>> = const { Cell::new(None) };
}

unsafe extern "C-unwind" fn note_change(_: Datum, _: Oid) {
    IS_STALE.set(Some(true));
}

/// # Safety
/// `event` is what the executor passed.
pub unsafe fn of(call: &Call, event: &TriggerData) -> Result<Option<Link>> {
    // SAFETY: the caller's promise; the callback lasts as long as the process.
    let (trigger, table) = unsafe {
        match IS_STALE.replace(Some(false)) {
            None => pg_sys::CacheRegisterRelcacheCallback(Some(note_change), Datum::null()),
            Some(true) => LINKS.with_borrow_mut(HashMap::clear),
            Some(false) => {}
        }
        (&*event.tg_trigger, (*event.tg_relation).rd_id)
    };
    if !trigger.tgqual.is_null() {
        // SAFETY: the caller's promise.
        return Ok(unsafe { named_in_condition(event) }.map(|pending| Link::plain(pending, table)));
    }
    if let Some(known) = LINKS.with_borrow(|links| links.get(&trigger.tgoid).cloned()) {
        return Ok(Some(known));
    }
    // SAFETY: a trigger's name is a C string.
    let name = unsafe { text::from_c_string(trigger.tgname) }?;
    let of_truncate = (name.strip_suffix("_t")).filter(|_| event.tg_trigtuple.is_null());
    let link = host::find_link(call, table, of_truncate.unwrap_or(&name))?;
    LINKS.with_borrow_mut(|links| links.extend(link.clone().map(|link| (trigger.tgoid, link))));
    Ok(link)
}

/// The triggers of 0.1.0 and 0.1.1 name the pending table in their `WHEN`. It counts if the owner of
/// the trigger's table may insert into it.
///
/// # Safety
/// `event` is what the executor passed, and its trigger has a condition.
unsafe fn named_in_condition(event: &TriggerData) -> Option<Oid> {
    // SAFETY: the caller's promise; a condition is a printed tree, whose tags are checked.
    unsafe {
        let condition = pg_sys::stringToNode((*event.tg_trigger).tgqual);
        let test = nodes::cast::<pg_sys::NullTest>(condition.cast(), NodeTag::T_NullTest)?;
        let table = nodes::cast::<pg_sys::Const>(test.arg.cast(), NodeTag::T_Const)?;
        let pending = (table.consttype == pg_sys::REGCLASSOID && !table.constisnull)
            .then(|| Oid::from(table.constvalue.value() as u32))?;
        let owner = (*(*event.tg_relation).rd_rel).relowner;
        let check = pg_sys::pg_class_aclcheck(pending, owner, pg_sys::ACL_INSERT as _);
        (check == pg_sys::AclResult::ACLCHECK_OK).then_some(pending)
    }
}
