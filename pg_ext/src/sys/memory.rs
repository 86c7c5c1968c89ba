//! Rust values that live as long as a PostgreSQL memory context.

use std::ffi::{CStr, c_void};

use pgrx::pg_sys::{self, MemoryContext, MemoryContextCallback};

/// Moves `value` into `context`, which drops it when it is reset or deleted, also after an error.
///
/// # Safety
/// `context` is a live memory context.
pub unsafe fn own<T>(context: MemoryContext, value: T) -> *mut T {
    // SAFETY: the caller's promise; the value is in the context and has no callback yet.
    unsafe {
        let value = place(context, value);
        if size_of::<T>() > 0 && std::mem::needs_drop::<T>() {
            drop_with(context, value);
        }
        value
    }
}

/// Moves `value` into `context`. It is never dropped, unless [`drop_with`] follows.
///
/// # Safety
/// `context` is a live memory context.
pub unsafe fn place<T>(context: MemoryContext, value: T) -> *mut T {
    const { assert!(align_of::<T>() <= pg_sys::MAXIMUM_ALIGNOF as usize) };
    // SAFETY: the allocation has the size of `T` and, by the assertion, its alignment.
    unsafe {
        let place = pg_sys::MemoryContextAlloc(context, size_of::<T>()).cast::<T>();
        place.write(value);
        place
    }
}

/// Has `context` drop `value` before it frees it.
///
/// # Safety
/// [`place`] put `value` into `context`, and nothing else drops it.
pub unsafe fn drop_with<T>(context: MemoryContext, value: *mut T) {
    unsafe extern "C-unwind" fn drop_value<T>(value: *mut c_void) {
        // SAFETY: a context runs each callback once, before it frees anything.
        unsafe { pg_sys::panic::pgrx_extern_c_guard(|| value.cast::<T>().drop_in_place()) }
    }
    let callback = MemoryContextCallback {
        func: Some(drop_value::<T>),
        arg: value.cast(),
        next: std::ptr::null_mut(),
    };
    // SAFETY: the callback lives in the context that it is registered with.
    unsafe { pg_sys::MemoryContextRegisterResetCallback(context, place(context, callback)) }
}

/// A context that goes with its parent, unless it is deleted before.
///
/// # Safety
/// `parent` is a live memory context.
pub unsafe fn new_context(parent: MemoryContext, name: &'static CStr) -> MemoryContext {
    // SAFETY: the caller's promise, and the name outlives the context.
    unsafe {
        pg_sys::AllocSetContextCreateInternal(
            parent,
            name.as_ptr(),
            pg_sys::ALLOCSET_DEFAULT_MINSIZE as usize,
            pg_sys::ALLOCSET_DEFAULT_INITSIZE as usize,
            pg_sys::ALLOCSET_DEFAULT_MAXSIZE as usize,
        )
    }
}

/// Runs `body` with `context` as the current one. After an `ERROR`, PostgreSQL sets that anew.
///
/// # Safety
/// `context` is a live memory context.
#[inline]
pub unsafe fn within<R>(context: MemoryContext, body: impl FnOnce() -> R) -> R {
    // SAFETY: the caller's promise.
    unsafe {
        let outer = (&raw mut pg_sys::CurrentMemoryContext).replace(context);
        let result = body();
        pg_sys::CurrentMemoryContext = outer;
        result
    }
}

/// Whether a reset would free anything.
///
/// # Safety
/// `context` is a live memory context.
#[inline(always)]
pub unsafe fn is_used(context: MemoryContext) -> bool {
    // SAFETY: the caller's promise. Making a child leaves the parent's flag as it is.
    unsafe { !(*context).isReset || !(*context).firstchild.is_null() }
}

/// Runs `body` in a context of its own, and then frees all that it allocated there.
///
/// # Safety
/// The result does not point into that context.
pub unsafe fn with_scratch<R>(body: impl FnOnce() -> R) -> R {
    // SAFETY: the caller's promise. After an `ERROR` the context goes with its parent.
    unsafe {
        let scratch = new_context(pg_sys::CurrentMemoryContext, c"Windrow scratch");
        let result = within(scratch, body);
        pg_sys::MemoryContextDelete(scratch);
        result
    }
}

/// A memory context for the garbage of one row at a time.
pub struct Scratch(pgrx::PgMemoryContexts);

impl Scratch {
    pub fn new(name: &str) -> Self {
        Self(pgrx::PgMemoryContexts::new(name))
    }

    /// Runs `body` in the context, and empties that.
    ///
    /// # Safety
    /// Nothing that `body` leaves in the current context is used afterwards.
    #[inline]
    pub unsafe fn with<R>(&self, body: impl FnOnce() -> R) -> R {
        let scratch = self.0.value();
        // SAFETY: the context is live, and the caller's promise.
        unsafe {
            let result = within(scratch, body);
            if is_used(scratch) {
                pg_sys::MemoryContextReset(scratch);
            }
            result
        }
    }
}
