//! Measures over time: exact sums over the stretches between consecutive values.
//!
//! A slice sums the stretches that lie inside it, and merging two adds the one between them. Only
//! the two stretches across a window's edges are cut, as exact fractions, when the window closes.

use std::collections::BTreeMap;
use std::ops::Range;

use super::part::GROUP_SIZE;
use super::{Window, read_instant, read_option, write_option};
use crate::base::codec::{Reader, Writer};
use crate::base::exact::{self, Dyadic, ProductSum, Ratio, Term};
use crate::base::memory;
use crate::config::MeasureKind;
use crate::model::{MeasurePlan, Row};
use crate::{Result, Value};

/// A value at a time, where a stretch starts or ends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub time: i64,
    value: Value,
    /// Whether the row passes the field's filter, and its group. The stretch from it goes by them.
    counts: bool,
    group: String,
}

impl Point {
    /// The points of one instant's rows, in the order of their values.
    pub fn all(field: &MeasurePlan, rows: &[Row]) -> Vec<Self> {
        let rows = rows
            .iter()
            .filter(|row| is_reading(field, &row.cells[field.value]));
        let point = |row: &Row| Self {
            time: row.time,
            value: row.cells[field.value].clone(),
            counts: field.selection.takes(row),
            group: field.selection.group_of(row),
        };
        let mut points: Vec<_> = rows.map(point).collect();
        points.sort();
        points
    }

    fn term(&self) -> Term {
        Term::of(&self.value).unwrap_or(Term::NonFinite(f64::NAN))
    }

    pub fn write(&self, writer: &mut Writer) {
        writer.signed(self.time);
        writer.value(&self.value);
        writer.flag(self.counts);
        writer.bytes(self.group.as_bytes());
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            time: read_instant(reader)?,
            value: reader.value()?,
            counts: reader.flag()?,
            group: reader.text()?.to_owned(),
        })
    }
}

/// NaN is no value, as SQLite stores it as NULL. Nor does any counter show an infinity.
fn is_reading(field: &MeasurePlan, value: &Value) -> bool {
    let x = match value {
        Value::Null => return false,
        Value::Float(x) => *x,
        Value::Numeric(_) => value.as_float().unwrap_or_default(),
        _ => return true,
    };
    x.is_finite() || (x.is_infinite() && field.measure.kind != MeasureKind::Increase)
}

/// A group, and the value that held if the measure is `time_in_state`.
type Account = (String, String);

/// The account of a counter's drops below 0, which add nothing and are warned of.
const BELOW_ZERO: &str = "below 0";
const BELOW_ZERO_WARNING: &str = "the counter dropped below 0, which is no restart, so that step \
    adds nothing; if it wraps around, read it as an unsigned number";

/// Twice an area, or a counter's growth, with the time covered.
struct Sum {
    amount: ProductSum,
    micros: i64,
}

impl Default for Sum {
    fn default() -> Self {
        memory::claim(GROUP_SIZE);
        let (amount, micros) = Default::default();
        Self { amount, micros }
    }
}

impl Clone for Sum {
    fn clone(&self) -> Self {
        memory::claim(GROUP_SIZE);
        let (amount, micros) = (self.amount.clone(), self.micros);
        Self { amount, micros }
    }
}

/// The stretch between two points.
struct Stretch<'a>(&'a MeasurePlan, &'a Point, &'a Point);

impl Stretch<'_> {
    /// Where the part of the stretch within `span` counts, if it does.
    fn account(&self, span: &Range<i64>) -> Option<Account> {
        let Self(MeasurePlan { measure, .. }, from, to) = self;
        let is_covered =
            from.counts && measure.max_gap.is_none_or(|gap| to.time - from.time <= gap);
        let is_empty = span.is_empty() && measure.kind != MeasureKind::Increase;
        (is_covered && !is_empty).then(|| match measure.kind {
            MeasureKind::TimeInState => (from.group.clone(), from.value.to_string()),
            MeasureKind::Increase if self.is_restart() && self.ends_below_zero() => {
                (from.group.clone(), BELOW_ZERO.into())
            }
            _ => (from.group.clone(), String::new()),
        })
    }

    fn is_restart(&self) -> bool {
        !self.0.measure.ignores_drops && self.2.value.order(&self.1.value).is_lt()
    }

    fn ends_below_zero(&self) -> bool {
        self.2.value.order(&Value::Int(0)).is_lt()
    }

    fn add_whole(&self, sums: &mut BTreeMap<Account, Sum>) {
        let Self(MeasurePlan { measure, .. }, from, to) = self;
        let Some(account) = self.account(&(from.time..to.time)) else {
            return;
        };
        let (sum, length) = (sums.entry(account).or_default(), to.time - from.time);
        sum.micros += length;
        let weights = match measure.kind {
            MeasureKind::TimeInState => [0, 0],
            // An older checkpoint may end with such a point.
            MeasureKind::Increase if !is_reading(self.0, &from.value) => [0, 0],
            MeasureKind::Increase if to.value.order(&from.value).is_ge() => [-1, 1],
            MeasureKind::Increase => [0, (self.is_restart() && !self.ends_below_zero()).into()],
            _ if measure.is_linear => [length, length],
            _ => [2 * length, 0],
        };
        self.add_weighted(&mut sum.amount, weights);
    }

    fn add_weighted(&self, sum: &mut ProductSum, weights: [i64; 2]) {
        for (point, weight) in [self.1, self.2].into_iter().zip(weights) {
            if weight != 0 {
                sum.add_product(point.term(), weight, 1);
            }
        }
    }

    /// Adds the part that lies within a window.
    fn add_cut(&self, window: &Range<i64>, totals: &mut BTreeMap<Account, Total>) {
        let Self(MeasurePlan { measure, .. }, from, to) = self;
        let span = from.time.max(window.start)..to.time.min(window.end);
        let Some(account) = self.account(&span) else {
            return;
        };
        let (length, ends) = (span.end - span.start, span.start + span.end);
        let (weights, whole) = match measure.kind {
            MeasureKind::TimeInState => ([0, 0], 1),
            _ if measure.is_linear => (
                [2 * to.time - ends, ends - 2 * from.time],
                to.time - from.time,
            ),
            _ => ([2, 0], 1),
        };
        let mut heights = ProductSum::default();
        self.add_weighted(&mut heights, weights);
        let total = (totals.entry(account)).or_insert_with(|| Total::from(&Sum::default()));
        let area = &heights.total() * &exactly(length);
        total.numerator = &(&total.numerator * &exactly(whole)) + &(&area * &total.denominator);
        total.denominator = &total.denominator * &exactly(whole);
        total.non_finite += heights.non_finite().sum().unwrap_or(0.0);
        total.micros += length;
    }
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
    sums: BTreeMap<Account, Sum>,
}

