//! The logs that other programs read: changes, rejects and events.

use super::Stream;
use super::batch::Batch;
use super::progress::{Mark, Progress};
use crate::engine::ClosedWindow;
use crate::{Result, Value};

const EVENT_VERSION: i64 = 1;
/// The logs are cut at this many points in each `keep_log`.
const MARKS_IN_A_PERIOD: i64 = 64;

/// So many events wait at most for the alerts among them to be tested.
const MOST_WAITING: usize = 256;

/// A window's row, which alerts are to be tested on.
struct AlertTest {
    /// The row that it replaces.
    old: Option<Vec<Value>>,
    new: Vec<Value>,
    is_correction: bool,
}

/// Alerts are tested in batches, and other events wait with them so that all keep their order.
enum Waiting {
    Event(String, Value),
    Alerts(AlertTest),
}

/// What an event's body has besides where a change to the past caused it.
fn correction(is_correction: bool) -> Option<(&'static str, Value)> {
    is_correction.then_some(("correction", Value::Bool(true)))
}

pub struct Log<'a> {
    stream: &'a Stream<'a>,
    changes: Batch<'a>,
    rejects: Batch<'a>,
    events: Batch<'a>,
    waiting: Vec<Waiting>,
    next_change: i64,
    next_event: i64,
    has_rejects: bool,
}

impl<'a> Log<'a> {
    pub fn new(stream: &'a Stream<'a>) -> Self {
        let (host, tables) = (stream.host, &stream.tables);
        Self {
            stream,
            changes: Batch::new(host, &tables.changes, 2 + stream.plan.slots.len()),
            rejects: Batch::new(host, &tables.rejects, 3),
            events: Batch::new(host, &tables.events, 5),
            waiting: Vec::new(),
            next_change: stream.progress.next_change,
            next_event: stream.progress.next_event,
            has_rejects: false,
        }
    }

    /// Logs a row that came, with a `change` of 1, or was retracted, with -1.
    pub fn change(&mut self, change: i64, row: &[Value]) -> Result<()> {
        let heading = [self.next_change.into(), change.into()];
        self.next_change += 1;
        self.changes
            .push(heading.into_iter().chain(row.iter().cloned()))
    }

    pub fn reject(&mut self, reason: String, record: Value) -> Result<()> {
        self.has_rejects = true;
        (self.rejects).push([reason.into(), record, Value::Instant(self.stream.now)])
    }

    fn event(&mut self, kind: String, body: Value) -> Result<()> {
        match self.waiting.is_empty() {
            true => self.write_event(kind, body),
            false => self.wait(Waiting::Event(kind, body)),
        }
    }

    fn wait(&mut self, event: Waiting) -> Result<()> {
        self.waiting.push(event);
        match self.waiting.len() < MOST_WAITING {
            true => Ok(()),
            false => self.write_waiting(),
        }
    }

    fn write_event(&mut self, kind: String, body: Value) -> Result<()> {
        let (id, created) = (self.next_event, self.stream.now.div_euclid(1000));
        self.next_event += 1;
        (self.events).push([
            id.into(),
            kind.into(),
            EVENT_VERSION.into(),
            created.into(),
            body,
        ])
    }

    /// Logs the events of a window that is complete, or else flushed.
    pub fn announce(
        &mut self,
        partition: &[Value],
        window: &ClosedWindow,
        is_complete: bool,
        is_correction: bool,
    ) -> Result<()> {
        let plan = &self.stream.plan;
        let Some(events) = plan.config.events else {
            return Ok(());
        };
        let time = if is_complete { window.end } else { window.last };
        let names =
            (plan.partition.iter()).filter_map(|cell| Some(&plan.input_of(*cell)?.column.name));
        let partition =
            (!partition.is_empty()).then(|| Value::object(names.zip(partition.iter().cloned())));
        let fields = plan.config.fields.iter().zip(&window.aggregatables);
        let bodies: Vec<_> = fields
            .map(|(field, aggregatable)| {
                let members = [
                    ("name", field.to_field.as_str().into()),
                    ("time", time.div_euclid(1000).into()),
                    ("aggregatable", aggregatable.clone()),
                    ("complete", Value::Bool(is_complete)),
                ];
                Value::object(
                    members
                        .into_iter()
                        .chain(partition.clone().map(|values| ("partition", values)))
                        .chain(correction(is_correction)),
                )
            })
            .collect();
        let kind = plan.config.window.kind();
        for body in bodies.iter().filter(|_| events.per_aggregator) {
            self.event(format!("{kind}.window.aggregator"), body.clone())?;
        }
        match events.all_aggregators {
            true => self.event(
                format!("{kind}.window.all.aggregators"),
                Value::Array(bodies.into()),
            ),
            false => Ok(()),
        }
    }

