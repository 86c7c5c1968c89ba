//! Lists the pending rows that are bad, or came too late.

use foldhash::{HashMap, HashSet};

use super::Stream;
use super::backlog::Backlog;
use super::log::Log;
use super::pending::{integer, own_columns};
use crate::base::sql::{Conditions, quote};
use crate::config::{BEFORE_ALL, OnError};
use crate::host::{CHANGE, TAG, change};
use crate::scan::Record;
use crate::{Result, Value};

/// The pending updates, by their tags. One that puts a row before the horizon is too late only if it
/// took the row from after it.
#[derive(Default)]
struct Updates {
    /// For each first half, whether its row lay before the horizon.
    were_final: HashMap<i64, bool>,
    /// Of a row that was updated twice, the first half of one update and the second half of the other
    /// are left. This counts such first halves from before the horizon.
    unpaired: usize,
}

impl Updates {
    fn excuse(&mut self, tag: i64) -> bool {
        if let Some(was_final) = self.were_final.get(&tag) {
            return *was_final;
        }
        let has_first_half = self.unpaired > 0;
        self.unpaired -= usize::from(has_first_half);
        has_first_half
    }
}

impl Stream<'_> {
    /// Logs the bad and too-late rows, or fails at a bad one under `"stop"`.
    pub(super) fn reject(&self, backlog: &Backlog, log: &mut Log) -> Result<()> {
        if !backlog.has_rejects {
            return Ok(());
        }
        let horizon = self.progress.horizon;
        let mut updates = match backlog.kinds.contains(&change::AFTER_UPDATE) {
            true if horizon != BEFORE_ALL => self.updates()?,
            _ => Updates::default(),
        };
        let may_have_replaced = backlog.kinds.contains(&change::MAYBE_DELETE);
        let (mut last, mut checks_source) = (self.last_arrival(), false);
        (self.changed_rows(">", 0)).each_with_record(&own_columns(), |row, record| {
            let change = self.read_change(row, &mut last);
            if change.is_before(horizon) {
                if change.kind == change::AFTER_UPDATE && updates.excuse(change.tag) {
                    return Ok(());
                }
                let [time, horizon] = [change.row.time, horizon].map(Value::Instant);
                let reason =
                    format!("it came too late: {time} UTC is before the horizon, {horizon} UTC");
                return log.reject(reason, Record::new(&self.plan, record).json);
            }
            let Some(fault) = change.fault else {
                return Ok(());
            };
            let record = Record::new(&self.plan, record);
            match self.plan.config.on_record_error {
                _ if record.is_blank => {}
                OnError::Discard => {}
                // Reading the source will tell whether the row is still there.
                OnError::Stop if backlog.needs_replay => {}
                OnError::Stop if may_have_replaced => checks_source = true,
                OnError::Stop => return Err(fault.identified(&record)),
                OnError::SendToError => log.reject(fault.error.to_string(), record.json)?,
            }
            Ok(())
        })?;
        match checks_source {
            true => self.source_rows().refuse_bad_rows(horizon),
            false => Ok(()),
        }
    }

    /// Reads the pending table itself, as the config's filter may leave out either half.
    fn updates(&self) -> Result<Updates> {
        let (host, horizon) = (self.host, self.progress.horizon);
        let stored_time = self.plan.time_input().filter(|time| time.in_source);
        let mut halves = Conditions::default();
        let kinds = [change::BEFORE_UPDATE, change::AFTER_UPDATE];
        halves.add_any(&kinds.map(|kind| host.compare(CHANGE, "=", kind)));
        self.leave_out_cancelled(&mut halves);
        let query = format!(
            "SELECT {CHANGE}, {TAG}, {} FROM {}{halves}",
            stored_time.map_or("0".into(), |time| quote(&time.column.name)),
            self.tables.pending()
        );
        let is_final = |time: &Value| {
            let time = self.plan.config.times.read(time);
            matches!(time, Ok(Some(time)) if time.instant < horizon)
        };
        let (mut were_final, mut second_halves) = (HashMap::default(), HashSet::default());
        host.query(&query, &halves.parameters, &mut |row| {
            let tag = integer(&row[1]);
            if integer(&row[0]) == change::AFTER_UPDATE {
                second_halves.insert(tag);
            } else {
                were_final.insert(tag, stored_time.is_none() || is_final(&row[2]));
            }
            Ok(true)
        })?;
        // A computed time is known only for the rows that pass the filter. The rest count as final.
        if stored_time.is_none() {
            let first_halves = self.changed_rows("=", change::BEFORE_UPDATE);
            first_halves.each_stored(&own_columns(), |row| {
                let change = self.read_change(row, &mut self.last_arrival());
                were_final.insert(change.tag, change.is_before(horizon));
                Ok(true)
            })?;
        }
        let unpaired = (were_final.iter())
            .filter(|(tag, was_final)| **was_final && !second_halves.contains(tag))
            .count();
        Ok(Updates {
            were_final,
            unpaired,
        })
    }
}
