//! One call of an SQL function: its arguments and its result.

use std::any::Any;
use std::ffi::{c_int, c_void};
use std::rc::Rc;
use std::slice;

use rusqlite::ffi;
use rusqlite::types::ValueRef;
use windrow_core::host::{Stored, StoredRow};
use windrow_core::{Error, Result, Value};

use super::Connection;
use super::value::{borrow, set_result};
use crate::{error, value};

/// One call of an SQL function.
pub struct Call<'a> {
    context: *mut ffi::sqlite3_context,
    arguments: &'a [*mut ffi::sqlite3_value],
}

impl StoredRow for Call<'_> {
    #[inline(always)]
    fn get(&self, column: usize) -> Stored<'_> {
        value::in_place(self.raw(column))
    }
}

impl Call<'_> {
    /// # Safety
    /// These are the arguments of a running callback, which the call does not outlive.
    #[inline]
    pub(super) unsafe fn new(
        context: *mut ffi::sqlite3_context,
        count: c_int,
        arguments: *mut *mut ffi::sqlite3_value,
    ) -> Self {
        let arguments = match count {
            0 => &[],
            // SAFETY: the caller's promise.
            _ => unsafe { slice::from_raw_parts(arguments, count as usize) },
        };
        Self { context, arguments }
    }

    /// How many arguments were passed.
    #[inline]
    pub fn count(&self) -> usize {
        self.arguments.len()
    }

    /// An argument, uncopied. One that was not passed is NULL.
    #[inline(always)]
    pub fn raw(&self, index: usize) -> ValueRef<'_> {
        match self.arguments.get(index) {
            // SAFETY: an argument lasts as long as the call.
            Some(argument) => unsafe { borrow(*argument) },
            None => ValueRef::Null,
        }
    }

    /// The argument, if there is just one and it is a number. Otherwise NULL.
    #[inline]
    pub fn only_number(&self) -> ValueRef<'_> {
        let [only] = *self.arguments else {
            return ValueRef::Null;
        };
        // SAFETY: an argument lasts as long as the call.
        unsafe {
            match ffi::sqlite3_value_type(only) {
                ffi::SQLITE_FLOAT => ValueRef::Real(ffi::sqlite3_value_double(only)),
                ffi::SQLITE_INTEGER => ValueRef::Integer(ffi::sqlite3_value_int64(only)),
                _ => ValueRef::Null,
            }
        }
    }

    /// An argument as it is stored. One that was not passed is NULL.
    #[inline]
    pub fn value(&self, index: usize) -> Result<Value> {
        value::owned(self.raw(index))
    }

    /// Reads an argument into `target`, without allocating where it can.
    #[inline]
    pub fn read(&self, index: usize, target: &mut Value) -> Result<()> {
        value::read(self.raw(index), target)
    }

    /// What `make` gave on an earlier call of a scalar function, for as long as argument `index`
    /// is a constant.
    pub fn cached<T: Any>(&self, index: usize, make: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        assert!(index < self.count());
        // SAFETY: only this method sets auxiliary data, and SQLite drops each box once.
        unsafe {
            let kept = ffi::sqlite3_get_auxdata(self.context, index as c_int).cast::<Rc<dyn Any>>();
            if let Some(Ok(kept)) = kept.as_ref().map(|kept| Rc::clone(kept).downcast()) {
                return Ok(kept);
            }
            let made = Rc::new(make()?);
            let kept = Box::into_raw(Box::new(Rc::clone(&made) as Rc<dyn Any>)).cast();
            let drop = Some(drop_box::<Rc<dyn Any>> as _);
            ffi::sqlite3_set_auxdata(self.context, index as c_int, kept, drop);
            Ok(made)
        }
    }

    /// Lends the connection that made the call.
    pub fn with_connection<R>(&self, body: impl FnOnce(&Connection) -> Result<R>) -> Result<R> {
        // SAFETY: the connection outlives the call, and is lent only during it.
        let db = unsafe { Connection::from_handle(ffi::sqlite3_context_db_handle(self.context)) };
        body(&db?)
    }

    /// Makes a copy of a value the result.
    #[inline]
    pub fn set_result(&self, value: &Value) {
        match *value {
            Value::Float(x) => self.set_float(x),
            Value::Int(n) => self.set_integer(n),
            // SAFETY: the call is running.
            _ => unsafe { set_result(self.context, value) },
        }
    }

    /// SQLite makes NULL of NaN.
    #[inline(always)]
    pub fn set_float(&self, x: f64) {
        // SAFETY: the call is running.
        unsafe { ffi::sqlite3_result_double(self.context, x) }
    }

    #[inline(always)]
    pub fn set_integer(&self, n: i64) {
        // SAFETY: the call is running.
        unsafe { ffi::sqlite3_result_int64(self.context, n) }
    }

    #[cold]
    pub(super) fn set_error(&self, error: &Error) {
        // SAFETY: the call is running, and SQLite copies the message.
        unsafe {
            ffi::sqlite3_result_error(self.context, error::message(error).as_ptr(), -1);
            ffi::sqlite3_result_error_code(self.context, error::code(error));
        }
    }
}

/// The destructor that SQLite calls for a `Box<T>` that it was given.
pub(super) unsafe extern "C" fn drop_box<T>(boxed: *mut c_void) {
    // SAFETY: each user passes a pointer from `Box::<T>::into_raw`, which SQLite gives back once.
    drop(unsafe { Box::from_raw(boxed.cast::<T>()) });
}
