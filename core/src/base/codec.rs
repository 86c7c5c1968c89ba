//! The byte encoding under states, checkpoints and temporary files. One value has one encoding.

use crate::base::imported;
use crate::base::memory;
use crate::{Error, ErrorKind, Foreign, Result, Value};

const DEEPEST_ARRAY: u32 = 32;

mod tag {
    pub const NULL: u8 = 0;
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 2;
    pub const INT: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const NUMERIC: u8 = 5;
    pub const TEXT: u8 = 6;
    pub const BYTES: u8 = 7;
    pub const UUID: u8 = 8;
    pub const DATE: u8 = 9;
    pub const TIMESTAMP: u8 = 10;
    pub const INSTANT: u8 = 11;
    pub const ARRAY: u8 = 12;
    pub const JSON: u8 = 13;
    pub const FOREIGN: u8 = 14;
    pub const SPELLED: u8 = 15;
}

/// Makes a value of one of the engine's own types from the type's name and the value's text.
pub type ForeignReader = fn(&str, &str) -> Result<Value>;

/// Appends to a buffer of bytes.
#[derive(Debug, Default)]
pub struct Writer {
    bytes: Vec<u8>,
    portable: bool,
    verbatim: bool,
    abridges: bool,
    foreign_type: Option<String>,
}

impl Writer {
    /// A writer for bytes that only this database reads back. They keep every value as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// As [`Writer::new`], going on after these bytes.
    pub(crate) fn after(bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }

    /// A writer for bytes that any engine may read: imported text is written as plain text.
    pub fn portable() -> Self {
        Self {
            portable: true,
            ..Self::default()
        }
    }

    /// A writer for bytes that only the workers of one query read. A foreign value's text is then
    /// its own bytes in hexadecimal, since not every type can read what it prints.
    pub fn verbatim() -> Self {
        Self {
            verbatim: true,
            ..Self::default()
        }
    }

    /// As [`Writer::new`], but a quantile keeps only the values around its result. A reader must be
    /// [told so](Reader::with_abridged).
    pub(crate) fn abridging() -> Self {
        Self {
            abridges: true,
            ..Self::default()
        }
    }

    pub(crate) fn abridges(&self) -> bool {
        self.abridges
    }

    /// Whether this is a [`Writer::portable`].
    pub fn is_portable(&self) -> bool {
        self.portable
    }

    /// The name of a type among the values written that no other engine knows.
    pub fn foreign_type(&self) -> Option<&str> {
        self.foreign_type.as_deref()
    }

    /// What has been written.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What has been written.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// Starts again, keeping the buffer.
    pub fn clear(&mut self) {
        self.bytes.clear();
    }

    /// One byte.
    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.reserve(1);
        self.bytes.push(byte);
    }

    /// One byte, 0 or 1.
    pub fn flag(&mut self, flag: bool) {
        self.byte(flag.into());
    }

    /// Bytes with no length before them.
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.reserve(bytes.len());
        self.bytes.extend_from_slice(bytes);
    }

    /// An unsigned LEB128 number.
    #[inline]
    pub fn unsigned(&mut self, mut n: u64) {
        while n >= 0x80 {
            self.byte(n as u8 | 0x80);
            n >>= 7;
        }
        self.byte(n as u8);
    }

    /// A zigzag LEB128 number.
    #[inline]
    pub fn signed(&mut self, n: i64) {
        self.unsigned(((n << 1) ^ (n >> 63)) as u64);
    }

    /// The length of a list.
    #[inline]
    pub fn length(&mut self, length: usize) {
        self.unsigned(length as u64);
    }

    /// A double, little-endian, with one form of NaN.
    #[inline]
    pub fn float(&mut self, x: f64) {
        self.raw(&if x.is_nan() { f64::NAN } else { x }.to_le_bytes());
    }

    /// A length and that many bytes.
    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.length(bytes.len());
        self.raw(bytes);
    }

    /// A length and that many values.
    pub fn values(&mut self, values: &[Value]) {
        self.length(values.len());
        values.iter().for_each(|value| self.value(value));
    }

    /// A tag and a value.
    pub fn value(&mut self, value: &Value) {
        match value {
            Value::Null => self.byte(tag::NULL),
            Value::Bool(flag) => self.byte(if *flag { tag::TRUE } else { tag::FALSE }),
            Value::Int(n) => self.tagged(tag::INT).signed(*n),
            Value::Float(x) => self.tagged(tag::FLOAT).float(*x),
            Value::Numeric(digits) => self.tagged(tag::NUMERIC).bytes(digits.as_bytes()),
            Value::Text(text) => self.tagged(tag::TEXT).bytes(text.as_bytes()),
            Value::Spelled(spelled) => {
                let tag = if self.portable {
                    tag::TEXT
                } else {
                    tag::SPELLED
                };
                self.tagged(tag).bytes(spelled.text.as_bytes());
            }
            Value::Bytes(bytes) => self.tagged(tag::BYTES).bytes(bytes),
            Value::Uuid(bytes) => self.tagged(tag::UUID).raw(bytes),
            Value::Date(days) => self.tagged(tag::DATE).signed((*days).into()),
            Value::Timestamp(micros) => self.tagged(tag::TIMESTAMP).signed(*micros),
            Value::Instant(micros) => self.tagged(tag::INSTANT).signed(*micros),
            Value::Array(elements) => self.tagged(tag::ARRAY).values(elements),
            Value::Json(json) => self.tagged(tag::JSON).bytes(json.as_bytes()),
            Value::Foreign(foreign) => self.tagged(tag::FOREIGN).foreign(foreign),
        }
    }

    #[inline]
    fn reserve(&mut self, more: usize) {
        if self.bytes.capacity() - self.bytes.len() < more {
            self.grow(more);
        }
    }

    #[cold]
    fn grow(&mut self, more: usize) {
        memory::admit(self.bytes.len() + more);
        self.bytes.reserve(more);
    }

    #[inline]
    fn tagged(&mut self, tag: u8) -> &mut Self {
        self.byte(tag);
        self
    }

    fn foreign(&mut self, Foreign { kind, bytes }: &Foreign) {
        self.foreign_type
            .get_or_insert_with(|| kind.name().to_owned());
        self.bytes(kind.name().as_bytes());
        let text = match self.verbatim {
            true => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
            false => kind.text(bytes),
        };
        self.bytes(text.as_bytes());
    }
}

