//! The output's columns.

use super::Plan;
use super::definition::Definition;
use crate::base::Class;
use crate::base::time::TimeKind;
use crate::config::Config;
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
    /// The value of this one of a calendar's `columns`.
    Entry(usize),
    /// The result of this one of the fields.
    Field(usize),
    /// The result of this one of `outputs`.
    Derived(usize),
    /// `window_end`
    End,
    /// `window_complete`
    Complete,
    /// `window_warnings`
    Warnings,
}

impl Slot {
    /// Whether it says which window a row is of, rather than what came of that.
    pub(crate) fn names_window(self) -> bool {
        !matches!(
            self,
            Self::Field(_) | Self::Derived(_) | Self::Complete | Self::Warnings
        )
    }
}

/// The output's columns with their names.
pub fn layout(config: &Config, definition: &Definition) -> Result<Vec<(Slot, String)>> {
    let mut slots = window_layout(config, definition)?;
    let is_field = |(slot, _): &(Slot, String)| matches!(slot, Slot::Field(_));
    let after_fields = slots.iter().rposition(is_field).map_or(0, |last| last + 1);
    let outputs = config.derivation.outputs.iter().enumerate();
    let outputs = (outputs.filter(|(_, output)| !output.hidden))
        .map(|(index, output)| (Slot::Derived(index), output.to_field.clone()));
    slots.splice(after_fields..after_fields, outputs);
    slots.retain(|(slot, _)| !matches!(slot, Slot::Field(at) if config.fields[*at].hidden));
    Ok(slots)
}

/// The columns that `outputs` read, hidden ones too. A field replaces the automatic column of its name.
pub fn window_layout(config: &Config, definition: &Definition) -> Result<Vec<(Slot, String)>> {
    // A lookup's column keeps the lookup's name before its own where another field has that.
    let name = |term, others: &[(Slot, String)]| {
        let input = definition.input(term)?;
        let short = definition.output_name(config, input);
        let terms = config.partition_by.iter().chain(config.window.keys());
        let is_taken = others
            .iter()
            .any(|(_, other)| other.eq_ignore_ascii_case(short))
            || terms
                .into_iter()
                .any(|other| other.text.eq_ignore_ascii_case(short));
        Result::<_>::Ok(if is_taken { &input.column.name } else { short }.to_owned())
    };
    let time = config.time_field.as_ref();
    let start = time.map_or(Ok("window_start".to_owned()), |term| name(term, &[]))?;
    let mut slots = vec![(Slot::Start, start)];
    for (index, term) in config.partition_by.iter().enumerate() {
        slots.push((Slot::Partition(index), name(term, &slots)?));
    }
    for (index, term) in config.window.keys().iter().enumerate() {
        slots.push((Slot::Key(index), name(term, &slots)?));
    }
    let columns = definition.calendar_columns(config).iter().enumerate();
    slots.extend(columns.map(|(index, column)| (Slot::Entry(index), column.name.clone())));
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

    /// An instant as the start and end columns hold it, if they are of this class.
    ///
    /// # Errors
    /// If it lies outside the years 1 to 9999.
    pub fn write_time(&self, class: Class, instant: i64) -> Result<Value> {
        let kind = match class {
            Class::Instant => TimeKind::Instant,
            Class::Timestamp => TimeKind::Timestamp,
            Class::Int => TimeKind::Integer,
            Class::Float => TimeKind::Float,
            Class::Numeric => TimeKind::Numeric,
            _ => TimeKind::Text,
        };
        self.config.times.write(instant, kind)
    }

    /// An output row as a JSON object.
    pub(crate) fn output_record(&self, row: &[Value]) -> Value {
        let names = self.definition.outputs.iter().map(|column| &column.name);
        Value::object(names.zip(row.iter().cloned()))
    }
}
