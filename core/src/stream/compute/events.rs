//! The events of windows, and their alerts. They wait in order, so that the alerts are tested in batches.

use crate::engine::ClosedWindow;
use crate::model::{Plan, Slot};
use crate::stream::delta::{Delta, Write};
use crate::stream::store::Store;
use crate::{Result, Value};

const MOST_WAITING: usize = 256;

type Row = Vec<Value>;

enum Waiting {
    /// A type and a body.
    Event([Value; 2]),
    /// A row to test, and the one that it replaces.
    Alerts {
        old: Option<Row>,
        new: Row,
        is_correction: bool,
    },
}

pub struct Events<'a> {
    store: Store<'a>,
    waiting: Vec<Waiting>,
}

/// What an event's body has besides where a change to the past caused it.
fn correction(is_correction: bool) -> Option<(&'static str, Value)> {
    is_correction.then_some(("correction", Value::Bool(true)))
}

/// The name of each output in a row, and its value in the shape of a field's.
fn outputs<'a>(plan: &'a Plan, row: &[Value]) -> impl Iterator<Item = (&'a String, Value)> {
    let columns = plan.slots.iter().zip(&plan.definition.outputs).zip(row);
    let outputs = columns.filter(|((slot, _), _)| matches!(slot, Slot::Derived(_)));
    outputs.map(|((_, column), value)| {
        let members = [
            ("name", column.name.as_str().into()),
            ("type", "output".into()),
            ("value", value.clone()),
        ];
        (&column.name, Value::object(members))
    })
}

impl<'a> Events<'a> {
    pub fn new(store: Store<'a>) -> Self {
        let waiting = Vec::new();
        Self { store, waiting }
    }

    /// Adds the events of a window that is complete, or else flushed.
    pub fn announce(
        &mut self,
        partition: &[Value],
        window: &ClosedWindow,
        row: &[Value],
        is_complete: bool,
        is_correction: bool,
    ) {
        let plan = self.store.plan;
        let Some(events) = plan.config.events else {
            return;
        };
        let time = if is_complete { window.end } else { window.last };
        let names =
            (plan.partition.iter()).filter_map(|cell| Some(&plan.input_of(*cell)?.column.name));
        let partition =
            (!partition.is_empty()).then(|| Value::object(names.zip(partition.iter().cloned())));
        let fields = plan.config.fields.iter().zip(&window.aggregatables);
        let fields = (fields.filter(|(field, _)| !field.hidden))
            .map(|(field, aggregatable)| (&field.to_field, aggregatable.clone()));
        let bodies: Vec<_> = (fields.chain(outputs(plan, row)))
            .map(|(name, aggregatable)| {
                let members = [
                    ("name", name.as_str().into()),
                    ("time", time.div_euclid(1000).into()),
                    ("aggregatable", aggregatable),
                    ("complete", Value::Bool(is_complete)),
                ];
                let partition = partition.clone().map(|values| ("partition", values));
                Value::object(
                    members
                        .into_iter()
                        .chain(partition)
                        .chain(correction(is_correction)),
                )
            })
            .collect();
        let kind = plan.config.window.kind();
        let mut add = |name: &str, body| {
            (self.waiting).push(Waiting::Event([
                format!("{kind}.window.{name}").into(),
                body,
            ]));
        };
        for body in bodies.iter().filter(|_| events.per_aggregator) {
            add("aggregator", body.clone());
        }
        if events.all_aggregators {
            add("all.aggregators", Value::Array(bodies.into()));
        }
    }

    /// Adds each alert that is true for a window's row, and was not for the row that it replaces.
    pub fn test_alerts(
        &mut self,
        delta: &mut Delta,
        old: Option<Row>,
        new: Row,
        is_correction: bool,
    ) -> Result<()> {
        if !self.store.plan.config.alerts.is_empty() {
            self.waiting.push(Waiting::Alerts {
                old,
                new,
                is_correction,
            });
        }
        self.make_room(delta)
    }

    pub fn make_room(&mut self, delta: &mut Delta) -> Result<()> {
        match self.waiting.len() >= MOST_WAITING {
            true => self.flush(delta),
            false => Ok(()),
        }
    }

    pub fn flush(&mut self, delta: &mut Delta) -> Result<()> {
        let Store {
            host, plan, tables, ..
        } = self.store;
        let mut rows = Vec::new();
        for waiting in &self.waiting {
            if let Waiting::Alerts { old, new, .. } = waiting {
                rows.extend([new].into_iter().chain(old).map(Vec::as_slice));
            }
        }
        let mut results = host.evaluate_rows(&tables.alerts, rows)?.into_iter();
        let is_true = |results: &Option<Row>, at: usize| {
            (results.as_ref()).is_some_and(|results| results[at] == Value::Int(1))
        };
        for waiting in self.waiting.drain(..) {
            let (old, new, is_correction) = match waiting {
                Waiting::Alerts {
                    old,
                    new,
                    is_correction,
                } => (old, new, is_correction),
                Waiting::Event(event) => {
                    delta.push(Write::Event, &event)?;
                    continue;
                }
            };
            let (now, before) = (results.next(), old.and_then(|_| results.next()));
            for (at, alert) in plan.config.alerts.iter().enumerate() {
                if is_true(&now, at) && !is_true(&before, at) {
                    let name = ("name", alert.name.as_str().into());
                    let body = [name, ("row", plan.output_record(&new))].into_iter();
                    let body = Value::object(body.chain(correction(is_correction)));
                    delta.push(Write::Event, &["alert".into(), body])?;
                }
            }
        }
        Ok(())
    }
}
