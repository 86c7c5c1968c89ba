//! A zone for a line of a fuzzer's input.

use windrow_core::time::Zone;

/// Zones whose clocks change by half an hour, at midnight, by a whole day and many times a year.
const ZONES: [&str; 6] = [
    "UTC",
    "America/New_York",
    "Australia/Lord_Howe",
    "Asia/Amman",
    "Pacific/Apia",
    "Africa/Casablanca",
];

/// An offset, or else one of a few zones. Looking for the nearest name to each misspelt one would
/// take all of the time; the target for configs covers that.
pub fn zone(line: &str) -> Zone {
    let is_offset = line.len() == 6 && line.starts_with(['+', '-']);
    Zone::parse(if is_offset {
        line
    } else {
        ZONES[line.len() % ZONES.len()]
    })
    .unwrap_or_default()
}
