//! Settings that hold for a while. After an `ERROR`, PostgreSQL puts them back.

use std::ffi::{CStr, c_int};

use pgrx::pg_sys::{self, GucAction, GucContext, GucSource};
use windrow_core::Result;

use crate::text;

/// The settings that a stream keeps from its creation.
const KEPT_SETTINGS: [&CStr; 6] = [
    c"search_path",
    c"TimeZone",
    c"DateStyle",
    c"IntervalStyle",
    c"bytea_output",
    c"lc_numeric",
];

fn current(name: &CStr) -> Result<String> {
    // SAFETY: it raises an error for a setting that does not exist, or else gives a C string.
    unsafe { text::from_c_string(pg_sys::GetConfigOption(name.as_ptr(), false, false)) }
}

/// Those settings as they are now.
pub fn to_keep() -> Result<Vec<(String, String)>> {
    let setting = |name: &CStr| Ok((name.to_string_lossy().into_owned(), current(name)?));
    KEPT_SETTINGS.into_iter().map(setting).collect()
}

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

    /// Sets what a stream's SQL runs under, from what [`to_keep`] once gave.
    pub fn apply(&self, kept: &[(String, String)]) -> Result<()> {
        // The plans are simple, and compiling them would cost more than a refresh.
        self.set(c"jit", c"off");
        self.set(c"extra_float_digits", c"1");
        for name in KEPT_SETTINGS {
            let found = (kept.iter()).find(|(kept, _)| kept.as_bytes() == name.to_bytes());
            let value = match (name.to_bytes(), found.map(|(_, value)| value.trim())) {
                // Unless it is named, the caller's temporary schema comes first.
                (b"search_path", None | Some("" | "\"\"")) => "pg_catalog, pg_temp".to_owned(),
                (b"search_path", Some(path)) if !path.ends_with("pg_temp") => {
                    format!("{path}, pg_temp")
                }
                (_, Some(value)) => value.to_owned(),
                (_, None) => continue,
            };
            // Setting a zone or a locale is slow, even to what it is.
            if value != current(name)? {
                // SAFETY: it gives a C string.
                self.set(name, unsafe { CStr::from_ptr(text::to_c_string(&value)?) });
            }
        }
        Ok(())
    }

    /// Undoes what was set since, by anyone.
    pub fn restore(self) {
        // SAFETY: the level is the one that `new` began.
        unsafe { pg_sys::AtEOXact_GUC(false, self.0) }
    }
}
