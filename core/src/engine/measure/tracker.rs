//! Follows one measure's input through a partition, and gives each piece as soon as it is known.

use std::ops::Range;

use super::piece::{Account, Label, Piece, Point, Shape};
use super::sum::{Sum, exactly};
use super::{area, read_moment, write_moment};
use crate::base::codec::{Reader, Writer};
use crate::base::memory;
use crate::base::vector::Values;
use crate::config::{BEFORE_ALL, MeasureKind};
use crate::engine::window::NEVER;
use crate::engine::{read_option, read_time, write_option};
use crate::model::{Cells, MeasurePlan};
use crate::{Result, Value};

/// Whether a value is known. NaN is not, as SQLite stores it as NULL. Nor does any counter show an
/// infinity.
#[inline(always)]
pub fn is_known(field: &MeasurePlan, value: &Value) -> bool {
    let x = match value {
        Value::Null => return false,
        Value::Float(x) => *x,
        Value::Numeric(_) => value.as_float().unwrap_or_default(),
        _ => return true,
    };
    x.is_finite() || (x.is_infinite() && field.measure.kind != MeasureKind::Increase)
}

/// What a field's `filter`, `group_by` and weight say.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setting {
    pub counts: bool,
    pub group: Label,
    pub weight: Value,
}

impl Setting {
    pub fn of(field: &MeasurePlan, row: &impl Cells) -> Self {
        Self {
            counts: field.selection.takes(row),
            group: field.selection.group_of(row).into(),
            weight: (field.weight).map_or(Value::Null, |cell| row.cell(cell).into_owned()),
        }
    }

    /// Where a value counts.
    pub fn account(&self, field: &MeasurePlan, value: &Value) -> Account {
        match field.measure.kind {
            MeasureKind::TimeInState => (self.group.clone(), value.to_string().into()),
            _ => (self.group.clone(), Label::default()),
        }
    }

    fn write(&self, writer: &mut Writer) {
        writer.flag(self.counts);
        writer.bytes(self.group.as_str().as_bytes());
        writer.value(&self.weight);
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            counts: reader.flag()?,
            group: reader.text()?.into(),
            weight: reader.value()?,
        })
    }
}

/// A row that has a value or, for a measure of signals, any change in what it reads.
pub struct Entry {
    /// Its value is NULL where a signal is unknown.
    pub point: Point,
    /// Whether the input has a sample, rather than only the setting having changed.
    pub is_sample: bool,
    pub setting: Setting,
}

#[derive(Default)]
pub struct Tracker {
    /// Where the open stretch starts. For a counter that is the last value that counted.
    pub(super) last: Option<Point>,
    /// The settings of that stretch, each from its time on. The first has held for ever.
    pub(super) settings: Vec<(i64, Setting)>,
    /// The time of the latest value, though a counter may have passed it over.
    pub(super) seen: Option<i64>,
    /// A counter's drop that the next value has yet to confirm, with the setting just before it.
    pub(super) drop: Option<Box<(Point, Setting)>>,
}

impl Tracker {
    /// From when on only a further value can tell what the input does.
    pub fn open_since(&self, field: &MeasurePlan) -> Option<i64> {
        match field.measure.looks_ahead() {
            true => self.last.as_ref().map(|last| last.time),
            false => self.seen.filter(|_| field.lane.is_none()),
        }
    }

    /// The time from which the open stretch is too long for a further value to end it.
    pub fn gap_passed_at(&self, field: &MeasurePlan) -> i64 {
        gap_passed_at(field, self.seen)
    }

    /// Whether the latest entry, of this time, has left nothing before it open.
    pub fn starts_at(&self, time: i64) -> bool {
        self.drop.is_none() && self.last.as_ref().is_some_and(|last| last.time == time)
    }

    pub fn setting(&self) -> Option<&Setting> {
        self.settings.last().map(|(_, setting)| setting)
    }

