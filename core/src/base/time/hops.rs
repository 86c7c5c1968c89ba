//! Sliding windows: one starts at each edge of a grid.

use std::iter::successors;
use std::ops::RangeInclusive;

use super::{DAY, Duration, Grid, HOUR, MINUTE, Origin, SECOND, Window, Zone, add_months};
use crate::{Error, ErrorKind, Result};

const MOST_WINDOWS_OF_A_ROW: u64 = 100_000;

/// The default slide for sizes up to each length.
const DEFAULT_SLIDES: [(i64, i64); 7] = [
    (5 * MINUTE, 5 * SECOND),
    (10 * MINUTE, 10 * SECOND),
    (30 * MINUTE, 30 * SECOND),
    (HOUR, MINUTE),
    (6 * HOUR, 5 * MINUTE),
    (12 * HOUR, 10 * MINUTE),
    (DAY, 20 * MINUTE),
];

/// Sliding windows of one size and slide.
///
/// With a size in days or months, a later window can end earlier: around a clock change, and where
/// several days stop at a month's last. Other ends never go back.
#[derive(Clone, Debug)]
pub struct Hops {
    starts: Grid,
    size: Duration,
    /// The size as a number of edges, where it is measured so.
    edges: Option<i64>,
    leaves_no_gaps: bool,
}

impl Hops {
    /// Windows of `size` that start at the edges of the `slide` grid.
    ///
    /// # Errors
    /// If the size or slide is 0, or a row would fall in more than 100,000 windows.
    pub fn new(size: Duration, slide: Duration, zone: Zone, origin: Origin) -> Result<Self> {
        let length = size.above_zero("size")?.mean_micros();
        let step = slide.above_zero("slide")?.mean_micros();
        let overlap = (length - 1) / step + 1;
        check_overlap(overlap.unsigned_abs())
            .map_err(|error| error.within(format_args!("{size} by {slide}")))?;
        // Windows as long as their slide tile time, even from an edge that a clock change moved.
        let in_edges =
            size == slide || (matches!(size, Duration::Exact(_)) && slide.micros().is_ok());
        Ok(Self {
            starts: Grid::new(slide, zone, origin)?,
            size,
            edges: (in_edges && length % step == 0).then_some(overlap),
            leaves_no_gaps: length >= step,
        })
    }

    /// The same windows on another clock.
    pub(crate) fn in_zone(&self, zone: Zone) -> Self {
        let starts = self.starts.in_zone(zone);
        Self { starts, ..*self }
    }

    /// The slide of a view's sliding window that names none.
    ///
    /// # Errors
    /// If the size is above a day.
    pub fn default_slide(size: Duration) -> Result<Duration> {
        let length = size.mean_micros();
        match DEFAULT_SLIDES.iter().find(|(up_to, _)| length <= *up_to) {
            Some((_, slide)) => Ok(Duration::Exact(length.min(*slide))),
            None => {
                let message = format!("a sliding window of {size} has no default slide");
                Err(Error::invalid(message).with_hint("A size above a day needs a \"slide\"."))
            }
        }
    }

    /// The grid at whose edges the windows start.
    pub fn starts(&self) -> &Grid {
        &self.starts
    }

    /// The length of a window.
    pub fn size(&self) -> Duration {
        self.size
    }

    /// The end of the window that starts at an edge of [`Hops::starts`].
    pub fn end(&self, start: i64) -> i64 {
        let zone = self.starts.zone();
        let end = match (self.edges, self.size) {
            (Some(edges), _) => return self.starts.advance(start, edges),
            (None, Duration::Exact(micros)) => start + micros,
            (None, _) => zone.first_reaching(self.starts.local_after(start, self.size)),
        };
        if self.leaves_no_gaps {
            end.max(self.starts.next_edge(start))
        } else {
            end
        }
    }

    /// The earliest window that ends after an instant. It holds the instant unless that lies in a
    /// gap between windows shorter than their slide.
    pub fn first_ending_after(&self, instant: i64) -> Window {
        let (starts, zone) = (&self.starts, self.starts.zone());
        let latest = starts.window(instant).start;
        let mut start = latest.min(match (self.edges, self.size) {
            (Some(edges), _) => starts.advance(latest, 1 - edges),
            (None, Duration::Exact(micros)) => starts.next_edge(instant - micros),
            (None, _) => {
                let too_early = self.latest_ended(zone.latest_shown(instant));
                starts.next_edge(zone.first_reaching(too_early + 1) - 1)
            }
        });
        loop {
            let end = self.end(start);
            if end > instant {
                return Window { start, end };
            }
            start = starts.next_edge(start);
        }
    }

    /// The windows that hold an instant, by their start.
    pub fn holding(&self, instant: i64) -> impl Iterator<Item = Window> {
        let next = |window: &Window| {
            let start = self.starts.next_edge(window.start);
            let end = self.end(start);
            Some(Window { start, end })
        };
        successors(Some(self.first_ending_after(instant)), next)
            .take_while(move |window| window.start <= instant)
            .filter(move |window| instant < window.end)
    }

    /// The instants whose windows all start and end within `edges`.
    pub(crate) fn instants_within(&self, edges: RangeInclusive<i64>) -> RangeInclusive<i64> {
        let (lowest, highest) = edges.into_inner();
        let mut first = lowest.max(self.end(self.starts.previous_edge(lowest)));
        while let window = self.first_ending_after(first)
            && window.start < lowest
        {
            first = window.end;
        }
        first..=self.first_ending_after(highest).start - 1
    }

    /// A local time such that the windows which start by then have ended by `local`.
    fn latest_ended(&self, local: i64) -> i64 {
        match (self.size, self.starts.size()) {
            // A start on 28 February may stand for the 31st.
            (Duration::Months(months), Duration::Months(_)) => add_months(local, -months) - 3 * DAY,
            (Duration::Months(months), _) => add_months(local, -months),
            _ => local - self.size.mean_micros(),
        }
    }
}

/// Refuses sliding windows, of time or of rows, that put a row into too many of them.
pub(crate) fn check_overlap(windows: u64) -> Result<()> {
    if windows <= MOST_WINDOWS_OF_A_ROW {
        return Ok(());
    }
    let message = format!("each row is in {windows} sliding windows, and the limit is 100,000");
    Err(Error::new(ErrorKind::Limit, message).with_hint("Use a longer slide or a shorter size."))
}
