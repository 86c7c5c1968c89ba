//! Datums to values and back, by a codec that is chosen once for each type.

mod array;
pub mod foreign;
mod numeric;
mod read;
mod write;

use std::ptr::NonNull;

use pgrx::pg_sys::{self, FunctionCallInfo, Oid};
use windrow_core::host::Stored;
use windrow_core::time::{DAY as MICROS_PER_DAY, Duration};
use windrow_core::{Result, Value};

use super::text;
use foreign::PgType;

/// From 1970-01-01, where the core counts from, to 2000-01-01, where PostgreSQL does.
const EPOCH_DAYS: i32 = 10_957;
pub(super) const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * MICROS_PER_DAY;

/// How the datums of one type are read and written.
#[derive(Clone, Copy, Debug)]
pub struct Codec {
    oid: Oid,
    base: Oid,
    form: Form,
}

/// What a type is to the core. A domain has the form of its base type.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    Numeric,
    /// `text`, `varchar` and `char(n)`.
    Text,
    Name,
    /// A literal that was given no type, which is read as text.
    Unknown,
    Bytes,
    Uuid,
    Date,
    Timestamp,
    Instant,
    /// Any other type. Arrays are among them, so that they keep their dimensions and their order.
    Foreign(&'static PgType),
}

impl Codec {
    /// The codec for a type.
    pub fn of(oid: Oid) -> Result<Self> {
        // SAFETY: it raises an error for a type that does not exist.
        let base = unsafe { pg_sys::getBaseType(oid) };
        let form = match base {
            pg_sys::BOOLOID => Form::Bool,
            pg_sys::INT2OID => Form::Int2,
            pg_sys::INT4OID => Form::Int4,
            pg_sys::INT8OID => Form::Int8,
            pg_sys::FLOAT4OID => Form::Float4,
            pg_sys::FLOAT8OID => Form::Float8,
            pg_sys::NUMERICOID => Form::Numeric,
            pg_sys::TEXTOID | pg_sys::VARCHAROID | pg_sys::BPCHAROID => Form::Text,
            pg_sys::NAMEOID => Form::Name,
            pg_sys::UNKNOWNOID | pg_sys::CSTRINGOID => Form::Unknown,
            pg_sys::BYTEAOID => Form::Bytes,
            pg_sys::UUIDOID => Form::Uuid,
            pg_sys::DATEOID => Form::Date,
            pg_sys::TIMESTAMPOID => Form::Timestamp,
            pg_sys::TIMESTAMPTZOID => Form::Instant,
            _ => Form::Foreign(PgType::of(base)?),
        };
        Ok(Self { oid, base, form })
    }

    /// The codecs for a descriptor's columns.
    ///
    /// # Safety
    /// `shape` is valid.
    pub(super) unsafe fn of_columns(shape: pg_sys::TupleDesc) -> Result<Vec<Self>> {
        // SAFETY: the caller's promise; this view of the descriptor releases nothing.
        let columns = unsafe { pgrx::PgTupleDesc::from_pg_unchecked(shape) };
        (columns.iter().map(|column| Self::of(column.atttypid))).collect()
    }

    /// The type, or the base type of a domain.
    pub fn base_type(&self) -> Oid {
        self.base
    }

    /// What the type is to the core.
    #[inline]
    pub fn form(&self) -> Form {
        self.form
    }

    /// Whether the type has an order, as `json` and `point` have not.
    pub fn is_ordered(&self) -> bool {
        match self.form {
            Form::Foreign(kind) => kind.is_ordered(),
            _ => true,
        }
    }

    /// The type's name as an error message shows it.
    pub fn type_name(&self) -> Result<String> {
        // SAFETY: it returns a palloc'd C string.
        unsafe { text::take_c_string(pg_sys::format_type_be(self.oid)) }
    }
}

/// A datum or NULL, with the codec of its type.
#[derive(Clone, Copy)]
pub struct Datum<'a> {
    codec: &'a Codec,
    raw: Option<pg_sys::Datum>,
}

impl<'a> Datum<'a> {
    pub const NULL: Self = Self {
        codec: &Codec {
            oid: pg_sys::UNKNOWNOID,
            base: pg_sys::UNKNOWNOID,
            form: Form::Unknown,
        },
        raw: None,
    };

    /// # Safety
    /// `raw` is of the codec's type, and lasts for `'a`.
    #[inline]
    pub(super) unsafe fn new(codec: &'a Codec, raw: Option<pg_sys::Datum>) -> Self {
        Self { codec, raw }
    }

