//! Turns a lack of memory into an error, where Rust would abort the process.
//!
//! Trees and clones have no way to fail. So code that takes memory without bound first *claims* it,
//! and after each mebibyte of claims the allocator is asked whether it could give that much and a
//! margin more. If not, the thread unwinds with an [`Error`] as its payload, which the wrappers'
//! guards report. That way the error is never mistaken for a bad row or for damaged bytes.

use std::cell::Cell;

use crate::{Error, ErrorKind};

const STEP: usize = 1 << 20;
/// For all that is allocated without a claim. Freeing a smaller block would also have glibc raise
/// its threshold for `mmap`, and so keep more memory from then on.
const MARGIN: usize = 32 << 20;
/// How many copies of a value there may be between the engine's row and its result.
const COPIES: usize = 4;

thread_local! {
    static UNCHECKED: Cell<usize> = const { Cell::new(0) };
}

/// Says that about so many bytes are to be allocated, and unwinds if they cannot be.
#[inline]
pub fn claim(bytes: usize) {
    match UNCHECKED.get().saturating_add(bytes) {
        unchecked @ ..STEP => UNCHECKED.set(unchecked),
        _ => check(bytes),
    }
}

/// Claims room for the copies of a value of this length, if it is a large one.
#[inline]
pub fn admit(length: usize) {
    if length >= STEP {
        check(length.saturating_mul(COPIES));
    }
}

/// [`Vec::push`], with a claim when the list must grow.
#[inline]
pub(crate) fn push<T>(list: &mut Vec<T>, item: T) {
    if list.len() == list.capacity() {
        claim(2 * size_of_val(&list[..]));
    }
    list.push(item);
}

#[cold]
fn check(bytes: usize) {
    UNCHECKED.set(0);
    let (mut probe, wanted) = (Vec::<u8>::new(), bytes.saturating_add(MARGIN));
    if probe.try_reserve_exact(wanted).is_ok() {
        // The compiler may remove an allocation that nothing looks at.
        std::hint::black_box(&mut probe);
        return;
    }
    let message = format!("out of memory: a further {} MiB is needed", wanted >> 20);
    let error = Error::new(ErrorKind::OutOfMemory, message).with_hint(
        "Quantiles, unique, union and group_by hold each distinct value, and a view each \
         partition. Use smaller groups or windows, or round the values so that fewer are distinct.",
    );
    std::panic::resume_unwind(Box::new(error));
}
