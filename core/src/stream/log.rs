//! The logs that other programs read: changes, rejects and events.

use super::Stream;
use super::batch::Batch;
use super::progress::{Mark, Progress};
use crate::engine::Window;
use crate::{Result, Value};

const EVENT_VERSION: i64 = 1;
/// The logs are cut at this many points in each `keep_log`.
const MARKS_IN_A_PERIOD: i64 = 64;

/// What an event's body has besides where a change to the past caused it.
fn correction(is_correction: bool) -> Option<(&'static str, Value)> {
    is_correction.then_some(("correction", Value::Bool(true)))
}

pub struct Log<'a> {
    stream: &'a Stream<'a>,
    changes: Batch<'a>,
    rejects: Batch<'a>,
    events: Batch<'a>,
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
        window: &Window,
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
        let Stream {
            host, plan, tables, ..
        } = self.stream;
        if plan.config.alerts.is_empty() {
            return Ok(());
        }
        let test = |row| -> Result<Vec<_>> {
            let results = host.evaluate(&tables.alerts, row)?;
            Ok(results
                .iter()
                .map(|result| *result == Value::Int(1))
                .collect())
        };
        let now = test(new)?;
        let before = old
            .filter(|_| now.contains(&true))
            .map(test)
            .transpose()?
            .unwrap_or_default();
        for (index, (alert, _)) in plan
            .config
            .alerts
            .iter()
            .zip(now)
            .enumerate()
            .filter(|(_, (_, is_true))| *is_true)
        {
            if before.get(index) != Some(&true) {
                let body = [
                    ("name", alert.name.as_str().into()),
                    ("row", plan.output_record(new)),
                ];
                self.event(
                    "alert".into(),
                    Value::object(body.into_iter().chain(correction(is_correction))),
                )?;
            }
        }
        Ok(())
    }

    /// Writes what is buffered, removes what is older than `keep_log`, and tells listeners.
    pub fn finish(mut self, progress: &mut Progress) -> Result<()> {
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
