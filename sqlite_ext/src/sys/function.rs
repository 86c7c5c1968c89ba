//! Registers scalar, aggregate and window functions on SQLite's own callbacks.

use std::ffi::{CString, c_int};
use std::ops::RangeInclusive;
use std::ptr::null_mut;

use rusqlite::ffi::{self, sqlite3_context, sqlite3_value};
use windrow_core::{Error, ErrorKind, Result, Value};

use super::Connection;
use super::call::{Call, drop_box};
use crate::error;

/// From SQLite 3.45, which wants it of a function that returns JSON. Older ones ignore it.
const SQLITE_RESULT_SUBTYPE: c_int = 0x0100_0000;

/// What SQLite may assume of a function.
#[derive(Clone, Copy, Debug)]
pub enum Effects {
    /// The result follows from the arguments, so it serves in indexes, views and triggers.
    Pure,
    /// As `Pure`, and the result may be JSON.
    PureJson,
    /// It changes nothing, but its result may differ from call to call, and may be JSON.
    Varying,
    /// It reads or writes the database, so a stranger's view or trigger may not call it.
    Database,
}

impl Effects {
    fn flags(self) -> c_int {
        let pure = ffi::SQLITE_DETERMINISTIC | ffi::SQLITE_INNOCUOUS;
        ffi::SQLITE_UTF8
            | match self {
                Self::Pure => pure,
                Self::PureJson => pure | SQLITE_RESULT_SUBTYPE,
                Self::Varying => ffi::SQLITE_INNOCUOUS | SQLITE_RESULT_SUBTYPE,
                Self::Database => ffi::SQLITE_DIRECTONLY | SQLITE_RESULT_SUBTYPE,
            }
    }
}

