//! The SQL functions that manage views, and those that their helper views call.

use std::ops::RangeInclusive;

use rusqlite::types::ValueRef;
use windrow_core::base::missing::MissingMarks;
use windrow_core::commands::{catalog, shards};
use windrow_core::config::tag_name;
use windrow_core::host::{Command, Report};
use windrow_core::model::Reading;
use windrow_core::{Result, Value, imported, model, view};

use crate::host::{Access, Sqlite};
use crate::sys::function::{Effects, giving_scalar, scalar};
use crate::sys::{Call, Connection, feed};
use crate::table_function::{self, Signature};
use crate::{host, value};

/// Registers a function that writes to the database. It gets a value for each possible argument.
pub fn command(
    db: &Connection,
    name: &'static str,
    arities: RangeInclusive<i32>,
    body: Command,
) -> Result<()> {
    on_database(db, name, arities, Access::Writes, body)
}

/// The same for one that only reads.
pub fn query(
    db: &Connection,
    name: &'static str,
    arities: RangeInclusive<i32>,
    body: Command,
) -> Result<()> {
    on_database(db, name, arities, Access::Reads, body)
}

fn on_database(
    db: &Connection,
    name: &'static str,
    arities: RangeInclusive<i32>,
    access: Access,
    body: Command,
) -> Result<()> {
    let count = *arities.end() as usize;
    scalar(db, name, arities, Effects::Database, move |call| {
        let arguments = (0..count).map(|index| call.value(index));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        call.with_connection(|db| {
            let host = Sqlite::new(db);
            host.check_caller(name, access)?;
            body(&host, &arguments)
        })
    })
}

/// Registers a table function that works on the database.
pub fn report(
    db: &Connection,
    (name, columns): (&'static str, &'static [&'static str]),
    (arguments, required): (&'static [&'static str], usize),
    body: Report,
) -> Result<()> {
    let effects = Effects::Database;
    let signature = Signature {
        name,
        columns,
        arguments,
        required,
        effects,
    };
    table_function::register(db, signature, move |db, arguments| {
        host::with(db, |host| body(host, arguments))
    })
}

pub fn register(db: &Connection) -> Result<()> {
    crate::view_table::register(db)?;
    feed::register(db)?;
    command(db, "wr_create_view", 3..=3, view::create)?;
    command(db, "wr_replace", 3..=3, view::replace)?;
    command(db, "wr_distribute", 1..=4, shards::distribute)?;
    command(db, "wr_drop", 1..=2, catalog::drop)?;
    let list = ("wr_list", &["name", "kind", "source", "config"][..]);
    report(db, list, (&[], 0), catalog::list)?;

    for (name, kind) in [
        ("_wr_number", Reading::Number),
        ("_wr_float", Reading::Float),
    ] {
        // A config's SQL calls these wherever it names a column of numbers.
        giving_scalar(db, name, 2..=2, Effects::Pure, move |call| {
            match call.raw(0) {
                ValueRef::Real(x) => call.set_float(x),
                ValueRef::Integer(n) if kind == Reading::Float => call.set_float(n as f64),
                ValueRef::Integer(n) => call.set_integer(n),
                _ => call.set_result(&number(call, kind)?.unwrap_or_default()),
            }
            Ok(())
        })?;
    }
    scalar(db, "_wr_strict_number", 1..=1, Effects::Pure, |call| {
        let mut value = call.value(0)?;
        (Reading::Number.apply(&mut value, imported::DecimalMark::Point)).map(|()| value)
    })?;
    scalar(db, "_wr_unreadable", 3..=3, Effects::Pure, |call| {
        Ok(Value::Bool(number(call, Reading::Number)?.is_none()))
    })?;
    scalar(db, "_wr_may_lie_within", 3..=3, Effects::Pure, |call| {
        let [from, to] = [1, 2].map(|at| call.raw(at).as_i64().unwrap_or_default());
        let text = call.raw(0).as_bytes().unwrap_or_default();
        Ok(Value::Bool(windrow_core::scan::may_lie_within(
            text, from, to,
        )))
    })?;
    scalar(db, "_wr_flag", 1..=1, Effects::Pure, |call| {
        imported::flag(&call.value(0)?).map(Value::Bool)
    })?;
    scalar(db, "_wr_tag", 1..=1, Effects::Pure, |call| {
        let tag = Some(call.value(0)?).filter(|tag| !tag.is_null());
        Ok(tag.map(|tag| tag_name(&tag)).into())
    })?;
    scalar(db, "_wr_is_missing", 3..=3, Effects::Pure, |call| {
        let marks = call.cached(1, || {
            MissingMarks::parse(&call.value(1)?.to_string(), call.value(2)? == Value::Int(1))
        })?;
        let mut cell = Value::Null;
        value::read_cell(call.raw(0), &mut cell);
        Ok(Value::Bool(marks.has(&cell)))
    })?;
    giving_scalar(db, "_wr_lookup", -1..=-1, Effects::Pure, |call| {
        let read = |index| {
            let mut cell = Value::Null;
            value::read_cell(call.raw(index), &mut cell);
            Ok(cell)
        };
        windrow_core::host::look_up((call, call.count()), read, |value| {
            call.set_result(value);
            Ok(())
        })
    })?;
    giving_scalar(db, "_wr_argument", 1..=1, Effects::Varying, |call| {
        let index = call.raw(0).as_i64().unwrap_or(-1) as usize;
        windrow_core::host::with_argument(index, |value| call.set_result(value));
        Ok(())
    })
}

#[inline(never)]
fn number(call: &Call, kind: Reading) -> Result<Option<Value>> {
    let (mut cell, decimal_comma) = (Value::Null, call.value(1)? == Value::Int(1));
    value::read_cell(call.raw(0), &mut cell);
    Ok(model::number_in_sql(cell, kind, decimal_comma))
}
