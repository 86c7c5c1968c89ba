//! Makes a stored definition's helper views again, as this release would.

use std::collections::BTreeSet;

use super::{Binder, outputs};
use crate::base::sql::Name;
use crate::base::sql::tokens::{Kind, Quotes, Token, tokens};
use crate::config::Config;
use crate::host::Host;
use crate::model::{Definition, Helpers};
use crate::{Error, ErrorKind, Result};

/// Gives the new definition. Each output keeps its type; those that ought to have another are
/// [`Definition::mistyped`]. SQL that was once accepted is not checked for determinism again.
///
/// After an error the old helper views may be gone, so call it within `Session::attempt`.
pub(crate) fn rebind<'a>(
    host: &'a dyn Host,
    config: &'a Config,
    source: &'a Name,
    helpers: &Helpers,
    stored: &'a Definition,
) -> Result<(Binder<'a>, Definition)> {
    let before = bindings(host, config, helpers)?;
    let binder = Binder::among(host, config, source, Some(helpers), Some(stored), false)?;
    let (mut definition, _) = binder.build(helpers)?;
    if let Some(lost) = before.difference(&bindings(host, config, helpers)?).next() {
        let message = format!(
            "its SQL would no longer mean {lost}, as after a rename, or under another search_path \
             or TimeZone than at its creation"
        );
        return Err(Error::new(ErrorKind::WrongObject, message));
    }
    outputs::restore_types(host, stored, &mut definition)?;
    definition.lists_rejects = stored.lists_rejects;
    definition.stream.clone_from(&stored.stream);
    Ok((binder, definition))
}

/// What the engine has made of the names and literals in the helper views, where the same config
/// could come to mean something else: the source's columns, users' objects, and times.
fn bindings(host: &dyn Host, config: &Config, helpers: &Helpers) -> Result<BTreeSet<String>> {
    let custom =
        (0..config.fields.len()).flat_map(|index| [helpers.combine(index), helpers.lower(index)]);
    let mut found = BTreeSet::new();
    for helper in custom.chain([helpers.rows()]) {
        if let Some(sql) = host.view_sql(&helper)? {
            let tokens: Vec<_> = tokens(&sql, Quotes::Standard).collect();
            let is_static = !host.is_dynamically_typed();
            found.extend((0..tokens.len()).filter_map(|at| binding(&tokens[at..], is_static)));
        }
    }
    Ok(found)
}

/// The binding that some tokens start with. Only a `is_static` engine stores more than the text.
fn binding(tokens: &[Token], is_static: bool) -> Option<String> {
    let is_own = |token: &Token| token.name().is_some_and(|name| name.starts_with("_wr_"));
    match tokens {
        [column, word, alias, ..] if word.is("as") && alias.name()?.starts_with("_wr_column") => {
            (!is_own(column)).then(|| Some(format!("the column \"{}\"", column.name()?)))?
        }
        _ if !is_static => None,
        [time, colon, _, kind, ..] if matches!(time.kind, Kind::Text(_)) && colon.is(":") => {
            let is_time = ["timestamp", "date", "time", "interval"]
                .iter()
                .any(|name| kind.is(name));
            is_time.then(|| time.text.to_owned())
        }
        [before, schema, dot, name, after, ..] if dot.is(".") && !is_own(name) => {
            let is_object = after.is("(")
                || ["from", "join", ":", "collate"]
                    .iter()
                    .any(|word| before.is(word));
            is_object.then(|| format!("{}.{}", schema.text, name.text))
        }
        _ => None,
    }
}
