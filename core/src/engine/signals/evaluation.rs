//! Runs the SQL that reads signals, wherever one of the values that it reads is new.

use super::moments::{Change, Moments};
use super::rows::SourceRows;
use crate::base::memory;
use crate::engine::Environment;
use crate::model::{Argument, Cells, SignalsPlan, is_nan};
use crate::{Result, Value};

/// The results at each *step*: a row where the timeline keeps rows, and otherwise a moment.
#[derive(Default)]
pub struct Results {
    /// The steps at which they are new, and the results of each, end to end.
    steps: Vec<usize>,
    values: Vec<Value>,
    width: usize,
}

impl Results {
    pub fn clear(&mut self) {
        self.steps.clear();
        self.values.clear();
        self.width = 0;
    }

    /// Those at a step. `passed` counts the new ones up to the step before, and is moved on.
    #[inline]
    pub fn at(&self, step: usize, passed: &mut usize) -> &[Value] {
        *passed += usize::from(self.steps.get(*passed) == Some(&step));
        &self.values[passed.saturating_sub(1) * self.width..*passed * self.width]
    }
}

/// The arguments as they stand.
struct Arguments<'a> {
    plan: &'a SignalsPlan,
    values: &'a mut [Value],
    is_new: bool,
}

impl Arguments<'_> {
    #[inline(always)]
    fn set(&mut self, place: Option<usize>, value: &Value) {
        if let Some(argument) = place.map(|place| &mut self.values[place])
            && differ(argument, value)
        {
            argument.set(value);
            self.is_new = true;
        }
    }

    /// Goes on to a moment. What the one before changed is what was so just before.
    #[inline]
    fn change(&mut self, earlier: &[Change], changes: &[Change]) {
        let signals = &self.plan.signals;
        for change in earlier {
            self.set(
                signals[change.signal as usize].previous_argument,
                &change.value,
            );
        }
        for change in changes {
            self.set(signals[change.signal as usize].argument, &change.value);
        }
    }
}

#[inline(always)]
fn differ(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Float(a), Value::Float(b)) => a.to_bits() != b.to_bits(),
        _ => a != b,
    }
}

/// `signals` are the values before the first moment.
pub fn evaluate(
    (environment, plan): (&dyn Environment, &SignalsPlan),
    (signals, steady): (&[Value], &[Value]),
    (moments, rows): (&Moments, SourceRows),
    results: &mut Results,
) -> Result<()> {
    let Some(view) = &plan.view else {
        return Ok(());
    };
    let mut first = plan.arguments.iter().map(|argument| match *argument {
        Argument::Signal(signal) | Argument::Previous(signal) => signals[signal].clone(),
        Argument::Steady(place) => steady[place].clone(),
        Argument::Row(_) => Value::Null,
    });
    let of_rows = plan.arguments.iter().enumerate();
    let of_rows = of_rows.filter_map(|(place, argument)| match argument {
        Argument::Row(cell) => Some((place, *cell)),
        _ => None,
    });
    let of_rows: Vec<_> = of_rows.collect();
    let (mut moments, mut earlier) = (moments.iter(), &[][..]);
    let (mut step, mut row, mut rows_left) = (0, 0, 0);
    environment.evaluate(view, &mut |latest, values| {
        values.extend(first.by_ref());
        let mut arguments = Arguments {
            plan,
            values,
            is_new: step == 0,
        };
        results.width = results.width.max(latest.len());
        // The results stay where they are, as the next are read sooner over their like.
        for value in latest {
            memory::push(&mut results.values, Value::Null);
            if let Some(copy) = results.values.last_mut().filter(|_| !is_nan(value)) {
                copy.set(value);
            }
        }
        loop {
            if rows_left == 0 {
                let Some((moment, changes)) = moments.next() else {
                    return false;
                };
                arguments.change(std::mem::replace(&mut earlier, changes), changes);
                rows_left = if plan.keeps_rows { moment.rows } else { 0 };
            }
            if rows_left > 0 {
                let source = rows.get(row);
                (of_rows.iter())
                    .for_each(|(at, cell)| arguments.set(Some(*at), &source.cell(*cell)));
                (row, rows_left) = (row + 1, rows_left - 1);
            } else {
                (of_rows.iter()).for_each(|(at, _)| arguments.set(Some(*at), &Value::Null));
            }
            step += 1;
            if arguments.is_new {
                results.steps.push(step - 1);
                return true;
            }
        }
    })
}
