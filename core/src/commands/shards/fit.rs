//! Whether the parts' windows, put together, are those that one table would give.

use super::protocol::other_release;
use super::serve::Description;
use crate::base::sql::{Name, quote};
use crate::config::{Config, Term};
use crate::host::{Host, Spread};
use crate::model::{Definition, Input};
use crate::{Error, ErrorKind, Result};

fn unsupported(message: String, hint: &str) -> Error {
    Error::new(ErrorKind::Unsupported, message).with_hint(hint)
}

fn not_by_partition(key: &str) -> Error {
    let key = quote(key);
    unsupported(
        format!(
            "its source is sharded by {key}, which is not under \"partition_by\", so a window's \
             rows could be on several shards"
        ),
        "Add that column, or use wr_create_view, which brings the rows to this server.",
    )
}

/// What can be told before any shard is asked.
pub fn check_source(
    host: &dyn Host,
    source: &Name,
    spread: &Spread,
    config: &Config,
) -> Result<()> {
    let shown = host.shown(source)?;
    if !host.has_privileges(host.caller(), source, &["SELECT"])? {
        let message = format!("permission denied for table {shown}");
        return Err(Error::new(ErrorKind::NotPermitted, message));
    }
    if host.has_row_security(source)? {
        return Err(unsupported(
            format!("its source {shown} has row-level security, which does not reach the shards"),
            "Use wr_create_view.",
        ));
    }
    if config.json["rights"] == "reader" {
        return Err(unsupported(
            "$.rights: the shards are read with the owner's rights".into(),
            "Leave the key out, or use wr_create_view.",
        ));
    }
    let is_named = |key: &&String| {
        let names = |term: &Term| term.text.to_lowercase() == key.to_lowercase();
        config.partition_by.iter().any(names)
    };
    (spread.keys.iter().find(|key| !is_named(key))).map_or(Ok(()), |key| Err(not_by_partition(key)))
}

/// The place under `partition_by` of each key. Keys that differ in the source must stay apart.
pub fn key_places(spread: &Spread, config: &Config, definition: &Definition) -> Result<Vec<usize>> {
    let inputs = (config.partition_by.iter()).map(|term| definition.input(term));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let place = |key: &String| {
        let is_key = |input: &&Input| input.in_source && input.column.name == *key;
        let place = (inputs.iter().position(is_key)).ok_or_else(|| not_by_partition(key))?;
        let key = quote(key);
        let (fault, hint) = match inputs[place] {
            input if input.is_converted() => (
                "is read as numbers",
                format!("Add \"field_types\": {{{key}: \"text\"}} to the config."),
            ),
            input if !input.missing.is_empty() => (
                "has marks for missing values",
                "Write \"missing\" as an object that names only other fields.".to_owned(),
            ),
            _ => return Ok(place),
        };
        let message = format!("the shard key {key} {fault}, so two shards could share a partition");
        Err(unsupported(message, &hint))
    };
    spread.keys.iter().map(place).collect()
}

/// The one description that fits all the parts, each of which comes with its shard's label.
pub fn agreed(
    spread: &Spread,
    config: &Config,
    parts: Vec<(String, Description)>,
) -> Result<(Definition, Description)> {
    let mut first = None;
    for (label, description) in parts {
        let definition = Definition::from_json(description.definition.clone())?;
        key_places(spread, config, &definition)?;
        match &first {
            Some((other, wanted, _)) => check_same_types((other, wanted), (&label, &definition))?,
            None => first = Some((label, definition, description)),
        }
    }
    let (_, definition, description) = first.ok_or_else(other_release)?;
    Ok((definition, description))
}

fn check_same_types(a: (&String, &Definition), b: (&String, &Definition)) -> Result<()> {
    let columns = |definition: &Definition| -> Vec<_> {
        let inputs = definition.inputs.iter().map(|input| &input.column);
        inputs.chain(&definition.outputs).cloned().collect()
    };
    let (ours, theirs) = (columns(a.1), columns(b.1));
    let fault = match ours.iter().zip(&theirs).find(|(a, b)| a != b) {
        Some((ours, theirs)) if ours.name == theirs.name => format!(
            "{} is {} on the shard {}, and {} on the shard {}",
            quote(&ours.name),
            ours.type_name,
            a.0,
            theirs.type_name,
            b.0
        ),
        None if ours.len() == theirs.len() => return Ok(()),
        _ => format!("the shards {} and {} give other columns", a.0, b.0),
    };
    Err(Error::new(ErrorKind::WrongType, fault).with_hint(
        "Give the shards' tables the same columns. The type of text that is read as numbers follows \
         from each shard's rows, so call it \"text\" under \"field_types\", and cast it under \
         \"computed\".",
    ))
}
