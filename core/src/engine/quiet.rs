//! Adds *quiet* rows, which cut no window, to a slice: a field at a time, with the least work that
//! gives the same partials as adding each row would.

use super::Run;
use super::part::Part;
use crate::Result;
use crate::aggregate::Summary;
use crate::model::{AggregatePlan, PackedRows, Row, Work};

/// A plan's aggregates, by their places, sorted by how they take quiet rows.
#[derive(Default)]
pub struct Shortcuts {
    /// Each cell with those that may take a [`Summary`] of it.
    by_summary: Vec<(usize, Vec<usize>)>,
    /// Those that need only the first row, the last and the count, unless an input is NULL.
    by_ends: Vec<usize>,
    by_row: Vec<usize>,
}

impl Shortcuts {
    pub fn of(aggregates: &[AggregatePlan]) -> Self {
        let mut shortcuts = Self::default();
        for (index, field) in aggregates.iter().enumerate() {
            let empty = match &field.work {
                Work::Builtin(empty) if field.selection.takes_all() => Some(empty),
                _ => None,
            };
            match (empty, &field.arguments[..]) {
                (Some(empty), _) if empty.needs_only_ends() => shortcuts.by_ends.push(index),
                (Some(empty), &[cell]) if empty.takes_summaries() => {
                    let mut summarized = shortcuts.by_summary.iter_mut();
                    match summarized.find(|(other, _)| *other == cell) {
                        Some((_, fields)) => fields.push(index),
                        None => shortcuts.by_summary.push((cell, vec![index])),
                    }
                }
                _ => shortcuts.by_row.push(index),
            }
        }
        shortcuts
    }
}

/// Adds one or more rows to the parts of a slice. `spare` is scratch.
pub fn add(run: &Run, parts: &mut [Part], rows: PackedRows, spare: &mut Row) -> Result<()> {
    let (fields, shortcuts) = (&run.plan.aggregates, &run.plan.shortcuts);
    let mut by_row = shortcuts.by_row.clone();
    for (cell, indexes) in &shortcuts.by_summary {
        let summary = Summary::of(rows.column(*cell).map(|scalar| scalar.number()));
        for &index in indexes {
            let is_added = match (&mut parts[index], &summary) {
                (Part::Builtin(partial), Some(summary)) => (partial.add_summary(summary))
                    .map_err(|error| fields[index].output.blame(error))?,
                _ => false,
            };
            if !is_added {
                by_row.push(index);
            }
        }
    }
    let has_null = |index: &&usize| {
        let input = fields[**index].arguments.first();
        input.is_some_and(|cell| rows.has_null(*cell))
    };
    let mut by_ends = &shortcuts.by_ends[..];
    if rows.count() < 2 || by_ends.iter().any(|index| has_null(&index)) {
        by_row.extend(std::mem::take(&mut by_ends));
    }
    for &index in by_ends {
        if let Part::Builtin(partial) = &mut parts[index] {
            partial.count_more(rows.count() as u64 - 2);
        }
    }
    let mut add_row = |at: usize, indexes: &[usize]| {
        rows.unpack(at, spare);
        let row = std::slice::from_ref(&*spare);
        (indexes.iter()).try_for_each(|&index| parts[index].add(run, &fields[index], row))
    };
    if !by_ends.is_empty() {
        add_row(0, by_ends)?;
        add_row(rows.count() - 1, by_ends)?;
    }
    if !by_row.is_empty() {
        (0..rows.count()).try_for_each(|at| add_row(at, &by_row))?;
    }
    Ok(())
}
