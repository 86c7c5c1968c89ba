//! What the `internal` state of an aggregate points to.
//!
//! A group's tally lies right in PostgreSQL's memory, behind a header that says which it is. That of
//! a sum then takes 64 bytes, which keeps a hash table of many groups near the size of the built-in's.

use pgrx::pg_sys::{self, Datum, MemoryContext};
use windrow_core::aggregate::{Accumulator, Frame, Function, Partial, Settings, Tally, Visitor};
use windrow_core::{Error, ErrorKind, Result};

use crate::call::Call;
use crate::memory;

#[derive(Clone, Copy)]
enum Header {
    Tally {
        code: u8,
        /// Whether the context will drop it. That is only arranged once it owns heap memory.
        is_watched: bool,
    },
    Frame,
}

#[repr(C)]
struct Headed<T> {
    header: Header,
    body: T,
}

/// The state of one group, or of one moving frame. It lasts until its memory context is reset,
/// which is never during a call.
#[derive(Clone, Copy)]
pub struct Group(*mut Header);

/// The memory context that holds the states of the running aggregate.
pub fn aggregate_context(call: &Call) -> Result<MemoryContext> {
    let mut context = std::ptr::null_mut();
    // SAFETY: it takes any call.
    match unsafe { pg_sys::AggCheckCallContext(call.fcinfo(), &raw mut context) } {
        0 => Err(Error::new(
            ErrorKind::Unsupported,
            "called outside an aggregate",
        )),
        _ => Ok(context),
    }
}

impl Group {
    /// The state that is an argument, or `None` before the first row.
    ///
    /// # Safety
    /// The argument is the `internal` state of one of Windrow's aggregates.
    #[inline]
    pub unsafe fn argument(call: &Call, index: usize) -> Option<Self> {
        call.datum(index).map(|datum| Self(datum.cast_mut_ptr()))
    }

    #[inline]
    pub fn datum(self) -> Datum {
        self.0.into()
    }

    /// A group of no rows.
    ///
    /// # Safety
    /// `context` is a live memory context.
    pub unsafe fn of_tally<A: Accumulator>(context: MemoryContext, settings: Settings) -> Self {
        let body = Tally::<A>::new(settings);
        // An error may leave the first change half done, with a set that is already large.
        let (code, is_watched) = (A::FUNCTION.code, body.owns_memory());
        let header = Header::Tally { code, is_watched };
        // SAFETY: the caller's promise.
        let group = Self(unsafe { memory::place(context, Headed { header, body }) }.cast());
        if is_watched {
            group.watch::<A>();
        }
        group
    }

    /// # Safety
    /// `context` is a live memory context.
    pub unsafe fn of_frame(context: MemoryContext, body: Box<dyn Frame>) -> Self {
        // SAFETY: the caller's promise.
        Self(
            unsafe {
                memory::own(
                    context,
                    Headed {
                        header: Header::Frame,
                        body,
                    },
                )
            }
            .cast(),
        )
    }

    /// The code of a tally's function.
    #[inline]
    pub fn code(self) -> Option<u8> {
        // SAFETY: every state starts with a header.
        match unsafe { *self.0 } {
            Header::Tally { code, .. } => Some(code),
            Header::Frame => None,
        }
    }

    #[inline]
    fn tally<A: Accumulator>(self) -> *mut Headed<Tally<A>> {
        assert!(
            self.code() == Some(A::FUNCTION.code),
            "the state of another aggregate"
        );
        self.0.cast()
    }

    /// Changes a tally, and sees to it that any memory that it takes is freed with the group.
    #[inline]
    pub fn change<A: Accumulator>(
        self,
        change: impl FnOnce(&mut Tally<A>) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the header says what follows it, and only the running call uses the state.
        let headed = unsafe { &mut *self.tally::<A>() };
        let outcome = change(&mut headed.body);
        if let Header::Tally {
            is_watched: is_watched @ false,
            ..
        } = &mut headed.header
            && headed.body.owns_memory()
        {
            *is_watched = true;
            self.watch::<A>();
        }
        outcome
    }

    #[cold]
    fn watch<A: Accumulator>(self) {
        // SAFETY: the state is a chunk that `place` made, and its header lets it come here once.
        unsafe {
            memory::drop_with(
                pg_sys::GetMemoryChunkContext(self.0.cast()),
                self.tally::<A>(),
            )
        }
    }

    /// Lends a moving frame.
    pub fn with_frame<R>(self, body: impl FnOnce(&mut dyn Frame) -> R) -> R {
        assert!(self.code().is_none(), "a state that is no moving frame");
        // SAFETY: the header says what follows it, and only the running call uses the state.
        body(unsafe { &mut *(*self.0.cast::<Headed<Box<dyn Frame>>>()).body })
    }

    /// Lends the partial of the group's rows.
    pub fn with_partial<R>(self, body: impl FnOnce(&dyn Partial) -> Result<R>) -> Result<R> {
        struct Erase(Group);

        impl Visitor for Erase {
            type Output = *const dyn Partial;

            fn visit<A: Accumulator>(self) -> Self::Output {
                // SAFETY: the header says what follows it.
                unsafe { &raw const (*self.0.tally::<A>()).body }
            }
        }

        match self.code() {
            // SAFETY: only the running call uses the state.
            Some(code) => body(unsafe { &*Function::visit(code, Erase(self)) }),
            None => self.with_frame(|frame| body(frame.current()?)),
        }
    }
}
