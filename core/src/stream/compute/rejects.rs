//! Lists the pending rows that are bad, or came too late.

use foldhash::{HashMap, HashSet};

use super::replay::Replayed;
use super::{Computation, Differences};
use crate::base::sql::quote;
use crate::config::{BEFORE_ALL, OnError};
use crate::host::{CHANGE, TAG, change};
use crate::scan::Record;
use crate::stream::capture::{Change, Pending, integer};
use crate::stream::store::Store;
use crate::{Result, Value};

/// Lists the too-late rows, and does with the bad ones what `on_error` says.
pub fn list(out: &mut Differences, pending: &Pending, on_error: OnError) -> Result<()> {
    let (cx, plan, horizon) = (out.cx, out.cx.store.plan, out.cx.before.horizon);
    let mut updates = match pending.kinds.contains(&change::AFTER_UPDATE) {
        true if horizon != BEFORE_ALL => Updates::of(cx, pending)?,
        _ => Updates::default(),
    };
    let may_have_replaced = pending.kinds.contains(&change::MAYBE_DELETE);
    let mut checks_source = false;
    pending.each_with_record(|change, record| {
        if change.is_before(horizon) {
            if change.kind == change::AFTER_UPDATE && updates.excuse(change.tag) {
                return Ok(());
            }
            let [time, horizon] = [change.row.time, cx.before.final_until].map(Value::Instant);
            let reason =
                format!("it came too late: {time} UTC is before the horizon, {horizon} UTC");
            return out.reject(reason, Record::new(plan, record).json);
        }
        let Some(fault) = change.fault else {
            return Ok(());
        };
        let record = Record::new(plan, record);
        match on_error {
            _ if record.is_blank => {}
            OnError::Discard => {}
            // An update that has emptied the columns which are not read is not among the pending rows.
            OnError::Stop if may_have_replaced || fault.may_be_blank => checks_source = true,
            OnError::Stop => return Err(fault.identified(&record)),
            OnError::SendToError => out.reject(fault.error.to_string(), record.json)?,
        }
        Ok(())
    })?;
    match checks_source {
        true => cx.source_rows().refuse_bad_rows(horizon),
        false => Ok(()),
    }
}

/// Lists the bad rows from the horizon on that a reading of the whole source has met, if the config says so.
pub fn list_bad_in_source(out: &mut Differences, replayed: &Replayed) -> Result<()> {
    let cx = out.cx;
    if !replayed.has_bad_rows || cx.store.plan.config.on_record_error != OnError::SendToError {
        return Ok(());
    }
    (cx.source_rows()).each_bad(|fault, row, record| {
        match fault.is_before(row, cx.before.horizon) {
            true => Ok(()),
            false => out.reject(fault.error.to_string(), record.json),
        }
    })
}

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
    /// Reads the pending table itself, as the config's filter may leave out either half.
    fn of(cx: &Computation, pending: &Pending) -> Result<Self> {
        let (
            Store {
                host, plan, tables, ..
            },
            horizon,
        ) = (cx.store, cx.before.horizon);
        let stored_time = plan.time_input().filter(|time| time.in_source);
        let (mut halves, kinds) = (
            pending.uncancelled(),
            [change::BEFORE_UPDATE, change::AFTER_UPDATE],
        );
        halves.add_any(&kinds.map(|kind| host.compare(CHANGE, "=", kind)));
        let query = format!(
            "SELECT {CHANGE}, {TAG}, {} FROM {}{halves}",
            stored_time.map_or("0".into(), |time| host.without_marks(
                &quote(&time.column.name),
                &time.missing,
                plan.config.decimal
            )),
            tables.pending()
        );
        let is_final = |time: &Value| matches!(plan.config.times.read(time), Ok(Some(time)) if time.instant < horizon);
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
            let note = |change: Change| {
                were_final.insert(change.tag, change.is_before(horizon));
                Ok(true)
            };
            pending.each(("=", change::BEFORE_UPDATE), |_| {}, note)?;
        }
        let unpaired = (were_final.iter())
            .filter(|(tag, was_final)| **was_final && !second_halves.contains(tag))
            .count();
        Ok(Self {
            were_final,
            unpaired,
        })
    }

    fn excuse(&mut self, tag: i64) -> bool {
        if let Some(was_final) = self.were_final.get(&tag) {
            return *was_final;
        }
        let has_first_half = self.unpaired > 0;
        self.unpaired -= usize::from(has_first_half);
        has_first_half
    }
}
