//! Fills in the `outputs` of windows' rows, and tests `having`.

use std::cell::Cell;

use super::Reads;
use super::evaluate::{lend_arguments, swap_arguments, take_mark};
use crate::base::sql;
use crate::model::{DerivedPlan, Plan};
use crate::{Error, Result, Value};

/// Takes a wide row, which starts with the finished columns, and whether `having` keeps it. It makes
/// that the next wide row, or gives `false`.
pub(crate) type Step<'a> = &'a mut dyn FnMut(&mut Vec<Value>, bool) -> Result<bool>;

impl dyn Reads + '_ {
    /// Runs a plan's SQL over windows on a wide row, and on each that `step` gives after it.
    pub(crate) fn derive(
        &self,
        plan: &Plan,
        derived: &DerivedPlan,
        first: Vec<Value>,
        step: Step,
    ) -> Result<()> {
        let _outer = lend_arguments(first);
        let (query, count) = (
            format!("SELECT * FROM {}", derived.view),
            plan.config.derivation.outputs.len(),
        );
        let has_having = plan.config.derivation.having.is_some();
        let (mut row, is_in_sql) = (Vec::new(), Cell::new(true));
        let sink = &mut |results: &mut Vec<Value>| {
            let is_kept = !(has_having && results[count].is_null());
            for target in &derived.targets {
                results[target.result].check_encoding()?;
            }
            is_in_sql.set(false);
            swap_arguments(&mut row);
            for target in &derived.targets {
                match &mut results[target.result] {
                    Value::Int(n) if target.is_flag => row[target.column] = Value::Bool(*n != 0),
                    result => std::mem::swap(&mut row[target.column], result),
                }
            }
            let goes_on = step(&mut row, is_kept)?;
            swap_arguments(&mut row);
            is_in_sql.set(true);
            Ok(goes_on)
        };
        let explain = |error: Error| match is_in_sql.get() {
            true => in_window(plan, error),
            false => error,
        };
        take_mark();
        self.explaining(&owner(plan), &mut || self.repeat(&query, sink), &explain)
    }

    /// Makes each wide row that there is a row of the output, or `None` if `having` leaves it out.
    pub(crate) fn derive_rows<'r>(
        &self,
        plan: &Plan,
        rows: impl Iterator<Item = &'r mut Option<Vec<Value>>>,
    ) -> Result<()> {
        let mut rows = rows.filter(|row| row.is_some());
        let Some((derived, mut place)) = plan.derived.as_ref().zip(rows.next()) else {
            return Ok(());
        };
        let first = place.take().unwrap_or_default();
        self.derive(plan, derived, first, &mut |row, is_kept| {
            row.truncate(plan.slots.len());
            *place = is_kept.then(|| std::mem::take(row));
            let Some(next) = rows.next() else {
                return Ok(false);
            };
            *row = next.take().unwrap_or_default();
            place = next;
            Ok(true)
        })
    }
}

fn owner(plan: &Plan) -> String {
    let (kind, name) = match &plan.definition.stream {
        Some(stream) => ("stream", &stream.name),
        None => ("view", &plan.definition.stem),
    };
    format!("{kind} {}", Value::from(name.as_str()).quoted())
}

/// Puts the SQL that was running, and its window, before an error.
#[cold]
fn in_window(plan: &Plan, error: Error) -> Error {
    let mut row = Vec::new();
    swap_arguments(&mut row);
    let part = match take_mark().map(|mark| plan.config.derivation.outputs.get(mark)) {
        Some(Some(output)) => format!("output {}", Value::from(&*output.to_field).quoted()),
        Some(None) => "\"having\"".to_owned(),
        None => "its outputs".to_owned(),
    };
    let columns = plan.slots.iter().zip(&plan.definition.outputs).zip(&row);
    let named = (columns.filter(|((slot, _), _)| slot.names_window()))
        .map(|((_, column), value)| format!("{} = {}", column.name, value.quoted()));
    error.within(format!("{part}, in the window {}", sql::list(named)))
}
