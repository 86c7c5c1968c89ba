//! The types that only PostgreSQL knows. The core holds their bytes, and asks here for the rest.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::ffi::c_char;
use std::{ptr, slice};

use pgrx::pg_sys::{self, Datum, Oid};
use windrow_core::base::memory;
use windrow_core::{Foreign, ForeignType, Result, Value, codec};

use super::{Codec, builtin};
use crate::sys::memory::with_scratch;
use crate::sys::{error, text};

/// How the values of a type are laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(in crate::sys) struct Storage {
    /// The size in bytes, or -1 for a varlena.
    pub length: i16,
    pub by_value: bool,
    pub alignment: c_char,
}

impl Storage {
    pub fn of(oid: Oid) -> Self {
        let mut storage = Self::default();
        let Self {
            length,
            by_value,
            alignment,
        } = &mut storage;
        // SAFETY: it fills the three fields, or raises an error.
        unsafe { pg_sys::get_typlenbyvalalign(oid, length, by_value, alignment) };
        storage
    }
}

/// A type that is no domain, and that the core has no value for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PgType {
    oid: Oid,
    name: String,
    element: Oid,
    storage: Storage,
}

thread_local! {
    /// Values refer to their type for as long as they like, so each is kept for the connection.
    static TYPES: RefCell<HashMap<Oid, &'static PgType>> = RefCell::default();
}

impl PgType {
    /// Describes a type as it is now.
    pub fn of(oid: Oid) -> Result<&'static Self> {
        // SAFETY: catalog look-ups, which raise an error for a type that does not exist.
        let current = unsafe {
            Self {
                oid,
                name: text::take_c_string(pg_sys::format_type_be_qualified(oid))?,
                element: pg_sys::get_element_type(oid),
                storage: Storage::of(oid),
            }
        };
        Ok(TYPES.with_borrow_mut(|types| {
            let known = types.get(&oid).copied().filter(|known| **known == current);
            let kind = known.unwrap_or_else(|| Box::leak(Box::new(current)));
            types.insert(oid, kind);
            kind
        }))
    }

    /// The type that has this [`ForeignType::name`].
    pub fn named(name: &str) -> Result<&'static Self> {
        let name = text::to_c_string(name)?;
        // SAFETY: `regtypein` takes a C string and returns an OID.
        let oid = unsafe { pg_sys::getBaseType(oid_of(builtin(pg_sys::regtypein, name.into()))) };
        Self::of(oid)
    }

    /// Whether `other` is this very type.
    pub fn is(&self, other: &dyn ForeignType) -> bool {
        ptr::addr_eq(self, other)
    }

    /// The type of an array's elements, or [`Oid::INVALID`].
    pub fn element(&self) -> Oid {
        self.element
    }

    /// Whether the type has a default b-tree operator class.
    pub fn is_ordered(&self) -> bool {
        self.comparison().is_some()
    }

    /// The type's default operator for equality, if it has one.
    pub fn equality(&self) -> Option<Oid> {
        // SAFETY: entries of the type cache are never freed.
        let entry =
            unsafe { &*pg_sys::lookup_type_cache(self.oid, pg_sys::TYPECACHE_EQ_OPR as i32) };
        Some(entry.eq_opr).filter(|operator| *operator != Oid::INVALID)
    }

    /// Whether its b-tree operator class promises that equal values are the same bytes.
    pub fn has_one_spelling(&self) -> bool {
        const EQUAL_IMAGE: i16 = 4;
        // SAFETY: as above, and the look-up takes any OIDs.
        unsafe {
            let entry =
                &*pg_sys::lookup_type_cache(self.oid, pg_sys::TYPECACHE_BTREE_OPFAMILY as i32);
            let (family, input) = (entry.btree_opf, entry.btree_opintype);
            pg_sys::get_opfamily_proc(family, input, input, EQUAL_IMAGE) != Oid::INVALID
        }
    }

    fn comparison(&self) -> Option<*mut pg_sys::FmgrInfo> {
        // SAFETY: entries of the type cache are never freed.
        unsafe {
            let entry =
                pg_sys::lookup_type_cache(self.oid, pg_sys::TYPECACHE_CMP_PROC_FINFO as i32);
            ((*entry).cmp_proc != Oid::INVALID).then_some(&raw mut (*entry).cmp_proc_finfo)
        }
    }

    /// Copies a datum, detoasted, into a value.
    ///
    /// # Safety
    /// `datum` is of this type.
    pub(super) unsafe fn value(&'static self, datum: Datum) -> Value {
        // SAFETY: the caller's promise, and the storage says how long the datum is.
        let bytes = unsafe {
            match self.storage.length {
                _ if self.storage.by_value => datum.value().to_ne_bytes().into(),
                -1 => {
                    let plain = pg_sys::pg_detoast_datum(datum.cast_mut_ptr());
                    memory::admit(pgrx::varsize(plain));
                    let bytes = slice::from_raw_parts(plain.cast(), pgrx::varsize(plain)).into();
                    if plain != datum.cast_mut_ptr() {
                        pg_sys::pfree(plain.cast());
                    }
                    bytes
                }
                length => {
                    let length = usize::try_from(length).expect("C strings are read as text");
                    slice::from_raw_parts(datum.cast_mut_ptr(), length).into()
                }
            }
        };
        Value::Foreign(Box::new(Foreign { kind: self, bytes }))
    }

    /// The bytes of a value of this type as a datum in the current memory context.
    pub(super) fn copy(&self, bytes: &[u8]) -> Datum {
        if self.storage.by_value {
            return usize::from_ne_bytes(bytes.try_into().expect("the bytes of a datum")).into();
        }
        // SAFETY: the allocation has room for the bytes.
        unsafe {
            let copy = pg_sys::palloc(bytes.len()).cast::<u8>();
            copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            copy.into()
        }
    }

    /// Lends a datum, which unlike the bytes is aligned.
    fn with_datum<R>(&self, bytes: &[u8], read: impl FnOnce(Datum) -> R) -> R {
        let datum = self.copy(bytes);
        let result = read(datum);
        if !self.storage.by_value {
            // SAFETY: `copy` palloc'd it, and the loan is over.
            unsafe { pg_sys::pfree(datum.cast_mut_ptr()) };
        }
        result
    }
}

