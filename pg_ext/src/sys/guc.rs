//! PostgreSQL's settings.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null;

use pgrx::guc::{GucContext, GucEnum, GucFlags, GucRegistry, GucSetting};
use pgrx::pg_sys;
use windrow_core::Result;

use super::{error, text};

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

/// A path on which no user's operator or type hides the system's.
pub const SYSTEM_PATH: (&CStr, &CStr) = (c"search_path", c"pg_catalog, pg_temp");

/// Runs `body` under these settings, and then undoes all that was set since, by anyone. After an
/// `ERROR`, PostgreSQL does.
pub fn with<R>(settings: &[(&CStr, &CStr)], body: impl FnOnce() -> R) -> R {
    // SAFETY: the level is ended below, or by an abort.
    let level = unsafe { pg_sys::NewGUCNestLevel() };
    for (name, value) in settings {
        set_option(name, Some(value), pg_sys::PGERROR);
    }
    let result = body();
    // SAFETY: it is the level that began above.
    unsafe { pg_sys::AtEOXact_GUC(false, level) };
    result
}

pub fn get(name: &CStr) -> Result<String> {
    // SAFETY: it raises an error for a setting that does not exist, or else gives null or a C string.
    unsafe {
        let value = pg_sys::GetConfigOption(name.as_ptr(), false, false).as_ref();
        value.map_or(Ok(String::new()), |value| text::from_c_string(value))
    }
}

/// Changes a setting until the innermost [`with`] ends.
pub fn set(name: &CStr, value: &str) -> Result<()> {
    change(name, value, pg_sys::PGERROR).map(drop)
}

/// As [`set`], but says whether the value was valid.
pub fn try_set(name: &CStr, value: &str) -> Result<bool> {
    change(name, value, pg_sys::DEBUG1)
}

/// Undoes any `SET`, until the innermost [`with`] ends.
pub fn reset(name: &CStr) {
    set_option(name, None, pg_sys::PGERROR);
}

/// Setting a zone or a locale is slow, even to what it is.
fn change(name: &CStr, value: &str, level: u32) -> Result<bool> {
    Ok(value == get(name)? || set_option(name, Some(&text::to_owned_c_string(value)?), level))
}

/// An invalid value is reported at `level`.
fn set_option(name: &CStr, value: Option<&CStr>, level: u32) -> bool {
    let (context, source) = (
        pg_sys::GucContext::PGC_USERSET,
        pg_sys::GucSource::PGC_S_SESSION,
    );
    let (name, value) = (name.as_ptr(), value.map_or(null(), CStr::as_ptr));
    let action = pg_sys::GucAction::GUC_ACTION_SAVE;
    // SAFETY: both are C strings, and the value may be null.
    0 != unsafe {
        pg_sys::set_config_option(
            name,
            value,
            context,
            source,
            action,
            true,
            level as c_int,
            false,
        )
    }
}
