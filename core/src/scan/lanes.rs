//! The quick way from the engine's storage to a partition.
//!
//! Most rows of a log are good, belong to a known partition and are later than its latest. Each gets
//! a glance where the engine has it, and waits packed in the partition's *lane*. Any other row, and
//! one that finds its lane full, goes the ordinary way and first empties the lane.

use super::Watch;
use super::stored_keys::StoredKeys;
use crate::Value;
use crate::base::imported::DecimalMark;
use crate::base::memory;
use crate::base::time::{EARLIEST, LATEST, TimeReader};
use crate::host::{Stored, StoredRow};
use crate::model::{PackedRows, Plan, Reading, Requirement, Scalar};

/// Lanes share room for so many values. The longer a lane, the more of its partition's windows are
/// worked on while they are in the processor's cache.
const SCALARS_IN_ALL_LANES: usize = 1 << 17;
const FEWEST_ROWS: usize = 12;
const MOST_ROWS: usize = 1024;
/// No row is packed with a longer text, nor once its lane holds so much.
const MOST_TEXT: usize = 16 << 10;

struct Lane {
    /// The time of the partition's latest row.
    latest: i64,
    /// How many more rows fit.
    room: usize,
    scalars: Vec<Scalar>,
    text: String,
    has_null: bool,
}

/// Reads one cell of each row.
struct Packer {
    cell: usize,
    reading: Reading,
    decimal: DecimalMark,
    value: Value,
}

impl Packer {
    /// Adds the cell of a row to a lane, and says whether it could.
    #[inline(always)]
    fn pack(&mut self, row: &impl StoredRow, lane: &mut Lane) -> bool {
        let is_flag = matches!(self.reading, Reading::Flag | Reading::Condition);
        let is_number = matches!(self.reading, Reading::Float | Reading::Number);
        let scalar = match row.get(self.cell) {
            Stored::Float(x) if is_number => Scalar::float(x),
            Stored::Int(n) if self.reading == Reading::Number || is_flag && n as u64 <= 1 => {
                Scalar::int(n)
            }
            Stored::Bool(flag) if is_flag => Scalar::bool(flag),
            stored => return self.read_and_pack(stored, lane).is_some(),
        };
        lane.scalars.push(scalar);
        true
    }

    #[inline(never)]
    fn read_and_pack(&mut self, stored: Stored, lane: &mut Lane) -> Option<()> {
        let text = &mut lane.text;
        match stored {
            Stored::Null => self.value = Value::Null,
            Stored::Bool(flag) => self.value = Value::Bool(flag),
            Stored::Int(n) => self.value = Value::Int(n),
            Stored::Float(x) => self.value = Value::Float(x),
            Stored::Instant(micros) => self.value = Value::Instant(micros),
            Stored::Timestamp(micros) => self.value = Value::Timestamp(micros),
            // Only ASCII means the same in every database's encoding.
            Stored::Text(own) if own.len() + text.len() <= MOST_TEXT && own.is_ascii() => {
                memory::claim(2 * own.len());
                self.value.set_text(str::from_utf8(own).ok()?);
            }
            _ => return None,
        }
        self.reading.apply(&mut self.value, self.decimal).ok()?;
        lane.has_null |= self.value.is_null();
        lane.scalars.push(Scalar::of(&self.value, text)?);
        Some(())
    }
}

/// A lane for each partition, by its number.
pub struct Lanes {
    partition: Vec<usize>,
    time: usize,
    times: TimeReader,
    packers: Vec<Packer>,
    /// With each cell's place in a packed row.
    requirements: Vec<(usize, Requirement)>,
    numbers: StoredKeys,
    lanes: Vec<Lane>,
}

/// Takes the rows of a scan that need no more than a glance.
pub struct Glancer<'a> {
    pub(super) lanes: &'a mut Lanes,
    pub(super) watch: Option<&'a mut dyn Watch>,
}