/// Reads what a [`Writer`] wrote. Each method fails with [`ErrorKind::Corrupt`] on other bytes,
/// and none allocates more than the bytes can fill.
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    rest: &'a [u8],
    foreign: Option<ForeignReader>,
    imported_text: bool,
    abridged: bool,
    /// Whether this very call wrote the bytes, which spares them the costlier checks.
    pub(crate) is_trusting: bool,
    depth: u32,
}

/// The error for bytes that no release wrote.
pub fn damaged(what: &str) -> Error {
    Error::new(
        ErrorKind::Corrupt,
        format!("the bytes are damaged ({what})"),
    )
}

impl<'a> Reader<'a> {
    /// A reader that refuses values of an engine's own types.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            rest: bytes,
            foreign: None,
            imported_text: false,
            abridged: false,
            is_trusting: false,
            depth: 0,
        }
    }

    /// Lets the reader take values of the engine's own types.
    #[must_use]
    #[inline]
    pub fn with_foreign(self, foreign: Option<ForeignReader>) -> Self {
        Self { foreign, ..self }
    }

    /// For bytes that have never left memory.
    #[must_use]
    pub(crate) fn trusting(self) -> Self {
        Self {
            is_trusting: true,
            ..self
        }
    }

    /// Has [`Reader::stored_value`] take text as imported text.
    #[must_use]
    pub fn with_imported_text(self, imported_text: bool) -> Self {
        Self {
            imported_text,
            ..self
        }
    }

    /// Says whether a [`Writer::abridging`] wrote the bytes.
    #[must_use]
    pub(crate) fn with_abridged(self, abridged: bool) -> Self {
        Self { abridged, ..self }
    }

    pub(crate) fn is_abridged(&self) -> bool {
        self.abridged
    }

    /// The bytes not yet read.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Checks that nothing is left.
    pub fn finish(&self) -> Result<()> {
        match self.rest {
            [] => Ok(()),
            _ => Err(damaged("bytes after the end")),
        }
    }

    /// So many bytes.
    #[inline]
    pub fn raw(&mut self, length: usize) -> Result<&'a [u8]> {
        let taken = self.rest.split_off(..length);
        taken.ok_or_else(|| damaged("cut short"))
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.raw(N)?);
        Ok(array)
    }

    /// See [`Writer::byte`].
    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.raw(1)?[0])
    }

    /// See [`Writer::flag`].
    pub fn flag(&mut self) -> Result<bool> {
        match self.byte()? {
            byte @ (0 | 1) => Ok(byte == 1),
            _ => Err(damaged("a flag that is neither 0 nor 1")),
        }
    }

    /// See [`Writer::unsigned`].
    #[inline]
    pub fn unsigned(&mut self) -> Result<u64> {
        let mut n = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            if (byte == 0 && shift > 0) || (shift == 63 && byte > 1) {
                break;
            }
            n |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(n);
            }
        }
        Err(damaged("an overlong number"))
    }

    /// See [`Writer::signed`].
    #[inline]
    pub fn signed(&mut self) -> Result<i64> {
        let n = self.unsigned()?;
        Ok((n >> 1) as i64 ^ -((n & 1) as i64))
    }

    /// The length of a list whose items take a byte or more each.
    #[inline]
    pub fn length(&mut self) -> Result<usize> {
        let length = usize::try_from(self.unsigned()?).ok();
        let fitting = length.filter(|length| *length <= self.rest.len());
        fitting.ok_or_else(|| damaged("a length beyond the end"))
    }

    /// See [`Writer::float`].
    #[inline]
    pub fn float(&mut self) -> Result<f64> {
        Ok(f64::from_le_bytes(self.array()?))
    }

    /// See [`Writer::bytes`].
    #[inline]
    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.length()?;
        self.raw(length)
    }

    /// Bytes that are UTF-8.
    #[inline]
    pub fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| damaged("text that is not UTF-8"))
    }

    /// A length and that many items.
    pub fn list<T, C: FromIterator<T>>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<C> {
        (0..self.length()?).map(|_| item(self)).collect()
    }

    /// See [`Writer::values`].
    pub fn values(&mut self) -> Result<Vec<Value>> {
        self.list(Self::value)
    }

    /// As [`Reader::values`], in the memory of an earlier row.
    pub(crate) fn values_into(&mut self, row: &mut Vec<Value>) -> Result<()> {
        row.resize(self.length()?, Value::Null);
        row.iter_mut().try_for_each(|value| self.value_into(value))
    }

    /// A value that is returned as it is stored. It undoes what [`Writer::portable`] does to
    /// imported text, for an engine that has such text.
    pub fn stored_value(&mut self) -> Result<Value> {
        Ok(match self.value()? {
            Value::Text(text) if self.imported_text => imported::spelled(&text),
            value => value,
        })
    }

    /// Reads a value into `target`, without allocating where it can.
    #[inline]
    pub fn value_into(&mut self, target: &mut Value) -> Result<()> {
        match self.rest {
            [tag::TEXT, rest @ ..] => {
                self.rest = rest;
                target.set_text(self.text()?);
            }
            _ => *target = self.value()?,
        }
        Ok(())
    }

    /// See [`Writer::value`].
    pub fn value(&mut self) -> Result<Value> {
        Ok(match self.byte()? {
            tag::NULL => Value::Null,
            tag::FALSE => Value::Bool(false),
            tag::TRUE => Value::Bool(true),
            tag::INT => Value::Int(self.signed()?),
            tag::FLOAT => Value::Float(self.float()?),
            tag::NUMERIC => Value::Numeric(self.numeric()?.into()),
            tag::TEXT => self.text()?.into(),
            tag::SPELLED => imported::spelled(self.text()?),
            tag::BYTES => Value::Bytes(self.bytes()?.into()),
            tag::UUID => Value::Uuid(self.array()?),
            tag::DATE => {
                let days = i32::try_from(self.signed()?);
                Value::Date(days.map_err(|_| damaged("a date out of range"))?)
            }
            tag::TIMESTAMP => Value::Timestamp(self.signed()?),
            tag::INSTANT => Value::Instant(self.signed()?),
            tag::ARRAY if self.depth < DEEPEST_ARRAY => {
                self.depth += 1;
                let elements = self.values()?;
                self.depth -= 1;
                Value::Array(elements.into())
            }
            tag::JSON => Value::Json(self.json()?.into()),
            tag::FOREIGN => match self.foreign {
                Some(read) => read(self.text()?, self.text()?)?,
                None => return Err(damaged("a value of an unknown type")),
            },
            _ => return Err(damaged("a value of an unknown type")),
        })
    }

    fn numeric(&mut self) -> Result<&'a str> {
        let text = self.text()?;
        let digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        let magnitude = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = magnitude.split_once('.').unwrap_or((magnitude, "0"));
        let padded = whole.len() > 1 && whole.starts_with('0');
        let plain = digits(whole) && digits(fraction) && !padded;
        let valid = plain || text == "NaN" || magnitude == "Infinity";
        valid
            .then_some(text)
            .ok_or_else(|| damaged("a bad numeric"))
    }

    fn json(&mut self) -> Result<&'a str> {
        let text = self.text()?;
        let parsed = serde_json::from_str::<serde::de::IgnoredAny>(text);
        parsed.map(|_| text).map_err(|_| damaged("bad JSON"))
    }
}
