//! Functions in PostgreSQL's version 1 calling convention, straight on `fcinfo`.

use std::any::{Any, TypeId};
use std::cell::{Cell, OnceCell};
use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, FunctionCallInfo, MemoryContext, Oid};
use windrow_core::host::{Stored, StoredRow};
use windrow_core::{Error, ErrorKind, Result, Value};

use super::datum::foreign::Storage;
use super::datum::{Codec, Datum};
use super::nodes::{Expression, Node};
use super::{error, memory};

/// Exports `fn(&Call) -> Returned<'_>` under its own name, for
/// `CREATE FUNCTION … AS 'MODULE_PATHNAME', '<name>'`.
#[macro_export]
macro_rules! export {
    ($($name:ident),+ $(,)?) => {$(
        #[allow(unsafe_code)]
        const _: () = {
            use pgrx::pg_sys::{Datum, FunctionCallInfo, Pg_finfo_record};

            #[unsafe(export_name = concat!("pg_finfo_", stringify!($name)))]
            extern "C" fn convention() -> &'static Pg_finfo_record {
                &Pg_finfo_record { api_version: 1 }
            }

            #[unsafe(export_name = stringify!($name))]
            unsafe extern "C-unwind" fn entry(fcinfo: FunctionCallInfo) -> Datum {
                // SAFETY: PostgreSQL calls this with a valid `fcinfo`, and nothing here is dropped.
                unsafe { $crate::sys::call::Call::run(fcinfo, $name) }
            }
        };
    )+};
}

/// One call of an SQL function.
pub struct Call {
    pub(super) fcinfo: FunctionCallInfo,
    site: *const Site,
    /// The context that the result belongs in.
    pub(super) context: MemoryContext,
    /// Whether the aggregate's state or the window has been handed out.
    is_lent: Cell<bool>,
    /// Whether an `ERROR` has been caught, and nothing has cleaned up after it.
    pub(super) has_caught: Cell<bool>,
}

/// What one place in a query keeps between calls.
pub(super) struct Site {
    arguments: Vec<Codec>,
    result: OnceCell<Codec>,
    /// Whether an aggregate passes its state first, and whether it takes the result for one.
    pub takes_state: bool,
    pub gives_state: bool,
    cached: OnceCell<(TypeId, Box<dyn Any>)>,
}

/// A result of the call's own type.
pub struct Output<'call>(Option<pg_sys::Datum>, PhantomData<&'call Call>);

pub type Returned<'call> = Result<Output<'call>>;

impl Output<'_> {
    pub const NULL: Self = Self(None, PhantomData);

    /// # Safety
    /// The datum is of the call's result type, and lasts as long as the caller needs it.
    #[inline]
    pub(super) unsafe fn new(datum: pg_sys::Datum) -> Self {
        Self(Some(datum), PhantomData)
    }
}

impl Call {
    /// Runs `body` as the function that `fcinfo` calls.
    ///
    /// # Safety
    /// As for [`error::guard`], and `fcinfo` is what the executor passed.
    #[inline]
    pub unsafe fn run(
        fcinfo: FunctionCallInfo,
        body: impl FnOnce(&Self) -> Returned<'_>,
    ) -> pg_sys::Datum {
        // SAFETY: the caller's promise. `fn_extra` is ours, and `fn_mcxt` lives as long as it does.
        unsafe {
            error::guard(|| {
                let function = (*fcinfo).flinfo;
                if (*function).fn_extra.is_null() {
                    let site = Site::new(fcinfo)?;
                    (*function).fn_extra = memory::own((*function).fn_mcxt, site).cast();
                }
                let call = Self {
                    fcinfo,
                    site: (*function).fn_extra.cast(),
                    context: pg_sys::CurrentMemoryContext,
                    is_lent: Cell::new(false),
                    has_caught: Cell::new(false),
                };
                let Output(result, _) = body(&call)?;
                assert!(!call.has_caught.get(), "a caught error was not raised");
                (*fcinfo).isnull = result.is_none();
                Ok(result.unwrap_or(pg_sys::Datum::null()))
            })
        }
    }

    #[inline]
    pub(super) fn site(&self) -> &Site {
        // SAFETY: it outlives the call.
        unsafe { &*self.site }
    }

    /// Makes sure that only one part of a call changes the aggregate's state or moves in the window.
    #[inline]
    pub(super) fn lend_once(&self) {
        assert!(!self.is_lent.replace(true), "a call's state is lent once");
    }

    /// The function that is running.
    pub fn function(&self) -> Oid {
        // SAFETY: `run` has used this record.
        unsafe { (*(*self.fcinfo).flinfo).fn_oid }
    }

    /// What the executor says about the call, if that is a node with this tag.
    ///
    /// # Safety
    /// `T` is the type of the tag.
    pub(super) unsafe fn circumstance<T>(&self, tag: pg_sys::NodeTag) -> Option<*mut T> {
        // SAFETY: a call's context is null or a node.
        unsafe { pgrx::is_a((*self.fcinfo).context, tag).then(|| (*self.fcinfo).context.cast()) }
    }

    /// A codec for each argument.
    #[inline]
    pub fn codecs(&self) -> &[Codec] {
        &self.site().arguments
    }

