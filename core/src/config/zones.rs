//! The zones that a config uses.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::json::Object;
use super::{Config, Term, Windowing};
use crate::base::sql;
use crate::base::time::{Zone, ZoneRules, expire_zone_rules};
use crate::{Error, Result};

pub(super) const ZONE_KEYS: [&str; 1] = ["field"];
const FUNCTIONS_WITH_A_ZONE: [&str; 3] = ["wr_time", "wr_bucket", "wr_hop"];

/// The `f` of `"time_zone": {"field": f}`.
pub(super) fn zone_field(config: &Object) -> Result<Option<Term>> {
    let node = config.get("time_zone").filter(|node| node.json.is_object());
    node.map(|node| Term::field(&node.object()?.only(&ZONE_KEYS)?.required("field")?))
        .transpose()
}

pub(super) fn check_has_grid(zone_field: Option<&Term>, window: &Windowing) -> Result<()> {
    let Some(term) = zone_field.filter(|_| !matches!(window, Windowing::Time { .. })) else {
        return Ok(());
    };
    let error = Error::invalid("only tumbling, sliding and cumulative windows have a zone's grid");
    Err(term.locate(error.with_hint(
        "Remove it. To read each row's local time in its own zone, make the time field under \
         \"computed\" as wr_time(ts, NULL, zone).",
    )))
}

impl Config {
    /// A text such as `Europe/Berlin 5d1c09e2` that changes with the rules of the config's zones,
    /// and with nothing else. It is empty where there are only UTC and fixed offsets.
    ///
    /// The zones are `time_zone` and `input_zone`, as they were when the config was read, and those
    /// that its SQL spells out for a function such as `wr_time`. A zone from a field may be any, so
    /// then the release of the rules counts.
    pub fn zone_rules_digest(&self) -> String {
        let mut zones: Vec<_> = self.named_zones().collect();
        add_zones_in_sql(&self.json, &mut zones);
        let digests: BTreeSet<_> = zones.iter().filter_map(Zone::rules_digest).collect();
        let release = self.zone_field.as_ref().map(|_| ZoneRules::in_use());
        sql::list(digests.into_iter().chain(release))
    }

    /// Whether reading the config again would give `time_zone` or `input_zone` other rules.
    pub fn has_outdated_zone_rules(&self) -> bool {
        expire_zone_rules();
        self.named_zones().any(|zone| zone.is_outdated())
    }

    fn named_zones(&self) -> impl Iterator<Item = Zone> {
        let of_tables = self.tables.iter().filter_map(|table| table.zone);
        [self.time_zone, self.times.zone()]
            .into_iter()
            .chain(of_tables)
    }
}

fn add_zones_in_sql(json: &Json, zones: &mut Vec<Zone>) {
    match json {
        Json::Array(elements) => elements
            .iter()
            .for_each(|json| add_zones_in_sql(json, zones)),
        Json::Object(members) => members
            .values()
            .for_each(|json| add_zones_in_sql(json, zones)),
        Json::String(text) if takes_a_zone(text) => {
            zones.extend(text.split('\'').filter_map(Zone::named));
        }
        _ => {}
    }
}

fn takes_a_zone(sql: &str) -> bool {
    let sql = sql.to_ascii_lowercase();
    FUNCTIONS_WITH_A_ZONE.iter().any(|name| sql.contains(name))
}
