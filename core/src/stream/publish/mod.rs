//! Writes a [`Delta`]: the stream's table, the logs that other programs read, and the segments.

mod buffer;
mod output;
mod segments;

use super::capture::Pages;
use super::delta::{Delta, Write};
use super::store::schedule::Record;
use super::store::{Mark, Progress, Store};
use crate::base::sql::Name;
use crate::host::Writes;
use crate::{Result, Value};
use buffer::Buffer;
use output::Output;
use segments::Segments;

const EVENT_VERSION: i64 = 1;
/// The logs are cut at this many points in each `keep_log`.
const MARKS_IN_A_PERIOD: i64 = 64;

pub struct Publisher<'a> {
    host: &'a dyn Writes,
    store: Store<'a>,
    now: i64,
    output: Output<'a>,
    segments: Segments<'a>,
    changes: Buffer<'a>,
    rejects: Buffer<'a>,
    events: Buffer<'a>,
    next_change: i64,
    next_event: i64,
    has_rejects: bool,
    bookmark: Vec<u8>,
}

/// Gives a counter's value, and counts on.
fn next(counter: &mut i64) -> Value {
    *counter += 1;
    (*counter - 1).into()
}

impl<'a> Publisher<'a> {
    pub fn new(host: &'a dyn Writes, store: Store<'a>, progress: &Progress, now: i64) -> Self {
        Self {
            host,
            store,
            now,
            output: Output::new(host, store),
            segments: Segments::new(host, store),
            changes: Buffer::new(host, &store.tables.changes),
            rejects: Buffer::new(host, &store.tables.rejects),
            events: Buffer::new(host, &store.tables.events),
            next_change: progress.next_change,
            next_event: progress.next_event,
            has_rejects: false,
            bookmark: progress.bookmark.clone(),
        }
    }

    /// Afterwards the table and the segments can be read again. The logs may wait.
    pub fn apply(&mut self, delta: Delta) -> Result<()> {
        delta.each(|write, values| self.write(write, values))?;
        self.output.flush()?;
        self.segments.flush()
    }

    fn write(&mut self, write: Write, values: Vec<Value>) -> Result<()> {
        match write {
            Write::Insert => self
                .log(1, &values)
                .and_then(|()| self.output.insert(values)),
            Write::Retract => self
                .log(-1, &values)
                .and_then(|()| self.output.delete(values)),
            Write::Event => {
                let [kind, body] = values.try_into().expect("a type and a body");
                let (id, created) = (next(&mut self.next_event), self.now.div_euclid(1000));
                (self.events).push([id, kind, EVENT_VERSION.into(), created.into(), body])
            }
            Write::Reject => {
                self.has_rejects = true;
                (self.rejects).push(values.into_iter().chain([Value::Instant(self.now)]))
            }
            Write::StoreSegment => self.segments.insert(values),
            Write::ForgetSegment => self.segments.forget_one(values),
            Write::ForgetSegments => self.segments.forget_range(&values),
            Write::ForgetFinished => self.segments.forget_finished(&values),
            Write::StoreEntries => {
                let upsert = format!(
                    "INSERT INTO {} VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET body = excluded.body",
                    self.store.tables.entries
                );
                self.host.execute(&upsert, &values).map(drop)
            }
            Write::ClearPending => self.clear_pending(&Pages::from_values(&values)),
        }
    }

    fn clear_pending(&mut self, pages: &Pages) -> Result<()> {
        let (host, Store { plan, tables, .. }) = (self.host, self.store);
        if (plan.config.schedule).is_some_and(|schedule| schedule.idle.is_some()) {
            Record::heard_at(self.now).write(host, tables)?;
        }
        for conditions in pages.each(self.store.host) {
            let delete = format!("DELETE FROM {}{conditions}", tables.pending());
            host.execute(&delete, &conditions.parameters)?;
        }
        if pages.wants_bookmark() {
            self.bookmark = host.bookmark(tables.pending(), &self.bookmark)?;
        }
        Ok(())
    }

    fn log(&mut self, change: i64, row: &[Value]) -> Result<()> {
        let heading = [next(&mut self.next_change), change.into()];
        (self.changes).push(
            heading
                .into_iter()
                .chain(self.store.order().arrange(row.to_vec())),
        )
    }

    /// Writes the logs and the progress, and tells listeners.
    pub fn finish(mut self, progress: &mut Progress) -> Result<()> {
        for log in [&mut self.changes, &mut self.rejects, &mut self.events] {
            log.flush()?;
        }
        self.cut_logs(progress)?;
        let next = (self.next_change, self.next_event);
        if next != (progress.next_change, progress.next_event) || self.has_rejects {
            (progress.next_change, progress.next_event) = next;
            self.mark(progress);
            self.host.notify(&self.store.tables.output)?;
        }
        progress.refreshed_at = self.now;
        progress.bookmark = self.bookmark;
        let update = format!("UPDATE {} SET progress = $1", self.store.tables.metadata);
        let stored = [Value::Bytes(progress.to_bytes().into())];
        self.host.execute(&update, &stored).map(drop)
    }

    /// Removes what is older than `keep_log`.
    fn cut_logs(&self, progress: &mut Progress) -> Result<()> {
        let (host, tables) = (self.host, self.store.tables);
        let oldest = self.now - self.store.plan.config.keep_log;
        let expired = progress.marks.partition_point(|mark| mark.ended < oldest);
        let Some(mark) = progress.marks.drain(..expired).next_back() else {
            return Ok(());
        };
        let delete = |table: &Name, column: &str, bound: Value| {
            let is_old = self.store.host.compare(column, "<=", "$1");
            (host.execute(&format!("DELETE FROM {table} WHERE {is_old}"), &[bound])).map(drop)
        };
        delete(&tables.changes, "change_id", (mark.next_change - 1).into())?;
        if mark.next_event > 1 {
            delete(&tables.events, "event_id", (mark.next_event - 1).into())?;
        }
        delete(&tables.rejects, "rejected_at", Value::Instant(mark.ended))
    }

    fn mark(&self, progress: &mut Progress) {
        let (now, spacing) = (
            self.now,
            self.store.plan.config.keep_log / MARKS_IN_A_PERIOD,
        );
        let recent = progress.marks.pop_if(|mark| now - mark.began < spacing);
        progress.marks.push(Mark {
            began: recent.map_or(now, |mark| mark.began),
            ended: now,
            next_change: self.next_change,
            next_event: self.next_event,
        });
    }
}
