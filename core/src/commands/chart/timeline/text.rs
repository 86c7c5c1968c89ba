//! A timeline for a terminal: a line for each lane, with a sign for each state.

use super::{MOST_STATES, Shares, State, Timeline, shares};
use crate::Result;
use crate::commands::chart::terminal::{self, COLUMNS, lines_of, widest};
use crate::commands::chart::words::padded;

const SIGNS: [char; MOST_STATES + 1] = [
    '█', '░', '▒', 'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j', 'k', 'l', 'm', 'n', 'o', 'p',
    'q', '?',
];

pub fn draw(chart: &Timeline) -> Result<String> {
    let (heading, Some(axis)) = (&chart.heading, &chart.axis) else {
        return Ok(terminal::without_windows(&chart.heading));
    };
    let (names, key) = terminal::short_names(chart.lanes.iter().map(|lane| &lane.name));
    let margin = widest(&names) + 1;
    let mut lines = terminal::heading(heading);
    for (lane, name) in chart.lanes.iter().zip(&names) {
        let columns = shares(lane.bands.iter(), axis, COLUMNS - margin - 1);
        let signs: String = columns.iter().map(sign).collect();
        lines.push(format!("{}│{}", padded(name, margin), signs.trim_end()));
    }
    lines.extend(terminal::time_axis(axis, &heading.ends, margin)?);
    let entry = |(sign, state): (&char, &State)| Some(format!("{sign} {}", state.entry()?));
    let states: Vec<_> = SIGNS.iter().zip(&chart.states).filter_map(entry).collect();
    if !states.is_empty() || !key.is_empty() {
        lines.push(String::new());
    }
    let in_one = format!("{}: {}", heading.legend, states.join(", "));
    match lines_of(&in_one).count() {
        _ if states.is_empty() => {}
        1 => lines.push(in_one),
        _ => {
            lines.extend(lines_of(&format!("{}:", heading.legend)));
            lines.extend(states.iter().flat_map(|state| lines_of(state)));
        }
    }
    lines.extend(key);
    Ok(lines.join("\n"))
}

/// That of the state which takes most of a column. A lone band shows however short it is.
fn sign(shares: &Shares) -> char {
    let present = SIGNS
        .iter()
        .zip(shares)
        .filter_map(|(sign, share)| Some((*sign, (*share)?)));
    present
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map_or(' ', |(sign, _)| sign)
}