fn oid_of(datum: Datum) -> Oid {
    Oid::from(datum.value() as u32)
}

impl ForeignType for PgType {
    fn name(&self) -> &str {
        &self.name
    }

    fn compare(&self, a: &[u8], b: &[u8]) -> Option<Ordering> {
        let function = self.comparison()?;
        // SAFETY: the core compares only values of one type. Text inside them orders by code
        // point, as all text does.
        let compare = |a, b| unsafe {
            pg_sys::FunctionCall2Coll(function, pg_sys::C_COLLATION_OID, a, b).value() as i32
        };
        let sign = error::keeping_reports(|| {
            self.with_datum(a, |a| self.with_datum(b, |b| compare(a, b)))
        });
        Some(sign.cmp(&0))
    }

    fn text(&self, bytes: &[u8]) -> String {
        let _styles = PortableStyles::set();
        let (mut output, mut is_varlena) = (Oid::INVALID, false);
        // SAFETY: this is how PostgreSQL calls a type's output function. The text is a copy.
        let text = unsafe {
            with_scratch(|| {
                pg_sys::getTypeOutputInfo(self.oid, &raw mut output, &raw mut is_varlena);
                text::take_c_string(pg_sys::OidOutputFunctionCall(output, self.copy(bytes)))
            })
        };
        text.expect("PostgreSQL converts its text to UTF-8 or raises an error")
    }

    fn elements(&self, bytes: &[u8]) -> Result<Option<Vec<Value>>> {
        if self.element == Oid::INVALID {
            return Ok(None);
        }
        let codec = Codec::of(self.element)?;
        // SAFETY: `value` detoasted the array.
        self.with_datum(bytes, |array| unsafe { codec.elements(array) }.map(Some))
    }
}

/// The [`ForeignReader`](windrow_core::codec::ForeignReader) of this engine.
pub fn read(type_name: &str, text: &str) -> Result<Value> {
    // SAFETY: the datum comes from the type's own input function, and the value is a copy of it.
    unsafe {
        with_scratch(|| {
            let codec = Codec::of(PgType::named(type_name)?.oid)?;
            codec.value(Some(codec.parse(text)?))
        })
    }
}

/// Reads a value that [`Writer::verbatim`](windrow_core::codec::Writer::verbatim) wrote. Bytes that
/// a user could have made must never come here.
pub(in crate::sys) fn read_verbatim(type_name: &str, hexadecimal: &str) -> Result<Value> {
    let byte = |at| u8::from_str_radix(hexadecimal.get(at..at + 2)?, 16).ok();
    let bytes = (0..hexadecimal.len())
        .step_by(2)
        .map(byte)
        .collect::<Option<_>>();
    Ok(Value::Foreign(Box::new(Foreign {
        kind: PgType::named(type_name)?,
        bytes: bytes.ok_or_else(|| codec::damaged("not hexadecimal"))?,
    })))
}

/// While it lives, values print in forms that read back the same under any settings.
struct PortableStyles([i32; 3]);

impl PortableStyles {
    fn set() -> Self {
        let iso_dates = pg_sys::USE_ISO_DATES as i32;
        Self(Self::swap([iso_dates, pg_sys::INTSTYLE_POSTGRES as i32, 1]))
    }

    fn swap([dates, intervals, digits]: [i32; 3]) -> [i32; 3] {
        // SAFETY: a backend has one thread, and these settings are plain integers.
        unsafe {
            [
                (&raw mut pg_sys::DateStyle).replace(dates),
                (&raw mut pg_sys::IntervalStyle).replace(intervals),
                (&raw mut pg_sys::extra_float_digits).replace(digits),
            ]
        }
    }
}

impl Drop for PortableStyles {
    fn drop(&mut self) {
        Self::swap(self.0);
    }
}
