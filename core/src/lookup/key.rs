//! The one form of all the values that match each other under `on`.
//!
//! Numbers match by value. Text matches the same text, and the number, date or UUID that is
//! written just so. So a key means the same whichever engine, or kind of column, it comes from.

use std::borrow::Cow;

use bigdecimal::BigDecimal;
use foldhash::HashMap;

use crate::Value;
use crate::base::memory;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key<'a> {
    Int(i64),
    /// Any other value as text, or several parts end to end.
    Bytes(&'a [u8]),
}

impl<'a> Key<'a> {
    /// `None` for empty text, which is NULL.
    #[inline]
    pub fn of_text(text: &'a [u8]) -> Option<Self> {
        let is_plain = match text {
            [] => return None,
            [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] => true,
            _ => false,
        };
        let whole = is_plain.then(|| str::from_utf8(text).ok()?.parse().ok());
        Some(whole.flatten().map_or(Self::Bytes(text), Self::Int))
    }

    /// The key of some values, unless one is NULL. It may lie in `buffer`.
    #[inline]
    pub fn of(values: &'a [Value], buffer: &'a mut Vec<u8>) -> Option<Self> {
        match values {
            [Value::Int(n)] => return Some(Self::Int(*n)),
            [Value::Text(text)] => return Self::of_text(text.as_bytes()),
            _ => buffer.clear(),
        }
        if let [only] = values {
            buffer.extend(spelling(only)?.as_bytes());
            return Self::of_text(buffer);
        }
        for value in values {
            match value {
                Value::Int(n) => Key::Int(*n).append_to(buffer),
                _ => Key::of_text(spelling(value)?.as_bytes())?.append_to(buffer),
            }
        }
        Some(Self::Bytes(buffer))
    }

    /// Adds it as one part of a longer key.
    #[inline]
    pub fn append_to(self, buffer: &mut Vec<u8>) {
        let (is_text, number, text) = match self {
            Self::Int(n) => (0, n, &[][..]),
            Self::Bytes(text) => (1, text.len() as i64, text),
        };
        buffer.push(is_text);
        buffer.extend(number.to_le_bytes());
        buffer.extend(text);
    }

    /// A hash that is the same in every release.
    pub fn checksum(self) -> u32 {
        match self {
            Self::Int(n) => crc32fast::hash(&n.to_le_bytes()),
            Self::Bytes(bytes) => crc32fast::hash(bytes),
        }
    }
}

/// The text that a value matches, or `None` if it matches nothing.
pub fn spelling(value: &Value) -> Option<Cow<'_, str>> {
    Some(match value {
        Value::Null => return None,
        Value::Float(x) if x.is_nan() => return None,
        Value::Bool(flag) => u8::from(*flag).to_string().into(),
        Value::Float(_) => (value.equal_integer().as_ref().unwrap_or(value).to_string()).into(),
        Value::Numeric(digits) => match digits.parse::<BigDecimal>() {
            Ok(exact) => exact.normalized().to_plain_string().into(),
            Err(_) => Cow::Borrowed(&**digits),
        },
        _ => (value.as_text().map(Cow::Borrowed)).unwrap_or_else(|| value.to_string().into()),
    })
}

const SMALL_KEYS: i64 = 1 << 16;

/// Numbers keys as they turn up.
#[derive(Default)]
pub struct KeyIndex {
    integers: HashMap<i64, u32>,
    /// Those of them from 0 to [`SMALL_KEYS`] again, by their place. Most ids are such, and need no hash.
    small: Vec<Option<u32>>,
    others: HashMap<Box<[u8]>, u32>,
}

impl KeyIndex {
    pub fn len(&self) -> usize {
        self.integers.len() + self.others.len()
    }

    #[inline(always)]
    pub fn find(&self, key: Key) -> Option<usize> {
        let number = match key {
            Key::Int(n @ 0..SMALL_KEYS) => self.small.get(n as usize)?.as_ref(),
            Key::Int(n) => self.integers.get(&n),
            Key::Bytes(bytes) => self.others.get(bytes),
        };
        number.map(|number| *number as usize)
    }

    pub fn number(&mut self, key: Key) -> usize {
        self.find(key).unwrap_or_else(|| {
            let number = self.len();
            // A full table is built anew at twice the size.
            memory::claim(64 + usize::from(number.is_power_of_two()) * number * 128);
            if let Key::Int(n @ 0..SMALL_KEYS) = key {
                let place = n as usize;
                self.small.resize(self.small.len().max(place + 1), None);
                self.small[place] = Some(number as u32);
            }
            match key {
                Key::Int(n) => self.integers.insert(n, number as u32),
                Key::Bytes(bytes) => self.others.insert(bytes.into(), number as u32),
            };
            number
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (Key<'_>, usize)> {
        let integers = (self.integers.iter()).map(|(n, number)| (Key::Int(*n), number));
        let others = (self.others.iter()).map(|(bytes, number)| (Key::Bytes(bytes), number));
        (integers.chain(others)).map(|(key, number)| (key, *number as usize))
    }
}
