//! What is stored for a stream beyond what a view has.

use serde::{Deserialize, Serialize};

use super::{Order, Plan};

/// What a stream's definition has beyond a view's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StreamDefinition {
    /// The name of its table, which lies beside the helpers.
    pub name: String,
    /// The source's name at creation, with its schema if that is another.
    pub source: (Option<String>, String),
    pub triggers: String,
    pub has_events: bool,
    /// The source's columns that the config reads.
    pub used: Vec<String>,
    /// The columns that a computed time follows from.
    pub clock: Option<Vec<String>>,
    /// The creator's settings, under which the config's SQL always runs.
    pub settings: Vec<(String, String)>,
    /// The output that each column of the table holds, where those are not in the outputs' order.
    #[serde(skip_serializing_if = "Order::is_natural")]
    pub order: Order,
    /// The fields that a reset has added since rows were frozen, each by its place and with that time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub added_fields: Vec<(usize, i64)>,
}

impl Plan {
    /// See [`StreamDefinition::added_fields`].
    #[inline]
    pub(crate) fn added_fields(&self) -> &[(usize, i64)] {
        (self.definition.stream.as_ref()).map_or(&[], |stream| &stream.added_fields)
    }
}
