//! `wr_list` and `wr_drop`.

use crate::base::arguments::texts;
use crate::catalog::{self, Entry};
use crate::host::Host;
use crate::{ErrorKind, Result, Value};

/// The rows of `wr_list`: `name`, `kind`, `source` and `config`.
///
/// # Errors
/// The engine's own.
pub fn list(host: &dyn Host, _: &[Value]) -> Result<Vec<Vec<Value>>> {
    let row = |entry: Entry| {
        Ok(vec![
            host.shown(&entry.name)?.into(),
            if entry.is_stream { "stream" } else { "view" }.into(),
            host.shown(&entry.source)?.into(),
            Value::Json(entry.stored["config"].to_string().into()),
        ])
    };
    Entry::all(host)?.into_iter().map(row).collect()
}

/// `wr_drop(name [, if_exists])`. It gives the name, or NULL where it passes over one.
///
/// # Errors
/// If there is no such view or stream, or something else depends on it.
pub fn drop(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let [name] = texts(arguments, ["name"])?;
    let if_exists = arguments.get(1).map_or(Ok(false), crate::imported::flag)?;
    let entry = match Entry::find(host, &name) {
        Err(error) if if_exists && error.kind() == ErrorKind::NoSuchTable => {
            return Ok(Value::Null);
        }
        found => found?,
    };
    let shown = host.shown(&entry.name)?;
    host.atomic(|| catalog::drop(host, &entry))
        .map(|()| shown.into())
}