    pub fn follow(&mut self, field: &MeasurePlan, entry: Entry, pieces: &mut Vec<Piece>) {
        let time = entry.point.time;
        match field.measure.kind {
            MeasureKind::Increase if !entry.is_sample || entry.point.value.is_null() => {}
            MeasureKind::Increase => self.count(field, entry.point, pieces),
            MeasureKind::Transitions => self.compare(field, entry.point, &entry.setting, pieces),
            _ => self.stretch(field, entry.point, entry.is_sample, pieces),
        }
        if self.setting() != Some(&entry.setting) {
            memory::push(&mut self.settings, (time, entry.setting));
        }
        let open = self
            .open_since(field)
            .filter(|_| field.measure.looks_ahead());
        let ended = (self.settings).partition_point(|(since, _)| *since <= open.unwrap_or(time));
        self.settings.drain(..ended.saturating_sub(1));
        self.settings[0].0 = BEFORE_ALL;
    }

    /// Does what [`Tracker::follow`] would for the commonest entry, if this is one: a sample with the
    /// setting of the one before, from which the stretch [starts](Tracker::starts_at). Its piece goes to `sum`.
    #[inline(always)]
    pub fn repeat(
        &mut self,
        field: &MeasurePlan,
        (time, value): (i64, &Value),
        sum: &mut Option<Sum>,
    ) -> bool {
        let (measure, Some(last)) = (&field.measure, &mut self.last) else {
            return false;
        };
        let length = time - last.time;
        if length == 0 || measure.max_gap.is_some_and(|gap| length > gap) || !is_known(field, value)
        {
            return false;
        }
        match measure.kind {
            MeasureKind::Increase
                if measure.counter.is_plain() && value.order(&last.value).is_ge() =>
            {
                let sum = sum.get_or_insert_default();
                sum.add_weighted(&last.value, -1);
                sum.add_weighted(value, 1);
            }
            MeasureKind::Transitions if value.order(&last.value).is_eq() => {}
            MeasureKind::Increase | MeasureKind::Transitions => return false,
            MeasureKind::Integral | MeasureKind::Mean if measure.is_linear => {
                let sum = sum.get_or_insert_default();
                sum.micros += length;
                sum.add_weighted(&last.value, length);
                sum.add_weighted(value, length);
            }
            _ if measure.is_linear => return false,
            _ => (sum.get_or_insert_default()).add_flat(field, last.time..time, &last.value),
        }
        (last.time, self.seen) = (time, Some(time));
        last.value.set(value);
        true
    }

    /// [Repeats](Tracker::repeat) for as many entries at once as it can, after the one at `start`,
    /// which is the latest. Gives how many.
    #[inline(always)]
    pub fn repeat_many(
        &mut self,
        field: &MeasurePlan,
        (times, values): (&[i64], Values),
        start: usize,
        sum: &mut Option<Sum>,
    ) -> usize {
        use MeasureKind::{Integral, Mean, TimeInState, Transitions};
        match field.measure.kind {
            Integral | Mean | TimeInState | Transitions if start + 1 < times.len() => {
                self.repeat_all(field, &times[start..], values.skip(start), sum)
            }
            _ => 0,
        }
    }

    #[inline(never)]
    fn repeat_all(
        &mut self,
        field: &MeasurePlan,
        times: &[i64],
        values: Values,
        sum: &mut Option<Sum>,
    ) -> usize {
        let measure = &field.measure;
        let has_area = matches!(measure.kind, MeasureKind::Integral | MeasureKind::Mean);
        let mut many = Sum::default();
        let count = match has_area {
            true => area::add(&mut many.amount, measure, times, values),
            false => {
                let is_near =
                    |pair: &&[i64]| measure.max_gap.is_none_or(|x| pair[1] - pair[0] <= x);
                (times[..values.repeats()].windows(2).take_while(is_near)).count()
            }
        };
        many.micros = times[count] - times[0];
        if many.micros > 0 && measure.kind != MeasureKind::Transitions {
            sum.get_or_insert_default().merge(field, &many);
        }
        if let Some(last) = self.last.as_mut().filter(|_| count > 0) {
            (last.time, self.seen) = (times[count], Some(times[count]));
            if has_area {
                last.value.set(&values.get(count));
            }
        }
        count
    }

    /// The settings that count within a span, each with its part of it.
    pub(super) fn counting(
        &self,
        span: Range<i64>,
    ) -> impl Iterator<Item = (Range<i64>, &Setting)> {
        let ends = self.settings.iter().skip(1).map(|(since, _)| *since);
        let parts =
            (self.settings.iter().zip(ends.chain([NEVER]))).map(move |((since, setting), end)| {
                (span.start.max(*since)..span.end.min(end), setting)
            });
        parts.filter(|(span, setting)| setting.counts && !span.is_empty())
    }

