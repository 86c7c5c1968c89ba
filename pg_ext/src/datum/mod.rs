//! Datums to values and back, by a codec that is chosen once for each type.

mod array;
mod read;
mod write;

use pgrx::pg_sys::{self, Oid};
use windrow_core::Result;
use windrow_core::time::DAY as MICROS_PER_DAY;

use crate::foreign::PgType;

/// From 1970-01-01, where the core counts from, to 2000-01-01, where PostgreSQL does.
const EPOCH_DAYS: i32 = 10_957;
pub const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * MICROS_PER_DAY;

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
    pub unsafe fn of_columns(shape: pg_sys::TupleDesc) -> Result<Vec<Self>> {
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
        unsafe { crate::text::take_c_string(pg_sys::format_type_be(self.oid)) }
    }
}
