//! States: partial aggregates as bytes that any engine and any later release can read.
//!
//! A state is the format's version, the function's code, what [`Partial::write`] writes, and a
//! CRC-32 of all that. `docs/states.md` specifies the format.

use super::{Function, MERGE, Partial, Setting, Settings};
use crate::base::codec::{Reader, Writer, damaged};
use crate::base::exact;
use crate::{Error, ErrorKind, Result, Value};

/// The version of the format that this release writes.
pub const VERSION: u8 = 1;

const LARGEST: usize = 256 << 20;

pub(super) fn encode(partial: &dyn Partial) -> Result<Vec<u8>> {
    let mut writer = Writer::portable();
    writer.byte(VERSION);
    write_with_function(partial, &mut writer);
    if let Some(name) = writer.foreign_type() {
        let message = format!("a state cannot hold a value of type {name}");
        return Err(Error::new(ErrorKind::Unsupported, message).with_hint(
            "Cast it to a boolean, integer, float, numeric, text, bytea, uuid, date or timestamp.",
        ));
    }
    writer.raw(&crc32fast::hash(writer.as_bytes()).to_le_bytes());
    check_size(writer.as_bytes())?;
    Ok(writer.into_bytes())
}

/// Reads a state. With `imported_text`, stored text that spells a number orders as that number.
///
/// # Errors
/// If the value is not a state, or is damaged, cut short or of a later version.
pub fn decode(state: &Value, imported_text: bool) -> Result<Box<dyn Partial>> {
    let Value::Bytes(bytes) = state else {
        let message = format!("{} is not a state", state.quoted());
        return Err(Error::new(ErrorKind::WrongType, message)
            .with_hint("A state is the bytes that a function such as wr_sum_state returns."));
    };
    check_size(bytes)?;
    let Some((covered @ [version, body @ ..], checksum)) = bytes.split_last_chunk() else {
        return Err(corrupt("the state is cut short"));
    };
    if crc32fast::hash(covered) != u32::from_le_bytes(*checksum) {
        return Err(corrupt(match read_body(&bytes[1..], false) {
            Ok((_, rest)) if rest >= checksum.len() => {
                "the state is damaged: its checksum is wrong"
            }
            _ => "the state is cut short, or its layout is damaged",
        }));
    }
    if *version > VERSION {
        return Err(from_later_release(format!(
            "the state has format version {version}, and this release reads up to version {VERSION}"
        )));
    }
    let (partial, _) = read_body(body, imported_text)?;
    // One comparison refuses all that no release writes: padding, disorder, repeats and the like.
    if encode(&*partial)? != **bytes {
        return Err(damaged("not in canonical form"));
    }
    Ok(partial)
}

/// The partial, and how many bytes follow it.
fn read_body(body: &[u8], imported_text: bool) -> Result<(Box<dyn Partial>, usize)> {
    let mut reader = Reader::new(body).with_imported_text(imported_text);
    let partial = read_with_function(&mut reader)?;
    Ok((partial, reader.rest().len()))
}

pub(super) fn write_with_function(partial: &dyn Partial, writer: &mut Writer) {
    writer.byte(partial.function().code);
    partial.write(writer);
}

pub(super) fn read_with_function(reader: &mut Reader) -> Result<Box<dyn Partial>> {
    let code = reader.byte()?;
    let function = Function::all()
        .find(|function| function.code == code && code != MERGE.code)
        .ok_or_else(|| {
            from_later_release(format!(
                "the state is of function {code}, which this release lacks"
            ))
        })?;
    let mut partial = function.start(Settings::default());
    partial.restore(reader)?;
    Ok(partial)
}

/// `wr_combine`: the state of the rows of both. NULL is skipped.
///
/// # Errors
/// As for [`decode`] and [`Partial::merge`].
pub fn combine(a: &Value, b: &Value, imported_text: bool) -> Result<Value> {
    let mut merged = MERGE.start(Settings {
        imported_text,
        ..Settings::default()
    });
    merged.add(&[a])?;
    merged.add(&[b])?;
    merged.state()
}

/// `wr_retract`: `a` without the rows of `b`. A NULL `b` has no rows, and a NULL `a` gives NULL.
///
/// # Errors
/// As for [`decode`] and [`Partial::retract`].
pub fn retract(a: &Value, b: &Value) -> Result<Value> {
    if a.is_null() {
        return Ok(Value::Null);
    }
    let mut rest = decode(a, false)?;
    if !b.is_null() {
        rest.retract(&*decode(b, false)?)?;
    }
    rest.state()
}

/// `wr_value`: the final value. NULL gives NULL.
///
/// # Errors
/// As for [`decode`] and [`Partial::value`].
pub fn value(state: &Value, imported_text: bool) -> Result<Value> {
    match state {
        Value::Null => Ok(Value::Null),
        _ => decode(state, imported_text)?.value(),
    }
}

/// `wr_quantile_of`: any quantile of the rows of a quantile's state. A NULL state gives NULL.
///
/// # Errors
/// As for [`decode`], if the state is of another function, or if `q` is not between 0 and 1.
pub fn quantile(state: &Value, q: &Value) -> Result<Value> {
    if q.is_null() {
        return Err(Setting::Q.refusal(q));
    }
    let q = exact::float(q)?;
    Settings::new(None, Some(q))?;
    if state.is_null() {
        return Ok(Value::Null);
    }
    let partial = decode(state, false)?;
    partial.quantile(q).unwrap_or_else(|| {
        let message = format!("a state of wr_{} has no quantiles", partial.function().name);
        Err(Error::invalid(message).with_hint(
            "Store the state of wr_approx_quantile, wr_quantile, wr_quantile_disc or wr_median.",
        ))
    })
}

/// `wr_describe`: a JSON object of what the state holds. NULL gives NULL.
///
/// # Errors
/// As for [`decode`].
pub fn describe(state: &Value) -> Result<Value> {
    if state.is_null() {
        return Ok(Value::Null);
    }
    let partial = decode(state, false)?;
    let mut members = vec![
        ("function", partial.function().name.into()),
        ("version", Value::Int(VERSION.into())),
        ("count", Value::Int(partial.count() as i64)),
    ];
    if partial.count() > 0 {
        members.extend(partial.settings().named());
    }
    members.extend(partial.figures());
    Ok(Value::object(members))
}

fn check_size(state: &[u8]) -> Result<()> {
    if state.len() <= LARGEST {
        return Ok(());
    }
    let message = format!(
        "a state of {} bytes is past the limit of 256 MiB",
        state.len()
    );
    Err(Error::new(ErrorKind::Limit, message)
        .with_hint("Use smaller groups, or round the values so that fewer are distinct."))
}

fn corrupt(message: &str) -> Error {
    Error::new(ErrorKind::Corrupt, message)
        .with_hint("Store and send states whole and as bytes: bytea or BLOB, not text.")
}

fn from_later_release(message: String) -> Error {
    Error::new(ErrorKind::Unsupported, message).with_hint("Upgrade Windrow to read it.")
}
