//! `wr_unique` and `wr_union`.

use std::borrow::Cow;

use serde_json::Value as Json;

use super::multiset::Multiset;
use super::prelude::*;

pub type Unique = Distinct<false>;
pub type Union = Distinct<true>;

/// Repeats are counted so that a row can leave a frame. A state holds each value once.
#[derive(Clone, Debug)]
pub struct Distinct<const OF_ARRAYS: bool> {
    values: Multiset,
    include_nulls: bool,
}

impl<const OF_ARRAYS: bool> Distinct<OF_ARRAYS> {
    fn members(value: &Value) -> Result<Cow<'_, [Value]>> {
        if !OF_ARRAYS {
            return Ok(Cow::Borrowed(std::slice::from_ref(value)));
        }
        let mut elements = elements(value)?;
        elements.retain(|element| !element.is_null());
        Ok(Cow::Owned(elements))
    }

    /// Each value in its best form.
    fn distinct(&self) -> Vec<Value> {
        // The list, and the text or bytes that are made of it in a buffer that doubles.
        memory::claim(3 * self.values.size());
        let mut values: Vec<_> = self.values.iter().map(|(value, _)| value.clone()).collect();
        values.dedup_by(|next, kept| next.order(kept).is_eq());
        values
    }
}

/// The elements of an array of any dimensions.
fn elements(array: &Value) -> Result<Vec<Value>> {
    let elements = match array {
        Value::Array(elements) => Some(elements.to_vec()),
        Value::Foreign(foreign) => foreign.kind.elements(&foreign.bytes)?,
        _ => array.as_text().and_then(elements_of_json),
    };
    elements.ok_or_else(|| {
        Error::new(
            ErrorKind::InvalidText,
            format!("{} is not an array", array.quoted()),
        )
        .with_hint(
            "An array in text is JSON, such as [1, 2]. For the distinct values of a plain column, \
             use wr_unique.",
        )
    })
}

fn elements_of_json(text: &str) -> Option<Vec<Value>> {
    // Two lists of the elements, each of which doubles.
    let commas = text.bytes().filter(|byte| *byte == b',').count();
    memory::claim(commas * 2 * (size_of::<Json>() + size_of::<Value>()));
    let json = serde_json::from_str(text).ok().filter(Json::is_array)?;
    Some(flatten(json, Vec::new()))
}

fn flatten(json: Json, mut elements: Vec<Value>) -> Vec<Value> {
    elements.push(match json {
        Json::Array(inner) => {
            return inner
                .into_iter()
                .fold(elements, |all, next| flatten(next, all));
        }
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(flag),
        Json::Number(number) => number
            .as_i64()
            .map_or_else(|| number.as_f64().into(), Value::Int),
        Json::String(text) => Value::Text(text),
        Json::Object(_) => Value::Json(json.to_string().into()),
    });
    elements
}

impl<const OF_ARRAYS: bool> Accumulator for Distinct<OF_ARRAYS> {
    const FUNCTION: Function = {
        const X: Parameter = Parameter::new("x", Role::StoredOrdered);
        const ARRAY: Parameter = Parameter::new("x", Role::Array);
        let function = match OF_ARRAYS {
            false => Function::new::<Self>(
                "unique",
                14,
                &[X, Parameter::INCLUDE_NULLS],
                Returns::ArrayOfInput,
            )
            .with_aliases(&["set"]),
            true => Function::new::<Self>("union", 15, &[ARRAY], Returns::Input),
        };
        function.with_removal(Removal::Rows).keeping_values()
    };

    fn empty(settings: Settings) -> Self {
        Self {
            values: Multiset::default(),
            include_nulls: !OF_ARRAYS && settings.include_nulls.unwrap_or(true),
        }
    }

    fn settings(&self) -> Settings {
        match OF_ARRAYS {
            false => Settings::including_nulls(self.include_nulls),
            true => Settings::default(),
        }
    }

    fn takes(&self, row: Row) -> bool {
        !row[0].is_null() || self.include_nulls
    }

    fn add(&mut self, row: Row) -> Result<()> {
        for value in Self::members(row[0])?.iter() {
            self.values.insert(value.clone(), 1);
        }
        Ok(())
    }

    fn remove(&mut self, row: Row) -> Result<()> {
        Self::members(row[0])?
            .iter()
            .try_for_each(|value| self.values.remove(value, 1))
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        for (value, count) in later.values.iter() {
            self.values.insert(value.clone(), count);
        }
        Ok(())
    }

    fn value(&self, _: u64) -> Result<Value> {
        Ok(Value::Array(self.distinct().into()))
    }

    fn figures(&self, _: u64) -> Vec<(&'static str, Value)> {
        vec![("values", Value::Array(self.distinct().into()))]
    }

    fn is_possible(&self, count: u64) -> bool {
        let has_null = self
            .values
            .first()
            .is_some_and(|(least, _)| least.is_null());
        (self.include_nulls || !has_null) && (OF_ARRAYS || (1..=count).contains(&self.values.len()))
    }

    fn write(&self, writer: &mut Writer) {
        let mut values = self.distinct();
        if writer.is_portable() {
            // Text that spells a number is plain text to other engines, and takes its place as such.
            for value in &mut values {
                if let Value::Spelled(spelled) = value {
                    *value = Value::Text(std::mem::take(&mut spelled.text));
                }
            }
            values.sort();
            values.dedup();
        }
        writer.values(&values);
    }

    fn read(settings: Settings, reader: &mut Reader) -> Result<Self> {
        let mut distinct = Self::empty(settings);
        let mut values = Vec::new();
        for _ in 0..reader.length()? {
            let value = match OF_ARRAYS {
                true => reader.value()?,
                false => reader.stored_value()?,
            };
            memory::claim(value.size());
            memory::push(&mut values, (value, 1));
        }
        // Another engine may have had them in another order.
        values.sort_unstable();
        distinct.values.insert_sorted(values.into_iter());
        Ok(distinct)
    }
}
