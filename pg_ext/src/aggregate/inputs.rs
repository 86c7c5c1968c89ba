//! Which aggregate a function serves, and how its arguments are read.

use windrow_core::aggregate::{Arguments, DOWNSAMPLE, Function, Role};
use windrow_core::{Error, ErrorKind, Result, Value};

use crate::sys::call::Call;
use crate::sys::catalog;
use crate::sys::datum::{Codec, Datum, Form};

/// The aggregate of a call to `_wr_<name>_<job>` or `wr_cycle_<name>`.
pub fn function_of(call: &Call) -> Result<&'static Function> {
    let own = catalog::function_name(call.function())?;
    let support = || Some(own.strip_prefix("_wr_")?.rsplit_once('_')?.0);
    own.strip_prefix("wr_cycle_")
        .or_else(support)
        .and_then(|name| Function::named(name).or((name == DOWNSAMPLE.name).then_some(DOWNSAMPLE)))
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

/// The buffers for arguments of these types. It refuses those that the declaration had to let through.
pub fn arguments_for(function: &'static Function, codecs: &[Codec]) -> Result<Arguments> {
    for (parameter, codec) in function.parameters.iter().zip(codecs) {
        let refuse =
            |message: String, hint| Err(Error::new(ErrorKind::WrongType, message).with_hint(hint));
        match (parameter.role, codec.form()) {
            (Role::Key, Form::Bool) => {
                let hint = "The order of the arguments is x, key, include_nulls.";
                return refuse("a key cannot be a boolean".to_owned(), hint);
            }
            (
                Role::Coordinate,
                Form::Bool
                | Form::Text
                | Form::Name
                | Form::Unknown
                | Form::Bytes
                | Form::Uuid
                | Form::Foreign(_),
            ) => {
                let (name, kind) = (parameter.name, codec.type_name()?);
                let message = format!("{name} is of type {kind}, and a number or a time is wanted");
                return refuse(message, "Cast it, or read text with wr_time.");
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
    Ok(Arguments::new(function, codecs.len()))
}

/// Reads one argument of a row.
#[inline]
pub fn read(arguments: &mut Arguments, index: usize, datum: Datum) -> Result<()> {
    if arguments.role(index) == Role::Presence && !datum.is_null() {
        *arguments.value_mut(index) = Value::Bool(true);
        return Ok(());
    }
    datum.read(arguments.value_mut(index))
}
