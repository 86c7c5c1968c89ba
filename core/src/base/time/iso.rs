//! ISO 8601 as people write it.

use super::{DAY, HOUR, MINUTE, SECOND, midnight};

/// A time as it is written: the clock's reading, and the offset from UTC if one is given.
#[derive(Clone, Copy, Debug)]
pub(super) struct Written {
    pub local: i64,
    pub offset: Option<i64>,
}

/// Why text is no ISO time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    /// It does not start with a four-digit year, a month and a day.
    NoDate,
    /// The calendar has no such day.
    NoSuchDay,
    /// What follows the date is no time of day.
    BadClock,
    /// What follows the time of day is no offset.
    BadOffset,
}

/// Reads a date with an optional time of day and offset.
pub(super) fn parse(text: &str) -> Result<Written, Flaw> {
    let mut text = Cursor(text.as_bytes());
    let (year, month, day) = text.date().ok_or(Flaw::NoDate)?;
    let mut local = midnight(year as i32, month as u32, day as u32).ok_or(Flaw::NoSuchDay)?;
    if text.word("T") || (text.spaces() && text.at_digit()) {
        local += text.clock().ok_or(Flaw::BadClock)?;
    } else if text.0.starts_with(b"-") {
        // As likely an hour, as in 2024-01-31-08, as an offset.
        return Err(Flaw::BadClock);
    }
    text.spaces();
    let offset = match text.0 {
        [] => None,
        _ => Some((text.offset().filter(|_| text.0.is_empty())).ok_or(Flaw::BadOffset)?),
    };
    Ok(Written { local, offset })
}

/// Reads a time of day alone, such as `06:00`.
pub(super) fn time_of_day(text: &str) -> Option<i64> {
    let mut cursor = Cursor(text.as_bytes());
    let time = cursor.clock()?;
    (cursor.0.is_empty() && text.contains(':')).then_some(time)
}

/// Reads a leading `Z`, `UTC`, `+02`, `+0200`, `+02:00` or `GMT+02:00`, and gives the rest too.
pub(super) fn offset(text: &str) -> Option<(i64, &str)> {
    Cursor::leading(text, Cursor::offset)
}

/// As [`offset`], but leaves whatever follows `UTC` or `GMT`.
pub(super) fn plain_offset(text: &str) -> Option<(i64, &str)> {
    Cursor::leading(text, Cursor::plain_offset)
}

/// Writes an offset as `+02:00`, with seconds where it has them.
pub(super) fn offset_text(offset: i64) -> String {
    let fixed = chrono::FixedOffset::east_opt((offset / SECOND) as i32);
    fixed.expect("no offset reaches a day").to_string()
}

/// Reads the leading digits as a fraction of a second, and gives the rest too.
pub(super) fn fraction(text: &str) -> Option<(i64, &str)> {
    Cursor::leading(text, Cursor::fraction)
}

/// Reads `YYYY-MM-DD`.
#[inline]
pub(super) fn canonical_date(date: &[u8; 10]) -> Option<i64> {
    let mut text = Cursor(date);
    let (year, month, day) = text.date().filter(|_| text.0.is_empty())?;
    midnight(year as i32, month as u32, day as u32)
}

/// Reads `HH:MM:SS`, all eight bytes at once.
#[inline(always)]
pub(super) fn canonical_clock(clock: &[u8; 8]) -> Option<i64> {
    const ZEROS: u64 = u64::from_le_bytes(*b"00:00:00");
    // Added to a byte, each of these sets its top bit if it is above what that place allows.
    const HEADROOM: u64 = u64::from_le_bytes([0x7d, 0x76, 0x7f, 0x7a, 0x76, 0x7f, 0x7a, 0x76]);
    const TOP_BITS: u64 = u64::from_le_bytes([0x80; 8]);
    let digits = u64::from_le_bytes(*clock) ^ ZEROS;
    if (digits | digits.wrapping_add(HEADROOM)) & TOP_BITS != 0 {
        return None;
    }
    let [hour, _, _, minute, _, _, second, _] = (digits * 10 + (digits >> 8)).to_le_bytes();
    let seconds = i64::from(hour) * 3600 + i64::from(minute) * 60 + i64::from(second);
    (hour < 24).then_some(seconds * SECOND)
}

/// Reads what may follow the seconds: a fraction and an offset.
#[inline]
pub(super) fn canonical_tail(tail: &[u8]) -> Option<(i64, Option<i64>)> {
    let mut text = Cursor(tail);
    let fraction = if text.byte(b'.') { text.fraction()? } else { 0 };
    let offset = match text.0 {
        [] => None,
        _ => Some(text.offset().filter(|_| text.0.is_empty())?),
    };
    Some((fraction, offset))
}

