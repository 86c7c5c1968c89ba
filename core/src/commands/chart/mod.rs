//! `wr_chart`: one field of a view or stream as bars, for a terminal or a page.
//!
//! Drawn by hand, because the plotting crates have no tooltips and do not measure wide characters.

mod arrange;
mod labels;
mod scale;
mod source;
mod svg;
mod text;
mod words;

pub use source::chart;

use crate::Value;

const NO_WINDOWS: &str = "No windows yet.";

/// A chart with its own signs in ASCII, for a database whose encoding lacks them.
pub fn in_ascii(chart: &str) -> String {
    let plain = |sign| match sign {
        '█'..='▏' | '▕' => "#".to_owned(),
        '░' => ":".to_owned(),
        '│' => "|".to_owned(),
        '…' => "~".to_owned(),
        '×' => "x".to_owned(),
        '∞' => "inf".to_owned(),
        // Not angle brackets, which would be markup in SVG.
        '◀' | '▶' => "*".to_owned(),
        other => other.to_string(),
    };
    chart.chars().map(plain).collect()
}

/// What both formats draw. All its text is [`words::printable`].
struct Chart {
    title: String,
    /// Lines under the title.
    notes: Vec<String>,
    /// The name of the axis of values, such as `max(temperature)`.
    axis: String,
    /// The name of the axis of windows.
    ends: String,
    /// What tells the series apart, such as `machine`.
    legend: String,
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
