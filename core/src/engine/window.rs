use super::previous::Previous;
use super::read_instant;
use crate::base::codec::{Reader, Writer, damaged};
use crate::model::Plan;
use crate::{Result, Value};

/// The `complete_at` of a window that only a further row can complete.
pub const NEVER: i64 = i64::MAX;

/// One window's results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClosedWindow {
    pub start: i64,
    pub end: i64,
    /// The time of its last row, or its start if it has none.
    pub last: i64,
    /// The least watermark at which it is complete.
    pub complete_at: i64,
    /// A run's keys.
    pub key: Vec<Value>,
    /// The result of each field.
    pub values: Vec<Value>,
    /// Each field as events show it, where the config has events.
    pub aggregatables: Vec<Value>,
    /// NULL or text.
    pub warnings: Value,
    pub previous: Previous,
    /// What its outputs read of lookups.
    pub looked_up: Vec<Value>,
}

impl ClosedWindow {
    pub fn is_complete(&self, watermark: i64) -> bool {
        self.complete_at <= watermark
    }

    /// Whether its row is the same at two watermarks.
    pub fn is_same_at(&self, earlier: i64, later: i64) -> bool {
        self.turns().all(|at| (at <= earlier) == (at <= later))
    }

    /// The watermarks at which its row changes.
    fn turns(&self) -> impl Iterator<Item = i64> {
        [self.complete_at]
            .into_iter()
            .chain(self.previous.completes_at)
    }

    /// The next watermark after this one at which its row changes, if there is one.
    pub fn due_after(&self, watermark: i64) -> Option<i64> {
        (self.turns().filter(|due| *due > watermark && *due != NEVER)).min()
    }

    /// Whether all that its results and outputs are made from is the same, but for its end.
    pub fn has_values_of(&self, other: &Self) -> bool {
        (&self.values, &self.previous, &self.looked_up)
            == (&other.values, &other.previous, &other.looked_up)
    }

    /// Whether two windows of a calendar that start together are of the same entry. The end of an open
    /// entry's window moves with its rows.
    pub fn has_entry_of(&self, other: &Self) -> bool {
        let is_open = |window: &Self| window.complete_at == NEVER && window.end == window.last;
        self.key == other.key && (self.end == other.end || is_open(self) && is_open(other))
    }

    /// Adds a warning, unless the window has it already.
    pub fn warn(&mut self, warning: &str) {
        match &mut self.warnings {
            Value::Text(text) if text.contains(warning) => {}
            Value::Text(text) => *text = format!("{text}; {warning}"),
            none => *none = warning.into(),
        }
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        let values = self.key.iter().chain(&self.values);
        size_of::<Self>() + (values.chain(&self.aggregatables).map(Value::size)).sum::<usize>()
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.signed(self.start);
        writer.signed(self.end - self.start);
        writer.signed(self.last - self.start);
        writer.signed(self.complete_at);
        writer.values(&self.key);
        writer.values(&self.values);
        writer.values(&self.aggregatables);
        writer.value(&self.warnings);
        self.previous.write(writer);
        self.looked_up.iter().for_each(|value| writer.value(value));
    }

    pub fn read(plan: &Plan, reader: &mut Reader) -> Result<Self> {
        let start = read_instant(reader)?;
        let window = Self {
            start,
            end: start + read_instant(reader)?,
            last: start + read_instant(reader)?,
            complete_at: reader.signed()?,
            key: reader.values()?,
            values: reader.values()?,
            aggregatables: reader.values()?,
            warnings: reader.value()?,
            previous: Previous::read(plan, reader)?,
            looked_up: (plan
                .definition
                .derived
                .lookups
                .iter()
                .map(|_| reader.value()))
            .collect::<Result<_>>()?,
        };
        let fits = window.key.len() == plan.key_width()
            && window.values.len() == plan.config.fields.len()
            && [0, plan.config.fields.len()].contains(&window.aggregatables.len());
        (fits.then_some(window)).ok_or_else(|| damaged("a window of another config"))
    }
}
