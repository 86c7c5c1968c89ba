//! The setting `windrow.zone_rules`.

use std::ffi::{c_int, c_void};

use pgrx::guc::{GucContext, GucEnum, GucFlags, GucRegistry, GucSetting};
use pgrx::{PostgresGucEnum, pg_guard};
use windrow_core::time::ZoneRules;

#[derive(Clone, Copy, PostgresGucEnum)]
enum Choice {
    #[name = c"newest"]
    Newest,
    #[name = c"built_in"]
    BuiltIn,
}

static CHOICE: GucSetting<Choice> = GucSetting::<Choice>::new(Choice::Newest);

pub fn define_setting() {
    // SAFETY: the hook is guarded, and raises no error.
    unsafe {
        GucRegistry::define_enum_guc_with_hooks(
            c"windrow.zone_rules",
            c"Chooses the time zone rules of Windrow's functions, views and streams.",
            c"newest takes the system's rules if they are newer than the built-in ones.",
            &CHOICE,
            // Whoever may change it could write wrong entries into an index on `wr_bucket`.
            GucContext::Suset,
            GucFlags::default(),
            None,
            Some(assign),
            None,
        );
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn assign(choice: c_int, _extra: *mut c_void) {
    match Choice::from_ordinal(choice) {
        Choice::Newest => ZoneRules::Newest.choose(),
        Choice::BuiltIn => ZoneRules::BuiltIn.choose(),
    }
}
