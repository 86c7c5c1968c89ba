//! `wr_downsample`: Largest-Triangle-Three-Buckets (Steinarsson, 2013).

use std::collections::VecDeque;

use super::choice::{as_instant, binary_number};
use super::prelude::*;
use crate::aggregate::tally::not_among;
use crate::base::time;

#[derive(Clone, Debug)]
pub struct Downsample {
    /// Each time with its value, as they came.
    points: VecDeque<[Value; 2]>,
    wanted: usize,
}

/// `None` for a point that cannot be drawn.
fn point(row: Row) -> Result<Option<[Value; 2]>> {
    let time = match (row[0], as_instant(row[0])) {
        (&Value::Instant(micros), _) | (_, Some(micros)) => Value::Instant(micros),
        (number, None) => binary_number(number)?,
    };
    let point = [time, binary_number(row[1])?];
    let is_finite = |value: &Value| match value {
        Value::Float(x) => x.is_finite(),
        value => !matches!(value, Value::Instant(i64::MIN | i64::MAX)),
    };
    Ok(point.iter().all(is_finite).then_some(point))
}

fn position(value: &Value) -> f64 {
    match value {
        Value::Instant(micros) => time::seconds(*micros),
        number => number.as_float().unwrap_or_default(),
    }
}

/// The places of the points to keep: the first, the last, and from each of `wanted - 2` equal runs
/// between them the one that makes the largest triangle with the last pick and the next run's centre.
fn largest_triangles(points: &[[f64; 2]], wanted: usize) -> Vec<usize> {
    if points.len() <= wanted {
        return (0..points.len()).collect();
    }
    let (inner, runs) = (points.len() as u64 - 2, wanted as u64 - 2);
    let start = |run: u64| points.len().min(1 + (run * inner / runs) as usize);
    let mut picks = vec![0];
    for run in 0..runs {
        let [from_x, from_y] = points[picks[picks.len() - 1]];
        let offset = |[x, y]: &[f64; 2]| [x - from_x, y - from_y];
        // The sum stands for the centre, since that scales all the areas alike.
        let [to_x, to_y] = (points[start(run + 1)..start(run + 2)].iter())
            .map(offset)
            .fold([0.0; 2], |[xs, ys], [x, y]| [xs + x, ys + y]);
        let (mut pick, mut largest) = (start(run), 0.0);
        for (place, point) in (start(run)..).zip(&points[start(run)..start(run + 1)]) {
            let [x, y] = offset(point);
            let area = (to_x * y - to_y * x).abs();
            if area > largest {
                (pick, largest) = (place, area);
            }
        }
        picks.push(pick);
    }
    picks.push(points.len() - 1);
    picks
}

impl Downsample {
    fn push(&mut self, point: [Value; 2]) {
        if self.points.len() == self.points.capacity() {
            memory::claim(2 * self.points.len() * size_of_val(&point));
        }
        self.points.push_back(point);
    }
}

impl Accumulator for Downsample {
    const FUNCTION: Function = {
        const PARAMETERS: &[Parameter] = &[
            Parameter::new("ts", Role::Coordinate),
            Parameter::NUMBER,
            Parameter::setting(Setting::Points),
        ];
        Function::new::<Self>("downsample", 32, PARAMETERS, Returns::Json)
            .with_removal(Removal::Rows)
            .keeping_values()
    };

    fn empty(settings: Settings) -> Self {
        Self {
            points: VecDeque::new(),
            wanted: settings.points.unwrap_or(2.0) as usize,
        }
    }

    #[inline]
    fn settings(&self) -> Settings {
        Settings {
            points: Some(self.wanted as f64),
            ..Settings::default()
        }
    }

    fn add(&mut self, row: Row) -> Result<()> {
        point(row)?.into_iter().for_each(|point| self.push(point));
        Ok(())
    }

    fn remove(&mut self, row: Row) -> Result<()> {
        if let Some(point) = point(row)? {
            let place = self.points.iter().position(|held| *held == point);
            self.points.remove(place.ok_or_else(not_among)?);
        }
        Ok(())
    }

    fn merge(&mut self, later: &Self) -> Result<()> {
        (later.points.iter()).for_each(|point| self.push(point.clone()));
        Ok(())
    }

    fn value(&self, _: u64) -> Result<Value> {
        // The two lists, and the picks as values and as text.
        memory::claim(self.points.len() * 32 + self.points.len().min(self.wanted) * 256);
        let timed = (self.points.iter()).map(|point| (position(&point[0]), &point[..]));
        let mut sorted: Vec<_> = timed.collect();
        sorted.sort_unstable_by(|(a_time, a), (b_time, b)| {
            ((a_time + 0.0).total_cmp(&(b_time + 0.0))).then_with(|| a.cmp(b))
        });
        let placed = sorted
            .iter()
            .map(|(time, point)| [*time, position(&point[1])]);
        let picks = largest_triangles(&Vec::from_iter(placed), self.wanted);
        let pairs = picks
            .iter()
            .map(|pick| Value::Array(sorted[*pick].1.into()));
        Ok(Value::Json(Value::Array(pairs.collect()).to_json().into()))
    }

    fn write(&self, writer: &mut Writer) {
        writer.length(self.points.len());
        (self.points.iter().flatten()).for_each(|value| writer.value(value));
    }

    fn read(settings: Settings, reader: &mut Reader) -> Result<Self> {
        let mut downsample = Self::empty(settings);
        for _ in 0..reader.length()? {
            downsample.push([reader.value()?, reader.value()?]);
        }
        Ok(downsample)
    }
}
