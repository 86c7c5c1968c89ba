//! Copies a row from the database's own memory straight into its partition's batch.
//!
//! Nothing is decided here. The plan says how each cell is read and whether the row is good, and the
//! batch whether it is in order. If any of them objects, or the row needs anything besides a place
//! in a batch, it is handed back, to be made into values and offered as a [`Row`].

use std::cmp::Ordering;
use std::mem::ManuallyDrop;

use super::partitioner::PASSED_OVER;
use super::{Marks, Partitioner, Prober, Stored, StoredRow};
use crate::Value;
use crate::base::Decimal;
use crate::base::imported::DecimalMark;
use crate::base::time::{self, TimeReader};
use crate::base::vector::Vector;
use crate::model::{Comparison, Plan, Reading, Row, Tags};

/// Looks at the rows of a scan on their way in.
pub trait Observer {
    /// Sees a row that has been made into values, before they are read.
    fn see_stored(&mut self, row: &Row);

    /// Sees it once it is read, and says whether it is wanted.
    fn admits(&mut self, row: &Row) -> bool;

    /// Sees the time of an appended row, as it is stored and as it was read. That row is good, and
    /// follows an admitted one whose partition was stored alike.
    fn see_appended(&mut self, stored: Stored, time: i64);
}

/// The way into the batches for a row that is still where the database has it.
pub struct Appender<'a> {
    plan: &'a Plan,
    time: usize,
    partitioner: &'a mut Partitioner,
    observer: Option<&'a mut dyn Observer>,
    prober: Option<&'a mut Prober>,
}

impl<'a> Appender<'a> {
    /// `None` if the rows carry no time of their own.
    #[inline]
    pub(crate) fn new(
        plan: &'a Plan,
        partitioner: &'a mut Partitioner,
        observer: Option<&'a mut dyn Observer>,
        prober: Option<&'a mut Prober>,
    ) -> Option<Self> {
        Some(Self {
            plan,
            time: plan.time?,
            partitioner,
            observer,
            prober: prober.filter(|_| !plan.probes.only_name_partition),
        })
    }

    /// The one column by which [`Appender::passes_over`] can tell the rows of other processes.
    #[inline]
    pub fn sharing_column(&self) -> Option<usize> {
        match self.plan.partition[..] {
            [cell] if self.partitioner.is_shared && self.prober.is_none() => Some(cell),
            _ => None,
        }
    }

    /// Whether a row with this in that column would be dropped, so that its SQL need not run.
    #[inline]
    pub fn passes_over(&self, key: Stored) -> bool {
        self.partitioner.stored_keys.peek(key) == Some(PASSED_OVER)
    }

    /// Takes a row, or gives `false` and wants it next as values.
    #[inline(always)]
    pub fn append(&mut self, row: &impl StoredRow) -> bool {
        let outcome = match self.prober {
            None => self.try_append(row),
            Some(_) => self.try_append_probed(row),
        };
        if let (Some(Some(time)), Some(observer)) = (outcome, &mut self.observer) {
            observer.see_appended(row.get(self.time), time);
        }
        outcome.is_some()
    }

    #[inline(never)]
    fn try_append_probed(&mut self, row: &impl StoredRow) -> Option<Option<i64>> {
        let prober = self.prober.take()?;
        let time = || read_time(&self.partitioner.times, row.get(self.time));
        let probed = prober.probe(self.plan, row, time);
        let time = self.try_append(&probed);
        self.prober = Some(prober);
        time
    }

    /// Gives the time of a row that it takes, or `Some(None)` for one that is passed over.
    #[inline(always)]
    fn try_append<R: StoredRow>(&mut self, row: &R) -> Option<Option<i64>> {
        let (plan, partitioner) = (self.plan, &mut *self.partitioner);
        let (number, mut tag) = (partitioner.stored_keys.find(&plan.partition, row), 0);
        if number == Some(PASSED_OVER) {
            return Some(None);
        }
        if let Some(tags) = plan
            .signals
            .as_ref()
            .and_then(|signals| signals.tags.as_ref())
        {
            let Some(found) = read_tag(tags, row.get(tags.cell))? else {
                return Some(None);
            };
            tag = found;
        }
        let number = number?;
        if !plan.missing.is_empty() && has_mark(plan, row) {
            return None;
        }
        let time = read_time(&partitioner.times, row.get(self.time))?;
        let batch = &mut partitioner.batches[number as usize];
        if batch.is_full(plan, time, partitioner.most_rows) {
            return None;
        }
        batch.begin_row();
        for (vector, column) in batch.columns.iter_mut().zip(&plan.batch_columns) {
            if let Some(comparison) = &column.comparison {
                if !compare(plan, comparison, row.get(comparison.cell), vector) {
                    batch.cancel_row();
                    return None;
                }
                continue;
            }
            let (stored, reading) = match column.reading {
                Reading::Tag => (Stored::Int(tag), Reading::Tag),
                reading => (row.get(column.cell), reading),
            };
            let is_copied = match stored {
                Stored::Float(x) => copy(Value::Float(x), reading, vector),
                Stored::Int(n) => copy(Value::Int(n), reading, vector),
                Stored::Bool(flag) => copy(Value::Bool(flag), reading, vector),
                Stored::Null => {
                    vector.push_null();
                    true
                }
                // No reading makes other text of a text, so one that the vector has was read as itself.
                Stored::Text(text) => vector.push_label(text),
                _ => false,
            };
            if !is_copied {
                let Some(bytes) = read(plan, stored, reading, &mut partitioner.cell, vector) else {
                    batch.cancel_row();
                    return None;
                };
                batch.bytes += bytes;
            }
        }
        let cells = batch.row(plan, batch.times.len());
        let place = batch.place(plan, time, &cells);
        if place == Ordering::Less || !matches!(plan.check_tagged(&cells, Some(tag)), Ok(true)) {
            batch.cancel_row();
            return None;
        }
        let marks = Marks {
            is_tied: place == Ordering::Equal,
            ..Marks::default()
        };
        batch.end_row(time, marks);
        batch.look_ahead(R::prefetch);
        Some(Some(time))
    }
}

