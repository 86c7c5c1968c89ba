//! PostgreSQL's settings.

use std::ffi::{CStr, c_int, c_void};

use pgrx::guc::{GucContext, GucEnum, GucFlags, GucRegistry, GucSetting};

use super::error;

/// The values of a setting that acts as soon as it is set.
pub trait Choice: GucEnum {
    fn apply(self);
}

pub fn define_choice<T: Choice>(
    name: &'static CStr,
    [summary, more]: [&'static CStr; 2],
    setting: &'static GucSetting<T>,
    context: GucContext,
) {
    unsafe extern "C-unwind" fn assign<T: Choice>(choice: c_int, _: *mut c_void) {
        let apply = || {
            T::from_ordinal(choice).apply();
            Ok(())
        };
        // SAFETY: nothing here has a destructor.
        unsafe { error::guard(apply) }
    }
    let (flags, assign) = (GucFlags::default(), Some(assign::<T> as _));
    // SAFETY: the hook is guarded.
    unsafe {
        GucRegistry::define_enum_guc_with_hooks(
            name, summary, more, setting, context, flags, None, assign, None,
        );
    }
}
