//! Users' text and numbers, made fit to show.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// No name or title is shown at more columns than this.
const LONGEST: usize = 200;

/// Text with each character that would steer a terminal or break XML spelled out, as in `\u{1b}`.
pub fn printable(text: &str) -> String {
    let steers = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let mut shown = String::new();
    for c in text.chars().take(4 * LONGEST) {
        if steers(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shortened(&shown, LONGEST)
}

/// How many characters from the start fit into `columns`, as a length in bytes.
fn fitting(chars: impl Iterator<Item = char>, columns: usize) -> usize {
    let mut used = 0;
    let fits = |c: &char| {
        // This selector widens the character before it into an emoji.
        used += c.width().unwrap_or(0) + usize::from(*c == '\u{fe0f}');
        used <= columns
    };
    chars.take_while(fits).map(char::len_utf8).sum()
}

/// Text of at most `columns`. The middle goes, since long names tend to differ at their ends.
pub fn shortened(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.to_owned();
    }
    let tail = columns / 3;
    let head = &text[..fitting(text.chars(), columns - tail - 1)];
    format!(
        "{head}…{}",
        &text[text.len() - fitting(text.chars().rev(), tail)..]
    )
}

/// Text with spaces after it, up to `columns`.
pub fn padded(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(text.width())))
}

/// Lines of at most `columns`, broken at spaces where there are any.
pub fn wrapped(text: &str, columns: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut rest = text;
    while rest.width() > columns {
        let end = fitting(rest.chars(), columns);
        let end = rest[..end]
            .rfind(' ')
            .filter(|at| *at > end / 2)
            .unwrap_or(end);
        lines.push(&rest[..end]);
        rest = rest[end..].trim_start();
    }
    lines.push(rest);
    lines
}

/// A number to six significant digits, or to all of its whole ones.
pub fn rounded(number: f64) -> String {
    let short: f64 = format!("{number:.5e}").parse().unwrap_or(number);
    match number.abs() {
        0.0 => "0".to_owned(),
        f64::INFINITY => crate::Value::Float(number).to_string(),
        1e-4..1e5 => short.to_string(),
        1e5..1e10 => format!("{number:.0}"),
        _ => format!("{short:e}"),
    }
}

/// The same, with a sign for infinity.
pub fn figure(number: f64) -> String {
    match number {
        f64::INFINITY => "∞".to_owned(),
        f64::NEG_INFINITY => "-∞".to_owned(),
        _ => rounded(number),
    }
}
