//! What a window keeps of the one before it, for `previous.<column>`.
//!
//! It keeps only the columns that are read, so a correction goes on to the next window only if it
//! changes one of those.

use super::ClosedWindow;
use super::refit::{Refit, rearranged};
use crate::base::Class;
use crate::base::codec::{Reader, Writer};
use crate::model::{Plan, Slot};
use crate::{Result, Value};

/// A value for each of [`Plan::previous_slots`], all NULL where there is no window before. Times are
/// instants, and `window_complete` is the watermark that makes it true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Previous {
    values: Vec<Value>,
    /// That watermark, if it is among them.
    pub completes_at: Option<i64>,
}

impl Previous {
    #[inline]
    pub fn none(plan: &Plan) -> Self {
        Self {
            values: plan.previous_slots().iter().map(|_| Value::Null).collect(),
            completes_at: None,
        }
    }

    fn keep(&mut self, plan: &Plan, window: &ClosedWindow) -> Result<()> {
        for (slot, value) in plan.previous_slots().iter().zip(&mut self.values) {
            match slot {
                Slot::Start => *value = window.start.into(),
                Slot::End => *value = window.end.into(),
                Slot::Partition(_) => *value = Value::Bool(true),
                Slot::Complete => {
                    *value = window.complete_at.into();
                    self.completes_at = Some(window.complete_at);
                }
                _ => window.write_slot(plan, *slot, Class::Any, &[], 0, value)?,
            }
        }
        Ok(())
    }

    /// Sets the values as SQL reads them.
    pub fn write_row(
        &self,
        plan: &Plan,
        time_class: Class,
        partition: &[Value],
        watermark: i64,
        row: &mut [Value],
    ) -> Result<()> {
        for ((slot, kept), value) in plan.previous_slots().iter().zip(&self.values).zip(row) {
            match (slot, kept) {
                (Slot::Start | Slot::End, Value::Int(at)) => {
                    *value = plan.write_time(time_class, *at)?;
                }
                (Slot::Complete, Value::Int(at)) => *value = Value::Bool(*at <= watermark),
                (Slot::Partition(index), Value::Bool(_)) => value.set(&partition[*index]),
                _ => value.set(kept),
            }
        }
        Ok(())
    }

    pub fn refit(&mut self, refit: &Refit) {
        self.values = rearranged(self.values.drain(..), &refit.previous, |_| Value::Null);
    }

    /// No bytes for a config that reads no window before.
    pub fn write(&self, writer: &mut Writer) {
        self.values.iter().for_each(|value| writer.value(value));
    }

    pub fn read(plan: &Plan, reader: &mut Reader) -> Result<Self> {
        let mut previous = Self::none(plan);
        for (slot, value) in plan.previous_slots().iter().zip(&mut previous.values) {
            *value = reader.value()?;
            if let (Slot::Complete, Value::Int(at)) = (slot, &value) {
                previous.completes_at = Some(*at);
            }
        }
        Ok(previous)
    }
}

/// A partition's latest window, as the next will see it.
pub struct Predecessor {
    previous: Previous,
    /// The watermark from which its own results stay as they are.
    settles_at: i64,
}

impl Predecessor {
    /// `None` for a config that reads no window before.
    pub fn new(plan: &Plan) -> Option<Box<Self>> {
        plan.reads_previous().then(|| {
            Box::new(Self {
                previous: Previous::none(plan),
                settles_at: i64::MIN,
            })
        })
    }

    pub fn refitted(old: Option<Box<Self>>, refit: &Refit) -> Option<Box<Self>> {
        let fresh = Self::new(refit.new)?;
        Some(old.map_or(fresh, |mut old| {
            old.previous.refit(refit);
            old
        }))
    }

    /// Hands itself to the next window, which takes its place. Where windows overlap, the one before
    /// may end later, and a row is not complete while that can change it.
    pub fn pass_to(&mut self, plan: &Plan, window: &mut ClosedWindow) -> Result<()> {
        let settled = std::mem::replace(&mut self.settles_at, window.complete_at);
        window.complete_at = window.complete_at.max(settled);
        std::mem::swap(&mut self.previous, &mut window.previous);
        self.previous.keep(plan, window)
    }

    pub fn write(&self, writer: &mut Writer) {
        self.previous.write(writer);
        writer.signed(self.settles_at);
    }

    pub fn restore(&mut self, plan: &Plan, reader: &mut Reader) -> Result<()> {
        self.previous = Previous::read(plan, reader)?;
        reader.signed().map(|at| self.settles_at = at)
    }
}
