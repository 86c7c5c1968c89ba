//! The settings for late data, and the watermark that follows from them.

use super::json::Object;
use super::{Config, PREVIOUS, Windowing, choice, exact_duration};
use crate::base::time::{EARLIEST, MINUTE, SECOND};
use crate::{Error, Result};

/// A watermark or horizon that has not moved yet.
pub const BEFORE_ALL: i64 = i64::MIN;
pub(super) const LATENESS_OF: [(&str, bool); 2] = [("row", false), ("window", true)];

/// How long windows wait for stragglers, and are corrected. All lengths are microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lateness {
    out_of_orderness: i64,
    interval: i64,
    allowed: Option<i64>,
    is_by_window: bool,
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
            is_by_window: choice(config, "lateness_of", &LATENESS_OF)?,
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

    /// Whether a row is on time for as long as one of its windows is open.
    pub fn is_by_window(&self) -> bool {
        self.is_by_window
    }

    /// The time before which rows come too late, once the horizon has got so far.
    pub fn rows_final_before(&self, window: &Windowing, horizon: i64) -> i64 {
        match window {
            Windowing::Time { hops, .. } if self.is_by_window && horizon != BEFORE_ALL => {
                let first = hops.first_ending_after(horizon.max(EARLIEST) - window.lag());
                horizon.min(first.start + window.lag())
            }
            _ => horizon,
        }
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

/// Refuses lateness by window where there is no one grid to tell it by, or final windows would be read.
pub(super) fn check_by_window(config: &Config) -> Result<()> {
    let reads_previous =
        || (config.derivation.dotted_names().iter()).any(|[table, _]| table == PREVIOUS);
    let fault = match &config.window {
        _ if !config.lateness.is_by_window => return Ok(()),
        _ if config.time_field.is_none() => "needs a \"time_field\", as no arrival is ever late",
        Windowing::Time { .. } if config.zone_field.is_some() => {
            "needs one \"time_zone\" for all partitions"
        }
        Windowing::Time { sliding, steps, .. }
            if (*sliding || steps.is_some()) && reads_previous() =>
        {
            "cannot go with \"previous\" where windows overlap, as a late row would count in \
             \"previous\" and not in the final window that it stands for"
        }
        Windowing::Time { .. } => return Ok(()),
        _ => "needs tumbling, sliding or cumulative windows",
    };
    let error = Error::invalid(format!("\"window\" {fault}")).within("$.lateness_of");
    Err(error.with_hint(
        "Leave \"lateness_of\" out, and give \"allowed_lateness\" the longest window's length.",
    ))
}
