//! Finds names for a new view or stream.

use super::{Entry, Tables, remove_gone};
use crate::base::sql::{self, Name};
use crate::host::Host;
use crate::model::Helpers;
use crate::{Error, ErrorKind, Result};

/// Checks that a name is free with each of these suffixes, and finds names for its helpers.
pub(crate) fn reserve(host: &dyn Host, name: &Name, suffixes: &[&str]) -> Result<Helpers> {
    let same_name = Vec::from_iter(Entry::stream_named(host, name)?);
    let same_name = host.atomic(|| remove_gone(host, same_name.clone()))?;
    for wanted in suffixes.iter().map(|suffix| name.with_suffix(suffix)) {
        check_length(host, &wanted.name)?;
        if host.relation(&wanted)?.is_some() || !same_name.is_empty() {
            let message = format!("{} already exists", host.shown(&wanted)?);
            let hint = "Choose another name, or remove the view or stream with wr_drop.";
            return Err(Error::new(ErrorKind::AlreadyExists, message).with_hint(hint));
        }
    }
    let room = host.longest_name() - Helpers::LONGEST_PREFIX - "_999".len();
    let start = &name.name[..name.name.floor_char_boundary(room)];
    // One that was renamed keeps its helpers. Those of one dropped by plain SQL are taken over.
    let mut entries = Entry::views(host)?;
    entries.extend(Entry::streams_where(host, |other| {
        Ok(other.schema == name.schema)
    })?);
    let is_free = |helpers: &Helpers| {
        let is_same = |other: &Helpers| {
            other.schema == helpers.schema && other.stem.eq_ignore_ascii_case(&helpers.stem)
        };
        !entries.iter().any(|entry| is_same(&entry.helpers))
    };
    let stems = [start.to_owned()]
        .into_iter()
        .chain((2..).map(|n| format!("{start}_{n}")));
    let schema = name.schema.clone();
    let mut candidates = stems.map(|stem| Helpers {
        schema: schema.clone(),
        stem,
    });
    Ok(candidates
        .find(is_free)
        .expect("there is always a further number"))
}

/// Finds the start of the names of a stream's triggers. Its number follows from the stream's whole
/// name, so that no suffix makes it another stream's, as `_t` would for `hourly` and `hourly_t`.
pub(crate) fn name_triggers(host: &dyn Host, source: &Name, helpers: &Helpers) -> Result<String> {
    let pending = Tables::pending_of(helpers);
    let mut number = crc32fast::hash(pending.to_string().as_bytes()) as u16;
    loop {
        let name = format!("_wr_{number:04x}_{}", helpers.stem);
        if !host.is_trigger_name_taken(&name, source, &pending)? {
            return Ok(name);
        }
        number = number.wrapping_add(1);
    }
}

/// Refuses a name that the engine would cut short.
pub(crate) fn check_length(host: &dyn Host, name: &str) -> Result<()> {
    if name.len() <= host.longest_name() {
        return Ok(());
    }
    let (name, longest) = (sql::quote(name), host.longest_name());
    let message = format!("the name {name} is too long: the limit is {longest} bytes");
    Err(Error::new(ErrorKind::Limit, message).with_hint("Use a shorter name."))
}
