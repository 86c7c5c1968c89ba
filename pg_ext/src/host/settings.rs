//! Settings that hold for a while. After an `ERROR`, PostgreSQL puts them back.

use std::ffi::{CStr, c_int};

use pgrx::pg_sys::{self, GucAction, GucContext, GucSource};

/// A level of settings.
#[must_use]
pub struct Settings(c_int);

impl Settings {
    pub fn new() -> Self {
        // SAFETY: `restore` or an abort ends the level.
        Self(unsafe { pg_sys::NewGUCNestLevel() })
    }

    pub fn set(&self, name: &CStr, value: &CStr) {
        let (context, source) = (GucContext::PGC_USERSET, GucSource::PGC_S_SESSION);
        // SAFETY: both are C strings, and the value is saved in the level that `new` began.
        unsafe {
            let (name, value) = (name.as_ptr(), value.as_ptr());
            pg_sys::set_config_option(
                name,
                value,
                context,
                source,
                GucAction::GUC_ACTION_SAVE,
                true,
                0,
                false,
            );
        }
    }

    /// Undoes what was set since, by anyone.
    pub fn restore(self) {
        // SAFETY: the level is the one that `new` began.
        unsafe { pg_sys::AtEOXact_GUC(false, self.0) }
    }
}
