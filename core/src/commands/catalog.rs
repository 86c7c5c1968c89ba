//! `wr_list` and `wr_drop`.

use crate::base::arguments::texts;
use crate::base::imported;
use crate::catalog::Entry;
use crate::host::Host;
use crate::{Result, Value};

/// The rows of `wr_list`: `name`, `kind`, `source` and `config`.
///
/// # Errors
/// The engine's own.
pub fn list(host: &dyn Host, _: &[Value]) -> Result<Vec<Vec<Value>>> {
    let row = |entry: Entry| {
        Ok(vec![
            host.shown(&entry.name)?.into(),
            entry.kind().into(),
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
    let if_exists = arguments.get(1).map_or(Ok(false), imported::flag)?;
    // A stream outlasts its table, and a missing schema is an error of the engine's.
    if if_exists
        && host.find(&name)?.is_none()
        && host
            .attempt(&mut || Entry::find(host, &name).map(|_| ()))?
            .is_err()
    {
        return Ok(Value::Null);
    }
    let entry = Entry::find(host, &name)?;
    let shown = host.shown(&entry.name)?;
    host.atomic(|| super::shards::drop(host, &entry))
        .map(|()| shown.into())
}
