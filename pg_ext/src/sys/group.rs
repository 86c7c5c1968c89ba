//! What the `internal` state of an aggregate points to.
//!
//! A group's tally lies right in PostgreSQL's memory, behind a header that says which it is. That of
//! a sum then takes 64 bytes, which keeps a hash table of many groups near the size of the built-in's.

use std::ptr::{NonNull, null_mut};

use pgrx::pg_sys::{self, MemoryContext};
use windrow_core::aggregate::{Accumulator, Frame, Function, Partial, Settings, Tally, Visitor};
use windrow_core::codec::Reader;
use windrow_core::{Error, ErrorKind, Result};

use super::call::{Call, Output};
use super::datum::foreign;
use super::memory;

#[derive(Clone, Copy)]
struct Header {
    /// The code of a tally's function, or `None` for a frame.
    code: Option<u8>,
    /// Whether the context will drop it. For a tally that is only arranged once it owns heap memory.
    is_watched: bool,
}

#[repr(C)]
struct Headed<T> {
    header: Header,
    body: T,
}

/// The state of one group, or of one moving frame, which only this call uses. It lasts until its
/// memory context is reset, which is never during a call.
pub struct Group<'call> {
    call: &'call Call,
    state: NonNull<Header>,
}

/// The context for a new state. One that is read from bytes is needed only until it is combined.
fn context(call: &Call) -> Result<MemoryContext> {
    let mut context = null_mut();
    // SAFETY: it takes any call.
    match unsafe { pg_sys::AggCheckCallContext(call.fcinfo, &raw mut context) } {
        0 => Err(Error::new(
            ErrorKind::Unsupported,
            "called outside an aggregate",
        )),
        _ if call.site().takes_state => Ok(context),
        _ => Ok(call.context),
    }
}

/// Lends the bytes that a worker sent. They may become datums unchecked, so only an aggregate may
/// pass them, and only in the place of a state.
pub fn with_received<R>(call: &Call, body: impl FnOnce(Reader) -> Result<R>) -> Result<R> {
    context(call)?;
    assert!(call.site().gives_state && !call.site().takes_state);
    let read = |bytes: &[u8]| body(Reader::new(bytes).with_foreign(Some(foreign::read_verbatim)));
    call.argument(0)
        .with_bytes(read)
        .expect("the function is strict")
}

/// The second state of a combine function.
pub fn later(call: &Call) -> Option<&dyn Partial> {
    let state = call.argument(1).pointer::<Header>()?;
    assert!(call.site().takes_state && call.argument(0).pointer() != Some(state));
    let group = Group { call, state };
    // SAFETY: nothing changes this state during the call.
    Some(unsafe { &*group.tally_partial().expect("a frame is not combined") })
}

impl<'call> Group<'call> {
    /// The state that is the first argument, or `None` before the first row.
    #[inline]
    pub fn of(call: &'call Call) -> Option<Self> {
        call.lend_once();
        let state = call.argument(0).pointer()?;
        assert!(call.site().takes_state, "only an aggregate passes a state");
        Some(Self { call, state })
    }

    #[inline]
    pub fn into_output(self) -> Output<'call> {
        assert!(
            self.call.site().gives_state,
            "only an aggregate takes a state"
        );
        // SAFETY: that was just checked.
        unsafe { Output::new(self.state.as_ptr().into()) }
    }

    fn new<T>(call: &'call Call, code: Option<u8>, body: T, owns_memory: bool) -> Result<Self> {
        let header = Header {
            code,
            is_watched: false,
        };
        // SAFETY: the context is live.
        let state = unsafe { memory::place(context(call)?, Headed { header, body }) };
        let state = NonNull::new(state.cast()).expect("palloc gives no null");
        if owns_memory {
            // SAFETY: the state is new.
            unsafe { watch::<T>(state) };
        }
        Ok(Self { call, state })
    }

    /// A group of no rows.
    pub fn of_tally<A: Accumulator>(call: &'call Call, settings: Settings) -> Result<Self> {
        let tally = Tally::<A>::new(settings);
        // An error may leave the first change half done, with a set that is already large.
        let owns_memory = tally.owns_memory();
        Self::new(call, Some(A::FUNCTION.code), tally, owns_memory)
    }

    pub fn of_frame(call: &'call Call, frame: Box<dyn Frame>) -> Result<Self> {
        Self::new(call, None, frame, true)
    }

    #[inline]
    fn code(&self) -> Option<u8> {
        // SAFETY: every state starts with a header.
        unsafe { self.state.as_ref().code }
    }

    #[inline]
    fn tally<A: Accumulator>(&self) -> *mut Headed<Tally<A>> {
        assert!(
            self.code() == Some(A::FUNCTION.code),
            "the state of another aggregate"
        );
        self.state.as_ptr().cast()
    }

    /// Changes a tally, and sees to it that any memory that it takes is freed with the group.
    #[inline(always)]
    pub fn change<A: Accumulator>(
        &mut self,
        change: impl FnOnce(&mut Tally<A>) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the header says what follows it.
        let headed = unsafe { &mut *self.tally::<A>() };
        let outcome = change(&mut headed.body);
        if !headed.header.is_watched && headed.body.owns_memory() {
            // SAFETY: the header says so.
            unsafe { watch::<Tally<A>>(self.state) };
        }
        outcome
    }

    pub fn frame(&mut self) -> &mut dyn Frame {
        assert!(self.code().is_none(), "a state that is no moving frame");
        // SAFETY: the header says what follows it.
        unsafe { &mut *self.state.cast::<Headed<Box<dyn Frame>>>().as_mut().body }
    }

    /// The partial of the group's rows.
    pub fn partial(&mut self) -> Result<&dyn Partial> {
        match self.tally_partial() {
            // SAFETY: the group stays borrowed.
            Some(partial) => Ok(unsafe { &*partial }),
            None => self.frame().current(),
        }
    }

    fn tally_partial(&self) -> Option<*const (dyn Partial + 'static)> {
        struct Erase<'a>(&'a Group<'a>);

        impl Visitor for Erase<'_> {
            type Output = *const dyn Partial;

            fn visit<A: Accumulator>(self) -> Self::Output {
                // SAFETY: the header says what follows it.
                unsafe { &raw const (*self.0.tally::<A>()).body }
            }
        }

        Some(Function::visit(self.code()?, Erase(self)))
    }
}

/// Has a state's context drop it.
///
/// # Safety
/// The state holds a `T`, and is not watched yet.
#[cold]
unsafe fn watch<T>(mut state: NonNull<Header>) {
    // SAFETY: the caller's promise; the state is a chunk that `place` made.
    unsafe {
        state.as_mut().is_watched = true;
        let context = pg_sys::GetMemoryChunkContext(state.as_ptr().cast());
        memory::drop_with(context, state.as_ptr().cast::<Headed<T>>());
    }
}
