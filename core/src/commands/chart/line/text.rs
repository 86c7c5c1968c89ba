//! Lines for a terminal, in Braille dots. With no colour to tell them apart, each has a panel of its own.

use super::{Line, Lines, Point};
use crate::Result;
use crate::commands::chart::scale::Scale;
use crate::commands::chart::terminal::{self, COLUMNS, widest};
use crate::commands::chart::time_axis::TimeAxis;
use crate::commands::chart::words::shortened;

/// The bit of each dot in a Braille sign, by row and column.
const DOTS: [[u8; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];

pub fn draw(chart: &Lines) -> Result<String> {
    let (heading, Some(axis)) = (&chart.heading, &chart.axis) else {
        return Ok(terminal::without_windows(&chart.heading));
    };
    let (steps, least_rows) = match chart.lines.len() {
        0 | 1 => (5.0, 10_usize),
        2..=4 => (3.0, 6),
        _ => (2.0, 3),
    };
    let scale = Scale::around(chart.values(), steps);
    let mut ticks: Vec<_> = scale.ticks().map(|tick| scale.label(tick)).collect();
    ticks.reverse();
    // Each tick lies in the middle of a row.
    let steps = (ticks.len() - 1).max(1);
    let (rows_for_a_step, margin) = ((least_rows - 1).div_ceil(steps), widest(&ticks) + 1);
    let mut lines = terminal::heading(heading);
    lines.push(shortened(&heading.axis, COLUMNS));
    for line in &chart.lines {
        if !line.name.is_empty() {
            let name = format!("{}: {}", heading.legend, line.name);
            lines.extend([String::new(), shortened(&name, COLUMNS)]);
        }
        let mut canvas = Canvas(vec![
            vec![0; COLUMNS - margin - 1];
            steps * rows_for_a_step + 1
        ]);
        canvas.draw(line, axis, &scale);
        for (row, dots) in canvas.0.iter().enumerate() {
            let tick = ticks
                .get(row / rows_for_a_step)
                .filter(|_| row % rows_for_a_step == 0);
            let edge = tick.map_or("│".to_owned(), |tick| format!("{tick} ┤"));
            let signs: String = dots.iter().map(|dots| sign(*dots)).collect();
            lines.push(format!(
                "{edge:>width$}{}",
                signs.trim_end(),
                width = margin + 1
            ));
        }
    }
    lines.extend(terminal::time_axis(axis, &heading.ends, margin)?);
    let open = chart.points().filter(|point| point.is_open);
    if let Some(time) = open.map(|point| point.time).min() {
        let note = format!("The first open window is at {}.", axis.spelled(&[time])?[0]);
        lines.extend([String::new(), note]);
    }
    Ok(lines.join("\n"))
}

fn sign(dots: u8) -> char {
    let sign = char::from_u32(0x2800 + u32::from(dots));
    sign.filter(|_| dots != 0).unwrap_or(' ')
}

/// The dots of each sign, by rows from the top.
struct Canvas(Vec<Vec<u8>>);

impl Canvas {
    fn draw(&mut self, line: &Line, axis: &TimeAxis, scale: &Scale) {
        let (across, down) = (2 * self.0[0].len(), 4 * (self.0.len() - 1));
        let at = |point: &Point| {
            let below_top = (1.0 - scale.place(point.value)) * down as f64;
            (
                axis.column(point.time, across) as f64,
                1.0 + below_top.round(),
            )
        };
        let mut last = (0.0, 0.0);
        for point in line.thinned(axis, across) {
            let (x, y) = at(&point);
            let (x0, y0) = if point.is_joined { last } else { (x, y) };
            let steps = (x - x0).abs().max((y - y0).abs()).max(1.0);
            for step in 0..=steps as usize {
                let between = |a: f64, b: f64| (a + (b - a) * step as f64 / steps).round() as usize;
                let (x, y) = (between(x0, x), between(y0, y));
                self.0[y / 4][x / 2] |= DOTS[y % 4][x % 2];
            }
            last = (x, y);
        }
    }
}