/// The bytes not yet read.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn leading(text: &'a str, read: fn(&mut Self) -> Option<i64>) -> Option<(i64, &'a str)> {
        let mut cursor = Self(text.as_bytes());
        let value = read(&mut cursor)?;
        Some((value, text.get(text.len() - cursor.0.len()..)?))
    }

    #[inline]
    fn byte(&mut self, byte: u8) -> bool {
        let rest = self.0.strip_prefix(&[byte]);
        rest.map(|rest| self.0 = rest).is_some()
    }

    #[inline]
    fn word(&mut self, word: &str) -> bool {
        let split = self.0.split_at_checked(word.len());
        let found = split.filter(|(head, _)| head.eq_ignore_ascii_case(word.as_bytes()));
        found.map(|(_, rest)| self.0 = rest).is_some()
    }

    fn spaces(&mut self) -> bool {
        let length = self.0.len();
        while self.byte(b' ') || self.word("\u{a0}") || self.word("\u{202f}") {}
        self.0.len() < length
    }

    fn at_digit(&self) -> bool {
        self.0.first().is_some_and(u8::is_ascii_digit)
    }

    #[inline]
    fn digits(&mut self) -> &'a [u8] {
        let count = self.0.iter().take_while(|b| b.is_ascii_digit()).count();
        self.0.split_off(..count).unwrap_or_default()
    }

    #[inline]
    fn short_number(&mut self) -> Option<i64> {
        let digits = self.digits();
        matches!(digits.len(), 1 | 2).then(|| number(digits))
    }

    fn date(&mut self) -> Option<(i64, i64, i64)> {
        let year = self.digits();
        match (year.len(), *self.0.first()?) {
            (8, b'T' | b't' | b' ') => {
                Some((number(&year[..4]), number(&year[4..6]), number(&year[6..])))
            }
            (4, separator @ (b'-' | b'/' | b'.')) => {
                let mut part = || self.byte(separator).then(|| self.short_number())?;
                Some((number(year), part()?, part()?))
            }
            _ => None,
        }
    }

    /// `H`, `H:M`, `H:M:S`, `HHMM` or `HHMMSS`, and whether the seconds are among them.
    #[inline]
    fn sexagesimal(&mut self) -> Option<([i64; 3], bool)> {
        let digits = self.digits();
        let mut parts = [0; 3];
        let mut count = digits.len().div_ceil(2);
        if !matches!(digits.len(), 1 | 2 | 4 | 6) {
            return None;
        }
        for (part, pair) in parts.iter_mut().zip(digits.chunks(2)) {
            *part = number(pair);
        }
        while digits.len() <= 2 && count < 3 && self.byte(b':') {
            parts[count] = self.short_number()?;
            count += 1;
        }
        Some((parts, count == 3))
    }

    fn clock(&mut self) -> Option<i64> {
        let ([mut hour, minute, second], has_seconds) = self.sexagesimal()?;
        let has_fraction = has_seconds && (self.byte(b'.') || self.byte(b','));
        let fraction = if has_fraction { self.fraction()? } else { 0 };
        self.spaces();
        let afternoon = self.word("PM");
        if afternoon || self.word("AM") {
            hour = (1..=12).contains(&hour).then_some(hour % 12)? + 12 * i64::from(afternoon);
        }
        // As in PostgreSQL, 24:00:00 and a leap second run on into what follows.
        let time = hour * HOUR + minute * MINUTE + second * SECOND + fraction;
        let in_day = hour < 24 || time == DAY;
        (in_day && minute < 60 && second <= 60).then_some(time)
    }

    /// Rounds to microseconds, ties to even.
    #[inline]
    fn fraction(&mut self) -> Option<i64> {
        const SCALES: [i64; 7] = [0, 100_000, 10_000, 1000, 100, 10, 1];
        let digits = self.digits();
        let (kept, dropped) = digits.split_at(digits.len().min(6));
        let micros = number(kept) * SCALES[kept.len()];
        let round_up = match dropped {
            [] => false,
            [b'5', rest @ ..] => micros % 2 == 1 || rest.iter().any(|digit| *digit != b'0'),
            [first, ..] => *first > b'5',
        };
        (!digits.is_empty()).then_some(micros + i64::from(round_up))
    }

    #[inline]
    fn offset(&mut self) -> Option<i64> {
        self.offset_from_named_utc().or_else(|| self.plain_offset())
    }

    /// `GMT-04:00` is west, as loggers mean it. `GMT-4` is not read: in POSIX's form it is east.
    #[inline]
    fn offset_from_named_utc(&mut self) -> Option<i64> {
        let mut ahead = Self(self.0);
        (ahead.word("UTC") || ahead.word("GMT")).then(|| ahead.spaces())?;
        let signed = ahead.0;
        let offset = ahead.plain_offset()?;
        let has_minutes = signed.len() - ahead.0.len() >= "+0000".len();
        has_minutes.then(|| self.0 = ahead.0).map(|()| offset)
    }

    #[inline]
    fn plain_offset(&mut self) -> Option<i64> {
        let west = self.byte(b'-');
        if !west && !self.byte(b'+') {
            return (self.word("Z") || self.word("UTC") || self.word("GMT")).then_some(0);
        }
        let ([hours, minutes, seconds], _) = self.sexagesimal()?;
        let offset = hours * HOUR + minutes * MINUTE + seconds * SECOND;
        (hours < 24 && minutes < 60 && seconds < 60).then_some(if west { -offset } else { offset })
    }
}

#[inline]
fn number(digits: &[u8]) -> i64 {
    (digits.iter()).fold(0, |number, digit| number * 10 + i64::from(digit - b'0'))
}
