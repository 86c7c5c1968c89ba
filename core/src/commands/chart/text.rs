//! A chart for a terminal: a line for each bar, in 80 columns or fewer.

use unicode_width::UnicodeWidthStr;

use super::scale::Scale;
use super::words::{padded, rounded, shortened, wrapped};
use super::{Bar, Chart, NO_WINDOWS};

/// Leaves room for the margin that `psql` adds on each side.
const COLUMNS: usize = 78;
const LONGEST_NAME: usize = 18;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

pub fn draw(chart: &Chart) -> String {
    let mut lines = Vec::new();
    for text in [&chart.title].into_iter().chain(&chart.notes) {
        lines.extend(wrapped(text, COLUMNS).into_iter().map(str::to_owned));
    }
    lines.push(String::new());
    if chart.slots.is_empty() {
        lines.push(NO_WINDOWS.to_owned());
        return lines.join("\n");
    }
    let (names, legend) = names_and_legend(chart);
    let labels: Vec<String> = chart.slots.iter().map(|slot| slot.label()).collect();
    let label_width = widest(labels.iter().chain([&chart.ends])).min(COLUMNS / 2 - 5) + 2;
    let name_width = widest(&names) + 2 * usize::from(!names.is_empty());
    let figure_width = widest(&chart.bars().map(figure).collect::<Vec<_>>());
    let margin = label_width + name_width + figure_width + 1;
    let room = COLUMNS - margin - open_mark(chart.bars().any(|bar| bar.is_open)).len() - 1;
    let bars = Bars::new(chart, room);

    let ends = padded(
        &shortened(&chart.ends, label_width + name_width - 2),
        label_width + name_width,
    );
    lines.push(format!(
        "{ends}{}",
        shortened(&chart.axis, COLUMNS - ends.width())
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
    let mut legend = vec![String::new()];
    let mut add =
        |text: String| legend.extend(wrapped(&text, COLUMNS).into_iter().map(str::to_owned));
    if chart.series.is_empty() {
        return Default::default();
    }
    if widest(&chart.series) <= LONGEST_NAME {
        add(format!("{}: {}", chart.legend, chart.series.join(", ")));
        return (chart.series.clone(), legend);
    }
    add(format!("{}:", chart.legend));
    let numbered = chart.series.iter().zip(1..).map(|(name, number)| {
        let key = format!("[{number}] ");
        add(format!("{key}{name}"));
        format!("{key}{}", shortened(name, LONGEST_NAME - key.len()))
    });
    (numbered.collect(), legend)
}

fn widest<'a>(texts: impl IntoIterator<Item = &'a String>) -> usize {
    texts
        .into_iter()
        .map(|text| text.width())
        .max()
        .unwrap_or(0)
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
