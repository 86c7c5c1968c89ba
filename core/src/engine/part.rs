//! One field's partial aggregate within a slice.

use std::collections::BTreeMap;

use super::{Run, Window};
use crate::aggregate::Partial;
use crate::base::codec::{Reader, Writer};
use crate::base::memory;
use crate::base::sql::Name;
use crate::model::{AggregatePlan, Outcome, Row, Work};
use crate::{Result, Value};

/// About what a group takes: in its tree, or as a result on its way out.
pub const GROUP_SIZE: usize = 512;
const NULL_WARNING: &str =
    "a NULL input makes the result NULL; set \"include_nulls\" to false to skip such inputs";

#[derive(Clone)]
pub enum Part {
    Builtin(Box<dyn Partial>),
    /// A custom aggregate's partial, NULL for no rows.
    Custom(Value),
    Grouped(BTreeMap<String, Part>),
}

impl Part {
    pub fn new(field: &AggregatePlan) -> Self {
        match field.output.is_grouped() {
            true => Self::Grouped(BTreeMap::new()),
            false => Self::of_one_group(field),
        }
    }

    /// Becomes a copy of another part of the same field, in the memory that it has.
    #[inline]
    pub fn copy(&mut self, source: &Self) {
        match (&mut *self, source) {
            (Self::Builtin(partial), Self::Builtin(source)) => partial.clone_from(source),
            _ => *self = source.clone(),
        }
    }

    fn of_one_group(field: &AggregatePlan) -> Self {
        match &field.work {
            Work::Builtin(empty) => Self::Builtin(empty.clone()),
            Work::Custom { .. } => Self::Custom(Value::Null),
        }
    }

    /// Adds the rows of one instant.
    #[inline]
    pub fn add(&mut self, run: &Run, field: &AggregatePlan, rows: &[Row]) -> Result<()> {
        let added = match (&mut *self, rows) {
            (Self::Builtin(partial), [row]) => match field.selection.takes(row) {
                true => add_builtin(partial.as_mut(), field, row),
                false => Ok(()),
            },
            _ => self.add_in_order(run, field, rows),
        };
        added.map_err(|error| field.output.blame(error))
    }

    fn add_in_order(&mut self, run: &Run, field: &AggregatePlan, rows: &[Row]) -> Result<()> {
        let mut taken: Vec<_> = rows
            .iter()
            .filter(|row| field.selection.takes(row))
            .collect();
        if matches!(field.work, Work::Custom { .. }) {
            taken.sort_by_key(|row| &row.cells[field.arguments[0]]);
        }
        taken
            .into_iter()
            .try_for_each(|row| self.add_one(run, field, row))
    }

    fn add_one(&mut self, run: &Run, field: &AggregatePlan, row: &Row) -> Result<()> {
        match self {
            Self::Builtin(partial) => add_builtin(partial.as_mut(), field, row),
            Self::Custom(partial) => combine(run, field, partial, &row.cells[field.arguments[0]]),
            Self::Grouped(groups) => (groups.entry(field.selection.group_of(row)))
                .or_insert_with_key(|name| {
                    memory::claim(GROUP_SIZE + name.len());
                    Self::of_one_group(field)
                })
                .add_one(run, field, row),
        }
    }

    #[inline]
    pub fn merge(&mut self, run: &Run, field: &AggregatePlan, later: &Self) -> Result<()> {
        match (&mut *self, later) {
            (Self::Builtin(partial), Self::Builtin(later)) => {
                (partial.merge(later.as_ref())).map_err(|error| field.output.blame(error))
            }
            _ => self.merge_other(run, field, later),
        }
    }

    fn merge_other(&mut self, run: &Run, field: &AggregatePlan, later: &Self) -> Result<()> {
        let merged = match (self, later) {
            (Self::Custom(partial), Self::Custom(later)) => combine(run, field, partial, later),
            (Self::Grouped(groups), Self::Grouped(later)) => {
                for (name, later) in later {
                    match groups.get_mut(name) {
                        Some(part) => part.merge(run, field, later)?,
                        None => drop(groups.insert(name.clone(), later.clone())),
                    }
                }
                Ok(())
            }
            _ => unreachable!("the parts of one field are alike"),
        };
        merged.map_err(|error| field.output.blame(error))
    }

