//! What all charts for a terminal share.

use unicode_width::UnicodeWidthStr;

use super::time_axis::TimeAxis;
use super::words::{shortened, wrapped};
use super::{Heading, NO_WINDOWS};
use crate::Result;

/// Leaves room for the margin that `psql` adds on each side.
pub const COLUMNS: usize = 78;
const LONGEST_NAME: usize = 18;
/// Room for a date, and a space on each side.
const COLUMNS_FOR_A_TICK: usize = 12;

pub fn lines_of(text: &str) -> impl Iterator<Item = String> {
    wrapped(text, COLUMNS).into_iter().map(str::to_owned)
}

/// The title, the notes and an empty line.
pub fn heading(heading: &Heading) -> Vec<String> {
    let texts = [&heading.title].into_iter().chain(&heading.notes);
    texts
        .flat_map(|text| lines_of(text))
        .chain([String::new()])
        .collect()
}

pub fn without_windows(chart: &Heading) -> String {
    heading(chart).join("\n") + "\n" + NO_WINDOWS
}

pub fn widest<'a>(texts: impl IntoIterator<Item = &'a String>) -> usize {
    texts
        .into_iter()
        .map(|text| text.width())
        .max()
        .unwrap_or(0)
}

/// The lines of an axis whose corner is after `margin` columns.
pub fn time_axis(axis: &TimeAxis, name: &str, margin: usize) -> Result<Vec<String>> {
    let room = COLUMNS - margin - 1;
    let (mut rule, mut rows) = (vec!['─'; room], [String::new(), String::new()]);
    let mut date = String::new();
    for tick in axis.ticks(room / COLUMNS_FOR_A_TICK)? {
        let column = ((tick.place * room as f64) as usize).min(room - 1);
        rule[column] = '┬';
        if !tick.date.is_empty() {
            date = tick.date;
        }
        // A date that finds no room goes under the next label that does.
        let column = margin + 1 + column;
        if write_around(&mut rows[0], column, &tick.label)
            && write_around(&mut rows[1], column, &date)
        {
            date.clear();
        }
    }
    let mut lines = vec![format!("{:margin$}└{}", "", String::from_iter(rule))];
    lines.extend(rows.into_iter().filter(|row| !row.is_empty()));
    lines.push(format!("{:margin$} {}", "", shortened(name, room)));
    Ok(lines)
}

/// Adds ASCII text with its middle at a column, if there is room.
fn write_around(row: &mut String, column: usize, text: &str) -> bool {
    let start = (column.saturating_sub(text.len() / 2)).min(COLUMNS - text.len());
    let fits = !text.is_empty() && (row.is_empty() || start > row.len());
    if fits {
        *row = format!("{row:start$}{text}");
    }
    fits
}

/// Names that fit beside a chart. Where any is too long they get numbers, and lines that give each in full.
pub fn short_names<'a>(
    names: impl Iterator<Item = &'a String> + Clone,
) -> (Vec<String>, Vec<String>) {
    if widest(names.clone()) <= LONGEST_NAME {
        return (names.cloned().collect(), Vec::new());
    }
    let mut in_full = Vec::new();
    let numbered = names.zip(1..).map(|(name, number)| {
        let key = format!("[{number}] ");
        in_full.extend(lines_of(&format!("{key}{name}")));
        format!("{key}{}", shortened(name, LONGEST_NAME - key.len()))
    });
    (numbered.collect(), in_full)
}
