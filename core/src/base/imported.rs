//! The rules for imported text: what a cell spells, and why one cannot be read.

use std::borrow::Cow;

use crate::{Error, ErrorKind, Result, Spelled, Value};

/// The hint for a word where a time is wanted.
pub(crate) const STRAY_ROW: &str = "It may be a repeated header row, a row of units or totals, or a \
                                    note. Delete that row, or set \"on_record_error\" in a view.";

/// The character between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1234.5`
    #[default]
    Point,
    /// `1234,5` or `1.234,5`
    Comma,
}

/// `text` without surrounding spaces, or `None` if it is empty or a spelling of NULL.
#[inline]
pub fn present(text: &str) -> Option<&str> {
    if let [b'0'..=b'9', .., b'0'..=b'9'] | [b'0'..=b'9'] = text.as_bytes() {
        return Some(text);
    }
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let nulls = ["", "NA", "N/A", "#N/A", "NULL", "None", "NaN"];
    let is_null = nulls.iter().any(|null| null.eq_ignore_ascii_case(text));
    (!is_null).then_some(text)
}

/// The integer or float that text from [`present`] spells.
pub fn spelled_number(text: &str, mark: DecimalMark) -> Option<Value> {
    let text = match mark {
        DecimalMark::Point => Cow::Borrowed(text),
        DecimalMark::Comma => Cow::Owned(with_decimal_point(text)?),
    };
    if let Ok(int) = text.parse() {
        return Some(Value::Int(int));
    }
    let float = text.parse::<f64>().ok();
    float.filter(|x| !x.is_nan()).map(Value::Float)
}

/// Rewrites `1.234,5` as `1234.5`. A point anywhere but between thousands gives `None`.
fn with_decimal_point(text: &str) -> Option<String> {
    let whole = text.split(',').next()?;
    if text.contains('.') {
        let mut groups = whole.trim_start_matches(['+', '-']).split('.');
        let first = groups.next()?;
        let grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && groups.all(|group| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit()));
        if !grouped || text[whole.len()..].contains('.') {
            return None;
        }
    }
    Some(text.replace('.', "").replace(',', "."))
}

/// Reads text where a number is wanted: an integer, a float or NULL.
///
/// # Errors
/// If the text spells none of them.
pub fn number(text: &str, mark: DecimalMark) -> Result<Value> {
    match present(text) {
        None => Ok(Value::Null),
        Some(text) => spelled_number(text, mark).ok_or_else(|| not_a_number(text, mark)),
    }
}

/// Text that is returned as it is stored, and orders as a number if it spells one.
pub fn spelled(text: &str) -> Value {
    match present(text).and_then(|bare| spelled_number(bare, DecimalMark::Point)) {
        Some(number) => Value::Spelled(Box::new(Spelled {
            text: text.to_owned(),
            number,
        })),
        None => text.into(),
    }
}

/// Whether text from [`present`] that spells a number would lose something as one: the leading
/// zero of `007`, or the last digits of an integer beyond 64 bits.
pub fn is_identifier(text: &str) -> bool {
    let digits = text.trim_start_matches(['+', '-']).as_bytes();
    matches!(digits, [b'0', b'0'..=b'9', ..])
        || (digits.iter().all(u8::is_ascii_digit) && text.parse::<i64>().is_err())
}

/// Imported text as a key: NULL if it is empty, and the number that it spells unless that
/// [`is_identifier`].
pub fn key(text: &str) -> Option<Value> {
    if text.is_empty() {
        return Some(Value::Null);
    }
    let bare = present(text).filter(|bare| !is_identifier(bare))?;
    spelled_number(bare, DecimalMark::Point)
}

/// Whether text from [`present`] looks like a number but for a comma, as `72,5` and `1,234.5` do.
pub fn is_number_with_comma(text: &str) -> bool {
    text.contains(',') && text.replace([',', '.'], "").parse::<i128>().is_ok()
}

