//! A chart for a page: one SVG element with no script, style sheet or id, so that many can share it.
//!
//! The width is fixed. Windows that do not fit side by side go on in further panels on one scale.

use unicode_width::UnicodeWidthStr;

use super::scale::Scale;
use super::words::{rounded, shortened, wrapped};
use super::{Bar, Chart, NO_WINDOWS, Slot};

const WIDTH: f64 = 960.0;
const MARGIN: f64 = 24.0;
const LINE: f64 = 18.0;
/// A generous width of one column of 12-pixel text.
const COLUMN: f64 = 7.4;
const NARROWEST_BAR: f64 = 7.0;
const WIDEST_BAR: f64 = 72.0;
const INK: &str = "#1f2933";
const MUTED: &str = "#616e7c";
const COLOURS: [&str; 10] = [
    "#2f6fb5", "#e8871e", "#3d9a57", "#d1434b", "#8661c1", "#8a5a44", "#dd74b4", "#6b7785",
    "#a9a523", "#22a7b8",
];

pub fn draw(chart: &Chart) -> String {
    let mut page = Page::default();
    page.heading(chart);
    if chart.slots.is_empty() {
        page.text(WIDTH / 2.0, page.top + 50.0, "middle", MUTED, NO_WINDOWS);
        page.top += 90.0;
    } else {
        page.legend(chart);
        page.panels(chart);
    }
    let (height, title, body) = (page.top + MARGIN / 2.0, escaped(&chart.title), page.body);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {WIDTH} {height}\" role=\"img\" aria-label=\"{title}\" \
         font-family=\"system-ui, sans-serif\" font-size=\"12\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{body}</svg>"
    )
}

/// What has been drawn, down to `top`.
#[derive(Default)]
struct Page {
    body: String,
    top: f64,
}

/// The measures that all panels share.
struct Layout {
    scale: Scale,
    left: f64,
    height: f64,
    /// From the bottom of a panel to its labels, past the figures under negative bars.
    foot: f64,
    slots_per_panel: usize,
    slot_width: f64,
    /// The most bars in a window.
    lanes: usize,
    bar_width: f64,
    shows_figures: bool,
    /// Every so many windows are labelled.
    label_stride: usize,
}

impl Layout {
    fn new(chart: &Chart) -> Self {
        let scale = Scale::new(chart.heights(), 6.0);
        let tick_width = scale
            .ticks()
            .map(|tick| width(&figure(tick)))
            .fold(0.0, f64::max);
        let left = (MARGIN + LINE + tick_width + 8.0).round();
        let room = WIDTH - MARGIN - left;
        let lanes = chart
            .slots
            .iter()
            .map(|slot| slot.bars.len())
            .fold(1, usize::max);
        let fitting = ((room * 0.85 / (lanes as f64 * NARROWEST_BAR)) as usize).max(1);
        let panels = chart.slots.len().div_ceil(fitting);
        let slots_per_panel = chart.slots.len().div_ceil(panels);
        let slot_width = room / slots_per_panel as f64;
        let filled = if lanes == 1 { 0.75 } else { 0.85 };
        let bar_width = (slot_width * filled / lanes as f64).min(WIDEST_BAR);
        let figure_room = if lanes == 1 { slot_width } else { bar_width };
        let label_width = chart
            .slots
            .iter()
            .map(|slot| width(&slot.end).max(width(&slot.date) - COLUMN * 2.0))
            .fold(0.0, f64::max);
        Self {
            left,
            height: if panels == 1 { 280.0 } else { 150.0 },
            foot: if scale.place(0.0) > 0.0 { 30.0 } else { LINE },
            slots_per_panel,
            slot_width,
            lanes,
            bar_width,
            shows_figures: chart
                .heights()
                .all(|height| width(&figure(height)) <= figure_room),
            label_stride: ((label_width + 4.0) / slot_width).ceil() as usize,
            scale,
        }
    }
}

impl Page {
    fn text(&mut self, x: f64, y: f64, anchor: &str, colour: &str, text: &str) {
        self.styled(
            x,
            y,
            &format!("text-anchor=\"{anchor}\" fill=\"{colour}\""),
            text,
        );
    }

