//! `tags`, `signals` and `hold_until`: values that last from one sample to the next.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::json::{Node, Object};
use super::{PREVIOUS, Term, choice, exact_duration};
use crate::base::imported::{self, DecimalMark};
use crate::{Error, ErrorKind, Result, Value};

/// Each may become a column of a helper view, beside the fields.
const MOST_SIGNALS: usize = 1000;
pub(super) const SIGNAL_KEYS: [&str; 6] =
    ["tag", "when", "value", "good", "max_hold", "min_duration"];
pub(super) const TAGS_KEYS: [&str; 6] =
    ["field", "when", "value", "good", "max_hold", "min_duration"];
pub(super) const HOLD_UNTIL: [(&str, bool); 2] = [("last_row", false), ("now", true)];

/// All of a config's signals.
#[derive(Clone, Debug)]
pub struct Signals {
    /// The field that names a row's tag, in a tall table.
    pub tag_field: Option<Term>,
    /// In the order of their names.
    pub list: Vec<Signal>,
    /// Whether they hold to the watermark, rather than to the partition's last row.
    pub hold_until_now: bool,
}

/// One signal, with the defaults of `tags`. Each member stands for the key of the same name.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Signal {
    pub name: String,
    pub path: String,
    /// Each as [`tag_name`] gives it.
    pub tags: BTreeSet<String>,
    pub when: Option<Term>,
    /// It is a field's name, or else SQL. Only the source can tell which.
    pub value: Term,
    pub value_as_sql: Option<Term>,
    pub good: Option<Term>,
    pub max_hold: Option<i64>,
    pub min_duration: Option<MinDuration>,
}

/// How long a value must last.
#[derive(Clone, Debug)]
pub enum MinDuration {
    /// Any value.
    Each(i64),
    /// Only some, by their names.
    Named(BTreeMap<String, i64>),
}

/// The one text for all spellings of a tag: `17`, `17.0` and `"17"` are one, and `"017"` is another.
pub fn tag_name(tag: &Value) -> String {
    let text = tag.to_string();
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let number = imported::spelled_number(text, DecimalMark::Point);
    match number.filter(|_| text.contains('.') && !imported::is_identifier(text)) {
        Some(number) => number
            .equal_integer()
            .map_or(text.into(), |n| n.to_string()),
        None => text.to_owned(),
    }
}

fn value_name(value: &Value) -> String {
    match tag_name(value) {
        name if name.eq_ignore_ascii_case("true") => "1".into(),
        name if name.eq_ignore_ascii_case("false") => "0".into(),
        name => name,
    }
}

impl MinDuration {
    fn parse(node: &Node) -> Result<Self> {
        if !node.json.is_object() {
            return exact_duration(node).map(Self::Each);
        }
        let mut named = BTreeMap::new();
        for (value, node) in node.object()?.members() {
            if (named.insert(value_name(&value.into()), exact_duration(&node)?)).is_some() {
                let error = Error::invalid("this value has a duration under another spelling too");
                return Err(node.locate(error.with_hint("Keep one of the two.")));
            }
        }
        Ok(Self::Named(named))
    }

    /// That of one value, which is NULL for being unknown.
    pub fn of(&self, value: &Value) -> i64 {
        match self {
            Self::Each(length) => *length,
            Self::Named(named) => named.get(&value_name(value)).copied().unwrap_or(0),
        }
    }
}