    /// Logs each alert that is true for a window's row, and was not for the row that it replaces.
    pub fn raise_alerts(
        &mut self,
        old: Option<&[Value]>,
        new: &[Value],
        is_correction: bool,
    ) -> Result<()> {
        if self.stream.plan.config.alerts.is_empty() {
            return Ok(());
        }
        self.wait(Waiting::Alerts(AlertTest {
            old: old.map(<[Value]>::to_vec),
            new: new.to_vec(),
            is_correction,
        }))
    }

    fn write_waiting(&mut self) -> Result<()> {
        let (stream, waiting) = (self.stream, std::mem::take(&mut self.waiting));
        let tests = waiting.iter().filter_map(|event| match event {
            Waiting::Alerts(test) => Some(test),
            Waiting::Event(..) => None,
        });
        let mut raised = raised_alerts(stream, &tests.collect::<Vec<_>>())?.into_iter();
        for event in waiting {
            match event {
                Waiting::Event(kind, body) => self.write_event(kind, body)?,
                Waiting::Alerts(test) => {
                    for index in raised.next().unwrap_or_default() {
                        let body = [
                            (
                                "name",
                                stream.plan.config.alerts[index].name.as_str().into(),
                            ),
                            ("row", stream.plan.output_record(&test.new)),
                        ];
                        let body = body.into_iter().chain(correction(test.is_correction));
                        self.write_event("alert".into(), Value::object(body))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Writes what is buffered, removes what is older than `keep_log`, and tells listeners.
    pub fn finish(mut self, progress: &mut Progress) -> Result<()> {
        self.write_waiting()?;
        for batch in [&mut self.changes, &mut self.rejects, &mut self.events] {
            batch.flush()?;
        }
        let Stream {
            host,
            plan,
            tables,
            now,
            ..
        } = self.stream;
        let (keep, next) = (plan.config.keep_log, (self.next_change, self.next_event));
        let expired = progress
            .marks
            .partition_point(|mark| mark.ended < now - keep);
        if let Some(mark) = progress.marks.drain(..expired).next_back() {
            let delete = |table, column: &str, bound: Value| {
                let is_old = host.compare(column, "<=", "$1");
                (host.execute(&format!("DELETE FROM {table} WHERE {is_old}"), &[bound])).map(drop)
            };
            delete(&tables.changes, "change_id", (mark.next_change - 1).into())?;
            delete(&tables.rejects, "rejected_at", Value::Instant(mark.ended))?;
            if mark.next_event > 1 {
                delete(&tables.events, "event_id", (mark.next_event - 1).into())?;
            }
        }
        if next == (progress.next_change, progress.next_event) && !self.has_rejects {
            return Ok(());
        }
        (progress.next_change, progress.next_event) = next;
        let recent = progress
            .marks
            .pop_if(|mark| now - mark.began < keep / MARKS_IN_A_PERIOD);
        progress.marks.push(Mark {
            began: recent.map_or(*now, |mark| mark.began),
            ended: *now,
            next_change: next.0,
            next_event: next.1,
        });
        host.notify(&tables.output)
    }
}

/// For each test, the places of the alerts that are true for its new row and not for its old one.
fn raised_alerts(stream: &Stream, tests: &[&AlertTest]) -> Result<Vec<Vec<usize>>> {
    let (host, view) = (stream.host, &stream.tables.alerts);
    let is_true = |results: &[Value], index: usize| results.get(index) == Some(&Value::Int(1));
    let alerts = 0..stream.plan.config.alerts.len();
    let true_ones =
        |results: Vec<Value>| alerts.clone().filter(|at| is_true(&results, *at)).collect();
    let now = host.evaluate_rows(view, tests.iter().map(|test| &test.new[..]))?;
    let mut raised: Vec<Vec<_>> = now.into_iter().map(true_ones).collect();
    let (replaced, old): (Vec<_>, Vec<_>) = (raised.iter_mut().zip(tests))
        .filter(|(raised, _)| !raised.is_empty())
        .filter_map(|(raised, test)| Some((raised, test.old.as_deref()?)))
        .unzip();
    for (raised, before) in replaced.into_iter().zip(host.evaluate_rows(view, old)?) {
        raised.retain(|index| !is_true(&before, *index));
    }
    Ok(raised)
}
