//! Bars for a terminal: a line for each bar, in 80 columns or fewer.

use unicode_width::UnicodeWidthStr;

use super::{Bar, Chart};
use crate::commands::chart::scale::Scale;
use crate::commands::chart::terminal::{self, COLUMNS, lines_of, widest};
use crate::commands::chart::words::{padded, rounded, shortened};

const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

pub fn draw(chart: &Chart) -> String {
    if chart.slots.is_empty() {
        return terminal::without_windows(&chart.heading);
    }
    let mut lines = terminal::heading(&chart.heading);
    let (names, legend) = names_and_legend(chart);
    let labels: Vec<String> = chart.slots.iter().map(|slot| slot.label()).collect();
    let label_width = widest(labels.iter().chain([&chart.heading.ends])).min(COLUMNS / 2 - 5) + 2;
    let name_width = widest(&names) + 2 * usize::from(!names.is_empty());
    let figure_width = widest(&chart.bars().map(figure).collect::<Vec<_>>());
    let margin = label_width + name_width + figure_width + 1;
    let room = COLUMNS - margin - open_mark(chart.bars().any(|bar| bar.is_open)).len() - 1;
    let bars = Bars::new(chart, room);

    let ends = padded(
        &shortened(&chart.heading.ends, label_width + name_width - 2),
        label_width + name_width,
    );
    lines.push(format!(
        "{ends}{}",
        shortened(&chart.heading.axis, COLUMNS - ends.width())
    ));
    let is_grouped = chart.slots.iter().any(|slot| slot.bars.len() > 1);
    for (index, (slot, label)) in chart.slots.iter().zip(&labels).enumerate() {
        if is_grouped && index > 0 {
            lines.push(String::new());
        }
        if slot.bars.is_empty() {
            lines.push(label.clone());
        }
        for (index, bar) in slot.bars.iter().enumerate() {
            lines.push(format!(
                "{}{}{:>figure_width$} {}{}",
                padded(if index == 0 { label } else { "" }, label_width),
                padded(names.get(bar.series).map_or("", String::as_str), name_width),
                figure(bar),
                bars.draw(bar),
                open_mark(bar.is_open),
            ));
        }
    }
    lines.extend(legend);
    lines.join("\n")
}

/// What stands beside each series' bars, and the legend. Names too long for that get a number.
fn names_and_legend(chart: &Chart) -> (Vec<String>, Vec<String>) {
    if chart.series.is_empty() {
        return Default::default();
    }
    let ((names, in_full), legend) = (
        terminal::short_names(chart.series.iter()),
        &chart.heading.legend,
    );
    let first = match in_full.is_empty() {
        true => format!("{legend}: {}", chart.series.join(", ")),
        false => format!("{legend}:"),
    };
    let legend = [String::new()]
        .into_iter()
        .chain(lines_of(&first))
        .chain(in_full);
    (names, legend.collect())
}

fn figure(bar: &Bar) -> String {
    bar.height().map_or_else(|| "NULL".to_owned(), rounded)
}

fn open_mark(is_open: bool) -> &'static str {
    if is_open { " open" } else { "" }
}

/// Bars to the left and right of a line at 0.
struct Bars {
    scale: Scale,
    room: f64,
    left: usize,
}

impl Bars {
    fn new(chart: &Chart, room: usize) -> Self {
        // Fine steps, since no ticks are drawn and the bars should fill the room.
        let scale = Scale::new(chart.heights(), 20.0);
        let left = (scale.place(0.0) * room as f64).ceil() as usize;
        // The line at 0 may be moved right by up to a cell.
        let room = room.saturating_sub(1) as f64;
        Self { scale, room, left }
    }

    fn draw(&self, bar: &Bar) -> String {
        let height = bar.height().unwrap_or(0.0);
        let cells = (self.scale.place(height) - self.scale.place(0.0)).abs() * self.room;
        // Only 0 has no bar.
        let eighths = ((cells * 8.0).round() as usize).max((height != 0.0).into());
        let fill = if bar.is_open { "░" } else { "█" };
        let whole = (cells.round() as usize).max(eighths.min(1));
        let drawn = match height {
            f64::INFINITY => format!("{}▶", fill.repeat(whole - 1)),
            f64::NEG_INFINITY => format!("◀{}", fill.repeat(whole - 1)),
            _ if bar.is_open => fill.repeat(whole),
            ..0.0 if eighths < 4 => "▕".to_owned(),
            ..0.0 => fill.repeat(whole),
            _ => format!("{}{}", fill.repeat(eighths / 8), EIGHTHS[eighths % 8]),
        };
        let (left, right) = if height < 0.0 {
            (&*drawn, "")
        } else {
            ("", &*drawn)
        };
        format!("{left:>width$}│{right}", width = self.left)
    }
}
