//! `_wr_lookup(lookup, column, sample, time, key…)`, by which a helper view's SQL looks things up.

use std::cell::Cell;

use crate::batch::{Stored, StoredRow, stored_key, stored_time};
use crate::config::BEFORE_ALL;
use crate::lookup::{self, Entries, Lookups};
use crate::{Result, Value};

const TIME: usize = 3;
const KEY: usize = 4;

thread_local! {
    static KEY_BYTES: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Runs a call with `count` arguments. `read` makes a value of one, and the result goes to `give`.
///
/// A time that cannot be read finds nothing, and makes its row a bad one. Where `lookup` is `-1 - n`
/// rather than `n`, the time is that of its clock, in microseconds.
///
/// # Errors
/// Outside a view or stream that has such a lookup.
#[inline]
pub fn look_up<R>(
    (arguments, count): (&impl StoredRow, usize),
    read: impl Fn(usize) -> Result<Value>,
    give: impl FnOnce(&Value) -> Result<R>,
) -> Result<R> {
    let lookups = &*lookup::lent()?;
    let (Stored::Int(table), Stored::Int(column)) = (arguments.get(0), arguments.get(1)) else {
        return Err(lookup::not_lent());
    };
    let history = (table < 0)
        .then(|| lookups.history(!table as usize))
        .flatten();
    let entries = (history
        .as_ref()
        .or_else(|| lookups.tables.get(table as usize)))
    .filter(|_| count >= KEY)
    .ok_or_else(lookup::not_lent)?;
    let time = match entries.is_timed() {
        true => time(lookups, arguments.get(TIME), table < 0, &read)?,
        false => Some(BEFORE_ALL),
    };
    let columns = match time {
        Some(time) => in_force(entries, (arguments, count), time, read)?,
        None => None,
    };
    give((columns.and_then(|columns| columns.get(column as usize))).unwrap_or(&Value::Null))
}

fn time(
    lookups: &Lookups,
    stored: Stored,
    is_in_micros: bool,
    read: impl Fn(usize) -> Result<Value>,
) -> Result<Option<i64>> {
    Ok(match stored {
        Stored::Int(micros) if is_in_micros => Some(micros),
        _ if let Some(time) = stored_time(lookups.times.of_source(), stored) => Some(time),
        _ => (lookups.times.read(&read(TIME)?).ok().flatten()).map(|time| time.instant),
    })
}

#[inline(always)]
fn in_force<'e>(
    entries: &'e Entries,
    (arguments, count): (&impl StoredRow, usize),
    time: i64,
    read: impl Fn(usize) -> Result<Value>,
) -> Result<Option<&'e [Value]>> {
    let mut bytes = if count == KEY + 1 {
        Vec::new()
    } else {
        KEY_BYTES.take()
    };
    let columns = match stored_key(KEY..count, arguments, &mut bytes) {
        Some(key) => (key.and_then(|key| entries.find(key, time).0)).map(|at| entries.columns(at)),
        None => {
            let key = (KEY..count).map(read).collect::<Result<Vec<_>>>()?;
            entries.in_force(&key, time).0
        }
    };
    if bytes.capacity() > 0 {
        KEY_BYTES.set(bytes);
    }
    Ok(columns)
}