    fn stretch(
        &mut self,
        field: &MeasurePlan,
        to: Point,
        is_sample: bool,
        pieces: &mut Vec<Piece>,
    ) {
        let is_linear = field.measure.is_linear;
        match &self.last {
            Some(from) if is_linear && !is_sample && from.value == to.value => return,
            Some(from) if from.time == to.time => {}
            Some(from) if field.lane.is_none() && to.time >= self.gap_passed_at(field) => {
                self.instant(field, from.time, pieces);
            }
            Some(from) if is_linear && is_sample && !to.value.is_null() => {
                let shape = Shape::Line(Box::new([from.clone(), to.clone()]));
                self.cover(field, to.time, &shape, pieces);
            }
            Some(from) => self.cover(field, to.time, &Shape::Flat(from.value.clone()), pieces),
            None => {}
        }
        self.last = Some(to).filter(|to| !to.value.is_null());
        self.seen = self.last.as_ref().map(|last| last.time);
    }

    /// Gives the open stretch up to a time.
    fn cover(&self, field: &MeasurePlan, until: i64, shape: &Shape, pieces: &mut Vec<Piece>) {
        if let Some(from) = &self.last {
            pieces.extend(
                self.counting(from.time..until)
                    .map(|(span, setting)| Piece {
                        span,
                        account: setting.account(field, &from.value),
                        shape: shape.clone(),
                    }),
            );
        }
    }

    /// Gives the last value at one time, where nothing after that is covered.
    fn instant(&self, field: &MeasurePlan, time: i64, pieces: &mut Vec<Piece>) {
        if let Some((last, setting)) = self.last.as_ref().zip(self.setting())
            && setting.counts
            && field.measure.picks_a_value()
        {
            pieces.push(Piece {
                span: time..time,
                account: setting.account(field, &last.value),
                shape: Shape::Flat(last.value.clone()),
            });
        }
    }

    /// Gives what is known of the open stretch without a further value. Signals hold up to `reached`.
    pub fn open_pieces(&self, field: &MeasurePlan, reached: i64, pieces: &mut Vec<Piece>) {
        match (&self.last, field.measure.kind) {
            (None, _) | (_, MeasureKind::Increase | MeasureKind::Transitions) => {}
            (Some(last), _) if field.lane.is_none() => self.instant(field, last.time, pieces),
            (Some(last), _) => {
                self.cover(field, reached, &Shape::Flat(last.value.clone()), pieces);
                self.instant(field, reached, pieces);
            }
        }
    }

    fn compare(
        &mut self,
        field: &MeasurePlan,
        to: Point,
        setting: &Setting,
        pieces: &mut Vec<Piece>,
    ) {
        if to.value.is_null() {
            return;
        }
        let differs = (self.last.as_ref()).is_some_and(|last| last.value.order(&to.value).is_ne());
        if differs && setting.counts && to.time < self.gap_passed_at(field) {
            pieces.push(Piece {
                span: to.time..to.time,
                account: setting.account(field, &to.value),
                shape: Shape::Step(exactly(1)),
            });
        }
        (self.seen, self.last) = (Some(to.time), Some(to));
    }

    pub fn write(&self, writer: &mut Writer) {
        write_option(writer, self.last.as_ref(), Point::write);
        writer.length(self.settings.len());
        for (since, setting) in &self.settings {
            writer.signed(*since);
            setting.write(writer);
        }
        write_moment(self.seen, writer);
        write_option(writer, self.drop.as_deref(), |(point, setting), writer| {
            point.write(writer);
            setting.write(writer);
        });
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        let drop =
            |reader: &mut Reader| Ok(Box::new((Point::read(reader)?, Setting::read(reader)?)));
        Ok(Self {
            last: read_option(reader, Point::read)?,
            settings: reader.list(|reader| Ok((read_time(reader)?, Setting::read(reader)?)))?,
            seen: read_moment(reader)?,
            drop: read_option(reader, drop)?,
        })
    }
}

/// The time from which a stretch that starts at `since` is too long to be covered.
pub fn gap_passed_at(field: &MeasurePlan, since: Option<i64>) -> i64 {
    (field.measure.max_gap.zip(since)).map_or(NEVER, |(gap, since)| since + gap + 1)
}
