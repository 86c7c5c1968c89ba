//! Measures over time: exact sums over the stretches between consecutive values.
//!
//! A slice sums the stretches that lie inside it, and merging two adds the one between them. Only
//! the two stretches across a window's edges are cut, as exact fractions, when the window closes.

use std::collections::BTreeMap;
use std::ops::Range;

use super::part::GROUP_SIZE;
use super::point::{Point, is_point};
use super::{ClosedWindow, read_instant, read_option, write_option};
use crate::base::codec::{Reader, Writer};
use crate::base::exact::{self, Dyadic, ProductSum, Ratio, Term};
use crate::base::memory;
use crate::batch::Rows;
use crate::config::{Measure, MeasureKind};
use crate::model::MeasurePlan;
use crate::{Result, Value};

/// A group, and the value that held if the measure is `time_in_state`.
type Account = (String, String);

/// The account of a counter's drops below 0, which add nothing and are warned of.
const BELOW_ZERO: &str = "below 0";
const BELOW_ZERO_WARNING: &str = "the counter dropped below 0, which is no restart, so that step \
    adds nothing; if it wraps around, read it as an unsigned number";

/// Where the stretch from a point counts.
fn account_of(measure: &Measure, from: &Point) -> Account {
    match measure.kind {
        MeasureKind::TimeInState => (from.group.clone(), from.value.to_string()),
        _ => (from.group.clone(), String::new()),
    }
}

#[inline(always)]
fn is_covered(measure: &Measure, from: &Point, until: i64) -> bool {
    from.counts && measure.max_gap.is_none_or(|gap| until - from.time <= gap)
}

/// Twice an area, or a counter's growth, with the time covered.
#[derive(Clone, Default)]
struct Sum {
    amount: ProductSum,
    micros: i64,
}

impl Sum {
    #[inline(always)]
    fn add_weighted(&mut self, value: &Value, weight: i64) {
        if weight != 0 {
            let term = Term::of(value).unwrap_or(Term::NonFinite(f64::NAN));
            self.amount.add_product(term, weight, 1);
        }
    }
}

#[derive(Default)]
struct Sums(BTreeMap<Account, Sum>);

impl Clone for Sums {
    fn clone(&self) -> Self {
        memory::claim(self.0.len() * GROUP_SIZE);
        Self(self.0.clone())
    }
}

impl Sums {
    fn add(&mut self, account: Account, later: &Sum) {
        let sum = self.0.entry(account).or_insert_with(|| {
            memory::claim(GROUP_SIZE);
            Sum::default()
        });
        sum.amount.merge(&later.amount, 1);
        sum.micros = sum.micros.saturating_add(later.micros);
    }

    /// Adds the whole stretch between two points.
    fn add_stretch(&mut self, field: &MeasurePlan, from: &Point, to: &Point) {
        let mut steps = Steps::default();
        steps.add(field, from, to.time, &to.value);
        steps.end(field, from, self);
    }
}

/// Consecutive whole stretches whose first points have one account.
#[derive(Default)]
struct Steps {
    sum: Option<Sum>,
    /// The time that a counter's drops below 0 took.
    below_zero: Option<i64>,
}

impl Steps {
    /// Adds the stretch from a point to a value at a time.
    #[inline(always)]
    fn add(&mut self, field: &MeasurePlan, from: &Point, time: i64, value: &Value) {
        let (measure, length) = (&field.measure, time - from.time);
        let weights = match measure.kind {
            _ if !is_covered(measure, from, time) => return,
            // An older checkpoint may end with NaN.
            MeasureKind::Increase if !is_point(field, &from.value) => [0, 0],
            MeasureKind::Increase if value.order(&from.value).is_ge() => [-1, 1],
            MeasureKind::Increase if measure.ignores_drops => [0, 0],
            MeasureKind::Increase if value.order(&Value::Int(0)).is_lt() => {
                return *self.below_zero.get_or_insert(0) += length;
            }
            MeasureKind::Increase => [0, 1],
            _ if length == 0 => return,
            MeasureKind::TimeInState => [0, 0],
            _ if measure.is_linear => [length, length],
            _ => [2 * length, 0],
        };
        let sum = self.sum.get_or_insert_default();
        sum.micros += length;
        sum.add_weighted(&from.value, weights[0]);
        sum.add_weighted(value, weights[1]);
    }

    fn end(self, field: &MeasurePlan, from: &Point, sums: &mut Sums) {
        if let Some(sum) = self.sum {
            sums.add(account_of(&field.measure, from), &sum);
        }
        if let Some(micros) = self.below_zero {
            let amount = ProductSum::default();
            sums.add(
                (from.group.clone(), BELOW_ZERO.into()),
                &Sum { amount, micros },
            );
        }
    }
}

