//! A source row on its way to the engine: reading it, judging it, and comparing it with others.

use std::cmp::Ordering;

use bigdecimal::BigDecimal;

use super::cell::is_set;
use super::{Plan, Requirement, Scalar, Work};
use crate::base::Class;
use crate::base::codec::{Reader, Writer, damaged};
use crate::config::{OnError, Window};
use crate::cut::Signals;
use crate::{Error, ErrorKind, Result, Value};

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// One for each of the plan's cells, and then the keys of first and last.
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

impl Row {
    #[inline]
    pub fn is_set(&self, cell: usize) -> bool {
        is_set(&self.cells[cell])
    }

    /// Writes all but the time.
    pub fn write(&self, writer: &mut Writer) {
        writer.byte(u8::from(self.shown_twice) | u8::from(self.only_flags) << 1);
        writer.values(&self.cells);
    }

    /// Becomes the row that [`Row::write`] wrote.
    pub fn read(&mut self, plan: &Plan, time: i64, reader: &mut Reader) -> Result<()> {
        let marks = reader.byte()?;
        (self.time, self.shown_twice, self.only_flags) = (time, marks & 1 != 0, marks & 2 != 0);
        if reader.length()? != plan.width() {
            return Err(damaged("a row of another config"));
        }
        self.cells.resize(plan.width(), Value::Null);
        (self.cells.iter_mut()).try_for_each(|cell| reader.value_into(cell))
    }
}

impl Plan {
    /// Reads the values that a query left in a row. The row's time is set beforehand where the
    /// config has no time field.
    #[inline]
    pub(crate) fn read_row(&self, row: &mut Row) -> Result<(), Fault> {
        if row.cells.len() != self.width() {
            row.cells.resize(self.width(), Value::Null);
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
        self.set_keys(row);
        let unmet = || {
            let mut requirements = self.requirements.iter();
            let unmet = requirements.find(|requirement| !requirement.is_met(row))?;
            Some((Error::new(ErrorKind::BadRow, &unmet.complaint), false))
        };
        let refused = || {
            self.try_parsed_inputs(row)
                .err()
                .map(|error| (error, false))
        };
        let Some((error, has_no_partition)) = error.or_else(unmet).or_else(refused) else {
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

    /// Only `union` and `merge` themselves can tell whether they can read an array or a state.
    #[inline]
    fn try_parsed_inputs(&self, row: &Row) -> Result<()> {
        for field in self.parsing.iter().map(|index| &self.aggregates[*index]) {
            if let (Work::Builtin(empty), true) = (&field.work, field.selection.takes(row)) {
                let added = empty.clone().add(&[&row.cells[field.arguments[0]]]);
                added.map_err(|error| field.output.blame(error))?;
            }
        }
        Ok(())
    }

    /// Fills in the keys by which first and last go.
    #[inline]
    pub(super) fn set_keys(&self, row: &mut Row) {
        let (time, keys) = (Value::Instant(row.time), self.cells.len());
        if self.has_order_key {
            let order = self.order.iter().map(|cell| row.cells[*cell].clone());
            row.cells[keys + 1] = Value::Array([time.clone()].into_iter().chain(order).collect());
        }
        row.cells[keys].set(&time);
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
    pub(crate) fn read_signals(&self, row: &Row, signals: &mut Signals) {
        signals.time = row.time;
        signals.flag = self.flag.is_some_and(|cell| row.is_set(cell));
        signals.closes = self.closes.map(|cell| row.is_set(cell));
        if !self.keys.is_empty() {
            signals.key.resize(self.keys.len(), Value::Null);
            let keys = signals.key.iter_mut().zip(&self.keys);
            keys.for_each(|(key, cell)| key.set(&row.cells[*cell]));
        }
    }

    /// Compares two rows of the same time by `order_by`.
    #[inline]
    pub(crate) fn order_within_time(&self, a: &Row, b: &Row) -> Ordering {
        let mut orders = (self.order.iter()).map(|cell| a.cells[*cell].order(&b.cells[*cell]));
        orders
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    }

    /// Compares two tied rows by the fields' inputs, and then by all else.
    pub(crate) fn order_by_values(&self, a: &Row, b: &Row) -> Ordering {
        let mut orders = (self.values.iter()).map(|cell| a.cells[*cell].cmp(&b.cells[*cell]));
        (orders.find(|order| order.is_ne())).unwrap_or_else(|| a.cells.cmp(&b.cells))
    }
}

impl Requirement {
    fn is_met(&self, row: &Row) -> bool {
        match self.must_be_true {
            true => row.is_set(self.cell),
            false => !row.cells[self.cell].is_null(),
        }
    }

    #[inline]
    pub fn is_met_by(&self, cell: Scalar) -> bool {
        match self.must_be_true {
            true => cell.is_set(),
            false => !cell.is_null(),
        }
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
