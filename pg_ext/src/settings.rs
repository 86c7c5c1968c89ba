//! Windrow's own settings.

use pgrx::PostgresGucEnum;
use pgrx::guc::{GucContext, GucFlags, GucRegistry, GucSetting};
use windrow_core::time::ZoneRules;

use crate::sys::guc::{self, Choice};

pub static READ_PAGES: GucSetting<bool> = GucSetting::<bool>::new(true);
pub static REFRESH_IN_BACKGROUND: GucSetting<bool> = GucSetting::<bool>::new(true);
static ZONE_RULES: GucSetting<Rules> = GucSetting::<Rules>::new(Rules::Newest);

#[derive(Clone, Copy, PostgresGucEnum)]
enum Rules {
    #[name = c"newest"]
    Newest,
    #[name = c"built_in"]
    BuiltIn,
}

impl Choice for Rules {
    fn apply(self) {
        match self {
            Self::Newest => ZoneRules::Newest.choose(),
            Self::BuiltIn => ZoneRules::BuiltIn.choose(),
        }
    }
}

pub fn define() {
    GucRegistry::define_bool_guc(
        c"windrow.read_pages",
        c"Lets Windrow read the pages of plain tables itself.",
        c"When it is off, every row comes through the executor. The results are the same.",
        &READ_PAGES,
        GucContext::Userset,
        GucFlags::default(),
    );
    GucRegistry::define_bool_guc(
        c"windrow.refresh_in_background",
        c"Lets a background worker refresh the streams that have refresh_every.",
        c"When it is off, they wait for wr_refresh_due().",
        &REFRESH_IN_BACKGROUND,
        GucContext::Suset,
        GucFlags::default(),
    );
    guc::define_choice(
        c"windrow.zone_rules",
        [
            c"Chooses the time zone rules of Windrow's functions, views and streams.",
            c"newest takes the system's rules if they are newer than the built-in ones.",
        ],
        &ZONE_RULES,
        // Whoever may change it could write wrong entries into an index on `wr_bucket`.
        GucContext::Suset,
    );
}
