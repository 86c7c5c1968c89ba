//! A source row on its way to the engine: judging it, and comparing it with others.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::cell::is_set;
use super::{Plan, Work};
use crate::base::Class;
use crate::base::codec::{Reader, Writer, damaged};
use crate::cut::Signals;
use crate::{Error, ErrorKind, Result, Value};

/// The cells of a row that has been read, be it a [`Row`] or one of a batch.
pub trait Cells {
    fn cell(&self, cell: usize) -> Cow<'_, Value>;

    #[inline]
    fn is_null(&self, cell: usize) -> bool {
        self.cell(cell).is_null()
    }

    /// The class of a cell unless it is NULL, where it is known to be a double or text without a look.
    #[inline(always)]
    fn plain_class(&self, _cell: usize) -> Option<Class> {
        None
    }

    /// A cell that is a double.
    #[inline(always)]
    fn float(&self, cell: usize) -> Option<f64> {
        match *self.cell(cell) {
            Value::Float(x) => Some(x),
            _ => None,
        }
    }

    /// Whether a flag or condition is true.
    #[inline(always)]
    fn is_set(&self, cell: usize) -> bool {
        is_set(&self.cell(cell))
    }
}

/// What the key of first and last is made of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyBy {
    Time,
    /// The time, and then `order_by`.
    Order,
}

/// One row as values.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// One for each of the plan's cells.
    pub cells: Vec<Value>,
    pub time: i64,
    /// Whether the clock shows its local time twice.
    pub shown_twice: bool,
    /// Whether it is a bad row, of which only the flag counts.
    pub only_flags: bool,
}

/// Why a row is bad.
#[derive(Debug)]
pub struct Fault {
    pub error: Error,
    /// Whether the row's time could be read.
    pub has_time: bool,
    /// Whether the time is NULL or empty, as in a row with nothing in it.
    pub may_be_blank: bool,
}

impl Cells for Row {
    #[inline]
    fn cell(&self, cell: usize) -> Cow<'_, Value> {
        Cow::Borrowed(&self.cells[cell])
    }
}

impl Row {
    /// Writes all but the time.
    pub fn write(&self, writer: &mut Writer) {
        writer.byte(u8::from(self.shown_twice) | u8::from(self.only_flags) << 1);
        writer.values(&self.cells);
    }

    /// Becomes the row of so many cells that [`Row::write`] wrote.
    pub fn read(&mut self, width: usize, time: i64, reader: &mut Reader) -> Result<()> {
        let marks = reader.byte()?;
        (self.time, self.shown_twice, self.only_flags) = (time, marks & 1 != 0, marks & 2 != 0);
        if reader.length()? != width {
            return Err(damaged("a row of another config"));
        }
        self.cells.resize(width, Value::Null);
        (self.cells.iter_mut()).try_for_each(|cell| reader.value_into(cell))
    }
}

impl Plan {
    /// Fails for a row whose cells could all be read, and which is bad nevertheless. Gives `false`
    /// for one that is [passed over](Plan::passes_over).
    #[inline(always)]
    pub(crate) fn check(&self, row: &impl Cells) -> Result<bool> {
        self.check_tagged(row, None)
    }

    /// The same, where the caller may know the number in a tall table's cell for the tag.
    #[inline(always)]
    pub(crate) fn check_tagged(&self, row: &impl Cells, tag: Option<i64>) -> Result<bool> {
        let is_wanted = match &self.signals {
            Some(signals) => signals.check(row, tag, &self.config)?,
            None => true,
        };
        match self.requirements.is_empty() && self.parsing.is_empty() {
            true => Ok(is_wanted),
            false => self.check_each(row).map(|()| is_wanted),
        }
    }

