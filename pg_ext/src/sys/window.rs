//! A window function's view of its partition, through `windowapi.h`, which pgrx does not bind.

use std::ffi::{c_int, c_void};

use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, NodeTag};
use windrow_core::{Error, ErrorKind, Result};

use super::call::Call;
use super::datum::Datum;

const WINDOW_SEEK_HEAD: c_int = 1;

unsafe extern "C-unwind" {
    fn WinGetCurrentPosition(window: *mut c_void) -> i64;
    fn WinSetMarkPosition(window: *mut c_void, position: i64);
    fn WinRowsArePeers(window: *mut c_void, a: i64, b: i64) -> bool;
    fn WinGetFuncArgInPartition(
        window: *mut c_void,
        argument: c_int,
        position: c_int,
        seek_from: c_int,
        set_mark: bool,
        is_null: *mut bool,
        is_outside: *mut bool,
    ) -> pg_sys::Datum;
}

/// The partition of a running window function.
pub struct Partition<'a> {
    call: &'a Call,
    window: *mut c_void,
}

/// One row of a [`Partition`].
pub struct Row<'a> {
    partition: &'a Partition<'a>,
    position: c_int,
}

impl<'a> Partition<'a> {
    /// The partition of a function declared `WINDOW`, with at least one argument.
    pub fn of(call: &'a Call) -> Result<Self> {
        call.lend_once();
        // SAFETY: the object is opaque.
        let window = unsafe { call.circumstance(NodeTag::T_WindowObjectData) };
        let outside = || Error::new(ErrorKind::Windowing, "it needs an OVER clause");
        window
            .map(|window| Self { call, window })
            .ok_or_else(outside)
    }

    /// The place of the current row, which is 0 at the start of each partition.
    #[inline]
    pub fn position(&self) -> i64 {
        // SAFETY: it only reads a field of the window object.
        unsafe { WinGetCurrentPosition(self.window) }
    }

    /// Visits the current row and the rows after it that tie with it in the `ORDER BY`, and gives
    /// the position after the last. Earlier rows are let go.
    pub fn read_ties(self, mut visit: impl FnMut(Row<'_>) -> Result<()>) -> Result<i64> {
        let (window, mut position) = (self.window, self.position());
        // SAFETY: the mark only moves forward, as the current row does.
        unsafe { pg_guard_ffi_boundary(|| WinSetMarkPosition(window, position)) };
        loop {
            visit(self.row(position)?)?;
            position += 1;
            // SAFETY: both rows are at or after the mark, and are compared only if they exist.
            let ties = || unsafe {
                pg_guard_ffi_boundary(|| WinRowsArePeers(window, position - 1, position))
            };
            if self.row(position)?.fetch(0).is_none() || !ties() {
                return Ok(position);
            }
        }
    }

    fn row(&self, position: i64) -> Result<Row<'_>> {
        let too_many = |_| Error::new(ErrorKind::Limit, "a partition has 2^31 rows or more");
        Ok(Row {
            partition: self,
            position: position.try_into().map_err(too_many)?,
        })
    }
}

impl Row<'_> {
    /// An argument on this row, which lasts until another is asked for.
    #[inline]
    pub fn argument(&mut self, index: usize) -> Datum<'_> {
        self.fetch(index).unwrap_or(Datum::NULL)
    }

    /// `None` if the row lies beyond the partition.
    #[inline]
    fn fetch(&mut self, index: usize) -> Option<Datum<'_>> {
        let codec = &self.partition.call.codecs()[index];
        let (mut is_null, mut is_outside) = (false, false);
        // SAFETY: the argument exists, and the row is not before the mark.
        let datum = unsafe {
            pg_guard_ffi_boundary(|| {
                WinGetFuncArgInPartition(
                    self.partition.window,
                    index as c_int,
                    self.position,
                    WINDOW_SEEK_HEAD,
                    false,
                    &raw mut is_null,
                    &raw mut is_outside,
                )
            })
        };
        // SAFETY: the codec is for this argument, and only one row at a time is lent.
        (!is_outside).then(|| unsafe { Datum::new(codec, (!is_null).then_some(datum)) })
    }
}
