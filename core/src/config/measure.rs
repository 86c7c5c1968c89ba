//! The keys of a field that goes by time.

use std::ops::Range;

use super::json::{Node, Object};
use super::{choice, exact_duration};
use crate::base::time::SECOND;
use crate::{Error, Result};

const COUNTER_KEYS: [&str; 8] = [
    "on_drop",
    "max_gap",
    "rollover",
    "max_rate",
    "unit",
    "tolerance",
    "spread",
    "weight_field",
];

pub(super) const ON_DROPS: [(&str, OnDrop); 3] = [
    ("restart", OnDrop::Restart),
    ("ignore", OnDrop::Ignore),
    ("confirm", OnDrop::Confirm),
];

/// The functions that are always measures, with their own keys.
pub(super) const MEASURES: [(&str, MeasureKind, &[&str]); 6] = [
    (
        "integral",
        MeasureKind::Integral,
        &["method", "max_gap", "unit"],
    ),
    (
        "time_weighted_mean",
        MeasureKind::Mean,
        &["method", "max_gap"],
    ),
    (
        "time_in_state",
        MeasureKind::TimeInState,
        &["method", "max_gap", "unit"],
    ),
    ("increase", MeasureKind::Increase, &COUNTER_KEYS),
    ("coverage", MeasureKind::Coverage, &["max_gap"]),
    ("transitions", MeasureKind::Transitions, &["max_gap"]),
];

/// The aggregates that a `method` makes measures.
const BY_METHOD: [(&str, MeasureKind); 8] = [
    ("first", MeasureKind::First),
    ("last", MeasureKind::Last),
    ("min", MeasureKind::Min),
    ("max", MeasureKind::Max),
    ("mean", MeasureKind::Mean),
    ("var_pop", MeasureKind::Variance),
    ("stddev_pop", MeasureKind::Deviation),
    ("quantile_disc", MeasureKind::Quantile),
];

/// A measure over time. Lengths are microseconds.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Measure {
    pub kind: MeasureKind,
    /// Whether a value runs to the next in a straight line, rather than holding.
    pub is_linear: bool,
    pub unit: i64,
    pub max_gap: Option<i64>,
    pub q: f64,
    pub counter: Counter,
}

/// Which measure over time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum MeasureKind {
    Integral,
    Mean,
    TimeInState,
    Increase,
    Coverage,
    Transitions,
    First,
    Last,
    Min,
    Max,
    Variance,
    Deviation,
    Quantile,
}

/// How `increase` reads a counter. Each member stands for the key of about the same name.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Counter {
    pub on_drop: OnDrop,
    pub rollover: Option<f64>,
    pub max_rate: Option<f64>,
    pub tolerance: Option<f64>,
    pub spreads: bool,
    pub is_weighted: bool,
}

/// What a counter's drop is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDrop {
    /// A restart from 0.
    Restart,
    /// A step that adds nothing.
    Ignore,
    /// A restart if the next value says so too, and otherwise a glitch.
    Confirm,
}

/// The keys that a function has for going by time.
pub(super) fn keys(function: &str) -> &'static [&'static str] {
    match MEASURES.iter().find(|(name, ..)| *name == function) {
        Some((.., keys)) => keys,
        None if BY_METHOD.iter().any(|(name, _)| *name == function) => &["method", "max_gap"],
        None => &[],
    }
}

/// A function's choices for `method`, and whether each is linear.
pub(super) fn methods(function: &str) -> &'static [(&'static str, bool)] {
    match function {
        "time_in_state" | "quantile_disc" => &[("hold", false)],
        _ => &[("hold", false), ("linear", true)],
    }
}

impl Measure {
    /// `None` for a field that goes by rows.
    pub(super) fn parse(field: &Object, function: &str, q: Option<f64>) -> Result<Option<Self>> {
        let always = MEASURES.iter().map(|(name, kind, _)| (*name, *kind));
        let by_method = BY_METHOD
            .into_iter()
            .filter(|_| field.get("method").is_some());
        let Some((_, kind)) = always.chain(by_method).find(|(name, _)| *name == function) else {
            let error = Error::invalid("without a \"method\" this function goes by rows");
            let error = error.with_hint("Add \"method\": \"hold\", or remove \"max_gap\".");
            return (field.get("max_gap")).map_or(Ok(None), |node| Err(node.locate(error)));
        };
        if let Some(node) = ["state", "by", "include_nulls"]
            .iter()
            .find_map(|key| field.get(key))
        {
            let error = Error::invalid("this key is for an aggregate that goes by rows");
            return Err(node.locate(error.with_hint("Remove it, or remove \"method\".")));
        }
        let unit = field.optional("unit", |node| match exact_duration(node)? {
            0 => Err(node.expected("a duration above 0")),
            _ if kind == MeasureKind::Increase && field.get("max_rate").is_none() => {
                let error = Error::invalid("a counter's unit is that of its \"max_rate\"");
                Err(node.locate(error.with_hint("Add \"max_rate\", or remove \"unit\".")))
            }
            unit => Ok(unit),
        })?;
        Ok(Some(Self {
            kind,
            is_linear: choice(field, "method", methods(function))?,
            unit: unit.unwrap_or(SECOND),
            max_gap: field.optional("max_gap", exact_duration)?,
            q: q.unwrap_or_default(),
            counter: Counter::parse(field)?,
        }))
    }

    /// Whether its result is the value at one of the window's edges.
    pub fn is_at_an_edge(&self) -> bool {
        matches!(self.kind, MeasureKind::First | MeasureKind::Last)
    }

    /// Whether its result is a value at some instant, rather than a sum over time.
    pub fn picks_a_value(&self) -> bool {
        self.is_at_an_edge() || matches!(self.kind, MeasureKind::Min | MeasureKind::Max)
    }

    /// Whether its result is always one of the input's own values.
    pub fn returns_input(&self) -> bool {
        !self.is_linear && (self.picks_a_value() || self.kind == MeasureKind::Quantile)
    }

    /// Whether what happens after a value depends on the next one.
    pub fn looks_ahead(&self) -> bool {
        self.is_linear || self.counter.spreads
    }

    /// Whether it reads the value just at the end of some windows that last.
    pub fn takes_ends(&self) -> bool {
        match self.kind {
            MeasureKind::Min | MeasureKind::Max => self.is_linear,
            kind => kind == MeasureKind::Last,
        }
    }

    /// Whether it reads the value just at the end of a window.
    pub fn takes_the_end_of(&self, window: &Range<i64>) -> bool {
        self.takes_ends() || (window.is_empty() && self.picks_a_value())
    }
}

impl Counter {
    fn parse(field: &Object) -> Result<Self> {
        let number = |key, may_be_zero| {
            let is_allowed = |x: &f64| *x > 0.0 || (may_be_zero && *x == 0.0);
            let wanted = if may_be_zero {
                "a number of 0 or more"
            } else {
                "a number above 0"
            };
            field.optional(key, |node| {
                (node.json.as_f64().filter(is_allowed)).ok_or_else(|| node.expected(wanted))
            })
        };
        Ok(Self {
            on_drop: choice(field, "on_drop", &ON_DROPS)?,
            rollover: number("rollover", false)?,
            max_rate: number("max_rate", false)?,
            tolerance: number("tolerance", true)?,
            spreads: field.optional("spread", Node::flag)?.unwrap_or(false),
            is_weighted: field.get("weight_field").is_some(),
        })
    }

    /// Whether each rise adds just itself, where its later value is.
    pub fn is_plain(&self) -> bool {
        self.max_rate.is_none() && !self.spreads && !self.is_weighted
    }
}
