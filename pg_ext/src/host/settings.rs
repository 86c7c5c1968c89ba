//! The settings that a stream's SQL runs under.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::CStr;

use pgrx::pg_sys;
use windrow_core::{Error, Result};

use crate::sys::roles::as_role;
use crate::sys::spi::{Statement, connected};
use crate::sys::{error, guc};

/// The settings that every stream keeps from its creation.
const KEPT_SETTINGS: [&CStr; 6] = [
    c"search_path",
    c"TimeZone",
    c"DateStyle",
    c"IntervalStyle",
    c"bytea_output",
    c"lc_numeric",
];

/// The other settings that the parser or a stable built-in function reads. Streams from before
/// 0.1.2 have no values for them.
const LATER_SETTINGS: [&CStr; 9] = [
    c"default_text_search_config",
    c"timezone_abbreviations",
    c"lc_monetary",
    c"lc_time",
    c"xmlbinary",
    c"xmloption",
    c"array_nulls",
    c"quote_all_identifiers",
    c"transform_null_equals",
];

/// A setting's value in a connection whose role and client set nothing.
const SERVER_DEFAULT: &str = "SELECT coalesce(\
     CASE WHEN source NOT IN ('user', 'database user', 'client', 'session') THEN setting END, \
     (SELECT substr(entry, length(name) + 2) FROM pg_db_role_setting, unnest(setconfig) AS entry \
      WHERE setrole = 0 AND split_part(entry, '=', 1) = name \
      AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())) \
      ORDER BY setdatabase DESC LIMIT 1), \
     (SELECT f.setting FROM pg_file_settings f WHERE lower(f.name) = s.name ORDER BY seqno DESC LIMIT 1), \
     boot_val, 'Default') FROM pg_settings s WHERE name = $1";

thread_local! {
    /// Finding one takes longer than a small refresh.
    static SERVER_DEFAULTS: RefCell<HashMap<&'static CStr, String>> = RefCell::default();
}

fn server_default(name: &'static CStr) -> Result<String> {
    if let Some(known) = SERVER_DEFAULTS.with_borrow(|known| known.get(name).cloned()) {
        return Ok(known);
    }
    let find = || {
        guc::reset(name);
        let name = [name.to_string_lossy().into_owned().into()];
        Statement::prepare(SERVER_DEFAULT, true)?.execute(&name, None)
    };
    let found = as_role(pg_sys::BOOTSTRAP_SUPERUSERID.into(), || connected(find))?;
    let value = found.rows[0][0].to_string();
    SERVER_DEFAULTS.with_borrow_mut(|known| known.insert(name, value.clone()));
    Ok(value)
}

/// Those settings as they are now.
pub fn to_keep() -> Result<Vec<(String, String)>> {
    let setting = |name: &CStr| Ok((name.to_string_lossy().into_owned(), guc::get(name)?));
    KEPT_SETTINGS
        .into_iter()
        .chain(LATER_SETTINGS)
        .map(setting)
        .collect()
}

/// Sets what a stream's SQL runs under, from what [`to_keep`] once gave, inside [`guc::with`].
pub fn apply(kept: &[(String, String)]) -> Result<()> {
    // The plans are simple, and compiling them would cost more than a refresh.
    guc::set(c"jit", "off")?;
    guc::set(c"extra_float_digits", "1")?;
    let kept = |name: &CStr| {
        let found = (kept.iter()).find(|(kept, _)| kept.as_bytes() == name.to_bytes());
        found.map(|(_, value)| value.trim())
    };
    for name in KEPT_SETTINGS {
        let value = match (name.to_bytes(), kept(name)) {
            // Unless it is named, the caller's temporary schema comes first.
            (b"search_path", None | Some("" | "\"\"")) => "pg_catalog, pg_temp".to_owned(),
            (b"search_path", Some(path)) if !path.ends_with("pg_temp") => {
                format!("{path}, pg_temp")
            }
            (_, Some(value)) => value.to_owned(),
            (_, None) => continue,
        };
        guc::set(name, &value)?;
    }
    for name in LATER_SETTINGS {
        if let Some(value) = kept(name) {
            if guc::try_set(name, value)? {
                continue;
            }
            // Few streams read these, so a dropped configuration or a missing locale stops none.
            let message = format!(
                "a stream keeps {} = {value}, which this server lacks, so its default applies",
                name.to_string_lossy()
            );
            let hint = "Provide it again, or call wr_rebuild with the stream's config.";
            error::warn(&Error::invalid(message).with_hint(hint));
        }
        guc::set(name, &server_default(name)?)?;
    }
    Ok(())
}
