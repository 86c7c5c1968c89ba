//! Which aggregate a function serves, and how its arguments are read.

use pgrx::pg_sys::{self, Datum};
use windrow_core::aggregate::{Arguments, Function, Role};
use windrow_core::{Error, ErrorKind, Result, Value};

use crate::call::Call;
use crate::datum::{Codec, Form};
use crate::text;

/// The aggregate of a call to `_wr_<name>_<job>` or `wr_cycle_<name>`.
pub fn function_of(call: &Call) -> Result<&'static Function> {
    // SAFETY: the running function exists, so it has a name, which comes as a palloc'd C string.
    let own =
        unsafe { text::take_c_string(pg_sys::get_func_name((*(*call.fcinfo()).flinfo).fn_oid)) }?;
    let support = || Some(own.strip_prefix("_wr_")?.rsplit_once('_')?.0);
    own.strip_prefix("wr_cycle_")
        .or_else(support)
        .and_then(Function::named)
        .ok_or_else(|| {
            let message = format!("{own} belongs to no aggregate of this release");
            Error::new(ErrorKind::Unsupported, message)
                .with_hint("Do not rename Windrow's functions.")
        })
}

/// Puts the aggregate's name before an error.
pub fn within(function: &Function) -> impl Fn(Error) -> Error {
    |error| error.within(format_args!("wr_{}", function.name))
}

/// An aggregate's arguments, with a codec for each.
pub struct Inputs {
    codecs: Vec<Codec>,
    arguments: Arguments,
}

impl Inputs {
    /// Refuses the types that the declaration had to let through.
    pub fn new(function: &'static Function, codecs: &[Codec]) -> Result<Self> {
        for (parameter, codec) in function.parameters.iter().zip(codecs) {
            let refuse = |message: String, hint| {
                Err(Error::new(ErrorKind::WrongType, message).with_hint(hint))
            };
            match (parameter.role, codec.form()) {
                (Role::Key, Form::Bool) => {
                    let hint = "The order of the arguments is x, key, include_nulls.";
                    return refuse("a key cannot be a boolean".to_owned(), hint);
                }
                (Role::Ordered | Role::StoredOrdered | Role::Key | Role::Array, _)
                    if !codec.is_ordered() =>
                {
                    let message = format!(
                        "{} of type {} has no order",
                        parameter.name,
                        codec.type_name()?
                    );
                    return refuse(message, "Cast it to a type that has one, such as text.");
                }
                _ => {}
            }
        }
        Ok(Self {
            codecs: codecs.to_vec(),
            arguments: Arguments::new(function, codecs.len()),
        })
    }

    /// Reads a row.
    ///
    /// # Safety
    /// `datum` gives, for each index, a datum of the type of that codec.
    #[inline]
    pub unsafe fn read(&mut self, datum: impl Fn(usize) -> Option<Datum>) -> Result<&Arguments> {
        for (index, codec) in self.codecs.iter().enumerate() {
            let is_only_counted = self.arguments.role(index) == Role::Presence;
            let target = self.arguments.value_mut(index);
            match datum(index) {
                Some(_) if is_only_counted => *target = Value::Bool(true),
                // SAFETY: the caller's promise.
                datum => unsafe { codec.read(datum, target) }?,
            }
        }
        Ok(&self.arguments)
    }
}
