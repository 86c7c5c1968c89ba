//! Which zones a config's digest covers.

use serde_json::{Value as Json, json};
use windrow_core::config::Config;

fn digest(mut settings: Json) -> String {
    settings["boundary_field"] = json!("flag");
    settings["fields"] = json!([{"function": "count", "to_field": "n"}]);
    Config::from_json(settings).unwrap().zone_rules_digest()
}

#[test]
fn fixed_offsets_have_no_digest() {
    assert_eq!(digest(json!({})), "");
    for zone in ["UTC", "+05:30", "Etc/UTC", "Zulu", "Etc/GMT+5"] {
        assert_eq!(digest(json!({"time_zone": zone})), "", "{zone}");
    }
    assert_eq!(digest(json!({"filter": "country = 'Japan'"})), "");
}

#[test]
fn a_zone_counts_wherever_it_is_used() {
    let berlin = digest(json!({"time_zone": "Europe/Berlin"}));
    let tokyo = digest(json!({"time_zone": "Asia/Tokyo"}));
    assert_ne!(berlin.split(' ').nth(1), tokyo.split(' ').nth(1));
    assert_eq!(digest(json!({"input_zone": "europe/berlin"})), berlin);
    let computed = json!({"ts": "WR_TIME(t, '%F', 'Asia/Tokyo')"});
    assert_eq!(
        digest(json!({"input_zone": "Europe/Berlin", "time_zone": "UTC", "computed": computed})),
        format!("{tokyo}, {berlin}")
    );
}
