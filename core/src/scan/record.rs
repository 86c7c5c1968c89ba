//! A bad row as errors and lists of rejects show it.

use serde_json::{Map, Value as Json};

use crate::model::{Fault, Plan, Row};
use crate::{Error, Value};

const LONGEST_RECORD_IN_AN_ERROR: usize = 400;

/// A whole source row.
pub struct Record {
    pub json: Value,
    /// Whether every column is NULL or empty.
    pub is_blank: bool,
}

impl Fault {
    /// Whether the row has a time, and that lies before `time`.
    pub fn is_before(&self, row: &Row, time: i64) -> bool {
        self.has_time && row.time < time
    }

    /// The error, with the row that it is about.
    pub fn identified(&self, record: &Record) -> Error {
        identified(&self.error, &record.json)
    }
}

/// An error, with the row that it is about.
pub(super) fn identified(error: &Error, record: &Value) -> Error {
    let row = crate::base::value::shortened(record, LONGEST_RECORD_IN_AN_ERROR);
    let message = format!("{}, in the row {row}", error.message());
    let fix = "Fix or delete the row, or set \"on_record_error\".";
    Error::new(error.kind(), message).with_hint(error.hint().unwrap_or(fix))
}

impl Record {
    pub fn new(plan: &Plan, values: &[Value]) -> Self {
        let is_empty = |text: &str| text.trim().is_empty();
        let names = plan
            .definition
            .record
            .iter()
            .map(|(name, _)| name.as_deref());
        let Some(names) = names.collect::<Option<Vec<_>>>() else {
            let text = values.first().and_then(Value::as_text).unwrap_or_default();
            let mut members: Map<_, _> = serde_json::from_str(text).unwrap_or_default();
            members.retain(|name, _| !name.starts_with("_wr_"));
            let is_blank = |value: &Json| value.is_null() || value.as_str().is_some_and(is_empty);
            return Self {
                is_blank: members.values().all(is_blank),
                json: Value::Json(Json::Object(members).to_string().into()),
            };
        };
        let is_blank = |value: &Value| value.is_null() || value.as_text().is_some_and(is_empty);
        Self {
            is_blank: values.iter().all(is_blank),
            json: Value::object(names.into_iter().zip(values.iter().cloned())),
        }
    }
}
