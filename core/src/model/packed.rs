//! Rows that have been read and are good, packed end to end while they wait for the engine.

use super::{Plan, Row};
use crate::Value;
use crate::aggregate::Number;
use crate::config::Window;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Null,
    Bool,
    Int,
    Float,
    Instant,
    Timestamp,
    /// The word holds its start and end in the rows' text.
    Text,
}

/// A value in nine bytes, so that the rows of many partitions stay in the processor's cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(Rust, packed)]
pub struct Scalar {
    word: i64,
    kind: Kind,
}

impl Scalar {
    #[inline(always)]
    const fn new(kind: Kind, word: i64) -> Self {
        Self { word, kind }
    }

    #[inline(always)]
    pub fn bool(flag: bool) -> Self {
        Self::new(Kind::Bool, flag.into())
    }

    #[inline(always)]
    pub fn int(n: i64) -> Self {
        Self::new(Kind::Int, n)
    }

    #[inline(always)]
    pub fn float(x: f64) -> Self {
        Self::new(Kind::Float, x.to_bits() as i64)
    }

    #[inline(always)]
    pub fn instant(micros: i64) -> Self {
        Self::new(Kind::Instant, micros)
    }

    /// Packs a value, if it is of a kind that can be. Its text goes to the end of `text`.
    pub fn of(value: &Value, text: &mut String) -> Option<Self> {
        Some(match value {
            Value::Null => Self::new(Kind::Null, 0),
            Value::Bool(flag) => Self::bool(*flag),
            Value::Int(n) => Self::int(*n),
            Value::Float(x) => Self::float(*x),
            Value::Instant(micros) => Self::instant(*micros),
            Value::Timestamp(micros) => Self::new(Kind::Timestamp, *micros),
            Value::Text(own) => {
                let start = text.len() as i64;
                text.push_str(own);
                Self::new(Kind::Text, start << 32 | text.len() as i64)
            }
            _ => return None,
        })
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.kind == Kind::Null
    }

    /// Whether a value that was read as a flag or condition is true.
    #[inline]
    pub fn is_set(self) -> bool {
        self.word == 1
    }

    #[inline]
    pub fn number(self) -> Number {
        match self.kind {
            Kind::Float => Number::Float(f64::from_bits(self.word as u64)),
            Kind::Int => Number::Int(self.word),
            Kind::Null => Number::Null,
            _ => Number::Other,
        }
    }

    #[inline]
    fn text(self, text: &str) -> &str {
        &text[(self.word >> 32) as usize..self.word as u32 as usize]
    }

    #[inline]
    fn unpack(self, text: &str, target: &mut Value) {
        let Self { word, kind } = self;
        match (kind, &mut *target) {
            // A cell mostly keeps its type, so there is seldom anything to drop.
            (Kind::Float, Value::Float(x)) => *x = f64::from_bits(word as u64),
            (Kind::Int, Value::Int(n)) | (Kind::Instant, Value::Instant(n)) => *n = word,
            (Kind::Bool, Value::Bool(flag)) => *flag = word != 0,
            (Kind::Null, _) => *target = Value::Null,
            (Kind::Bool, _) => *target = Value::Bool(word != 0),
            (Kind::Int, _) => *target = Value::Int(word),
            (Kind::Float, _) => *target = Value::Float(f64::from_bits(word as u64)),
            (Kind::Instant, _) => *target = Value::Instant(word),
            (Kind::Timestamp, _) => *target = Value::Timestamp(word),
            (Kind::Text, _) => target.set_text(self.text(text)),
        }
    }
}

/// A packed row is these cells, and then its time.
#[derive(Default)]
pub struct Packing {
    pub cells: Vec<usize>,
    /// For each cell of a row, its place in a packed one.
    places: Vec<Option<usize>>,
}