    /// Sets the field's result in a window.
    pub fn finish(&self, run: &Run, field: &AggregatePlan, window: &mut Window) -> Result<()> {
        let Self::Grouped(groups) = self else {
            let value = self.result(run, field, window)?;
            field.output.fill(window, value, self.partial());
            return Ok(());
        };
        memory::claim(groups.keys().map(|name| GROUP_SIZE + 3 * name.len()).sum());
        let mut outcomes = Vec::new();
        for (name, part) in groups {
            let (value, partial) = (part.result(run, field, window)?, part.partial());
            outcomes.push((name.as_str(), Outcome { value, partial }));
        }
        field.output.fill_groups(window, outcomes);
        Ok(())
    }

    #[inline]
    fn partial(&self) -> Option<&dyn Partial> {
        match self {
            Self::Builtin(partial) => Some(partial.as_ref()),
            _ => None,
        }
    }

    #[inline(always)]
    fn result(&self, run: &Run, field: &AggregatePlan, window: &mut Window) -> Result<Value> {
        let output = &field.output;
        if let Some(warning) = self.partial().and_then(Partial::warning) {
            window.warn(&output.warning(warning.message()));
        }
        if field.nulls_by_default && self.partial().is_some_and(Partial::is_hidden_by_null) {
            window.warn(&output.warning(NULL_WARNING));
        }
        let value = match (self, &field.work) {
            (Self::Builtin(partial), _) if output.is_state => partial.state(),
            (Self::Builtin(partial), _) if output.is_integer => partial.integer(),
            (Self::Builtin(partial), _) => partial.value(),
            (Self::Custom(partial), Work::Custom { lower, .. }) => match lower {
                Some(lower) => evaluate(run, lower, std::slice::from_ref(partial)),
                None => Ok(partial.clone()),
            },
            _ => unreachable!("groups do not nest"),
        };
        (value.and_then(|value| output.typed(value))).map_err(|error| output.blame(error))
    }

    pub fn write(&self, writer: &mut Writer) {
        match self {
            Self::Builtin(partial) => partial.write(writer),
            Self::Custom(partial) => writer.value(partial),
            Self::Grouped(groups) => {
                writer.length(groups.len());
                for (name, part) in groups {
                    writer.bytes(name.as_bytes());
                    part.write(writer);
                }
            }
        }
    }

    pub fn read(field: &AggregatePlan, reader: &mut Reader) -> Result<Self> {
        Self::new(field).restored(field, reader)
    }

    fn restored(mut self, field: &AggregatePlan, reader: &mut Reader) -> Result<Self> {
        match &mut self {
            Self::Builtin(partial) => partial.restore(reader)?,
            Self::Custom(partial) => *partial = reader.value()?,
            Self::Grouped(groups) => {
                *groups = reader.list(|reader| {
                    let name = reader.text()?.to_owned();
                    Ok((name, Self::of_one_group(field).restored(field, reader)?))
                })?;
            }
        }
        Ok(self)
    }
}

#[inline]
fn add_builtin(partial: &mut dyn Partial, field: &AggregatePlan, row: &Row) -> Result<()> {
    match field.arguments[..] {
        [value] => partial.add(&[&row.cells[value]]),
        [value, second] => partial.add(&[&row.cells[value], &row.cells[second]]),
        _ => partial.add(&[]),
    }
}

/// A NULL partial is skipped.
fn combine(run: &Run, field: &AggregatePlan, partial: &mut Value, later: &Value) -> Result<()> {
    match &field.work {
        _ if later.is_null() => {}
        Work::Custom { combine, .. } if !partial.is_null() => {
            *partial = evaluate(run, combine, &[std::mem::take(partial), later.clone()])?;
        }
        _ => partial.clone_from(later),
    }
    Ok(())
}

fn evaluate(run: &Run, view: &Name, arguments: &[Value]) -> Result<Value> {
    Ok(run
        .host
        .evaluate(view, arguments)?
        .pop()
        .unwrap_or_default())
}