    fn styled(&mut self, x: f64, y: f64, style: &str, text: &str) {
        self.body += &format!(
            "<text x=\"{x:.1}\" y=\"{y:.1}\" {style}>{}</text>\n",
            escaped(text)
        );
    }

    fn rectangle(&mut self, [x, y, width, height]: [f64; 4], paint: &str) {
        self.body += &format!(
            "<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" {paint}/>\n"
        );
    }

    fn with_tooltip(&mut self, tooltip: &str, draw: impl FnOnce(&mut Self)) {
        self.body += &format!("<g><title>{}</title>\n", escaped(tooltip));
        draw(self);
        self.body += "</g>\n";
    }

    fn heading(&mut self, chart: &Chart) {
        self.top = MARGIN / 2.0;
        for line in wrapped(&chart.title, 80) {
            self.top += 24.0;
            let style = format!("font-size=\"17\" font-weight=\"600\" fill=\"{INK}\"");
            self.styled(MARGIN, self.top, &style, line);
        }
        for note in &chart.notes {
            self.top += LINE + 2.0;
            self.text(MARGIN, self.top, "start", MUTED, note);
        }
        self.top += 8.0;
    }

    fn legend(&mut self, chart: &Chart) {
        let entry = |(series, name): (usize, &String)| (paint(series, false), name.clone());
        let mut entries: Vec<_> = chart.series.iter().enumerate().map(entry).collect();
        if chart.bars().any(|bar| bar.is_open) {
            let grey = if entries.is_empty() {
                COLOURS[0]
            } else {
                MUTED
            };
            entries.push((open_paint(grey), "open window".to_owned()));
        }
        if entries.is_empty() {
            return;
        }
        self.top += LINE;
        let mut x = MARGIN;
        if !chart.series.is_empty() {
            let heading = shortened(&chart.legend, 40);
            self.text(x, self.top, "start", MUTED, &heading);
            x += width(&heading) + 12.0;
        }
        let indent = x;
        for (paint, name) in entries {
            let shown = shortened(&name, 48);
            if x + LINE + width(&shown) > WIDTH - MARGIN {
                (x, self.top) = (indent, self.top + LINE);
            }
            self.with_tooltip(&name, |page| {
                page.rectangle([x, page.top - 10.0, 11.0, 11.0], &paint);
                page.text(x + 16.0, page.top, "start", INK, &shown);
            });
            x += width(&shown) + 30.0;
        }
    }

    fn panels(&mut self, chart: &Chart) {
        let layout = Layout::new(chart);
        for slots in chart.slots.chunks(layout.slots_per_panel) {
            self.top += 28.0;
            self.axis(chart, &layout);
            let mut last_date = None;
            for (index, slot) in slots.iter().enumerate() {
                let middle = layout.left + (index as f64 + 0.5) * layout.slot_width;
                self.slot(chart, &layout, slot, middle);
                if (slots.len() - 1 - index) % layout.label_stride == 0 {
                    let y = self.y(&layout, f64::NEG_INFINITY) + layout.foot;
                    self.text(middle, y, "middle", INK, &slot.end);
                    if last_date.replace(&slot.date) != Some(&slot.date) {
                        self.text(middle, y + 15.0, "middle", MUTED, &slot.date);
                    }
                }
            }
            self.top += layout.height + layout.foot + 15.0;
        }
        self.top += LINE + 2.0;
        self.text(
            layout.left.midpoint(WIDTH - MARGIN),
            self.top,
            "middle",
            MUTED,
            &chart.ends,
        );
    }

    fn y(&self, layout: &Layout, value: f64) -> f64 {
        self.top + (1.0 - layout.scale.place(value)) * layout.height
    }

    fn axis(&mut self, chart: &Chart, layout: &Layout) {
        for tick in layout.scale.ticks() {
            let y = self.y(layout, tick).round();
            let paint = format!("fill=\"{}\"", if tick == 0.0 { MUTED } else { "#e4e7eb" });
            self.rectangle([layout.left, y, WIDTH - MARGIN - layout.left, 1.0], &paint);
            self.text(layout.left - 8.0, y + 4.0, "end", MUTED, &figure(tick));
        }
        let name = shortened(&chart.axis, ((layout.height + 40.0) / COLUMN) as usize);
        let style = format!("transform=\"rotate(-90)\" text-anchor=\"middle\" fill=\"{MUTED}\"");
        self.styled(-self.top - layout.height / 2.0, MARGIN + 8.0, &style, &name);
    }

