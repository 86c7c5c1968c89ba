//! The small tables that a config reads besides its source: its `lookups`, and its calendar.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::json::{Node, Object};
use super::{Config, Term, Windowing, members, past_limit, zone};
use crate::base::sql::tokens::{Quotes, Token, tokens};
use crate::base::sql::{self, Identifier, quote};
use crate::base::time::Zone;
use crate::{Error, Result, Value};

const MOST_LOOKUPS: usize = 64;
/// Each is an argument of an SQL function.
const MOST_KEYS: usize = 32;
pub(super) const LOOKUP_KEYS: [&str; 5] = ["table", "on", "from", "until", "input_zone"];
/// The keys of a config that are read once for a partition or a window, and not for each row.
const READ_BY_WINDOWS: [&str; 3] = ["outputs", "having", "time_zone"];

/// A lookup, or the calendar. Each [`Term`] names a column of its table, except where noted.
#[derive(Clone, Debug)]
pub struct Table {
    /// The lookup's name, or `None` for the calendar.
    pub lookup: Option<String>,
    /// The table, written as in SQL.
    pub table: Term,
    /// Each column of the key, and the field that it must be equal to.
    pub on: Vec<(Term, Term)>,
    /// When an entry starts.
    pub from: Option<Term>,
    /// When it ends.
    pub until: Option<Term>,
    /// The zone of those times, where it is not the source's.
    pub zone: Option<Zone>,
    /// What the calendar outputs.
    pub columns: Vec<Term>,
    /// Whether a partition or a window reads it, whatever its rows do.
    pub is_read_by_windows: bool,
}

/// One of the computed fields that stands for `<lookup>.<column>`. It is a field only if the table
/// turns out to have that column.
#[derive(Clone, Debug)]
pub struct LookedUp {
    /// Its place among the computed fields.
    pub computed: usize,
    /// The lookup's place among the tables.
    pub table: usize,
    /// The column, as the config spells it.
    pub column: String,
}

impl Table {
    fn parse(lookup: Option<&str>, object: &Object) -> Result<Self> {
        let mut on = members(object, "on", |column, node| {
            Ok((Term::named(column, &node.path), Term::field(&node)?))
        })?;
        if on.len() > MOST_KEYS {
            let found = format!("{} columns under \"on\"", on.len());
            return Err(object.locate(past_limit(&found, "32")));
        }
        // `jsonb` keeps no order of keys.
        on.sort_by(|(a, _), (b, _)| a.text.cmp(&b.text));
        let until = object.optional("until", Term::field)?;
        let zone = zone(object, "input_zone")?;
        let from = match lookup.is_none() || until.is_some() || zone.is_some() {
            true => Some(Term::field(&object.required("from")?)?),
            false => object.optional("from", Term::field)?,
        };
        Ok(Self {
            lookup: lookup.map(str::to_owned),
            table: Term::field(&object.required("table")?)?,
            on,
            from,
            until,
            zone,
            columns: object.list("columns", Term::field)?,
            is_read_by_windows: lookup.is_none(),
        })
    }

    /// Puts the table's name before an error.
    pub fn locate(&self, error: Error) -> Error {
        let kind = self.lookup.as_ref().map_or("calendar", |_| "lookup table");
        let name = Value::from(self.table.text.as_str()).quoted();
        error.within(format!("{kind} {name}"))
    }

    /// A term that reads just what the lookup does. It never runs.
    fn dependencies(&self, time: Option<&Term>) -> Term {
        let fields = self.on.iter().map(|(_, field)| field);
        let fields: Vec<_> = fields.chain(self.from.as_ref().and(time)).collect();
        let identifier = |field: &&Term| Identifier {
            name: field.text.clone(),
            quoted: true,
            called: false,
        };
        let names = fields.iter().map(|field| quote(&field.text));
        Term {
            text: format!("coalesce({})", sql::list(names.chain(["NULL".into()]))),
            identifiers: Some(fields.iter().map(identifier).collect()),
            path: self.table.path.trim_end_matches(".table").to_owned(),
        }
    }
}

