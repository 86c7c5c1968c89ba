//! Values to datums of a wanted type.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum, Oid};
use windrow_core::time::TimeReader;
use windrow_core::{Error, ErrorKind, Result, Value};

use super::{Codec, EPOCH_DAYS, EPOCH_MICROS, Form, MICROS_PER_DAY};
use crate::sys::{error, memory, text};

/// PostgreSQL's first day, and the days after its last date and last timestamp, from 2000-01-01.
const FIRST_DAY: i32 = -2_451_545;
const END_OF_DATES: i32 = 2_145_031_949;
const END_OF_TIMESTAMPS: i64 = 106_751_983;

impl Codec {
    /// A value as a datum of this type in the current memory context, or `None` for NULL. A value
    /// of another type is converted as its text would be.
    #[inline]
    pub(in crate::sys) fn datum(&self, value: &Value) -> Result<Option<Datum>> {
        let datum = match (self.form, value) {
            (_, Value::Null) => return Ok(None),
            (Form::Float8, Value::Float(x)) => x.to_bits().into(),
            (Form::Int8, Value::Int(n)) => (*n).into(),
            (Form::Bool, Value::Bool(flag)) => (*flag).into(),
            (Form::Instant, Value::Instant(at)) if let Some(datum) = timestamp(*at) => datum,
            _ => self.convert(value)?,
        };
        if self.oid != self.base {
            // SAFETY: the datum is of the domain's base type, and the cache is optional.
            error::keeping_reports(|| unsafe {
                pg_sys::domain_check(datum, false, self.oid, null_mut(), null_mut())
            });
        }
        Ok(Some(datum))
    }

    /// The datum of an instant, if it is in range and this is `timestamptz` and no domain over it.
    #[inline]
    pub(in crate::sys) fn plain_instant(&self, instant: i64) -> Option<Datum> {
        timestamp(instant).filter(|_| self.oid == pg_sys::TIMESTAMPTZOID)
    }

    /// Makes rows of values what columns of these types would give back.
    pub fn round_trip(codecs: &[Self], values: &mut [Value]) -> Result<()> {
        let convert = || {
            for (codec, value) in codecs.iter().cycle().zip(values) {
                // SAFETY: the datum is read by the codec that made it.
                *value = unsafe { codec.value(codec.datum(value)?) }?;
            }
            Ok(())
        };
        // SAFETY: values own their memory.
        unsafe { memory::with_scratch(convert) }
    }

    fn convert(&self, value: &Value) -> Result<Datum> {
        let fitting = match (self.form, value) {
            (Form::Int2, Value::Int(n)) => i16::try_from(*n).ok().map(Datum::from),
            (Form::Int4, Value::Int(n)) => i32::try_from(*n).ok().map(Datum::from),
            (Form::Float4, Value::Float(x)) => {
                let narrow = *x as f32;
                (narrow.is_finite() == x.is_finite()).then(|| (narrow.to_bits() as i32).into())
            }
            (Form::Float8, _) if value.is_number() => value.as_float().map(|x| x.to_bits().into()),
            (Form::Text, Value::Text(text)) => Some(text::varlena(&text::encode(text)?)?),
            (Form::Text, _) => Some(text::varlena(&text::encode(&value.to_string())?)?),
            (Form::Bytes, Value::Bytes(bytes)) => Some(text::varlena(bytes)?),
            (Form::Date, Value::Date(days)) => date(*days),
            (Form::Timestamp | Form::Instant, Value::Date(days)) => match *days {
                i32::MIN => timestamp(i64::MIN),
                i32::MAX => timestamp(i64::MAX),
                days => MICROS_PER_DAY.checked_mul(days.into()).and_then(timestamp),
            },
            (Form::Timestamp | Form::Instant, Value::Timestamp(at) | Value::Instant(at)) => {
                timestamp(*at)
            }
            // Text without a zone is UTC in Windrow, whatever the connection's zone is.
            (Form::Timestamp | Form::Instant, Value::Text(_)) => TimeReader::default()
                .read(value)?
                .and_then(|time| timestamp(time.instant)),
            (Form::Foreign(kind), Value::Foreign(foreign)) if kind.is(foreign.kind) => {
                Some(kind.copy(&foreign.bytes))
            }
            (Form::Foreign(kind), Value::Array(elements)) if kind.element() != Oid::INVALID => {
                Some(Self::of(kind.element())?.array(elements)?)
            }
            (Form::Foreign(_), _) if matches!(self.base, pg_sys::JSONOID | pg_sys::JSONBOID) => {
                Some(self.parse(&value.to_json())?)
            }
            _ => Some(self.parse(&value.to_string())?),
        };
        match fitting {
            Some(datum) => Ok(datum),
            None => {
                let (value, name) = (value.quoted(), self.type_name()?);
                let message = format!("{value} is out of range for type {name}");
                Err(Error::new(ErrorKind::OutOfRange, message))
            }
        }
    }

    /// Reads text by the input function of the base type.
    pub(super) fn parse(&self, text: &str) -> Result<Datum> {
        let (mut input, mut parameter) = (Oid::INVALID, Oid::INVALID);
        let text = text::to_c_string(text)?;
        // SAFETY: this is how PostgreSQL calls a type's input function.
        error::keeping_reports(|| unsafe {
            pg_sys::getTypeInputInfo(self.base, &raw mut input, &raw mut parameter);
            Ok(pg_sys::OidInputFunctionCall(input, text, parameter, -1))
        })
    }
}

fn date(unix_days: i32) -> Option<Datum> {
    if unix_days == i32::MIN || unix_days == i32::MAX {
        return Some(unix_days.into());
    }
    let days = unix_days.checked_sub(EPOCH_DAYS)?;
    (FIRST_DAY..END_OF_DATES)
        .contains(&days)
        .then(|| days.into())
}

#[inline]
fn timestamp(unix_micros: i64) -> Option<Datum> {
    if unix_micros == i64::MIN || unix_micros == i64::MAX {
        return Some(unix_micros.into());
    }
    let micros = unix_micros.checked_sub(EPOCH_MICROS)?;
    let valid = i64::from(FIRST_DAY) * MICROS_PER_DAY..END_OF_TIMESTAMPS * MICROS_PER_DAY;
    valid.contains(&micros).then(|| micros.into())
}