/// Adds the part of the stretch between two points that lies within a window.
fn add_cut(
    measure: &Measure,
    (from, to): (&Point, &Point),
    window: &Range<i64>,
    totals: &mut BTreeMap<Account, Total>,
) {
    let span = from.time.max(window.start)..to.time.min(window.end);
    if span.is_empty() || !is_covered(measure, from, to.time) {
        return;
    }
    let (length, ends) = (span.end - span.start, span.start + span.end);
    let (weights, whole) = match measure.kind {
        MeasureKind::TimeInState => ([0, 0], 1),
        _ if measure.is_linear => (
            [2 * to.time - ends, ends - 2 * from.time],
            to.time - from.time,
        ),
        _ => ([2, 0], 1),
    };
    let mut heights = Sum::default();
    heights.add_weighted(&from.value, weights[0]);
    heights.add_weighted(&to.value, weights[1]);
    let total = totals.entry(account_of(measure, from));
    let total = total.or_insert_with(|| Total::from(&Sum::default()));
    let area = &heights.amount.total() * &exactly(length);
    total.numerator = &(&total.numerator * &exactly(whole)) + &(&area * &total.denominator);
    total.denominator = &total.denominator * &exactly(whole);
    total.non_finite += heights.amount.non_finite().sum().unwrap_or(0.0);
    total.micros += length;
}

fn exactly(n: i64) -> Dyadic {
    i128::from(n).into()
}

/// A [`Sum`] with the cut stretches in it.
struct Total {
    numerator: Dyadic,
    denominator: Dyadic,
    /// 0, or what IEEE 754 makes of the infinities and NaNs.
    non_finite: f64,
    micros: i64,
}

impl From<&Sum> for Total {
    fn from(sum: &Sum) -> Self {
        Self {
            numerator: sum.amount.total(),
            denominator: exactly(1),
            non_finite: sum.amount.non_finite().sum().unwrap_or(0.0),
            micros: sum.micros,
        }
    }
}

impl Total {
    fn value(&self, field: &MeasurePlan) -> Result<Value> {
        let over = |divisor| {
            Ratio::new(
                self.numerator.clone(),
                &self.denominator * &exactly(divisor),
            )
        };
        let ratio = match field.measure.kind {
            MeasureKind::Mean if self.micros <= 0 => return Ok(Value::Null),
            MeasureKind::Mean => over(2 * self.micros),
            MeasureKind::Integral => over(2 * field.measure.unit),
            MeasureKind::Increase => over(1),
            MeasureKind::TimeInState => {
                Ratio::new(exactly(self.micros), exactly(field.measure.unit))
            }
        };
        match (self.non_finite == 0.0, field.output.is_integer) {
            (true, true) => ratio.to_integer(),
            (true, false) => Ok(ratio.to_f64().into()),
            (false, true) => exact::nearest_integer(self.non_finite.into()),
            (false, false) => Ok(self.non_finite.into()),
        }
    }
}

/// One measure's part of a slice.
#[derive(Clone)]
pub struct Stretches {
    /// The partition's last point before the slice.
    pub before: Option<Point>,
    /// The slice's first and last point.
    ends: Option<(Point, Point)>,
    sums: Sums,
}

impl Stretches {
    pub fn after(before: Option<Point>) -> Self {
        Self {
            before,
            ends: None,
            sums: Sums::default(),
        }
    }

    pub fn first(&self) -> Option<&Point> {
        self.ends.as_ref().map(|(first, _)| first)
    }

    /// The last point in the slice or before it.
    pub fn latest(&self) -> Option<&Point> {
        (self.ends.as_ref().map(|(_, last)| last)).or(self.before.as_ref())
    }

    /// Adds one or more instants.
    pub fn add(&mut self, field: &MeasurePlan, rows: Rows) -> Result<()> {
        let point = |index| Point::of(field, rows, index);
        let sorted = rows.with_ties_sorted(|a, b| point(a).cmp(&point(b)));
        for run in rows.or_copy(&sorted).runs(&field.account) {
            let mut points = (0..run.len()).filter_map(|at| Some((at, Point::of(field, run, at)?)));
            let Some((index, first)) = points.next() else {
                continue;
            };
            let (last, sums) = self.add_point(field, first);
            let (rest, mut steps) = (run.skip(index + 1), Steps::default());
            let times = rest.times();
            rest.values(field.value).try_for_each(
                #[inline(always)]
                |index, value| {
                    if is_point(field, value) {
                        steps.add(field, last, times[index], value);
                        last.time = times[index];
                        last.value.set(value);
                    }
                    Ok(())
                },
            )?;
            steps.end(field, last, sums);
        }
        Ok(())
    }

