//! The settings for late data, and the watermark that follows from them.

use super::exact_duration;
use super::json::Object;
use crate::Result;
use crate::base::time::{MINUTE, SECOND};

/// A watermark or horizon that has not moved yet.
pub const BEFORE_ALL: i64 = i64::MIN;

/// How long windows wait for stragglers, and are corrected. All lengths are microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lateness {
    out_of_orderness: i64,
    interval: i64,
    allowed: Option<i64>,
}

impl Lateness {
    pub(super) fn parse(config: &Object) -> Result<Self> {
        let allowed = config.optional("allowed_lateness", exact_duration)?;
        let read = |key, if_strict| {
            let default = if allowed == Some(0) { if_strict } else { 0 };
            (config.optional(key, exact_duration)).map(|length| length.unwrap_or(default))
        };
        Ok(Self {
            out_of_orderness: read("max_out_of_orderness", 5 * MINUTE)?,
            interval: read("watermark_interval", 30 * SECOND)?.max(1),
            allowed,
        })
    }

    /// The watermark once time has got this far.
    pub fn watermark(&self, reached: i64) -> i64 {
        match reached {
            BEFORE_ALL => BEFORE_ALL,
            _ => (reached - self.out_of_orderness).div_euclid(self.interval) * self.interval,
        }
    }

    /// Whether the horizon follows the watermark.
    pub fn moves_horizon(&self) -> bool {
        self.allowed.is_some()
    }

    /// The time before which results are final.
    pub fn horizon(&self, watermark: i64) -> i64 {
        (self.allowed).map_or(BEFORE_ALL, |allowed| watermark.saturating_sub(allowed))
    }

    /// Whether what a row decides is known only once the watermark is past it.
    pub fn waits_for_rows(&self) -> bool {
        self.out_of_orderness > 0 || self.allowed == Some(0)
    }

    /// The watermark from which what a row at `time` decides is taken as known.
    pub fn trusts_row_at(&self, time: i64) -> i64 {
        match self.waits_for_rows() {
            true => time + 1,
            false => BEFORE_ALL,
        }
    }
}
