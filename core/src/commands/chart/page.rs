//! What all charts for a page share: one SVG element with no script, style sheet or id, so that many can
//! be on one page. Its width is fixed.

use unicode_width::UnicodeWidthStr;

use super::palette::{colour, paint};
use super::scale::Scale;
use super::time_axis::TimeAxis;
use super::words::{shortened, wrapped};
use super::{Heading, NO_WINDOWS};
use crate::Result;

pub const WIDTH: f64 = 960.0;
pub const MARGIN: f64 = 24.0;
pub const LINE: f64 = 18.0;
/// A generous width of one column of 12-pixel text.
pub const COLUMN: f64 = 7.4;
pub const INK: &str = "#1f2933";
pub const MUTED: &str = "#616e7c";
const FAINT: &str = "#e4e7eb";
const ROOM_FOR_A_TICK: f64 = 88.0;

/// What has been drawn, down to `top`.
pub struct Page<'a> {
    heading: &'a Heading,
    body: String,
    pub top: f64,
}

/// A box between two axes.
#[derive(Clone, Copy)]
pub struct Panel {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Panel {
    pub fn x(&self, place: f64) -> f64 {
        self.left + place * self.width
    }

    pub fn y(&self, place: f64) -> f64 {
        self.top + (1.0 - place) * self.height
    }
}

impl<'a> Page<'a> {
    /// A page with the title and the notes.
    pub fn new(heading: &'a Heading) -> Self {
        let mut page = Self {
            heading,
            body: String::new(),
            top: MARGIN / 2.0,
        };
        for line in wrapped(&heading.title, 80) {
            page.top += 24.0;
            let style = format!("font-size=\"17\" font-weight=\"600\" fill=\"{INK}\"");
            page.styled(MARGIN, page.top, &style, line);
        }
        for note in &heading.notes {
            page.top += LINE + 2.0;
            page.text(MARGIN, page.top, "start", MUTED, note);
        }
        page.top += 8.0;
        page
    }

    pub fn without_windows(mut self) -> String {
        self.text(WIDTH / 2.0, self.top + 50.0, "middle", MUTED, NO_WINDOWS);
        self.top += 90.0;
        self.finish()
    }

    pub fn finish(self) -> String {
        let (height, title, body) = (
            self.top + MARGIN / 2.0,
            escaped(&self.heading.title),
            self.body,
        );
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
             viewBox=\"0 0 {WIDTH} {height}\" role=\"img\" aria-label=\"{title}\" \
             font-family=\"system-ui, sans-serif\" font-size=\"12\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{body}</svg>"
        )
    }

    pub fn text(&mut self, x: f64, y: f64, anchor: &str, colour: &str, text: &str) {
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

    pub fn rectangle(&mut self, [x, y, width, height]: [f64; 4], paint: &str) {
        self.body += &format!(
            "<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" {paint}/>\n"
        );
    }

    pub fn with_tooltip(&mut self, tooltip: &str, draw: impl FnOnce(&mut Self)) {
        self.body += &format!("<g><title>{}</title>\n", escaped(tooltip));
        draw(self);
        self.body += "</g>\n";
    }

    /// Nothing is drawn for an empty path.
    pub fn path(&mut self, steps: &str, paint: &str) {
        if !steps.is_empty() {
            self.body += &format!("<path d=\"{steps}\" {paint}/>\n");
        }
    }

    pub fn dot(&mut self, (x, y): (f64, f64), radius: f64, paint: &str) {
        self.body += &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius}\" {paint}/>\n");
    }

    /// Each paint with its name, and that of open windows.
    pub fn legend(&mut self, mut entries: Vec<(String, String)>, has_open: bool) {
        let has_names = !entries.is_empty();
        if has_open {
            let grey = if has_names {
                MUTED.to_owned()
            } else {
                colour(0)
            };
            entries.push((paint(&grey, true), "open window".to_owned()));
        }
        if entries.is_empty() {
            return;
        }
        self.top += LINE;
        let mut x = MARGIN;
        if has_names {
            let heading = shortened(&self.heading.legend, 40);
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

    /// A rule and a label for each tick.
    pub fn value_axis(&mut self, panel: &Panel, scale: &Scale) {
        for tick in scale.ticks() {
            let y = panel.y(scale.place(tick)).round();
            let rule = paint(if tick == 0.0 { MUTED } else { FAINT }, false);
            self.rectangle([panel.left, y, panel.width, 1.0], &rule);
            self.text(panel.left - 8.0, y + 4.0, "end", MUTED, &scale.label(tick));
        }
    }

    /// The name of the axis of values, up the left edge.
    pub fn axis_name(&mut self, top: f64, height: f64) {
        let name = shortened(&self.heading.axis, ((height + 40.0) / COLUMN) as usize);
        let style = format!("transform=\"rotate(-90)\" text-anchor=\"middle\" fill=\"{MUTED}\"");
        self.styled(-top - height / 2.0, MARGIN + 8.0, &style, &name);
    }

    /// A rule for each tick, and perhaps two lines of labels under the panel.
    pub fn time_axis(&mut self, panel: &Panel, axis: &TimeAxis, has_labels: bool) -> Result<()> {
        for tick in axis.ticks((panel.width / ROOM_FOR_A_TICK) as usize)? {
            let (x, y) = (panel.x(tick.place).round(), panel.y(0.0) + LINE);
            self.rectangle(
                [x, panel.top, 1.0, panel.height + 4.0],
                &paint(FAINT, false),
            );
            if has_labels {
                self.text(x, y, "middle", INK, &tick.label);
            }
            if has_labels && !tick.date.is_empty() {
                self.text(x, y + 15.0, "middle", MUTED, &tick.date);
            }
        }
        Ok(())
    }
}

pub fn width(text: &str) -> f64 {
    text.width() as f64 * COLUMN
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
