//! The output's columns, and a window as a row of them.

use super::Plan;
use super::definition::Definition;
use crate::base::time::TimeKind;
use crate::base::{Class, Column};
use crate::config::Config;
use crate::engine::Window;
use crate::host::Host;
use crate::{Result, Value};

/// What an output column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// The window's start.
    Start,
    /// The value of this one of `partition_by`.
    Partition(usize),
    /// The value of this one of a change window's fields.
    Key(usize),
    /// The result of this one of the fields.
    Field(usize),
    /// `window_end`
    End,
    /// `window_complete`
    Complete,
    /// `window_warnings`
    Warnings,
}

/// The output's columns with their names. A field replaces the automatic column of its name.
pub fn layout(config: &Config, definition: &Definition) -> Result<Vec<(Slot, String)>> {
    let name = |term| Result::<_>::Ok(definition.input(term)?.column.name.clone());
    let start = (config.time_field.as_ref()).map_or(Ok("window_start".to_owned()), name)?;
    let mut slots = vec![(Slot::Start, start)];
    for (index, term) in config.partition_by.iter().enumerate() {
        slots.push((Slot::Partition(index), name(term)?));
    }
    for (index, term) in config.window.keys().iter().enumerate() {
        slots.push((Slot::Key(index), name(term)?));
    }
    let fields = config.fields.iter().enumerate();
    slots.extend(fields.map(|(index, field)| (Slot::Field(index), field.to_field.clone())));
    slots.push((Slot::End, "window_end".into()));
    slots.push((Slot::Complete, "window_complete".into()));
    slots.push((Slot::Warnings, "window_warnings".into()));

    let mut kept: Vec<(Slot, String)> = Vec::new();
    for (slot, name) in slots {
        let is_named = |other: &str| other.eq_ignore_ascii_case(&name);
        let is_replaced = (config.fields.iter()).any(|field| is_named(&field.to_field));
        if is_replaced && !matches!(slot, Slot::Field(_)) {
            continue;
        }
        match kept.iter().position(|(_, other)| is_named(other)) {
            None => kept.push((slot, name)),
            // A view over another may be timed or parted by that one's window columns.
            Some(earlier) if matches!(slot, Slot::End | Slot::Complete | Slot::Warnings) => {
                kept[earlier].1 = match kept[earlier].0 {
                    Slot::Start => "window_start".into(),
                    _ => format!("source_{name}"),
                };
                kept.push((slot, name));
            }
            Some(_) => {}
        }
    }
    Ok(kept)
}

/// The class of the column that holds times of this kind.
pub fn class_of_times(kind: TimeKind) -> Class {
    match kind {
        TimeKind::Instant => Class::Instant,
        TimeKind::Timestamp => Class::Timestamp,
        TimeKind::Integer => Class::Int,
        TimeKind::Float => Class::Float,
        TimeKind::Numeric => Class::Numeric,
        TimeKind::Text => Class::Text,
    }
}

impl Plan {
    /// The place of a slot among the output's columns, unless a field has replaced it.
    pub fn column_of(&self, slot: Slot) -> Option<usize> {
        self.slots.iter().position(|other| *other == slot)
    }

    /// The columns that a reader gets.
    pub fn columns(&self, host: &dyn Host) -> Vec<Column> {
        match self.definition.lists_rejects {
            true => crate::view::reject_columns(host),
            false => self.definition.outputs.clone(),
        }
    }

    /// Settles the kind of the output's times, where the source had no row to tell at creation.
    #[cold]
    pub(super) fn adopt_time_class(&self, time: &Value) {
        (self.time_class).set(class_of_times(self.config.times.kind_of(time)));
    }

    /// An instant as the start and end columns hold it.
    ///
    /// # Errors
    /// If it lies outside the years 1 to 9999.
    pub fn write_time(&self, instant: i64) -> Result<Value> {
        let kind = match self.time_class.get() {
            Class::Instant => TimeKind::Instant,
            Class::Timestamp => TimeKind::Timestamp,
            Class::Int => TimeKind::Integer,
            Class::Float => TimeKind::Float,
            Class::Numeric => TimeKind::Numeric,
            _ => TimeKind::Text,
        };
        self.config.times.write(instant, kind)
    }

    /// Adds a window's row to `row`.
    pub(crate) fn write_output(
        &self,
        partition: &[Value],
        window: &Window,
        watermark: i64,
        row: &mut Vec<Value>,
    ) -> Result<()> {
        let start = row.len();
        row.resize(start + self.slots.len(), Value::Null);
        self.set_output(partition, window, watermark, &mut row[start..])
    }

    /// Makes `row` a window's row, in the memory that its values have.
    #[inline]
    pub(crate) fn set_output(
        &self,
        partition: &[Value],
        window: &Window,
        watermark: i64,
        row: &mut [Value],
    ) -> Result<()> {
        for (slot, value) in self.slots.iter().zip(row) {
            match *slot {
                Slot::Start => *value = self.write_time(window.start)?,
                Slot::Partition(index) => value.set(&partition[index]),
                Slot::Key(index) => value.set(&window.key[index]),
                Slot::Field(index) => value.set(&window.values[index]),
                Slot::End => *value = self.write_time(window.end)?,
                Slot::Complete => *value = Value::Bool(window.is_complete(watermark)),
                Slot::Warnings => value.set(&window.warnings),
            }
        }
        Ok(())
    }

    /// An output row as a JSON object.
    pub(crate) fn output_record(&self, row: &[Value]) -> Value {
        let names = self.definition.outputs.iter().map(|column| &column.name);
        Value::object(names.zip(row.iter().cloned()))
    }
}
