//! Reads a source's row: types its cells, says whether it is bad, and names its partition.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use bigdecimal::BigDecimal;
use foldhash::HashSet;

use super::equal_keys::EqualKeys;
use crate::base::Class;
use crate::base::codec::Writer;
use crate::base::time::Zone;
use crate::config::{OnError, Windowing};
use crate::lookup::Lookups;
use crate::model::{Cells, Fault, Plan, Reading, Row, class_of_times};
use crate::{Error, ErrorKind, Result, Value};

/// Reads rows for one reading of a view, or one call on a stream, and keeps what it learns of them.
pub struct RowReader {
    time_class: Cell<Class>,
    equal_keys: RefCell<EqualKeys>,
    /// The names that have been found to be zones.
    zones: RefCell<HashSet<String>>,
    /// The entries that a stream's rows look up, once they have been read.
    pub lookups: OnceCell<Rc<Lookups>>,
}

impl RowReader {
    /// `time_class` is what earlier rows have shown, or else [`Class::Any`].
    pub fn new(plan: &Plan, time_class: Class) -> Self {
        Self {
            time_class: Cell::new(match plan.definition.time_class {
                Class::Any => time_class,
                defined => defined,
            }),
            equal_keys: RefCell::default(),
            zones: RefCell::default(),
            lookups: OnceCell::new(),
        }
    }

    /// The class of the output's times. If the source had no row to tell at creation, the first
    /// time that is read settles it.
    pub fn time_class(&self) -> Class {
        self.time_class.get()
    }

    /// Has the rows whose values are equal to those of a stored partition go to that one.
    pub fn keep_partition(&self, key: &[u8], values: Vec<Value>) {
        self.equal_keys.borrow_mut().keep(key, values);
    }

    /// Reads the values that a query left in a row. The row's time is set beforehand where the
    /// config has no time field.
    #[inline]
    pub fn read(&self, plan: &Plan, row: &mut Row) -> Result<(), Fault> {
        if row.cells.len() != plan.cells.len() {
            row.cells.resize(plan.cells.len(), Value::Null);
        }
        row.only_flags = false;
        if !plan.missing.is_empty() {
            take_out_marks(plan, row)?;
        }
        if let Some(tags) = plan
            .signals
            .as_ref()
            .and_then(|signals| signals.tags.as_ref())
        {
            row.cells[tags.cell] = tags.of(&row.cells[tags.cell]).into();
        }
        if let Some(cell) = plan.time {
            self.read_time(plan, row, cell)?;
        }
        let mut error = None;
        for (index, (cell, value)) in plan.cells.iter().zip(&mut row.cells).enumerate() {
            if let Err(unreadable) = cell.reading.apply_in(&plan.config, value) {
                *value = Value::Null;
                let is_vital = plan.partition.contains(&index);
                let first = error.get_or_insert((unreadable.within(&cell.place), false));
                first.1 |= is_vital;
            }
        }
        let check = || {
            plan.zone
                .map_or(Ok(()), |cell| self.check_zone(plan, row, cell))
        };
        let refused = || (plan.check(row).and_then(|_| check()).err()).map(|error| (error, false));
        let Some((error, has_no_partition)) = error.or_else(refused) else {
            return Ok(());
        };
        row.only_flags = !has_no_partition
            && plan.config.on_record_error != OnError::Stop
            && matches!(plan.config.window, Windowing::Boundary { .. })
            && (plan.flag).is_some_and(|flag| flag < plan.cells.len() && row.is_set(flag));
        Err(Fault {
            error,
            has_time: true,
            may_be_blank: false,
        })
    }

    #[inline]
    fn read_time(&self, plan: &Plan, row: &mut Row, cell: usize) -> Result<(), Fault> {
        let value = &row.cells[cell];
        let error = match plan.config.times.read(value) {
            Ok(Some(reading)) => {
                (row.time, row.shown_twice) = (reading.instant, reading.shown_twice);
                if self.time_class.get() == Class::Any {
                    self.time_class
                        .set(class_of_times(plan.config.times.kind_of(value)));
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
            error: error.within(&plan.cells[cell].place),
            has_time: false,
            may_be_blank: value.is_null() || value.as_text().is_some_and(is_spaces),
        })
    }

    /// The zone follows from the partition, so rows that are appended to one need no such check.
    fn check_zone(&self, plan: &Plan, row: &Row, cell: usize) -> Result<()> {
        let (value, mut zones) = (&row.cells[cell], self.zones.borrow_mut());
        if value.as_text().is_some_and(|name| zones.contains(name)) {
            return Ok(());
        }
        let zone = match value {
            Value::Null => Err(
                Error::new(ErrorKind::BadRow, "the time zone is NULL").with_hint(
                    "Give its partition a zone, or make a default under \"computed\", as in \
                 coalesce(zone, 'UTC').",
                ),
            ),
            _ => Zone::parse(&value.to_string()),
        };
        zone.map_err(|error| error.within(&plan.cells[cell].place))?;
        zones.insert(value.to_string());
        Ok(())
    }

    /// Writes the bytes that name a row's partition, which are the same for equal values.
    #[inline]
    pub fn write_partition(&self, plan: &Plan, row: &Row, key: &mut Writer) {
        key.clear();
        for cell in &plan.partition {
            let is_float = plan.cells[*cell].reading == Reading::Float;
            match &row.cells[*cell] {
                value @ (Value::Float(_) | Value::Numeric(_)) => {
                    key.value(&plainest(value, is_float));
                }
                value => key.value(value),
            }
        }
        let values = || plan.partition.iter().map(|cell| &row.cells[*cell]);
        if values().any(|value| matches!(value, Value::Foreign(_))) {
            (self.equal_keys.borrow_mut()).unify(key, || values().cloned().collect());
        }
    }
}

/// Makes each mark for a missing value NULL. A row whose time is one is bad.
fn take_out_marks(plan: &Plan, row: &mut Row) -> Result<(), Fault> {
    for (cell, marks) in &plan.missing {
        let value = &mut row.cells[*cell];
        if !marks.has(value) {
            continue;
        }
        let mark = std::mem::take(value);
        if plan.time == Some(*cell) {
            let message = format!("the time {} is listed under \"missing\"", mark.quoted());
            let error = Error::new(ErrorKind::BadRow, message).with_hint(
                "Give the row a time, or set \"on_record_error\". If that is a true time, name \
                 the fields that have marks, as in \"missing\": {\"temperature\": [-1]}.",
            );
            return Err(Fault {
                error: error.within(&plan.cells[*cell].place),
                has_time: false,
                may_be_blank: mark
                    .as_text()
                    .is_some_and(|text| text.trim_matches(' ').is_empty()),
            });
        }
    }
    Ok(())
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
