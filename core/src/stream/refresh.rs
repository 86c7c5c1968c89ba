//! One refresh, from the pending rows to the new horizon.

use super::Stream;
use super::progress::Progress;
use super::publish::Publisher;
use super::replay::{Job, Jobs};
use super::rights::Overtaking;
use super::segment::{Key, Segment};
use super::watch::Doubt;
use crate::config::{BEFORE_ALL, OnError};
use crate::{Result, Value};

/// How many due segments are worked on at once.
const DUE_AT_ONCE: usize = 4096;

impl Stream<'_> {
    /// Applies what is waiting. Gives the number of changes.
    pub(super) fn refresh(&mut self, flushes: bool) -> Result<i64> {
        let doubt = self.mend()?;
        self.publish(|stream, publisher| {
            if doubt == Doubt::Table {
                let watermark = stream.progress.watermark;
                stream.reconcile(publisher, watermark, &mut |publisher, _, _, row| {
                    publisher.insert(row)
                })?;
            }
            stream.apply_pending(doubt != Doubt::Nothing, publisher)?;
            stream.complete_due(publisher)?;
            if flushes {
                stream.flush(publisher)?;
            }
            Ok(())
        })
    }

    /// Takes in the rows that the source has at creation.
    pub(super) fn take_in_source(&mut self) -> Result<i64> {
        self.publish(|stream, publisher| {
            let replayed = stream.replay_all(&Jobs::new(), true)?;
            if replayed.has_bad_rows && stream.plan.config.on_record_error == OnError::SendToError {
                let rows = stream.source_rows();
                rows.each_bad(|fault, _, record| {
                    publisher.log.reject(fault.error.to_string(), record.json)
                })?;
            }
            publisher.is_first = true;
            publisher.commit(replayed)
        })
    }

    /// Runs `body`, moves the horizon, and records how far the stream has got.
    pub(super) fn publish(
        &mut self,
        body: impl FnOnce(&Stream, &mut Publisher) -> Result<()>,
    ) -> Result<i64> {
        let mut publisher = Publisher::new(self);
        body(self, &mut publisher)?;
        publisher.write()?;
        let watermark = self.watermark();
        let horizon = (self.plan.config.lateness.horizon(watermark)).max(self.least_horizon);
        // No arrival is ever late, so all before the watermark is final.
        let folded = if self.plan.time.is_some() {
            horizon
        } else {
            watermark
        };
        if folded > self.progress.horizon {
            self.move_horizon(folded, &mut publisher)?;
            publisher.write()?;
        }
        let overtaking = match self.has_read_source.get() {
            true => self.host.overtaking(&self.tables.triggers)?,
            false => Overtaking::default(),
        };
        let mut progress = Progress {
            watermark,
            horizon: horizon.max(self.progress.horizon),
            seen: self.seen.get(),
            refreshed_at: self.now,
            arrivals: self.arrivals.get(),
            time_class: self.reader.time_class(),
            spelling: self.spelling.get(),
            has_read_ahead: overtaking.has_uncopied_rows,
            flushed: std::mem::take(&mut publisher.flushed),
            ..self.progress.clone()
        };
        if overtaking.has_new_partition {
            progress.stock.fingerprint = Default::default();
        }
        publisher.log.finish(&mut progress)?;
        let update = format!("UPDATE {} SET progress = $1", self.tables.ledger);
        self.host
            .execute(&update, &[Value::Bytes(progress.to_bytes().into())])?;
        let changes = progress.next_change - self.progress.next_change;
        self.progress = progress;
        Ok(changes)
    }

    fn apply_pending(&self, has_missed: bool, publisher: &mut Publisher) -> Result<()> {
        let mut backlog = self.survey(has_missed)?;
        self.reject(&backlog, &mut publisher.log)?;
        let is_empty = backlog.kinds.is_empty();
        if backlog.needs_replay {
            publisher.commit(self.replay_all(&self.jobs_from_horizon()?, true)?)?;
        } else {
            self.correct(&mut backlog, publisher)?;
            publisher.commit(self.run_appends(backlog)?)?;
        }
        if !is_empty {
            self.host
                .execute(&format!("DELETE FROM {}", self.tables.pending()), &[])?;
        }
        publisher.write()
    }

    /// Publishes the windows that only the watermark has changed.
    fn complete_due(&self, publisher: &mut Publisher) -> Result<()> {
        let watermark = self.watermark();
        let mut has_more = watermark > self.progress.watermark && watermark != BEFORE_ALL;
        let is_due = self.host.compare("due", "<=", "$1");
        while has_more {
            let mut due = Vec::<(Key, Segment)>::new();
            let condition = format!("{is_due} LIMIT {DUE_AT_ONCE}");
            self.each_segment(&condition, &[watermark.into()], |key, segment| {
                due.push((key.into(), segment));
                Ok(())
            })?;
            has_more = due.len() == DUE_AT_ONCE;
            due.sort_by(|a, b| (&a.0, a.1.since).cmp(&(&b.0, b.1.since)));
            let mut heads = Jobs::new();
            for (key, segment) in due {
                if segment.head.is_some() {
                    heads.insert(key, Job::to_the_end(segment));
                    continue;
                }
                let partition = self.partition_values(&key)?;
                self.forget_segments(&key, &(segment.since..segment.since + 1))?;
                publisher.store_and(&key, segment, |publisher, window| {
                    publisher.replace(&partition, Some(&window), Some(&window))
                })?;
            }
            publisher.commit(self.run_heads(heads, &mut |_| Ok(()))?)?;
            publisher.write()?;
        }
        Ok(())
    }

    fn flush(&self, publisher: &mut Publisher) -> Result<()> {
        self.each_segment(
            &format!(
                "{} ORDER BY part, since",
                self.host.compare("open_windows", ">", 0)
            ),
            &[],
            |key, segment| {
                let partition = self.partition_values(key)?;
                self.each_window(segment, |window| {
                    match window.is_complete(self.watermark()) {
                        true => Ok(()),
                        false => publisher.flush(&partition, &window),
                    }
                })
            },
        )
    }
}
