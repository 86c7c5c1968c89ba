//! Lines for a page. A few share a panel. More than the colours can tell apart get one each, on one scale.

use super::{Line, Lines, Point};
use crate::commands::chart::page::{COLUMN, INK, LINE, MARGIN, MUTED, Page, Panel, WIDTH, width};
use crate::commands::chart::palette::{DISTINCT_LINES, colour, paint};
use crate::commands::chart::scale::Scale;
use crate::commands::chart::time_axis::TimeAxis;
use crate::commands::chart::words::shortened;
use crate::{Result, Value};

/// A line has a dot for each window where they are this far apart on average.
const ROOM_FOR_A_DOT: f64 = 8.0;
/// Room for the label of a tick at the end of the axis.
const OVERHANG: f64 = 16.0;

pub fn draw(chart: &Lines) -> Result<String> {
    let mut page = Page::new(&chart.heading);
    let Some(axis) = &chart.axis else {
        return Ok(page.without_windows());
    };
    let is_shared = chart.lines.len() <= DISTINCT_LINES;
    let named = chart
        .lines
        .iter()
        .enumerate()
        .filter(|(_, line)| is_shared && !line.name.is_empty());
    let series = named.map(|(series, line)| (paint(&colour(series), false), line.name.clone()));
    page.legend(series.collect(), chart.points().any(|point| point.is_open));
    let scale = Scale::around(chart.values(), if is_shared { 6.0 } else { 2.5 });
    let tick_width =
        (scale.ticks().map(|tick| width(&scale.label(tick)))).fold(0.0, f64::max) + 8.0;
    let (across, height) = if is_shared { (1, 300.0) } else { (2, 72.0) };
    let (left, top) = (MARGIN + LINE, page.top);
    let pitch = (WIDTH - MARGIN - left) / across as f64;
    let panels: Vec<_> = match is_shared {
        true => vec![&chart.lines[..]],
        false => chart.lines.chunks(1).collect(),
    };
    for (number, lines) in panels.iter().enumerate() {
        if number % across == 0 {
            page.top += if is_shared { 20.0 } else { 32.0 } + height;
        }
        let panel = Panel {
            left: (left + (number % across) as f64 * pitch + tick_width).round(),
            top: page.top - height,
            width: (pitch - tick_width - OVERHANG).round(),
            height,
        };
        page.value_axis(&panel, &scale);
        page.time_axis(&panel, axis, number + across >= panels.len())?;
        if !is_shared {
            let name = shortened(&lines[0].name, (panel.width / COLUMN) as usize);
            page.with_tooltip(&lines[0].name, |page| {
                page.text(panel.left, panel.top - 7.0, "start", INK, &name)
            });
        }
        for (series, line) in lines.iter().enumerate() {
            let pen = Pen {
                panel: &panel,
                axis,
                scale: &scale,
                colour: colour(series),
            };
            pen.draw(&mut page, line)?;
        }
        // Where the last row is not full, the row above it has labels too.
        if number + across == panels.len() && number % across != 0 {
            page.top += LINE;
        }
    }
    page.axis_name(top + 20.0, page.top - top - 20.0);
    page.top += 3.0 * LINE;
    page.text(
        (left + tick_width).midpoint(WIDTH - MARGIN),
        page.top,
        "middle",
        MUTED,
        &chart.heading.ends,
    );
    Ok(page.finish())
}

struct Pen<'a> {
    panel: &'a Panel,
    axis: &'a TimeAxis<'a>,
    scale: &'a Scale,
    colour: String,
}

impl Pen<'_> {
    fn at(&self, point: &Point) -> (f64, f64) {
        (
            self.panel.x(self.axis.place(point.time)),
            self.panel.y(self.scale.place(point.value)),
        )
    }

    fn draw(&self, page: &mut Page, line: &Line) -> Result<()> {
        let points = line.thinned(self.axis, self.panel.width as usize);
        let has_dots = line.points.len() as f64 * ROOM_FOR_A_DOT <= self.panel.width;
        let stroke = format!(
            "fill=\"none\" stroke=\"{}\" stroke-width=\"{}\" stroke-linejoin=\"round\"",
            self.colour,
            if has_dots { 2.0 } else { 1.2 }
        );
        let paths = |page: &mut Page| {
            page.path(
                &self.path(&points, false),
                &format!("{stroke} stroke-linecap=\"round\""),
            );
            page.path(
                &self.path(&points, true),
                &format!("{stroke} stroke-dasharray=\"4 3\""),
            );
            // A point that no line reaches would not show.
            let alone = points
                .chunk_by(|_, next| next.is_joined)
                .filter(|run| run.len() == 1 && !has_dots);
            alone.for_each(|run| page.dot(self.at(&run[0]), 1.5, &paint(&self.colour, false)));
        };
        match line.name.as_str() {
            "" => paths(page),
            name => page.with_tooltip(name, paths),
        }
        match has_dots {
            true => self.dots(page, line),
            false => Ok(()),
        }
    }

    /// The stretches that lead to an open window, or all the others.
    fn path(&self, points: &[Point], is_open: bool) -> String {
        let (mut path, mut is_down) = (String::new(), false);
        for pair in points.windows(2) {
            let is_drawn = pair[1].is_joined && pair[1].is_open == is_open;
            let [(x0, y0), (x, y)] = [&pair[0], &pair[1]].map(|point| self.at(point));
            if is_drawn && !is_down {
                path += &format!("M{x0:.1} {y0:.1}");
            }
            if is_drawn {
                path += &format!(" {x:.1} {y:.1}");
            }
            is_down = is_drawn;
        }
        path
    }

    fn dots(&self, page: &mut Page, line: &Line) -> Result<()> {
        let times: Vec<_> = line.points.iter().map(|point| point.time).collect();
        let comma = if line.name.is_empty() { "" } else { ", " };
        for (point, time) in line.points.iter().zip(self.axis.spelled(&times)?) {
            let open = if point.is_open { " (open)" } else { "" };
            let tooltip = format!(
                "{time}{comma}{}: {}{open}",
                line.name,
                Value::Float(point.value)
            );
            let paint = paint(&self.colour, point.is_open);
            let radius = if point.is_open { 4.5 } else { 3.0 };
            page.with_tooltip(&tooltip, |page| page.dot(self.at(point), radius, &paint));
        }
        Ok(())
    }
}