/// An aggregate that also serves with `OVER`.
pub trait WindowFunction: Clone + 'static {
    /// What one group or partition keeps.
    type State;

    /// The state before any row.
    fn start(&self) -> Self::State;

    /// Takes in a row.
    fn step(&self, state: &mut Self::State, row: &Call<'_>) -> Result<()>;

    /// Lets go of the oldest row of the frame.
    fn inverse(&self, state: &mut Self::State, row: &Call<'_>) -> Result<()>;

    /// The result for the current frame. A call without `OVER` never comes here.
    fn value(&self, state: &mut Self::State) -> Result<Value>;

    /// The last result. SQLite also calls this to clean up after a partition or an error.
    fn finish(&self, mut state: Self::State) -> Result<Value> {
        self.value(&mut state)
    }
}

/// What SQLite keeps for a function. Its name goes before each of its errors.
struct Registered<F> {
    name: String,
    function: F,
}

/// Registers a scalar function for each number of arguments in `arities`.
pub fn scalar<F>(
    db: &Connection,
    name: &str,
    arities: RangeInclusive<i32>,
    effects: Effects,
    function: F,
) -> Result<()>
where
    F: Fn(&Call<'_>) -> Result<Value> + Clone + Send + 'static,
{
    giving_scalar(db, name, arities, effects, move |call| {
        function(call).map(|value| call.set_result(&value))
    })
}

/// The same for a function that sets its result itself, from a value that it only borrows.
pub fn giving_scalar<F>(
    db: &Connection,
    name: &str,
    arities: RangeInclusive<i32>,
    effects: Effects,
    function: F,
) -> Result<()>
where
    F: Fn(&Call<'_>) -> Result<()> + Clone + Send + 'static,
{
    register(name, arities, &function, |name, arity, data| {
        // SAFETY: the callback and the destructor take the data as the type that it has.
        unsafe {
            ffi::sqlite3_create_function_v2(
                db.handle(),
                name.as_ptr(),
                arity,
                effects.flags(),
                data.cast(),
                Some(call_scalar::<F>),
                None,
                None,
                Some(drop_box::<Registered<F>>),
            )
        }
    })
}

/// Registers an aggregate and window function for each number of arguments in `arities`, where -1
/// stands for any number.
pub fn window<W: WindowFunction>(
    db: &Connection,
    name: &str,
    arities: RangeInclusive<i32>,
    effects: Effects,
    function: W,
) -> Result<()> {
    register(name, arities, &function, |name, arity, data| {
        // SAFETY: the callbacks and the destructor take the data as the type that it has.
        unsafe {
            ffi::sqlite3_create_window_function(
                db.handle(),
                name.as_ptr(),
                arity,
                effects.flags(),
                data.cast(),
                Some(call_step::<W>),
                Some(call_finish::<W>),
                Some(call_value::<W>),
                Some(call_inverse::<W>),
                Some(drop_box::<Registered<W>>),
            )
        }
    })
}

fn register<F: Clone>(
    name: &str,
    arities: RangeInclusive<i32>,
    function: &F,
    create: impl Fn(&CString, c_int, *mut Registered<F>) -> c_int,
) -> Result<()> {
    let c_name = CString::new(name).expect("a function's name has no zero byte");
    for arity in arities {
        let (name, function) = (name.to_owned(), function.clone());
        let data = Box::into_raw(Box::new(Registered { name, function }));
        let code = create(&c_name, arity, data);
        if code != ffi::SQLITE_OK {
            let message = format!("could not register {c_name:?}: {}", ffi::code_to_str(code));
            return Err(Error::new(ErrorKind::Engine(code), message));
        }
    }
    Ok(())
}

/// What the running function was registered with.
///
/// # Safety
/// `context` is that of a running callback that was registered with a `Registered<F>`.
unsafe fn registered<'a, F>(context: *mut sqlite3_context) -> &'a Registered<F> {
    // SAFETY: the caller's promise; SQLite drops it only when no statement uses the function.
    unsafe { &*ffi::sqlite3_user_data(context).cast() }
}

/// Runs a callback's body, and reports its error or panic.
///
/// # Safety
/// The arguments are those of a callback that was registered with a `Registered<F>`.
#[inline]
unsafe fn run<F>(
    context: *mut sqlite3_context,
    count: c_int,
    arguments: *mut *mut sqlite3_value,
    body: impl FnOnce(&Call<'_>) -> Result<()>,
) {
    // SAFETY: the caller's promise.
    let call = unsafe { Call::new(context, count, arguments) };
    if let Err(error) = error::guard(|| body(&call)) {
        // SAFETY: the caller's promise.
        let name = unsafe { &registered::<F>(context).name };
        call.set_error(&error::named(name, error));
    }
}

/// One group or partition. It keeps its function at hand, which spares each row a call to SQLite.
struct Group<'a, W: WindowFunction> {
    function: &'a W,
    state: W::State,
}

impl<'a, W: WindowFunction> Group<'a, W> {
    /// # Safety
    /// `context` is that of a running callback of `W`.
    #[cold]
    unsafe fn start(context: *mut sqlite3_context) -> Box<Self> {
        // SAFETY: the caller's promise.
        let function = unsafe { &registered::<W>(context).function };
        let state = function.start();
        Box::new(Self { function, state })
    }

    /// The place of the current group, which is empty at first.
    ///
    /// # Safety
    /// `context` is that of a running callback of `W`.
    #[inline]
    unsafe fn slot(context: *mut sqlite3_context) -> Result<&'a mut Option<Box<Self>>> {
        let size = size_of::<Option<Box<Self>>>() as c_int;
        // SAFETY: SQLite zeroes the memory, which is `None`, and keeps it until after `finish`.
        let slot = unsafe {
            ffi::sqlite3_aggregate_context(context, size)
                .cast::<Option<_>>()
                .as_mut()
        };
        slot.ok_or_else(|| Error::new(ErrorKind::Engine(ffi::SQLITE_NOMEM), "out of memory"))
    }
}

/// As [`run`], with the current group's state.
#[inline]
unsafe fn run_on_state<W: WindowFunction>(
    context: *mut sqlite3_context,
    count: c_int,
    arguments: *mut *mut sqlite3_value,
    body: impl FnOnce(&W, &mut W::State, &Call<'_>) -> Result<()>,
) {
    // SAFETY: the caller's promise.
    unsafe {
        run::<W>(context, count, arguments, |call| {
            let group = Group::<W>::slot(context)?.get_or_insert_with(|| Group::start(context));
            body(group.function, &mut group.state, call)
        });
    }
}

unsafe extern "C" fn call_scalar<F: Fn(&Call<'_>) -> Result<()>>(
    context: *mut sqlite3_context,
    count: c_int,
    arguments: *mut *mut sqlite3_value,
) {
    // SAFETY: `giving_scalar` registered this callback with an `F`.
    unsafe {
        run::<F>(context, count, arguments, |call| {
            (registered::<F>(context).function)(call)
        });
    }
}

unsafe extern "C" fn call_step<W: WindowFunction>(
    context: *mut sqlite3_context,
    count: c_int,
    arguments: *mut *mut sqlite3_value,
) {
    // SAFETY: `window` registered this callback with a `W`.
    unsafe { run_on_state(context, count, arguments, W::step) }
}

unsafe extern "C" fn call_inverse<W: WindowFunction>(
    context: *mut sqlite3_context,
    count: c_int,
    arguments: *mut *mut sqlite3_value,
) {
    // SAFETY: `window` registered this callback with a `W`.
    unsafe { run_on_state(context, count, arguments, W::inverse) }
}

unsafe extern "C" fn call_value<W: WindowFunction>(context: *mut sqlite3_context) {
    let body = |function: &W, state: &mut W::State, call: &Call<'_>| {
        function.value(state).map(|value| call.set_result(&value))
    };
    // SAFETY: `window` registered this callback with a `W`.
    unsafe { run_on_state(context, 0, null_mut(), body) }
}

unsafe extern "C" fn call_finish<W: WindowFunction>(context: *mut sqlite3_context) {
    // SAFETY: `window` registered this callback with a `W`.
    unsafe {
        run::<W>(context, 0, null_mut(), |call| {
            let group = Group::<W>::slot(context)?
                .take()
                .unwrap_or_else(|| Group::start(context));
            let value = group.function.finish(group.state);
            value.map(|value| call.set_result(&value))
        });
    }
}
