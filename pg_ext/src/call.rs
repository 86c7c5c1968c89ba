//! Functions in PostgreSQL's version 1 calling convention, straight on `fcinfo`.

use std::any::{Any, TypeId};

use pgrx::pg_sys::{self, Datum, FunctionCallInfo, NullableDatum, Oid};
use windrow_core::{Error, ErrorKind, Result, Value};

use crate::datum::Codec;
use crate::memory;

/// Exports `fn(&Call) -> Result<Option<Datum>>` under its own name, for
/// `CREATE FUNCTION … AS 'MODULE_PATHNAME', '<name>'`. `None` is NULL.
#[macro_export]
macro_rules! export {
    ($($name:ident),+ $(,)?) => {$(
        const _: () = {
            use pgrx::pg_sys::{Datum, FunctionCallInfo, Pg_finfo_record};

            #[unsafe(export_name = concat!("pg_finfo_", stringify!($name)))]
            extern "C" fn convention() -> &'static Pg_finfo_record {
                &Pg_finfo_record { api_version: 1 }
            }

            #[unsafe(export_name = stringify!($name))]
            unsafe extern "C-unwind" fn entry(fcinfo: FunctionCallInfo) -> Datum {
                // SAFETY: PostgreSQL calls this with a valid `fcinfo`, and nothing here is dropped.
                unsafe { $crate::call::Call::run(fcinfo, $name) }
            }
        };
    )+};
}

/// One call of an SQL function.
pub struct Call(FunctionCallInfo);

impl Call {
    /// Runs `body` as the function that `fcinfo` calls.
    ///
    /// # Safety
    /// As for [`guard`](crate::error::guard), and `fcinfo` is what the executor passed.
    #[inline]
    pub unsafe fn run(
        fcinfo: FunctionCallInfo,
        body: impl FnOnce(&Self) -> Result<Option<Datum>>,
    ) -> Datum {
        // SAFETY: the caller's promise.
        unsafe {
            crate::error::guard(|| {
                let result = body(&Self(fcinfo))?;
                (*fcinfo).isnull = result.is_none();
                Ok(result.unwrap_or(Datum::null()))
            })
        }
    }

    /// The executor's own record of the call.
    #[inline]
    pub fn fcinfo(&self) -> FunctionCallInfo {
        self.0
    }

    /// The arguments. Those of a window function are not filled in.
    #[inline]
    pub fn arguments(&self) -> &[NullableDatum] {
        // SAFETY: `nargs` arguments follow the record.
        unsafe { (*self.0).args.as_slice((*self.0).nargs as usize) }
    }

    /// An argument, or `None` if it is NULL or was not passed.
    #[inline]
    pub fn datum(&self, index: usize) -> Option<Datum> {
        let argument = self.arguments().get(index)?;
        (!argument.isnull).then_some(argument.value)
    }

    /// The actual type of an argument.
    pub fn argument_type(&self, index: usize) -> Result<Oid> {
        // SAFETY: it takes any index, and a call with no expression.
        known(unsafe { pg_sys::get_fn_expr_argtype((*self.0).flinfo, index as i32) })
    }

    /// Whether an argument is the same on every call from this place. A parameter is not:
    /// PL/pgSQL changes it between calls.
    pub fn is_constant(&self, index: usize) -> bool {
        // SAFETY: the expression is null or a node, and its arguments are a list of nodes.
        unsafe {
            let expression = (*(*self.0).flinfo).fn_expr;
            if !pgrx::is_a(expression, pg_sys::NodeTag::T_FuncExpr) {
                return false;
            }
            let arguments = (*expression.cast::<pg_sys::FuncExpr>()).args;
            let exists = !arguments.is_null() && index < (*arguments).length as usize;
            let argument = || (*(*arguments).elements.add(index)).ptr_value.cast();
            exists && pgrx::is_a(argument(), pg_sys::NodeTag::T_Const)
        }
    }

    /// The actual type of the result.
    pub fn result_type(&self) -> Result<Oid> {
        // SAFETY: it takes a call with no expression.
        known(unsafe { pg_sys::get_fn_expr_rettype((*self.0).flinfo) })
    }

    /// A codec for each argument. Keep them with [`Call::cached`] where calls are many.
    pub fn codecs(&self) -> Result<Vec<Codec>> {
        let codec = |index| Codec::of(self.argument_type(index)?);
        (0..self.arguments().len()).map(codec).collect()
    }

    /// An argument as a value, NULL if it was not passed. It looks the type up on each call.
    pub fn value(&self, index: usize) -> Result<Value> {
        match self.datum(index) {
            None => Ok(Value::Null),
            // SAFETY: the codec is for this argument's type.
            datum => unsafe { Codec::of(self.argument_type(index)?)?.value(datum) },
        }
    }

    /// A value as the function's result. It looks the type up on each call.
    pub fn result(&self, value: &Value) -> Result<Option<Datum>> {
        Codec::of(self.result_type()?)?.datum(value)
    }

    /// What `make` gave on the first call from this place in the query. Use a `RefCell` in it for
    /// what changes.
    #[inline]
    pub fn cached<T: Any>(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        // SAFETY: `fn_extra` is ours, is set only by `cache`, and lives as long as `fn_mcxt`. Every
        // `Cached` starts with its kind.
        unsafe {
            let function = (*self.0).flinfo;
            if (*function).fn_extra.is_null() {
                self.cache(make)?;
            }
            let cached = (*function).fn_extra;
            assert!(
                *cached.cast::<TypeId>() == TypeId::of::<T>(),
                "a function caches one type"
            );
            Ok(&(*cached.cast::<Cached<T>>()).value)
        }
    }

    #[cold]
    fn cache<T: Any>(&self, make: impl FnOnce() -> Result<T>) -> Result<()> {
        let (kind, value) = (TypeId::of::<T>(), Box::new(make()?));
        // SAFETY: `fn_mcxt` is the context that lives as long as the function's record.
        unsafe {
            let function = (*self.0).flinfo;
            (*function).fn_extra = memory::own((*function).fn_mcxt, Cached { kind, value }).cast();
        }
        Ok(())
    }
}

#[repr(C)]
struct Cached<T> {
    kind: TypeId,
    value: Box<T>,
}

fn known(oid: Oid) -> Result<Oid> {
    let unknown = || Error::new(ErrorKind::WrongType, "could not determine a type");
    (oid != Oid::INVALID).then_some(oid).ok_or_else(unknown)
}

/// Calls one of PostgreSQL's own strict functions, which must not return NULL.
///
/// # Safety
/// The arguments have the types that the function takes.
pub unsafe fn builtin(
    function: unsafe fn(FunctionCallInfo) -> Datum,
    arguments: &[Datum],
) -> Datum {
    let arguments: Vec<_> = arguments.iter().copied().map(Some).collect();
    // SAFETY: the caller's promise.
    let result = unsafe { pgrx::direct_function_call_as_datum(function, &arguments) };
    result.expect("the function does not return NULL")
}