    #[inline(never)]
    fn check_each(&self, row: &impl Cells) -> Result<()> {
        for requirement in &self.requirements {
            let is_met = match requirement.must_be_true {
                true => row.is_set(requirement.cell),
                false => !row.is_null(requirement.cell),
            };
            if !is_met {
                return Err(Error::new(ErrorKind::BadRow, &requirement.complaint));
            }
        }
        // Only `union` and `merge` themselves can tell whether they can read an array or a state.
        for field in self.parsing.iter().map(|index| &self.aggregates[*index]) {
            if let (Work::Builtin(empty), true) = (&field.work, field.selection.takes(row)) {
                let values: Vec<_> = field.arguments.iter().map(|cell| row.cell(*cell)).collect();
                let added = empty
                    .clone()
                    .add(&values.iter().map(AsRef::as_ref).collect::<Vec<_>>());
                added.map_err(|error| field.output.locate(error))?;
            }
        }
        Ok(())
    }

    /// The key by which first and last go.
    #[inline]
    pub(crate) fn key(&self, by: KeyBy, time: i64, row: &impl Cells) -> Value {
        let order = self.order.iter().map(|cell| row.cell(*cell).into_owned());
        match by {
            KeyBy::Time => Value::Instant(time),
            KeyBy::Order => Value::Array([Value::Instant(time)].into_iter().chain(order).collect()),
        }
    }

    /// The keys that follow a row's cells in a checkpoint.
    pub(crate) fn keys_of_ends(&self) -> impl Iterator<Item = KeyBy> + use<> {
        let by_order = self.has_order_key.then_some(KeyBy::Order);
        [KeyBy::Time].into_iter().chain(by_order)
    }

    /// The values in a partition's name.
    pub(crate) fn partition_values(&self, mut key: Reader) -> Result<Vec<Value>> {
        let values = self.partition.iter().map(|_| key.value()).collect();
        key.finish().and(values)
    }

    /// Names the partition in an error that its rows caused.
    #[cold]
    pub(crate) fn in_partition(&self, values: &[Value], error: Error) -> Error {
        use ErrorKind::{Limit, OutOfRange, TimeOutOfRange, WrongType};
        let is_of_rows = matches!(
            error.kind(),
            Limit | OutOfRange | TimeOutOfRange | WrongType
        );
        if values.is_empty() || !is_of_rows {
            return error;
        }
        let inputs = self
            .partition
            .iter()
            .filter_map(|cell| self.input_of(*cell));
        let named = (inputs.zip(values))
            .map(|(input, value)| format!("{} = {}", input.column.name, value.quoted()));
        error.within(format!(
            "partition {}",
            named.collect::<Vec<_>>().join(", ")
        ))
    }

    #[inline]
    pub(crate) fn read_signals(&self, time: i64, row: &impl Cells, signals: &mut Signals) {
        signals.time = time;
        signals.flag = self.flag.is_some_and(|cell| row.is_set(cell));
        signals.closes = self.closes.map(|cell| row.is_set(cell));
        if !self.keys.is_empty() {
            signals.key.resize(self.keys.len(), Value::Null);
            let keys = signals.key.iter_mut().zip(&self.keys);
            keys.for_each(|(key, cell)| key.set(&row.cell(*cell)));
        }
    }

    /// Compares two rows of the same time by `order_by`.
    #[inline(never)]
    pub(crate) fn order_within_time(&self, a: &impl Cells, b: &impl Cells) -> Ordering {
        let mut orders = (self.order.iter()).map(|cell| a.cell(*cell).order(&b.cell(*cell)));
        orders
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    }

    /// Compares two tied rows by the fields' inputs, and then by all else.
    pub(crate) fn order_by_values(&self, a: &impl Cells, b: &impl Cells) -> Ordering {
        let others = self.batch_columns.iter().map(|column| column.cell);
        let cells = self.values.iter().copied().chain(others);
        let mut orders = cells.map(|cell| a.cell(cell).cmp(&b.cell(cell)));
        (orders.find(|order| order.is_ne())).unwrap_or(Ordering::Equal)
    }
}
