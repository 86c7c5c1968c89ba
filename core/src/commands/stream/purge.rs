//! `wr_purge`: deletes a source's old rows, and changes no result.

use super::freeze::{freeze_all, source_and_streams};
use crate::base::sql::{self, Conditions, quote};
use crate::base::time::TimeReader;
use crate::catalog::owner::{as_owner, owner_of};
use crate::catalog::{Entry, Tables};
use crate::config::{BEFORE_ALL, read_json, read_times};
use crate::host::Host;
use crate::stream::{Goal, Stream};
use crate::{Error, ErrorKind, Result, Value};

/// `wr_purge(source, before)`. It gives the number of rows deleted.
///
/// # Errors
/// As for a refresh, if `before` lies in the future, and if no stream says what a row's time is.
pub fn purge(host: &dyn Host, arguments: &[Value]) -> Result<Value> {
    let (source, entries) = source_and_streams(host, arguments)?;
    let is_timed = |entry: &&Entry| !Tables::of(entry).triggers.stamps_arrival;
    // The delete runs the SQL of each computed time, so it runs as the owner of that SQL.
    let computed: Vec<_> = entries
        .iter()
        .filter(|entry| entry.stream_definition().clock.is_some())
        .collect();
    let Some(deleter) = computed.first().copied().or(entries.iter().find(is_timed)) else {
        let message = format!("{} has no stream with a time field", host.shown(&source)?);
        let hint = "Only a stream's config says what a row's time is. Use DELETE instead.";
        return Err(Error::new(ErrorKind::WrongObject, message).with_hint(hint));
    };
    for entry in &computed {
        if owner_of(host, &entry.helpers)? != owner_of(host, &deleter.helpers)? {
            let message = "streams of different owners compute their times by SQL";
            return Err(
                Error::new(ErrorKind::Unsupported, message).with_hint("Give them one owner.")
            );
        }
    }
    host.atomic(|| purge_all(host, &entries, deleter, &arguments[1]))
}

/// All streams and the delete see the same rows, so none that commits meanwhile is lost.
fn purge_all(host: &dyn Host, entries: &[Entry], deleter: &Entry, before: &Value) -> Result<Value> {
    let mut conditions = Conditions::default();
    let mut streams = freeze_all(host, entries, before, |stream, before| {
        add_is_before(stream, before, &mut conditions)
    })?;
    let delete = format!("DELETE FROM {}{conditions}", deleter.source);
    let deleted = as_owner(host, deleter, || {
        host.execute(&delete, &conditions.parameters)
    })?;
    for (entry, stream) in entries.iter().zip(&mut streams) {
        as_owner(host, entry, || stream.refresh(Goal::default()))?;
    }
    host.unpin();
    Ok(Value::Int(deleted.count as i64))
}

/// Adds the condition that a row of the source is before a time.
fn add_is_before(stream: &Stream, before: i64, conditions: &mut Conditions) -> Result<()> {
    let Some(time) = stream.plan.time_input() else {
        return Ok(());
    };
    let (host, config) = (stream.host, &stream.plan.config.json);
    let reading =
        ["time_format", "input_zone", "decimal"].map(|key| (key.to_owned(), config[key].clone()));
    let reading =
        host.literal(&serde_json::Value::Object(reading.into_iter().collect()).to_string());
    let test = |time: &str| {
        format!(
            "{}({time}, {reading}, {before})",
            host.function("_wr_before")
        )
    };
    let Some(columns) = stream.definition().clock else {
        let column = quote(&time.column.name);
        // The spelling of rows that the filter leaves out is not known.
        if !time.stored.may_be_text() && !host.is_dynamically_typed() {
            stream.progress.spelling.bound_time(
                host,
                &stream.plan,
                &column,
                &(BEFORE_ALL..before),
                conditions,
            );
        }
        let decimal = stream.plan.config.decimal;
        conditions.add(test(&host.without_marks(&column, &time.missing, decimal)));
        return Ok(());
    };
    host.check_helper(&stream.tables.clock)?;
    let identity = host.identity(&columns);
    let (clock, test) = (&stream.tables.clock, test(&sql::quote("_wr_time")));
    conditions.add(format!(
        "{identity} {} (SELECT {identity} FROM {clock} WHERE {test})",
        host.builtin("IN")
    ));
    Ok(())
}

/// The reader for the settings that `_wr_before` is given.
///
/// # Errors
/// If they are not valid.
pub fn time_reader(settings: &str) -> Result<TimeReader> {
    read_times(&read_json(settings)?)
}

/// What `_wr_before` gives. A row whose time cannot be read is kept.
pub fn is_before(times: &TimeReader, time: &Value, before: &Value) -> bool {
    matches!((times.read(time), before), (Ok(Some(time)), Value::Int(before)) if time.instant < *before)
}
