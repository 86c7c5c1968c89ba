//! Walks a config's JSON, so that each error can give its path and the nearest valid name.

use serde_json::{Map, Value as Json};

use super::suggest::{listed, unknown};
use crate::{Error, ErrorKind, Result, Value};

/// Each entry of a list becomes a column, and neither engine allows more of those.
const MOST_ENTRIES: usize = 2000;

/// A value in a config, with the path to it.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub json: &'a Json,
    pub path: String,
    root: &'a Json,
}

/// An object in a config.
pub struct Object<'a> {
    members: &'a Map<String, Json>,
    path: String,
    root: &'a Json,
}

impl<'a> Node<'a> {
    pub fn root(json: &'a Json) -> Self {
        let path = "$".to_owned();
        let root = json;
        Self { json, path, root }
    }

    /// Whether the config has a lookup of this name.
    pub fn has_lookup(&self, name: &str) -> bool {
        let mut lookups = self.root["lookups"].as_object().into_iter().flatten();
        lookups.any(|(own, lookup)| own.eq_ignore_ascii_case(name) && !lookup.is_null())
    }

    /// Puts the path before an error.
    pub fn locate(&self, error: Error) -> Error {
        error.within(&self.path)
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = Value::Json(self.json.to_string().into()).quoted();
        self.locate(Error::invalid(format!("expected {what}, found {found}")))
    }

    pub fn text(&self) -> Result<&'a str> {
        self.json.as_str().ok_or_else(|| self.expected("text"))
    }

    pub fn flag(&self) -> Result<bool> {
        (self.json.as_bool()).ok_or_else(|| self.expected("true or false"))
    }

    pub fn count(&self) -> Result<u64> {
        let count = self.json.as_u64().filter(|n| (1..1 << 62).contains(n));
        count.ok_or_else(|| self.expected("a whole number above 0"))
    }

    /// Text or a number.
    pub fn scalar(&self) -> Result<Value> {
        match self.json {
            Json::String(text) => Ok(text.as_str().into()),
            Json::Number(n) => Ok(n.as_i64().map_or(n.as_f64().into(), Value::Int)),
            _ => Err(self.expected("text or a number")),
        }
    }

    /// Text, as `parse` reads it.
    pub fn parsed<T>(&self, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        parse(self.text()?).map_err(|error| self.locate(error))
    }

    /// One of a few words, in any case.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let word = self.text()?;
        let mut all = choices.iter();
        let found = all.find(|(choice, _)| choice.eq_ignore_ascii_case(word));
        found.map(|(_, meaning)| *meaning).ok_or_else(|| {
            self.locate(unknown(
                "value",
                word,
                choices.iter().map(|(word, _)| *word),
            ))
        })
    }

    /// Each element of an array. Text alone stands for an array of one.
    pub fn each<T>(&self, mut read: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        let elements = match self.json {
            Json::Array(elements) => {
                self.check_length(elements.len())?;
                elements.iter().enumerate()
            }
            Json::String(_) => return Ok(vec![read(self.clone())?]),
            _ => return Err(self.expected("an array")),
        };
        let node = |(index, json)| Node {
            json,
            path: format!("{}[{index}]", self.path),
            root: self.root,
        };
        elements.map(node).map(read).collect()
    }

    pub fn object(&self) -> Result<Object<'a>> {
        let members = (self.json.as_object()).ok_or_else(|| self.expected("an object"))?;
        self.check_length(members.len())?;
        let (path, root) = (self.path.clone(), self.root);
        Ok(Object {
            members,
            path,
            root,
        })
    }

    fn check_length(&self, length: usize) -> Result<()> {
        if length <= MOST_ENTRIES {
            return Ok(());
        }
        let message = format!("it has {length} entries, and the limit is 2,000");
        Err(self.locate(Error::new(ErrorKind::Limit, message)))
    }
}

impl<'a> Object<'a> {
    /// Refuses any key but these.
    pub fn only(self, keys: &[&str]) -> Result<Self> {
        self.only_or(keys, |_| None)
    }

    /// As [`Object::only`], where `home` says whose key a stray one is, such as `a span window`.
    pub fn only_or(self, keys: &[&str], home: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let Some((key, node)) = self.members().find(|(key, _)| !keys.contains(key)) else {
            return Ok(self);
        };
        let error = unknown("key", key, keys.iter().copied());
        Err(node.locate(match home(key) {
            Some(home) => {
                let keys = listed(keys);
                error.with_hint(format!("It is a key of {home}. The keys here are {keys}."))
            }
            None => error,
        }))
    }

    /// The members that are not `null`.
    pub fn members(&self) -> impl Iterator<Item = (&'a str, Node<'a>)> + use<'a> {
        let (parent, root) = (self.path.clone(), self.root);
        (self.members.iter().filter(|(_, json)| !json.is_null())).map(move |(key, json)| {
            let path = format!("{parent}.{key}");
            (key.as_str(), Node { json, path, root })
        })
    }

    pub fn is_null(&self, key: &str) -> bool {
        self.members.get(key).is_some_and(Json::is_null)
    }

    /// A member. One that is `null` counts as absent.
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        let json = self.members.get(key).filter(|json| !json.is_null())?;
        let (path, root) = (format!("{}.{key}", self.path), self.root);
        Some(Node { json, path, root })
    }

    pub fn required(&self, key: &str) -> Result<Node<'a>> {
        let missing = || self.locate(Error::invalid(format!("the key \"{key}\" is missing")));
        self.get(key).ok_or_else(missing)
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Node<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).as_ref().map(read).transpose()
    }

    /// The elements of a member that is an array, or none if it is absent.
    pub fn list<T>(&self, key: &str, read: impl Fn(&Node<'a>) -> Result<T>) -> Result<Vec<T>> {
        let list = self.optional(key, |list| list.each(|node| read(&node)));
        list.map(Option::unwrap_or_default)
    }

    pub fn locate(&self, error: Error) -> Error {
        error.within(&self.path)
    }
}
