//! Takes the marks for missing values out of the fields that have them.
//!
//! The helper view's first layer does so for all SQL. An input that is just a column is selected as
//! it is stored, and loses its marks when its row is read, so that indexes and direct scans serve.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::scope::{Field, Scope};
use super::select::carried;
use crate::base::missing::MissingMarks;
use crate::base::{Class, Column};
use crate::config::Term;
use crate::model::Input;
use crate::{Error, ErrorKind, Result, Value};

/// The column in the layers that has a field with its marks still in it.
pub fn with_marks(field: Field) -> String {
    format!("{}_stored", carried(field))
}

fn can_hold_marks(class: Class) -> bool {
    class.is_number() || class.may_be_text() || class == Class::Other
}

impl Scope<'_> {
    /// The marks of each field that has any.
    pub(super) fn find_marks(&self) -> Result<BTreeMap<Field, Vec<Json>>> {
        let missing = &self.config.missing;
        let mut found = BTreeMap::new();
        for (index, column) in self.columns[..self.visible].iter().enumerate() {
            let marks = self.as_column_holds(column, &missing.everywhere);
            found.insert(Field::Source(index), marks);
        }
        for (term, marks) in &missing.by_field {
            let is_signal = self.staging.signal_named(&term.text).is_some();
            if is_signal && self.find(&term.text, None).is_none() {
                continue;
            }
            // Marks go before anything reads a column, also a computed field that hides it.
            let field = match self.field(term)? {
                field @ Field::Computed(index) => {
                    self.find(&term.text, Some(index)).unwrap_or(field)
                }
                field => field,
            };
            let marks = match field {
                Field::Source(index) if !can_hold_marks(self.columns[index].class) => {
                    return Err(term.locate(holds_no_marks(&self.columns[index])));
                }
                Field::Source(index) => self.as_column_holds(&self.columns[index], marks),
                _ => marks.clone(),
            };
            found.entry(field).or_default().extend(marks);
        }
        found.retain(|_, marks| !marks.is_empty());
        Ok(found)
    }

    /// The marks that can occur in a column, as they occur there.
    fn as_column_holds(&self, column: &Column, marks: &[Json]) -> Vec<Json> {
        if !can_hold_marks(column.class) {
            return Vec::new();
        }
        if !column.class.is_number() || self.host.is_dynamically_typed() {
            return marks.to_vec();
        }
        let marks = MissingMarks::new(marks, self.config.decimal);
        let held = marks.numbers().iter().map(|number| match number {
            Value::Int(n) if column.type_name != "real" => Json::from(*n),
            _ => {
                let x = number.as_float().unwrap_or_default();
                let is_single = column.type_name == "real";
                let x = if is_single { f64::from(x as f32) } else { x };
                // JSON has no number for an infinity.
                serde_json::Number::from_f64(x).map_or(x.to_string().into(), Json::Number)
            }
        });
        held.collect()
    }

    /// `sql`, which gives a field, with NULL for the field's marks.
    pub fn without_marks(&self, field: Field, sql: &str) -> String {
        let marks = self.marks.get(&field).map_or(&[][..], Vec::as_slice);
        self.host.without_marks(sql, marks, self.config.decimal)
    }

    /// The marks that are still in the input with a signal's values: its column's, and its own.
    pub(super) fn marks_of_signal(&self, signal: usize, value: &Input) -> Vec<Json> {
        let named = self.config.missing.by_field.iter();
        let own = named.filter(|(term, _)| self.staging.signal_named(&term.text) == Some(signal));
        let own: Vec<_> = own.flat_map(|(_, marks)| marks.clone()).collect();
        [
            value.missing.clone(),
            self.as_column_holds(&value.column, &own),
        ]
        .concat()
    }

    /// For a value that SQL makes, the condition that it has lost a mark on its way.
    pub(super) fn is_marked(&self, value: &Term) -> Result<Option<Term>> {
        let mut fields = match value.is_sql() {
            true => self.fields_under(value, None),
            false => match self.field(value)? {
                field @ Field::Computed(index) => {
                    let mut under = self.fields_under(&self.config.computed[index].1, Some(index));
                    under.insert(field);
                    under
                }
                Field::Source(_) => return Ok(None),
            },
        };
        fields.retain(|field| self.marks.contains_key(field));
        let is_mark = |field| {
            format!(
                "({} IS NOT NULL AND {} IS NULL)",
                with_marks(field),
                carried(field)
            )
        };
        let conditions: Vec<_> = fields.into_iter().map(is_mark).collect();
        (!conditions.is_empty())
            .then(|| Term::of_sql(conditions.join(" OR "), &value.path))
            .transpose()
    }

    /// Leaves it to the reader of rows to take the marks out of the inputs that are just a column.
    pub(super) fn leave_marks_to_reader(&self, inputs: &mut [(Input, String)]) {
        let columns = self.marks.iter().filter_map(|(field, marks)| match field {
            Field::Source(_) => Some((carried(*field), (*field, marks))),
            _ => None,
        });
        let columns: BTreeMap<_, _> = columns.collect();
        for (input, sql) in inputs {
            if let Some((field, marks)) = columns.get(sql) {
                (*sql, input.missing) = (with_marks(*field), marks.to_vec());
            }
        }
    }
}

fn holds_no_marks(column: &Column) -> Error {
    let name = Value::from(column.name.as_str()).quoted();
    let message = format!(
        "{name} is of type {}, and only text and numbers have marks",
        column.type_name
    );
    Error::new(ErrorKind::WrongType, message).with_hint("Use nullif() under \"computed\".")
}