impl Packing {
    /// Leaves out the time and the partition as they are stored, where nothing else reads them.
    pub(super) fn of(plan: &Plan) -> Self {
        let selections = (plan.aggregates.iter().map(|field| &field.selection))
            .chain(plan.measures.iter().map(|field| &field.selection));
        let read: Vec<usize> = (selections.flat_map(|selection| selection.cells()))
            .chain([plan.flag, plan.closes].into_iter().flatten())
            .chain(plan.requirements.iter().map(|required| required.cell))
            .chain([&plan.values[..], &plan.order, &plan.keys].concat())
            .collect();
        // A count window orders tied rows by all their cells.
        let reads_all = matches!(plan.config.window, Window::Count { .. });
        let names_row = |cell: &usize| plan.time == Some(*cell) || plan.partition.contains(cell);
        let cells: Vec<_> = (0..plan.cells.len())
            .filter(|cell| reads_all || read.contains(cell) || !names_row(cell))
            .collect();
        let places = (0..plan.cells.len()).map(|cell| cells.binary_search(&cell).ok());
        Self {
            places: places.collect(),
            cells,
        }
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.cells.len() + 1
    }

    #[inline]
    pub fn place(&self, cell: usize) -> usize {
        self.places[cell].expect("each cell that is read is packed")
    }
}

/// Consecutive rows of one partition, each later than the one before.
#[derive(Clone, Copy)]
pub struct PackedRows<'a> {
    plan: &'a Plan,
    scalars: &'a [Scalar],
    text: &'a str,
    count: usize,
    may_hold_null: bool,
}

impl<'a> PackedRows<'a> {
    pub fn new(plan: &'a Plan, scalars: &'a [Scalar], text: &'a str, may_hold_null: bool) -> Self {
        Self {
            plan,
            scalars,
            text,
            count: scalars.len() / plan.packing.width(),
            may_hold_null,
        }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The first `count` rows, and the others.
    #[inline]
    pub fn split_at(self, count: usize) -> (Self, Self) {
        let (first, rest) = self.scalars.split_at(count * self.plan.packing.width());
        let part = |scalars, count| Self {
            scalars,
            count,
            ..self
        };
        (part(first, count), part(rest, self.count - count))
    }

    #[inline]
    fn row(&self, index: usize) -> &'a [Scalar] {
        let width = self.plan.packing.width();
        &self.scalars[index * width..][..width]
    }

    #[inline]
    pub fn time(&self, index: usize) -> i64 {
        self.row(index)[self.plan.packing.cells.len()].word
    }

    #[inline]
    fn at(&self, place: usize) -> impl Iterator<Item = Scalar> + Clone + use<'a> {
        let width = self.plan.packing.width();
        assert!(place < width);
        (self.scalars.chunks_exact(width)).map(move |row| row[place])
    }

    #[inline]
    pub fn times(&self) -> impl Iterator<Item = i64> {
        (self.at(self.plan.packing.cells.len())).map(|time| time.word)
    }

    /// One cell of each row.
    #[inline]
    pub fn column(&self, cell: usize) -> impl Iterator<Item = Scalar> + Clone + use<'a> {
        self.at(self.plan.packing.place(cell))
    }

    /// Whether a cell is NULL in any of the rows.
    #[inline]
    pub fn has_null(&self, cell: usize) -> bool {
        self.may_hold_null && self.column(cell).any(Scalar::is_null)
    }

    /// How many rows, from the first on, hold just this value in a cell.
    pub fn count_holding(&self, cell: usize, value: &Value) -> usize {
        let column = self.column(cell);
        match value {
            Value::Text(text) => column
                .take_while(|held| held.kind == Kind::Text && held.text(self.text) == text)
                .count(),
            _ => Scalar::of(value, &mut String::new())
                .map_or(0, |value| column.take_while(|held| *held == value).count()),
        }
    }

    /// Makes `row` one of these rows, with all that the engine reads of it.
    #[inline]
    pub fn unpack(&self, index: usize, row: &mut Row) {
        let (plan, packed) = (self.plan, self.row(index));
        if row.cells.len() != plan.width() {
            row.cells.resize(plan.width(), Value::Null);
        }
        for (place, cell) in plan.packing.places.iter().zip(&mut row.cells) {
            match place {
                Some(place) => packed[*place].unpack(self.text, cell),
                None if cell.is_null() => {}
                None => *cell = Value::Null,
            }
        }
        (row.time, row.shown_twice, row.only_flags) = (self.time(index), false, false);
        plan.set_keys(row);
    }
}