    /// An argument, which is NULL if it was not passed, as those of a window function are.
    #[inline]
    pub fn argument(&self, index: usize) -> Datum<'_> {
        // SAFETY: each codec is for an argument that follows the record, and lasts through the call.
        (self.codecs().get(index)).map_or(Datum::NULL, |codec| unsafe {
            let argument = &*(*self.fcinfo).args.as_ptr().add(index);
            Datum::new(codec, (!argument.isnull).then_some(argument.value))
        })
    }

    #[inline]
    pub fn value(&self, index: usize) -> Result<Value> {
        self.argument(index).value()
    }

    /// Whether an argument is the same on every call from this place. A parameter is not:
    /// PL/pgSQL changes it between calls.
    pub fn is_constant(&self, index: usize) -> bool {
        // SAFETY: the expression is null or a node of the running plan.
        let call = unsafe { Node::new((*(*self.fcinfo).flinfo).fn_expr) };
        let Expression::Function { arguments, .. } = call.expression() else {
            return false;
        };
        (arguments.get(index)).is_some_and(|node| matches!(node.expression(), Expression::Constant))
    }

    #[inline]
    pub fn result_codec(&self) -> Result<&Codec> {
        let find = || {
            // SAFETY: it takes a call with no expression.
            let kind = unsafe { pg_sys::get_fn_expr_rettype((*self.fcinfo).flinfo) };
            assert_ne!(kind, pg_sys::INTERNALOID, "a value is no pointer");
            codec(kind)
        };
        once(&self.site().result, find)
    }

    /// A value as the function's result.
    #[inline]
    pub fn result(&self, value: &Value) -> Returned<'_> {
        let codec = self.result_codec()?;
        // SAFETY: the caller's context is live.
        let datum = unsafe { memory::within(self.context, || codec.datum(value)) }?;
        Ok(Output(datum, PhantomData))
    }

    /// As [`Self::result`], with a short way for a plain `timestamptz`.
    #[inline]
    pub fn instant_result(&self, instant: i64) -> Returned<'_> {
        match self.result_codec()?.plain_instant(instant) {
            Some(datum) => Ok(Output(Some(datum), PhantomData)),
            None => self.result(&Value::Instant(instant)),
        }
    }

    /// The result of the input function of a type that is like `oid`.
    pub fn oid_result(&self, oid: Oid) -> Output<'_> {
        // SAFETY: the function exists.
        let kind = unsafe { pg_sys::get_func_rettype(self.function()) };
        let storage = Storage::of(kind);
        assert!(storage.by_value && storage.length == 4 && kind != pg_sys::INTERNALOID);
        Output(Some(oid.into()), PhantomData)
    }

    /// What `make` gave on the first call from this place in the query. Use a `RefCell` in it for
    /// what changes.
    #[inline]
    pub fn cached<T: Any>(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let boxed = || Ok((TypeId::of::<T>(), Box::new(make()?) as Box<dyn Any>));
        let (kind, value) = once(&self.site().cached, boxed)?;
        assert!(*kind == TypeId::of::<T>(), "a function caches one type");
        // SAFETY: the type was just checked, without the indirect call that `downcast_ref` makes.
        Ok(unsafe { &*(&raw const **value).cast() })
    }

    /// Gives an `ERROR` under [`error::keeping_reports`] to the core, which adds where it arose. The
    /// call must then fail, as only that cleans up. The error still has the report's other fields.
    pub fn catch<R>(&self, body: impl FnOnce() -> Result<R>) -> Result<R> {
        error::catch_with(body, || self.has_caught.set(true))
    }
}

impl StoredRow for Call {
    #[inline(always)]
    fn get(&self, column: usize) -> Stored<'_> {
        self.argument(column).stored()
    }
}

impl Site {
    /// # Safety
    /// `fcinfo` is what the executor passed.
    #[cold]
    unsafe fn new(fcinfo: FunctionCallInfo) -> Result<Self> {
        // SAFETY: the caller's promise; a signature has `count` types.
        unsafe {
            let (function, passed) = ((*fcinfo).flinfo, (*fcinfo).nargs as usize);
            let actual = |index| pg_sys::get_fn_expr_argtype(function, index as i32);
            let mut types: Vec<_> = (0..passed).map(actual).collect();
            if passed > 0 && (*function).fn_expr.is_null() {
                let (mut declared, mut count) = (null_mut(), 0);
                pg_sys::get_func_signature((*function).fn_oid, &raw mut declared, &raw mut count);
                types = std::slice::from_raw_parts(declared, passed.min(count as usize)).into();
            }
            let is_aggregate = pg_sys::AggCheckCallContext(fcinfo, null_mut()) != 0;
            Ok(Self {
                takes_state: is_aggregate && types.first() == Some(&pg_sys::INTERNALOID),
                gives_state: is_aggregate
                    && pg_sys::get_fn_expr_rettype(function) == pg_sys::INTERNALOID,
                arguments: types.into_iter().map(codec).collect::<Result<_>>()?,
                result: OnceCell::new(),
                cached: OnceCell::new(),
            })
        }
    }
}

#[inline]
fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    #[cold]
    fn fill<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        make().map(|made| cell.get_or_init(|| made))
    }
    cell.get().map_or_else(|| fill(cell, make), Ok)
}

fn codec(oid: Oid) -> Result<Codec> {
    match oid {
        Oid::INVALID => Err(Error::new(
            ErrorKind::WrongType,
            "could not determine a type",
        )),
        _ => Codec::of(oid),
    }
}