/// The error for text from [`present`] that is no number, with its likely cause.
pub fn not_a_number(text: &str, mark: DecimalMark) -> Error {
    let has_digits = text.contains(|c: char| c.is_ascii_digit());
    let is_grouping = |c: char| c.is_whitespace() || matches!(c, '\'' | '’' | '_');
    let parses = |text: &str| spelled_number(text, mark).is_some();
    let unbracketed = text
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    let hint = match mark {
        DecimalMark::Point if is_number_with_comma(text) => {
            "It has a decimal comma or a thousands separator. For a decimal comma, read it through \
             a view with \"decimal\": \",\"; otherwise remove the separators with replace()."
        }
        DecimalMark::Comma if text.replace(',', "").parse::<f64>().is_ok() => {
            "With \"decimal\": \",\" a point may only group thousands. Remove that setting if the \
             numbers have a decimal point."
        }
        _ if parses(&text.replace(is_grouping, "")) => {
            "It has a thousands separator or a space inside. Remove that with replace()."
        }
        _ if parses(&text.replace(['−', '–'], "-")) => {
            "It has a typographic minus sign. Change that to - with replace()."
        }
        _ if has_digits && text.split([';', '\t', '|']).count() > 1 => {
            "It holds several cells. Import the file again with its own separator."
        }
        _ if parses(unbracketed.or(text.strip_suffix('-')).unwrap_or_default()) => {
            "It may be a negative number as accountants write it. Save the file with a leading \
             minus sign, or rewrite it with replace()."
        }
        _ if text.starts_with('#') || !text.contains(char::is_alphanumeric) => {
            "It may be a spreadsheet's error or a mark for a missing value. In a view, list it under \
             \"missing\" or set \"on_record_error\". Elsewhere, turn it into NULL with nullif()."
        }
        _ if text.contains(|c: char| ('０'..='９').contains(&c)) => {
            "It has full-width digits. Save the file with plain ones."
        }
        _ if has_digits => {
            "It may carry a unit, a word or another sign. Remove that with replace(), in a view under \
             \"computed\"."
        }
        _ => {
            "If it marks a missing value, list it under a view's \"missing\", or turn it into NULL \
             with nullif(). For a repeated header row, or a row of units or totals, set \
             \"on_record_error\"."
        }
    };
    let message = format!("{} is not a number", Value::from(text).quoted());
    Error::new(ErrorKind::InvalidText, message).with_hint(hint)
}

pub(crate) const FALSE_SPELLINGS: [&str; 8] = ["0", "false", "f", "no", "n", "off", "0.0", "0,0"];
pub(crate) const TRUE_SPELLINGS: [&str; 8] = ["1", "true", "t", "yes", "y", "on", "1.0", "1,0"];

/// The flag that text from [`present`] spells.
pub fn spelled_flag(text: &str) -> Option<bool> {
    let among = |words: [&str; 8]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if among(FALSE_SPELLINGS) {
        return Some(false);
    }
    among(TRUE_SPELLINGS).then_some(true)
}

/// Reads a value where a flag is wanted. NULL is false.
///
/// # Errors
/// If the value is no flag.
pub fn flag(value: &Value) -> Result<bool> {
    let flag = match value {
        Value::Null => Some(false),
        Value::Bool(flag) => Some(*flag),
        _ => match value.as_text() {
            Some(text) => present(text).map_or(Some(false), spelled_flag),
            None => value
                .as_float()
                .and_then(|x| (x == 0.0 || x == 1.0).then_some(x == 1.0)),
        },
    };
    flag.ok_or_else(|| {
        let message = format!("{} is not a flag", value.quoted());
        Error::new(ErrorKind::InvalidText, message).with_hint(
            "A flag is true/false, t/f, yes/no, y/n, on/off or 1/0. Make one with a comparison, \
             such as status >= 128, or delete the row if it is a repeated header row.",
        )
    })
}