    /// Makes a point the last, and gives it with the sums.
    fn add_point(&mut self, field: &MeasurePlan, point: Point) -> (&mut Point, &mut Sums) {
        let first = match self.ends.take() {
            Some((first, last)) => {
                self.sums.add_stretch(field, &last, &point);
                first
            }
            None => point.clone(),
        };
        (&mut self.ends.insert((first, point)).1, &mut self.sums)
    }

    pub fn merge(&mut self, field: &MeasurePlan, later: &Self) {
        let Some((first, last)) = &later.ends else {
            return;
        };
        self.add_point(field, first.clone()).0.clone_from(last);
        for (account, later) in &later.sums.0 {
            self.sums.add(account.clone(), later);
        }
    }

    /// The sums with the step into the slice, which for a counter counts whole in the window of its
    /// later row.
    fn with_first_step(&self, field: &MeasurePlan, mut sums: Sums) -> Sums {
        if let Some((from, to)) = self.before.as_ref().zip(self.first()) {
            sums.add_stretch(field, from, to);
        }
        sums
    }

    /// Warns a window whose rows are these.
    pub fn warn(&self, field: &MeasurePlan, window: &mut ClosedWindow) {
        let is_below_zero = |sums: &Sums| sums.0.keys().any(|(_, state)| state == BELOW_ZERO);
        if field.measure.kind == MeasureKind::Increase
            && (is_below_zero(&self.sums)
                || is_below_zero(&self.with_first_step(field, Sums::default())))
        {
            window.warn(&field.output.warning(BELOW_ZERO_WARNING));
        }
    }

    /// Sets the field's result in a window whose rows are these, and after which `next` comes.
    pub fn finish(
        &self,
        field: &MeasurePlan,
        window: &mut ClosedWindow,
        next: Option<&Point>,
    ) -> Result<()> {
        let totals = self.totals(field, &(window.start..window.end), next);
        let totals: Vec<_> = totals.iter().collect();
        let value = |totals: &[(&Account, &Total)]| {
            let value = |total: &Total| {
                total
                    .value(field)
                    .map_err(|error| field.output.locate(error))
            };
            match (field.measure.kind, totals) {
                (MeasureKind::TimeInState, _) => (totals.iter())
                    .map(|((_, state), total)| Ok((state, value(total)?)))
                    .collect::<Result<Vec<_>>>()
                    .map(Value::object),
                (_, [(_, total), ..]) => value(total),
                _ => value(&Total::from(&Sum::default())),
            }
        };
        if !field.output.is_grouped() {
            window.set(&field.output, value(&totals)?, None);
            return Ok(());
        }
        let groups = totals.chunk_by(|(a, _), (b, _)| a.0 == b.0);
        let groups = groups.map(|totals| Ok((totals[0].0.0.as_str(), value(totals)?.into())));
        window.set_groups(&field.output, groups.collect::<Result<_>>()?);
        Ok(())
    }

    fn totals(
        &self,
        field: &MeasurePlan,
        window: &Range<i64>,
        next: Option<&Point>,
    ) -> BTreeMap<Account, Total> {
        let totals_of = |sums: &Sums| -> BTreeMap<_, _> {
            memory::claim(sums.0.len() * 2 * GROUP_SIZE);
            let total = |(account, sum): (&Account, &Sum)| (account.clone(), Total::from(sum));
            sums.0.iter().map(total).collect()
        };
        if field.measure.kind == MeasureKind::Increase {
            return totals_of(&self.with_first_step(field, self.sums.clone()));
        }
        let mut totals = totals_of(&self.sums);
        let entering = self.before.as_ref().zip(self.first());
        for stretch in entering.into_iter().chain(self.latest().zip(next)) {
            add_cut(&field.measure, stretch, window, &mut totals);
        }
        totals
    }

    pub fn write(&self, writer: &mut Writer) {
        write_option(writer, self.before.as_ref(), Point::write);
        write_option(writer, self.ends.as_ref(), |(first, last), writer| {
            first.write(writer);
            last.write(writer);
        });
        writer.length(self.sums.0.len());
        for ((group, state), sum) in &self.sums.0 {
            writer.bytes(group.as_bytes());
            writer.bytes(state.as_bytes());
            sum.amount.write(writer);
            writer.signed(sum.micros);
        }
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            before: read_option(reader, Point::read)?,
            ends: read_option(reader, |reader| {
                Ok((Point::read(reader)?, Point::read(reader)?))
            })?,
            sums: Sums(reader.list(|reader| {
                memory::claim(GROUP_SIZE);
                let account = (reader.text()?.to_owned(), reader.text()?.to_owned());
                let amount = ProductSum::read(reader)?;
                let micros = read_instant(reader)?;
                Ok((account, Sum { amount, micros }))
            })?),
        })
    }
}
