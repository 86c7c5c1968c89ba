//! `wr_chart`: one column of a view or stream as bars, lines or a timeline, for a terminal or a page.
//!
//! Drawn by hand, because the plotting crates have no tooltips and do not measure wide characters.

mod bar;
mod labels;
mod line;
mod options;
mod page;
mod palette;
mod scale;
mod source;
mod subject;
mod terminal;
mod time_axis;
mod timeline;
mod values;
mod words;

use super::annotations::{Store, unit_of};
use crate::base::arguments::{optional_text, texts};
use crate::catalog::Entry;
use crate::host::Host;
use crate::{Error, Result, Value};
use bar::Chart;
use line::Lines;
#[cfg(fuzzing)]
pub use options::Options as FuzzedOptions;
use options::{Kind, Options};
use source::Source;
use subject::Subject;
use timeline::Timeline;

/// As many as fit side by side in SVG.
const MOST_SERIES: usize = 100;
const NO_WINDOWS: &str = "No windows yet.";

/// `wr_chart(name, field, format, options)`: one column of a view or stream, as `text` (the default) or `svg`.
///
/// # Errors
/// If there is no such view, field, format or option, or the field holds no numbers.
pub fn chart<S: Store>(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let [name, field] = texts(arguments, ["name", "field"])?;
    let format = optional_text(arguments, 2);
    let is_svg = match format.as_deref().unwrap_or("text").to_lowercase().as_str() {
        "text" => false,
        "svg" => true,
        _ => {
            let message = format!("{} is not a format of charts", Value::from(format).quoted());
            return Err(Error::invalid(message).with_hint("Use 'text' or 'svg'."));
        }
    };
    let entry = Entry::find(host, &name)?;
    let plan = entry.plan()?;
    let options = optional_text(arguments, 3).map(|text| Options::parse(&plan, &text));
    let options = options
        .transpose()
        .map_err(|error| error.within("options"))?;
    let subject = Subject::find(&plan, &field)?;
    let unit = unit_of::<S>(host, &entry.name, subject.name)?;
    let source = &Source {
        host,
        entry: &entry,
        plan: &plan,
        unit: unit.or(subject.own_unit(&plan).map(str::to_owned)),
        subject,
        options: &options.unwrap_or_default(),
    };
    let drawn = match (source.options.kind, is_svg) {
        (Kind::Bar, false) => bar::text::draw(&Chart::read(source)?),
        (Kind::Bar, true) => bar::svg::draw(&Chart::read(source)?),
        (Kind::Line, false) => line::text::draw(&Lines::read(source)?)?,
        (Kind::Line, true) => line::svg::draw(&Lines::read(source)?)?,
        (Kind::Timeline, false) => timeline::text::draw(&Timeline::read(source)?)?,
        (Kind::Timeline, true) => timeline::svg::draw(&Timeline::read(source)?)?,
    };
    Ok(drawn.into())
}

/// A chart with its own signs in ASCII, for a database whose encoding lacks them.
pub fn in_ascii(chart: &str) -> String {
    let plain = |sign| match sign {
        '█'..='▏' | '▕' => "#".to_owned(),
        '░' => ":".to_owned(),
        '▒' => "%".to_owned(),
        '│' => "|".to_owned(),
        '─' => "-".to_owned(),
        '┤' | '┬' | '└' => "+".to_owned(),
        '\u{2801}'..='\u{28ff}' => "*".to_owned(),
        '…' => "~".to_owned(),
        '×' => "x".to_owned(),
        '∞' => "inf".to_owned(),
        // Not angle brackets, which would be markup in SVG.
        '◀' | '▶' => "*".to_owned(),
        other => other.to_string(),
    };
    chart.chars().map(plain).collect()
}

/// The words around a chart. All are [`words::printable`].
struct Heading {
    title: String,
    /// Lines under the title.
    notes: Vec<String>,
    /// The name of the axis of values, such as `max(temperature)`.
    axis: String,
    /// The name of the axis of windows.
    ends: String,
    /// What tells the series apart, such as `machine`.
    legend: String,
}
