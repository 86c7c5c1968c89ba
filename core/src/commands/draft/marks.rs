//! Finds the marks that a logger writes where it has no value.

use serde_json::Value as Json;

/// How many words one column may have for a missing value.
const MOST_WORDS: usize = 4;
/// Words that loggers write for a missing value, beside those that are NULL anyway.
const WORDS: [&str; 5] = ["unavailable", "unknown", "missing", "nil", "n.a."];
/// Those that do so among numbers, and elsewhere may be a machine's state.
const FAULTS: [&str; 3] = ["bad", "error", "err"];
const NUMBERS: [f64; 8] = [
    -999.0, -999.25, -999.9, -999.99, -9999.0, -9999.9, -32768.0, -99999.0,
];

/// The marks among one column's values.
#[derive(Default)]
pub struct FoundMarks {
    /// Trimmed, and each in one spelling.
    words: Vec<String>,
    /// How many values are one of them.
    pub count: u64,
    numbers: Vec<f64>,
    /// Of the other numbers.
    least: Option<f64>,
}

fn is_among(words: &[impl AsRef<str>], text: &str) -> bool {
    (words.iter()).any(|word| word.as_ref().eq_ignore_ascii_case(text))
}

impl FoundMarks {
    pub fn see_text(&mut self, text: &str) {
        let text = text.trim();
        let is_mark = !text.contains(char::is_alphanumeric)
            || (text.starts_with('#') && text.ends_with(['!', '?']))
            || is_among(&WORDS, text)
            || is_among(&FAULTS, text);
        let is_known = is_among(&self.words, text);
        if is_known || (is_mark && self.words.len() < MOST_WORDS) {
            self.words.extend((!is_known).then(|| text.to_owned()));
            self.count += 1;
        }
    }

    pub fn see_number(&mut self, x: f64) {
        // A column of single precision holds the nearest that it can.
        match NUMBERS.iter().find(|mark| **mark as f32 == x as f32) {
            Some(_) if self.numbers.contains(&x) => {}
            Some(_) if self.numbers.len() < NUMBERS.len() => self.numbers.push(x),
            _ => self.least = Some(self.least.map_or(x, |least| least.min(x))),
        }
    }

    /// Those that are marks in any column, even one of words.
    pub fn sure(&self) -> Vec<Json> {
        let words = self.words.iter().filter(|word| !is_among(&FAULTS, word));
        words.map(|word| word.as_str().into()).collect()
    }

    /// Those of a column of numbers. A number is a mark only where all others lie far from it.
    pub fn all(&self) -> Vec<Json> {
        let is_far = |mark: &&f64| self.least.is_some_and(|least| least > **mark / 2.0);
        let numbers = self.numbers.iter().filter(is_far).map(|x| match x.fract() {
            0.0 => Json::from(*x as i64),
            _ => Json::from(*x),
        });
        let words = self.words.iter().map(|word| word.as_str().into());
        words.chain(numbers).collect()
    }
}