impl Signals {
    pub(super) fn parse(config: &Object) -> Result<Option<Self>> {
        let Some(node) = config.get("signals") else {
            let hint = "Name the signals too, as in \"signals\": {\"temperature\": {}}.";
            let error = Error::invalid("it means nothing without \"signals\"").with_hint(hint);
            let stray = ["tags", "hold_until"]
                .iter()
                .find_map(|key| config.get(key));
            return stray.map_or(Ok(None), |node| Err(node.locate(error)));
        };
        let tags = config.optional("tags", |tags| tags.object()?.only(&TAGS_KEYS))?;
        let tag_field = tags
            .as_ref()
            .map(|tags| Term::field(&tags.required("field")?));
        let signal = |(name, node): (_, Node)| Signal::parse(name, &node, tags.as_ref());
        let mut list = (node.object()?.members().map(signal)).collect::<Result<Vec<_>>>()?;
        if list.is_empty() {
            return Err(node.expected("an object of one signal or more"));
        }
        if list.len() > MOST_SIGNALS {
            let message = format!("it has {} entries, and the limit is 1,000", list.len());
            return Err(node.locate(Error::new(ErrorKind::Limit, message)));
        }
        // `jsonb` keeps no order of keys.
        list.sort_by_cached_key(|signal| signal.name.to_lowercase());
        let is_twice =
            |pair: &&[Signal]| pair[0].name.to_lowercase() == pair[1].name.to_lowercase();
        if let Some(pair) = list.windows(2).find(is_twice) {
            let error = Error::invalid("two signals have names that differ only in case");
            return Err(error.with_hint("Rename one.").within(&pair[1].path));
        }
        Ok(Some(Self {
            tag_field: tag_field.transpose()?,
            list,
            hold_until_now: choice(config, "hold_until", &HOLD_UNTIL)?,
        }))
    }
}

impl Signal {
    fn parse(name: &str, node: &Node, tags: Option<&Object>) -> Result<Self> {
        let is_previous =
            (name.split('.').next()).is_some_and(|x| x.eq_ignore_ascii_case(PREVIOUS));
        if name.trim().is_empty() || name.contains('\0') || name.starts_with("_wr_") || is_previous
        {
            let error = Error::invalid("a signal cannot have this name");
            return Err(node.locate(error.with_hint("Give it another, and its tag under \"tag\".")));
        }
        let own = match node.json {
            Json::Object(_) => Some(node.object()?.only(&SIGNAL_KEYS)?),
            Json::Bool(_) => return Err(node.expected("a tag, or an object such as {}")),
            _ => None,
        };
        // A `null` of its own takes a default away.
        let key = |key| match &own {
            Some(own) if own.is_null(key) || own.get(key).is_some() => own.get(key),
            _ => tags?.get(key),
        };
        let tag = own
            .as_ref()
            .map_or(Some(node.clone()), |own| own.get("tag"));
        let max_hold = key("max_hold").map(|node| match exact_duration(&node)? {
            0 => Err(node.expected("a duration above 0")),
            length => Ok(length),
        });
        let value = key("value").map(|node| match node.json {
            Json::Number(_) | Json::Bool(_) => Ok(Term::named(&node.json.to_string(), &node.path)),
            _ => Term::field(&node),
        });
        Ok(Self {
            name: name.to_owned(),
            path: node.path.clone(),
            tags: match (tag, tags) {
                (Some(tag), Some(_)) => tag_names(&tag)?,
                (Some(tag), None) => return Err(tag.locate(needs_tags())),
                (None, Some(_)) => [tag_name(&name.into())].into(),
                (None, None) => BTreeSet::new(),
            },
            when: key("when").as_ref().map(Term::sql).transpose()?,
            value: value.unwrap_or_else(|| Ok(Term::named(name, &node.path)))?,
            value_as_sql: key("value").and_then(|node| Term::sql(&node).ok()),
            good: key("good").as_ref().map(Term::sql).transpose()?,
            max_hold: max_hold.transpose()?,
            min_duration: key("min_duration")
                .as_ref()
                .map(MinDuration::parse)
                .transpose()?,
        })
    }
}

fn tag_names(node: &Node) -> Result<BTreeSet<String>> {
    let name = |node: Node| node.scalar().map(|tag| tag_name(&tag));
    match node.json.as_array() {
        Some(list) if list.is_empty() => Err(node.expected("one tag or more")),
        Some(_) => node.each(name).map(BTreeSet::from_iter),
        None => name(node.clone()).map(|name| [name].into()),
    }
}

fn needs_tags() -> Error {
    Error::invalid("this is a tag, and \"tags\" does not say which field holds the tags").with_hint(
        "Add \"tags\": {\"field\": …, \"value\": …}. In a table with a column for each sensor, \
         write {\"value\": \"the column\"} here.",
    )
}