    fn slot(&mut self, chart: &Chart, layout: &Layout, slot: &Slot, middle: f64) {
        // A series keeps its place in every window, unless windows have only some of the series.
        let keeps_places = layout.lanes == chart.series.len();
        let lanes = if keeps_places {
            layout.lanes
        } else {
            slot.bars.len()
        };
        for (index, bar) in slot.bars.iter().enumerate() {
            let lane = if keeps_places { bar.series } else { index };
            let x = middle + (lane as f64 - lanes as f64 / 2.0) * layout.bar_width;
            let name = chart.series.get(bar.series).map(|name| format!(", {name}"));
            let value = bar
                .height()
                .map_or("NULL".to_owned(), |_| bar.value.to_string());
            let open = if bar.is_open { " (open)" } else { "" };
            let tooltip = format!(
                "{}{}: {value}{open}",
                slot.label(),
                name.unwrap_or_default()
            );
            self.with_tooltip(&tooltip, |page| page.bar(layout, bar, x));
        }
    }

    fn bar(&mut self, layout: &Layout, bar: &Bar, x: f64) {
        let (x, width) = (x + 0.5, layout.bar_width - 1.0);
        let (middle, zero) = (x + width / 2.0, self.y(layout, 0.0));
        // The whole lane answers to the pointer, so that a short bar has a tooltip too.
        self.rectangle([x, self.top, width, layout.height], "fill-opacity=\"0\"");
        let Some(height) = bar.height() else {
            let mark = if width > 4.0 * COLUMN { "NULL" } else { "×" };
            return self.text(middle, zero - 5.0, "middle", MUTED, mark);
        };
        let length = (self.y(layout, height) - zero).abs().max(1.5);
        let (top, figure_y) = match height {
            ..0.0 => (zero, zero + length + 13.0),
            _ => (zero - length, zero - length - 5.0),
        };
        let paint = paint(bar.series, bar.is_open);
        if height.is_infinite() {
            let tip = self.y(layout, height);
            let (shoulder, right) = (tip + 16_f64.min(length).copysign(height), x + width);
            self.body += &format!(
                "<path d=\"M{x:.1} {zero:.1}V{shoulder:.1}L{middle:.1} {tip:.1} {right:.1} \
                 {shoulder:.1}V{zero:.1}Z\" {paint}/>\n"
            );
        } else {
            self.rectangle([x, top, width, length], &paint);
        }
        if layout.shows_figures || height.is_infinite() {
            self.text(middle, figure_y, "middle", INK, &figure(height));
        }
    }
}

fn figure(height: f64) -> String {
    match height {
        f64::INFINITY => "∞".to_owned(),
        f64::NEG_INFINITY => "-∞".to_owned(),
        _ => rounded(height),
    }
}

fn width(text: &str) -> f64 {
    text.width() as f64 * COLUMN
}

fn paint(series: usize, is_open: bool) -> String {
    // Past the chosen colours, steps of the golden angle keep neighbours apart.
    let turned = || {
        format!(
            "hsl({}, 55%, {}%)",
            series * 275 / 2 % 360,
            36 + series % 3 * 14
        )
    };
    let colour = COLOURS
        .get(series)
        .map_or_else(turned, |&colour| colour.to_owned());
    if is_open {
        open_paint(&colour)
    } else {
        format!("fill=\"{colour}\"")
    }
}

fn open_paint(colour: &str) -> String {
    format!("fill=\"{colour}\" fill-opacity=\"0.25\" stroke=\"{colour}\" stroke-dasharray=\"3 2\"")
}

fn escaped(text: &str) -> String {
    let entities = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
        ('\'', "&#39;"),
    ];
    (entities.iter()).fold(text.to_owned(), |text, (c, entity)| {
        text.replace(*c, entity)
    })
}