    /// The columns of a row, or NULLs for a null pointer.
    ///
    /// # Safety
    /// The row has this shape and lasts for `'a`, and there is a codec for each column.
    pub(super) unsafe fn of_tuple(
        tuple: pg_sys::HeapTuple,
        shape: pg_sys::TupleDesc,
        codecs: &'a [Codec],
    ) -> Vec<Self> {
        let column = |(codec, number)| {
            let mut is_null = true;
            // SAFETY: the caller's promise.
            let raw = (!tuple.is_null())
                .then(|| unsafe { pg_sys::SPI_getbinval(tuple, shape, number, &raw mut is_null) });
            Self {
                codec,
                raw: raw.filter(|_| !is_null),
            }
        };
        codecs.iter().zip(1..).map(column).collect()
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.raw.is_none()
    }

    /// Reads it into `target`, without allocating where it can.
    #[inline]
    pub fn read(self, target: &mut Value) -> Result<()> {
        // SAFETY: the promise made to `new`.
        unsafe { self.codec.read(self.raw, target) }
    }

    /// It where it is.
    #[inline(always)]
    pub fn stored(self) -> Stored<'a> {
        // SAFETY: the promise made to `new`.
        unsafe { self.codec.stored(self.raw) }
    }

    #[inline]
    pub fn value(self) -> Result<Value> {
        let mut value = Value::Null;
        self.read(&mut value).map(|()| value)
    }

    /// The datum, unless it is NULL or of another type. All that follow are alike.
    #[inline]
    fn of_type(self, oid: Oid) -> Option<pg_sys::Datum> {
        self.raw.filter(|_| self.codec.base == oid)
    }

    #[inline]
    pub fn bool(self) -> Option<bool> {
        Some(self.of_type(pg_sys::BOOLOID)?.value() != 0)
    }

    #[inline]
    pub fn int4(self) -> Option<i32> {
        Some(self.of_type(pg_sys::INT4OID)?.value() as i32)
    }

    #[inline]
    pub fn int8(self) -> Option<i64> {
        self.wide(pg_sys::INT8OID)
    }

    #[inline]
    pub fn float8(self) -> Option<f64> {
        Some(f64::from_bits(self.wide(pg_sys::FLOAT8OID)? as u64))
    }

    /// A `timestamptz` in microseconds from 1970, or the greatest number if that does not fit.
    #[inline]
    pub fn instant(self) -> Option<i64> {
        Some(
            self.wide(pg_sys::TIMESTAMPTZOID)?
                .saturating_add(EPOCH_MICROS),
        )
    }

    /// A `timestamptz` or `timestamp` in microseconds from 1970, if it is finite and that fits.
    #[inline]
    pub fn finite_time(self) -> Option<i64> {
        let micros = (self.wide(pg_sys::TIMESTAMPTZOID)).or(self.wide(pg_sys::TIMESTAMPOID))?;
        (micros.checked_add(EPOCH_MICROS)).filter(|_| micros != i64::MIN)
    }

    #[inline]
    fn wide(self, oid: Oid) -> Option<i64> {
        // SAFETY: the callers name types of eight bytes.
        Some(unsafe { read::wide(self.of_type(oid)?) })
    }

    pub fn regclass(self) -> Option<Oid> {
        Some(Oid::from(self.of_type(pg_sys::REGCLASSOID)?.value() as u32))
    }

    pub fn interval(self) -> Option<Result<Duration>> {
        let interval = self.of_type(pg_sys::INTERVALOID)?.cast_mut_ptr();
        // SAFETY: the promise made to `new`.
        let pg_sys::Interval { month, day, time } = unsafe { std::ptr::read_unaligned(interval) };
        Some(Duration::from_interval(month, day, time))
    }

    pub(super) fn with_bytes<R>(self, read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        // SAFETY: a `bytea` is a varlena.
        Some(unsafe { text::with_contents(self.of_type(pg_sys::BYTEAOID)?, read) })
    }

    /// What an `internal` points to.
    #[inline]
    pub(super) fn pointer<T>(self) -> Option<NonNull<T>> {
        NonNull::new(self.of_type(pg_sys::INTERNALOID)?.cast_mut_ptr())
    }
}

/// Calls one of PostgreSQL's own strict functions, which must not return NULL.
///
/// # Safety
/// The argument has the type that the function takes.
unsafe fn builtin(
    function: unsafe fn(FunctionCallInfo) -> pg_sys::Datum,
    argument: pg_sys::Datum,
) -> pg_sys::Datum {
    // SAFETY: the caller's promise.
    let result = unsafe { pgrx::direct_function_call_as_datum(function, &[Some(argument)]) };
    result.expect("the function does not return NULL")
}