impl Glancer<'_> {
    /// Takes a row, or gives `false` and wants it next through [`crate::host::Scanner::take`].
    #[inline(always)]
    pub fn glance(&mut self, row: &impl StoredRow) -> bool {
        let Some(time) = self.lanes.glance(row) else {
            return false;
        };
        if let Some(watch) = &mut self.watch {
            watch.see_glanced(row.get(self.lanes.time), time);
        }
        true
    }
}

#[inline(always)]
fn instant(times: &TimeReader, stored: Stored) -> Option<i64> {
    match stored {
        Stored::Instant(micros @ EARLIEST..=LATEST) => Some(micros),
        Stored::Text(text) if let Some(reading) = times.canonical(text) => Some(reading.instant),
        _ => any_instant(times, stored),
    }
}

#[inline(never)]
fn any_instant(times: &TimeReader, stored: Stored) -> Option<i64> {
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

impl Lanes {
    /// `None` if no row of this plan can be judged at a glance.
    pub(super) fn new(plan: &Plan) -> Option<Self> {
        let packer = |&cell: &usize| Packer {
            cell,
            reading: plan.cells[cell].reading,
            decimal: plan.config.decimal,
            value: Value::Null,
        };
        let placed = |required: &Requirement| (plan.packing.place(required.cell), required.clone());
        Some(Self {
            partition: plan.partition.clone(),
            time: plan.time.filter(|_| plan.parsing.is_empty())?,
            times: plan.config.times.clone(),
            packers: plan.packing.cells.iter().map(packer).collect(),
            requirements: plan.requirements.iter().map(placed).collect(),
            numbers: StoredKeys::default(),
            lanes: Vec::new(),
        })
    }

    /// Puts a row in its lane if it can go there, and gives its time.
    #[inline(always)]
    fn glance(&mut self, row: &impl StoredRow) -> Option<i64> {
        let number = self.numbers.find(&self.partition, row)?;
        let time = instant(&self.times, row.get(self.time))?;
        let lane = &mut self.lanes[number as usize];
        if time <= lane.latest || lane.room == 0 {
            return None;
        }
        let start = lane.scalars.len();
        if lane.scalars.capacity() - start <= self.packers.len() {
            lane.grow(self.packers.len() + 1);
        }
        for packer in &mut self.packers {
            if !packer.pack(row, lane) {
                lane.scalars.truncate(start);
                return None;
            }
        }
        for (place, required) in &self.requirements {
            if !required.is_met_by(lane.scalars[start + place]) {
                lane.scalars.truncate(start);
                return None;
            }
        }
        lane.scalars.push(Scalar::instant(time));
        lane.latest = time;
        lane.room -= 1;
        Some(time)
    }

    /// The rows that wait in a partition's lane, if any do.
    #[inline]
    pub(super) fn waiting<'a>(&'a self, plan: &'a Plan, number: usize) -> Option<PackedRows<'a>> {
        let lane = self.lanes.get(number)?;
        (!lane.scalars.is_empty())
            .then(|| PackedRows::new(plan, &lane.scalars, &lane.text, lane.has_null))
    }

    /// Clears a partition's lane after the ordinary row that was last glanced at.
    #[inline]
    pub(super) fn reopen(&mut self, number: usize, latest: i64) {
        let share = SCALARS_IN_ALL_LANES / ((self.lanes.len() + 1) * (self.packers.len() + 1));
        let room = share.clamp(FEWEST_ROWS, MOST_ROWS);
        match self.lanes.get_mut(number) {
            Some(lane) => {
                (lane.latest, lane.room, lane.has_null) = (latest, room, false);
                lane.scalars.clear();
                lane.text.clear();
            }
            None => memory::push(
                &mut self.lanes,
                Lane {
                    latest,
                    room,
                    scalars: Vec::new(),
                    text: String::new(),
                    has_null: false,
                },
            ),
        }
        self.numbers.learn(number as u32);
    }
}

impl Lane {
    /// Doubles its memory, but takes none beyond its room.
    #[cold]
    fn grow(&mut self, width: usize) {
        let rows = (self.scalars.len() / width).max(FEWEST_ROWS).min(self.room);
        memory::claim(rows * width * size_of::<Scalar>());
        self.scalars.reserve_exact(rows * width);
    }
}
