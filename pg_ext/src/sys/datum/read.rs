//! Datums to values.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Datum};
use windrow_core::host::Stored;
use windrow_core::{Error, ErrorKind, Result, Value};

use super::{Codec, EPOCH_DAYS, EPOCH_MICROS, Form, builtin, numeric};
use crate::sys::text;

impl Codec {
    /// Reads a datum, where `None` is NULL.
    ///
    /// # Safety
    /// `datum` is of this codec's type.
    #[inline]
    pub(super) unsafe fn value(&self, datum: Option<Datum>) -> Result<Value> {
        let mut value = Value::Null;
        // SAFETY: the caller's promise.
        unsafe { self.read(datum, &mut value) }.map(|()| value)
    }

    /// Reads a datum into `target`, without allocating where it can. A `numeric` or a foreign
    /// value may leave garbage in the current memory context.
    ///
    /// # Safety
    /// `datum` is of this codec's type.
    #[inline]
    pub(in crate::sys) unsafe fn read(
        &self,
        datum: Option<Datum>,
        target: &mut Value,
    ) -> Result<()> {
        let Some(datum) = datum else {
            *target = Value::Null;
            return Ok(());
        };
        // SAFETY: it is called only for the forms of eight bytes.
        let (word, wide) = (datum.value(), || unsafe { wide(datum) });
        match (self.form, &mut *target) {
            // A column keeps its type, so there is seldom anything to drop.
            (Form::Float8, Value::Float(x)) => *x = f64::from_bits(wide() as u64),
            (Form::Int4, Value::Int(n)) => *n = (word as i32).into(),
            (Form::Int8, Value::Int(n)) => *n = wide(),
            (Form::Bool, Value::Bool(flag)) => *flag = word != 0,
            (Form::Instant, Value::Instant(micros))
            | (Form::Timestamp, Value::Timestamp(micros)) => {
                *micros = unix_micros(wide())?;
            }
            // SAFETY: the caller's promise.
            _ => return unsafe { self.replace(datum, target) },
        }
        Ok(())
    }

    /// Looks at a datum where it is.
    ///
    /// # Safety
    /// `datum` is of this codec's type, and lasts for `'a`.
    #[inline(always)]
    pub(in crate::sys) unsafe fn stored<'a>(&self, datum: Option<Datum>) -> Stored<'a> {
        let Some(datum) = datum else {
            return Stored::Null;
        };
        // SAFETY: it is called only for the forms of eight bytes.
        let (word, wide) = (datum.value(), || unsafe { wide(datum) });
        // Infinities, and times too late to count from 1970, are left for `read`.
        let micros = || {
            wide()
                .checked_add(EPOCH_MICROS)
                .filter(|_| wide() != i64::MIN)
        };
        // SAFETY: each arm reads the datum as the type that its form stands for.
        unsafe {
            match self.form {
                Form::Bool => Stored::Bool(word != 0),
                Form::Int2 => Stored::Int((word as i16).into()),
                Form::Int4 => Stored::Int((word as i32).into()),
                Form::Int8 => Stored::Int(wide()),
                Form::Float4 => Stored::Float(f32::from_bits(word as u32).into()),
                Form::Float8 => Stored::Float(f64::from_bits(wide() as u64)),
                Form::Instant => micros().map_or(Stored::Other, Stored::Instant),
                Form::Timestamp => micros().map_or(Stored::Other, Stored::Timestamp),
                Form::Uuid => Stored::Uuid(&*datum.cast_mut_ptr()),
                Form::Text => text::in_place(datum).map_or(Stored::Other, Stored::Text),
                Form::Numeric => (text::in_place(datum).and_then(numeric::decimal))
                    .map_or(Stored::Other, Stored::Decimal),
                _ => Stored::Other,
            }
        }
    }

    unsafe fn replace(&self, datum: Datum, target: &mut Value) -> Result<()> {
        // SAFETY: it is called only for the forms of eight bytes.
        let (word, wide) = (datum.value(), || unsafe { wide(datum) });
        let mut set_text = |bytes: &[u8]| text::decode(bytes).map(|text| target.set_text(&text));
        // SAFETY: each arm reads the datum as the type that its form stands for.
        let value = unsafe {
            match self.form {
                Form::Bool => Value::Bool(word != 0),
                Form::Int2 => Value::Int((word as i16).into()),
                Form::Int4 => Value::Int((word as i32).into()),
                Form::Int8 => Value::Int(wide()),
                Form::Float4 => Value::Float(f32::from_bits(word as u32).into()),
                Form::Float8 => Value::Float(f64::from_bits(wide() as u64)),
                Form::Numeric if let Stored::Decimal(few) = self.stored(Some(datum)) => few.into(),
                Form::Numeric => {
                    let digits = builtin(pg_sys::numeric_out, datum).cast_mut_ptr();
                    Value::Numeric(text::take_c_string(digits)?.into())
                }
                Form::Text => return text::with_contents(datum, set_text),
                Form::Name | Form::Unknown => {
                    return set_text(CStr::from_ptr(datum.cast_mut_ptr()).to_bytes());
                }
                Form::Bytes => text::with_contents(datum, |bytes| Value::Bytes(bytes.into())),
                Form::Uuid => Value::Uuid(*datum.cast_mut_ptr()),
                Form::Date => Value::Date(match word as i32 {
                    infinite @ (i32::MIN | i32::MAX) => infinite,
                    days => days + EPOCH_DAYS,
                }),
                Form::Timestamp => Value::Timestamp(unix_micros(wide())?),
                Form::Instant => Value::Instant(unix_micros(wide())?),
                Form::Foreign(kind) => kind.value(datum),
            }
        };
        *target = value;
        Ok(())
    }
}

#[inline]
fn unix_micros(micros: i64) -> Result<i64> {
    if micros == i64::MIN || micros == i64::MAX {
        return Ok(micros);
    }
    let too_late = || {
        Error::new(
            ErrorKind::TimeOutOfRange,
            "a time lies past the year 294246",
        )
    };
    micros.checked_add(EPOCH_MICROS).ok_or_else(too_late)
}

/// The eight bytes of a datum, which on a 32-bit machine points to them.
///
/// # Safety
/// `datum` is of a type that is passed as `float8` is.
#[inline(always)]
pub(super) unsafe fn wide(datum: Datum) -> i64 {
    match size_of::<Datum>() {
        8 => datum.value() as i64,
        // SAFETY: the caller's promise.
        _ => unsafe { datum.cast_mut_ptr::<i64>().read_unaligned() },
    }
}
