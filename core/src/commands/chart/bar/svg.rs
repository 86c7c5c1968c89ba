//! Bars for a page. Windows that do not fit side by side go on in further panels on one scale.

use super::{Bar, Chart, Slot};
use crate::commands::chart::page::{COLUMN, INK, LINE, MARGIN, MUTED, Page, Panel, WIDTH, width};
use crate::commands::chart::palette::{colour, paint};
use crate::commands::chart::scale::Scale;
use crate::commands::chart::words::figure;

const NARROWEST_BAR: f64 = 7.0;
const WIDEST_BAR: f64 = 72.0;

pub fn draw(chart: &Chart) -> String {
    let mut page = Page::new(&chart.heading);
    if chart.slots.is_empty() {
        return page.without_windows();
    }
    let entry = |(series, name): (usize, &String)| (paint(&colour(series), false), name.clone());
    let series = chart.series.iter().enumerate().map(entry);
    page.legend(series.collect(), chart.bars().any(|bar| bar.is_open));
    page.panels(chart);
    page.finish()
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

impl Page<'_> {
    fn panels(&mut self, chart: &Chart) {
        let layout = Layout::new(chart);
        for slots in chart.slots.chunks(layout.slots_per_panel) {
            self.top += 28.0;
            let panel = Panel {
                left: layout.left,
                top: self.top,
                width: WIDTH - MARGIN - layout.left,
                height: layout.height,
            };
            self.value_axis(&panel, &layout.scale);
            self.axis_name(self.top, layout.height);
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
            &chart.heading.ends,
        );
    }

    fn y(&self, layout: &Layout, value: f64) -> f64 {
        self.top + (1.0 - layout.scale.place(value)) * layout.height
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
        let paint = paint(&colour(bar.series), bar.is_open);
        if height.is_infinite() {
            let tip = self.y(layout, height);
            let (shoulder, right) = (tip + 16_f64.min(length).copysign(height), x + width);
            let steps = format!(
                "M{x:.1} {zero:.1}V{shoulder:.1}L{middle:.1} {tip:.1} {right:.1} \
                 {shoulder:.1}V{zero:.1}Z"
            );
            self.path(&steps, &paint);
        } else {
            self.rectangle([x, top, width, length], &paint);
        }
        if layout.shows_figures || height.is_infinite() {
            self.text(middle, figure_y, "middle", INK, &figure(height));
        }
    }
}