/// The lookups by name, and then the calendar.
pub(super) fn parse(config: &Object, window: &Windowing) -> Result<Vec<Table>> {
    let mut tables = members(config, "lookups", |name, node: Node| {
        if name.is_empty() || name.contains('.') || name.eq_ignore_ascii_case("previous") {
            let error = Error::invalid("a lookup cannot have this name");
            return Err(node.locate(error.with_hint("Use a name without a dot, such as \"tag\".")));
        }
        Table::parse(Some(name), &node.object()?.only(&LOOKUP_KEYS)?)
    })?;
    if tables.len() > MOST_LOOKUPS {
        return Err(past_limit(&format!("{} lookups", tables.len()), "64"));
    }
    let folded = |table: &Table| table.lookup.as_deref().map(str::to_lowercase);
    tables.sort_by_key(folded);
    if let Some(pair) = (tables.windows(2)).find(|pair| folded(&pair[0]) == folded(&pair[1])) {
        let error = Error::invalid("two lookups have names that differ only in case");
        return Err(pair[1].table.locate(error));
    }
    if let Windowing::Calendar { .. } = window {
        tables.push(Table::parse(None, &config.required("window")?.object()?)?);
    }
    Ok(tables)
}

impl Config {
    /// The calendar that cuts the windows, if one does.
    pub fn calendar(&self) -> Option<&Table> {
        self.tables.last().filter(|table| table.lookup.is_none())
    }

    /// Adds a computed field for each `<lookup>.<column>` that any text in the config may mean.
    pub(super) fn with_lookup_fields(mut self) -> Self {
        for (index, table) in self.tables.iter_mut().enumerate() {
            let Some(lookup) = &table.lookup else {
                continue;
            };
            let mut columns = BTreeMap::new();
            for key in READ_BY_WINDOWS {
                add_mentions(&self.json[key], lookup, &mut columns);
            }
            table.is_read_by_windows = !columns.is_empty();
            add_mentions(&self.json, lookup, &mut columns);
            for column in columns.into_values() {
                let name = format!("{lookup}.{column}");
                if (self.computed.iter()).any(|(own, _)| own.eq_ignore_ascii_case(&name)) {
                    continue;
                }
                self.looked_up.push(LookedUp {
                    computed: self.computed.len(),
                    table: index,
                    column,
                });
                let term = table.dependencies(self.time_field.as_ref());
                self.computed.push((name, term));
            }
        }
        self
    }
}

/// Adds what follows a lookup's name and a dot, as a field or in SQL, by its lower case.
fn add_mentions(json: &Json, lookup: &str, columns: &mut BTreeMap<String, String>) {
    let mut add = |text: &str| {
        let joined = joined_names(text, |name| name.eq_ignore_ascii_case(lookup));
        let tokens: Vec<_> = tokens(&joined, Quotes::Standard).collect();
        for name in tokens.iter().filter_map(Token::name).chain([text]) {
            if let Some((start, column)) = name.split_once('.')
                && start.eq_ignore_ascii_case(lookup)
            {
                (columns.entry(column.to_lowercase())).or_insert_with(|| column.to_owned());
            }
        }
    };
    match json {
        Json::String(text) => add(text),
        Json::Array(elements) => {
            (elements.iter()).for_each(|json| add_mentions(json, lookup, columns));
        }
        Json::Object(members) => {
            members.keys().for_each(|key| add(key));
            (members.values()).for_each(|json| add_mentions(json, lookup, columns));
        }
        _ => {}
    }
}

/// SQL in which each `first.second` is the one name `"first.second"`, if `is_first` says so.
pub(super) fn joined_names(sql: &str, is_first: impl Fn(&str) -> bool) -> String {
    let (mut joined, mut copied) = (String::new(), 0);
    for name in (sql::dotted_names(sql).iter()).filter(|name| is_first(&name.table.name)) {
        joined += &sql[copied..name.span.start];
        joined += &quote(&format!("{}.{}", name.table.name, name.column.name));
        copied = name.span.end;
    }
    joined + &sql[copied..]
}
