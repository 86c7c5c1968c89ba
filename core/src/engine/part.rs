//! One field's partial aggregate within a slice.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::results::Outcome;
use super::shares::{self, Share};
use super::{ClosedWindow, Context};
use crate::aggregate::{Inputs, Partial, Summary};
use crate::base::codec::{Reader, Writer};
use crate::base::memory;
use crate::base::sql::Name;
use crate::batch::Rows;
use crate::model::{AggregatePlan, Work};
use crate::{Result, Value};

/// About what a group takes: in its tree, or as a result on its way out.
pub const GROUP_SIZE: usize = 512;
/// A shorter run of rows with one `filter` and group is taken for a sign that more such follow.
const SHORT_RUN: usize = 8;
const NULL_WARNING: &str =
    "a NULL input makes the result NULL; set \"include_nulls\" to false to skip such inputs";

#[derive(Clone)]
pub enum FieldPart {
    Builtin(Box<dyn Partial>),
    /// A custom aggregate's partial, NULL for no rows.
    Custom(Value),
    Grouped(BTreeMap<String, FieldPart>),
}

impl FieldPart {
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

    #[inline]
    fn add(
        &mut self,
        cx: &Context,
        field: &AggregatePlan,
        share: Share,
        summary: &OnceCell<Option<Summary>>,
    ) -> Result<()> {
        let part = match self {
            Self::Grouped(groups) => (groups.entry(field.selection.group_of(&share.row(0))))
                .or_insert_with_key(|name| {
                    memory::claim(GROUP_SIZE + name.len());
                    Self::of_one_group(field)
                }),
            part => part,
        };
        share.with_columns(&field.arguments, |columns| match part {
            Self::Builtin(partial) => {
                let key = (field.key)
                    .map(|by| move |index| cx.plan.key(by, share.times[index], &share.row(index)));
                partial.add_batch(&Inputs {
                    times: share.times,
                    columns,
                    key: key.as_ref().map(|key| key as _),
                    summary,
                })
            }
            Self::Custom(partial) => {
                let lifted = columns[0];
                combine(cx, field, partial, lifted.count(), |at, b| {
                    b.set(&lifted.get(at))
                })
            }
            Self::Grouped(_) => unreachable!("groups do not nest"),
        })
    }

    #[inline]
    pub fn merge(&mut self, cx: &Context, field: &AggregatePlan, later: &Self) -> Result<()> {
        match (&mut *self, later) {
            (Self::Builtin(partial), Self::Builtin(later)) => {
                (partial.merge(later.as_ref())).map_err(|error| field.output.locate(error))
            }
            _ => self.merge_other(cx, field, later),
        }
    }

    fn merge_other(&mut self, cx: &Context, field: &AggregatePlan, later: &Self) -> Result<()> {
        let merged = match (self, later) {
            (Self::Custom(partial), Self::Custom(later)) => {
                combine(cx, field, partial, 1, |_, b| b.set(later))
            }
            (Self::Grouped(groups), Self::Grouped(later)) => {
                for (name, later) in later {
                    match groups.get_mut(name) {
                        Some(part) => part.merge(cx, field, later)?,
                        None => drop(groups.insert(name.clone(), later.clone())),
                    }
                }
                Ok(())
            }
            _ => unreachable!("the parts of one field are alike"),
        };
        merged.map_err(|error| field.output.locate(error))
    }

    /// Sets the field's result in a window.
    pub fn finish(
        &self,
        cx: &Context,
        field: &AggregatePlan,
        window: &mut ClosedWindow,
    ) -> Result<()> {
        let Self::Grouped(groups) = self else {
            let value = self.result(cx, field, window)?;
            window.set(&field.output, value, self.partial());
            return Ok(());
        };
        memory::claim(groups.keys().map(|name| GROUP_SIZE + 3 * name.len()).sum());
        let mut outcomes = Vec::new();
        for (name, part) in groups {
            let (value, partial) = (part.result(cx, field, window)?, part.partial());
            outcomes.push((name.as_str(), Outcome { value, partial }));
        }
        window.set_groups(&field.output, outcomes);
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
    fn result(
        &self,
        cx: &Context,
        field: &AggregatePlan,
        window: &mut ClosedWindow,
    ) -> Result<Value> {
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
                Some(lower) => lowered(cx, lower, partial),
                None => Ok(partial.clone()),
            },
            _ => unreachable!("groups do not nest"),
        };
        (value.and_then(|value| output.typed(value))).map_err(|error| output.locate(error))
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

/// Adds rows to the parts of some `fields`, which have one selection and first input.
#[inline]
pub fn add(cx: &Context, parts: &mut [FieldPart], fields: &[usize], rows: Rows) -> Result<()> {
    let first = &cx.plan.aggregates[fields[0]];
    let rows = rows.lane(first.lane);
    // Only a custom aggregate can tell in which order tied rows come.
    let lifted = |index| rows.values(first.arguments[0]).get(index);
    let sorted = match first.work {
        Work::Custom { .. } => rows.with_ties_sorted(|a, b| lifted(a).cmp(&lifted(b))),
        Work::Builtin(_) => None,
    };
    let mut add = |share: Share| {
        let summary = OnceCell::new();
        fields.iter().try_for_each(|&index| {
            let field = &cx.plan.aggregates[index];
            let added = parts[index].add(cx, field, share, &summary);
            added.map_err(|error| field.output.locate(error))
        })
    };
    let mut rows = rows.or_copy(&sorted);
    while !rows.is_empty() {
        let run = rows.take(rows.repeats(&first.selection.cells));
        if run.len() < SHORT_RUN && rows.len() > 2 * SHORT_RUN {
            let shares = shares::deal(&first.selection, rows);
            return shares.iter().try_for_each(|indexes| {
                let times = Vec::from_iter(indexes.iter().map(|index| rows.times()[*index]));
                add(Share::picked(rows, indexes, &times))
            });
        }
        if first.selection.takes(&run.row(0)) {
            add(Share::whole(run))?;
        }
        rows = rows.skip(run.len());
    }
    Ok(())
}

/// Folds so many later partials into a custom aggregate's. `fetch` copies one out. A NULL one is skipped.
fn combine(
    cx: &Context,
    field: &AggregatePlan,
    partial: &mut Value,
    count: usize,
    fetch: impl Fn(usize, &mut Value),
) -> Result<()> {
    let Work::Custom { combine, .. } = &field.work else {
        unreachable!("the part is of this field");
    };
    let mut later = 0..count;
    cx.environment.evaluate(combine, &mut |results, arguments| {
        match results.first() {
            Some(result) => arguments[0].set(result),
            None => *arguments = vec![std::mem::take(partial), Value::Null],
        }
        for at in later.by_ref() {
            let is_first = arguments[0].is_null();
            fetch(at, &mut arguments[usize::from(!is_first)]);
            if !is_first && !arguments[1].is_null() {
                return true;
            }
        }
        *partial = std::mem::take(&mut arguments[0]);
        false
    })
}

fn lowered(cx: &Context, lower: &Name, partial: &Value) -> Result<Value> {
    let mut result = None;
    cx.environment.evaluate(lower, &mut |results, arguments| {
        result = results.pop();
        arguments.resize_with(1, || partial.clone());
        result.is_none()
    })?;
    Ok(result.unwrap_or_default())
}