/// The number of a tag, if any signal has it. `None` where that takes a value to tell.
#[inline(always)]
fn read_tag(tags: &Tags, stored: Stored) -> Option<Option<i64>> {
    match stored {
        Stored::Text(text) => tags.of_bytes(text),
        Stored::Int(n) => Some(tags.of_integer(n)),
        _ => None,
    }
}

/// Whether a row has a mark for a missing value.
#[inline(never)]
fn has_mark(plan: &Plan, row: &impl StoredRow) -> bool {
    (plan.missing.iter()).any(|(cell, marks)| match row.get(*cell) {
        Stored::Float(x) => marks.has_float(x),
        Stored::Int(n) => marks.has_integer(n),
        // Other text is never copied, and its partition was learned from a row read in full.
        Stored::Text(text) if text.is_ascii() => {
            str::from_utf8(text).is_ok_and(|text| marks.has_text(text))
        }
        Stored::Decimal(decimal) => marks.has(&decimal.into()),
        _ => false,
    })
}

/// Adds a number or flag that reading would leave as it is.
#[inline(always)]
fn copy(value: Value, reading: Reading, vector: &mut Vector) -> bool {
    let value = ManuallyDrop::new(value);
    reading.keeps(&value) && vector.push_alike(&value)
}

/// Adds the result of a comparison, unless that takes a value to tell.
#[inline(always)]
fn compare(plan: &Plan, comparison: &Comparison, stored: Stored, vector: &mut Vector) -> bool {
    let x = match stored {
        Stored::Float(x) => x,
        Stored::Int(n) => n as f64,
        Stored::Bool(flag) => u8::from(flag).into(),
        Stored::Decimal(decimal) => decimal.to_f64(),
        Stored::Text(text) if let Some(x) = parse_double(text, plan.config.decimal) => x,
        Stored::Null => {
            vector.push_null();
            return true;
        }
        _ => return false,
    };
    let holds = comparison.holds_for(x);
    match comparison.gives_bool {
        true => vector.push(&ManuallyDrop::new(Value::Bool(holds))),
        false => vector.push(&ManuallyDrop::new(Value::Int(holds.into()))),
    };
    true
}

#[inline(never)]
fn parse_double(text: &[u8], mark: DecimalMark) -> Option<f64> {
    Decimal::parse(text, mark).map(Decimal::to_f64)
}

/// Reads and adds any value, and gives what [`Vector::push`] does.
#[inline(never)]
fn read(
    plan: &Plan,
    stored: Stored,
    reading: Reading,
    cell: &mut Value,
    vector: &mut Vector,
) -> Option<usize> {
    let is_copied = match stored {
        Stored::Decimal(decimal) => reading.keeps_numerics() && vector.push_decimal(decimal),
        Stored::Text(text) => (reading.plain_number(text, plan.config.decimal))
            .is_some_and(|number| vector.push_alike(&ManuallyDrop::new(number))),
        _ => false,
    };
    if is_copied {
        return Some(0);
    }
    stored.copy_to(cell)?;
    reading.apply_in(&plan.config, cell).ok()?;
    Some(vector.push(cell))
}

/// `None` for a time that is missing, bad, or needs a warning.
#[inline(always)]
pub(crate) fn read_time(times: &TimeReader, stored: Stored) -> Option<i64> {
    match stored {
        Stored::Instant(micros @ time::EARLIEST..=time::LATEST) => Some(micros),
        Stored::Text(text) if let Some(reading) = times.canonical(text) => Some(reading.instant),
        _ => read_any_time(times, stored),
    }
}

#[inline(never)]
fn read_any_time(times: &TimeReader, stored: Stored) -> Option<i64> {
    let reading = match stored {
        Stored::Text(text) if text.is_ascii() => times.read_bytes(text),
        Stored::Timestamp(micros) => times.read(&Value::Timestamp(micros)),
        Stored::Int(n) => times.read(&Value::Int(n)),
        Stored::Float(x) => times.read(&Value::Float(x)),
        _ => return None,
    };
    (reading.ok()?)
        .filter(|reading| !reading.shown_twice)
        .map(|reading| reading.instant)
}
