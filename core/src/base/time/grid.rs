//! The edges of tumbling windows on a zone's clock.
//!
//! Between two clock changes the edges are evenly spaced local times less one offset. A search
//! therefore looks in one such period, and moves to its neighbour when that has no edge for it.

use std::cell::Cell;

use chrono::Datelike;

use super::zone::Period;
use super::{DAY, Duration, HOUR, Zone, add_months, civil, iso};
use crate::{Error, ErrorKind, Result, Value};

const FIRST_MONDAY: i64 = 4 * DAY;

/// The instants `start..end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window {
    /// The first instant.
    pub start: i64,
    /// The first instant after the window.
    pub end: i64,
}

/// The local time from which a grid counts. The default is midnight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    local: i64,
    has_date: bool,
}

impl Origin {
    /// Reads a local date and time, a date, or a time of day.
    ///
    /// # Errors
    /// If the text is none of them, or carries a zone.
    pub fn parse(text: &str) -> Result<Self> {
        let (local, has_date) = match (iso::time_of_day(text.trim()), iso::parse(text.trim())) {
            (Some(time), _) => (time, false),
            (_, Ok(written)) if written.offset.is_none() => (written.local, true),
            _ => {
                let message = format!("{} is not an origin", Value::from(text).quoted());
                return Err(Error::new(ErrorKind::InvalidTime, message).with_hint(
                    "An origin is a time of day such as '06:00', or a date and time such as \
                     '2024-01-01 06:00', on the zone's clock and with no offset.",
                ));
            }
        };
        Ok(Self { local, has_date })
    }
}

/// Windows of one size that tile time.
#[derive(Clone, Debug)]
pub struct Grid {
    size: Duration,
    zone: Zone,
    origin: i64,
    last_window: Cell<Window>,
    last_period: Cell<Period>,
}

impl Grid {
    /// The grid with edges at `origin` plus whole multiples of `size` on the clock of `zone`.
    ///
    /// # Errors
    /// If the size is 0.
    pub fn new(size: Duration, zone: Zone, origin: Origin) -> Result<Self> {
        let in_weeks = size.micros().is_ok_and(|micros| micros % (7 * DAY) == 0);
        let from_monday = in_weeks && !origin.has_date;
        Ok(Self {
            size: size.above_zero("size")?,
            zone,
            origin: origin.local + if from_monday { FIRST_MONDAY } else { 0 },
            last_window: Cell::default(),
            last_period: Cell::default(),
        })
    }

    /// The same grid on another clock.
    pub(crate) fn in_zone(&self, zone: Zone) -> Self {
        Self {
            zone,
            last_window: Cell::default(),
            last_period: Cell::default(),
            ..*self
        }
    }

    /// The distance between edges on the local clock.
    pub fn size(&self) -> Duration {
        self.size
    }

    /// The zone whose clock the edges follow.
    pub fn zone(&self) -> Zone {
        self.zone
    }

    /// The window that holds an instant. Asking for the same window again costs two comparisons.
    #[inline]
    pub fn window(&self, instant: i64) -> Window {
        let last = self.last_window.get();
        if last.start <= instant && instant < last.end {
            return last;
        }
        let window = self.find_window(instant);
        self.last_window.set(window);
        window
    }

    /// The first edge after an instant.
    pub fn next_edge(&self, instant: i64) -> i64 {
        let mut period = self.period(instant);
        let mut after = instant + period.offset;
        loop {
            let local = self
                .local_window(after.max(self.lowest_edge(&period) - 1))
                .end;
            if local - period.offset < period.until {
                return local - period.offset;
            }
            period = self.period(period.until);
            if local < period.from + period.offset {
                return period.from;
            }
            after = period.from + period.offset - 1;
        }
    }

    /// The last edge before an instant.
    pub fn previous_edge(&self, instant: i64) -> i64 {
        let mut latest = instant - 1;
        loop {
            let period = self.period(latest);
            let local = self.local_window(latest + period.offset).start;
            if local >= self.lowest_edge(&period) {
                return local - period.offset;
            }
            if local >= period.from + period.offset_before {
                // The clock skipped this edge.
                return period.from;
            }
            latest = period.from - 1;
        }
    }

    /// The edge that lies `count` edges after `edge`, or before it if `count` is negative.
    pub fn advance(&self, mut edge: i64, count: i64) -> i64 {
        let mut left = count.abs();
        while left > 0 {
            let even = self.even_steps(edge, count > 0).min(left);
            edge = match (even, count > 0) {
                (0, true) => self.next_edge(edge),
                (0, false) => self.previous_edge(edge),
                _ => edge + even * count.signum() * self.size.mean_micros(),
            };
            left -= even.max(1);
        }
        edge
    }

    /// The local time so many months or days after the one that an edge stands for. The edge itself
    /// may be off that time, having stopped at a month's last day or moved to a jump of the clock.
    pub(super) fn local_after(&self, edge: i64, length: Duration) -> i64 {
        let local = self.local_window(self.zone.local(edge)).start;
        match (length, self.size) {
            (Duration::Months(months), Duration::Months(_)) => {
                add_months(self.origin, self.months_to(local) + months)
            }
            (Duration::Months(months), _) => add_months(local, months),
            _ => local + length.mean_micros(),
        }
    }

    /// How many evenly spaced edges follow or precede `edge` before the clock changes.
    fn even_steps(&self, edge: i64, forward: bool) -> i64 {
        let period = self.period(edge);
        let (local, step) = (edge + period.offset, self.size.mean_micros());
        match self.size {
            Duration::Months(_) => 0,
            _ if (local - self.origin) % step != 0 => 0,
            _ if forward => (period.until - 1 - edge) / step,
            _ => (local - self.lowest_edge(&period)) / step,
        }
    }

    fn find_window(&self, instant: i64) -> Window {
        let period = self.period(instant);
        let local = self.local_window(instant + period.offset);
        let (start, end) = (local.start - period.offset, local.end - period.offset);
        if local.start >= self.lowest_edge(&period) && end < period.until {
            return Window { start, end };
        }
        Window {
            start: self.previous_edge(instant + 1),
            end: self.next_edge(instant),
        }
    }

    #[inline]
    fn period(&self, instant: i64) -> Period {
        if !self.last_period.get().holds(instant) {
            self.last_period.set(self.zone.period(instant));
        }
        self.last_period.get()
    }

    /// The least local time that can be an edge in a period. One shown for the second time is an
    /// edge again only between windows of an hour or less.
    #[inline]
    fn lowest_edge(&self, period: &Period) -> i64 {
        match self.size {
            Duration::Exact(..=HOUR) => period.from + period.offset,
            _ => period.first_new_local(),
        }
    }

    /// The window of a local time on a clock that never changes.
    #[inline]
    fn local_window(&self, local: i64) -> Window {
        if let Duration::Months(months) = self.size {
            return self.local_months(local, months);
        }
        let size = self.size.mean_micros();
        let start = local - (local - self.origin).rem_euclid(size);
        Window {
            start,
            end: start + size,
        }
    }

    /// How many months after the origin's month a local time's month is.
    fn months_to(&self, local: i64) -> i64 {
        let month_of = |local| {
            let time = civil(local);
            i64::from(time.year()) * 12 + i64::from(time.month())
        };
        month_of(local) - month_of(self.origin)
    }

    fn local_months(&self, local: i64, months: i64) -> Window {
        let edge = |index| add_months(self.origin, index * months);
        let index = self.months_to(local).div_euclid(months);
        let index = index - i64::from(edge(index) > local);
        Window {
            start: edge(index),
            end: edge(index + 1),
        }
    }
}
