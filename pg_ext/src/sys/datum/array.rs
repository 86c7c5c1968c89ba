//! Arrays, made and taken apart by the codec of their elements.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum};
use windrow_core::base::memory;
use windrow_core::{Result, Value};

use super::Codec;
use super::foreign::Storage;

/// A value in a list that doubles, with a small block of its own.
const BYTES_OF_AN_ELEMENT: usize = 2 * size_of::<Value>() + 32;

impl Codec {
    /// A one-dimensional array of this codec's type.
    pub(super) fn array(&self, elements: &[Value]) -> Result<Datum> {
        let (mut datums, mut nulls) = (Vec::new(), Vec::new());
        for element in elements {
            let datum = self.datum(element)?;
            datums.push(datum.unwrap_or(Datum::null()));
            nulls.push(datum.is_none());
        }
        let storage = Storage::of(self.oid);
        let (mut length, mut lower_bound) = (i32::try_from(elements.len()).unwrap_or(i32::MAX), 1);
        // SAFETY: both lists have `length` items or more, and the datums are of the element type.
        let array = unsafe {
            pg_sys::construct_md_array(
                datums.as_mut_ptr(),
                nulls.as_mut_ptr(),
                1,
                &raw mut length,
                &raw mut lower_bound,
                self.oid,
                storage.length.into(),
                storage.by_value,
                storage.alignment,
            )
        };
        Ok(array.into())
    }

    /// The elements of an array of any dimensions.
    ///
    /// # Safety
    /// `array` is a detoasted array of this codec's type.
    pub(super) unsafe fn elements(&self, array: Datum) -> Result<Vec<Value>> {
        let storage = Storage::of(self.oid);
        let (mut datums, mut nulls, mut length) = (null_mut(), null_mut(), 0);
        // SAFETY: the caller's promise; PostgreSQL pallocs both lists with `length` items.
        unsafe {
            pg_sys::deconstruct_array(
                array.cast_mut_ptr(),
                self.oid,
                storage.length.into(),
                storage.by_value,
                storage.alignment,
                &raw mut datums,
                &raw mut nulls,
                &raw mut length,
            );
            memory::claim(length as usize * BYTES_OF_AN_ELEMENT);
            let element = |index| self.value((!*nulls.add(index)).then(|| *datums.add(index)));
            let elements = (0..length as usize).map(element).collect();
            pg_sys::pfree(datums.cast());
            pg_sys::pfree(nulls.cast());
            elements
        }
    }
}
