//! A timeline for a page. A band has its state written in it where that fits, so colour is not the only sign.

use super::{Band, Lane, State, Timeline, shares};
use crate::Result;
use crate::commands::chart::page::{INK, LINE, MARGIN, MUTED, Page, Panel, WIDTH, width};
use crate::commands::chart::palette::{colour, is_dark, paint};
use crate::commands::chart::time_axis::TimeAxis;
use crate::commands::chart::words::shortened;

const LONGEST_NAME: usize = 28;
/// A lane with more bands than this has only its wide ones drawn one by one.
const MOST_BANDS: usize = 400;
const NARROWEST_BAND: f64 = 1.0;
const UNKNOWN: &str = "#c5cbd3";
const WIDE_BAND: f64 = 4.0;

pub fn draw(chart: &Timeline) -> Result<String> {
    let mut page = Page::new(&chart.heading);
    let Some(axis) = &chart.axis else {
        return Ok(page.without_windows());
    };
    let entry =
        |(at, state): (usize, &State)| Some((paint(&chart.colours(at).0, false), state.entry()?));
    let states = chart.states.iter().enumerate().filter_map(entry);
    page.legend(states.collect(), chart.has_open());
    let names: Vec<_> = chart
        .lanes
        .iter()
        .map(|lane| shortened(&lane.name, LONGEST_NAME))
        .collect();
    let left = (MARGIN + names.iter().map(|name| width(name)).fold(LINE, f64::max) + 8.0).round();
    let pitch = if names.len() > 10 { 26.0 } else { 38.0 };
    let whole = Panel {
        left,
        top: page.top + LINE,
        width: WIDTH - MARGIN - LINE - left,
        height: pitch * names.len() as f64,
    };
    page.time_axis(&whole, axis, true)?;
    for (number, (lane, name)) in chart.lanes.iter().zip(&names).enumerate() {
        let panel = Panel {
            top: whole.top + number as f64 * pitch + 4.0,
            height: pitch - 8.0,
            ..whole
        };
        if !name.is_empty() {
            page.with_tooltip(&lane.name, |page| {
                page.text(left - 8.0, panel.y(0.5) + 4.0, "end", INK, name)
            });
        }
        Track { chart, axis, panel }.draw(&mut page, lane)?;
    }
    page.top = whole.y(0.0) + 3.0 * LINE;
    page.text(whole.x(0.5), page.top, "middle", MUTED, &chart.heading.ends);
    Ok(page.finish())
}

impl Timeline<'_> {
    /// The colour of a state, and of text on it.
    fn colours(&self, state: usize) -> (String, &'static str) {
        match self.states[state].is_null {
            true => (UNKNOWN.to_owned(), INK),
            false => (colour(state), if is_dark(state) { "#fff" } else { INK }),
        }
    }
}

/// Where a lane is drawn.
struct Track<'a> {
    chart: &'a Timeline<'a>,
    axis: &'a TimeAxis<'a>,
    panel: Panel,
}

impl Track<'_> {
    fn edges(&self, band: &Band) -> [f64; 2] {
        [band.start, band.end].map(|time| self.panel.x(self.axis.place(time)))
    }

    fn draw(&self, page: &mut Page, lane: &Lane) -> Result<()> {
        let is_crowded = lane.bands.len() > MOST_BANDS;
        let (mut alone, mut crowded, mut reached) = (Vec::new(), Vec::new(), 0.0);
        for band in &lane.bands {
            // Of bands that overlap, only so many can stick out.
            let [start, end] = self.edges(band);
            if is_crowded && end - start.max(reached) < WIDE_BAND {
                crowded.push(band);
            } else {
                alone.push(band);
                reached = end;
            }
        }
        self.crowd(page, crowded);
        // Short ones go last, so that none is hidden.
        alone.sort_by_key(|band| band.start - band.end);
        alone.into_iter().try_for_each(|band| self.band(page, band))
    }

    /// Bands too narrow to draw share the height of their column by their time, so that no state is lost.
    fn crowd(&self, page: &mut Page, bands: Vec<&Band>) {
        let (panel, count) = (&self.panel, (self.panel.width / WIDE_BAND) as usize);
        let (mut paths, step) = (
            vec![String::new(); self.chart.states.len()],
            panel.width / count as f64,
        );
        for (column, shares) in shares(bands.into_iter(), self.axis, count)
            .iter()
            .enumerate()
        {
            let full = shares.iter().flatten().sum::<f64>().max(1.0);
            let [left, right] =
                [column, column + 1].map(|edge| (panel.left + edge as f64 * step).round());
            let mut below = 0.0;
            for (path, share) in paths.iter_mut().zip(shares) {
                let Some(share) = share.map(|share| share / full) else {
                    continue;
                };
                let bottom = panel.y(below);
                let top = panel.y(below + share).min(bottom - NARROWEST_BAND);
                *path += &format!("M{left} {bottom:.1}V{top:.1}H{right}V{bottom:.1}Z");
                below += share;
            }
        }
        for (state, path) in paths.iter().enumerate() {
            page.path(path, &paint(&self.chart.colours(state).0, false));
        }
    }

    fn band(&self, page: &mut Page, band: &Band) -> Result<()> {
        let ([start, end], Panel { top, height, .. }) = (self.edges(band), self.panel);
        let state =
            Some(self.chart.states[band.state].name.clone()).filter(|state| !state.is_empty());
        let label = Vec::from_iter(state.into_iter().chain(band.figure())).join(": ");
        let times = self.axis.spelled(&[band.start, band.end])?.join(" to ");
        let tooltip = format!(
            "{times}, {label}{}",
            if band.is_open { " (open)" } else { "" }
        );
        // A gap of white parts a band from the next, whatever their colours.
        let length = if end - start > WIDE_BAND {
            end - start - 1.0
        } else {
            (end - start).max(NARROWEST_BAND)
        };
        let (colour, ink) = self.chart.colours(band.state);
        page.with_tooltip(&tooltip, |page| {
            page.rectangle([start, top, length, height], &paint(&colour, band.is_open));
            if width(&label) + 4.0 <= length {
                let ink = if band.is_open { INK } else { ink };
                page.text(
                    start + length / 2.0,
                    top + height / 2.0 + 4.0,
                    "middle",
                    ink,
                    &label,
                );
            }
        });
        Ok(())
    }
}
