//! Bars for the last few windows, side by side for each partition and group.

mod arrange;
pub mod svg;
pub mod text;

use super::source::Source;
use super::{Heading, MOST_SERIES};
use crate::base::time::{SECOND, TimeReader};
use crate::config::Windowing;
use crate::{Result, Value};
use arrange::{ByEnd, arrange};

/// With `from`, the range says which windows are wanted, up to so many.
const MOST_IN_A_RANGE: usize = 400;

/// What both formats draw.
pub struct Chart {
    heading: Heading,
    /// The name of each partition and group; none if there are neither.
    series: Vec<String>,
    slots: Vec<Slot>,
}

/// The windows that end at one time.
struct Slot {
    /// Empty where `end` says it all.
    date: String,
    end: String,
    bars: Vec<Bar>,
}

struct Bar {
    series: usize,
    /// A number or NULL.
    value: Value,
    is_open: bool,
}

impl Chart {
    pub fn read(source: &Source) -> Result<Self> {
        let config = &source.plan.config;
        let is_sliding = matches!(config.window, Windowing::Time { sliding: true, .. });
        let (remembered, has_range) = (
            config.windows_to_remember as usize,
            source.options.from.is_some(),
        );
        let count = match has_range {
            _ if is_sliding => 1,
            true => remembered.max(MOST_IN_A_RANGE),
            false => remembered,
        };
        let (by_end, are_numbers, has_more) = latest(source, count, is_sliding)?;
        let range = by_end
            .keys()
            .next()
            .copied()
            .zip(by_end.keys().next_back().copied());
        let (labels, mut heading) = source.heading(range, are_numbers);
        let arranged = arrange(by_end, count, source.subject.groups.len(), &labels);
        let arranged = arranged.map_err(|error| source.locate(error))?;
        if is_sliding && !arranged.slots.is_empty() {
            let mut bars = arranged.slots.iter().flat_map(|slot| &slot.bars);
            heading
                .notes
                .push(sliding_note(source, bars.any(|bar| bar.is_open))?);
        } else if has_range && has_more {
            heading.notes.push(format!(
                "The last {count} of the range are shown. A line shows any number."
            ));
        }
        if arranged.left_out > 0 {
            let all = MOST_SERIES + arranged.left_out;
            heading.notes.push(format!(
                "The first {MOST_SERIES} of {all} series are shown."
            ));
        }
        Ok(Self {
            heading,
            series: arranged.series,
            slots: arranged.slots,
        })
    }

    fn bars(&self) -> impl Iterator<Item = &Bar> + Clone {
        self.slots.iter().flat_map(|slot| &slot.bars)
    }

    fn heights(&self) -> impl Iterator<Item = f64> + Clone {
        self.bars().filter_map(Bar::height)
    }
}

impl Slot {
    fn label(&self) -> String {
        format!("{} {}", self.date, self.end)
            .trim_start()
            .to_owned()
    }
}

impl Bar {
    /// NaN counts as NULL, as it does in SQLite.
    fn height(&self) -> Option<f64> {
        self.value.as_float().filter(|height| !height.is_nan())
    }
}

/// The windows of the last `count` ends, whether the times are numbers, and whether there were more. Of
/// sliding windows it takes the last complete one, or else the open one that is nearest to being full.
fn latest(source: &Source, count: usize, is_sliding: bool) -> Result<(ByEnd, bool, bool)> {
    let (by_start, is_cumulative) = (
        source.is_labelled_by_start(),
        source.plan.config.window.is_cumulative(),
    );
    let (mut latest, mut first_open, mut has_more) = (ByEnd::new(), ByEnd::new(), false);
    let are_numbers = source.each_window(|window| {
        let time = if by_start { window.start } else { window.end };
        if (is_sliding || is_cumulative) && window.is_open {
            first_open.entry(time).or_default().push(window);
            (first_open.len() > 1).then(|| first_open.pop_last());
        } else {
            latest.entry(time).or_default().push(window);
            has_more |= latest.len() > count && latest.pop_first().is_some();
        }
        Ok(())
    })?;
    // The later open ones of a cumulative window would only repeat the first.
    if let Some((time, open)) = first_open
        .pop_first()
        .filter(|_| is_cumulative || latest.is_empty())
    {
        latest.entry(time).or_default().extend(open);
        has_more |= latest.len() > count && latest.pop_first().is_some();
    }
    Ok((latest, are_numbers, has_more))
}

fn sliding_note(source: &Source, is_open: bool) -> Result<String> {
    let (host, zone) = (source.host, source.plan.config.time_zone);
    let mut computed = host.now();
    if source.entry.is_stream {
        let query = format!(
            "SELECT refreshed_at FROM {}($1)",
            host.function("wr_status")
        );
        let refreshed = host.value(&query, &[source.entry.name.to_string().into()])?;
        computed = TimeReader::default()
            .read(&refreshed)?
            .map_or(computed, |at| at.instant);
    }
    let computed = Value::Timestamp(zone.local(computed - computed.rem_euclid(SECOND)));
    let which = if is_open {
        "No window is full yet. The fullest"
    } else {
        "The latest full window"
    };
    Ok(format!("{which}, computed at {computed} ({zone})."))
}
