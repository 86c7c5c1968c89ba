//! A source row on its way to the engine: reading it, judging it, and comparing it with others.

use std::borrow::Cow;
use std::cmp::Ordering;

use bigdecimal::BigDecimal;

use super::cell::is_set;
use super::{Plan, Work};
use crate::base::Class;
use crate::base::codec::{Reader, Writer, damaged};
use crate::config::{OnError, Window};
use crate::cut::Signals;
use crate::{Error, ErrorKind, Result, Value};

/// The cells of a row that has been read, be it a [`Row`] or one of a batch.
pub trait Cells {
    fn cell(&self, cell: usize) -> Cow<'_, Value>;

    #[inline]
    fn is_null(&self, cell: usize) -> bool {
        self.cell(cell).is_null()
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
    /// Reads the values that a query left in a row. The row's time is set beforehand where the
    /// config has no time field.
    #[inline]
    pub(crate) fn read_row(&self, row: &mut Row) -> Result<(), Fault> {
        if row.cells.len() != self.cells.len() {
            row.cells.resize(self.cells.len(), Value::Null);
        }
        row.only_flags = false;
        if let Some(cell) = self.time {
            self.read_time(row, cell)?;
        }
        let mut error = None;
        for (index, (cell, value)) in self.cells.iter().zip(&mut row.cells).enumerate() {
            if let Err(unreadable) = cell.reading.apply(value, self.config.decimal) {
                *value = Value::Null;
                let is_vital = self.partition.contains(&index);
                let first = error.get_or_insert((unreadable.within(&cell.place), false));
                first.1 |= is_vital;
            }
        }
        let refused = || self.check(row).err().map(|error| (error, false));
        let Some((error, has_no_partition)) = error.or_else(refused) else {
            return Ok(());
        };
        row.only_flags = !has_no_partition
            && self.config.on_record_error != OnError::Stop
            && matches!(self.config.window, Window::Boundary { .. })
            && self.flag.is_some_and(|flag| row.is_set(flag));
        Err(Fault {
            error,
            has_time: true,
            may_be_blank: false,
        })
    }

    #[inline]
    fn read_time(&self, row: &mut Row, cell: usize) -> Result<(), Fault> {
        let value = &row.cells[cell];
        let error = match self.config.times.read(value) {
            Ok(Some(reading)) => {
                (row.time, row.shown_twice) = (reading.instant, reading.shown_twice);
                if self.time_class.get() == Class::Any {
                    self.adopt_time_class(value);
                }
                return Ok(());
            }
            Ok(None) => Error::new(ErrorKind::BadRow, "the time is NULL").with_hint(
                "Give the row a time, delete it if it is a file's row of units or totals, or set \
                 \"on_record_error\".",
            ),
            Err(error) => value.check_encoding().err().unwrap_or(error),
        };
        let is_spaces = |text: &str| text.trim_matches(' ').is_empty();
        Err(Fault {
            error: error.within(&self.cells[cell].place),
            has_time: false,
            may_be_blank: value.is_null() || value.as_text().is_some_and(is_spaces),
        })
    }

    /// Fails for a row whose cells could all be read, and which is bad nevertheless.
    #[inline(always)]
    pub(crate) fn check(&self, row: &impl Cells) -> Result<()> {
        match self.requirements.is_empty() && self.parsing.is_empty() {
            true => Ok(()),
            false => self.check_each(row),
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
                let added = empty.clone().add(&[&row.cell(field.arguments[0])]);
                added.map_err(|error| field.output.blame(error))?;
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

    /// Writes the bytes that name a row's partition, which are the same for equal values.
    #[inline]
    pub(crate) fn write_partition(&self, row: &Row, key: &mut Writer) {
        key.clear();
        for cell in &self.partition {
            let is_float = self.cells[*cell].reading == super::Reading::Float;
            match &row.cells[*cell] {
                value @ (Value::Float(_) | Value::Numeric(_)) => {
                    key.value(&plainest(value, is_float));
                }
                value => key.value(value),
            }
        }
        let values = || self.partition.iter().map(|cell| &row.cells[*cell]);
        if values().any(|value| matches!(value, Value::Foreign(_))) {
            (self.namesakes.borrow_mut()).unify(key, || values().cloned().collect());
        }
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
        let cells = self.values.iter().copied().chain(0..self.cells.len());
        let mut orders = cells.map(|cell| a.cell(cell).cmp(&b.cell(cell)));
        (orders.find(|order| order.is_ne())).unwrap_or(Ordering::Equal)
    }
}

/// The one form that stands for all numbers equal to this.
fn plainest(number: &Value, keep_float: bool) -> Value {
    match number {
        Value::Float(x) => {
            (number.equal_integer().filter(|_| !keep_float)).unwrap_or(Value::Float(x + 0.0))
        }
        _ => match number.to_string().parse::<BigDecimal>() {
            Ok(exact) => Value::Numeric(exact.normalized().to_plain_string().into()),
            Err(_) => number.clone(),
        },
    }
}
