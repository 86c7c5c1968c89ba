//! A line for each partition and group, through millions of windows.

pub mod svg;
pub mod text;

use std::collections::BTreeMap;

use super::source::{ChartWindow, Source};
use super::time_axis::TimeAxis;
use super::values::{each_number, name};
use super::{Heading, MOST_SERIES};
use crate::base::memory;
use crate::config::Windowing;
use crate::{Result, Value};

#[derive(Clone, Copy)]
struct Point {
    time: i64,
    value: f64,
    is_open: bool,
    /// Whether no value is missing between the point before and this one.
    is_joined: bool,
}

struct Line {
    /// Empty where there is neither a partition nor a group.
    name: String,
    points: Vec<Point>,
}

pub struct Lines<'a> {
    heading: Heading,
    lines: Vec<Line>,
    /// `None` where there are no windows.
    axis: Option<TimeAxis<'a>>,
}

impl<'a> Lines<'a> {
    pub fn read(source: &Source<'a>) -> Result<Self> {
        let (partitions, by_start) = (source.partitions()?, source.is_labelled_by_start());
        let time = |window: &ChartWindow| if by_start { window.start } else { window.end };
        let times = partitions.windows.values().flatten().map(time);
        let range = times.clone().min().zip(times.max());
        let (labels, mut heading) = source.heading(range, partitions.are_numbers);
        // Each line's points, and the number of the window that has its last.
        let mut found = BTreeMap::<_, (Vec<Point>, usize)>::new();
        let (mut infinite, mut has_more) = (0, partitions.has_more);
        for (partition, mut windows) in partitions.windows {
            windows.sort_by_key(|window| (time(window), window.start));
            let mut before = None;
            for (number, window) in windows.into_iter().enumerate() {
                let follows = before.is_some_and(|before| !is_gap(source, before, window.start));
                before = Some((window.start, window.end));
                let (time, is_open) = (time(&window), window.is_open);
                let mut add = |key, value: Value| {
                    let (points, last) = found.entry(key).or_default();
                    let value = value.as_float().unwrap_or(f64::NAN);
                    infinite += usize::from(value.is_infinite());
                    if value.is_finite() {
                        let is_joined = follows && !points.is_empty() && *last + 1 == number;
                        *last = number;
                        memory::push(
                            points,
                            Point {
                                time,
                                value,
                                is_open,
                                is_joined,
                            },
                        );
                    }
                    has_more |= found.len() > MOST_SERIES && found.pop_last().is_some();
                };
                let depth = source.subject.groups.len();
                each_number(partition.clone(), window.value, depth, &mut add)
                    .map_err(|error| source.locate(error))?;
            }
        }
        if has_more {
            heading
                .notes
                .push(format!("Only the first {MOST_SERIES} lines are shown."));
        }
        if infinite > 0 {
            heading
                .notes
                .push(format!("Infinite values are left out: {infinite}."));
        }
        let line = |(key, (points, _)): (Vec<Value>, _)| Line {
            name: name(&key),
            points,
        };
        Ok(Self {
            heading,
            lines: found.into_iter().map(line).collect(),
            axis: range.map(|(first, last)| {
                let from = source.options.from.unwrap_or(first);
                TimeAxis::new(
                    labels,
                    from,
                    source.options.until.map_or(last, |until| until.max(last)),
                )
            }),
        })
    }

    fn points(&self) -> impl Iterator<Item = &Point> + Clone {
        self.lines.iter().flat_map(|line| &line.points)
    }

    fn values(&self) -> impl Iterator<Item = f64> + Clone {
        self.points().map(|point| point.value)
    }
}

/// Whether the grid has a window between one of these edges and the next. Other windows have no set times.
fn is_gap(source: &Source, (start, end): (i64, i64), next: i64) -> bool {
    match &source.plan.config.window {
        Windowing::Time {
            hops,
            sliding: true,
            ..
        } => next - start > hops.starts().size().mean_micros() * 3 / 2,
        Windowing::Time { .. } => next > end,
        _ => false,
    }
}

impl Line {
    /// The points that draw the same line at a width of so many columns: the first, least, greatest and
    /// last of each. A break within one column could not be seen.
    fn thinned(&self, axis: &TimeAxis, columns: usize) -> Vec<Point> {
        let column = |point: &Point| axis.column(point.time, columns);
        let mut kept = Vec::new();
        for points in self.points.chunk_by(|a, b| column(a) == column(b)) {
            if points.len() <= 4 {
                kept.extend(points);
                continue;
            }
            let by_value = |a: &usize, b: &usize| points[*a].value.total_cmp(&points[*b].value);
            let all = 0..points.len();
            let (least, greatest) = (all.clone().min_by(by_value), all.max_by(by_value));
            let mut chosen: Vec<_> = [0, points.len() - 1]
                .into_iter()
                .chain(least)
                .chain(greatest)
                .collect();
            chosen.sort_unstable();
            chosen.dedup();
            kept.extend(chosen.into_iter().map(|at| Point {
                is_joined: at > 0 || points[at].is_joined,
                ..points[at]
            }));
        }
        kept
    }
}
