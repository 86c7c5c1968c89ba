//! The times at which a partition has rows or a signal changes.

use crate::base::codec::{Reader, Writer, damaged};
use crate::engine::read_instant;
use crate::model::SignalsPlan;
use crate::{Result, Value};

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub time: i64,
    /// The time of the first row at or after it, or [`NEVER`](crate::engine::window::NEVER).
    pub next_row: i64,
    /// How many rows it has, and how many changes.
    pub rows: usize,
    pub changes: usize,
    pub shown_twice: bool,
}

/// A signal's value from a moment on. NULL is unknown.
#[derive(Clone, Debug)]
pub struct Change {
    pub signal: u32,
    /// Whether a sample brings it, rather than the end of a hold.
    pub is_sample: bool,
    pub value: Value,
}

/// Moments in order, and their changes end to end.
#[derive(Default)]
pub struct Moments {
    pub list: Vec<Moment>,
    pub changes: Vec<Change>,
}

impl Moments {
    pub fn clear(&mut self) {
        self.list.clear();
        self.changes.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Moment, &[Change])> {
        self.list.iter().scan(&self.changes[..], |rest, moment| {
            Some((moment, rest.split_off(..moment.changes)?))
        })
    }
}

impl Moment {
    pub fn write(&self, writer: &mut Writer) {
        writer.signed(self.time);
        writer.signed(self.next_row);
        writer.unsigned(self.rows as u64);
        writer.unsigned(self.changes as u64);
        writer.flag(self.shown_twice);
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            time: read_instant(reader)?,
            next_row: reader.signed()?,
            rows: reader.unsigned()? as u32 as usize,
            changes: reader.unsigned()? as u32 as usize,
            shown_twice: reader.flag()?,
        })
    }
}

impl Change {
    pub fn write(&self, writer: &mut Writer) {
        writer.unsigned(self.signal.into());
        writer.flag(self.is_sample);
        writer.value(&self.value);
    }

    pub fn read(plan: &SignalsPlan, reader: &mut Reader) -> Result<Self> {
        let signal = Some(reader.unsigned()?).filter(|signal| *signal < plan.signals.len() as u64);
        Ok(Self {
            signal: signal.ok_or_else(|| damaged("a signal of another config"))? as u32,
            is_sample: reader.flag()?,
            value: reader.value()?,
        })
    }
}
