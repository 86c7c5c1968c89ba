//! Wires `outputs` and `having` to the values that they read.
//!
//! Their helper view takes a *wide row*: the window's columns, then its hidden fields, what it has
//! looked up, and what is read of the window before.

use serde::{Deserialize, Serialize};

use super::layout::window_layout;
use super::{Definition, Helpers, Plan, Slot, corrupt};
use crate::Result;
use crate::base::sql::Name;
use crate::base::{Class, Column};
use crate::config::Config;

/// What a definition keeps for `outputs`, `having` and `hidden`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DerivedDefinition {
    /// The columns that the hidden fields would have.
    pub hidden: Vec<Column>,
    /// The columns that are read of the window before.
    pub previous: Vec<String>,
    /// The outputs as the helper view gives them, each after those that it uses.
    pub order: Vec<usize>,
    /// What is read of lookups, each after the values that are its key.
    pub lookups: Vec<WindowValue>,
}

/// A field that has one value for a whole window.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WindowValue {
    /// The field's name, and its type once it is read.
    pub column: Column,
    /// Whether it is text that is read as a number.
    pub is_converted: bool,
    /// Where it comes from.
    pub origin: Origin,
}

/// Where a [`WindowValue`] comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Origin {
    /// This one of `partition_by`.
    Partition(usize),
    /// This one of a change window's fields.
    Key(usize),
    /// A lookup's column, for the key that some earlier values make.
    Entry {
        table: usize,
        column: usize,
        key: Vec<usize>,
    },
}

impl DerivedDefinition {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Definition {
    /// A column by its name, be it that of a hidden field.
    pub(crate) fn column_named(&self, name: &str) -> Option<&Column> {
        (self.outputs.iter().chain(&self.derived.hidden)).find(|column| column.name == name)
    }
}

/// Where one of the helper view's results goes.
pub struct Target {
    pub result: usize,
    pub column: usize,
    /// Whether it is true or false, which SQLite gives as an integer.
    pub is_flag: bool,
}

pub struct DerivedPlan {
    pub view: Name,
    pub hidden: Vec<Slot>,
    pub previous: Vec<Slot>,
    pub targets: Vec<Target>,
}

impl DerivedPlan {
    /// `None` for a config with no SQL over its windows.
    pub(super) fn wire(
        config: &Config,
        definition: &Definition,
        helpers: &Helpers,
        slots: &[Slot],
    ) -> Result<Option<Self>> {
        if config.derivation.is_empty() {
            return Ok(None);
        }
        let (stored, layout) = (&definition.derived, window_layout(config, definition)?);
        let slot = |name: &String| {
            let found = layout.iter().find(|(_, other)| other == name);
            (found.map(|(slot, _)| *slot)).ok_or_else(|| corrupt("columns of another config"))
        };
        let mut sorted = stored.order.clone();
        sorted.sort_unstable();
        let can_look_up = |(at, value): (usize, &WindowValue)| match &value.origin {
            Origin::Entry { table, key, .. } => {
                *table < config.tables.len() && key.iter().all(|part| *part < at)
            }
            _ => true,
        };
        if !sorted.into_iter().eq(0..config.derivation.outputs.len())
            || !stored.lookups.iter().enumerate().all(can_look_up)
        {
            return Err(corrupt("outputs of another config"));
        }
        let target = |(result, index): (usize, &usize)| {
            let column = (slots.iter()).position(|slot| *slot == Slot::Derived(*index))?;
            Some(Target {
                result,
                column,
                is_flag: definition.outputs[column].class == Class::Bool,
            })
        };
        let hidden = stored.hidden.iter().map(|column| slot(&column.name));
        Ok(Some(Self {
            view: helpers.derived(),
            hidden: hidden.collect::<Result<_>>()?,
            previous: stored.previous.iter().map(slot).collect::<Result<_>>()?,
            targets: stored.order.iter().enumerate().filter_map(target).collect(),
        }))
    }
}

impl Plan {
    /// What each window keeps of the one before.
    #[inline]
    pub(crate) fn previous_slots(&self) -> &[Slot] {
        (self.derived.as_ref()).map_or(&[], |derived| &derived.previous)
    }

    /// Whether the outputs read one of the config's tables.
    pub(crate) fn outputs_read(&self, wanted: usize) -> bool {
        let mut values = self.definition.derived.lookups.iter();
        values.any(|value| matches!(value.origin, Origin::Entry { table, .. } if table == wanted))
    }

    /// Whether a window's row depends on the window before.
    pub fn reads_previous(&self) -> bool {
        !self.previous_slots().is_empty()
    }
}
