//! A field's result as its column holds it, and as events show it.

use crate::aggregate::Partial;
use crate::base::Class;
use crate::base::exact;
use crate::config::Field;
use crate::engine::Window;
use crate::{Error, Result, Value};

pub struct Output {
    /// The field's place in the config, and in a window's values.
    index: usize,
    name: String,
    function: &'static str,
    pub is_integer: bool,
    is_float: bool,
    pub is_state: bool,
    is_grouped: bool,
    has_events: bool,
}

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

impl Output {
    pub(super) fn new(index: usize, field: &Field, class: Class, has_events: bool) -> Self {
        Self {
            index,
            name: field.to_field.clone(),
            function: field.function_name,
            is_integer: field.is_integer == Some(true),
            is_float: class == Class::Float || field.is_integer == Some(false),
            is_state: field.state,
            is_grouped: field.group_by.is_some(),
            has_events,
        }
    }

    pub fn is_grouped(&self) -> bool {
        self.is_grouped
    }

    /// Puts the field's name before an error.
    pub fn blame(&self, error: Error) -> Error {
        error.within(format!("field {}", Value::from(&*self.name).quoted()))
    }

    /// A warning with the field's name before it.
    pub fn warning(&self, text: &str) -> String {
        self.blame(Error::invalid(text)).message().to_owned()
    }

    /// A number in the field's type.
    #[inline(always)]
    pub fn typed(&self, value: Value) -> Result<Value> {
        match value {
            Value::Float(_) if !self.is_integer => Ok(value),
            _ => self.converted(value),
        }
    }

    fn converted(&self, value: Value) -> Result<Value> {
        match value {
            _ if value.is_number() && self.is_float => Ok(value.as_float().into()),
            _ if value.is_number() && self.is_integer => exact::nearest_integer(value),
            Value::Array(elements) if self.is_integer || self.is_float => {
                let elements = elements.into_iter().map(|element| self.typed(element));
                elements.collect::<Result<_>>().map(Value::Array)
            }
            _ => Ok(value),
        }
    }

    /// Sets the result of a field without groups.
    #[inline(always)]
    pub fn fill(&self, window: &mut Window, value: Value, partial: Option<&dyn Partial>) {
        if self.has_events {
            let outcome = Outcome {
                value: value.clone(),
                partial,
            };
            window.aggregatables[self.index] = self.aggregatable(&self.name, &outcome);
        }
        window.values[self.index] = value;
    }

    pub fn fill_groups(&self, window: &mut Window, groups: Vec<(&str, Outcome)>) {
        if self.has_events {
            let each =
                (groups.iter()).map(|(name, outcome)| (name, self.aggregatable(name, outcome)));
            window.aggregatables[self.index] = Value::object([
                ("name", self.name.as_str().into()),
                ("type", "GroupByAggregatable".into()),
                ("groups", Value::object(each)),
            ]);
        }
        let values = groups
            .into_iter()
            .map(|(name, outcome)| (name, outcome.value));
        window.values[self.index] = Value::object(values);
    }

    /// A result in the shape of StreamSets' Windowing Aggregator.
    fn aggregatable(&self, name: &str, outcome: &Outcome) -> Value {
        let partial = outcome.partial.filter(|_| !self.is_state);
        let count = (
            "count",
            partial.map(|partial| partial.count() as i64).into(),
        );
        let figures = partial.map(Partial::figures).unwrap_or_default();
        let figure = |key, wanted| {
            let found = figures.iter().find(|(name, _)| *name == wanted);
            let figure = found.map_or(Value::Null, |(_, figure)| figure.clone());
            let whole = self.is_integer.then(|| self.typed(figure.clone()).ok());
            (key, whole.flatten().unwrap_or(figure))
        };
        let result = |key| (key, outcome.value.clone());
        let typed = |kind| {
            let number = if self.is_integer { "Long" } else { "Double" };
            format!("{number}{kind}Aggregatable")
        };
        let (kind, members) = match partial.map(|_| self.function) {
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
            _ => (self.function.to_owned(), vec![result("value")]),
        };
        let heading = [("name", name.into()), ("type", kind.into())];
        Value::object(heading.into_iter().chain(members))
    }
}
