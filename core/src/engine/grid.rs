//! The grid of one partition's time windows: the config's, or one in the partition's own zone.

use crate::Result;
use crate::base::time::{Grid, Hops, Zone};
use crate::config::{EmptyWindows, Windowing};
use crate::model::Plan;

#[derive(Clone, Copy)]
pub struct TimeGrid<'a> {
    pub hops: &'a Hops,
    /// The edges at which cumulative windows end, besides those of `hops`.
    pub steps: Option<&'a Grid>,
    pub empty: EmptyWindows,
    /// See [`Windowing::lag`].
    pub lag: i64,
}

/// The config's grid on another clock.
pub struct ZonedGrid {
    /// The zone as the rows spell it. It is empty before the first row.
    pub zone: String,
    hops: Hops,
    steps: Option<Grid>,
}

impl ZonedGrid {
    pub fn new(plan: &Plan, name: &str) -> Result<Self> {
        let zone = match name {
            "" => Zone::UTC,
            _ => Zone::parse(name)?,
        };
        let grid = TimeGrid::of(plan, None);
        Ok(Self {
            zone: name.to_owned(),
            hops: grid.hops.in_zone(zone),
            steps: grid.steps.map(|steps| steps.in_zone(zone)),
        })
    }
}

impl<'a> TimeGrid<'a> {
    #[inline]
    pub fn of(plan: &'a Plan, zoned: Option<&'a ZonedGrid>) -> Self {
        let window = &plan.config.window;
        let Windowing::Time {
            hops, steps, empty, ..
        } = window
        else {
            unreachable!("only time windows have a grid");
        };
        Self {
            hops: zoned.map_or(hops, |zoned| &zoned.hops),
            steps: zoned.map_or(steps.as_deref(), |zoned| zoned.steps.as_ref()),
            empty: *empty,
            lag: window.lag(),
        }
    }

    /// The first watermark after this one at which a further window has started.
    pub fn next_start(&self, watermark: i64) -> i64 {
        self.hops.starts().next_edge(watermark - self.lag) + self.lag
    }
}
