//! A window's results: as its fields set them, as events show them, and as a row of the output.

use super::ClosedWindow;
use crate::aggregate::Partial;
use crate::base::Class;
use crate::model::{Output, Plan, Slot};
use crate::{Result, Value};

/// The result of a field, or of one of its groups.
pub struct Outcome<'a> {
    pub value: Value,
    /// What it was read from, if that is a built-in aggregate.
    pub partial: Option<&'a dyn Partial>,
}

impl From<Value> for Outcome<'_> {
    fn from(value: Value) -> Self {
        let partial = None;
        Self { value, partial }
    }
}

impl ClosedWindow {
    /// Sets the result of a field without groups.
    #[inline(always)]
    pub fn set(&mut self, output: &Output, value: Value, partial: Option<&dyn Partial>) {
        if output.has_events {
            let outcome = Outcome {
                value: value.clone(),
                partial,
            };
            self.aggregatables[output.index] = aggregatable(output, &output.name, &outcome);
        }
        self.values[output.index] = value;
    }

    pub fn set_groups(&mut self, output: &Output, groups: Vec<(&str, Outcome)>) {
        if output.has_events {
            let each =
                (groups.iter()).map(|(name, outcome)| (name, aggregatable(output, name, outcome)));
            self.aggregatables[output.index] = Value::object([
                ("name", output.name.as_str().into()),
                ("type", "GroupByAggregatable".into()),
                ("groups", Value::object(each)),
            ]);
        }
        let values = groups
            .into_iter()
            .map(|(name, outcome)| (name, outcome.value));
        self.values[output.index] = Value::object(values);
    }

    /// Makes `row` the window's row of the output, in the memory that its values have. With
    /// `outputs` or `having` it is the wide row that those read.
    #[inline]
    pub fn write_row(
        &self,
        plan: &Plan,
        time_class: Class,
        partition: &[Value],
        watermark: i64,
        row: &mut Vec<Value>,
    ) -> Result<()> {
        let hidden = plan
            .derived
            .as_ref()
            .map_or(&[][..], |derived| &derived.hidden);
        let own = plan.slots.len() + hidden.len() + self.looked_up.len();
        if row.len() != own + plan.previous_slots().len() {
            row.resize(own + plan.previous_slots().len(), Value::Null);
        }
        let (own, previous) = row.split_at_mut(own);
        let (own, looked_up) = own.split_at_mut(plan.slots.len() + hidden.len());
        (looked_up.iter_mut().zip(&self.looked_up)).for_each(|(value, kept)| value.set(kept));
        for (slot, value) in plan.slots.iter().chain(hidden).zip(own) {
            self.write_slot(plan, *slot, time_class, partition, watermark, value)?;
        }
        (self.previous).write_row(plan, time_class, partition, watermark, previous)
    }

    #[inline(always)]
    pub(super) fn write_slot(
        &self,
        plan: &Plan,
        slot: Slot,
        time_class: Class,
        partition: &[Value],
        watermark: i64,
        value: &mut Value,
    ) -> Result<()> {
        match slot {
            Slot::Start => *value = plan.write_time(time_class, self.start)?,
            Slot::Partition(index) => value.set(&partition[index]),
            Slot::Key(index) | Slot::Entry(index) => value.set(&self.key[index]),
            Slot::Field(index) => value.set(&self.values[index]),
            Slot::Derived(_) => *value = Value::Null,
            Slot::End => *value = plan.write_time(time_class, self.end)?,
            Slot::Complete => *value = Value::Bool(self.is_complete(watermark)),
            Slot::Warnings => value.set(&self.warnings),
        }
        Ok(())
    }
}

/// A result in the shape of StreamSets' Windowing Aggregator.
fn aggregatable(output: &Output, name: &str, outcome: &Outcome) -> Value {
    let partial = outcome.partial.filter(|_| !output.is_state);
    let count = (
        "count",
        partial.map(|partial| partial.count() as i64).into(),
    );
    let figures = partial.map(Partial::figures).unwrap_or_default();
    let figure = |key, wanted| {
        let found = figures.iter().find(|(name, _)| *name == wanted);
        let figure = found.map_or(Value::Null, |(_, figure)| figure.clone());
        let whole = output.is_integer.then(|| output.typed(figure.clone()).ok());
        (key, whole.flatten().unwrap_or(figure))
    };
    let result = |key| (key, outcome.value.clone());
    let typed = |kind| {
        let number = if output.is_integer { "Long" } else { "Double" };
        format!("{number}{kind}Aggregatable")
    };
    let (kind, members) = match partial.map(|_| output.function) {
        Some("count") => ("CounterAggregatable".into(), vec![result("count")]),
        Some("sum") => (typed("Sum"), vec![count, result("sum")]),
        Some("mean") => (
            typed("Avg"),
            vec![count, figure("total", "sum"), result("average")],
        ),
        Some("min") => (typed("Min"), vec![result("min")]),
        Some("max") => (typed("Max"), vec![result("max")]),
        Some("standard_deviation" | "stddev_samp" | "stddev_pop") => {
            let totals = [
                figure("total", "sum"),
                figure("totalSquare", "sum_of_squares"),
            ];
            let members = [count].into_iter().chain(totals).chain([result("stdDev")]);
            ("DoubleStdDevAggregatable".into(), members.collect())
        }
        _ => (output.function.to_owned(), vec![result("value")]),
    };
    let heading = [("name", name.into()), ("type", kind.into())];
    Value::object(heading.into_iter().chain(members))
}