impl Stretches {
    pub fn after(before: Option<Point>) -> Self {
        Self {
            before,
            ends: None,
            sums: BTreeMap::new(),
        }
    }

    pub fn first(&self) -> Option<&Point> {
        self.ends.as_ref().map(|(first, _)| first)
    }

    /// The last point in the slice or before it.
    pub fn latest(&self) -> Option<&Point> {
        (self.ends.as_ref().map(|(_, last)| last)).or(self.before.as_ref())
    }

    pub fn add(&mut self, field: &MeasurePlan, point: Point) {
        match &mut self.ends {
            None => self.ends = Some((point.clone(), point)),
            Some((_, last)) => {
                Stretch(field, last, &point).add_whole(&mut self.sums);
                *last = point;
            }
        }
    }

    pub fn merge(&mut self, field: &MeasurePlan, later: &Self) {
        let Some((first, last)) = &later.ends else {
            return;
        };
        self.add(field, first.clone());
        (self.ends.iter_mut()).for_each(|(_, own_last)| own_last.clone_from(last));
        for (account, later) in &later.sums {
            let sum = self.sums.entry(account.clone()).or_default();
            sum.amount.merge(&later.amount, 1);
            sum.micros = sum.micros.saturating_add(later.micros);
        }
    }

    /// Sets the field's result in a window whose rows are these, and after which `next` comes.
    pub fn finish(
        &self,
        field: &MeasurePlan,
        window: &mut Window,
        next: Option<&Point>,
    ) -> Result<()> {
        let totals = self.totals(field, &(window.start..window.end), next);
        let is_below_zero = |(_, state): &Account| state == BELOW_ZERO;
        if field.measure.kind == MeasureKind::Increase && totals.keys().any(is_below_zero) {
            window.warn(&field.output.warning(BELOW_ZERO_WARNING));
        }
        let totals: Vec<_> = totals.iter().collect();
        let value = |totals: &[(&Account, &Total)]| {
            let value = |total: &Total| {
                total
                    .value(field)
                    .map_err(|error| field.output.blame(error))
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
            field.output.fill(window, value(&totals)?, None);
            return Ok(());
        }
        let groups = totals.chunk_by(|(a, _), (b, _)| a.0 == b.0);
        let groups = groups.map(|totals| Ok((totals[0].0.0.as_str(), value(totals)?.into())));
        field
            .output
            .fill_groups(window, groups.collect::<Result<_>>()?);
        Ok(())
    }

    fn totals(
        &self,
        field: &MeasurePlan,
        window: &Range<i64>,
        next: Option<&Point>,
    ) -> BTreeMap<Account, Total> {
        let entering = self.before.as_ref().zip(self.first());
        let mut edges = [entering, self.latest().zip(next)];
        let mut sums = self.sums.clone();
        memory::claim(sums.len() * 2 * GROUP_SIZE);
        if field.measure.kind == MeasureKind::Increase {
            // A step counts whole, in the window of its later row.
            entering.inspect(|(from, to)| Stretch(field, from, to).add_whole(&mut sums));
            edges = [None, None];
        }
        let mut totals = (sums
            .into_iter()
            .map(|(account, sum)| (account, Total::from(&sum))))
        .collect();
        for (from, to) in edges.into_iter().flatten() {
            Stretch(field, from, to).add_cut(window, &mut totals);
        }
        totals
    }

    pub fn write(&self, writer: &mut Writer) {
        write_option(writer, self.before.as_ref(), Point::write);
        write_option(writer, self.ends.as_ref(), |(first, last), writer| {
            first.write(writer);
            last.write(writer);
        });
        writer.length(self.sums.len());
        for ((group, state), sum) in &self.sums {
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
            sums: reader.list(|reader| {
                let account = (reader.text()?.to_owned(), reader.text()?.to_owned());
                let amount = ProductSum::read(reader)?;
                let micros = read_instant(reader)?;
                Ok((account, Sum { amount, micros }))
            })?,
        })
    }
}
